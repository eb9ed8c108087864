"""Tests of the readers for R, Stata and Excel files, beyond the cases that all table formats share."""

import gzip
import tracemalloc

import pandas as pd
import pytest
import rdata
from table_writers import save_table, save_with_shared_strings

from ner.errors import PlenaryError
from ner.io import files
from ner.io.tables import Table

ROW_COUNT = 700


def read_rows(path):
    return [row for _, row in Table.from_file(path, any).read_rows()]


@pytest.fixture
def large_r_frame():
    """A frame whose string vectors, including the factor levels, are long enough to be read from disk."""
    return pd.DataFrame(
        {
            "text": pd.array([f"Wałęsa {index}" if index % 3 else None for index in range(ROW_COUNT)], "string"),
            "speaker": pd.Categorical([f"Speaker {index % 300}" for index in range(ROW_COUNT)]),
            # In R's serialization, these integers equal the header of a string vector of length 300.
            "code": pd.array([16, 300, 9, 0, 9, 4, 1] * (ROW_COUNT // 7), "Int32"),
        }
    )


@pytest.mark.parametrize("name", ["a.rds", "a.rda"])
def test_large_r_columns_are_read_unchanged(tmp_path, large_r_frame, name):
    path = tmp_path / name
    if name == "a.rds":
        rdata.write_rds(path, large_r_frame)
    else:
        rdata.write_rda(path, {"notes": "Not a data frame.", "speeches": large_r_frame})
    assert read_rows(path) == large_r_frame.astype("string").fillna("").to_dict("records")


def test_partitions_of_a_large_r_frame_start_at_their_first_row(tmp_path, large_r_frame):
    rdata.write_rds(tmp_path / "a.rds", large_r_frame)
    table = Table.from_file(tmp_path / "a.rds", any)
    first_rows = [
        next(table.read_rows_with_rejects(row_range=row_range)) for row_range in table.split_into_row_ranges(2)
    ]
    assert [(row.number, row.cells["text"]) for row in first_rows] == [(1, ""), (351, "Wałęsa 350")]


def test_truncated_r_string_vector_is_rejected(tmp_path, large_r_frame):
    path = tmp_path / "a.rds"
    rdata.write_rds(path, large_r_frame, compression=None)
    content = path.read_bytes()
    path.write_bytes(content[: content.index("Wałęsa 500".encode())])
    with pytest.raises(PlenaryError, match="not a readable R file"):
        read_rows(path)


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_stata_labels_may_be_partial_or_duplicated(tmp_path, version):
    frame = pd.DataFrame({"party": [1, 2, 3, None], "count": [1, 2, 3, 4]})
    frame.to_stata(tmp_path / "a.dta", write_index=False, version=version, value_labels={"party": {1: "Fé", 2: "Fé"}})
    rows = read_rows(tmp_path / "a.dta")
    assert [(row["party"], row["count"]) for row in rows] == [("Fé", "1"), ("Fé", "2"), ("3", "3"), ("", "4")]


def test_gzipped_stata_file_is_read(tmp_path, write_file):
    pd.DataFrame({"text": ["Wałęsa"]}).to_stata(tmp_path / "a.dta", write_index=False, version=118)
    assert read_rows(write_file("b.dta.gz", gzip.compress((tmp_path / "a.dta").read_bytes()))) == [{"text": "Wałęsa"}]


@pytest.mark.parametrize(("version", "byte_order"), [(114, "<"), (114, ">"), (117, "<"), (118, ">"), (119, "<")])
def test_stata_numbers_and_dates_are_converted(tmp_path, version, byte_order):
    date = pd.Timestamp("2019-08-06 09:30")
    dates = {"tc": "2019-08-06 09:30:00", "td": "2019-08-06", "tw": "2019-08-06", "tm": "2019-08"}
    dates |= dict.fromkeys(("tq", "th", "ty"), "2019")
    number_types = ("Int8", "Int16", "Int32", "float32", "float64")
    frame = pd.DataFrame({name: [date, None] for name in dates} | {name: [-7, None] for name in number_types})
    options = {"version": version, "byteorder": byte_order, "convert_dates": {name: name for name in dates}}
    frame.astype({name: name for name in number_types}).assign(text=["Fé", "x"]).to_stata(
        tmp_path / "a.dta", write_index=False, data_label="Speeches", **options
    )
    expected = dates | {name.lower(): "-7" for name in number_types}
    assert read_rows(tmp_path / "a.dta") == [expected | {"text": "Fé"}, dict.fromkeys(expected, "") | {"text": "x"}]


@pytest.mark.parametrize("version", [117, 118, 119])
def test_stata_long_strings_may_be_empty_or_shared(tmp_path, version):
    frame = pd.DataFrame({"title": ["Vote", "", "One", "Vote"], "text": ["One", "Two", "", "Three"]})
    frame.to_stata(tmp_path / "a.dta", write_index=False, version=version, convert_strl=["text", "title"])
    assert read_rows(tmp_path / "a.dta") == frame.to_dict("records")


@pytest.mark.parametrize("version", [114, 118])
def test_truncated_stata_file_is_rejected(tmp_path, write_file, version):
    pd.DataFrame({"text": ["First", "Other"]}).to_stata(tmp_path / "a.dta", write_index=False, version=version)
    with pytest.raises(PlenaryError, match="not a readable Stata file"):
        read_rows(write_file("b.dta", (tmp_path / "a.dta").read_bytes().partition(b"Other")[0]))


@pytest.mark.parametrize(("name", "save_frame"), [("a.xlsx", save_with_shared_strings), ("a.dta", save_table)])
def test_oversized_row_is_rejected_before_all_its_strings_are_loaded(tmp_path, monkeypatch, name, save_frame):
    assert read_rows(save_frame(pd.DataFrame({"text": ["Imports the reader."]}), tmp_path / f"imports-{name}"))
    path = save_frame(pd.DataFrame({f"text{index}": ["x" * 30_000] for index in range(200)}), tmp_path / name)
    monkeypatch.setattr(files, "MAX_RECORD_SIZE", 100_000)
    tracemalloc.start()
    try:
        with pytest.raises(PlenaryError, match="contains a record of over"):
            read_rows(path)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()
