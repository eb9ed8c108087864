"""Capitalisation statistics of a corpus, used to distinguish proper names from common words."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import dropwhile

from ner.languages import ENGLISH
from ner.records import Label

_WORD_PATTERN = re.compile(r"[^\W\d_][^\W_]*")
_CAPITALISED_WORD = r"[^\W\d_a-z][^\W_]*"
_CONNECTOR = r"(?:[ -]| (?:of|for|on|de|van|von|der) (?:the )?)"
_PHRASE_PATTERN = re.compile(rf"\b{_CAPITALISED_WORD}(?:{_CONNECTOR}{_CAPITALISED_WORD})*")
_MIN_COMMON_NOUN_RATIO = 0.15
_MIN_COMMON_WORD_RATIO = 0.5
_NON_NAME_WORDS = ENGLISH.words.stop | ENGLISH.words.titles | ENGLISH.words.calendar


class CaseStatistics:
    """Case-sensitive word counts of `sentences`."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._sentences = sentences
        # The first word of a sentence is skipped because it is always capitalised.
        self._counts = Counter(word for sentence in sentences for word in _WORD_PATTERN.findall(sentence)[1:])

    @cached_property
    def _phrase_counts(self) -> Counter[str]:
        """Counts of maximal capitalised phrases, so that "Member States" does not count for "States"."""
        matches = (match for sentence in self._sentences for match in _PHRASE_PATTERN.finditer(sentence))
        return Counter(match[0] for match in matches if match.start())

    def is_common_word(self, word: str) -> bool:
        """Return whether `word` is frequent in lower case, or is a stop word, title or calendar term."""
        if word.isupper() and len(word) > 1:
            return False
        if word.islower() or word.lower() in _NON_NAME_WORDS:
            return True
        return self._counts[word.lower()] > _MIN_COMMON_WORD_RATIO * self._phrase_counts[word]

    def is_common_noun(self, word: str) -> bool:
        """Return whether `word` is frequent in lower case, like "Group", or is an acronym with a plural, like "NGO"."""
        if (acronym := word.removesuffix("s")).isupper():
            return self._counts[f"{acronym}s"] > _MIN_COMMON_NOUN_RATIO * self._counts[acronym]
        lowercase_count = self._counts[word.lower()]
        return lowercase_count > _MIN_COMMON_NOUN_RATIO * (lowercase_count + self._counts[word.title()])

    def add_untyped_labels(self, sentence: str, labels: list[Label]) -> list[Label]:
        """Add untyped labels for probable names in `sentence` that `labels` misses, merging those that they overlap."""
        for phrase in _PHRASE_PATTERN.finditer(sentence):
            words = list(dropwhile(self._is_non_name_prefix, _WORD_PATTERN.finditer(sentence, *phrase.span())))
            if not words or (len(words) == 1 and self.is_common_word(words[0][0])):
                continue
            span = Label(words[0].start(), phrase.end(), ())
            overlaps = [label for label in labels if label.start < span.end and span.start < label.end]
            if any(_is_unlabelled_name(word, overlaps) for word in words):
                parts = [span, *overlaps]
                merged_label = Label(min(part.start for part in parts), max(part.end for part in parts), ())
                labels = sorted([merged_label, *(label for label in labels if label not in overlaps)])
        return labels

    def _is_non_name_prefix(self, word: re.Match[str]) -> bool:
        return (word.start() == 0 or word[0].lower() in _NON_NAME_WORDS) and self.is_common_word(word[0])


def _is_unlabelled_name(word: re.Match[str], labels: list[Label]) -> bool:
    is_labelled = any(label.start <= word.start() < label.end for label in labels)
    return not is_labelled and word[0][0].isupper() and word[0].lower() not in _NON_NAME_WORDS
