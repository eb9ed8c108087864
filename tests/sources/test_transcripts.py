"""Tests of the readers for external transcripts."""

import json

import pytest

from ner.errors import PlenaryError
from ner.records import Word
from ner.sources import formats
from ner.sources.transcripts import read_transcript


def test_transcript_may_have_several_text_columns(write_file):
    path = write_file("a.csv", '\tstart_seconds\tend_seconds\ttext_with\ttext_without\n0\t1.5\t9\tsay "yes\tsay no\n')
    [segment] = read_transcript(path)["text_with"]
    assert segment.words == (Word("say", 1.5, 9), Word('"yes', 1.5, 9))
    assert list(read_transcript(path, "Text without")) == ["text_without"]


def build_whisperx_segment(start, end, speaker, text):
    words = [{"word": word, "start": start, "end": end, "speaker": speaker} for word in text.split()]
    return {"start": start, "end": end, "text": f" {text}", "words": words, "speaker": speaker}


EXPECTED_CUES = [(1.0, 4.5, "Ann Lee", "Frontex has left."), (61.0, 63.25, "Bo Smith", "It has indeed.")]
TRANSCRIPTS_BY_FILE_NAME = {
    "a.srt": "1\r\n00:00:01,000 --> 00:00:04,500\r\n[Ann Lee]: Frontex\r\n<i>has</i> left.\r\n\r\n"
    "2\r\n00:01:01,000 --> 00:01:03,250\r\n[Bo Smith]: It has indeed.\r\n",
    "a.vtt": "WEBVTT\n\nNOTE by us\n\n00:01.000 --> 00:04.500 align:start\n<v Ann\xa0Lee>Frontex has left.</v>\n\n"
    "two\n01:01.000 --> 01:03.250\n<v.loud Bo Smith>It has indeed.\n",
    "zoom.vtt": "WEBVTT\n\n1\n00:00:01.000 --> 00:00:04.500\nAnn Lee: Frontex has left.\n\n"
    "2\n00:01:01.000 --> 00:01:03.250\nBo Smith: It has indeed.\n",
    "milliseconds.tsv": "start\tend\tspeaker\ttext\n1000\t4500\tAnn Lee\tFrontex has left.\n"
    "61000\t63250\tBo Smith\tIt has indeed.\n",
    "a.csv": "start,end,speaker,text\n1,4.5,Ann Lee,Frontex has left.\n1:01,1:03.25,Bo Smith,It has indeed.\n",
    "a.json": json.dumps({"segments": [build_whisperx_segment(*cue) for cue in EXPECTED_CUES], "language": "en"}),
}


@pytest.mark.parametrize("file_name", TRANSCRIPTS_BY_FILE_NAME)
def test_all_formats_yield_the_same_segments(write_file, file_name):
    path = write_file(file_name, TRANSCRIPTS_BY_FILE_NAME[file_name])
    assert formats.detect_kind(path, {}) == formats.TRANSCRIPT_KIND
    [segments] = read_transcript(path).values()
    cues = [
        (segment.start, segment.end, segment.speaker, " ".join(word.text for word in segment.words))
        for segment in segments
    ]
    assert cues == EXPECTED_CUES


@pytest.mark.parametrize(
    ("file_name", "content", "expected_error"),
    [
        ("a.srt", "1\n00:00:01,000 --> soon\nYes.\n", "line 2: expected times"),
        ("a.json", '{"segments": [{"start": null, "end": 1, "text": "Yes."}]}', "each segment requires start"),
    ],
)
def test_invalid_transcript_raises_an_error_with_the_cause(write_file, file_name, content, expected_error):
    with pytest.raises(PlenaryError, match=expected_error):
        read_transcript(write_file(file_name, content))
