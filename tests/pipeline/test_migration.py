"""Warehouses of every released format. Each archive was written by its release, in three runs in /srv/debates."""

import datetime
import json
import tarfile
from operator import itemgetter
from pathlib import Path

import pyarrow.parquet as pq

import ner
from ner.pipeline import migration
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse


def extract_warehouse(format_version, directory):
    """Extract the warehouse and its input files into `directory`, and return the warehouse's path."""
    with tarfile.open(Path(__file__).parents[1] / f"warehouse/format-{format_version}.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return directory / "warehouse"


def count_russia_mentions(warehouse, dimension):
    """Return the number of mentions of Russia in each cell of `dimension`."""
    query = f"SELECT cell, mentions FROM rates('Russia', per => 'all', across => '{dimension}')"
    return dict(ner.sql(query, warehouse).to_numpy().tolist())


def build_failing_commit(failing_table_name):
    """Return a replacement for `writer.commit_files` that raises `OSError` for `failing_table_name`."""
    commit_files = writer.commit_files

    def commit_or_fail(warehouse, table_name, *arguments, **options):
        if table_name == failing_table_name:
            raise OSError("Killed")
        commit_files(warehouse, table_name, *arguments, **options)

    return commit_or_fail


def test_every_stored_value_of_format_2_is_read(tmp_path):
    """A renamed column or struct field would be read as null, without an error."""
    warehouse = Warehouse(extract_warehouse(2, tmp_path))
    connection = warehouse.connect_to_run_snapshot()
    for table_name in TABLES.keys() - {
        "name_counts",
        "name_index",
        "removed_files",
        "repeated_passages",
        "stance_scores",
    }:
        stored_rows = [row for path in warehouse.list_files(table_name) for row in pq.read_table(path).to_pylist()]
        loaded_rows = writer.cast_to_schema(table_name, connection.sql(f"FROM {table_name}").to_arrow_table())
        assert stored_rows, table_name
        assert loaded_rows.select(list(stored_rows[0])).to_pylist() == stored_rows, table_name


def test_run_on_format_2_keeps_all_rows_and_restores_a_lost_speech(spark, tmp_path, run_plenary, query_rows):
    warehouse = extract_warehouse(2, tmp_path)
    queries = (
        """SELECT speech_id, date, agenda_title, speaker_id, speaker_name, speaker_group, speaker_party,
            speaker_country, text, other_columns, timing FROM speeches
            WHERE speech_id <> 'own/a3@und' ORDER BY speech_id""",
        """SELECT speech_id, start_char, text, type, entity_id, start_seconds FROM mentions
            WHERE speech_id <> 'own/a3@und' ORDER BY ALL""",
    )
    expected = [query_rows(warehouse, query) for query in queries]
    assert list(map(len, expected)) == [21, 68]
    expected_counts = count_russia_mentions(warehouse, "group")
    assert any(expected_counts.values())

    # Without input, the speeches are rebuilt from the stored statements and transcripts.
    options = ("--warehouse", warehouse, "--dictionary", tmp_path / "names.csv", "--links", tmp_path / "links.csv")
    assert "0 added, 0 corrected, 0 removed" in run_plenary("run", *options)
    # The current model also finds one name that the earlier model missed.
    commission = ("European Commission", "ORG", "institution:european-commission")
    expected[1] = sorted([*expected[1], ("hearing-2023-03-01-54c1fd46/1", 0, *commission, 0)], key=itemgetter(0, 1))
    assert [query_rows(warehouse, query) for query in queries] == expected
    assert count_russia_mentions(warehouse, "group") == expected_counts
    assert count_russia_mentions(warehouse, "gender") == {"female": 0}
    assert count_russia_mentions(warehouse, "policy_area")

    # Release 0.2.0 lost the row a3 when it was moved to hungary.csv.
    assert "1 added, 0 corrected, 0 removed" in run_plenary("run", tmp_path / "in/*.csv", *options, rejects=True)
    assert [query_rows(warehouse, query) for query in queries] == expected
    assert query_rows(warehouse, "SELECT speech_id FROM mentions WHERE type = 'PROJECT'") == [("own/a3@und",)]

    run_plenary("remove", "--warehouse", warehouse, "--erase", "--id", "a4")
    assert not any("Qwertzuiop" in str(pq.read_table(path).to_pylist()) for path in warehouse.rglob("*.parquet"))
    assert "1 added" in run_plenary("remove", "--warehouse", warehouse, "--undo", "--id", "a2")


def test_format_1_rows_in_a_warehouse_of_format_2_are_converted_once(tmp_path):
    warehouse = Warehouse(extract_warehouse(1, tmp_path))
    last_run = warehouse.get_run() | {"format_version": 2}

    def fetch_rows(query):
        return warehouse.connect_to_current_tables("speeches", "recordings").execute(query).fetchall()

    speeches_query = "SELECT * EXCLUDE (edition) FROM speeches ORDER BY speech_id"
    expected_speeches = fetch_rows(speeches_query)
    migration.migrate_warehouse(warehouse, last_run)
    assert fetch_rows(speeches_query) == expected_speeches
    assert fetch_rows("SELECT edition FROM speeches WHERE source = 'recording'") == [("",)]
    assert fetch_rows("SELECT about FROM recordings") == [('["2023-02-01", "Foreign affairs", [], []]',)]

    expected_versions = warehouse.get_table_versions()
    migration.migrate_warehouse(warehouse, last_run)
    assert warehouse.get_table_versions() == expected_versions


def test_warehouse_of_format_1_is_readable_and_survives_an_interrupted_migration(
    spark, tmp_path, run_plenary, query_rows, monkeypatch
):
    warehouse = extract_warehouse(1, tmp_path)

    def count_rows_by_run():
        query = "SELECT (SELECT count(*) FROM speeches) AS speeches, count(*) AS mentions FROM entity_mentions"
        outputs = (
            run_plenary("sql", query, "--warehouse", warehouse, "--run", run, "--format", "json") for run in "123"
        )
        return [tuple(json.loads(output).values()) for output in outputs]

    speeches_query = "SELECT speech_id, date, agenda_title, speaker_id, text FROM speeches ORDER BY ALL"
    expected_speeches, expected_counts = query_rows(warehouse, speeches_query), [(15, 55), (16, 56), (17, 57)]
    assert count_rows_by_run() == expected_counts
    assert "--dictionary" in run_plenary("status", "--warehouse", warehouse)
    assert any(count_russia_mentions(warehouse, "group").values())

    (tmp_path / "in/genders.csv").write_text("name,gender\nMaeve Dunleavey,f\n")
    inputs = (tmp_path / "in", tmp_path / "translated.csv")
    command = ("run", *inputs, "--warehouse", warehouse, "--dictionary", tmp_path / "names.csv")
    for table_name in ("input_files", "progress"):
        with monkeypatch.context() as patch:
            patch.setattr(writer, "commit_files", build_failing_commit(table_name))
            assert "Killed" in run_plenary(*command, fails=True)
    assert "0 added, 0 corrected, 0 removed" in run_plenary(*command)
    assert query_rows(warehouse, speeches_query) == expected_speeches
    assert count_rows_by_run() == expected_counts
    assert count_russia_mentions(warehouse, "gender") == {"female": 1}
    assert query_rows(
        warehouse, "SELECT text, date FROM mentions WHERE text IN ('Egypt', 'Yemen', 'Peru') ORDER BY 1"
    ) == [
        ("Egypt", datetime.date(2024, 7, 1)),
        ("Yemen", datetime.date(2023, 2, 1)),
    ]
