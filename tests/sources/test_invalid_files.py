"""Tests that oversized, malicious and truncated files raise an error that names the cause."""

import gzip
import json
import struct
import tracemalloc
import zipfile

import pandas as pd
import pytest
import rdata
from builders import build_intervention_xml, build_report_xml
from reader_helpers import SAMPLE_FRAME, read_records
from table_writers import save_table

from ner.errors import PlenaryError


def build_report_with_entities(declarations):
    report = build_report_xml("2024-01-05", build_intervention_xml("1-002", "&e9;"))
    return f"<!DOCTYPE HTML [{declarations}]>{report}"


NESTED_ENTITIES = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(9))
# By file name: a function from the path of a secret file to the content, and the expected error pattern.
INVALID_TEXT_FILES = {
    "expansion.xml": (lambda _: build_report_with_entities(NESTED_ENTITIES), "entities|limits"),
    "external.xml": (lambda path: build_report_with_entities(f'<!ENTITY e9 SYSTEM "{path.as_uri()}">'), "entities"),
    "deep.xml": (lambda _: "<HTML><DEBATS>" + "<a>" * 100_000, "limits"),
    "long.xml": (lambda _: "<HTML><DEBATS>" + f"<PARA>{'x' * 999}</PARA>" * 40_000, "over 32 MB"),
    "long.jsonl": (lambda _: json.dumps({"text": "x" * (33 << 20)}), "over 32 MB"),
    "long.csv": (lambda _: 'id,text\n1,"' + f"{'x' * 999}\n" * 40_000, "limit"),
    "long.txt": (lambda _: "x" * (33 << 20), "over 32 MB"),
    "bomb.jsonl.gz": (lambda _: gzip.compress(b'{"text":"x"}\n') + gzip.compress(b" " * 10**7) * 1000, "decompresses"),
    "page.xml": (lambda _: "<!DOCTYPE html><html>Are you a robot?</html>", "web page"),
}


@pytest.mark.parametrize("file_name", INVALID_TEXT_FILES)
def test_invalid_text_file_raises_an_error_within_the_memory_limit(write_file, file_name):
    build_content, expected_error = INVALID_TEXT_FILES[file_name]
    path = write_file(file_name, build_content(write_file("secret", "hidden")))
    tracemalloc.start()
    try:
        with pytest.raises(PlenaryError, match=expected_error) as error_info:
            read_records(path)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 300 << 20
    assert "hidden" not in str(error_info.value)


def write_padded_workbook(path):
    save_table(SAMPLE_FRAME, path)
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * (20 << 20))


def write_repeated_stata_text(path):
    pd.DataFrame({"text": ["x" * (1 << 20)] * 400}).to_stata(path, version=118, convert_strl=["text"])


def pack_r_symbol(name):
    return struct.pack(">4i", 2, 1, 0x40009, len(name)) + name


def write_compact_r_sequence(path):
    """Write R's serialization of the sequence 1:2e9 to `path`."""
    header = b"X\n" + struct.pack(">4i", 3, 0x40000, 0x30500, 5) + b"UTF-8" + struct.pack(">i", 238)
    class_info = pack_r_symbol(b"compact_intseq") + pack_r_symbol(b"base") + struct.pack(">5i", 2, 13, 1, 13, 254)
    path.write_bytes(header + class_info + struct.pack(">2i3di", 14, 3, 2e9, 1, 1, 254))


def write_truncated_table(path):
    path.write_bytes(save_table(SAMPLE_FRAME, path).read_bytes()[:150])


# By file name: a function that writes the file, and the expected error pattern.
INVALID_TABLES = {
    "padded.xlsx": (write_padded_workbook, "decompresses"),
    "repeated.dta": (write_repeated_stata_text, "decompresses"),
    "padded.rds": (lambda path: path.write_bytes(gzip.compress(b"\0" * 10**7) * 100), "decompresses"),
    "sequence.rds": (write_compact_r_sequence, "decompresses"),
    "long.json": (lambda path: path.write_text(json.dumps([{"text": "x" * (40 << 20)}])), "over 32 MB"),
    "list.rds": (lambda path: rdata.write_rds(path, [1, 2]), "0 data frames"),
    **{
        f"truncated.{suffix}": (write_truncated_table, "not a readable")
        for suffix in ("xlsx", "dta", "rds", "json", "parquet")
    },
}


@pytest.mark.parametrize("file_name", INVALID_TABLES)
def test_invalid_table_raises_an_error_with_the_cause(tmp_path, file_name):
    write_file, expected_error = INVALID_TABLES[file_name]
    write_file(tmp_path / file_name)
    with pytest.raises(PlenaryError, match=expected_error):
        read_records(tmp_path / file_name)
