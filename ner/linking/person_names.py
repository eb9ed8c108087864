"""Split a person's name into parts, generate its variants and ids, and index people by them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from ner.dictionary.entries import NAME_PREFIX
from ner.io.index_cache import cache_as_mapping
from ner.languages import ENGLISH, Language, load_languages
from ner.records import MAX_NAME_WORDS, MEMBER_PREFIX, MEMBER_SUBTYPE, Entity
from ner.text.inflection import MIN_STEM_LENGTH, compute_phonetic_key, is_same_name
from ner.text.normalization import compute_folded_slug, list_family_name_candidates

# A person's id and name.
PersonReference = tuple[str, str]

_COMMON_PARTICLES = ("da", "de", "del", "di", "la", "le", "van", "von")
# The particles that are added to a span after an honorific, as in "Mrs de Palacio".
LEADING_PARTICLES = (*_COMMON_PARTICLES, "den", "der")
# The particles that are never a given name or a family name by themselves.
_NON_NAME_PARTICLES = frozenset((*_COMMON_PARTICLES, *"al bin della dos du el san st ten ter".split()))
_MAX_PARTICLE_LENGTH = 3
_OFFICE_WORDS = frozenset({"President", "Commission", "Council"})
# The Slavic, Baltic and Greek case endings, as phonetic keys. They are also removed from a base form that ends in
# these letters, so that "Salem" and "Salema" get the same key.
_CASE_ENDING_PATTERN = re.compile(r"(?<=\w{3})(?:[aeiou]|s|[eio]m|ov|eg|ih)+$")
_MIN_CASE_ENDING_LENGTH, _MIN_ROOT_LENGTH = 3, 4
_ROMAN_NUMERAL_PATTERN = re.compile("[IVX]+")
# The letters that vary between phonetic transcriptions of a name. Greek spells "nd" as "d", and "mb" as "b".
_UNSTABLE_LETTER_PATTERN = re.compile("^dz|[aeiouh]|n(?=[dg])|m(?=b)")
_MIN_CONSONANT_KEY_LENGTH = 5
_CACHE_SIZE = 100_000


class NameIndex[T]:
    """A multimap from person names to items, whose lookup tolerates inflection and transliteration."""

    def __init__(self) -> None:
        self._entries_by_key: dict[str, list[tuple[tuple[str, ...], T]]] = defaultdict(list)

    def add_names(self, names: Iterable[str], item: T) -> None:
        for name in names:
            self._entries_by_key[compute_blocking_key(name)].append((split_name(name), item))

    def find_by_name(self, name: str, language: Language) -> list[T]:
        """Return the exact matches of `name`, or if there are none, its matches as a form in `language`."""
        entries = self._entries_by_key.get(compute_blocking_key(name))
        return match_name_words(name, entries, language) if entries else []


class PersonIndex(NameIndex[PersonReference]):
    """An index of `people` by the variants of their full names and by their family names."""

    def __init__(self, people: Iterable[PersonReference] = ()) -> None:
        super().__init__()
        for person_id, name in people:
            self.add_names(list_name_forms(name), (person_id, name))


def match_name_words[T](name: str, entries: Sequence[tuple[tuple[str, ...], T]], language: Language) -> list[T]:
    """Return the items of the `entries` whose words equal `split_name(name)`, or else are forms of them."""
    words = split_name(name)
    exact_matches = [item for indexed_words, item in entries if indexed_words == words]
    if exact_matches or language is ENGLISH:
        return exact_matches
    return [
        item
        for indexed_words, item in entries
        if len(indexed_words) == len(words)
        and all(is_same_name(*pair, language) for pair in zip(indexed_words, words, strict=True))
    ]


def compute_person_lookup_keys(name: str) -> set[str]:
    """Return the blocking keys under which a `PersonIndex` stores the person `name`."""
    return set(map(compute_blocking_key, list_name_forms(name)))


@lru_cache(_CACHE_SIZE)
def list_name_forms(name: str) -> tuple[str, ...]:
    """Return the variants of the full `name`, and its family names."""
    return generate_full_name_variants(name) + list_family_names(name) if is_full_name(name) else ()


@lru_cache(_CACHE_SIZE)
def compute_blocking_key(name: str) -> str:
    """Return a key that all scripts and inflections of `name` share. Only names with equal keys are compared."""
    return compute_phonetic_key(split_name(name)[-1])[:MIN_STEM_LENGTH]


def compute_consonant_key(name: str) -> str | None:
    """Return a key that the phonetic transcriptions of `name` share, or None if it is too short to be distinctive."""
    keys = map(compute_phonetic_key, name.split())
    key = " ".join(_UNSTABLE_LETTER_PATTERN.sub("", key).replace("z", "s") for key in keys)
    return key if len(key) >= _MIN_CONSONANT_KEY_LENGTH else None


@lru_cache(_CACHE_SIZE)
def split_name(name: str) -> tuple[str, ...]:
    """Return the words of `name` in lower case and without accents."""
    return tuple(compute_folded_slug(name).split("-"))


def is_full_name(name: str) -> bool:
    """Return False if `name` is one word, a long list, or an office that a report prints instead of a speaker."""
    words = name.split()
    if not 1 < len(words) <= MAX_NAME_WORDS or not _OFFICE_WORDS.isdisjoint(words):
        return False
    return len(words[-1]) > 1 and words[-1][0].isalpha() and not words[-1].islower()


def list_name_orders(name: str) -> list[str]:
    """Return `name` in the given order and in the Hungarian order, which has the family name first."""
    given_name, *remainder = name.split()
    return [name, f"{' '.join(remainder)} {given_name}"] if len(remainder) < MAX_NAME_WORDS else [name]


def list_shortened_names(name: str) -> list[str]:
    """Return the variants of `name` that omit a middle name or a second family name."""
    given_name, *remainder = name.split()
    if len(remainder) >= MAX_NAME_WORDS:
        return []
    family_names = (*list_family_name_candidates(name)[1:], *_list_inner_family_names(name))
    return [f"{given_name} {family_name}" for family_name in family_names]


@lru_cache(_CACHE_SIZE)
def generate_full_name_variants(name: str) -> tuple[str, ...]:
    return *list_name_orders(name), *list_shortened_names(name)


@lru_cache(_CACHE_SIZE)
def list_family_names(name: str) -> tuple[str, ...]:
    """Return every part of `name` that may be a family name, or none if it exceeds `MAX_NAME_WORDS`."""
    if len(name.split()) > MAX_NAME_WORDS:
        return ()
    return *list_family_name_candidates(name), *_list_inner_family_names(name)


def _list_inner_family_names(name: str) -> list[str]:
    """Return the candidates for the first of two family names: "Rueda" and "Vidal" in "Pablo Rueda Vidal-Soto"."""
    words = name.split()
    slices = [words[start:end] for start in range(1, len(words)) for end in range(start + 1, len(words))]
    if len(words) > 1 and "-" in words[-1]:
        slices.append([words[-1].partition("-")[0]])
    return [" ".join(slice_words) for slice_words in slices if _is_name_word(slice_words[-1])]


def build_person_entity(person_id: str, name: str | None) -> Entity:
    """Return the entity of a person outside the registry. It has the subtype `mep` if `person_id` is a member's."""
    return Entity(person_id, name, MEMBER_SUBTYPE if person_id.startswith(MEMBER_PREFIX) else None)


@lru_cache(_CACHE_SIZE)
def build_synthetic_person_id(name: str, language: Language) -> str | None:
    """Return the `name:` id of a person outside the registry, or None if `name` lacks a given or a family name.

    If `language` inflects names or has a non-Latin script, the id is a phonetic key that all such languages share.
    """
    if not _has_given_and_family_name(name, language):
        return None
    if not language.words.base_endings and compute_folded_slug(name).isascii():
        return NAME_PREFIX + " ".join(split_name(name))
    *given_names, family_name = split_name(name)
    endings = [ending for ending in language.words.name_endings if len(ending) >= _MIN_CASE_ENDING_LENGTH]
    roots = [family_name.removesuffix(compute_folded_slug(ending)) for ending in endings]
    words = (*given_names, min([family_name, *(root for root in roots if len(root) >= _MIN_ROOT_LENGTH)]))
    return NAME_PREFIX + " ".join(_CASE_ENDING_PATTERN.sub("", compute_phonetic_key(word)) or word for word in words)


def _has_given_and_family_name(name: str, language: Language) -> bool:
    words = name.split()
    return (
        is_full_name(name)
        and all(_is_name_word(word) and word.lower() not in language.words.stop for word in (words[0], words[-1]))
        and words[0].lower() not in _index_all_titles()
        and not any(word.islower() and len(word) > _MAX_PARTICLE_LENGTH for word in words)
    )


def _is_name_word(word: str) -> bool:
    if word.lower() in _NON_NAME_PARTICLES or _ROMAN_NUMERAL_PATTERN.fullmatch(word):
        return False
    root = word.removeprefix("al-").removeprefix("el-")
    return len(root) > 1 and root[0].isupper() and root[-1].isalpha()


@cache_as_mapping
def _index_all_titles() -> dict[str, str]:
    # Speakers often address a colleague in the colleague's language.
    return {title: language.code for language in load_languages() for title in sorted(language.words.titles)}
