"""Precedence between tagger spans, dictionary labels and citations."""

import pytest
from marked_text import link_mentions, map_ids_by_text

from ner.annotation.merging import merge_spans_and_labels
from ner.records import Label, Span

TAGGER_TYPES = ("LOC", "MISC", "ORG", "PER")


def merge_names(text, span_types, label_types, *, is_doubtful=False):
    """Merge the names in `span_types` and `label_types`, and return each mention as "text/type/found_by"."""

    def find_bounds(name):
        return text.index(name), text.index(name) + len(name)

    spans = [Span(*find_bounds(name), type_, 0.9) for name, type_ in span_types.items()]
    labels = [
        Label(*find_bounds(name), tuple(types.split()), doubtful=is_doubtful) for name, types in label_types.items()
    ]
    mentions = merge_spans_and_labels(text, spans, labels, TAGGER_TYPES)
    return [f"{mention.text}/{mention.type}/{mention.found_by}" for mention in mentions]


@pytest.mark.parametrize(
    ("text", "span_types", "label_types", "expected"),
    [
        ("Bank of France", {"Bank of France": "ORG"}, {"France": "LOC"}, ["Bank of France/ORG/tagger"]),
        (
            "EU-Russia",
            {"EU-Russia": "MISC"},
            {"EU": "ORG", "Russia": "LOC"},
            ["EU/ORG/dictionary", "Russia/LOC/dictionary"],
        ),
        ("Mr France", {"France": "PER"}, {"France": "LOC"}, ["France/PER/tagger"]),
        ("to Jordan", {"Jordan": "PER"}, {"Jordan": "LOC PER"}, ["Jordan/PER/both"]),
        ("Lisbon Treaty", {"Lisbon": "LOC"}, {"Lisbon Treaty": "MISC"}, ["Lisbon Treaty/MISC/dictionary"]),
        ("Nord Stream II", {"Nord Stream II": "ORG"}, {"Nord Stream": "PROJECT"}, ["Nord Stream/PROJECT/dictionary"]),
        ("Directive 2006/123/EC", {"EC": "ORG"}, {"EC": "ORG"}, ["Directive 2006/123/EC/MISC/citation"]),
    ],
)
def test_overlaps_are_resolved_by_precedence(text, span_types, label_types, expected):
    assert merge_names(text, span_types, label_types) == expected


def test_a_doubtful_label_requires_a_confirming_span():
    assert merge_names("a turkey", {}, {"turkey": "LOC"}, is_doubtful=True) == []
    assert merge_names("in turkey", {"turkey": "LOC"}, {"turkey": "LOC"}, is_doubtful=True) == ["turkey/LOC/both"]


def test_a_stem_match_requires_a_span_of_the_same_type():
    assert map_ids_by_text("Ez történt Paraguayban is.", "hu") == {}
    assert map_ids_by_text("Ez történt [Paraguayban PER] is.", "hu") == {"Paraguayban": None}


@pytest.mark.parametrize("text", ["[EU-Russia MISC] relations are poor.", "We prepared the [EU-Russia Summit MISC]."])
def test_a_hyphenated_pair_yields_two_mentions(text):
    assert map_ids_by_text(text) == {"EU": "institution:european-union", "Russia": "country:RU"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("WHO WILL GIVE US OUR MONEY BACK?", []),
        ("They shouted: GIVE US BACK our money.", []),
        ("THE WHO WARNED THE US TODAY", ["WHO", "US"]),
        ("New US tariffs defy WHO advice.", ["US", "WHO"]),
    ],
)
def test_a_stop_word_in_uppercase_text_is_not_an_acronym(text, expected):
    assert [mention.text for mention in link_mentions(text)] == expected
