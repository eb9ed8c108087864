"""The keys through which names affect each other in the corpus passes, so that a subset can be resolved alone.

Two names without a common key must have no effect on each other. A superfluous key costs only time.
"""

from collections.abc import Hashable, Iterable
from itertools import product
from typing import NamedTuple

from ner.dictionary.entries import is_registry_id
from ner.languages import ENGLISH
from ner.linking import person_names
from ner.linking.corpus.context import MentionGroup
from ner.linking.corpus.non_people import list_spelling_keys
from ner.linking.corpus.stem_index import compute_lookup_stems, compute_word_prefixes
from ner.linking.person_names import build_synthetic_person_id, split_name
from ner.text.inflection import compute_possible_stems
from ner.text.normalization import list_family_name_candidates


class DependencyKeys(NamedTuple):
    # The names that share a key, directly or through other names, are clustered together.
    shared: set[Hashable]
    # A name's link depends on the names that provide a key that it requires, and on their clusters.
    provided: set[Hashable]
    required: set[Hashable]


def compute_person_keys(listed_name: str, entity_name: str | None) -> DependencyKeys:
    """Return the keys of a speaker or member whom the input calls `listed_name`."""
    words = *split_name(listed_name), *split_name(entity_name or listed_name)
    return DependencyKeys(
        _build_full_name_keys(listed_name) if listed_name.strip() else set(), _build_word_keys(words), set()
    )


def compute_given_name_keys(given_name: str) -> DependencyKeys:
    """Return the keys of an item of `CorpusContext.unlisted_given_names`."""
    return DependencyKeys(set(), _build_word_keys(split_name(given_name)), set())


def compute_group_keys(group: MentionGroup) -> DependencyKeys:
    """Return the keys of `group`, whether or not it is corrected."""
    keys, name, entity_id = DependencyKeys(set(), set(), set()), group.name, group.entity.entity_id
    is_person, is_listed = group.type == "PER", is_registry_id(entity_id)
    if not is_person:
        if entity_id:
            keys.provided.add(("text", group.text))
        else:
            keys.required.add(("text", name))
        if not is_listed:
            keys.shared.update(list_spelling_keys(name, group.type, group.language))
    if is_person and is_listed:
        keys.provided.update(_build_word_keys(split_name(name)))
    elif is_person and not entity_id:
        keys.required.update(("word", stem) for stem in compute_lookup_stems(name, group.language))
        if group.debate:
            # A given name is linked only to a person of the same debate.
            keys.required.add(group.debate)
    elif entity_id and (is_person or entity_id == build_synthetic_person_id(name, ENGLISH)):
        keys.provided.update(_build_word_keys(split_name(name.partition(" ")[2])))
        keys.shared.update(_build_full_name_keys(name))
        if group.debate:
            forms = name, *person_names.list_shortened_names(name), *list_family_name_candidates(name)
            keys.shared.update((compute_word_prefixes(form), group.debate) for form in forms)
            keys.provided.add(group.debate)
    return keys


def _build_full_name_keys(name: str) -> set[Hashable]:
    """With the prefixes of the words alone, unrelated names would form clusters that grow with the corpus."""
    prefixes = tuple(sorted(compute_word_prefixes(name)))
    return {
        (prefixes, *sorted(stems))
        for words in map(split_name, person_names.list_name_orders(name))
        for stems in product(compute_possible_stems(words[0]), compute_possible_stems(words[-1]))
    }


def _build_word_keys(words: Iterable[str]) -> set[Hashable]:
    return {("word", stem) for word in words for stem in compute_possible_stems(word)}
