"""Test the bundled grammars through the functions that use them."""

import pytest

from ner.annotation.citations import find_citations
from ner.languages import OFFICIAL_LANGUAGES, Language, load_word_factors
from ner.languages.language import LANGUAGES_DIRECTORY
from ner.records import Speech
from ner.speeches import proceedings
from ner.speeches.normalization import build_speech_row
from ner.speeches.primary_versions import SpeechVersion, select_primary_ids
from ner.speeches.roster import Roster
from ner.text.cleaning import clean_text
from ner.text.language_detection import detect_language


def build_row(text, **fields):
    return build_speech_row(Speech(speech_id="s", edition="s", source="test", text=text, **fields), Roster())


@pytest.mark.parametrize("code", OFFICIAL_LANGUAGES)
def test_official_language_has_valid_patterns_and_a_word_factor(code):
    language = Language.from_code(code)
    assert clean_text("(Applause) Text. (X)", language).stage_directions == ["Applause"]
    assert find_citations("1/2", language) == []
    assert 0.8 < load_word_factors()[code] < 1.6


def test_language_directories_contain_only_grammar_files():
    assert {path.name for path in LANGUAGES_DIRECTORY.glob("*/*.toml")} == {"language.toml", "derivation.toml"}


def test_word_factor_is_high_for_finnish_and_one_for_english():
    assert load_word_factors()["fi"] > 1.3
    assert load_word_factors()["en"] == 1


@pytest.mark.parametrize(
    ("heading", "expected_role"),
    [
        ("membre de la Commission", "commission"),
        ("Członek Komisji", "commission"),
        ("vicepresidente de la Comisión / alto representante de la Unión", "commission"),
        ("Presidente em exercício do Conselho", "council"),
        ("Raportor pentru aviz, Comisia pentru transport și turism", "rapporteur"),
        ("im Namen der PPE-Fraktion", "group_speaker"),
        ("président de la commission des budgets", "guest"),
    ],
)
def test_heading_determines_speaker_role(heading, expected_role):
    assert build_row("Text.", heading=heading)["speaker_role"] == expected_role


def test_german_headings_and_stage_directions_are_extracted_into_fields():
    text = "Frau Präsidentin, wir müssen den Menschen in unseren Dörfern helfen."
    row = build_row(f"Berichterstatterin. – {text} (Beifall von rechts)\n(Die Präsidentin entzieht ihr das Wort.)")
    assert (row["text"], row["speaker_role"], len(row["stage_directions"])) == (text, "rapporteur", 2)
    assert build_row(f"im Namen der S&D-Fraktion. – {text}")["speaker_group"] == "S&D"


@pytest.mark.parametrize(
    ("title", "expected_type"),
    [
        ("Explications de vote", "explanation_of_vote"),
        ("Tura pytań (Komisja)", "question_time"),
        ("Wiederaufnahme der Sitzung", "procedure"),
        ("Situația din Belarus (dezbatere)", "debate"),
    ],
)
def test_agenda_title_determines_debate_type(title, expected_type):
    assert proceedings.classify_debate_type(title, "oral") == expected_type


def test_stated_language_is_used_only_if_detection_is_inconclusive():
    assert build_row("Bravo!", stated_language="it")["language"] == "it"
    assert build_row("Bravo!", stated_language="mt")["language"] == "mt"
    assert detect_language("Wir müssen den Menschen in unseren Dörfern helfen.", ["en"]) == "de"


def test_original_version_is_primary_if_there_is_no_english_version():
    versions = [
        SpeechVersion(f"s@{language}", "s", "europarl", language, 10, is_translation, False, "")
        for language, is_translation in (("de", True), ("pl", None), ("fr", True))
    ]
    assert select_primary_ids(versions, has_date=True) == {"s@pl"}
