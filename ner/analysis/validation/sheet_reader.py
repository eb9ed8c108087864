"""Input of coded sheets, as spreadsheet programs save them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ner.analysis.validation.design import UNIT_COLUMNS, Design, SampledUnit, decode_key
from ner.errors import PlenaryError
from ner.io.tables import Row, Table
from ner.text.normalization import compute_folded_slug

STANCE_BY_LABEL = {"negative": -1, "neutral": 0, "positive": 1}
# Yes and no in the official languages, and the Boolean values of localized spreadsheet programs.
_YES_WORDS = """yes y ja j oui si sim tak ano da igen kyllä jah taip iva tá ναι да true wahr vrai vero verdadero
    verdadeiro waar prawda pravda sant sand tosi igaz adevărat"""
_NO_WORDS = """no n nein non não nie ne nu nem ei le nej nee níl όχι не false falsch faux falso onwaar fałsz nepravda
    falskt falsk epätosi hamis fals"""
_VERDICT_BY_WORD = {
    compute_folded_slug(word): verdict
    for verdict, words in enumerate((_NO_WORDS, _YES_WORDS))
    for word in words.split()
}
_STANCE_BY_WORD = {word: stance for label, stance in STANCE_BY_LABEL.items() for word in (label, label[:3], label[:-1])}
# A leading apostrophe is the CSV writer's escape for formulas.
_INTEGER_PATTERN = re.compile(r"'?([+-]?\d)(?:[.,]0*)?")
# R writes NA for an empty cell.
_EMPTY_VALUES = ("", "NA")
_MAX_REPORTED_ERRORS = 10


def read_sheets(paths: Sequence[Path]) -> tuple[Design, pd.DataFrame]:
    """Merge the copies of one sample at `paths`. Return one row per unit, whose `verdict` and `stance` may be null."""
    designs, rows, errors = [], [], []
    for path in paths:
        if not (table := Table.from_file(path, lambda columns: "isright" in columns and "key" in columns)):
            raise PlenaryError(f"{path} has no header with the columns is_right and key of `plenary validate sample`.")
        for number, cells in table.read_rows():
            if not any(cells.get(name) for name in ("key", "isright", "stance")):
                continue
            location = f"{path}, row {number}" + (f" (id {cells['id']})" if cells.get("id") else "")
            try:
                design, unit, verdict, stance = _parse_row(cells)
            except ValueError as error:
                errors.append(f"{location}: {error}")
                continue
            if design not in designs:
                designs.append(design)
            rows.append((*unit, verdict, stance, location))
    sheet = pd.DataFrame(rows, columns=[*SampledUnit._fields, "verdict", "stance", "location"])
    sheet = sheet.astype({"verdict": float, "stance": float})
    if errors := errors or _find_conflicts(sheet):
        remainder = [f"and {len(errors) - _MAX_REPORTED_ERRORS} more."] if errors[_MAX_REPORTED_ERRORS:] else []
        raise PlenaryError("\n".join(errors[:_MAX_REPORTED_ERRORS] + remainder))
    if len(designs) > 1:
        raise PlenaryError("The rows are from samples with different runs or filters. Score each one separately.")
    if sheet["verdict"].isna().all():
        raise PlenaryError(f"The column is_right of {paths[0]} is empty. Enter yes or no, and save the file.")
    return designs[0], sheet.groupby(UNIT_COLUMNS, as_index=False).first()


def _parse_row(cells: Row) -> tuple[Design, SampledUnit, int | None, int | None]:
    if not (decoded := decode_key(cells["key"])):
        raise ValueError("key is empty or was altered. Copy it from the original sheet.")
    design, unit = decoded
    if (sheet_id := re.match(r"\d+", cells.get("id", ""))) and int(sheet_id[0]) != unit.id:
        raise ValueError(f"key belongs to id {unit.id}. Some columns were sorted without the others; undo that sort.")
    verdict = _parse_answer("is_right", cells["isright"], _VERDICT_BY_WORD, "yes or no")
    stance = _parse_answer("stance", cells.get("stance", ""), _STANCE_BY_WORD, "negative, neutral or positive")
    if verdict is None and stance is not None:
        raise ValueError("stance is filled in, but is_right is empty. Enter yes or no.")
    return design, unit, verdict, stance if verdict else None


def _parse_answer(column: str, text: str, values_by_word: Mapping[str, int], expected: str) -> int | None:
    if text in _EMPTY_VALUES:
        return None
    if match := _INTEGER_PATTERN.fullmatch(re.sub("[−–]", "-", text)):
        value: int | None = int(match[1])
    else:
        # An answer with a question mark, such as "yes?", is invalid.
        value = values_by_word.get(compute_folded_slug(text)) if text.rstrip(".").isalpha() else None
    if value not in values_by_word.values():
        raise ValueError(f"{column} is {text!r}. Enter {expected}, or leave it empty.")
    return value


def _find_conflicts(sheet: pd.DataFrame) -> list[str]:
    """Return a message for each unit whose rows have different answers."""
    duplicates = sheet[sheet.duplicated(UNIT_COLUMNS, keep=False)]
    return [
        f"{' and '.join(rows['location'])} have different answers for the same text. Make them agree."
        for _, rows in duplicates.groupby(UNIT_COLUMNS)
        if rows[["verdict", "stance"]].nunique().max() > 1
    ]
