"""Reader for Excel workbooks. Rows are streamed, and shared strings are stored in a temporary file."""

import tempfile
import warnings
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from lxml import etree
from openpyxl.reader.excel import ExcelReader
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from ner.io.files import check_decompressed_size, collect_cells, open_seekable

# Selects plain and formatted text, but not phonetic annotations.
_TEXT_XPATH = etree.XPath("s:t/text() | s:r/s:t/text()", namespaces={"s": SHEET_MAIN_NS}, smart_strings=False)


class Sheet(NamedTuple):
    title: str
    read_rows: Callable[[], Iterator[list[object]]]


class _SharedStrings:
    """A string table on disk. Indexing returns a loader, so that the row size is checked after each string."""

    def __init__(self) -> None:
        self._file, self._offsets = tempfile.TemporaryFile(), array("Q", [0])  # noqa: SIM115

    def append(self, text: str) -> None:
        self._offsets.append(self._offsets[-1] + self._file.write(text.encode()))

    def __getitem__(self, index: int) -> Callable[[], str]:
        return partial(self._read_string, self._offsets[index], self._offsets[index + 1])

    def _read_string(self, start: int, end: int) -> str:
        self._file.seek(start)
        return self._file.read(end - start).decode()


class _StreamingReader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        self.shared_strings = _SharedStrings()
        if part := self.package.find(SHARED_STRINGS):
            source, tag = self.archive.open(part.PartName[1:]), f"{{{SHEET_MAIN_NS}}}si"
            for _, element in etree.iterparse(source, tag=tag, resolve_entities=False, huge_tree=True):
                self.shared_strings.append("".join(_TEXT_XPATH(element)))
                element.clear()
                if (parent := element.getparent()) is not None:
                    del parent[: parent.index(element)]


def load_visible_sheets(path: Path) -> list[Sheet]:
    """Return the visible worksheets of the workbook at `path`. Their files close when they are garbage collected."""
    reader = _StreamingReader(open_seekable(path), read_only=True, data_only=True, keep_links=False)
    check_decompressed_size(path, sum(member.file_size for member in reader.archive.infolist()))
    with warnings.catch_warnings(action="ignore"):
        reader.read()
    sheets = (sheet for sheet in reader.wb.worksheets if sheet.sheet_state == "visible")
    return [Sheet(sheet.title, partial(_read_rows, sheet, path)) for sheet in sheets]


def _read_rows(sheet: Any, path: Path) -> Iterator[list[object]]:
    # Many programs write incorrect dimensions.
    sheet.reset_dimensions()
    return (collect_cells((cell() if callable(cell) else cell for cell in row), path) for row in sheet.values)
