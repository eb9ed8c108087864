"""Tests of language detection, with both detector libraries."""

import pytest

from ner.languages import OFFICIAL_LANGUAGES
from ner.text.language_detection import detect_language, detect_with_langid

SENTENCE_BY_LANGUAGE = {
    "bg": "Господин председател, трябва да помогнем на хората в нашите села още тази година.",
    "cs": "Pane předsedající, musíme ještě letos pomoci lidem v našich vesnicích.",
    "da": "Hr. formand, vi er nødt til at hjælpe folk i vores landsbyer allerede i år.",
    "de": "Herr Präsident, wir müssen den Menschen in unseren Dörfern noch in diesem Jahr helfen.",
    "el": "Κύριε Πρόεδρε, πρέπει να βοηθήσουμε τους ανθρώπους στα χωριά μας φέτος.",
    "en": "Mr President, we have to help the people in our villages this year.",
    "es": "Señor Presidente, tenemos que ayudar a la gente de nuestros pueblos este mismo año.",
    "et": "Austatud juhataja, me peame oma külade inimesi aitama juba sel aastal.",
    "fi": "Arvoisa puhemies, meidän on autettava kyliemme ihmisiä jo tänä vuonna.",
    "fr": "Monsieur le Président, nous devons aider les habitants de nos villages dès cette année.",
    "ga": "A Uachtaráin, caithfimid cabhrú leis na daoine inár sráidbhailte i mbliana.",
    "hr": "Gospodine predsjedniče, moramo pomoći ljudima u našim selima već ove godine, tijekom siječnja.",
    "hu": "Elnök úr, még ebben az évben segítenünk kell a falvainkban élő embereknek.",
    "it": "Signor Presidente, dobbiamo aiutare le persone dei nostri villaggi già quest'anno.",
    "lt": "Pone Pirmininke, jau šiais metais turime padėti mūsų kaimų žmonėms.",
    "lv": "Priekšsēdētāja kungs, mums jau šogad ir jāpalīdz cilvēkiem mūsu ciemos.",
    "mt": "Sur President, irridu ngħinu lin-nies fl-irħula tagħna din is-sena stess.",
    "nl": "Mijnheer de Voorzitter, wij moeten de mensen in onze dorpen dit jaar nog helpen.",
    "pl": "Panie Przewodniczący, musimy pomóc ludziom w naszych wsiach jeszcze w tym roku.",
    "pt": "Senhor Presidente, temos de ajudar as pessoas das nossas aldeias ainda este ano.",
    "ro": "Domnule președinte, trebuie să ajutăm oamenii din satele noastre chiar în acest an.",
    "sk": "Pán predsedajúci, musíme pomôcť ľuďom v našich dedinách ešte v tomto roku.",
    "sl": "Gospod predsednik, ljudem v naših vaseh moramo pomagati že letos.",
    "sv": "Herr talman, vi måste hjälpa människorna i våra byar redan i år.",
}


@pytest.fixture(autouse=True, params=["default", "langid"])
def select_detector(request, monkeypatch):
    if request.param == "langid":
        monkeypatch.setattr("ner.text.language_detection.run_detector", detect_with_langid)


@pytest.mark.parametrize("language", OFFICIAL_LANGUAGES)
def test_every_official_language_is_distinguished_from_english(language):
    assert (detect_language(SENTENCE_BY_LANGUAGE[language]) == "en") == (language == "en")


@pytest.mark.parametrize("language", ["mt", "ga"])
def test_languages_without_a_langdetect_profile_are_detected(language):
    assert detect_language(SENTENCE_BY_LANGUAGE[language]) == language


@pytest.mark.parametrize("text", ["Bravo, Mario", "THE DEBATE IS CLOSED", "No."])
def test_detection_of_short_text_is_deterministic(text):
    assert len({detect_language(text) for _ in range(100)}) == 1


@pytest.mark.parametrize("text", ["", "814490", "…"])
def test_text_without_letters_is_undetermined(text):
    assert detect_language(text) == "und"


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("L'Europe a dû faire face à la crise.", "fr"),
        ("O sistema de radar é o mais conhecido.", "pt"),
        ("Mr de Castro, please.", "en"),
    ],
)
def test_stop_words_override_a_false_english_result(text, language, monkeypatch):
    monkeypatch.setattr("ner.text.language_detection.run_detector", lambda *_, **__: ("en", True))
    assert detect_language(text) == language


@pytest.mark.parametrize("languages", ["en de de de de", "de de en de de", "de de de de en", "de de de de de"])
def test_long_text_has_the_language_of_most_of_its_paragraphs(languages):
    paragraphs = [" ".join([SENTENCE_BY_LANGUAGE[language]] * 4) for language in languages.split()]
    assert detect_language("\n".join(paragraphs)) == "de"


def test_control_characters_are_ignored():
    assert detect_language(SENTENCE_BY_LANGUAGE["en"].replace(" ", "\x85 ", 1)) == "en"


def test_language_of_repetitive_text_is_detected():
    assert detect_language("The honourable Member is right. " * 99) == "en"
