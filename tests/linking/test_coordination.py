import pytest

from tests.marked_text import link_mentions, list_ids, map_ids_by_text


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("en", "Trade with North and [South America LOC] grew.", ["region:north-america", "region:south-america"]),
        ("en", "Both [South and North Korea LOC] agreed.", ["country:KR", "country:KP"]),
        ("de", "Wir fahren nach Süd- oder [Nordkorea LOC].", ["country:KR", "country:KP"]),
        ("el", "Μιλούν η Νότια και η [Βόρεια Κορέα LOC].", ["country:KR", "country:KP"]),
        ("fr", "Ni la [Corée du Sud LOC] et du Nord ne signent.", ["country:KR", "country:KP"]),
        (
            "en",
            "Read the [Nice LOC] and [Lisbon Treaties MISC].",
            ["treaty:treaty-of-nice", "treaty:treaty-of-lisbon"],
        ),
        (
            "en",
            "They ignore the [Digital Markets and Digital Services Acts MISC].",
            ["legislation:digital-markets-act", "legislation:digital-services-act"],
        ),
        ("en", "We asked [Pfizer and Gazprom ORG].", ["organisation:pfizer", "organisation:gazprom"]),
    ],
)
def test_both_coordinated_names_are_linked(language, text, expected):
    assert list_ids(text, language) == expected


def test_complete_first_name_keeps_its_link():
    assert map_ids_by_text("We compare [India LOC] and [Pacific Ocean LOC] trade.")["India"] == "country:IN"


@pytest.mark.parametrize("name", ["Bosnia and Herzegovina LOC", "Quillon and Marrow ORG"])
def test_single_name_with_conjunction_is_not_split(name):
    assert len(link_mentions(f"We visited [{name}] twice.")) == 1
