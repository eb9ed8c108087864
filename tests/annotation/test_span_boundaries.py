"""Trimming and extension of tagger spans."""

import pytest
from marked_text import link_mentions


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "[Mr Lee PER]", ["Lee"]),
        ("en", "[Lee PER]-[Smith PER]", ["Lee-Smith"]),
        ("en", "[George W PER]. [Bush PER]", ["George W. Bush"]),
        ("en", "by J.-C. [Juncker PER]", ["J.-C. Juncker"]),
        ("en", "the USA. [Biden PER]", ["USA", "Biden"]),
        ("en", "Mrs de [Palacio PER]", ["de Palacio"]),
        ("en", "rapport de [Palacio PER]", ["Palacio"]),
        ("en", "[Ursula PER] von der [Leyen PER]", ["Ursula von der Leyen"]),
        ("en", "[Omar PER] al-[Bashir PER]", ["Omar al-Bashir"]),
        ("en", "dass [Putin PER] [Biden PER] traf", ["Putin", "Biden"]),
        ("de", "Danke, Frau von der [Leyen PER].", ["von der Leyen"]),
        ("ga", "Labhair Seán Ó [Briain PER] inné", ["Ó Briain"]),
    ],
)
def test_a_person_span_includes_initials_and_particles_but_no_title(language, text, expected):
    assert [mention.text for mention in link_mentions(text, language)] == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "[- Red Fund of the ORG]", ["Red Fund"]),
        ("en", "[Acme\nGlobex ORG]", ["Acme", "Globex"]),
        ("en", "After [COVID ORG]-19 came [Fit MISC] for 55 and [COP MISC]-26.", ["COVID-19", "Fit for 55", "COP-26"]),
        ("en", "The Centre [for Widget Studies ORG] agrees.", ["Widget Studies"]),
        ("en", "They fund the [Project “Blue Owl MISC]” now.", ["Project “Blue Owl”"]),
        ("en", "They fund the [Owl Project “ MISC]Blue”.", ["Owl Project"]),
        ("fr", "la [Charte sociale de l' MISC]an 2000", ["Charte sociale"]),
        ("it", "il [Patto verde dell MISC]'anno", ["Patto verde"]),
    ],
)
def test_connectors_punctuation_and_numbers_adjust_a_span(language, text, expected):
    assert [mention.text for mention in link_mentions(text, language)] == expected


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "The [Treaty MISC] says so in [Article MISC] 5."),
        ("en", "Thank you, [Mr. PER] Chairman."),
        ("de", "Die [Verordnung MISC] gilt."),
    ],
)
def test_a_generic_noun_or_a_title_is_dropped(language, text):
    assert link_mentions(text, language) == []
