"""Test dictionary matching and the selection of labels."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ner.annotation.citations import find_citations
from ner.annotation.speaker_dictionary import build_speaker_dictionary
from ner.dictionary.abbreviations import extract_defined_abbreviations
from ner.dictionary.bundled import load_core_dictionary
from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.labelling import Labeller
from ner.text.tokens import tokenize_texts


def build_dictionary(*names, type_="ORG"):
    return Dictionary.from_entries(Entry(name, type_, "test", entity_id=name) for name in names)


def label_text(text, *dictionaries, **options):
    return Labeller.from_dictionaries(*dictionaries, **options).label(tokenize_texts([text]))[0]


def find_names(text, *dictionaries, **options):
    return [text[label.start : label.end] for label in label_text(text, *dictionaries, **options)]


@given(
    st.sets(st.lists(st.sampled_from(["Xa", "Xb", "Xc"]), min_size=1, max_size=3).map(tuple), min_size=1),
    st.lists(st.sampled_from(["Xa", "Xb", "Xc", "Xab"]), max_size=12),
)
def test_matching_is_leftmost_longest_on_whole_words(entries, words):
    expected, index = [], 0
    while index < len(words):
        matches = [entry for entry in entries if tuple(words[index : index + len(entry)]) == entry]
        expected += [" ".join(max(matches, key=len))] if matches else []
        index += max(map(len, matches), default=1)
    assert find_names(" ".join(words), build_dictionary(*map(" ".join, entries))) == expected


def test_name_matches_exactly_or_in_upper_case():
    assert find_names("We saw Turkey, TURKEY and a turkey.", build_dictionary("Turkey")) == ["Turkey", "TURKEY"]
    assert find_names("We saw a turkey.", build_dictionary("Turkey"), should_ignore_case=True) == ["turkey"]


def test_single_word_match_in_caseless_text_is_doubtful():
    labels = label_text("turkey and the world bank", build_dictionary("Turkey", "World Bank"))
    assert [label.doubtful for label in labels] == [True, False]


def test_stop_words_and_fragments_do_not_match():
    assert find_names("Will the Council of Elders and the WHO go?", build_dictionary("Will", "Council of", "WHO")) == [
        "WHO"
    ]


def test_match_does_not_span_two_texts():
    assert Labeller.from_dictionaries(build_dictionary("World Bank")).label(tokenize_texts(["The World", "Bank"])) == [
        [],
        [],
    ]


def test_apostrophe_and_accent_variants_match():
    assert len(find_names("People’s Party, S\u030culc", build_dictionary("People's Party", "Šulc"))) == 2


def test_name_shared_by_two_entities_has_both_types_and_no_id():
    dictionary = Dictionary.from_entries(
        [Entry("Jordan", "LOC", "a", entity_id="1"), Entry("Jordan", "PER", "a", entity_id="2")]
    )
    [label] = label_text("Jordan", dictionary)
    assert (label.types, label.entity.entity_id) == (("LOC", "PER"), None)


def test_user_entry_without_id_inherits_the_core_entity():
    user_dictionary = Dictionary.from_entries(
        [Entry("UK", "LOC", "user"), Entry("Malta", "LOC", "user", entity_id="user:malta")]
    )
    labels = label_text("The UK, Malta", user_dictionary, load_core_dictionary())
    assert [label.entity.entity_id for label in labels] == ["country:GB", "user:malta"]


def test_untyped_phrase_does_not_suppress_a_name():
    labels = label_text(
        "The Red Cross appeal and fish stocks",
        build_dictionary("Red Cross"),
        build_dictionary("Cross appeal", "fish stocks", type_=None),
    )
    assert [label.types for label in labels] == [("ORG",), ()]


def test_promoted_longer_phrase_suppresses_a_name():
    labeller = Labeller.from_dictionaries(
        build_dictionary("Red Cross"), build_dictionary("Red Cross Fund", type_=None)
    ).promote_phrase_matchers()
    labels_per_text = labeller.label(tokenize_texts(["Red Cross Fund", "Red Cross"]))
    assert [[label.types for label in labels] for labels in labels_per_text] == [[()], [("ORG",)]]


def test_abbreviations_are_extracted_from_definitions():
    sentences = [
        "The World Bank (WB) met.",
        "The World Bank (Paris) met.",
        "A World Bank ( WBk ) loan.",
        *["A way back (WBk)."] * 2,
    ]
    abbreviations = extract_defined_abbreviations(sentences, Labeller.from_dictionaries(build_dictionary("World Bank")))
    assert [(entry.name, entry.type) for entry in abbreviations] == [("WB", "ORG")]


def test_speaker_family_name_matches_only_after_a_title():
    speakers = build_speaker_dictionary(["Fiona Hall"])
    assert find_names("Mrs Hall left the Town Hall. Fiona Hall did.", speakers) == ["Hall", "Fiona Hall"]


def test_labeller_can_be_pickled():
    labeller = Labeller.from_dictionaries(load_core_dictionary())
    tokens = tokenize_texts(["Britain and the United Kingdom"])
    [labels] = pickle.loads(pickle.dumps(labeller)).label(tokens)
    assert [label.entity.entity_id for label in labels] == ["country:GB"] * 2


@pytest.mark.parametrize(
    "citation", ["Regulation (EC) No 1049/2001", "Directive 2006/123/EC", "Regulation (EU) 2016/679"]
)
def test_citation_is_matched_as_one_span(citation):
    [label] = find_citations(f"See {citation}, please.")
    assert (label.start, label.end) == (4, 4 + len(citation))
