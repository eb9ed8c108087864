"""Vectorized tokenization of batches of texts, so that later steps need no Python loop over tokens."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ner.text.normalization import ACCENT_RANGE, canonicalize_spelling

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

BATCH_CHARACTERS = 400_000
# Tagging and matching do much of their work once per distinct word of a batch, so they profit from larger batches.
TAGGING_BATCH_CHARACTERS = 1_000_000
# Kana and Han are written without spaces, so one character is one token.
_UNSPACED_RANGES = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_UNSPACED_PATTERN = re.compile(f"[{_UNSPACED_RANGES}]")
# `\w` excludes combining accents and the soft hyphen, although both occur inside words.
_TOKEN_PATTERN = re.compile(rf"((?:[^\W_{_UNSPACED_RANGES}]++[{ACCENT_RANGE}\u00ad]*+)++|[^\s\u200b\ufeff])")
# A shorter uppercase text, such as "NATO", may be an acronym, whose case is informative.
_MIN_CASELESS_UPPERCASE_WORDS = 4
# In ascending order of the probability that the separator is inside a name.
_CHUNK_SEPARATORS = ("\n\n", ".\n", "\n", "? ", "; ", ". ", "。", " ")
_UTF_32_CODEC = ("utf-32-le", "surrogatepass")
# The character classes of `_TOKEN_PATTERN`, and a lookup table by code point that is filled on demand.
_UNCLASSIFIED, _WHITESPACE, _ALPHANUMERIC, _COMBINING_MARK, _SYMBOL = range(5)
_CLASS_BY_CODE_POINT = np.zeros(sys.maxunicode + 1, np.uint8)


@dataclass(frozen=True)
class Tokens:
    """The concatenated tokens of `texts`. Text `i` has the token indices from `bounds[i]` to `bounds[i + 1]`."""

    texts: Sequence[str]
    vocabulary: list[str]
    word_ids: Indices
    starts: Indices
    ends: Indices
    bounds: Indices

    def __len__(self) -> int:
        return len(self.word_ids)

    @cached_property
    def text_ids(self) -> Indices:
        return np.repeat(np.arange(len(self.texts)), np.diff(self.bounds))

    @cached_property
    def vocabulary_lines(self) -> str:
        """The vocabulary in canonical spelling, one word per line, for functions that process it in one call."""
        return canonicalize_spelling("\n".join(self.vocabulary))

    @cached_property
    def is_upper(self) -> Mask:
        return self.compute_mask(lambda word: word == word.upper())

    @cached_property
    def is_text_start(self) -> Mask:
        return np.diff(self.text_ids, prepend=-1).astype(bool)

    @cached_property
    def is_caseless(self) -> Mask:
        """The mask of the tokens in texts whose letter case is uninformative, such as speech recogniser output."""
        mask: Mask = np.fromiter(map(_is_caseless, self.texts), bool)[self.text_ids]
        return mask

    def compute_mask(self, predicate: Callable[[str], object]) -> Mask:
        """Return the mask of the tokens that satisfy `predicate`, which is called once per vocabulary entry."""
        return np.fromiter(map(predicate, self.vocabulary), bool, len(self.vocabulary))[self.word_ids]

    def get_text_slice(self, text_index: int) -> slice:
        """Return the token indices of the text at `text_index`."""
        return slice(int(self.bounds[text_index]), int(self.bounds[text_index + 1]))

    def get_words(self, text_index: int) -> list[str]:
        """Return the tokens of the text at `text_index` as strings."""
        return [self.vocabulary[word_id] for word_id in self.word_ids[self.get_text_slice(text_index)].tolist()]

    def find_overlapping_tokens(self, text_index: int, start: int, end: int) -> slice:
        """Return the indices of the tokens that overlap the offsets `start` to `end` of the text at `text_index`."""
        text_slice = self.get_text_slice(text_index)
        start_index = text_slice.start + int(self.ends[text_slice].searchsorted(start, side="right"))
        return slice(start_index, text_slice.start + int(self.starts[text_slice].searchsorted(end)))

    def group_by_text[T](self, positions: Indices, items: list[T]) -> list[list[T]]:
        """Split `items` into one list per text. `positions` has their token indices, in ascending order."""
        return [items[start:end] for start, end in pairwise(positions.searchsorted(self.bounds).tolist())]


def split_words(text: str) -> list[str]:
    """Return the tokens of `text`: runs of letters and digits, and any other single visible characters."""
    return _TOKEN_PATTERN.findall(text)


def find_token_bounds(text: str) -> list[tuple[int, int]]:
    """Return the start and end offsets of the tokens of `text`."""
    return [match.span() for match in _TOKEN_PATTERN.finditer(text)]


def has_unspaced_script(text: str) -> bool:
    """Return whether `text` contains Kana or Han characters."""
    return not text.isascii() and bool(_UNSPACED_PATTERN.search(text))


def count_words(text: str) -> int:
    """Count the whitespace-separated words of `text`. A Kana or Han character counts as one word."""
    if not has_unspaced_script(text):
        return len(text.split())
    spaced_text, unspaced_count = _UNSPACED_PATTERN.subn(" ", text)
    return unspaced_count + sum(any(map(str.isalnum, word)) for word in spaced_text.split())


def tokenize_texts(texts: Sequence[str]) -> Tokens:
    """Tokenize `texts` by the rules of `split_words`."""
    code_points = np.frombuffer("\n".join([*texts, ""]).encode(*_UTF_32_CODEC), np.uint32)
    starts, ends = _compute_token_offsets(code_points)
    text_starts = np.cumsum([0, *(len(text) + 1 for text in texts)])
    bounds = starts.searchsorted(text_starts)
    shift = np.repeat(text_starts[:-1], np.diff(bounds))
    return Tokens(texts, *_build_vocabulary(code_points, starts, ends), starts - shift, ends - shift, bounds)


def batch_texts(texts: Iterable[str], batch_characters: int = BATCH_CHARACTERS) -> Iterator[list[str]]:
    """Yield `texts` in batches of about `batch_characters` characters, so that memory use is bounded."""
    batch: list[str] = []
    character_count = 0
    for text in texts:
        batch.append(text)
        character_count += len(text) + 1
        if character_count >= batch_characters:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch


def tokenize_in_chunks(texts: Sequence[str]) -> Iterator[tuple[list[tuple[int, int]], Tokens]]:
    """Split long `texts` into chunks. Per batch, yield the text index and offset of its chunks, and their tokens."""
    chunks = [(index, *bounds) for index, text in enumerate(texts) for bounds in pairwise(_find_chunk_bounds(text))]
    origins = ((index, start) for index, start, _ in chunks)
    for batch in batch_texts((texts[index][start:end] for index, start, end in chunks), TAGGING_BATCH_CHARACTERS):
        yield list(islice(origins, len(batch))), tokenize_texts(batch)


def _find_chunk_bounds(text: str) -> list[int]:
    bounds = [0]
    while (limit := bounds[-1] + BATCH_CHARACTERS) < len(text):
        offsets = (text.rfind(separator, limit - BATCH_CHARACTERS // 2, limit) + 1 for separator in _CHUNK_SEPARATORS)
        bounds.append(next(filter(None, offsets), limit))
    return [*bounds, len(text)]


def _is_caseless(text: str) -> bool:
    return text.islower() or (text.isupper() and len(text.split()) >= _MIN_CASELESS_UPPERCASE_WORDS)


def _classify_character(character: str) -> int:
    if not _TOKEN_PATTERN.match(character):
        return _WHITESPACE
    if _TOKEN_PATTERN.fullmatch(character * 2):
        return _ALPHANUMERIC
    return _COMBINING_MARK if _TOKEN_PATTERN.fullmatch(f"a{character}") else _SYMBOL


def _compute_token_offsets(code_points: NDArray[np.uint32]) -> tuple[Indices, Indices]:
    """Return the start and end offsets of the matches of `_TOKEN_PATTERN` in `code_points`, without a Python loop."""
    classes = _CLASS_BY_CODE_POINT.take(code_points)
    if not classes.all():
        for code_point in np.flatnonzero(np.bincount(code_points[classes == _UNCLASSIFIED])).tolist():
            _CLASS_BY_CODE_POINT[code_point] = _classify_character(chr(code_point))
        classes = _CLASS_BY_CODE_POINT.take(code_points)
    mark_indices = np.flatnonzero(classes == _COMBINING_MARK)
    # The base of a run of marks is the character before it.
    base_indices = np.maximum.accumulate(np.where(np.diff(mark_indices, prepend=-2) > 1, mark_indices - 1, -1))
    classes[mark_indices[classes[base_indices] == _ALPHANUMERIC]] = _ALPHANUMERIC
    is_alphanumeric, is_visible = classes == _ALPHANUMERIC, classes != _WHITESPACE
    is_boundary = np.concatenate([[True], ~(is_alphanumeric[:-1] & is_alphanumeric[1:]), [True]])
    return np.flatnonzero(is_visible & is_boundary[:-1]), np.flatnonzero(is_visible & is_boundary[1:]) + 1


def _build_vocabulary(code_points: NDArray[np.uint32], starts: Indices, ends: Indices) -> tuple[list[str], Indices]:
    """Return the distinct words and the word id per token. Arrow avoids allocating a Python string per token."""
    offsets = np.append(np.column_stack([starts, ends]), len(code_points)) * code_points.itemsize
    # Tokens and gaps alternate, and the gaps are null. Raw buffers are used because `pa.array` would import pandas.
    validity_bitmap = np.full(len(offsets) // 8 + 1, 0b01010101, np.uint8)
    buffers = list(map(pa.py_buffer, (validity_bitmap, offsets, code_points)))
    words = pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers).dictionary_encode()
    vocabulary = "\n".encode(*_UTF_32_CODEC).join(words.dictionary.to_pylist()).decode(*_UTF_32_CODEC).split()
    return vocabulary, np.frombuffer(words.indices.buffers()[1] or b"", np.int32)[: len(words) : 2].astype(np.int64)
