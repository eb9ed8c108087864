"""Read the files in which names are labelled with a stance."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ner.errors import PlenaryError
from ner.io.documents import parse_json_records
from ner.io.files import read_lines
from ner.io.tables import Table
from ner.sources.cells import MISSING_VALUES
from ner.stance.scoring import STANCE_LABELS
from ner.training.multilingual_corpus import read_xz_lines
from ner.warehouse.store import Warehouse

_TEXT_COLUMNS, _NAME_COLUMNS = ("sentence", "text"), ("name", "target")
_OFFSET_COLUMNS = ("speechid", "startchar", "endchar")
_LABEL_INDICES = {
    spelling: index
    for index, label in enumerate(STANCE_LABELS)
    for spelling in (label, str(index - 1), f"{index - 1:+}", f"{index - 1}.0")
}


class StanceLabel(NamedTuple):
    start: int
    end: int
    label_index: int


class LabelledText(NamedTuple):
    text: str
    language: str | None


type LabelsByText = dict[LabelledText, list[StanceLabel]]
# The start, end and stance as the file has them.
type _RawTarget = tuple[object, object, object]


def read_stance_labels(path: Path, warehouses: Sequence[Warehouse]) -> LabelsByText:
    """Read the file `path`. A row that has a `speech_id` instead of a text refers to one of `warehouses`."""
    rows = _read_rows(path)
    speeches = _read_speeches([row.get("speechid", "") for _, row in rows], warehouses)
    labels_by_text: LabelsByText = defaultdict(list)
    for row_number, row in rows:
        try:
            text, targets = _find_targets(row, speeches)
            for target in targets:
                labels_by_text[text].append(_parse_label(*target, text_length=len(text.text)))
        except ValueError as error:
            raise PlenaryError(f"{path}, row {row_number}: {error}") from error
    if not labels_by_text:
        raise PlenaryError(f"{path} has no row with a stance.")
    return labels_by_text


def _read_rows(path: Path) -> list[tuple[int, dict[str, Any]]]:
    if path.suffix == ".xz":
        return list(parse_json_records(read_xz_lines(path), str(path)))
    if not (table := Table.from_file(path, _is_header)):
        raise PlenaryError(
            f"{path} has no stance labels. Expected the columns sentence, name and stance; or speech_id, start_char, "
            "end_char and stance; or JSON lines with text and targets."
        )
    if "targets" in table.columns:
        return list(parse_json_records(read_lines(path), str(path)))
    # The cells are not normalized, since offsets refer to the original text.
    return list(table.read_rows(str))


def _is_header(columns: Sequence[str]) -> bool:
    has_text, has_name = (not set(columns).isdisjoint(names) for names in (_TEXT_COLUMNS, _NAME_COLUMNS))
    has_target = (has_text and has_name) or set(columns).issuperset(_OFFSET_COLUMNS)
    return (has_text and "targets" in columns) or (has_target and "stance" in columns)


def _read_speeches(speech_ids: list[str], warehouses: Sequence[Warehouse]) -> dict[str, LabelledText]:
    query = "SELECT speech_id, text, language FROM speeches WHERE speech_id IN (SELECT unnest(?::text[]))"
    results = (warehouse.connect_to_run_snapshot().execute(query, [speech_ids]).fetchall() for warehouse in warehouses)
    return {speech_id: LabelledText(text, language) for rows in results for speech_id, text, language in rows}


def _find_targets(row: dict[str, Any], speeches: Mapping[str, LabelledText]) -> tuple[LabelledText, list[_RawTarget]]:
    """Return the text of `row` and its targets. A name is a target at each of its occurrences in the text."""
    language = str(row.get("language") or "").strip() or None
    text = LabelledText(next(filter(None, map(row.get, _TEXT_COLUMNS)), ""), language)
    if "targets" in row:
        try:
            return text, [(target["start"], target["end"], target["stance"]) for target in row["targets"]]
        except (KeyError, TypeError) as error:
            raise ValueError("targets must be a list of objects with start, end and stance.") from error
    if (stance := str(row.get("stance", "")).strip()) in MISSING_VALUES:
        return text, []
    # In an export, `target` is the entity's name, which may differ from the text of the mention.
    if row.keys() >= set(_OFFSET_COLUMNS) and row["speechid"] in speeches:
        return speeches[row["speechid"]], [(row["startchar"], row["endchar"], stance)]
    if text.text and (name := next(filter(None, map(row.get, _NAME_COLUMNS)), "").strip()):
        pattern = r"\s+".join(map(re.escape, name.split()))
        if not (matches := list(re.finditer(rf"(?<!\w){pattern}(?!\w)", text.text))):
            raise ValueError(f"the name {name!r} does not occur in the sentence.")
        return text, [(*match.span(), stance) for match in matches]
    if (speech_id := row.get("speechid")) and speech_id not in speeches:
        raise ValueError(f"no warehouse in INPUT has the speech {speech_id!r}.")
    raise ValueError("the sentence or the name is empty.")


def _parse_label(start: object, end: object, stance: object, *, text_length: int) -> StanceLabel:
    if (label_index := _LABEL_INDICES.get(str(stance).lower().replace("−", "-"))) is None:
        raise ValueError(f"stance is {stance!r}. Expected -1, 0 or 1, or one of {', '.join(STANCE_LABELS)}.")
    start, end = str(start).strip(), str(end).strip()
    if not (start.isdecimal() and end.isdecimal() and int(start) < int(end) <= text_length):
        raise ValueError(f"{start} and {end} are not offsets in a text of {text_length} characters.")
    return StanceLabel(int(start), int(end), label_index)
