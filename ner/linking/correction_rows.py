"""Read the rows of a file of corrections, and validate the value of every column."""

import datetime
import re
from collections.abc import Container, Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from ner.dictionary.sources.user_lists import normalize_entity_type
from ner.errors import PlenaryError
from ner.io.dates import DateFormat, parse_date, parse_partial_date
from ner.io.tables import Row, Table, normalize_column_name
from ner.languages import OFFICIAL_LANGUAGES
from ner.sources.cells import MISSING_VALUES
from ner.text.language_detection import parse_language_code

_ACTIONS = ("link", "alias", "block", "set")
_COLUMNS = ("action", "name", "target", "type", "since", "until", "language", "speech_id")
# Headers that a user may write for one of the columns above. Ignoring one would remove a scope limit.
_COLUMN_SYNONYMS = {"lang": "language", "speech": "speech_id", "to": "until", "end": "until"}
_COLUMN_SYNONYMS |= dict.fromkeys(("from", "start", "date", "year"), "since")
_TYPE_NAME_PATTERN = re.compile(r"[^\W\d_]+(?:[ _.-][^\W\d_]+)*")
# The id of a written speech ends in a language code, and that of a recorded speech in a hash and a number.
_SPEECH_ID_PATTERN = re.compile(r".+@[a-z]{2,3}|.+-[0-9a-f]{8}(?:~\w+)?/\d+")
# Any year is accepted, since 9999 is a common sentinel for an open-ended range.
_YEAR_PATTERN = re.compile(r"\d{4}")
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x1f]")


class RuleScope(NamedTuple):
    """The speeches to which a rule applies. An empty field sets no limit."""

    speech_id: str = ""
    language: str = ""
    since: str = ""
    until: str = ""

    def includes_speech(self, speech_id: str | None, language: str, date: datetime.date | None) -> bool:
        """Return True if `speech_id`, `language` and `date` are all in scope. A date limit excludes undated texts."""
        is_in_range = date is not None and self.since <= str(date) and str(date)[: len(self.until)] <= self.until
        if (self.since or self.until) and not is_in_range:
            return False
        return self.speech_id in ("", speech_id) and self.language in ("", language)


class CorrectionRow(NamedTuple):
    """A validated row. `location` has the path and the line number, for error messages."""

    location: str
    action: str
    name: str
    target: str
    type: str | None
    scope: RuleScope


def read_correction_rows(path: Path, valid_types: Container[str]) -> Iterator[CorrectionRow]:
    """Yield the validated rows of `path`. The values in `valid_types` are accepted as types in any spelling."""
    table = Table.from_file(path, {"action", "name"}.issubset)
    if table is None:
        raise PlenaryError(f"{path} requires a header with the columns action, name and target.")
    rows = {
        f"{path}, line {line}": {column: cell for column, cell in row.items() if not _is_missing(column, cell)}
        for line, row in table.read_rows()
    }
    date_format = DateFormat.from_cells(
        ((row.get(column, ""), "") for row in rows.values() for column in ("since", "until")), table.source_program
    )
    for location, row in rows.items():
        action, name, target = row.get("action", "").lower(), row.get("name", ""), row.get("target", "")
        if action not in _ACTIONS:
            raise PlenaryError(f"{location}: expected one of the actions {', '.join(_ACTIONS)}, but found {action!r}.")
        if not name:
            raise PlenaryError(f"{location}: the column name is empty.")
        _validate_columns(row, table, location)
        if not target and action in ("alias", "set"):
            raise PlenaryError(f"{location}: the action {action} requires a target, but the column target is empty.")
        if target and action == "block":
            raise PlenaryError(f"{location}: block takes no target, but the column target has {target!r}.")
        scope = _parse_scope(row, date_format, location)
        if any(scope) and action not in ("link", "block"):
            raise PlenaryError(f"{location}: only link and block can be limited to dates, a language or a speech.")
        type_ = _parse_type(row["type"], valid_types, location) if "type" in row else None
        yield CorrectionRow(location, action, strip_article(name), target, type_, scope)


def strip_article(name: str) -> str:
    return re.sub("^[Tt]he ", "", name)


def _is_missing(column: str, cell: str) -> bool:
    # R writes NA for an empty cell, but in the column `name`, NA is the text of a mention.
    return cell in MISSING_VALUES and (column != "name" or not cell)


def _validate_columns(row: Row, table: Table, location: str) -> None:
    """Reject a value in `row` that would be ignored because of its column. Unrelated columns may hold notes."""
    expected_columns = {normalize_column_name(column): column for column in _COLUMNS}
    for column, cell in row.items():
        if column in expected_columns and _CONTROL_CHARACTER_PATTERN.search(cell):
            raise PlenaryError(f"{location}: {cell!r} in the column {column} contains a control character.")
        if column in ("", "name", "target", "type") and _SPEECH_ID_PATTERN.fullmatch(cell):
            raise PlenaryError(
                f"{location}: {cell!r} is the id of a speech, but it is in the column {column or 'without a header'}. "
                "Add the column speech_id to the header, and move the id there."
            )
        if column not in expected_columns:
            similar_columns = get_close_matches(column, expected_columns, cutoff=0.8)
            expected = _COLUMN_SYNONYMS.get(column) or next(map(expected_columns.get, similar_columns), None)
            if expected and normalize_column_name(expected) not in table.columns:
                raise PlenaryError(
                    f"{location}: the column {table.headers_by_column[column]!r} is unknown, so {cell!r} would "
                    f"have no effect. Rename it to {expected}, or to note if it is only a note."
                )


def _parse_type(cell: str, valid_types: Container[str], location: str) -> str:
    type_ = normalize_entity_type(cell)
    if type_ not in valid_types and (not _TYPE_NAME_PATTERN.fullmatch(type_) or type_.lower() in OFFICIAL_LANGUAGES):
        raise PlenaryError(
            f"{location}: {cell!r} in the column type is not a type, such as PER, ORG, LOC or MISC. "
            "To limit a rule, add the column since, until, language or speech_id to the header."
        )
    return type_


def _parse_scope(row: Row, date_format: DateFormat, location: str) -> RuleScope:
    since = _parse_date(row.get("since", ""), date_format, f"{location}, column since")
    until = _parse_date(row.get("until", ""), date_format, f"{location}, column until")
    if until and since[: len(until)] > until:
        raise PlenaryError(f"{location}: since ({since}) is later than until ({until}).")
    try:
        language = parse_language_code(row["language"]) if "language" in row else ""
    except PlenaryError as error:
        raise PlenaryError(f"{location}: {error}") from error
    return RuleScope(row.get("speechid", ""), language, since, until)


def _parse_date(cell: str, date_format: DateFormat, location: str) -> str:
    """Return a year, month or day in ISO format, or "" for an empty cell."""
    if not cell or _YEAR_PATTERN.fullmatch(cell):
        return cell
    # `parse_date` would extract the date from a speech id.
    if _SPEECH_ID_PATTERN.fullmatch(cell):
        raise PlenaryError(f"{location}: {cell!r} is the id of a speech. Move it to the column speech_id.")
    return parse_partial_date(cell) or str(parse_date(cell, location, date_format))
