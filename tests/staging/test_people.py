"""Countries of members, from stored statements. These tests do not require Spark."""

import itertools
import json

import pyarrow as pa
import pytest

from ner.records import Person
from ner.sources import members, statements
from ner.speeches.countries import CountryClaim, SourceRank, resolve_countries
from ner.staging import people
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

EXPORT_HEADER = "mep_identifier,mep_given_name,mep_family_name,mep_citizenship\n"
LIST_HEADER = "epid,firstname,lastname,country\n"
# 124697 is the id of an Estonian member.
SWAPPED_EXPORT = EXPORT_HEADER + (
    "900011,Ana,Sol,Estonia\n900012,Luz,Mar,Estonia\n124697,Mari,Kask,Spain\n900013,Eva,Roy,France\n"
)
CORRECT_EXPORT = EXPORT_HEADER + (
    "900011,Ana,Sol,Spain\n900012,Luz,Mar,Spain\n124697,Mari,Kask,Estonia\n900013,Eva,Roy,France\n"
)


@pytest.fixture
def read_countries(tmp_path, write_file):
    def read_countries(*member_lists, field_count=None):
        """Store `member_lists` and return the countries. With `field_count` 5, the statements have format 2."""
        warehouse = Warehouse(tmp_path / "warehouse")
        for index, content in enumerate(member_lists):
            path = write_file(f"list-{index}.csv", content)
            rows = [
                {"path": str(path), "reading": 1, "subject": person.person_id, "property": statements.PERSON_PROPERTY}
                | {"value": json.dumps(person[:field_count])}
                for person in members.read_members(path)
            ]
            writer.append_rows(warehouse, "statements", pa.Table.from_pylist(rows, TABLES["statements"]))
        merged_people = people.read_people_from_statements(warehouse).people
        return {person.name: person.country for person in merged_people if not person.is_bundled_only}

    return read_countries


@pytest.mark.parametrize("field_count", [5, len(Person._fields)])
@pytest.mark.parametrize("export", [SWAPPED_EXPORT, CORRECT_EXPORT], ids=["swapped", "correct"])
def test_countries_are_correct_with_only_the_export(read_countries, export, field_count):
    expected = {"Ana Sol": "ES", "Luz Mar": "ES", "Mari Kask": "EE", "Eva Roy": "FR"}
    assert read_countries(export, field_count=field_count) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (EXPORT_HEADER + "900011,Ana,Sol,Estonia", ["ES"]),
        (EXPORT_HEADER + "900011,Ana,Sol,Spain", ["ES"]),
        (EXPORT_HEADER + "124697,Mari,Kask,Spain", ["EE"]),
        (EXPORT_HEADER + "124697,Mari,Kask,Estonia\n900001,Tiit,Tamm,Estonia\n900002,Aet,Pihl,Estonia", ["EE"] * 3),
        (LIST_HEADER + "900001,Tiit,Tamm,ee", ["EE"]),
    ],
)
def test_a_subset_of_a_list_is_swapped_only_if_it_is_wrong(read_countries, content, expected):
    assert list(read_countries(content).values()) == expected


@pytest.mark.parametrize("field_count", [5, len(Person._fields)])
@pytest.mark.parametrize("country", ["AT", "SE"])
def test_the_country_of_election_takes_precedence_over_citizenship(read_countries, country, field_count):
    member_lists = SWAPPED_EXPORT, SWAPPED_EXPORT, f"{LIST_HEADER}900013,Eva,Roy,{country}"
    assert read_countries(*member_lists, field_count=field_count)["Eva Roy"] == country


@pytest.mark.parametrize(
    ("sources", "expected"),
    [
        ([("SE", "OPEN_DATA"), ("AT", "MEMBER_LIST"), ("AT", "MEMBER_LIST")], "SE"),
        ([("SE", "MEMBER_LIST"), ("SE", "MEMBER_LIST"), ("AT", "MEMBER_LIST")], "SE"),
        ([("SE", "MEMBER_LIST"), ("AT", "MEMBER_LIST"), ("SE", "CITIZENSHIP")], "SE"),
        ([("SE", "MEMBER_LIST"), ("AT", "MEMBER_LIST"), ("FR", "CITIZENSHIP")], None),
    ],
)
def test_a_conflict_is_resolved_by_rank_and_reported(sources, expected):
    claims = [
        CountryClaim("mep:1", country, SourceRank[rank], f"{index}.csv")
        for index, (country, rank) in enumerate(sources)
    ]
    for permutation in itertools.permutations(claims):
        countries, [conflict], _ = resolve_countries(permutation)
        assert countries["mep:1"] == conflict.country == expected
