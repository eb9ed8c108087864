"""Matchers for inflected names. A single-word match is labelled doubtful, so the tagger must confirm it."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

import numpy as np

from ner.dictionary.matcher import Matcher, find_hash_indices, hash_words
from ner.io.index_cache import cache_as_json
from ner.kb import load_core_aliases
from ner.kb.records import Alias
from ner.languages import Language
from ner.text.inflection import generate_base_forms, stem_lines
from ner.text.tokens import Mask, Tokens

# Dictionaries put this title before a family name. The forms of address of every language are mapped to it.
_CANONICAL_TITLE = "Mr"


class StemMatcher(Matcher):
    """Match the core aliases of one language by their stems."""

    def _normalize_entry_words(self, lines: str) -> str:
        return stem_lines(lines, self._language)

    def _normalize_query_words(self, tokens: Tokens, language: Language) -> tuple[str, Mask]:
        stems = self._normalize_entry_words(tokens.vocabulary_lines)
        excluded_words = set(_find_stem_collisions(self._language))
        if not excluded_words.isdisjoint(tokens.vocabulary):
            pairs = zip(tokens.vocabulary, stems.split("\n"), strict=True)
            stems = "\n".join("" if word in excluded_words else stem for word, stem in pairs)
        return stems, np.ones(len(tokens.vocabulary), bool)


class BaseFormMatcher(Matcher):
    """Match a dictionary that applies to every language, and is therefore not stemmed.

    A capitalised word that is not in the dictionary is replaced by the first of its base forms that is.
    """

    def _normalize_query_words(self, tokens: Tokens, language: Language) -> tuple[str, Mask]:
        if language is self._language:
            return super()._normalize_query_words(tokens, language)
        words = tokens.vocabulary_lines.split("\n")
        candidates = [(index, form) for index, word in enumerate(words) for form in _list_forms(word, language)]
        is_in_dictionary = find_hash_indices(self._vocabulary_hashes, hash_words([form for _, form in candidates])) >= 0
        query_words, is_inflected = list(words), np.zeros(len(words), bool)
        # In reverse order, so that a word's first candidate overwrites its later ones.
        for index, form in reversed(list(compress(candidates, is_in_dictionary))):
            query_words[index], is_inflected[index] = form, form != words[index]
        return "\n".join(query_words), is_inflected


@cache_as_json
def _find_stem_collisions(language: Language) -> list[str]:
    """Return the link-only aliases with the stem and type of another entity's alias: Polish "Algier", "Algieria"."""

    def index_by_stem(aliases: list[Alias]) -> Iterator[tuple[tuple[str, str], Alias]]:
        aliases = [alias for alias in aliases if " " not in alias.text]
        stems = stem_lines("\n".join(alias.text for alias in aliases), language).split("\n")
        return (((stem, alias.record.types[0]), alias) for stem, alias in zip(stems, aliases, strict=False))

    searched, linked = map(index_by_stem, load_core_aliases(language))
    searched_by_key = dict(searched)
    return [alias.text for key, alias in linked if searched_by_key.get(key, alias).record is not alias.record]


@lru_cache(200_000)
def _list_forms(word: str, language: Language) -> tuple[str, ...]:
    """Return `word` and its possible base forms, or an empty tuple if it has none."""
    if word.lower() in language.words.addresses:
        return word, _CANONICAL_TITLE
    base_forms = () if word.islower() else generate_base_forms(word, language)
    return (word, *base_forms) if base_forms else ()
