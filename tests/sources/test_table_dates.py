"""Tests of date columns in users' tables."""

import datetime

import pandas as pd
import pytest
import rdata
from rdata.conversion.to_r import ConverterFromPythonToR
from reader_helpers import SAMPLE_DATE, read_records, read_speech_rows
from table_writers import save_table

from ner.records import Reject


class DateConverter(ConverterFromPythonToR):
    """Writes every float vector with R's class Date, which rdata cannot write by itself."""

    def convert_to_r_object(self, data):
        vector = super().convert_to_r_object(data)
        if vector.info.type.name == "REAL":
            vector.attributes = self.convert_to_r_attributes({"class": "Date"})
            vector.info.attributes = vector.info.object = True
        return vector


@pytest.mark.parametrize("file_name", ["a.xlsx", "a.dta", "a.parquet", "a.json"])
def test_native_date_types_are_converted(tmp_path, file_name):
    frame = pd.DataFrame({"date": pd.to_datetime(["2019-05-03", None]), "text": ["One.", "Two."]})
    assert read_speech_rows("date", save_table(frame, tmp_path / file_name)) == [(SAMPLE_DATE,), (None,)]


def test_r_dates_and_factors_are_converted(tmp_path):
    frame = pd.DataFrame({"date": [18019.0, None], "party": pd.Categorical(["A", "B"]), "text": ["One.", "Two."]})
    rdata.unparser.unparse_file(tmp_path / "a.rds", DateConverter().convert_to_r_data(frame), compression="xz")
    assert read_speech_rows("date speaker_party", tmp_path / "a.rds") == [(SAMPLE_DATE, "A"), (None, "B")]


def test_stata_months_and_value_labels_are_converted(tmp_path):
    path = tmp_path / "a.dta"
    frame = pd.DataFrame({"date": pd.to_datetime(["2019-05-01"]), "sex": [2], "text": ["One."]})
    frame.to_stata(path, write_index=False, convert_dates={"date": "tm"}, value_labels={"sex": {2: "f"}})
    assert read_speech_rows("date partial_date other_columns", path) == [(None, "2019-05", [("sex", "f")])]


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, (SAMPLE_DATE, None)) for cell in ("03may2019", "03may2019 09:30:00", "43588", "43588.5", "20190503")),
        *((cell, (None, "2019-05")) for cell in ("201905", "2019-05", "2019m5", "May 2019", "05/2019")),
        ("2019", (None, "2019")),
    ],
)
def test_exported_date_formats_are_parsed(write_file, cell, expected):
    assert read_speech_rows("date partial_date", write_file("a.csv", f"date,text\n{cell},Yes.")) == [expected]


def test_year_month_and_day_columns_are_joined(write_file):
    path = write_file("a.csv", "year,month,day,text\n2019,5,3,Yes.\n2019,May,3,No.")
    assert read_speech_rows("date", path) == [(SAMPLE_DATE,)] * 2


def test_day_count_with_unknown_epoch_is_rejected(write_file):
    [record] = read_records(write_file("a.csv", "date,text\n18019,Yes."))
    assert isinstance(record, Reject)


@pytest.mark.parametrize(
    ("file_name", "columns"),
    [
        ("a.rds", {"date": [18019.0]}),
        ("r.tsv", {"date": [18019]}),
        ("a.dta", {"date": [21672]}),
        ("a.csv", {"date": [18019], "year": [2019]}),
        ("a.csv", {"date": [21672], "year": [2019]}),
    ],
)
def test_epoch_is_inferred_from_the_program_or_the_year_column(tmp_path, file_name, columns):
    path = save_table(pd.DataFrame(columns | {"text": ["Yes."]}), tmp_path / file_name)
    assert read_speech_rows("date", path) == [(SAMPLE_DATE,)]


def test_stata_epoch_is_used_if_r_epoch_yields_a_future_date(write_file):
    day_count = (datetime.date.today() - datetime.date(1960, 1, 1)).days
    assert read_speech_rows("date", write_file("a.csv", f"date,text\n21672,Yes.\n{day_count},No."))[0] == (SAMPLE_DATE,)
