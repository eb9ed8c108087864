"""The tables are independent of how the input is split into runs, and of failures during a run."""

import json
import os
import random
import shutil
import sys
from collections import Counter
from contextlib import suppress
from itertools import pairwise

import builders
import filelock
import psutil
import pytest
from builders import build_api_response, build_api_speech, build_intervention_xml, build_report_xml, build_speech_text

from ner.pipeline.run import run_pipeline
from ner.staging import file_versions
from ner.warehouse import writer
from ner.warehouse.settings import Settings
from ner.warehouse.store import Warehouse

SAMPLE_DATE = "2011-05-10"
# In order of modification time. Each file overlaps with another one or with the sample.
FILE_CONTENTS = {
    "CRE-FNL.xml": build_report_xml(
        "2022-03-08",
        build_intervention_xml("2-001", build_speech_text("Chad")),
        build_intervention_xml("2-002", "Yes."),
    ),
    "CRE-PRV.xml": build_report_xml(
        "2022-03-08", *(build_intervention_xml(f"2-00{number}", build_speech_text("Mali")) for number in (1, 2, 3))
    ),
    "first.json": build_api_response(
        build_api_speech("2022-03-08", "2-001", build_speech_text("Peru")),
        build_api_speech("2022-03-08", "2-9", build_speech_text("Fiji")),
    ),
    "again.json": build_api_response(build_api_speech("2022-03-08", "2-9", build_speech_text("our villages"))),
    "member.json": build_api_response(builders.build_api_member(900009), builders.API_PARTY),
    "ep-11-05-10.txt": builders.build_europarl_text(('NAME="Lee"', build_speech_text("Cuba"))),
    "ep-08-10-21.txt": builders.build_europarl_text(
        ('NAME="Lee"', build_speech_text("Togo")), ('NAME="Halvorsby"', "Mrs Halvorsby is right. " * 99)
    ),
    "user.csv": f"id,date,speaker,title,text\nx,{SAMPLE_DATE},Lee,Fishing quotas for cod,I thank Mrs Lee.\n"
    "y,,,,We saw the people of Laos.\nz,soon,,,Hm.",
    "chair.csv": f"id,date,role,title,text\nw,{SAMPLE_DATE},chair,Fishing quotas for cod,"
    "The next item is the report on the quotas for cod (2011/0001(COD)).",
    "scores.csv": "mep_id,gender,score\n900009,f,7",
    "corrected.ttl": f'lp_eu:{SAMPLE_DATE}-Speech-2-206-000 lpv:spokenText "{build_speech_text("our towns")}"@en .',
}
# A commit is identified by its table and its number within the run. The first commit to `labels` and `mentions`
# deletes stale rows, and the second adds new ones.
KILL_BEFORE_COMMITS = {"speeches-1", "labels-2"}
KILL_AFTER_COMMITS = {
    "rejects-1",
    "speech_sightings-1",
    "speeches-1",
    "mentions-1",
    "labels-2",
    "mentions-2",
    "entities-1",
}


@pytest.fixture(scope="module")
def input_paths(sample, tmp_path_factory):
    """The paths of the sample's files and of `FILE_CONTENTS`, in order of modification time."""
    directory = shutil.copytree(sample, tmp_path_factory.mktemp("inputs") / "in")
    for file_name, text in FILE_CONTENTS.items():
        (directory / file_name).write_text(text)
    file_names = [*sorted(path.name for path in sample.iterdir()), *FILE_CONTENTS]
    for age_seconds, file_name in enumerate(reversed(file_names)):
        os.utime(directory / file_name, (0, 2e9 - age_seconds))
    return [str(directory / file_name) for file_name in file_names]


@pytest.fixture(scope="module")
def reference_warehouse(spark, input_paths, tmp_path_factory):
    """The directory of a warehouse that read all `input_paths` in a single run."""
    directory = tmp_path_factory.mktemp("reference")
    run_pipeline(Settings(warehouse=directory, inputs=input_paths))
    return directory


def test_each_speech_counts_once_in_its_primary_version(reference_warehouse, query_rows):
    query = "SELECT text FROM mentions WHERE text IN ('Chad', 'Mali', 'Peru', 'Fiji', 'Cuba', 'Togo', 'Laos')"
    assert sorted(query_rows(reference_warehouse, query)) == [("Chad",), ("Laos",), ("Togo",)]
    query = "SELECT source, count(*) FROM speeches WHERE is_primary GROUP BY source"
    expected_counts = {"europarl": 2, "open-data": 1, "own": 3, "talk-of-europe": 6, "verbatim-report": 2}
    assert dict(query_rows(reference_warehouse, query)) == expected_counts
    query = """SELECT speaker_id, speaker_party, speaker_gender, speaker_attributes, procedure_reference, policy_area
        FROM speeches WHERE speech_id = 'own/x@und'"""
    expected_row = "mep:900009", "Harbour Party", "female", {"score": "7"}, "2011/0001(COD)", "PECH"
    assert query_rows(reference_warehouse, query) == [expected_row]


@pytest.mark.parametrize("seed", range(2))
def test_tables_are_independent_of_input_order_and_batching(
    reference_warehouse, input_paths, read_results, tmp_path, seed
):
    rng = random.Random(seed)
    shuffled_paths = rng.sample(input_paths, len(input_paths))
    split_indexes = sorted(rng.sample(range(3, len(input_paths)), 2 + 2 * seed))
    for start, end in pairwise([0, *split_indexes, len(input_paths)]):
        repeated_paths = rng.sample(shuffled_paths[:start], start // 3)
        run_pipeline(Settings(warehouse=tmp_path, inputs=shuffled_paths[start:end] + repeated_paths))
    assert read_results(tmp_path) == read_results(reference_warehouse)


def test_killed_run_is_invisible_and_the_next_run_completes_it(
    reference_warehouse, input_paths, run_until_killed, read_results, query_rows, tmp_path, monkeypatch
):
    """The first run gets SIGKILL. A kill leaves only the files, so copies of the warehouse simulate later kills."""
    directory, snapshots = tmp_path / "warehouse", []
    run_pipeline(Settings(warehouse=directory, inputs=input_paths[:3]))
    initial_results, expected_results = read_results(directory), read_results(reference_warehouse)
    run_until_killed("statements", directory, *input_paths)
    assert read_results(directory) == initial_results
    commit_files, commit_counts = writer.commit_files, Counter()

    def commit_with_snapshots(warehouse, table_name, added_files, *arguments, **options):
        commit_counts[table_name] += 1
        commit_id = f"{table_name}-{commit_counts[table_name]}"
        if commit_id in KILL_BEFORE_COMMITS:
            snapshots.append(shutil.copytree(directory, tmp_path / f"before-{commit_id}"))
            # An executor that is killed while it writes leaves a truncated file.
            os.truncate(snapshots[-1] / table_name / added_files[0].name, added_files[0].size // 2)
        commit_files(warehouse, table_name, added_files, *arguments, **options)
        if commit_id in KILL_AFTER_COMMITS:
            snapshots.append(shutil.copytree(directory, tmp_path / f"after-{commit_id}"))

    with monkeypatch.context() as patch:
        patch.setattr(writer, "commit_files", commit_with_snapshots)
        run_pipeline(Settings(warehouse=directory, inputs=input_paths))
    assert len(snapshots) == len(KILL_BEFORE_COMMITS) + len(KILL_AFTER_COMMITS)
    for snapshot in snapshots:
        assert read_results(snapshot) == initial_results, snapshot.name
        run_pipeline(Settings(warehouse=snapshot, inputs=input_paths))
    for recovered_directory in (directory, *snapshots):
        assert read_results(recovered_directory) == expected_results, recovered_directory.name
        assert query_rows(recovered_directory, "FROM mentions ANTI JOIN runs USING (run_id)") == []


def test_second_writer_is_refused(warehouse, sample, run_plenary):
    with filelock.FileLock(warehouse / ".lock"):
        assert "Another run" in run_plenary("run", sample, "--warehouse", warehouse, fails=True)


@pytest.mark.skipif(sys.platform != "linux", reason="requires prlimit")
def test_full_disk_loses_no_data(spark, warehouse, write_file, run_plenary, read_results):
    import resource

    expected, jvm = read_results(warehouse), psutil.Process(spark._jvm.ProcessHandle.current().pid())
    dictionary = write_file("names.csv", "name,type\ngas,FUEL\n")

    def set_file_size_limits(limits):
        for process in (jvm, *jvm.children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(resource.RLIMIT_FSIZE, limits)

    soft_limit, hard_limit = jvm.rlimit(resource.RLIMIT_FSIZE)
    # This job starts the Python daemon, so that the limit applies to it too.
    spark.range(1).mapInArrow(lambda batches: batches, "id long").collect()
    # Spark's writes now fail after 2,000 bytes of a file, as on a full disk.
    set_file_size_limits((2000, hard_limit))
    try:
        assert "can be retried" in run_plenary("run", "--warehouse", warehouse, "--dictionary", dictionary, fails=True)
    finally:
        set_file_size_limits((soft_limit, hard_limit))
    assert read_results(warehouse) == expected
    run_plenary("run", "--warehouse", warehouse)
    assert read_results(warehouse) == expected


def test_deleted_or_corrupted_input_file_loses_no_data(warehouse, write_file, run_plenary, read_results, monkeypatch):
    report_xml, response_json = FILE_CONTENTS["CRE-PRV.xml"], FILE_CONTENTS["first.json"]
    report_file, response_file = write_file("in/a.xml", report_xml), write_file("in/b.json", response_json)
    run_plenary("run", report_file.parent, "--warehouse", warehouse)
    expected = read_results(warehouse)
    report_file.write_text(report_xml[:-200])
    response_file.rename(response_file.with_name(".hidden"))
    output = run_plenary(
        "run", report_file.parent, write_file("c.json", response_json), "--warehouse", warehouse, rejects=True
    )
    assert "1 rejected" in output

    def delete_report_and_get_version(_):
        report_file.unlink()
        return 9

    report_file.write_text(report_xml)
    monkeypatch.setattr(file_versions, "get_last_file_version", delete_report_and_get_version)
    assert "No such file" in run_plenary("run", report_file, "--warehouse", warehouse, fails=True)
    assert read_results(warehouse) == expected


def test_date_range_time_travel_and_vacuum(warehouse, write_file, run_plenary):
    query = "SELECT DISTINCT year(date) FROM mentions WHERE type = 'X' ORDER BY 1"

    def query_years(run):
        return run_plenary("sql", query, "--warehouse", warehouse, "--format", "csv", "--run", run).split()[1:]

    command = ("run", "--warehouse", warehouse, "--dictionary", write_file("names.csv", "name,type\nCommission,X\n"))
    run_plenary(*command, "--since", "2011-01-01")
    stale_ranges = json.loads(run_plenary("status", "--warehouse", warehouse, "--format", "json"))["stale"]
    assert [(row["stage"], row["last"]) for row in stale_ranges] == [("label", "2008-10-21"), ("link", "2008-10-21")]
    run_plenary(*command)
    first_versions, last_versions = (Warehouse(warehouse).get_run(run)["table_versions"] for run in ("1", "3"))
    for table_name in ("speeches", "model_spans"):
        assert first_versions[table_name] == last_versions[table_name]
    assert [query_years(run) for run in (1, 2, 3)] == [[], ["2011"], ["2008", "2011"]]
    run_plenary("vacuum", "--warehouse", warehouse, "--keep-from", 2)
    assert query_years("run-2") == ["2011"]
    assert "vacuumed" in run_plenary("sql", query, "--warehouse", warehouse, "--run", 1, fails=True)
    assert "Problems: none" in run_plenary("status", "--warehouse", warehouse)
