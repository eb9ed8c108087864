import re

import pytest

from ner import kb
from ner.dictionary.derivation import DerivationMatcher
from ner.kb.loading import DATA_DIRECTORY
from ner.languages import OFFICIAL_LANGUAGES, Language
from ner.languages.language import read_toml
from tests.marked_text import link_mentions, list_ids, map_ids_by_text

UNION_ID = "institution:european-union"
# An inflected or prefixed adjective for Russia, and a form for another place, in each language.
DEMONYMS = {
    "bg": "проруските:RU нигерийското:NG",
    "cs": "protiruskými:RU Arménům:AM",
    "da": "prorussiske:RU cubanerne:CU",
    "de": "russischsprachigen:RU nordkoreanischem:KP",
    "el": "φιλορωσικών:RU Αφγανούς:AF",
    "en": "Russo:RU Crimean:crimean",
    "es": "prorrusas:RU ugandeses:UG",
    "et": "venelastele:RU itaallased:IT",
    "fi": "venäläisille:RU iranilaisten:IR",
    "fr": "prorusses:RU sud-coréennes:KR",
    "ga": "Rúiseacha:RU Palaistíneach:PS",
    "hr": "proruskoga:RU Crnogorcima:CS",
    "hu": "oroszbarát:RU dél-afrikaiakkal:ZA",
    "it": "antirusso:RU latinoamericane:latin-american",
    "lt": "rusiškais:RU ukrainiečiams:UA",
    "lv": "prokrieviskā:RU armēņiem:AM",
    "mt": "Russu:RU Libjani:LY",
    "nl": "Russischtalige:RU Catalaanse:catalan",
    "pl": "antyrosyjskimi:RU Afgańczykom:AF",
    "pt": "antirrussas:RU moçambicanos:MZ",
    "ro": "rușilor:RU sirienii:SY",
    "sk": "proruskému:RU juhoafrickou:ZA",
    "sl": "proruskimi:RU katalonskega:catalan",
    "sv": "ryskt:RU palestiniernas:PS",
}


@pytest.mark.parametrize("code", OFFICIAL_LANGUAGES)
def test_demonyms_are_linked_without_a_span(code):
    expected = dict(pair.replace(":", ":nationality:").split(":", 1) for pair in DEMONYMS[code].split())
    assert map_ids_by_text(f"X: {', '.join(expected)}.", code) == expected


@pytest.mark.parametrize("code", OFFICIAL_LANGUAGES)
def test_irregular_stems_refer_to_existing_entities(code):
    assert read_toml(DATA_DIRECTORY / "demonyms" / f"{code}.toml").keys() <= kb.load_entities().keys()


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("cs", "růst cesta"),
        ("pl", "część pole"),
        ("hu", "irányelv Kínálat lettek"),
        ("de", "Kriminalität Budgetplan Krimiserie"),
        ("nl", "groener"),
    ],
)
def test_common_words_are_not_derived_words(code, words):
    assert list_ids(f"X: {words}.", code) == []


def test_language_without_derivation_rules_has_no_demonyms():
    assert not DerivationMatcher(Language.from_code("uk")).is_demonym("Russians")


@pytest.mark.parametrize(
    ("code", "text", "expected"),
    [
        ("de", "Die Chinastrategie und der [Syrienkrieg MISC].", ["country:CN", "country:SY"]),
        ("de", "Vor der Europawahl.", ["nationality:european"]),
        ("pl", "Tak uważa [czeski rząd ORG].", ["nationality:CZ"]),
        ("hr", "Bez [europskih fondova MISC 0.6] nema rasta.", ["nationality:european"]),
        ("de", "Aus außereuropäischen Häfen.", [None]),
        ("en", "We need non-Russian gas, not anti-Russian slogans.", [None, "nationality:RU"]),
        ("en", "I will switch to German now, for German farmers.", [None, "nationality:DE"]),
        ("da", "Vi mangler en Tyrkietaftale.", ["country:TR"]),
        ("sv", "Efter vår Natoansökan.", ["organisation:nato"]),
        ("hu", "Ez [Európa-ellenes MISC].", ["region:europe"]),
        ("de", "Das sagt die [EU-Kommission ORG].", ["institution:european-commission"]),
        ("fi", "Tämä on Euroopan etu, ja puhun Euroopan puolesta.", ["nationality:european", "region:europe"]),
        ("pl", "Atak [Rosji na Ukrainę LOC] trwa.", ["country:RU", "country:UA"]),
        ("et", "See on Venemaa Ukraina sõda.", ["country:RU", "country:UA"]),
        ("fr", "En [Turquie orientale LOC].", ["country:TR"]),
        ("en", "We reject a [United States of Europe LOC].", [None]),
        ("el", "Η [Eλλάδα LOC] και η EE.", ["country:GR", UNION_ID]),
        ("bg", "За EC и Cърбия.", [UNION_ID, "country:RS"]),
    ],
)
def test_name_inside_a_longer_word_or_phrase_is_linked(code, text, expected):
    assert list_ids(text, code) == expected


def test_surname_with_the_form_of_a_demonym_stays_a_person():
    assert [mention.type for mention in link_mentions("Parla [Cubano PER].", "it")] == ["PER"]


def test_name_with_a_ligature_keeps_its_offsets():
    [mention] = link_mentions("The [Paciﬁc Ocean LOC] warms.")
    assert (mention.start, mention.end, mention.entity_id) == (4, 16, "region:pacific-ocean")


@pytest.mark.parametrize(
    ("code", "text"),
    [
        ("cs", "Leží v [Polské nížině LOC]."),
        ("cs", "Plují pod [Islandskou plošinou LOC]."),
        ("en", "The [Hungarian Slovaks MISC] voted."),
        ("lv", "[Eiropas ozols MISC]"),
    ],
)
def test_proper_name_is_not_reduced_to_its_adjective(code, text):
    assert [mention.text for mention in link_mentions(text, code)] == re.findall(r"\[(.+) [A-Z]+]", text)


@pytest.mark.parametrize(("code", "word"), [("en", "Dominican"), ("es", "dominicana"), ("pl", "dominikański")])
def test_dominican_counts_for_the_republic_and_not_for_dominica(code, word):
    assert [mention.entity_id for mention in link_mentions(f"A {word} port.", code)] == ["nationality:DO"]


@pytest.mark.parametrize(
    ("code", "name", "expected_id"),
    [("en", "North-Eastern Nigeria", "country:NG"), ("de", "Südlibanon", "country:LB"), ("en", "South Zorbia", None)],
)
def test_part_of_a_country_counts_for_that_country(code, name, expected_id):
    assert [mention.entity_id for mention in link_mentions(f"In [{name} LOC].", code)] == [expected_id]
