"""Commands do not overwrite a user's files, and do not lose or duplicate stored data and options."""

import os
import shutil
import signal
import subprocess
import sys
import time

import pyarrow as pa
import pytest
from builders import build_speech_text
from deltalake import DeltaTable, TableFeatures, write_deltalake

from ner.warehouse.store import Warehouse

# A shell starts background jobs with SIGINT ignored, so the default handler is restored.
INTERRUPTIBLE_CLI_PROGRAM = (
    "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
    "from ner.cli.main import main; exit(main())"
)
SPEECHES_CSV = f'date,speaker,text\n2024-10-01,Ann Lee,"{build_speech_text("Chad")}"\n'


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command", ["run", "update"])
@pytest.mark.parametrize("existing_path", ["speeches/a.csv", "people", "entities", "runs"])
def test_directory_with_other_data_at_a_table_path_is_refused(
    parliament_api, write_file, tmp_path, run_plenary, command, existing_path
):
    arguments = ["--since", "2024-01-01"] if command == "update" else [write_file("a.csv", SPEECHES_CSV)]
    if existing_path in ("entities", "runs"):
        write_deltalake(tmp_path / "lake" / existing_path, pa.table({"company": ["Acme"]}))
    else:
        write_file(f"lake/{existing_path}", SPEECHES_CSV)
    expected_files = read_tree(tmp_path)
    assert "not created by Plenary" in run_plenary(command, *arguments, "--warehouse", tmp_path / "lake", fails=True)
    assert read_tree(tmp_path) == expected_files
    assert parliament_api.request_log == []


def test_vacuum_deletes_only_unreferenced_files_that_plenary_wrote(warehouse, write_file, run_plenary):
    # The run has left the version of `mentions` without stance.
    run_plenary("vacuum", "--warehouse", warehouse, "--keep-from", 1)
    [speeches_file], [people_file] = (Warehouse(warehouse).list_files(name) for name in ("speeches", "people"))
    orphan_file = shutil.copy(speeches_file, speeches_file.with_name(f"part-{'0' * 36}.parquet"))
    user_files = [
        write_file("warehouse/speeches/2023/older.txt", "Notes"),
        write_file("warehouse/people/notes.txt", "Notes"),
        shutil.copy(speeches_file, speeches_file.with_name("my-copy.parquet")),
        shutil.copy(people_file, speeches_file.with_name(people_file.name)),
    ]
    assert "Deleted 1 file" in run_plenary("vacuum", "--warehouse", warehouse, "--keep-from", 1)
    assert not orphan_file.exists()
    assert all(path.exists() for path in (speeches_file, *user_files))


def test_session_defaults_do_not_change_table_features(spark, write_file, tmp_path, run_plenary, query_rows, request):
    for name, value in {"enableDeletionVectors": "true", "columnMapping.mode": "name"}.items():
        key = f"spark.databricks.delta.properties.defaults.{name}"
        spark.conf.set(key, value)
        request.addfinalizer(lambda key=key: spark.conf.unset(key))
    warehouse = Warehouse(tmp_path / "warehouse")
    run_plenary("run", write_file("a.csv", SPEECHES_CSV), "--warehouse", warehouse.directory)
    output = run_plenary(
        "run", write_file("a.csv", SPEECHES_CSV.replace("Chad", "Mali")), "--warehouse", warehouse.directory
    )
    assert "0 added, 1 corrected, 0 removed" in output
    assert query_rows(warehouse.directory, "SELECT text FROM mentions") == [("Mali",)]
    assert {warehouse.open_table(name).protocol().min_reader_version for name in warehouse.get_table_versions()} == {1}


def test_table_with_deletion_vectors_is_refused(warehouse, run_plenary):
    DeltaTable(warehouse / "mentions").alter.add_feature(TableFeatures.DeletionVectors, True)
    assert "deletionVectors" in run_plenary("run", "--warehouse", warehouse, fails=True)


def test_out_option_overwrites_only_a_file_of_the_same_format(warehouse, sample, write_file, tmp_path, run_plenary):
    links_file, user_file = (
        write_file("warehouse/links.csv", "action,name,target\n"),
        write_file("user.csv", SPEECHES_CSV),
    )
    expected_files = read_tree(tmp_path) | read_tree(sample)
    for command, output_path, expected_error in [
        ("report", user_file, "another format"),
        ("export", links_file, "reserved warehouse path"),
        ("export", Warehouse(warehouse).list_files("mentions")[0], "reserved warehouse path"),
        ("export", sample / "English.ttl", "an input"),
    ]:
        assert expected_error in run_plenary(command, "--warehouse", warehouse, "--out", output_path, fails=True)
    assert read_tree(tmp_path) | read_tree(sample) == expected_files
    for _ in range(2):
        run_plenary("export", "--warehouse", warehouse, "--format", "csv", "--out", tmp_path / "mentions.txt")


def test_options_persist_between_runs_until_they_are_reset(
    warehouse, write_file, tmp_path, run_plenary, query_rows, monkeypatch
):
    command = ("run", "--warehouse", warehouse)
    query = """SELECT speeches.date::text, mentions.text, type FROM speeches LEFT JOIN mentions USING (speech_id)
        WHERE source IN ('own', 'recording') ORDER BY ALL"""
    write_file(
        "in/a.csv", "date,text,text_en\n2024-07-01,Wir helfen jetzt.,We have to help Chad and Japan with Zorblat."
    )
    write_file("in/meeting.csv", "start_seconds,end_seconds,text\n0,5,We now turn to the situation in Yemen.")
    write_file("in/list.csv", "file,date\nmeeting.csv,2023-02-01")
    write_file("names.csv", "name,type\nZorblat,PROJECT")
    write_file("rules.csv", "action,name,target\nblock,Japan,")
    monkeypatch.chdir(tmp_path)
    file_options = ("--dictionary", "names.csv", "--links", "rules.csv", "--manifest", "in/list.csv")
    run_plenary(*command, "in", *file_options, "--text-column", "text_en")
    expected = [("2023-02-01", "Yemen", "LOC"), ("2024-07-01", "Chad", "LOC"), ("2024-07-01", "Zorblat", "PROJECT")]
    assert query_rows(warehouse, query) == expected

    monkeypatch.chdir("/")
    expected_versions = Warehouse(warehouse).get_table_versions()
    output = run_plenary(*command, tmp_path / "in")
    assert Warehouse(warehouse).get_table_versions() == expected_versions
    assert f"--dictionary {tmp_path}/names.csv --links {tmp_path}/rules.csv" in output
    assert f"{tmp_path}/in/a.csv: --text-column text_en" in output

    # A moved file keeps its options, even without the manifest.
    (tmp_path / "in/list.csv").unlink()
    assert "0 added, 0 corrected, 0 removed" in run_plenary(*command, (tmp_path / "in").rename(tmp_path / "moved"))
    (tmp_path / "names.csv").unlink()
    assert "--forget dictionary" in run_plenary(*command, fails=True)
    run_plenary(*command, "--forget", "dictionary", "--forget", "links")
    mentions = query_rows(warehouse, query)
    assert ("2024-07-01", "Japan", "LOC") in mentions
    assert "PROJECT" not in {entity_type for *_, entity_type in mentions}


def test_overwritten_transcript_adds_a_speech_and_an_edited_one_corrects_it(
    warehouse, write_file, run_plenary, query_rows
):
    first_text, second_text = build_speech_text("Chad"), "The next item is a report on the harbours of Malta."
    edited_text = second_text.replace("harbours", "harbors")
    for text in (first_text, second_text, edited_text):
        path = write_file("latest.csv", f'start_seconds,end_seconds,text\n0,9,"{text}"')
        run_plenary("run", path, "--warehouse", warehouse, "--without", "repair")
    query = "SELECT text FROM speeches WHERE source = 'recording' ORDER BY text"
    assert query_rows(warehouse, query) == [(edited_text,), (first_text,)]


def test_rejects_of_a_moved_file_get_its_new_path(warehouse, write_file, run_plenary, query_rows):
    path = write_file("a.csv", f"{SPEECHES_CSV}soon,Bo,Later.")
    for file_name in ("b.csv", "c.csv"):
        path = path.rename(path.with_name(file_name))
        run_plenary("run", path, "--only", "read", "--warehouse", warehouse, rejects=True)
    assert query_rows(warehouse, "SELECT path FROM rejects") == [(str(path),)]


def test_sigint_ends_a_run_without_a_traceback(warehouse, write_file):
    arguments = ["run", write_file("a.txt", build_speech_text("Chad")), "--warehouse", warehouse]
    command = [sys.executable, "-c", INTERRUPTIBLE_CLI_PROGRAM, *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        assert any(line.startswith("clean: started") for line in process.stderr)
        # The delay lets the stage start its Spark job.
        time.sleep(1.5)
        os.killpg(process.pid, signal.SIGINT)
        *log_lines, last_line = process.stderr.read().splitlines()
    assert (last_line, process.returncode) == ("plenary: Interrupted. Run the command again to resume.", 130)
    assert all(line.startswith(("clean: ", "label and tag: ")) for line in log_lines), log_lines
