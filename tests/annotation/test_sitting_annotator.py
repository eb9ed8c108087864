"""The warehouse rows for a sitting."""

from dataclasses import replace

import pytest

from ner.annotation.sitting_annotator import SittingAnnotator, SpeechToAnnotate

SPEECH_TEXT = "We saw France and Acme Ltd. Trading there. Spain left."
STORED_SPANS = {"starts": [18], "ends": [35], "types": ["ORG"], "scores": [0.9], "model_id": "earlier"}


@pytest.fixture
def rows(annotator):
    guarded_annotator = replace(annotator, load_tagger=lambda *_: pytest.fail("a network was loaded"))
    speech = SpeechToAnnotate("s", None, None, SPEECH_TEXT, None, True, True, STORED_SPANS)
    return SittingAnnotator(guarded_annotator, {}, [], {}, {"en": "1"}, "run-1").build_rows("", "en", [speech])


def test_stored_spans_keep_their_model_id_and_are_not_written_again(rows):
    assert [row["model_id"] for row in rows["mentions"]] == ["earlier"] * 3
    assert not rows["model_spans"]


def test_a_full_stop_inside_a_mention_ends_no_sentence(rows):
    bounds = [(row["text"], row["sentence_start"], row["sentence_end"]) for row in rows["mentions"]]
    assert bounds == [("France", 0, 42), ("Acme Ltd. Trading", 0, 42), ("Spain", 43, 54)]


def test_linked_by_is_null_without_an_id(rows):
    assert [row["linked_by"] for row in rows["mentions"]] == ["dictionary", None, "dictionary"]
