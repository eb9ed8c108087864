"""Tests of the history that deduplication stores. The matching rules are tested in speeches/test_record_linkage.py."""

from unittest import mock

import pytest
from file_edit_simulator import FileEditSimulator
from ingestion_helpers import InMemoryIngestion, WarehouseIngestion

from ner.pipeline.stages import deduplicate

HARBOUR_TEXT, SCHOOL_TEXT = (
    "The harbour here needs far more money than it gets.",
    "Our schools were closed for all of last winter.",
)
RIVER_TEXT, BOILERPLATE_TEXT = "The river has flooded three of our villages this spring.", "The debate is closed."
CSV_HEADER, ROW_PREFIX = "date,speaker,text", "2024-04-02,Ann"


@pytest.fixture
def ingestion(tmp_path):
    return WarehouseIngestion(tmp_path / "in", tmp_path / "warehouse")


@pytest.mark.parametrize("seed", [0, 3])
def test_stored_history_yields_the_same_speeches_as_the_history_in_memory(ingestion, tmp_path, monkeypatch, seed):
    # The reference always compares all rows.
    monkeypatch.setattr(deduplicate, "_MAX_COMPARED_ROWS", 0)
    simulator, reference, actions = FileEditSimulator(tmp_path / "in", seed), InMemoryIngestion(tmp_path / "in"), []
    for _ in range(8):
        actions.append([simulator.apply_action() for _ in range(simulator.random.randint(1, 3))])
        assert ingestion.load_speeches() == reference.load_speeches(), actions
        assert sorted(ingestion.orphan_ids) == sorted(reference.orphan_ids), actions


@pytest.mark.parametrize(
    "build_id", [lambda row, number: "", lambda row, number: f"{row}x", lambda row, number: number]
)
def test_an_edit_of_a_large_file_loads_only_the_rows_near_it(ingestion, tmp_path, write_file, monkeypatch, build_id):
    monkeypatch.setattr(deduplicate, "_MAX_COMPARED_ROWS", 0)
    monkeypatch.setattr(deduplicate, "link_records", link_records := mock.Mock(wraps=deduplicate.link_records))
    reference, texts = InMemoryIngestion(tmp_path / "in"), {row: f"{row} {HARBOUR_TEXT} {row}" for row in range(100)}
    texts |= dict.fromkeys(range(80, 100), BOILERPLATE_TEXT)
    edited_texts = {"new": RIVER_TEXT} | texts | {50: texts[50].replace("money", "funding")}
    for version in (texts, edited_texts, {row: text for row, text in edited_texts.items() if row != 20}):
        lines = (f"{build_id(row, number)},{ROW_PREFIX},{version[row]}" for number, row in enumerate(version, 1))
        write_file("in/a.csv", "\n".join([f"id,{CSV_HEADER}", *lines]))
        assert len(speeches := ingestion.load_speeches()) == len(version)
        assert speeches == reference.load_speeches()
        assert sum(map(len, link_records.call_args.args[0].values())) < 15


def test_a_large_file_that_is_moved_or_deleted_is_not_loaded(ingestion, tmp_path, write_file, monkeypatch):
    monkeypatch.setattr(deduplicate, "_MAX_COMPARED_ROWS", 0)
    write_file("in/other.csv", f"{CSV_HEADER}\n{ROW_PREFIX},7 {HARBOUR_TEXT}")
    path = write_file("in/a.csv", "\n".join([CSV_HEADER, *(f"{ROW_PREFIX},{row} {HARBOUR_TEXT}" for row in range(50))]))
    expected = ingestion.load_speeches()
    monkeypatch.setattr(deduplicate, "link_records", link_records := mock.Mock(wraps=deduplicate.link_records))
    for directory, orphan_count in (("in/2023", 0), ("in/2024", 0), ("trash", 49)):
        (tmp_path / directory).mkdir()
        path = path.rename(tmp_path / directory / f"{directory[-4:]}.csv")
        assert (ingestion.load_speeches(), len(ingestion.orphan_ids)) == (expected, orphan_count)
        assert len(link_records.call_args.args[1].current_records) < 5


def test_files_that_share_only_an_id_are_compared_and_an_outdated_copy_is_ignored(ingestion, write_file):
    corrected_text = HARBOUR_TEXT.replace("money", "funding")
    write_file("in/a.csv", f"id,text\nk,{HARBOUR_TEXT}")
    ingestion.load_speeches()
    for file_name, text in (("b.csv", corrected_text), ("backup.csv", HARBOUR_TEXT)):
        write_file(f"in/{file_name}", f"id,text\nk,{text}")
        assert ingestion.load_speeches() == [(corrected_text, "own/k@und", None, None)]


def test_an_orphaned_speech_is_reported_once(ingestion, write_file):
    write_file("in/a.csv", f"id,{CSV_HEADER}\ne1,{ROW_PREFIX},{HARBOUR_TEXT}\ne2,{ROW_PREFIX},{RIVER_TEXT}")
    other_file = write_file("in/b.csv", f"id,text\nk,{BOILERPLATE_TEXT}")
    ingestion.load_speeches()
    write_file("in/a.csv", f"id,{CSV_HEADER}\ne1,{ROW_PREFIX},{HARBOUR_TEXT}\ne3,{ROW_PREFIX},{SCHOOL_TEXT}")
    other_file.unlink()
    assert len(ingestion.load_speeches()) == 4
    assert sorted(ingestion.orphan_ids) == ["own/e2@und", "own/k@und"]
    assert len(ingestion.load_speeches()) == 4
    assert ingestion.orphan_ids == []


def test_a_file_version_that_is_overwritten_before_cleaning_is_kept(ingestion, write_file):
    for text in (HARBOUR_TEXT, SCHOOL_TEXT):
        write_file("in/a.csv", f"text\n{text}")
        ingestion.read_files()
    assert [text for text, *_ in ingestion.load_speeches()] == [SCHOOL_TEXT, HARBOUR_TEXT]
