"""Tests of the columns that `build_speech_row` derives."""

import datetime

import pytest

from ner.records import Membership, Person, Speaker, Speech
from ner.speeches.normalization import build_speech_row
from ner.speeches.roster import Roster

ENGLISH_TEXT = "We have to help the people in our villages this year."
SITTING_DATE = datetime.date(2010, 3, 9)


def build_row(text=ENGLISH_TEXT, people=(), **fields):
    speech = Speech(speech_id="s@en", edition="s", source="test", text=text, **{"date": SITTING_DATE} | fields)
    return build_speech_row(speech, Roster(people))


@pytest.mark.parametrize(
    ("heading", "notes", "expected_role"),
    [
        ("", ("President.",), "chair"),
        ("Vice-President of the Commission. – ", (), "commission"),
        ("", ("Ann Lee,", "President-in-Office of the Council."), "council"),
        ("rapporteur. – ", (), "rapporteur"),
        ("on behalf of the ALDE Group. – ", (), "group_speaker"),
        ("", ("Lee (PSE).", "(The President cut off the speaker)"), "member"),
        ("President of the Republic of Chile. – ", (), "guest"),
        ("", ("Ann Lee",), "unknown"),
    ],
)
def test_role_is_classified_from_heading_and_notes(heading, notes, expected_role):
    assert build_row(heading + ENGLISH_TEXT, notes=notes)["speaker_role"] == expected_role


def test_group_precedence_is_record_then_heading_then_membership():
    memberships = (
        Membership.from_dates("2004-07-20", "2010-03-09", "group", "EPP"),
        Membership.from_dates("2010-03-09", None, "group", "ECR"),
    )
    member_fields = {"speakers": (Speaker("mep:1", None),), "people": [Person("mep:1", "Ann Lee", "IE", memberships)]}
    text_with_heading = f"on behalf of the ALDE Group. – {ENGLISH_TEXT}"
    assert build_row(text_with_heading, speaker_group="S-D", **member_fields)["speaker_group"] == "S&D"
    assert build_row(text_with_heading, **member_fields)["speaker_group"] == "ALDE"
    assert build_row(notes=("Lee (PSE ).",), **member_fields)["speaker_group"] == "PSE"
    dates = (datetime.date(2003, 1, 1), SITTING_DATE - datetime.timedelta(1), SITTING_DATE, None)
    assert [build_row(date=date, **member_fields)["speaker_group"] for date in dates] == [None, "PPE", "ECR", None]
    assert build_row(speaker_group="S-D")["group_family"] == "Socialists"


def test_commissioner_has_no_group():
    assert build_row(f"Member of the Commission. – {ENGLISH_TEXT}", speaker_group="EPP")["speaker_group"] is None


@pytest.mark.parametrize(
    ("title", "heading", "expected"),
    [
        ("Fisheries (vote)", "in writing. – ", ("explanation_of_vote", "written")),
        ("Fisheries (vote)", "", ("procedure", "unknown")),
        ("Question Time (Council)", "", ("question_time", "unknown")),
        ("Second voting session", "", ("procedure", "unknown")),
        ("Announcement of voting results", "", ("procedure", "unknown")),
        ("Abstimmungsstunde (Fortsetzung)", "", ("procedure", "unknown")),
        ("Agenda 2000", "", ("debate", "unknown")),
        (None, "", (None, "unknown")),
    ],
)
def test_debate_type_and_delivery_are_classified_from_title_and_heading(title, heading, expected):
    row = build_row(heading + ENGLISH_TEXT, agenda_title=title)
    assert (row["debate_type"], row["delivery"]) == expected


def test_equivalent_official_numbers_have_the_same_intervention_id():
    ids = [build_row(number=number)["intervention_id"] for number in ("2-046", "2-46-000", "2-046-0000", "2-046-500")]
    assert ids == ["2010-03-09/2-046"] * 3 + ["2010-03-09/2-046-5"]


def test_untranslated_text_with_wrong_language_tag_is_not_a_translation():
    french_text = "Nous devons aider les habitants de nos villages dès cette année."
    row = build_row(french_text, stated_language="en", original_language="fr", is_translation=True)
    assert (row["language"], row["is_translation"], row["term"]) == ("fr", False, 7)
