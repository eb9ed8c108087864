"""Read the speeches of any XML or nested JSON as a table, given the path of a speech.

A path is a sequence of element names or keys. It matches at any depth, so the last name usually suffices.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.dates import find_iso_date
from ner.io.files import check_decompressed_size, get_format_suffix, read_file_head
from ner.io.table_formats import MAX_ROWS_ABOVE_HEADER, TableRow, read_head_without_fence
from ner.io.tables import ALL_ROWS, Row, RowRange, Table, normalize_column_name
from ner.sources.column_mapping import ColumnMapping, match_columns
from ner.sources.nested import json_records, xml_records
from ner.sources.nested.common import INHERITED_COLUMNS, has_field

_SPEECH_ELEMENT_NAMES = ("speech", "intervention", "contribution", "utterance")
# As fractions of the characters in the largest list: the minimum for a suggestion, for reading a list without
# --speech-path, and for the rows of a flat table.
_MIN_LIST_FRACTION, _MIN_CERTAIN_FRACTION, _MIN_FLAT_FRACTION = 0.05, 0.5, 0.9
# A namespace prefix, or an index in JSONPath or jq.
_IGNORED_SYNTAX_PATTERN = re.compile(r"\[[*\d]*\]|[\w-]+:")


class PathSuggestion(NamedTuple):
    """The `paths` that may hold speeches, the likeliest first. `is_certain` means a single one, with a text field."""

    paths: list[str]
    is_certain: bool


def is_nested_format(path: Path) -> bool:
    """Return True if the file at `path` is XML, or JSON with objects. A web page and a text with tags are neither."""
    head = read_head_without_fence(path)
    is_xml = head.startswith("<?xml") or (head.startswith("<") and get_format_suffix(path) == ".xml")
    return (is_xml and not re.search("(?i)<html", head[:1000])) or bool(re.match(r'[\[\s]*\{\s*"', head))


def find_problem(path: Path, columns: ColumnMapping, speech_path: str | None) -> str | None:
    """Return why `path` cannot be read with `columns` and `speech_path`: "" if it has no records, or None if it can."""
    with suppress(PlenaryError):
        if speech_path:
            table = open_table(path, columns, speech_path)
            if has_field(table.columns, "text", columns):
                return None
            header = ", ".join(table.header)[:300]
            return f"its records have no text field, only {header}; specify one with --text-column"
    paths, is_certain = suggest_speech_paths(path, columns)
    if paths and speech_path:
        return f"it has no record at {speech_path}; try --speech-path {paths[0]}"
    if is_certain or not paths:
        return None if is_certain else ""
    hint = f"--speech-path {paths[0]}" if len(paths) == 1 else f"--speech-path and one of {', '.join(paths[:5])}"
    return f"its schema is unknown; name the record of a speech with {hint}"


def suggest_speech_paths(path: Path, columns: ColumnMapping) -> PathSuggestion:
    """Return the lists of records that have a substantial fraction of the text in the first part of `path`."""
    counts, character_counts, names_with_text = Counter[str](), Counter[str](), set[str]()
    names_with_fields = set[str]()
    is_xml = _is_xml(path)
    for name, text_columns, character_count in (xml_records if is_xml else json_records).sample_nodes(path):
        counts[name] += 1
        character_counts[name] += character_count
        if text_columns:
            names_with_fields.add(name)
        if has_field(text_columns, "text", columns):
            names_with_text.add(name)
    # The outermost objects of JSON have no name. If they have the text, the file is a flat table.
    if "" in names_with_text and character_counts[""] >= _MIN_FLAT_FRACTION * max(character_counts.values()):
        return PathSuggestion([], False)
    speech_names = [name for name in counts if is_xml and name.lower() in _SPEECH_ELEMENT_NAMES]
    # An element that occurs once may be the whole document.
    names = [name for name in counts if counts[name] > 1 or not is_xml or name in speech_names]
    max_count = max((character_counts[name] for name in names), default=0)
    threshold = _MIN_LIST_FRACTION * max_count
    names = sorted((name for name in names if name and character_counts[name] > threshold), key=lambda n: -counts[n])
    matches = [name for name in names if name in speech_names] or [name for name in names if name in names_with_text]
    is_certain = len(matches) == 1 and character_counts[matches[0]] >= _MIN_CERTAIN_FRACTION * max_count
    return PathSuggestion(matches or [name for name in names if name in names_with_fields] or names, is_certain)


def resolve_speech_path(path: Path, columns: ColumnMapping, speech_path: str | None) -> str:
    """Return `speech_path`, or else the first suggestion for `path` with `columns`."""
    return speech_path or next(iter(suggest_speech_paths(path, columns).paths), "")


def open_table(path: Path, columns: ColumnMapping, speech_path: str | None) -> Table:
    """Return the records of `path` at `speech_path`, by default at the suggested path, as a table."""
    speech_path = resolve_speech_path(path, columns, speech_path)
    names = re.findall(r"[^/.$<>]+", _IGNORED_SYNTAX_PATTERN.sub("", speech_path))
    user_columns = (normalize_column_name(name) for field, name in columns.items() if field not in ("text", "id"))
    inherited_columns, reader = INHERITED_COLUMNS.union(user_columns), xml_records if _is_xml(path) else json_records
    file_cells, file_size = {"date": str(find_iso_date(path.name) or "")}, path.stat().st_size

    def read_rows(_: RowRange) -> Iterator[TableRow]:
        character_count = 0
        for number, (cells, outer_rows) in enumerate(reader.read_records(path, names, inherited_columns), 1):
            _add_inherited_cells(cells, [file_cells, *outer_rows], columns)
            # A file states an inherited value once, for any number of speeches.
            character_count += sum(map(len, cells.values()))
            check_decompressed_size(path, character_count, file_size)
            yield TableRow(number, f"row {number}", cells)

    if not names or not (rows := list(islice(read_rows(ALL_ROWS), MAX_ROWS_ABOVE_HEADER))):
        raise PlenaryError(f"{path} has no record at {speech_path!r}, the value of --speech-path.")
    headers = {normalize_column_name(name): name for row in rows for name in row.cells}
    return Table(path, list(headers.values()), read_rows)


def _is_xml(path: Path) -> bool:
    return read_file_head(path).startswith("<")


def _add_inherited_cells(cells: Row, outer_rows: Sequence[Row], columns: ColumnMapping) -> None:
    """Take each field that `cells` lacks from the innermost of `outer_rows` that has it."""
    for outer_row in filter(None, reversed(outer_rows)):
        record_columns = set(map(normalize_column_name, cells))
        record_fields = match_columns(record_columns, columns).keys()
        for column, cell in outer_row.items():
            if cell and column not in record_columns and record_fields.isdisjoint(match_columns([column], columns)):
                cells[column] = cell
