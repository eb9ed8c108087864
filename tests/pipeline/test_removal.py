"""`plenary remove`: which speeches it removes and restores, and that no file contains an erased speech."""

import json
import re
import shlex
from unittest import mock

import builders
import pyarrow.parquet as pq
import pytest
from builders import build_api_speech, build_intervention_xml, build_speech_text
from deltalake import DeltaTable

from ner.warehouse import redaction
from ner.warehouse.store import Warehouse

SECRET_TEXT = "Mr Qwertzuiop lives in Vienna and was treated in hospital there."
SECRET_PATTERN = re.compile("qwertzuiop|vexley", re.IGNORECASE)


def build_speeches_csv(**countries_by_id):
    lines = (
        f'{row_id},2024-11-01,Ann Lee,"{build_speech_text(country)}"\n' for row_id, country in countries_by_id.items()
    )
    return "id,date,speaker,text\n" + "".join(lines)


def find_secret_files(directory):
    """Return the files under `directory` that match `SECRET_PATTERN`. Parquet files are decompressed first."""

    def read_content(path):
        if path.suffix != ".parquet":
            return path.read_text(errors="replace")
        with path.open("rb") as file:
            return str(pq.read_table(file).to_pylist())

    paths = (path for path in directory.rglob("*") if path.is_file())
    return [path for path in paths if SECRET_PATTERN.search(read_content(path))]


@pytest.fixture
def run_remove(run_plenary, warehouse):
    """A function that runs `plenary remove` on `warehouse`."""
    return lambda *options, fails=False: run_plenary("remove", "--warehouse", warehouse, *options, fails=fails)


@pytest.fixture
def list_countries(query_rows, warehouse):
    """A function that returns the countries that are mentioned in `warehouse`, apart from those in the sample."""
    query = "SELECT text FROM mentions WHERE date > '2020-01-01' AND subtype = 'country' ORDER BY 1"
    return lambda: [text for (text,) in query_rows(warehouse, query)]


def test_removed_speeches_are_excluded_until_they_are_restored(
    warehouse, write_file, run_plenary, run_remove, list_countries, query_rows
):
    table = write_file("in/a.csv", build_speeches_csv(k1="Chad", k2="Togo"))
    report = write_file(
        "in/b.xml", builders.build_report_xml("2022-03-08", build_intervention_xml("2-001", build_speech_text("Mali")))
    )
    run_plenary("run", table.parent, "--warehouse", warehouse)
    assert "no speech with the id k3" in run_remove("--id", "k2", "k3", fails=True)
    assert "Problems: none" in run_plenary("status", "--warehouse", warehouse)
    assert "0 corrected, 1 removed" in run_remove("--id", "k2")
    run_remove("--file", report.parent / "../in/b.xml")
    assert list_countries() == ["Chad"]
    table.rename(table.with_name("renamed.csv"))
    assert "--undo`: 2" in run_plenary("run", table.parent, "--warehouse", warehouse)
    assert "1 added" in run_remove("--undo", "--date", "2022-03-08")
    assert list_countries() == ["Chad", "Mali"]
    assert query_rows(warehouse, "SELECT count(*) FROM mentions WHERE stance IS NULL") == [(0,)]


def test_removing_a_file_removes_only_its_current_rows_that_no_other_file_contains(
    warehouse, write_file, run_plenary, run_remove, list_countries, caplog
):
    correct_file = write_file("in/correct.csv", build_speeches_csv(c20="Chad", c21="Mali"))
    write_file("in/wrong.csv", build_speeches_csv(c10="Peru"))
    run_plenary("run", correct_file.parent, "--warehouse", warehouse)
    misimported_file = write_file("in/wrong.csv", build_speeches_csv(c21="Fiji", c22="Togo"))
    run_plenary("run", correct_file.parent, "--warehouse", warehouse)
    assert list_countries() == ["Chad", "Fiji", "Peru", "Togo"]
    [warning] = [message for message in caplog.messages if "own/c10@und" in message]

    expected_versions = Warehouse(warehouse).get_table_versions()
    dry_run_output = run_remove("--file", misimported_file, "--dry-run")
    assert "own/c22@und" in dry_run_output and "own/c10@und" not in dry_run_output
    assert f"because {correct_file} also contains them: own/c21@und" in dry_run_output
    assert "Speeches to remove: 2" in run_remove("--file", misimported_file, "--all-versions", "--dry-run")
    assert Warehouse(warehouse).get_table_versions() == expected_versions

    assert "1 corrected, 1 removed" in run_remove("--file", misimported_file)
    assert list_countries() == ["Chad", "Mali", "Peru"]
    run_plenary(*shlex.split(warning.rpartition("run: plenary")[2]))
    assert list_countries() == ["Chad", "Mali"]


def test_member_list_and_revised_report_can_be_removed(warehouse, write_file, run_plenary, run_remove, query_rows):
    for revision, country in {"PRV": "Mali", "REV": "Chad"}.items():
        report = write_file(
            f"in/CRE-{revision}.xml",
            builders.build_report_xml("2022-03-08", build_intervention_xml("2-001", build_speech_text(country))),
        )
    members = write_file(
        "in/member.json", builders.build_api_response(builders.build_api_member(900001), builders.API_PARTY)
    )
    query = "SELECT speaker_party, text FROM speeches WHERE date = '2022-03-08'"
    run_plenary("run", members.parent, "--warehouse", warehouse)
    assert query_rows(warehouse, query) == [("Harbour Party", build_speech_text("Chad"))]
    run_remove("--file", members, report)
    run_plenary("run", members.parent, "--warehouse", warehouse)
    assert query_rows(warehouse, query) == [(None, build_speech_text("Mali"))]
    run_remove("--file", members.parent, "--undo")
    assert query_rows(warehouse, query) == [("Harbour Party", build_speech_text("Chad"))]


def test_erased_speech_is_in_no_file_and_is_not_imported_again(
    warehouse, write_file, run_plenary, run_remove, list_countries, spark, monkeypatch
):
    secret_row = f"f1,2023-07-16,Anna Vexley,{SECRET_TEXT}\n"
    table = write_file("in/a.csv", build_speeches_csv(k1="Chad") + secret_row.replace("hospital", "hopsital"))
    run_plenary("run", table, "--warehouse", warehouse)

    write_file(table, build_speeches_csv(k1="Chad") + secret_row)
    secret_speech = build_intervention_xml("2-002", SECRET_TEXT, member_id=900077, name="Anna | Vexley")
    report = builders.build_report_xml(
        "2022-03-08", build_intervention_xml("2-001", build_speech_text("Mali")), secret_speech
    )
    api_response = builders.build_api_response(
        build_api_speech("2022-03-08", "2-002", SECRET_TEXT),
        build_api_speech("2022-03-08", "2-003", build_speech_text("Peru")),
    )
    write_file(warehouse / "raw/2022-03-08/CRE-9-2022-03-08.1700000000.000000.xml", report)
    write_file(warehouse / "raw/2022-03-08/speeches-0.1700000000.000000.jsonld", api_response)
    cues = [("Bo Ek", build_speech_text("Togo")), ("Anna Vexley", SECRET_TEXT), ("Bo Ek", build_speech_text("Fiji"))]
    lines = (f'{9 * index},{9 * index + 8},{speaker},"{text}"\n' for index, (speaker, text) in enumerate(cues))
    write_file("in/meeting-2023-02-01.csv", "start_seconds,end_seconds,speaker,text\n" + "".join(lines))
    write_file("in/a.ttl", f'lp_eu:2011-05-10-Speech-2-999-000 lpv:spokenText "{SECRET_TEXT}"@en .')
    command = ("run", table.parent, warehouse / "raw", "--warehouse", warehouse)
    run_plenary(*command)

    def query_ids(condition, *options):
        query = f"SELECT speech_id FROM speeches WHERE {condition} ORDER BY 1"
        output = run_plenary("sql", query, "--warehouse", warehouse, "--format", "json", *options)
        return [json.loads(line)["speech_id"] for line in output.splitlines()]

    secret_ids, remaining_ids = query_ids("text LIKE '%Vienna%'"), query_ids("text NOT LIKE '%Vienna%'")
    assert len(secret_ids) == 5
    with monkeypatch.context() as patch:
        patch.setattr(redaction, "_correct_log", mock.Mock(side_effect=OSError("Killed")))
        assert "Killed" in run_remove("--erase", "--id", *secret_ids, fails=True)
    assert "5 removed" in run_plenary("run", "--warehouse", warehouse)
    assert find_secret_files(warehouse) == []
    assert query_ids("true") == query_ids("true", "--run", 3) == remaining_ids
    assert "other than an erased one" in run_remove("--undo", "--id", "f1", fails=True)

    for number in range(1, Warehouse(warehouse).get_run()["number"] + 1):
        for name, version in Warehouse(warehouse).get_run(str(number))["table_versions"].items():
            DeltaTable(warehouse / name, version).to_pyarrow_table(engine="datafusion")
    version = Warehouse(warehouse).get_run("3")["table_versions"]["speeches"]
    speeches = spark.read.format("delta").option("versionAsOf", version).load(str(warehouse / "speeches"))
    assert speeches.count() == len(remaining_ids)

    write_file(table, build_speeches_csv(k1="Cuba") + secret_row)
    write_file("in/copy.csv", "speaker,date,text\n" + f"Anna Vexley,2023-07-16,{SECRET_TEXT}\n")
    write_file(warehouse / "raw/2022-03-08/CRE-9-2022-03-08.1700000001.000000.xml", report.replace("Mali", "Laos"))
    write_file("in/b.ttl", f'lp_eu:2011-05-10-Speech-2-999-000 lpv:translatedText "{SECRET_TEXT}"@de .')
    run_plenary(*command)
    assert list_countries() == ["Cuba", "Fiji", "Laos", "Peru", "Togo"]
    assert find_secret_files(warehouse) == []
