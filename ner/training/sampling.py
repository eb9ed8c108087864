"""Deterministic sampling of the sentences that are most informative to label."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from xxhash import xxh3_64_intdigest

from ner.text.tokens import count_words

DEFAULT_CORPUS_WORDS = 20_000_000
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# Close to 1, so that the total weight of a name is nearly independent of its frequency.
_FREQUENCY_EXPONENT = 0.85
# Above 0, so that the sample also includes sentences without capitalised words.
_BASE_WEIGHT = 0.002
# The Greek question mark is a semicolon.
_SENTENCE_END_PATTERN = re.compile(r"[.!?;]\W{0,2}$")
_HEADING_SAMPLE_RATE = 0.25


def hash_to_unit_interval(text: str, seed: int) -> float:
    """Hash `text` with `seed` uniformly into (0, 1), for sampling that is independent of order and partitioning."""
    return (xxh3_64_intdigest(text.encode(errors="replace"), seed) + 1) / (2**64 + 2)


def downsample_headings(sentences: Sequence[str]) -> list[str]:
    """Drop most `sentences` without final punctuation: the entity density of headings would dominate a sample."""
    return [
        text
        for text in sentences
        if _SENTENCE_END_PATTERN.search(text) or hash_to_unit_interval(text[::-1], 0) < _HEADING_SAMPLE_RATE
    ]


def sample_by_entity_density(sentences: Sequence[str], *, word_budget: int, seed: int) -> list[str]:
    """Sample about `word_budget` words of `sentences`, weighted towards rare capitalised unigrams and bigrams."""
    word_counts = Counter(word for sentence in sentences for word in _WORD_PATTERN.findall(sentence))
    ngram_sets = [_extract_capitalised_ngrams(sentence, word_counts) for sentence in sentences]
    counts = Counter(ngram for ngrams in ngram_sets for ngram in ngrams)
    lengths = np.array(list(map(count_words, sentences)))
    weights = [_BASE_WEIGHT + sum(counts[ngram] ** -_FREQUENCY_EXPONENT for ngram in ngrams) for ngrams in ngram_sets]
    # Weighted sampling without replacement (Efraimidis and Spirakis).
    keys = -np.log([hash_to_unit_interval(sentence, seed) for sentence in sentences]) * (lengths + 5) / weights
    order = np.argsort(keys, kind="stable")
    sample_size = lengths[order].cumsum().searchsorted(word_budget) + 1
    return [sentences[index] for index in order[:sample_size].tolist()]


def _extract_capitalised_ngrams(sentence: str, word_counts: Counter[str]) -> set[str]:
    words = _WORD_PATTERN.findall(sentence)
    if words and word_counts[words[0].lower()] >= word_counts[words[0]] / 4:
        del words[0]
    pairs = ((word, next_word) for word, next_word in pairwise([*words, ""]) if word[0].isupper())
    return {f"{word} {next_word}" if next_word[:1].isupper() else word for word, next_word in pairs}
