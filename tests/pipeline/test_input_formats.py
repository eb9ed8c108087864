"""Runs on users' tables in every file format and encoding."""

import builders
import pandas as pd
import pytest
from table_writers import WRITERS_BY_FILE_NAME, save_table

import ner
from ner.pipeline.stages import read
from ner.warehouse.store import Warehouse

TABLE = pd.DataFrame(
    {
        "date": ["2019-05-06", "2018"],
        "speaker": ["Zoé Müller", "Bo Ek"],
        "text": [builders.build_speech_text("Chad"), builders.build_speech_text("Chad") + " So has Chad."],
        "Gender": ["f", "m"],
    }
)
GENDER_QUERY = "SELECT period, cell, mentions FROM rates('Chad', across => 'gender')"


def test_table_in_all_formats_is_stored_once_with_its_extra_columns(
    run_plenary, write_file, tmp_path, spark, register_views
):
    input_directory = write_file("in/polish.csv", "speaker,text\nWałęsa,Yes.".encode("cp1250")).parent
    for file_name in WRITERS_BY_FILE_NAME.keys() - {"windows.csv"}:
        save_table(TABLE, input_directory / file_name)
    save_table(builders.build_eupdcorp_frame(), input_directory / "corpus.rds")
    directory = tmp_path / "warehouse"
    run_plenary("run", input_directory, "--encoding", "cp1250", "--warehouse", directory)
    speeches = ner.sql("SELECT source, speaker_name, text_kind FROM counted_speeches ORDER BY ALL", directory)
    assert speeches.to_numpy().tolist() == [
        ["eupdcorp", "Ann Lee", "machine"],
        ["eupdcorp", "Bo Ek", "original"],
        *(["own", name, "unmarked"] for name in ("Bo Ek", "Wałęsa", "Zoé Müller")),
    ]
    register_views(directory, "rates")
    for rates in (ner.sql(GENDER_QUERY, directory), spark.sql(GENDER_QUERY).toPandas()):
        assert sorted(rates.to_numpy().tolist()) == [["2018", "male", 2], ["2019", "female", 1]]
    with pytest.raises(ner.PlenaryError, match="or a header in other_columns"):
        ner.sql(GENDER_QUERY.replace("gender", "gendre"), directory)


def test_large_table_is_read_by_several_tasks_and_a_dictionary_keeps_its_encoding(
    run_plenary, write_file, tmp_path, spark, query_rows, monkeypatch
):
    monkeypatch.setattr(read, "_MIN_PARTITION_BYTES", 1)
    monkeypatch.setattr(type(spark.sparkContext), "defaultParallelism", 3)
    numbers, directory = range(1, 10), tmp_path / "warehouse"
    lines = (f'2019-05-06,"We thank Šķēle\n{number} times."\n' for number in numbers)
    table = write_file("a.csv", "date,text\n" + "".join(lines))
    dictionary = write_file("names.csv", "name,type\nŠķēle,THING\n".encode("cp1257"))
    options = ("--dictionary", dictionary, "--encoding", "cp1257", "--only", "read")
    run_plenary("run", table, "--warehouse", directory, *options)
    assert len(Warehouse(directory).list_files("statements")) == 3
    run_plenary("run", "--warehouse", directory)
    query = "SELECT speech_id, speeches.text[-8], type FROM speeches JOIN mentions USING (speech_id) ORDER BY 1"
    assert query_rows(directory, query) == [
        (f"own/a/2019-05-06/{number}@und", str(number), "THING") for number in numbers
    ]
