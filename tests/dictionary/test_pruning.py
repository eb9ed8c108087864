"""Test dictionary pruning, and the case statistics that complement it in distant labelling."""

from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.pruning import prune_dictionary
from ner.records import Label
from ner.training.case_statistics import CaseStatistics

CORPUS_SENTENCES = [
    "Energy is dear, and energy is scarce in Malta.",
    "We save energy, said the Prime Minister in March.",
    *(f"On day {day} the Northern Alliance met in Malta." for day in range(3)),
]


def build_dictionary(names, type_="LOC", has_ids=False):
    return Dictionary.from_entries(Entry(name, type_, "test", entity_id=name if has_ids else None) for name in names)


def test_entries_are_dropped_with_a_reason():
    expected_names = ["Northern Alliance", "Malta", "Tuvalu"]
    expected_reasons = {
        "Will": "stop words",
        "Council of": "fragment",
        "Energy": "ordinary words",
        "March": "title or date",
        "Prime Minister": "title or date",
        "Northern": "fragment",
    }
    pruned_dictionary, dropped_entries = prune_dictionary(
        build_dictionary([*expected_reasons, *expected_names]), CORPUS_SENTENCES
    )
    assert [entry.name for entry in pruned_dictionary] == expected_names
    assert {entry.name: entry.reason for entry in dropped_entries} == expected_reasons


def test_single_chinese_character_is_dropped():
    pruned_dictionary, [dropped_entry] = prune_dictionary(build_dictionary(["鞋", "凉鞋"], "PRODUCT"), ["新款凉鞋"])
    assert ([entry.name for entry in pruned_dictionary], dropped_entry.name) == (["凉鞋"], "鞋")


def test_page_title_and_type_checks_apply_only_to_entries_without_ids():
    names = ["Malta's", "The Alliance", "Maltese", "Okoro"]
    corpus = [f"We thank Mr Okoro for day {day}." for day in range(3)]
    for has_ids, expected_names in ((False, []), (True, names)):
        pruned_dictionary, _ = prune_dictionary(build_dictionary(names, has_ids=has_ids), corpus)
        assert [entry.name for entry in pruned_dictionary] == expected_names


def test_case_statistics_distinguish_common_nouns_from_names():
    statistics = CaseStatistics(["We need NGOs, an NGO, the EU, a group and the Group in Malta."])
    words = ("NGO", "NGOs", "EU", "Group", "Malta")
    assert list(filter(statistics.is_common_noun, words)) == ["NGO", "NGOs", "Group"]


def test_unlabelled_capitalised_phrases_get_untyped_labels():
    text = "Energy matters to Mr Okoro, the Bank of Malta and Malta in March."
    input_labels = [Label(start, start + 5, ("LOC",)) for start in (text.index("Malta"), text.rindex("Malta"))]
    labels = CaseStatistics(CORPUS_SENTENCES).add_untyped_labels(text, input_labels)
    expected = [("Okoro", ()), ("Bank of Malta", ()), ("Malta", ("LOC",))]
    assert [(text[label.start : label.end], label.types) for label in labels] == expected
