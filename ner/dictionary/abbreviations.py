"""Extract abbreviations from definitions such as "European Central Bank (ECB)"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain

from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.labelling import Labeller, label_texts
from ner.records import Label

ABBREVIATION_DEFINITION_PATTERN = re.compile(r" ?\( ?([^\W_][\w-]{1,9}) ?\)")


def extract_defined_abbreviations(sentences: Sequence[str], labeller: Labeller) -> Dictionary:
    """Return the abbreviations of which at least half of the definitions in `sentences` follow a name of `labeller`.

    An abbreviation gets the types of that name.
    """
    definition_counts = Counter(chain.from_iterable(map(ABBREVIATION_DEFINITION_PATTERN.findall, sentences)))
    type_counts: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
    for abbreviation, label in find_definitions(sentences, labeller.drop_phrase_matchers()):
        type_counts[abbreviation][label.types] += 1
    entries = []
    for abbreviation, counts in sorted(type_counts.items()):
        [(types, count)] = counts.most_common(1)
        if 2 * count >= definition_counts[abbreviation]:
            entries += [Entry(abbreviation, type_, "abbreviations") for type_ in types]
    return Dictionary.from_entries(entries)


def find_definitions(texts: Sequence[str], labeller: Labeller) -> Iterator[tuple[str, Label]]:
    """Yield each abbreviation that `texts` define for a name of `labeller`, with the label of that name."""
    for text, labels in label_texts(labeller, filter(ABBREVIATION_DEFINITION_PATTERN.search, texts)):
        for label in labels:
            match = ABBREVIATION_DEFINITION_PATTERN.match(text, label.end)
            if match and is_abbreviation_of(match[1], text[label.start : label.end]):
                yield match[1], label


def is_abbreviation_of(abbreviation: str, name: str) -> bool:
    """Return whether the letters of `abbreviation` occur in order in `name`, from its start (Schwartz and Hearst)."""
    letters = re.sub(r"[\W\d]|s$", "", abbreviation).lower()
    name_letters = re.sub(r"[\W\d]", "", name).lower()
    if abbreviation == abbreviation.lower() or name_letters[:1] != letters[:1]:
        return False
    remaining_letters = iter(name_letters)
    return all(letter in remaining_letters for letter in letters)
