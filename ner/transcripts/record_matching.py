"""Find the passages of a recording that repeat the written record of a sitting."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ner.records import Word

# The start times of the first and of the last word of a passage.
type TimeRange = tuple[float, float]

_NGRAM_SIZE = 4
_TOKEN_PATTERN = re.compile(r"[^\W_]+")
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Editing and recognition errors leave at most this many tokens between the n-grams that a passage shares with a speech.
_MAX_HIT_DISTANCE = 40
# Formulas and titles of acts share fewer n-grams, and two speeches on one subject share them less densely.
_MIN_HIT_COUNT, _MIN_HIT_DENSITY = 20, 0.15
# A clip that is too short for `_MIN_HIT_COUNT` matches if this fraction of its n-grams is in one speech.
_MIN_CLIP_HIT_COUNT, _MIN_CLIP_OVERLAP = 6, 0.4
# An interpretation differs in length from the written text by at most this factor, plus the constant.
_MAX_LENGTH_RATIO, _LENGTH_TOLERANCE = 2, 30
# The edges of a repeated passage are inexact, so fewer adjacent words than this are counted as part of it.
_MIN_NEW_WORDS = 20


class RecordingIndex(NamedTuple):
    """The hash of the n-gram that starts at each token of a recording, and the start time of each token."""

    hashes: NDArray[np.uint64]
    start_times: NDArray[np.float64]

    @classmethod
    def from_words(cls, words: Iterable[Word]) -> RecordingIndex:
        timed_tokens = [(token, word.start) for word in words for token in _split_tokens(word.text)]
        return cls(_hash_ngrams([token for token, _ in timed_tokens]), np.array([time for _, time in timed_tokens]))


class _Match(NamedTuple):
    """A range of a recording's tokens, and the corresponding range of the record's tokens."""

    start: int
    end: int
    record_start: int
    record_end: int


class WrittenRecord:
    """The n-grams of one sitting. `interventions` are in speaking order, each with its texts in all languages."""

    def __init__(self, interventions: Iterable[Sequence[str]]) -> None:
        hashes, positions, self._offsets = [np.empty(0, np.uint64)], [np.empty(0, np.int64)], [0]
        for texts in interventions:
            versions = [_hash_ngrams(_split_tokens(text)) for text in texts]
            length = max(map(len, versions))
            hashes += versions
            positions += [self._offsets[-1] + np.arange(len(item)) * length // max(len(item), 1) for item in versions]
            self._offsets.append(self._offsets[-1] + length)
        self._hashes, first_indices = np.unique(np.concatenate(hashes), return_index=True)
        self._positions = np.concatenate(positions)[first_indices]

    def find_repeated_passages(self, recording: RecordingIndex) -> list[TimeRange]:
        """Return the passages of `recording` that are in this record, literally or as an interpretation."""
        matches, token_count = sorted(self._find_matches(recording.hashes)), len(recording.start_times)
        if not matches:
            return []
        ranges, is_interpreted = [[matches[0].start, matches[0].end]], False
        # An interpretation shares no n-grams with the record, but is as long as the record's text between two matches.
        for previous, match in pairwise(matches):
            length, record_length = match.start - previous.end, match.record_start - previous.record_end
            if length <= 0 or (_is_within_length(length, record_length) and _is_within_length(record_length, length)):
                ranges[-1][1] = max(ranges[-1][1], match.end)
                is_interpreted |= length > 3 * _LENGTH_TOLERANCE
            else:
                ranges.append([match.start, match.end])
        if is_interpreted and _is_within_length(ranges[0][0], matches[0].record_start):
            ranges[0][0] = 0
        remaining_record_length = self._offsets[-1] - matches[-1].record_end
        if is_interpreted and _is_within_length(token_count - ranges[-1][1], remaining_record_length):
            ranges[-1][1] = token_count
        return [(float(recording.start_times[start]), float(recording.start_times[end - 1])) for start, end in ranges]

    def _find_matches(self, hashes: NDArray[np.uint64]) -> Iterator[_Match]:
        """Yield the dense runs of `hashes` that one intervention has."""
        if not len(self._hashes):
            return
        indices = np.searchsorted(self._hashes, hashes) % len(self._hashes)
        hits = np.flatnonzero(self._hashes[indices] == hashes)
        positions = self._positions[indices[hits]]
        interventions = np.searchsorted(self._offsets, positions, "right")
        order = np.argsort(interventions, stable=True)
        hits, positions = hits[order], positions[order]
        is_boundary = (np.diff(interventions[order]) != 0) | (np.diff(hits) > _MAX_HIT_DISTANCE)
        bounds = np.concatenate([[0], 1 + np.flatnonzero(is_boundary), [len(hits)]])
        min_count = np.clip(_MIN_CLIP_OVERLAP * len(hashes), _MIN_CLIP_HIT_COUNT, _MIN_HIT_COUNT)
        for index in np.flatnonzero(np.diff(bounds) >= min_count):
            first, last = bounds[index], bounds[index + 1] - 1
            if last + 1 - first >= _MIN_HIT_DENSITY * (hits[last] - hits[first]):
                yield _Match(hits[first], hits[last] + _NGRAM_SIZE, positions[first], positions[last] + _NGRAM_SIZE)


def remove_repeated_words(words: Sequence[Word], passages: Sequence[TimeRange]) -> list[Word]:
    """Return the `words` of one speaker's turn that are outside `passages`."""
    starts, ends = sorted(start for start, _ in passages), sorted(end for _, end in passages)
    # A word is in a passage if more passages have started than have ended.
    groups = groupby(words, lambda word: bisect_right(starts, word.start) > bisect_left(ends, word.start))
    new_runs = [list(group) for is_repeated, group in groups if not is_repeated]
    return [word for run in new_runs if len(run) >= min(_MIN_NEW_WORDS, len(words)) for word in run]


def _is_within_length(length: int, other_length: int) -> bool:
    return length <= _MAX_LENGTH_RATIO * max(other_length, 0) + _LENGTH_TOLERANCE


def _split_tokens(text: str) -> list[str]:
    return _TOKEN_PATTERN.findall(text.lower())


def _hash_ngrams(tokens: Sequence[str]) -> NDArray[np.uint64]:
    hashes = np.fromiter((xxh3_64_intdigest(token.encode()) for token in tokens), np.uint64, len(tokens))
    for _ in range(_NGRAM_SIZE - 1):
        hashes = hashes[:-1] * _HASH_MULTIPLIER + hashes[1:]
    return hashes
