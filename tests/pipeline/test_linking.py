"""Linking in an end-to-end run: national debates, speaker ids, member lists and corpus-wide resolution."""

import csv
import json
from unittest import mock

import pytest

import ner
from ner.pipeline.run import run_pipeline
from ner.pipeline.stages import clean
from ner.warehouse.settings import Settings

PARLIAMENT_TEXT = "This House will not accept what they have done, and Parliament will say so."
SPEECHES = [
    ("2018-03-14", "Ann Lee", "UK-HouseOfCommons", PARLIAMENT_TEXT),
    ("2018-03-15", "Bo Smith", "EP", PARLIAMENT_TEXT),
    ("2018-03-15", "Angela Merkel", "EP", "We call on them to release Olga Brandvold and Peter Ostrander at once."),
    ("2018-03-16", "Bo Smith", "EP", "We agree with Mrs Merkel that Ms Brandvold has to be released at once."),
    ("2020-03-16", "Bo Smith", "EP", "We have not forgotten Mr Ostrander, who is still in prison."),
    ("2018-03-17", "Bo Smith", "EP", "We have heard from Nigel Farage, and we have written to Josep Borrell."),
    ("2018-03-18", "Bo Smith", "EP", "We cannot agree with Nigel Farage on any of these points."),
    ("2020-03-17", "Bo Smith", "EP", "Nobody here misses Nigel Farage very much."),
]
MEMBER_LISTS = {
    "export.csv": "mep_identifier,mep_given_name,mep_family_name,mep_citizenship\n"
    "900001,Bo,Smith,Estonia\n900002,Eva,Roy,Austria\n",
    "list.csv": "epid,firstname,lastname,country\n900002,Eva,Roy,se\n",
}


@pytest.fixture(scope="module")
def warehouse_path(spark, tmp_path_factory):
    """The directory of a read-only warehouse, with its inputs and the clean stage's warnings in warnings.txt."""
    directory = tmp_path_factory.mktemp("linking")
    with (directory / "speeches.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("date", "speaker", "parliament", "text"), *SPEECHES])
    for file_name, text in MEMBER_LISTS.items():
        (directory / file_name).write_text(text)
    inputs = [str(directory / file_name) for file_name in ("speeches.csv", *MEMBER_LISTS)]
    with mock.patch.object(clean.log, "warning", wraps=clean.log.warning) as log_warning:
        run_pipeline(Settings(warehouse=directory, inputs=inputs))
    warnings = [call.args[0] % call.args[1:] for call in log_warning.call_args_list]
    (directory / "warnings.txt").write_text("\n".join(warnings))
    return directory


@pytest.fixture(scope="module")
def spark_with_views(spark, register_views, warehouse_path):
    register_views(warehouse_path)
    return spark


def test_wrong_and_conflicting_countries_are_corrected_and_reported(warehouse_path, run_plenary):
    query = "SELECT DISTINCT speaker_country FROM speeches WHERE speaker_name = 'Bo Smith'"
    assert list(ner.sql(query, warehouse_path).speaker_country) == ["ES"]
    warnings = (warehouse_path / "warnings.txt").read_text()
    assert "export.csv swaps Spain and Estonia" in warnings
    assert "conflict on the country of 1 members" in warnings
    status = json.loads(run_plenary("status", "--warehouse", warehouse_path, "--format", "json"))
    assert status["problems"] == []
    assert status["swapped_countries"] == [{"path": str(warehouse_path / "export.csv"), "corrected_members": 1}]
    assert status["country_conflicts"] == [
        {"person_id": "mep:900002", "name": "Eva Roy", "country": "SE", "sources": "SE in list.csv; AT in export.csv"}
    ]


def test_national_debate_has_no_mention_of_the_european_parliament(warehouse_path):
    assert list(ner.sql("FROM mentions_of('European Parliament')", warehouse_path).speaker_name) == ["Bo Smith"] * 2


def test_registry_person_has_one_id_as_speaker_and_as_entity(warehouse_path):
    query = "SELECT speaker_name FROM speeches JOIN mentions ON speaker_id = entity_id"
    assert list(ner.sql(query, warehouse_path).speaker_name) == ["Angela Merkel"]


def test_partial_names_are_linked_across_speeches_or_reported_in_likely_splits(warehouse_path, spark_with_views):
    assert sorted(ner.sql("FROM mentions_of('Olga Brandvold')", warehouse_path).text) == ["Brandvold", "Olga Brandvold"]
    query = "SELECT entity, other, reason FROM likely_splits"
    expected = [["Ostrander", "Peter Ostrander", "family name"]]
    assert ner.sql(query, warehouse_path).to_numpy().tolist() == expected
    assert list(map(list, spark_with_views.sql(query).collect())) == expected


def test_linked_by_is_stored_for_exactly_the_mentions_with_an_id(warehouse_path):
    mentions = ner.sql("SELECT text, entity_id, linked_by FROM mentions", warehouse_path)
    assert list(mentions.linked_by.isna()) == list(mentions.entity_id.isna())
    linked_by = dict(zip(mentions.text, mentions.linked_by, strict=True))
    assert (linked_by["Olga Brandvold"], linked_by["Brandvold"]) == ("full_name", "corpus_partial_name")


@pytest.mark.parametrize("view", ["entity_counts", "entity_totals"])
def test_entity_has_its_most_frequent_subtype(warehouse_path, spark_with_views, view):
    query = f"SELECT entity, subtype FROM {view} WHERE entity_key LIKE 'mep:%' ORDER BY entity"
    expected = [["Josep Borrell", "public figure"], ["Nigel Farage", "mep"]]
    assert ner.sql(query, warehouse_path).to_numpy().tolist() == expected
    assert list(map(list, spark_with_views.sql(query).collect())) == expected


def test_corrections_apply_to_stored_speeches(warehouse, run_plenary, query_rows):
    (warehouse / "links.csv").write_text("action,name,target\nlink,Gazprom,Russia\nblock,Frontex,\n")
    run_plenary("run", "--only", "tag", "--warehouse", warehouse)
    assert query_rows(warehouse, "SELECT entity_id FROM mentions WHERE text IN ('Gazprom', 'Frontex')") == [
        ("country:RU",)
    ]
