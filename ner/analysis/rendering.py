"""Output of rows as an aligned table, CSV or JSON lines."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from decimal import Decimal
from math import isfinite
from typing import BinaryIO, TextIO

from ner.errors import PlenaryError

Rows = Iterable[Sequence[object]]

INVALID_XML_PATTERN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_FORMULA_PREFIXES = frozenset("=+-@\t\r")
_CONTROL_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f]")
_MAX_PADDED_WIDTH = 60


def write_table(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    """Write `rows` to `stream` as aligned text under the header `columns`. Numbers are right-aligned."""
    rows = list(rows)
    header, *body = (
        [_CONTROL_PATTERN.sub(" ", "" if value is None else str(value)) for value in row] for row in (columns, *rows)
    )
    widths = [min(max(map(len, column)), _MAX_PADDED_WIDTH) for column in zip(header, *body, strict=True)]
    is_numeric = [any(type(row[index]) in (int, float, Decimal) for row in rows) for index in range(len(columns))]
    formats = [f">{width}" if is_numeric[index] else f"<{width}" for index, width in enumerate(widths)]
    for cells in (header, ["-" * width for width in widths], *body):
        print("  ".join(map(format, cells, formats, strict=True)).rstrip(), file=stream)


def write_csv(columns: Sequence[str] | None, rows: Rows, stream: TextIO) -> None:
    """Write `columns` and `rows` to `stream` as CSV. An apostrophe escapes text that a spreadsheet would evaluate."""
    writer = csv.writer(stream, lineterminator="\n")
    if columns:
        writer.writerow(_escape_formulas(columns))
    writer.writerows(map(_escape_formulas, rows))


def write_csv_file(columns: Sequence[str], rows: Rows, stream: BinaryIO) -> None:
    """Like `write_csv`, with the byte-order mark that Excel needs to decode the file as UTF-8."""
    text_stream = io.TextIOWrapper(stream, "utf-8-sig", newline="")
    write_csv(columns, rows, text_stream)
    text_stream.detach()


def write_json(columns: Sequence[str], rows: Rows, stream: TextIO) -> None:
    """Write `rows` to `stream` as JSON lines with the keys `columns`. NaN and infinity become null."""
    if duplicates := [column for column in columns if columns.count(column) > 1]:
        raise PlenaryError(f"Duplicate column name {duplicates[0]}: JSON keys must be unique. Rename one with AS.")
    encoder = json.JSONEncoder(
        ensure_ascii=False, default=lambda value: float(value) if type(value) is Decimal else str(value)
    )
    for row in rows:
        values = (None if isinstance(value, float) and not isfinite(value) else value for value in row)
        print(encoder.encode(dict(zip(columns, values, strict=True))), file=stream)


def _escape_formulas(row: Sequence[object]) -> list[object]:
    return [f"'{value}" if isinstance(value, str) and value[:1] in _FORMULA_PREFIXES else value for value in row]


WRITERS = {"table": write_table, "csv": write_csv, "json": write_json}
