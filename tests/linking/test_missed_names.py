"""The registry's names that are found without a span from the tagger."""

from datetime import date

import pytest
from marked_text import link_mentions, list_ids


@pytest.mark.parametrize(
    ("language", "text", "expected_id"),
    [
        ("en", "PiS has blocked the reform.", "organisation:law-and-justice"),
        ("fr", "Je l'ai lu sur Twitter.", "organisation:twitter"),
        ("en", "The ELTIF rules are too strict.", "legislation:european-long-term-investment-funds"),
        ("en", "We in Renew disagree.", "group:renew-europe-group"),
        ("es", "Lo propuso Podemos ayer.", "organisation:podemos"),
        ("de", "Das wollen die Grünen nicht.", "group:group-of-the-greens-european-free-alliance"),
    ],
)
def test_listed_word_is_found(language, text, expected_id):
    assert list_ids(text, language) == [expected_id]


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "Total costs are rising."),
        ("en", "THE NEXT STEP FOR FARMERS"),
        ("en", "She is the Guardian of our values."),
        ("en", "I thank Mr Ford."),
        ("en", "We emit too much CO2, says miniPiS."),
        ("es", "Es tarde. Podemos votar."),
        ("de", "Schauen Sie in den Spiegel und auf die Grüne Woche."),
        ("cs", "Je to pět procent HDP."),
    ],
)
def test_other_use_of_a_listed_word_is_not_a_mention(language, text):
    assert list_ids(text, language) == []


def test_span_of_the_tagger_takes_precedence():
    assert [mention.text for mention in link_mentions("We met [Anna Ford PER].")] == ["Anna Ford"]


def test_name_is_found_only_in_its_years():
    assert [len(list_ids("We back STEP now.", date=date(year, 5, 5))) for year in (2005, 2024)] == [0, 1]
