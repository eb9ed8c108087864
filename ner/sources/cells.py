"""Normalize table cells across the conventions of R, Stata, pandas and spreadsheets."""

import re
from collections.abc import Container, Iterable, Mapping
from functools import cache

from ner.io.tables import Row, normalize_cell

MISSING_VALUES = ("", "NA", "N/A", "#N/A", "NULL", "NaN", "nan", "None", "<NA>", "NaT", ".")
_INTEGRAL_FLOAT_PATTERN = re.compile(r"-?\d+\.0")


def find_column(columns: Container[str], candidates: Iterable[str]) -> str:
    """Return the first of `candidates` that is in `columns`, or an empty string."""
    return next((name for name in candidates if name in columns), "")


def drop_missing_cells(row: Mapping[str, str]) -> Row:
    return {column: cell for column, cell in row.items() if cell not in MISSING_VALUES}


def parse_boolean(cell: str) -> bool:
    return cell.lower() in ("1", "1.0", "true", "t", "yes")


def to_country_code(cell: str | None) -> str | None:
    """Convert a three-letter code or an English name in `cell` to a two-letter code. Return other values unchanged."""
    return _load_country_codes().get(cell.casefold(), cell) if cell else cell


@cache
def _load_country_codes() -> dict[str, str]:
    from babel import Locale
    from babel.core import get_global

    by_alias = {alias: codes[0] for alias, codes in get_global("territory_aliases").items() if len(alias) == 3}
    by_name = {name: code for code, name in Locale("en").territories.items()}
    codes = {code: code for code in by_name.values()} | by_alias | by_name
    codes |= {"Czech Republic": "CZ", "UK": "GB", "EL": "GR"}
    return {name.casefold(): code for name, code in codes.items()}


def extract_other_columns(
    row: Row, headers: Mapping[str, str], used_columns: Container[str] = ()
) -> tuple[tuple[str, str], ...]:
    """Return the cells of `row` outside `used_columns`, in canonical form and under their lower-cased `headers`."""
    cells = ((column, cell) for column, cell in drop_missing_cells(row).items() if column not in used_columns)
    return tuple(sorted((headers.get(name, name).lower(), _canonicalize_cell(cell)) for name, cell in cells if name))


def _canonicalize_cell(cell: str) -> str:
    if _INTEGRAL_FLOAT_PATTERN.fullmatch(cell):
        return cell.removesuffix(".0")
    return cell.lower() if cell in ("TRUE", "FALSE", "True", "False") else normalize_cell(cell)
