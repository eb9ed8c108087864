"""Spans that contain the name of a registry person, and common words that a tagger misclassifies as names."""

from datetime import date

import pytest
from marked_text import link_mentions, map_ids_by_text

BARROSO_COMMISSION = {"Barroso": "José Manuel Barroso", "Commission": "European Commission"}


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "The [Barroso Commission ORG] refused.", BARROSO_COMMISSION),
        ("fr", "La [Commission Barroso ORG] a refusé.", BARROSO_COMMISSION),
        ("sv", "Stoppa [Putinregimen PER] nu.", {"Putin": "Vladimir Putin"}),
        ("de", "Das [Putin-Regime MISC] lügt.", {"Putin": "Vladimir Putin"}),
    ],
)
def test_a_compound_is_split_into_linked_parts(language, text, expected):
    mentions = link_mentions(text, language)
    assert {mention.text: mention.entity_name for mention in mentions} == expected
    assert all(mention.entity_id for mention in mentions)


def test_a_title_distinguishes_a_person_from_a_language():
    [mention] = link_mentions("I thank Commissioner [Breton MISC].", date=date(2022, 1, 1))
    assert (mention.type, mention.entity_name) == ("PER", "Thierry Breton")


def test_a_cabinet_numeral_is_stripped_and_a_regnal_numeral_is_kept():
    ids = map_ids_by_text("Het kabinet [Rutte III PER] ontving [Charles III PER].", "nl", date=date(2022, 3, 1))
    assert list(ids) == ["Rutte", "Charles III"]
    assert ids["Rutte"] == "person:mark-rutte"


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Das gilt [landesweit MISC].", []),
        ("fr", "La [commission ORG] compétente a voté.", []),
        ("de", "wir trafen [okonkwo PER]", ["okonkwo"]),
        ("pl", "[Zamykam PER 0.6] debatę. [Okonkwo PER 0.9] czeka.", ["Okonkwo"]),
        ("en", "I thank [Zorvia ORG]. [Je ORG] vous remercie. [Und ORG] danke.", ["Zorvia"]),
    ],
)
def test_lowercase_and_sentence_initial_common_words_are_dropped(language, text, expected):
    assert map_ids_by_text(text, language) == dict.fromkeys(expected)
