"""Speeches whose paragraphs are in several languages."""

from dataclasses import replace

import pytest

import ner
from ner.annotation.passages import split_by_language
from ner.annotation.sitting_annotator import SittingAnnotator, SpeechToAnnotate
from ner.tagger.loading import Model

FIRST_PARAGRAPH = "Madam President, I thank Josep Borrell for what he has said about the talks held with Canada."
FRENCH_PARAGRAPH = "Je me suis engagé dans ces travaux avec les États-Unis, et la Hongrie doit respecter leur résultat."
SLOVENE_PARAGRAPH = "Zato Evropska komisija pričakuje, da bo Slovenija to reformo izvedla še pred koncem leta."
LAST_PARAGRAPH = "That is why I ask the Council to act now, and I hope that Mr Borrell will be able to agree with this."
SPEECH_TEXT = "\n".join([FIRST_PARAGRAPH, FRENCH_PARAGRAPH, SLOVENE_PARAGRAPH, LAST_PARAGRAPH])
EXPECTED_LINKS = [
    ("Josep Borrell", "Josep Borrell"),
    ("Canada", "Canada"),
    ("États-Unis", "United States"),
    ("Hongrie", "Hungary"),
    ("Evropska komisija", "European Commission"),
    ("Slovenija", "Slovenia"),
    ("Council", "Council of the European Union"),
    ("Borrell", "Josep Borrell"),
]


def build_rows(annotator, stored_spans):
    speech = SpeechToAnnotate("s", None, None, SPEECH_TEXT, None, True, True, stored_spans)
    return SittingAnnotator(annotator, {}, [], {"en": "model"}, {"en": "1"}, "run-1").build_rows("", "en", [speech])


def test_each_paragraph_is_tagged_in_its_language(annotator):
    [_, mentions] = annotator.tag([LAST_PARAGRAPH, SPEECH_TEXT], "en")
    assert [(SPEECH_TEXT[mention.start : mention.end], mention.entity_name) for mention in mentions] == EXPECTED_LINKS
    assert mentions.language == "en"


def test_stored_spans_yield_the_same_rows_as_the_network(annotator):
    expected = build_rows(annotator, None)
    assert [(row["text"], row["entity_name"]) for row in expected["mentions"]] == EXPECTED_LINKS
    guarded_annotator = replace(annotator, load_tagger=lambda *_: pytest.fail("a network was loaded"))
    actual = build_rows(guarded_annotator, *expected["model_spans"])
    assert (actual["mentions"], actual["labels"]) == (expected["mentions"], expected["labels"])


@pytest.mark.parametrize(
    ("language", "paragraph"),
    [
        ("hr", "Bosni i Hercegovini je svakako mjesto u Europskoj uniji, i svaki pomak na tom putu treba pozdraviti."),
        ("fr", "Intimidation, diffamation en ligne, emprisonnements, tortures, disparitions, assassinats."),
        ("de", "No farmers, no food."),
    ],
)
def test_an_ambiguous_or_short_paragraph_keeps_the_main_language(language, paragraph):
    text = f"{paragraph}\n{paragraph}"
    [passages] = split_by_language([text], language)
    assert (passages.language, passages.texts) == (language, [text])


def test_a_single_paragraph_keeps_the_requested_language():
    assert [
        passages.language for passages in split_by_language([FRENCH_PARAGRAPH, f"{FRENCH_PARAGRAPH}\r\n"], "en")
    ] == ["en"]


def test_the_multilingual_model_can_be_selected_for_english():
    multilingual_model = Model.get_bundled("fr")
    [(annotator, _)] = ner.load({"en": multilingual_model.directory}).split_passages([SPEECH_TEXT], "en")
    assert annotator.select_model("en") == multilingual_model


def test_a_user_model_tags_whole_texts_in_its_language_and_no_other_text(annotator):
    english_model, multilingual_model = (Model.get_bundled(language).directory for language in ("en", "fr"))
    [(_, passages)] = ner.load({"en": multilingual_model}).split_passages([SPEECH_TEXT], "en")
    assert passages.texts == [SPEECH_TEXT]
    assert ner.load({"fr": english_model}).tag([SPEECH_TEXT], "en") == annotator.tag([SPEECH_TEXT], "en")
