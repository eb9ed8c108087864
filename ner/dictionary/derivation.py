"""Match the words that derive from a name: adjectives, nouns for a people, and closed compounds.

The regular roots come from the names of the places, by the rules of a language's derivation.toml. The irregular ones
are in kb/data/demonyms/CODE.toml. There "pol-" is a root that needs a suffix, "rusk" is a stem that needs only an
inflection, and "Rus" is a stem that must also be capitalised.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np

from ner import kb
from ner.dictionary.matcher import Matches, MatchPayload
from ner.io.index_cache import cache_as_json, cache_as_mapping
from ner.kb.loading import DATA_DIRECTORY
from ner.kb.records import EUROPEAN_ID, EntityRecord
from ner.languages import ENGLISH, Language
from ner.languages.language import NO_MATCH_PATTERN, Derivation, read_toml
from ner.text.normalization import strip_accents
from ner.text.tokens import Tokens

DERIVATION_SOURCE = "derivation"
_EUROPE_ID = "region:europe"
_MIN_ROOT_LENGTH = 3
# A shorter root is too often a word or a surname without its suffix.
_MIN_BARE_ROOT_LENGTH = 5
_MIN_COMPOUND_NAME_LENGTH = 4
# "Parlament" in a compound is often a national one, and a city's name often denotes a treaty.
_NON_COMPOUND_SUBTYPES = ("institution", "city", "group", "language", "nationality")
_CACHE_SIZE = 200_000
# The keys of the words that derive from no entity.
_NO_MATCH, _FIRST_WORD = -1, -2


class _Root(NamedTuple):
    # Without accents. A word must also start with `spelling`, which has the accents that matter.
    text: str
    spelling: str
    entity_id: str
    # The patterns of what may follow `text`, in a word that is in lower case and in one that is capitalised.
    lowercase_tail: str | None
    capitalised_tail: str


class DerivationMatcher:
    """Match "prorosyjskich", "sud-coréens" or "Russlandpolitik" in `language`, as whole words of the type MISC."""

    def __init__(self, language: Language) -> None:
        grammar = language.derivation
        # The entities that were matched so far. A key is an index of this list.
        self._entity_ids: list[str] = []
        self._get_key = cache(self._add_entity_id)
        self._exception_pattern = re.compile(grammar.exception)
        self._direction_by_prefix: dict[str, str] = dict.fromkeys(map(_fold_word, grammar.prefixes), "")
        for direction, words in grammar.directions.items():
            self._direction_by_prefix |= dict.fromkeys(map(_fold_word, words.split()), direction)
        self._prefixes = tuple(self._direction_by_prefix)
        index = _index_roots(language)
        self._roots_by_initials, self._tails = index["roots_by_initials"], index["tails"]
        # The words that form one name with the next word, as in "sud-africain" or "Sri Lankan".
        self._first_words = {prefix for prefix, direction in self._direction_by_prefix.items() if direction}
        self._first_words.update(index["first_words"])
        starts = (*self._roots_by_initials, *self._prefixes, *self._first_words)
        self._initials = {start[:_MIN_ROOT_LENGTH] for start in starts}
        self._find_key = lru_cache(_CACHE_SIZE)(self._parse_word)

    def find_matches(self, tokens: Tokens, language: Language = ENGLISH) -> Matches:
        words, word_ids = tokens.vocabulary_lines.split("\n"), tokens.word_ids
        # The first letters exclude most words, and folding the vocabulary in one call is cheaper than parsing them.
        pairs = zip(words, _fold_word(tokens.vocabulary_lines).split("\n"), strict=True)
        find_key, initials = self._find_key, self._initials
        keys = np.array([find_key(word) if key[:_MIN_ROOT_LENGTH] in initials else _NO_MATCH for word, key in pairs])
        keys = keys[word_ids]
        matches = [(index, 1, int(keys[index])) for index in np.flatnonzero(keys >= 0).tolist()]
        for index in np.flatnonzero(keys[:-1] == _FIRST_WORD).tolist():
            count = 3 if words[word_ids[index + 1]] == "-" else 2
            if (last := index + count - 1) < len(tokens) and tokens.text_ids[last] == tokens.text_ids[index]:
                first_word, last_word = words[word_ids[index]], words[word_ids[last]]
                # In "Western Europeans" the words are one name, but not in "to the south, European farmers".
                is_one_name = count == 3 or (first_word.istitle() and last_word.istitle())
                if is_one_name and self.is_demonym(first_word + last_word):
                    matches.append((index, count, self._find_key(first_word + last_word)))
        start_indices, token_counts, key_indices = np.array(matches, np.int64).reshape(-1, 3).T
        return Matches(start_indices, token_counts, key_indices, np.zeros(len(matches), bool))

    def get_payload(self, key_index: int) -> MatchPayload:
        return _build_payload(self._entity_ids[key_index])

    def is_demonym(self, word: str) -> bool:
        """Return whether `word` is the adjective or the people of a place."""
        key = self._find_key(word)
        return key >= 0 and self._entity_ids[key].startswith("nationality:")

    def _parse_word(self, word: str) -> int:
        """Return the index of the entity that `word` derives from, or else `_FIRST_WORD` or `_NO_MATCH`."""
        folded = _fold_word(word)
        lowercase, is_capitalised = word.lower(), word[:1].isupper()
        entity_id = self._find_entity_id(folded, lowercase, is_capitalised)
        if not entity_id and folded.startswith(self._prefixes):
            for prefix in filter(folded.startswith, self._prefixes):
                direction, start = self._direction_by_prefix[prefix], len(prefix)
                if base_id := self._find_entity_id(
                    folded[start:], lowercase[start:], is_capitalised and direction != ""
                ):
                    entity_id = _add_direction(direction, base_id) if direction else base_id
        if not entity_id or self._exception_pattern.fullmatch(lowercase):
            return _FIRST_WORD if folded in self._first_words else _NO_MATCH
        is_acronym = word.isupper() and len(word) <= _MIN_BARE_ROOT_LENGTH
        return _NO_MATCH if is_acronym else self._get_key(entity_id)

    def _add_entity_id(self, entity_id: str) -> int:
        self._entity_ids.append(entity_id)
        return self._entity_ids.index(entity_id)

    def _find_entity_id(self, folded: str, lowercase: str, is_capitalised: bool) -> str | None:
        for text, spelling, entity_id, tail_indices in self._roots_by_initials.get(folded[:_MIN_ROOT_LENGTH], ()):
            if folded.startswith(text) and lowercase.startswith(spelling):
                tail = self._tails[tail_indices[is_capitalised]]
                if tail and _compile_tail(tail).fullmatch(folded, len(text)):
                    return str(entity_id)
        return None


@cache_as_json
def _index_roots(language: Language) -> dict[str, Any]:
    """Return the roots of `language`, longest first, their distinct tails, and the first words of places' names."""
    roots_by_initials, index_by_tail = defaultdict(list), dict[str | None, int]()
    for roots in (_build_demonym_roots(language), _build_compound_roots(language)):
        for text, spelling, entity_id, *tails in sorted(roots, key=lambda root: -len(root.text)):
            tail_indices = [index_by_tail.setdefault(tail, len(index_by_tail)) for tail in tails]
            roots_by_initials[text[:_MIN_ROOT_LENGTH]].append((text, spelling, entity_id, tail_indices))
    place_names = (words for words, record in _iterate_names(language) if record.types[0] == "LOC")
    first_words = sorted({_fold_word(words[0]) for words in place_names if len(words) == 2})
    return {"roots_by_initials": roots_by_initials, "tails": list(index_by_tail), "first_words": first_words}


@cache
def _build_payload(entity_id: str) -> MatchPayload:
    return MatchPayload(("MISC",), DERIVATION_SOURCE, kb.load_entities()[entity_id].entity, 0)


def _build_demonym_roots(language: Language) -> Iterator[_Root]:
    """Yield the irregular roots, and then the regular roots that belong to a single place."""
    grammar = language.derivation
    suffixed, inflected = grammar.suffix + grammar.inflection, f"{grammar.suffix}?{grammar.inflection}"

    def build_bound_root(text: str, entity_id: str) -> _Root:
        capitalised_tail = f"{suffixed}|{grammar.people}" if len(text) >= _MIN_BARE_ROOT_LENGTH else suffixed
        return _build_root(text, entity_id, suffixed, capitalised_tail, grammar)

    for entity_id, stems in _load_irregular_stems(language).items():
        for stem in stems.split():
            if stem.endswith("-"):
                yield build_bound_root(stem[:-1], entity_id)
            else:
                tail = inflected if stem.islower() else None
                yield _build_root(stem, entity_id, tail, f"{inflected}|{grammar.people}", grammar)
    ending_pattern, ids_by_root = re.compile(f"{grammar.name_ending}$"), defaultdict(set)
    for words, record in _iterate_names(language):
        if demonym_id := _index_demonyms().get(record.entity.entity_id):
            for root in ("".join(words), ending_pattern.sub("", "".join(words))):
                ids_by_root[root].add(demonym_id)
    yield from (build_bound_root(root, *ids) for root, ids in ids_by_root.items() if len(ids) == 1)


def _build_compound_roots(language: Language) -> Iterator[_Root]:
    """Yield the names that may start a closed compound. Only a long one may be in lower case: "europaweit"."""
    grammar = language.derivation
    for (name, *other_words), record in _iterate_names(language) if grammar.compound_head != NO_MATCH_PATTERN else ():
        is_eligible = not other_words and record.core_entity.subtype not in _NON_COMPOUND_SUBTYPES
        if is_eligible and len(name) >= _MIN_COMPOUND_NAME_LENGTH:
            tail = grammar.compound_head if len(name) > _MIN_BARE_ROOT_LENGTH else None
            # Other languages have the adjective where German has "Europawahl".
            entity_id = EUROPEAN_ID if record.entity.entity_id == _EUROPE_ID else str(record.entity.entity_id)
            yield _build_root(name, entity_id, tail, grammar.compound_head, grammar)


def _build_root(text: str, entity_id: str, tail: str | None, capitalised_tail: str, grammar: Derivation) -> _Root:
    # A suffix may change the last letter of a root: "Iran", "irański".
    spelling = "" if grammar.ignores_accents or len(text) > _MIN_BARE_ROOT_LENGTH else text[:-1].lower()
    return _Root(_fold_word(text), spelling, entity_id, tail, capitalised_tail)


def _iterate_names(language: Language) -> Iterator[tuple[list[str], EntityRecord]]:
    """Yield the lower-case words of each searched alias that is a proper name and not an acronym."""
    for text, record in kb.load_core_aliases(language).searched:
        if record.entity.entity_id and text[0].isupper() and not text.isupper():
            yield text.lower().replace("-", " ").split(), record


def _fold_word(word: str) -> str:
    return strip_accents(word.casefold())


@cache
def _compile_tail(pattern: str) -> re.Pattern[str]:
    return re.compile(strip_accents(pattern).replace("ς", "σ"))


def _load_irregular_stems(language: Language) -> dict[str, str]:
    path = DATA_DIRECTORY / "demonyms" / f"{language.code}.toml"
    return read_toml(path) if path.exists() else {}


@cache
def _index_demonyms() -> dict[str | None, str]:
    """Return the id of the first nationality that is related to each place."""
    records = (record for key, record in reversed([*kb.load_entities().items()]) if key.startswith("nationality:"))
    return {
        record.parent_id or record.related_id: str(record.entity.entity_id) for record in records if record.related_id
    }


@cache
def _add_direction(direction: str, entity_id: str) -> str | None:
    """Return the id of "North Korean" for "North" and "Korean". An unlisted part, "East German", keeps `entity_id`."""
    name = kb.load_entities()[entity_id].entity.name
    ids = (_index_ids_by_name().get(f"{word} {name}") for word in (direction, f"{direction}ern"))
    return next(filter(None, ids), entity_id)


@cache_as_mapping
def _index_ids_by_name() -> dict[str, str]:
    return {str(record.entity.name): key for key, record in reversed([*kb.load_entities().items()])}
