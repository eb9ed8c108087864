"""Tests of manifests and sidecar files of recordings."""

import datetime
from pathlib import Path

import pytest

from ner.errors import PlenaryError
from ner.sources.recordings import RecordingManifest, Turn, read_recording_metadata

RECORDING_DATE = datetime.date(2014, 7, 21)


@pytest.mark.parametrize("file_name", ["20140721.wav", "2014072101.csv", "libe_2014-07-21_10:11.mp3"])
def test_date_and_title_default_to_the_file_name(file_name):
    metadata = read_recording_metadata(Path(file_name))
    assert (metadata.date, metadata.title) == (RECORDING_DATE, Path(file_name).stem)


@pytest.mark.parametrize(
    "date", ["2014-07-21", "21.7.2014", "21/07/2014", "7/21/2014", "2014/07/21 09:00", "21-Jul-2014", "July 21, 2014"]
)
def test_manifest_overrides_the_date_in_the_file_name(write_file, date):
    manifest = RecordingManifest(
        write_file("list.csv", f"\ufeffMeetings\nFile;Date;Title\n19990101.wav;{date};Borders\n")
    )
    assert manifest.find_date_and_title(Path("x/19990101.wav")) == (RECORDING_DATE, "Borders")


def test_ambiguous_manifest_date_raises_an_error(write_file):
    with pytest.raises(PlenaryError, match="line 2: the date '01/02/2014' is invalid or ambiguous"):
        RecordingManifest(write_file("list.csv", "file,date\na.wav,01/02/2014\n"))


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.rttm", "SPEAKER a 1 75.0 3 <NA> <NA> Lee <NA> <NA>\nSPEAKER a 1 0.0 9 <NA> <NA> Chair <NA> <NA>\n"),
        ("a.turns.txt", "0:00 Chair\n\n[00:01:15] - Lee\n"),
        ("a.wav.turns.csv", "start;end;speaker\r\n0;75;Chair\r\n75.0;80;Lee\r\n"),
    ],
)
def test_turns_are_read_from_a_sidecar_file(write_file, file_name, content):
    recording_path = write_file(file_name, content).with_name("a.wav")
    assert read_recording_metadata(recording_path).turns == (Turn(0, "Chair"), Turn(75, "Lee"))


@pytest.mark.parametrize(
    ("content", "expected_name"),
    [
        ("time,speaker,group\n1:15,Ann Lee,PPE\n", "Ann Lee"),
        ("Group;Name;Start;End\nPPE;Lee, Ann;75,0;80,5\n", "Lee, Ann"),
        ("Zeit;Redner;Fraktion\n75,0;80,5;Lee, Ann;PPE\n", "Lee, Ann"),
        ("1:15,Ann Lee,PPE\n", "Ann Lee"),
        ('"1:15","Lee, Ann","PPE"\n', "Lee, Ann"),
        ("1:15\tLee, Ann\tPPE\n", "Lee, Ann"),
        ("1:15 | Ann Lee | PPE\n", "Ann Lee"),
        ("1:15 - Ann Lee-Ray - PPE\n", "Ann Lee-Ray"),
        ("1:15   Ann Lee    PPE\n", "Ann Lee"),
        ("1:15 Lee,  Ann\n", "Lee, Ann"),
    ],
)
def test_speaker_name_excludes_additional_columns(write_file, content, expected_name):
    recording_path = write_file("a.turns.csv", content).with_name("a.wav")
    assert read_recording_metadata(recording_path).turns == (Turn(75, expected_name),)
