"""Parser for delimited text (CSV, TSV and the output of R's write.table), with detection of its quoting style."""

import _csv
import csv
import re
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from enum import Enum, auto
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.files import MAX_RECORD_SIZE, read_lines
from ner.io.table_formats import CODE_FENCE, TableRow, TableRows

SAMPLE_ROW_COUNT = 5


class Quoting(Enum):
    """How a file writes a quotation mark inside a cell. Only write.table uses `BACKSLASH`."""

    NONE = auto()
    DOUBLED = auto()
    BACKSLASH = auto()


class DelimitedFile(NamedTuple):
    """The file at `path`, whose data rows follow line `header_line`. That is 0 if the file has no header."""

    path: Path
    separator: str
    header_line: int

    def detect_quoting(self) -> Quoting:
        """Return the quoting style of the file. This may take a full pass."""
        if self._has_quoted_header() and not self._is_valid(Quoting.DOUBLED) and self._is_valid(Quoting.BACKSLASH):
            return Quoting.BACKSLASH
        return Quoting.DOUBLED if self.separator != "\t" or self._is_quoted_tsv() else Quoting.NONE

    def find_partition_starts(self, quoting: Quoting, partition_count: int) -> list[int]:
        """Return evenly spaced line numbers at which rows start. A cell may contain newlines, so this parses."""
        reader = self._create_reader(quoting, self.header_line)
        try:
            starts = array("Q", (self.header_line + reader.line_num + 1 for _ in reader))[:-1]
        except csv.Error:
            # The sequential read reports the error with its line number.
            return []
        return sorted({starts[len(starts) * index // partition_count] for index in range(1, partition_count) if starts})

    def read_rows(self, header: list[str], quoting: Quoting, skip_lines: int) -> TableRows:
        """Yield the rows after the first `skip_lines` lines, keyed by `header`."""
        sample = islice(self.read_cells(quoting, str.strip), SAMPLE_ROW_COUNT)
        # write.table starts every row except the header with a row name, which is a number by default.
        has_row_names = all(len(cells) == len(header) + 1 and cells[0].isdigit() for _, cells in sample)
        if has_row_names and self._has_quoted_header():
            header = ["", *header]
        for line_number, cells in self.read_cells(quoting, str.strip, skip_lines):
            if any(cells[len(header) :]):
                raise PlenaryError(
                    f"{self.path}, line {line_number}: more cells than the header has columns ({len(header)}). "
                    f"Enclose a value that contains {self.separator!r} in double quotes."
                )
            yield TableRow(
                line_number, f"line {line_number}", dict(zip_longest(header, cells[: len(header)], fillvalue=""))
            )

    def read_cells(
        self, quoting: Quoting, normalize: Callable[[str], str], skip_lines: int = 0
    ) -> Iterator[tuple[int, list[str]]]:
        """Yield the line number and the normalized cells of the non-empty rows after the header and `skip_lines`."""
        skip_lines = max(skip_lines, self.header_line)
        reader, line_number = self._create_reader(quoting, skip_lines), skip_lines + 1
        try:
            for row in reader:
                cells = list(map(normalize, map(_unquote_cell, row) if quoting is Quoting.NONE else row))
                if any(cells) and not (CODE_FENCE.fullmatch(cells[0]) and not any(cells[1:])):
                    yield line_number, cells
                line_number = skip_lines + reader.line_num + 1
        except csv.Error as error:
            raise PlenaryError(f"{self.path}, line {line_number}: a quotation mark is misplaced ({error}).") from error

    def _create_reader(self, quoting: Quoting, skip_lines: int) -> _csv.Reader:
        csv.field_size_limit(MAX_RECORD_SIZE)
        lines = islice(read_lines(self.path, newline=""), skip_lines, None)
        return csv.reader(
            (line.replace('\\"', '""') for line in lines) if quoting is Quoting.BACKSLASH else lines,
            delimiter=self.separator,
            quotechar=None if quoting is Quoting.NONE else '"',
            skipinitialspace=True,
            strict=True,
        )

    def _has_quoted_header(self) -> bool:
        return self.header_line > 0 and next(islice(read_lines(self.path), self.header_line - 1, None)).startswith('"')

    def _is_valid(self, quoting: Quoting) -> bool:
        try:
            deque(self._create_reader(quoting, self.header_line), maxlen=0)
        except csv.Error:
            return False
        return True

    def _is_quoted_tsv(self) -> bool:
        # Spreadsheets quote TSV cells and scripts do not. In unquoted TSV, a stray quote makes a cell span tabs.
        reader = self._create_reader(Quoting.DOUBLED, self.header_line)
        try:
            return not any("\t" in cell for row in reader for cell in row)
        except csv.Error:
            return False


def _unquote_cell(cell: str) -> str:
    return cell[1:-1].replace('""', '"') if re.fullmatch(r'"(?:[^"]|"")*+"', cell) else cell
