"""Tests of the reader for Open Data API responses."""

import json

import pytest
from builders import (
    API_PARTY,
    AUTHORITY_URL,
    build_api_member,
    build_api_response,
    build_api_speech,
    build_fragment_xml,
    build_speech_text,
    build_tagged_fragment_xml,
)
from reader_helpers import read_records, read_speech_rows

from ner.records import Membership
from ner.sources import formats

SITTING_DATE, SPEECH_TEXT = "2026-04-14", build_speech_text("Chad")


@pytest.fixture
def write_response(write_file):
    return lambda *rows: write_file("response.json", build_api_response(*rows))


def test_machine_translations_are_flagged_with_any_language_tag(write_file, write_response):
    rows = [
        build_api_speech(SITTING_DATE, f"3-000{index}-0000", SPEECH_TEXT, original_language=language, language_tag=tag)
        for index, (language, tag) in enumerate([("ENG", "en"), ("ITA", "en"), ("NLD", "nl-t-en-mtec")])
    ]
    path = write_response(*rows, build_api_speech(SITTING_DATE, "3-9", None), build_api_member())
    columns = "original_language is_machine_translation speaker_id speaker_country speaker_party"
    assert read_speech_rows(columns, path, write_file("party.json", build_api_response(API_PARTY))) == [
        (language, language != "en", "mep:900001", "IE", "Harbour Party") for language in ("en", "it", "nl")
    ]


@pytest.mark.parametrize(
    ("english_options", "finnish_options", "expected"),
    [
        ({"role": "Member of the Commission"}, {"role": "ab xyz"}, ("commission", "person:900001")),
        ({"role": "President-in-Office of the Council"}, {"role": "ab xyz"}, ("council", "person:900001")),
        ({"name": "President", "group": None}, {"name": "Xyz", "group": None}, ("chair", "mep:900001")),
        ({}, {}, ("group_speaker", "mep:900001")),
    ],
)
def test_all_versions_of_a_speech_have_the_same_role(write_response, english_options, finnish_options, expected):
    fragments = {
        "fi": build_fragment_xml("Kiitos.", language_tag="fi", **finnish_options),
        "en": build_fragment_xml("Thanks.", **english_options),
    }
    in_name_of = None if english_options else "org/S_D"
    row = build_api_speech(SITTING_DATE, "3-1", None, other_fragments=fragments, in_name_of=in_name_of)
    assert read_speech_rows("speaker_role speaker_id", write_response(row)) == [expected] * 2


@pytest.mark.parametrize(
    ("role", "in_name_of", "expected_role", "expected_group"),
    [
        ("on behalf of the <organization>ESN</organization>Group", None, "group_speaker", "ESN"),
        ("a <organization>PfE</organization> on behalf of the Group", None, "group_speaker", "PfE"),
        ("for <organization>The Leftovers</organization>", "org/THE_LEFT", "group_speaker", "The Left"),
        ("rapporteur", "org/S_D", "rapporteur", "S&D"),
        ("on behalf of the Committee <organization>PECH</organization>", "org/PECH", "member", None),
    ],
)
def test_group_is_parsed_from_a_mistranslated_heading(write_response, role, in_name_of, expected_role, expected_group):
    fragments = {
        "en": build_tagged_fragment_xml(role, ("fi-t-en-mtec", SPEECH_TEXT)),
        "fi": build_tagged_fragment_xml("ab xyz", ("fi", "Kiitos.")),
    }
    row = build_api_speech(
        SITTING_DATE, "2-1", None, original_language="FIN", other_fragments=fragments, in_name_of=in_name_of
    )
    english_row, (_, finnish_group) = read_speech_rows("speaker_role speaker_group", write_response(row))
    assert english_row == (expected_role, expected_group)
    assert finnish_group == expected_group


@pytest.mark.parametrize(
    ("languages", "blocks", "expected"),
    [
        ("POL ENG", [("en-t-en-mtec", "Thanks."), ("pl-t-en-mtec", SPEECH_TEXT)], ("pl", True, True)),
        ("GLE ENG", [("ga-t-en-mtec", "Thanks."), ("en-t-en-mtec", SPEECH_TEXT)], ("en", False, False)),
        ("ENG", [("pl-t-en-mtec", SPEECH_TEXT)], ("pl", True, True)),
        ("", [("pl-t-en-mtec", SPEECH_TEXT)], ("pl", True, True)),
        ("POL ENG", [("en", SPEECH_TEXT)], (None, None, False)),
    ],
)
def test_original_language_is_the_source_language_of_most_words(write_response, languages, blocks, expected):
    fragments = {"en": build_tagged_fragment_xml("author", *blocks)}
    path = write_response(
        build_api_speech(SITTING_DATE, "2-1", None, original_language=languages, other_fragments=fragments)
    )
    assert read_speech_rows("original_language is_translation is_machine_translation", path) == [expected]


def test_multilingual_fragment_replaces_the_version_in_its_main_language(write_response):
    german_text = "Wir müssen den Menschen in unseren Dörfern noch in diesem Jahr helfen."
    fragments = {
        "mul": build_tagged_fragment_xml("author", ("en", "Thanks."), ("de", german_text)),
        "de": build_tagged_fragment_xml("author", ("en-t-de-mtec", "Danke."), ("de", german_text)),
    }
    row = build_api_speech(SITTING_DATE, "2-1", None, original_language="ENG DEU", other_fragments=fragments)
    expected = (f"{row['activity_id']}@de", f"Thanks.\n{german_text}", False)
    assert read_speech_rows("speech_id text is_translation", write_response(row)) == [expected]


def test_bare_list_of_rows_is_read_like_a_response(write_file, write_response):
    rows = [build_api_speech(SITTING_DATE, "2-1", SPEECH_TEXT), build_api_member()]
    assert read_records(write_file("list.json", json.dumps(rows, indent=1))) == read_records(write_response(*rows))
    flattened_rows = json.dumps([{"id": rows[0]["id"], "text": "Yes."}])
    assert formats.detect_kind(write_file("flat.json", flattened_rows), {}) == "table"


@pytest.mark.parametrize(
    ("activity_types", "expected"),
    [
        (["PLENARY_DEBATE_SPEECH"], ("debate", "oral")),
        (["PLENARY_DEBATE_SPEECH", "VOTE_EXPLANATION_ORAL"], ("explanation_of_vote", "oral")),
        (["PLENARY_DEBATE_WRITTEN_STATEMENT"], ("debate", "written")),
    ],
)
def test_activity_type_may_be_a_list(write_response, activity_types, expected):
    row = build_api_speech(SITTING_DATE, "2-1", SPEECH_TEXT, title="Cod")
    row["had_activity_type"] = [f"def/ep-activities/{name}" for name in activity_types]
    assert read_speech_rows("debate_type delivery", write_response(row)) == [expected]


@pytest.mark.parametrize(("citizenships", "expected_country"), [(["MLT"], "MT"), (["MLT", "FRA"], None)])
def test_member_without_a_mandate_entry_has_a_seat(write_response, citizenships, expected_country):
    member = build_api_member() | {"citizenship": [f"{AUTHORITY_URL}country/{code}" for code in citizenships]}
    entry = {"role": "def/ep-roles/MEMBER", "membershipClassification": "def/ep-entities/EU_INSTITUTION"}
    member["hasMembership"] = [entry | {"organization": "org/ep-10", "memberDuring": {"startDate": "2024-07-16"}}]
    [person] = read_records(write_response(member))
    assert (person.person_id, person.name, person.country) == ("mep:900001", "Ann Lee", expected_country)
    assert person.memberships == (Membership.from_dates("2024-07-16", None, "seat"),)


def test_represented_country_takes_precedence_over_citizenship(write_response):
    member = build_api_member() | {"citizenship": f"{AUTHORITY_URL}country/MLT"}
    assert [person.country for person in read_records(write_response(member))] == ["IE"]


def test_malformed_row_is_rejected_and_later_rows_are_read(write_response):
    rows = build_api_speech(SITTING_DATE, "3-0", "a < b"), build_api_speech(SITTING_DATE, "3-1", "Yes.")
    reject, speech, *_ = read_records(write_response(*rows))
    assert (reject.location, speech.text) == ("row 1", "Yes.")
