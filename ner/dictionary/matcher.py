"""Find a dictionary's names in a batch of tokens.

Each name is stored as a 64-bit rolling hash of its words, in sorted arrays. Matching extends all start positions by
one word per iteration, and keeps those that still equal a prefix of a name. A million names take a few flat arrays,
which are fast to broadcast and need no rebuilding on a worker.
"""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from ner.dictionary.entries import Dictionary, Entry
from ner.languages import ENGLISH, Language
from ner.records import Entity
from ner.text.normalization import is_all_stop_words
from ner.text.tokens import Indices, Mask, Tokens, batch_texts, tokenize_texts

Hashes = NDArray[np.uint64]

HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_PAYLOAD_CACHE_SIZE = 100_000
# The length up to which an array of hashes fits in the CPU cache.
_MAX_CACHE_RESIDENT_HASHES = 30_000
_ARRAY_ATTRIBUTES = ("_keys", "_rows", "_prefixes", "_vocabulary_hashes", "_first_words")


class MatchPayload(NamedTuple):
    """The merged attributes of all entries with the same name."""

    types: tuple[str, ...]
    source: str
    entity: Entity
    # "Mr Martin" is matched as a whole, but the label excludes the title.
    title_token_count: int


class Matches(NamedTuple):
    """All matches, including nested and overlapping ones."""

    start_indices: Indices
    token_counts: Indices
    key_indices: Indices
    # True if the match is inflected, or ignores case in a caseless text.
    is_inexact: Mask


class _WordHashes(NamedTuple):
    exact: Hashes
    folded: Hashes

    @classmethod
    def from_lines(cls, lines: str) -> _WordHashes:
        return cls(_hash_lines(lines), _hash_lines(lines.casefold()))

    def select_words(self, word_ids: Indices) -> _WordHashes:
        return _WordHashes(self.exact[word_ids], self.folded[word_ids])


class Matcher:
    """Match the names of `dictionary` exactly or in upper case; in a caseless text, in any case."""

    def __init__(
        self, dictionary: Dictionary, language: Language = ENGLISH, *, should_ignore_case: bool = False
    ) -> None:
        self._language, self._should_ignore_case = language, should_ignore_case
        self._entries = pa.table({name: _compact_column(dictionary.table[name]) for name in Entry._fields})
        self._payload_cache: dict[int, MatchPayload] = {}
        keys, prefixes, vocabularies, first_words = ([np.empty(0, np.uint64)] for _ in range(4))
        rows, row_offset = [np.empty(0, np.int32)], 0
        for names in batch_texts(name for chunk in dictionary.table["name"].chunks for name in chunk.to_pylist()):
            tokens = tokenize_texts(names)
            vocabulary = _WordHashes.from_lines(self._normalize_entry_words(tokens.vocabulary_lines))
            words = vocabulary.select_words(tokens.word_ids)
            vocabularies.append(np.unique(words.exact))
            first_words.append(words.folded[tokens.is_text_start])
            for batch_rows, exact, folded, is_complete in _hash_prefixes(tokens, words, language):
                # Folded keys are stored inverted, to distinguish them from the exact keys of lower-case names.
                keys += [exact[is_complete], ~folded[is_complete]]
                rows += [(row_offset + batch_rows[is_complete]).astype(np.int32)] * 2
                prefixes.append(folded[~is_complete])
            row_offset += len(names)
        order = np.concatenate(keys).argsort(kind="stable")
        self._keys, self._rows = np.concatenate(keys)[order], np.concatenate(rows)[order]
        self._prefixes = np.unique(np.concatenate(prefixes))
        self._vocabulary_hashes = np.unique(np.concatenate(vocabularies))
        self._first_words = np.unique(np.concatenate(first_words))

    @classmethod
    def from_bytes(cls, content: memoryview, language: Language) -> Self:
        """Restore the matcher for `language` whose `to_bytes` returned `content`."""
        matcher, stream = cls.__new__(cls), pa.BufferReader(content)
        matcher._language, matcher._should_ignore_case, matcher._payload_cache = language, False, {}
        matcher._entries = pa.ipc.open_stream(stream).read_all()
        vars(matcher).update({name: pa.ipc.read_tensor(stream).to_numpy() for name in _ARRAY_ATTRIBUTES})
        return matcher

    def to_bytes(self) -> bytes:
        """Serialise the compiled names of a case-sensitive matcher as an Arrow stream and tensors."""
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, self._entries.schema) as writer:
            writer.write_table(self._entries)
        for name in _ARRAY_ATTRIBUTES:
            pa.ipc.write_tensor(pa.Tensor.from_numpy(getattr(self, name)), stream)
        return bytes(stream.getvalue())

    def find_matches(self, tokens: Tokens, language: Language = ENGLISH) -> Matches:
        vocabulary_lines, is_inflected = self._normalize_query_words(tokens, language)
        vocabulary, is_inflected = _WordHashes.from_lines(vocabulary_lines), is_inflected[tokens.word_ids]
        is_continuation = np.append(~tokens.is_text_start, False)
        # Most words start no name. Testing the vocabulary is faster than testing every token.
        starts = np.flatnonzero((find_hash_indices(self._first_words, vocabulary.folded) >= 0)[tokens.word_ids])
        (exact, folded), is_upper = vocabulary.select_words(tokens.word_ids[starts]), tokens.is_upper[starts]
        matches_per_length = []
        length = 1
        while True:
            key_indices = find_hash_indices(self._keys, exact)
            should_fold = (key_indices < 0) & (is_upper | tokens.is_caseless[starts] | self._should_ignore_case)
            key_indices[should_fold] = find_hash_indices(self._keys, ~folded[should_fold])
            is_match = key_indices >= 0
            match_starts = starts[is_match]
            is_case_folded = tokens.is_caseless[match_starts] & should_fold[is_match]
            is_inexact = is_case_folded | is_inflected[match_starts + length - 1]
            token_counts = np.full(len(match_starts), length)
            matches_per_length.append(Matches(match_starts, token_counts, key_indices[is_match], is_inexact))

            is_prefix = is_continuation[starts + length] & (find_hash_indices(self._prefixes, folded) >= 0)
            starts = starts[is_prefix]
            if not len(starts):
                return Matches(*map(np.concatenate, zip(*matches_per_length, strict=True)))
            next_words = vocabulary.select_words(tokens.word_ids[starts + length])
            exact = exact[is_prefix] * HASH_MULTIPLIER + next_words.exact
            folded = folded[is_prefix] * HASH_MULTIPLIER + next_words.folded
            is_upper = is_upper[is_prefix] & tokens.is_upper[starts + length]
            length += 1

    def get_entry_name(self, key_index: int) -> str:
        return str(self._entries["name"][int(self._rows[key_index])].as_py())

    def get_payload(self, key_index: int) -> MatchPayload:
        """Return the merged attributes of the entries that match `key_index`."""
        if key_index not in self._payload_cache:
            if len(self._payload_cache) >= _PAYLOAD_CACHE_SIZE:
                self._payload_cache.clear()
            rows = self._rows[key_index : self._keys.searchsorted(self._keys[key_index], side="right")].tolist()
            entries = [Entry(*[column[row].as_py() for column in self._columns]) for row in rows]
            self._payload_cache[key_index] = _merge_entries(entries, self._language)
        return self._payload_cache[key_index]

    @cached_property
    def _columns(self) -> list[pa.Array]:
        # Indexing an array is faster than indexing a chunked array.
        return [column.chunk(0) for column in self._entries.columns]

    def _normalize_entry_words(self, lines: str) -> str:
        """Return the form in which the dictionary's words, one per line of `lines`, are hashed."""
        return lines

    def _normalize_query_words(self, tokens: Tokens, language: Language) -> tuple[str, Mask]:
        """Return the lookup form of each distinct word in `tokens`, and whether a suffix may have been removed."""
        return tokens.vocabulary_lines, np.zeros(len(tokens.vocabulary), bool)


def hash_words(words: Sequence[str]) -> Hashes:
    """Return the 64-bit hashes of `words`."""
    encoded_words = (word.encode(errors="surrogatepass") for word in words)
    return np.fromiter(map(xxh3_64_intdigest, encoded_words), np.uint64, len(words))


def find_hash_indices(sorted_hashes: Hashes, query_hashes: Hashes) -> Indices:
    """Return the first index in `sorted_hashes` of each of `query_hashes`, or -1."""
    if not len(sorted_hashes):
        return np.full(len(query_hashes), -1)
    inverse: Indices | slice = slice(None)
    if len(sorted_hashes) > _MAX_CACHE_RESIDENT_HASHES:
        # Queries contain many duplicates, and sorted queries access memory sequentially.
        query_hashes, inverse = np.unique(query_hashes, return_inverse=True)
    indices = np.minimum(sorted_hashes.searchsorted(query_hashes), len(sorted_hashes) - 1)
    return np.where(sorted_hashes[indices] == query_hashes, indices, -1)[inverse]


def _compact_column(column: pa.ChunkedArray) -> pa.Array:
    array = column.combine_chunks()
    return min(array, array.dictionary_encode(), key=lambda encoding: encoding.nbytes)


def _hash_lines(lines: str) -> Hashes:
    return np.fromiter(map(xxh3_64_intdigest, lines.encode(errors="surrogatepass").split(b"\n")), np.uint64)


def _hash_prefixes(
    names: Tokens, words: _WordHashes, language: Language
) -> Iterator[tuple[Indices, Hashes, Hashes, Mask]]:
    """For each prefix length, yield the rows of `names`, their exact and folded hashes, and which are complete.

    Names that consist of stop words or end in a dangling word are skipped.
    """
    is_content = names.compute_mask(lambda word: word.isalpha() and word.lower() not in language.words.stop)
    is_valid = np.bincount(names.text_ids[is_content], minlength=len(names.texts)) > 0
    for row in np.flatnonzero(~is_valid).tolist():
        is_valid[row] = not is_all_stop_words(names.get_words(row), language)
    rows = np.flatnonzero(is_valid)
    is_dangling = names.compute_mask(lambda word: word in language.words.dangling)
    rows = rows[~is_dangling[names.bounds[rows + 1] - 1]]
    token_indices = names.bounds[rows]
    exact = folded = np.zeros(len(rows), np.uint64)
    while len(rows):
        exact = exact * HASH_MULTIPLIER + words.exact[token_indices]
        folded = folded * HASH_MULTIPLIER + words.folded[token_indices]
        has_next = token_indices + 1 < names.bounds[rows + 1]
        yield rows, exact, folded, ~has_next
        rows, exact, folded = rows[has_next], exact[has_next], folded[has_next]
        token_indices = token_indices[has_next] + 1


def _merge_entries(entries: list[Entry], language: Language) -> MatchPayload:
    """Merge `entries` of one name. A name that several entities share keeps all its types and gets no id."""
    entries.sort(key=lambda entry: (entry.source, entry.entity_name or "", entry.name))
    types = tuple(sorted({entry.type for entry in entries if entry.type}))
    subtypes = {entry.subtype for entry in entries if entry.subtype}
    entity = Entity(subtype=subtypes.pop() if len(subtypes) == 1 and len(types) == 1 else None)
    linked_entries = [entry for entry in entries if entry.entity_id]
    if len({entry.entity_id for entry in linked_entries}) == 1 and len(types) == 1:
        wikidata_id = next((entry.wikidata_id for entry in linked_entries if entry.wikidata_id), None)
        entity = Entity(linked_entries[0].entity_id, linked_entries[0].entity_name, entity.subtype, wikidata_id)
    first_word, _, remainder = entries[0].name.partition(" ")
    title_token_count = 0
    if types == ("PER",) and remainder and first_word.removesuffix(".").lower() in language.words.titles:
        title_token_count = 2 if first_word.endswith(".") else 1
    return MatchPayload(types, entries[0].source, entity, title_token_count)
