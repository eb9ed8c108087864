"""Speakers' attributes from the bundled members and the user's tables, without Spark."""

import datetime
import itertools
import json

import builders
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from reader_helpers import read_records

from ner.errors import PlenaryError
from ner.linking.speaker_resolution import resolve_speaker_id
from ner.pipeline.erasure import erase_from_results
from ner.pipeline.stages.people_hashes import PERSON_LOOKUP_SCHEMA, SPEAKER_ATTRIBUTES_SQL, PeopleHasher
from ner.records import Membership, Person, Speech
from ner.sources import formats, statements
from ner.speeches.memberships import list_memberships_on_date, overlay_memberships
from ner.speeches.roster import Roster, iter_index_keys
from ner.speeches.speakers import resolve_speakers
from ner.staging.people import read_people_from_statements
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

AUBRY_ID, DATE = "mep:197533", datetime.date(2022, 3, 8)


class InputFiles:
    """Stores input files as the read stage does. A later file counts as edited later."""

    def __init__(self, directory, write_file):
        self.warehouse, self._write_file, self._versions = Warehouse(directory), write_file, itertools.count(1)

    def add_files(self, **contents):
        for name, content in contents.items():
            path, version = self._write_file(name.replace("_", "."), content), next(self._versions)
            rows = [statements.to_statement(record)._asdict() for record in read_records(path)]
            rows = [row | {"path": str(path), "reading": version, "fetched_at": version} for row in rows]
            file_row = {"path": str(path), "kind": formats.detect_kind(path, {})}
            for table, table_rows in {"statements": rows, "input_files": [file_row]}.items():
                writer.append_rows(self.warehouse, table, pa.Table.from_pylist(table_rows, TABLES[table]))
        self.merged = read_people_from_statements(self.warehouse)
        return self

    def resolve_speakers(self, speeches_csv, column_names):
        roster = Roster(self.merged.roster_entries, resolve_speaker_id)
        speeches = read_records(self._write_file("speeches.csv", speeches_csv))
        assert all(isinstance(speech, Speech) for speech in speeches)
        rows = (resolve_speakers(speech, (), roster, has_heading=False, parliament=None) for speech in speeches)
        return [tuple(row[f"speaker_{name}"] for name in column_names.split()) for row in rows]

    def list_memberships(self, person_id, date=DATE):
        [person] = (person for person in self.merged.people if person.person_id == person_id)
        return [(entry.kind, entry.body) for entry in list_memberships_on_date(person, date)]


@pytest.fixture
def inputs(tmp_path, write_file):
    return InputFiles(tmp_path / "warehouse", write_file)


def test_bundled_members_give_the_attributes_of_the_date(inputs):
    speeches = """text,date,mep_id,speaker,gender
        a,2022-03-08,197533,,
        b,2002-03-12,,"Cohn-Bendit, Daniel",
        c,2006-03-14,,Daniel Cohn-Bendit,
        d,2022-03-08,,Ursula von der Leyen,
        e,2022-03-08,,Ann Lee,W
        f,2022-03-08,,Aubry,
        g,2012-03-13,,Manon Aubry,
        h,2022-03-08,197533,Ann Lee,
        i,2012-03-13,,Viviane Reding,"""
    assert inputs.add_files().resolve_speakers(speeches, "id country gender group") == [
        (AUBRY_ID, "FR", "female", "The Left"),
        ("mep:1934", "FR", "male", "Verts/ALE"),
        ("mep:1934", "DE", "male", "Verts/ALE"),
        ("person:37656", None, "female", None),
        ("speaker:ann-lee", None, "female", None),
        # These may be speakers of another assembly, or have the numbers of another data set.
        ("speaker:aubry", None, None, None),
        ("speaker:manon-aubry", None, None, None),
        (AUBRY_ID, None, None, None),
        ("mep:1185", None, "female", None),
    ]


def test_users_table_takes_precedence_on_its_dates_only(inputs):
    table = "MEP ID;From;To;Party;Committees;Vote share\n197533;2022;25/12/2022;Harbour;ECON, juri;6,3\n"
    speeches = "text,date,mep_id\na,2022-12-25,197533\nb,2022-12-26,197533"
    assert inputs.add_files(a_csv=table).resolve_speakers(speeches, "party committees attributes") == [
        ("Harbour", ["ECON", "JURI"], [("vote share", "6.3")]),
        ("La France Insoumise", None, None),
    ]
    assert dict(inputs.list_memberships(AUBRY_ID))["attribute:vote share"] == "6.3"
    assert not inputs.merged.problems


def test_undated_table_applies_to_undated_speeches_and_adds_no_seat(inputs):
    inputs.add_files(a_csv='name,party,rank\n"AUBRY, Manon",Harbour,1\nBo Ray,Cliff,2\n')
    speeches = "text,date,speaker\na,2022-03-08,Manon Aubry\nb,,Manon Aubry\nc,2022-03-08,Bo Ray"
    assert inputs.resolve_speakers(speeches, "party attributes") == [
        ("Harbour", [("rank", "1")]),
        (None, [("rank", "1")]),
        ("Cliff", [("rank", "2")]),
    ]
    assert inputs.list_memberships(AUBRY_ID, datetime.date(2010, 1, 1)) == [("attribute:rank", "1")]


def test_tables_by_party_group_and_country_reach_speakers_and_named_people(inputs):
    inputs.add_files(
        parties_csv="party,country,year,score\nLFI,France,2022,1\nLFI,France,2023,2\nHarbour,,2022,3\n",
        groups_csv="group,bloc,score\nThe Left,left,9\nEPP,centre,8\n",
        countries_csv="country,region\nFRA,west\n",
    )
    speeches = "text,date,mep_id,group,party\na,2022-03-08,197533,,\nb,2022-03-08,900001,PPE,Harbour"
    assert inputs.resolve_speakers(speeches, "attributes") == [
        ([("bloc", "left"), ("region", "west"), ("score", "1")],),
        ([("bloc", "centre"), ("score", "3")],),
    ]
    attributes = [entry for entry in inputs.list_memberships(AUBRY_ID) if entry[0].startswith("attribute:")]
    assert sorted(attributes) == [("attribute:bloc", "left"), ("attribute:region", "west"), ("attribute:score", "1")]


def test_unmatched_ambiguous_and_conflicting_rows_are_reported(inputs):
    inputs.add_files(
        a_csv="name,score\nBo Ray,1\nManon Aubry,1\nManon Aubry,2\n",
        b_csv="party,score\nParti socialiste,1\n",
        c_csv="group,score\nXYZ,1\n",
        d_csv="mep_id,name,country\n900001,Ann Lee,IE\n900002,Ann Lee,MT\n",
    )
    assert {problem.label: problem.reason.split()[:3] for problem in inputs.merged.problems} == {
        "Bo Ray": ["matches", "no", "member"],
        "Manon Aubry": ["has", "two", "values"],
        "Parti socialiste": ["is", "a", "party"],
        "XYZ": ["matches", "no", "speaker's"],
    }
    assert "attribute:score" not in dict(inputs.list_memberships(AUBRY_ID))


@pytest.mark.parametrize("user_number", ["28229", "900001"], ids=["number of another member", "unknown number"])
def test_row_with_own_numbering_is_matched_by_name(inputs, user_number):
    inputs.add_files(a_csv=f"member_id,name,score\n{user_number},Manon Aubry,1\n")
    scored_people = (person for person in inputs.merged.people if "attribute:score" in str(person.memberships))
    assert [person.person_id for person in scored_people] == [AUBRY_ID]
    speeches = "text,date,speaker\na,2022-03-08,Manon Aubry\nb,2022-03-08,Manfred Weber"
    assert inputs.resolve_speakers(speeches, "id attributes") == [(AUBRY_ID, [("score", "1")]), ("mep:28229", None)]


def test_row_with_the_number_of_another_member_does_not_change_that_member(inputs):
    inputs.add_files(a_csv="mep_id,name,country\n197533,Ann Lee,IE\n")
    assert ("seat", "FR") in inputs.list_memberships(AUBRY_ID)
    assert [(problem.label, "another member" in problem.reason) for problem in inputs.merged.problems] == [
        (AUBRY_ID, True)
    ]


@pytest.mark.parametrize("country", ["Frankreich", "6"])
def test_unrecognised_country_does_not_replace_the_country_of_election(inputs, country):
    inputs.add_files(a_csv=f"name,country,score\nManon Aubry,{country},1\nBo Ray,Scotland,2\n")
    speeches = "text,date,speaker\na,2022-03-08,Manon Aubry\nb,2022-03-08,Bo Ray"
    assert inputs.resolve_speakers(speeches, "country") == [("FR",), ("Scotland",)]


def test_namesakes_are_told_apart_by_country(inputs):
    members = "epid,firstname,lastname,country,start\n900001,Ann,Lee,ie,2019-07-02\n900002,Ann,Lee,mt,2019-07-02\n"
    inputs.add_files(a_csv=members, b_csv="name,country,score\nAnn Lee,Malta,1\nAnn Lee,,2\n")
    assert ("attribute:score", "1") in inputs.list_memberships("mep:900002")
    assert [problem.reason.split(" (")[0] for problem in inputs.merged.problems] == ["is the name of several people"]


def test_editing_a_table_removes_its_old_rows_and_changes_the_speakers_hash(inputs):
    def compute_hash():
        lookups = pa.Table.from_pylist([{"unit": "a", "date": DATE, "person_keys": [AUBRY_ID]}], PERSON_LOOKUP_SCHEMA)
        people = [person for person in inputs.merged.roster_entries if person.person_id == AUBRY_ID]
        return PeopleHasher(people, iter_index_keys, SPEAKER_ATTRIBUTES_SQL).compute_hashes(lookups).to_pylist()

    inputs.add_files(a_csv="mep_id,score\n197533,1\n")
    old_hash = compute_hash()
    assert "attribute:score" not in dict(inputs.add_files(a_csv="mep_id,score\n840,1\n").list_memberships(AUBRY_ID))
    assert compute_hash() != old_hash


def test_latest_api_record_replaces_the_earlier_one(inputs):
    member = builders.build_api_member()
    inputs.add_files(a_json=builders.build_api_response(member, builders.API_COMMITTEE))
    assert ("committee", "PECH") in inputs.list_memberships("mep:900001")
    member = json.loads(json.dumps(member))
    member["hasMembership"][2]["memberDuring"]["endDate"] = "2021-12-31"
    inputs.add_files(b_json=builders.build_api_response(member))
    assert inputs.list_memberships("mep:900001") == [("seat", "IE")]


def test_published_list_gives_its_party_to_the_last_term_only(write_file):
    rows = "epid,firstname,lastname,country,eugroup,party,start,end,gender\n9,Ann,LEE,ie,PPE,HP,2009-07-14,2018-01-31,F"
    memberships = (
        Membership("2009-07-14", "2018-01-31", "seat", ""),
        Membership("2014-07-01", "2018-01-31", "party", "HP"),
    )
    assert read_records(write_file("a.csv", rows)) == [
        Person("mep:9", "Ann Lee", "IE", memberships, (), True, "female")
    ]


def test_list_of_a_term_does_not_extend_a_seat_that_ended_early(inputs):
    members = "mep_identifier,mep_given_name,mep_family_name\n28115,Mairead,McGuinness\n900001,Ann,Lee\n"
    inputs.add_files(meps9_csv=members)
    assert ("seat", "IE") in inputs.list_memberships("mep:28115", datetime.date(2020, 1, 1))
    assert inputs.list_memberships("mep:28115") == []
    assert inputs.list_memberships("mep:900001") == [("seat", "")]


def test_xml_list_of_members_is_read(write_file):
    member = "<mep><fullName>Eva ROY</fullName><country>Malta</country><id>900007</id></mep>"
    [person] = read_records(write_file("list.xml", f'<?xml version="1.0"?>\n<meps>{member}</meps>'))
    assert person[:3] == ("mep:900007", "Eva Roy", "MT")


@pytest.mark.parametrize(
    ("row", "message"),
    [("2021,2020", "line 2: the end 2020-12-31 is before the start"), ("02/03/2020,", "line 2: .* ambiguous")],
)
def test_invalid_dates_are_errors(write_file, row, message):
    with pytest.raises(PlenaryError, match=message):
        read_records(write_file("a.csv", f"mep_id,score,start,end\n840,1,{row}\n"))


@pytest.mark.parametrize("content", ["name,type\nMali,LOC\n", f"speaker,party,words\nAnn Lee,HP,{'Mali ' * 80}\n"])
def test_dictionary_or_speeches_are_not_taken_for_attributes(write_file, content):
    assert "--text-column" in formats.detect_kind(write_file("a.csv", content), {}).reason


def test_overlay_cuts_a_later_layer_around_an_earlier_one():
    top, bottom = Membership("2020-03-01", "2020-12-31", "party", "A"), Membership("0", "9999-99", "party", "B")
    expected = bottom._replace(last="2020-02-29"), top, bottom._replace(first="2021-01-01")
    assert overlay_memberships([top], [bottom]) == expected


def test_erasure_leaves_only_the_bundled_row_of_a_member(tmp_path):
    warehouse, speech = Warehouse(tmp_path), {"speech_id": "a", "speaker_id": AUBRY_ID, "edition": "a"}
    spoken = Person(AUBRY_ID, "Manon Aubry", memberships=(Membership.from_dates(DATE, DATE, "printed seat"),))
    bundled = Person(AUBRY_ID, "Manon Aubry", is_bundled_only=True)
    for person, speeches in ((spoken, [speech | {"speaker_attributes": [("rank", "1")]}]), (bundled, [])):
        writer.replace_rows(warehouse, "people", writer.convert_records("people", [person]))
        writer.replace_rows(warehouse, "speeches", pa.Table.from_pylist(speeches, TABLES["speeches"]))
    removal = pa.Table.from_pylist([speech | {"is_erased": True}], TABLES["removed_speeches"])
    writer.append_rows(warehouse, "removed_speeches", removal)
    erase_from_results(warehouse)
    rows = [row for path in tmp_path.glob("[ps]*/*.parquet") for row in pq.read_table(path).to_pylist()]
    assert [row.get("is_bundled_only") for row in rows] == [True]
