"""The search for spans that resemble a target's aliases, among which its missed mentions are expected."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from ner import kb
from ner.languages import Language
from ner.text.inflection import stem_lines
from ner.text.normalization import ACCENT_RANGE, is_all_stop_words

_WORD_PATTERN = re.compile(rf"[\w{ACCENT_RANGE}]+")
_SEPARATOR_PATTERN = re.compile(r"[^\w.,;:!?\n]+")
# Shorter stems are a part or a near spelling of too many unrelated words.
_MIN_PREFIX_LENGTH, _MIN_FUZZY_LENGTH = 4, 6
_MAX_ACRONYM_LENGTH = 4

# Maps a word to whether it has the same stem as a word of an alias, rather than a similar one.
type Variants = dict[str, bool]


class Vocabulary:
    """The distinct words of `texts`, indexed by their stems in `language`."""

    def __init__(self, texts: Iterable[str], language: Language) -> None:
        self.language = language
        words = list(set(_WORD_PATTERN.findall(" ".join({token for text in texts for token in text.split()}))))
        self._words_by_stem: dict[str, list[str]] = defaultdict(list)
        for word, stem in zip(words, self._compute_stems(words), strict=False):
            self._words_by_stem[stem].append(word)
        self._stems = list(self._words_by_stem)

    def find_variants(self, word: str) -> Variants:
        """Return the words with the stem of `word`, the compounds of that stem, and the stems one edit from it."""
        [stem] = self._compute_stems([word])
        similar_stems = []
        if len(stem) >= _MIN_FUZZY_LENGTH:
            matches = process.extract(stem, self._stems, scorer=Levenshtein.distance, score_cutoff=1, limit=None)
            similar_stems = [match[0] for match in matches] + [other for other in self._stems if stem in other]
        elif len(stem) >= _MIN_PREFIX_LENGTH:
            similar_stems = [other for other in self._stems if other.startswith(stem)]
        stems = [*similar_stems, stem]
        return {variant: other == stem for other in stems for variant in self._words_by_stem.get(other, ())}

    def _compute_stems(self, words: list[str]) -> list[str]:
        stems = stem_lines("\n".join(words), self.language).lower().split("\n")
        return [stem if stem.isascii() else anyascii(stem) for stem in stems]


class ApproximateMatcher:
    """Finds the sequences of words in `vocabulary` that resemble one of `aliases` word by word."""

    def __init__(self, aliases: Iterable[str], vocabulary: Vocabulary) -> None:
        phrases = {tuple(_WORD_PATTERN.findall(alias)) for alias in aliases} - {()}
        variants = {word: vocabulary.find_variants(word) for word in set().union(*phrases)}
        self._patterns_by_word: dict[str, list[list[Variants]]] = defaultdict(list)
        for words in phrases:
            is_acronym = len(words) == 1 and words[0].isupper() and len(words[0]) <= _MAX_ACRONYM_LENGTH
            # Only their case distinguishes "US" from "us", and "May" from "may".
            is_literal = is_acronym or is_all_stop_words(list(words), vocabulary.language)
            pattern = [{word: True} if is_literal else variants[word] for word in words]
            for word in pattern[0]:
                self._patterns_by_word[word].append(pattern)

    def find_spans(self, text: str) -> Iterator[tuple[int, int, bool]]:
        """Yield the offsets of the longest disjoint matches in `text`, and whether all their stems are the alias's."""
        if self._patterns_by_word.keys().isdisjoint(_WORD_PATTERN.findall(text)):
            return
        end = 0
        for word in _WORD_PATTERN.finditer(text):
            if (patterns := self._patterns_by_word.get(word[0])) and word.start() >= end:
                matches = (_match_pattern(pattern, word) for pattern in patterns)
                if match := max(filter(None, matches), default=None):
                    end, has_same_stems = match
                    yield word.start(), end, has_same_stems


def _match_pattern(pattern: list[Variants], first_word: re.Match[str]) -> tuple[int, bool] | None:
    text, end, has_same_stems = first_word.string, first_word.end(), pattern[0][first_word[0]]
    for variants in pattern[1:]:
        separator = _SEPARATOR_PATTERN.match(text, end)
        word = separator and _WORD_PATTERN.match(text, separator.end())
        if not word or word[0] not in variants:
            return None
        end, has_same_stems = word.end(), has_same_stems and variants[word[0]]
    return end, has_same_stems


def list_bundled_aliases(entity_ids: Collection[str], language: Language) -> set[str]:
    """Return the knowledge base's aliases of `entity_ids` in `language`."""
    core_aliases = kb.load_core_aliases(language)
    aliases = (*core_aliases.searched, *core_aliases.linked, *kb.iterate_registry_aliases(language))
    return {text for text, record in aliases if record.entity.entity_id in entity_ids}
