"""Tests of the reader for Europarl's text release."""

from builders import build_europarl_text, build_speech_text
from reader_helpers import read_speech_rows

from ner.sources.europarl import extract_speech_texts

SPEECH_TEXT = build_speech_text("Chad")


def test_speakers_and_joint_authors_are_resolved_to_ids(write_file):
    speakers = ['NAME="President."', 'NAME="Lee (S&amp;D )," LANGUAGE="DE"', 'NAME="Ann Lée, Bo Smith and Cy Day"']
    chapter = build_europarl_text(*((speaker, SPEECH_TEXT) for speaker in speakers))
    members = "epid;firstname;lastname;start;end\n1;Ann Mary;LEE;2009-07-14;\n2;Tom;LEE;1999-07-20;2004-07-19\n"
    paths = write_file("ep-10-03-09.txt", chapter * 2), write_file("meps.csv", members)
    assert len(set(read_speech_rows("speech_id", *paths))) == 6
    assert read_speech_rows("speaker_role speaker_group author_ids is_translation", *paths)[:3] == [
        ("chair", None, [], None),
        ("member", "S&D", ["mep:1"], True),
        ("member", "S&D", ["mep:1", "speaker:bo-smith", "speaker:cy-day"], None),
    ]


def test_missing_group_is_inferred_from_other_speeches_of_the_speaker(write_file):
    turns_with_group = [
        ('NAME="Ann Lee" AFFILIATION="PPE"', SPEECH_TEXT),
        ('NAME="Bo Smith"', f"on behalf of the ALDE Group. - {SPEECH_TEXT}"),
        ('NAME="Day" AFFILIATION="NI"', SPEECH_TEXT),
    ]
    turns_without_group = [
        (f'NAME="{name}"', f"rapporteur. - {SPEECH_TEXT}") for name in ("Ann Lee", "Bo Smith", "Day")
    ]
    rows = read_speech_rows(
        "speaker_name speaker_group",
        write_file("ep-10-03-09.txt", build_europarl_text(*turns_with_group)),
        write_file("ep-10-09-07.txt", build_europarl_text(*turns_without_group)),
    )
    assert rows[3:] == [("Ann Lee", "PPE"), ("Bo Smith", "ALDE"), ("Day", None)]


def test_speaker_markup_separates_speeches():
    text = '<CHAPTER ID=1>\nTitle\n<SPEAKER ID=1 NAME="A">\nOne.\n<P>\nTwo.\n<SPEAKER ID=2>\nThree.'
    assert list(extract_speech_texts(text.splitlines(keepends=True))) == ["One.\nTwo.\n", "Three."]
