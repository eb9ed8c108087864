"""Noise removal, column selection and speaker identification, tested through `plenary tag` on CSV transcripts."""

import json

import pytest

UNFORMATTED_TEXT = (
    "we have asked the european commission to write to russia about the rights of the people who live there"
)
FORMATTED_TEXT = "We have asked the European Commission to write to Russia."
REPLY_TEXT = "We do not agree with this at all."


@pytest.fixture
def tag_rows(write_file, run_plenary):
    def tag_rows(*rows, header="speaker,text"):
        lines = (f'{10 * index},{10 * index + 9},{row[0]},"{row[1]}"\n' for index, row in enumerate(rows))
        return json.loads(run_plenary("tag", write_file("a.csv", f"start,end,{header}\n{''.join(lines)}")))

    return tag_rows


def get_speakers(result):
    return [segment["speaker"] for segment in result["segments"]]


def get_mention_texts(result):
    return [entity["text"] for entity in result["entities"]]


@pytest.mark.parametrize(
    ("noise", "text"),
    [
        ("EU ar EU de de EU ka EU te EU", UNFORMATTED_TEXT),
        ("NATO, NATO, NATO, NATO, NATO, NATO, NATO.", FORMATTED_TEXT),
        ("Subtitles by the Amara.org community", FORMATTED_TEXT),
    ],
)
def test_noise_is_counted_and_has_no_mentions(tag_rows, noise, text):
    result = tag_rows(("A", text), ("A", noise), ("A", text))
    assert get_mention_texts(result) == ["European Commission", "Russia"] * 2
    assert result["segments"][0]["noise_words"] == pytest.approx(len(noise.split()), abs=1)
    assert noise in result["raw_text"]


def test_isolated_recognition_errors_are_not_noise(tag_rows):
    result = tag_rows(("A", f"er we have to deal with ha problem of te banks in germany {UNFORMATTED_TEXT}"))
    assert result["segments"][0]["noise_words"] == 0


@pytest.mark.parametrize("noise", ["EU ar EU de de EU ka EU te EU", "el il ka"])
def test_least_noisy_column_is_selected_and_logged(tag_rows, caplog, noise):
    result = tag_rows((f"{UNFORMATTED_TEXT} {noise}", UNFORMATTED_TEXT), header="text_with_hotwords,text_without")
    assert result["raw_text"] == UNFORMATTED_TEXT
    assert "is read from its column 'text_without'" in caplog.text


def test_garbled_transcript_keeps_only_known_names(tag_rows):
    garbled_text = " and then we have the ".join(f"zq{first}xk{second}vv" for first in "aeiou" for second in "aeio")
    row = ("A", f"thank you mr dikerkov {UNFORMATTED_TEXT}")
    assert get_mention_texts(tag_rows(row)) == ["Dikerkov", "European Commission", "Russia"]
    assert get_mention_texts(tag_rows(row, ("A", garbled_text))) == ["European Commission", "Russia"]


@pytest.mark.parametrize(
    ("announcement", "expected_speaker"),
    [
        ("Thank you, Mr Smith. I give the floor to Mrs Lee.", "Lee"),
        ("Mrs Lee, you have the floor for two minutes.", "Lee"),
        ("Vielen Dank, Herr Smith. Das Wort hat nun Frau Lee.", "Lee"),
        ("Merci beaucoup. Je donne maintenant la parole à Madame Lee.", "Lee"),
        ("We have all read the report by Mrs Lee.", "SPEAKER_01"),
        ("Thank you, Mrs Lee.", "SPEAKER_01"),
        ("Thank you, Mrs Lee. I now give the floor to the Commission.", "SPEAKER_01"),
    ],
)
def test_announcement_names_the_next_speaker_in_all_turns(tag_rows, announcement, expected_speaker):
    reply, question = ("SPEAKER_01", REPLY_TEXT), ("SPEAKER_00", "Is that all that you will say?")
    result = tag_rows(("SPEAKER_00", announcement), reply, question, reply)
    assert get_speakers(result) == ["SPEAKER_00", expected_speaker] * 2


def test_conflicting_announcements_name_only_the_announced_turns(tag_rows):
    reply, question = ("2", REPLY_TEXT), ("1", "Does anybody else want to speak?")
    announcements = [("1", f"I give the floor to Mrs {name}.") for name in ("Lee", "Smith")]
    result = tag_rows(announcements[0], reply, announcements[1], reply, question, reply)
    assert get_speakers(result)[1::2] == ["Lee", "Smith", "2"]


def test_speakers_file_overrides_announcements(tag_rows, write_file):
    write_file("a.speakers.csv", "speaker,name\n2.0,Bo Smith\n")
    result = tag_rows(("Speaker 1", "I give the floor to Mrs Lee."), ("Speaker 2", REPLY_TEXT))
    assert get_speakers(result) == ["Speaker 1", "Bo Smith"]
