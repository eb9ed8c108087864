"""Reader for Stata files, whose layout is specified in Stata's `help dta`.

pandas and pyreadstat load all long strings (strL) into memory, and pandas cannot start at a given row.
"""

import datetime
import os
import struct
from array import array
from bisect import bisect_left
from collections.abc import Callable, Iterator
from contextlib import suppress
from operator import call
from pathlib import Path
from typing import Any

import numpy as np

from ner.io import encodings
from ner.io.files import BLOCK_SIZE, collect_cells, open_seekable

# By release, the sizes of a name, of a display format, and of the variable number in a strL reference.
_FIELD_SIZES = {111: (33, 12, 0), 113: (33, 12, 0), 114: (33, 49, 0), 115: (33, 49, 0)}
_FIELD_SIZES |= {117: (33, 49, 4), 118: (129, 57, 2), 119: (129, 57, 3)}
# The variable count, the row count and the size of the dataset label. The padding covers the tags between them.
_COUNT_LAYOUTS = {117: "H7xI11xB", 118: "H7xQ11xH", 119: "I7xQ11xH"}
_FIRST_TAGGED_RELEASE, _FIRST_UTF_8_RELEASE = 117, 118
# The `struct` codes of Stata's types. Any other type number is the size of a string.
_STRL_CODE = "Q"
_UNTAGGED_TYPE_CODES = {251: "b", 252: "h", 253: "i", 254: "f", 255: "d"}
_TAGGED_TYPE_CODES = {65530: "b", 65529: "h", 65528: "i", 65527: "f", 65526: "d", 32768: _STRL_CODE}
_MIN_MISSING_VALUES = {"b": 101, "h": 32741, "i": 2147483621, "f": 2.0**127, "d": 2.0**1023}
_EPOCH = datetime.datetime(1960, 1, 1)
_DATE_CONVERTERS: dict[str | tuple[str, ...], Callable[[int], object]] = {
    "%tc": lambda milliseconds: _EPOCH + datetime.timedelta(milliseconds=milliseconds),
    ("%td", "%d"): lambda days: _EPOCH + datetime.timedelta(days),
    "%tw": lambda weeks: _EPOCH.replace(_EPOCH.year + weeks // 52) + datetime.timedelta(weeks=weeks % 52),
    "%tm": lambda months: f"{_EPOCH.year + months // 12}-{months % 12 + 1:02}",
    "%tq": lambda quarters: _EPOCH.year + quarters // 4,
    "%th": lambda half_years: _EPOCH.year + half_years // 2,
}


class Dataset:
    """The Stata file at `path`. Only its value labels and the offsets of its long strings are held in memory."""

    def __init__(self, path: Path) -> None:
        self._row_count: int
        self._path, self._file = path, open_seekable(path)
        head = self._file.read(64)
        is_tagged = head.startswith(b"<stata_dta>")
        self._release = int(head[28:31]) if is_tagged else head[0]
        if self._release not in _FIELD_SIZES:
            raise ValueError(f"format {self._release} is not one of {', '.join(map(str, _FIELD_SIZES))}")
        self._name_size, self._format_size, self._variable_number_size = _FIELD_SIZES[self._release]
        self._byte_order = ">" if (b">MSF<" in head if is_tagged else head[1] == 1) else "<"
        labels_offset = self._read_tagged_header() if is_tagged else self._read_untagged_header()
        if self._data_offset + self._row_count * self._row_struct.size > self._file.seek(0, os.SEEK_END):
            raise ValueError(f"file is truncated: expected {self._row_count} rows of {self._row_struct.size} bytes")
        self._label_sets = dict(self._read_label_sets(labels_offset))

    def count_rows(self) -> int:
        return self._row_count

    def read_rows(self, skip_rows: int = 0) -> Iterator[dict[str, object]]:
        """Yield the rows after the first `skip_rows`, keyed by variable name. Labelled values become their labels."""
        code_page = encodings.get_declared_encoding(self._path) or "windows-1252"

        def decode_string(data: bytes) -> str:
            data = data.partition(b"\0")[0]
            # Stata does not transcode the strings of an earlier release when it saves them in a UTF-8 format.
            if self._release >= _FIRST_UTF_8_RELEASE:
                with suppress(UnicodeDecodeError):
                    return data.decode()
            return data.decode(code_page, "replace")

        names = list(map(decode_string, self._names))
        converters = [self._build_converter(index, decode_string) for index in range(len(names))]
        row_size = self._row_struct.size
        batch_size = BLOCK_SIZE // row_size + 1
        for start in range(skip_rows, self._row_count, batch_size):
            self._file.seek(self._data_offset + start * row_size)
            batch = self._file.read(min(batch_size, self._row_count - start) * row_size)
            for values in self._row_struct.iter_unpack(batch):
                cells = collect_cells(map(call, converters, values, strict=True), self._path)
                yield dict(zip(names, cells, strict=True))

    def _build_converter(self, index: int, decode_string: Callable[[bytes], str]) -> Callable[[Any], object]:
        if self._type_codes[index] == _STRL_CODE:
            return lambda key: decode_string(self._read_long_string(key)) if key else ""
        if not (min_missing := _MIN_MISSING_VALUES.get(self._type_codes[index])):
            return decode_string
        for prefix, convert_date in _DATE_CONVERTERS.items():
            if decode_string(self._formats[index]).startswith(prefix):
                return lambda value: convert_date(int(value)) if value < min_missing else None
        offsets, text = self._label_sets.get(self._label_set_names[index], ({}, b""))

        def convert_number(value: float) -> object:
            if value >= min_missing:
                return None
            return decode_string(text[offsets[value] : text.index(0, offsets[value])]) if value in offsets else value

        return convert_number

    def _unpack_fields(self, layout: str) -> tuple[Any, ...]:
        layout = self._byte_order + layout
        return struct.unpack(layout, self._file.read(struct.calcsize(layout)))

    def _read_strings(self, string_count: int, size: int) -> list[bytes]:
        return [self._unpack_fields(f"{size}s")[0].partition(b"\0")[0] for _ in range(string_count)]

    def _read_untagged_header(self) -> int:
        """Read the header of a release before 117, and return the offset of the value labels."""
        self._file.seek(0)
        # The padding covers the release, the dataset label and the timestamp.
        variable_count, self._row_count = self._unpack_fields("4xHI99x")
        self._set_types(self._unpack_fields(f"{variable_count}B"), _UNTAGGED_TYPE_CODES)
        self._names = self._read_strings(variable_count, self._name_size)
        self._unpack_fields(f"{variable_count + 1}H")  # Sort order.
        self._formats = self._read_strings(variable_count, self._format_size)
        self._label_set_names = self._read_strings(variable_count, self._name_size)
        self._unpack_fields(f"{81 * variable_count}x")  # Variable labels.
        while extension_size := self._unpack_fields("xI")[0]:
            self._file.seek(extension_size, os.SEEK_CUR)
        self._data_offset: int = self._file.tell()
        return int(self._data_offset + self._row_count * self._row_struct.size)

    def _read_tagged_header(self) -> int:
        """Read the header of release 117 or later, and return the offset of the value labels."""
        self._file.seek(len("<stata_dta><header><release>117</release><byteorder>LSF</byteorder><K>"))
        variable_count, self._row_count, label_size = self._unpack_fields(_COUNT_LAYOUTS[self._release])
        [timestamp_size] = self._unpack_fields(f"{label_size + len('</label><timestamp>')}xB")
        offsets = self._unpack_fields(f"{timestamp_size + len('</timestamp></header><map>')}x14Q")
        self._seek_section(offsets[2], b"<variable_types>")
        self._set_types(tuple(self._unpack_fields("H")[0] for _ in range(variable_count)), _TAGGED_TYPE_CODES)
        self._seek_section(offsets[3], b"<varnames>")
        self._names = self._read_strings(variable_count, self._name_size)
        self._seek_section(offsets[5], b"<formats>")
        self._formats = self._read_strings(variable_count, self._format_size)
        self._seek_section(offsets[6], b"<value_label_names>")
        self._label_set_names = self._read_strings(variable_count, self._name_size)
        self._data_offset = self._seek_section(offsets[9], b"<data>")
        self._seek_section(offsets[10], b"<strls>")
        self._index_long_strings()
        return self._seek_section(offsets[11], b"<value_labels>")

    def _seek_section(self, offset: int, tag: bytes) -> int:
        self._file.seek(offset)
        if self._file.read(len(tag)) != tag:
            raise ValueError(f"{tag.decode()} is missing at offset {offset}")
        return self._file.tell()

    def _set_types(self, type_numbers: tuple[int, ...], codes_by_number: dict[int, str]) -> None:
        self._type_codes = [codes_by_number.get(number, f"{number}s") for number in type_numbers]
        self._row_struct = struct.Struct(self._byte_order + "".join(self._type_codes))

    def _index_long_strings(self) -> None:
        """Store the sorted keys by which cells refer to long strings, and the offset of each string's size field."""
        keys, offsets, variable_bits = array("Q"), array("Q"), 8 * self._variable_number_size
        while self._file.read(3) == b"GSO":
            variable, row, size = self._unpack_fields("IQxI" if self._release >= _FIRST_UTF_8_RELEASE else "IIxI")
            is_little_endian = self._byte_order == "<"
            keys.append(variable | row << variable_bits if is_little_endian else variable << 64 - variable_bits | row)
            offsets.append(self._file.seek(size, os.SEEK_CUR) - size - 4)
        order = np.argsort(keys)
        self._strl_keys, self._strl_offsets = np.asarray(keys)[order].data, np.asarray(offsets)[order].data

    def _read_long_string(self, key: int) -> bytes:
        index = bisect_left(self._strl_keys, key)
        if key not in self._strl_keys[index : index + 1]:
            raise ValueError(f"a cell refers to the missing long string {key:#x}")
        self._file.seek(self._strl_offsets[index])
        return self._file.read(*self._unpack_fields("I"))

    def _read_label_sets(self, offset: int) -> Iterator[tuple[bytes, tuple[dict[float, int], bytes]]]:
        """Yield the name of each label set at `offset`, with the offsets of its labels by value, and their text."""
        self._file.seek(offset)
        is_tagged = self._release >= _FIRST_TAGGED_RELEASE
        # The condition also consumes the size field of the set.
        while self._file.read(9).startswith(b"<lbl>") if is_tagged else self._file.read(4):
            name, label_count, text_size = self._unpack_fields(f"{self._name_size}s3xII")
            offsets, values = self._unpack_fields(f"{label_count}I"), self._unpack_fields(f"{label_count}i")
            text = self._file.read(text_size)
            yield name.partition(b"\0")[0], (dict(zip(values, offsets, strict=True)), text + b"\0")
            self._file.read(len("</lbl>") if is_tagged else 0)
