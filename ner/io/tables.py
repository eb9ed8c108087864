"""A format-independent interface to tables, with detection of the header row and the separator."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io import table_formats
from ner.io.delimited import SAMPLE_ROW_COUNT, DelimitedFile, Quoting
from ner.io.files import MAX_RECORD_SIZE, read_lines, read_record
from ner.io.table_formats import MAX_ROWS_ABOVE_HEADER, HeaderPredicate, TableRow, TableRows, detect_table_format
from ner.records import Reject

SEPARATORS = "\t;,|"
_MAX_HEADER_LENGTH = 50_000
# R's write.table quotes the column names, and by default separates them with spaces.
_R_HEADER_PATTERN = re.compile(r'"[^"]*"(?: "[^"]*")+\s*')

Row = dict[str, str]


class RowRange(NamedTuple):
    """A partition of a table, from the line or row number `start` to `end`. The default is the whole table."""

    start: int = 0
    end: int | None = None
    # Stored because its detection takes a full pass over a delimited file.
    quoting: Quoting | None = None

    def select_items[Item](self, items: Iterable[Item], get_last_location: Callable[[Item], str]) -> Iterator[Item]:
        """Yield the `items` of this partition, given those built from row `start` onward.

        An item may span several rows; `get_last_location` returns the location of its last one. The item that contains
        row `end` belongs to this partition, so the next partition drops its first item.
        """
        for index, item in enumerate(items):
            if index or not self.start:
                yield item
            if self.end and int(get_last_location(item).rpartition(" ")[2]) >= self.end:
                return


ALL_ROWS = RowRange()


def normalize_cell(cell: str) -> str:
    """Collapse whitespace in `cell` and apply NFC. Decomposed accents from macOS would otherwise split one value."""
    return unicodedata.normalize("NFC", " ".join(cell.split()))


@lru_cache(10_000)
def normalize_column_name(name: str) -> str:
    """Return `name` in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", name).lower()


@dataclass(frozen=True)
class Table:
    """The table at `path` with its verbatim `header`. `separator` is None unless the file is delimited text."""

    path: Path
    header: list[str]
    # Yields the rows from the start of a range, keyed by `header`.
    _read_raw_rows: Callable[[RowRange], TableRows]
    header_line: int = 1
    separator: str | None = None

    @cached_property
    def columns(self) -> list[str]:
        """The normalized column names."""
        return list(map(normalize_column_name, self.header))

    @cached_property
    def headers_by_column(self) -> dict[str, str]:
        return dict(zip(self.columns, map(normalize_cell, self.header), strict=True))

    @property
    def source_program(self) -> str | None:
        """The format name, such as R or Stata. Delimited text counts as R if its first row starts with a quoted 1."""
        if not self.separator:
            return detect_table_format(self.path)
        first_row = next(islice(read_lines(self.path), self.header_line, None), "")
        return table_formats.R if first_row.startswith(f'"1"{self.separator}') else None

    @classmethod
    def from_file(cls, path: Path, is_header: HeaderPredicate) -> Table | None:
        """Return the table at `path` whose normalized column names satisfy `is_header`, or None."""
        if not (table_format := detect_table_format(path)):
            return _find_delimited_table(path, is_header)

        def is_raw_header(header: list[str]) -> bool:
            return is_header(list(map(normalize_column_name, header)))

        def read_raw_rows(row_range: RowRange) -> TableRows:
            return table_formats.read_table_rows(path, table_format, is_raw_header, max(row_range.start - 1, 0))

        # JSON objects may have different keys, so the header is the union over the first rows.
        rows = islice(read_raw_rows(ALL_ROWS), MAX_ROWS_ABOVE_HEADER)
        headers = {normalize_column_name(name): name for row in rows if isinstance(row, TableRow) for name in row.cells}
        return cls(path, list(headers.values()), read_raw_rows) if is_header(list(headers)) else None

    def split_into_row_ranges(self, range_count: int) -> list[RowRange]:
        """Return up to `range_count` partitions of similar size, or one if the format can be read only sequentially."""
        quoting = None
        if self.separator:
            file = DelimitedFile(self.path, self.separator, self.header_line)
            quoting = file.detect_quoting()
            starts = file.find_partition_starts(quoting, range_count)
        else:
            row_count = table_formats.count_rows(self.path, detect_table_format(self.path)) or 0
            starts = sorted({1 + row_count * index // range_count for index in range(1, range_count)} - {1})
        return [RowRange(start or 0, end, quoting) for start, end in pairwise([None, *starts, None])]

    def read_rows_with_rejects(
        self, normalize: Callable[[str], str] = normalize_cell, row_range: RowRange = ALL_ROWS
    ) -> TableRows:
        """Yield rejects and non-empty rows from `row_range.start`, keyed by `columns`, with `normalize` applied."""
        if duplicates := {column for column in self.columns if column and self.columns.count(column) > 1}:
            raise PlenaryError(f"{self.path}, line {self.header_line}: two columns are named {min(duplicates)!r}.")
        for row in self._read_raw_rows(row_range):
            if isinstance(row, Reject):
                yield row
                continue
            cells = {normalize_column_name(name): normalize(cell) for name, cell in row.cells.items()}
            if any(cells.values()):
                yield TableRow(row.number, row.location, cells)

    def read_rows(self, normalize: Callable[[str], str] = normalize_cell) -> Iterator[tuple[int, Row]]:
        """Yield the number and all `columns` of the rows, with `normalize` applied. An invalid row raises an error."""
        empty_row = dict.fromkeys(self.columns, "")
        for row in self.read_rows_with_rejects(normalize):
            if isinstance(row, Reject):
                raise PlenaryError(f"{self.path}, {row.location}: {row.reason.removeprefix(f'{row.location}: ')}")
            yield row.number, {**empty_row, **row.cells}


def read_table_as_text(path: Path) -> str:
    """Return the small table at `path` verbatim if it is delimited text, and otherwise as JSON lines."""
    if detect_table_format(path) and (table := Table.from_file(path, any)):
        return "\n".join(json.dumps(row, ensure_ascii=False) for _, row in table.read_rows())
    return read_record(path)


def read_cells(
    path: Path, separator: str, *, skip_lines: int = 0, normalize: Callable[[str], str] = normalize_cell
) -> Iterator[tuple[int, list[str]]]:
    """Yield the number and the normalized cells of the non-empty rows of `path`, a workbook or delimited text."""
    table_format = detect_table_format(path)
    if table_format == table_formats.WORKBOOK:
        return ((number, list(map(normalize, cells))) for number, cells in table_formats.read_workbook_cells(path))
    if table_format:
        raise PlenaryError(f"{path} is a table ({table_format}) without the required header, such as name,type.")
    file = DelimitedFile(path, separator, skip_lines)
    return file.read_cells(file.detect_quoting(), normalize)


def _read_delimited_rows(file: DelimitedFile, header: list[str], row_range: RowRange) -> TableRows:
    return file.read_rows(header, row_range.quoting or file.detect_quoting(), row_range.start - 1)


def _find_delimited_table(path: Path, is_header: HeaderPredicate) -> Table | None:
    """Return the best-ranked header line and separator, since a title or a data row can also satisfy `is_header`."""
    lines = [line[:_MAX_HEADER_LENGTH] for line in islice(read_lines(path), MAX_ROWS_ABOVE_HEADER)]
    csv.field_size_limit(MAX_RECORD_SIZE)
    tables_by_rank: dict[tuple[bool, bool, int, int], Table] = {}
    for number, line in enumerate(lines, 1):
        sample = lines[number : number + SAMPLE_ROW_COUNT]
        for separator in f"{SEPARATORS} " if _R_HEADER_PATTERN.fullmatch(line) else SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            header, file = [cell.strip('" \n') for cell in cells], DelimitedFile(path, separator, number)
            table = Table(path, header, partial(_read_delimited_rows, file, header), number, separator)
            if is_header(table.columns):
                column_count = sum(map(bool, table.columns))
                # A data row has at least as many separators as the header, and more if a cell contains some.
                is_consistent = not sample or max(row.count(separator) for row in sample) >= column_count - 1
                tables_by_rank.setdefault((is_consistent, column_count > 1, -number, column_count), table)
    return tables_by_rank[max(tables_by_rank)] if tables_by_rank else None
