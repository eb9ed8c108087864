"""Convert masked sentences to batches of word pieces."""

from collections.abc import Iterator, Sequence
from itertools import batched, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from ner.stance.masking import PLACEHOLDER
from ner.tagger.loading import Model
from ner.tagger.word_pieces import TOKENIZER_FILE

# A longer sentence is split into overlapping windows. The count includes the two special pieces.
MAX_WINDOW_PIECES = 128
_WINDOW_MARGIN = 32
_MAX_CACHED_WORDS = 500_000
# The rest of a longer word, such as a URL, is ignored.
_MAX_WORD_LENGTH = 40
_NAME_MARKER = -1


class Batch(NamedTuple):
    """Windows of equal length. Without padding, the result for a sentence does not depend on the other sentences."""

    pieces: NDArray[np.int32]
    # For each name that is scored in this batch: its index in the flattened `pieces`, and among all encoded names.
    positions: NDArray[np.int64]
    name_indices: NDArray[np.int64]


class Windows(NamedTuple):
    """The windows of some sentences, as ranges of one array of pieces."""

    pieces: NDArray[np.int32]
    # Per window: the start and end in `pieces`, and the start and end of the names that it scores in `name_offsets`.
    ranges: NDArray[np.int64]
    # The index in `pieces` of every name.
    name_offsets: NDArray[np.int64]
    # The pieces that precede and follow every window.
    boundary_pieces: tuple[int, int]

    def iter_batches(self, batch_pieces: int, rng: np.random.Generator | None = None) -> Iterator[Batch]:
        """Yield batches of about `batch_pieces` pieces. `rng` shuffles the windows of each length."""
        ranges = self.ranges if rng is None else rng.permutation(self.ranges)
        lengths = ranges[:, 1] - ranges[:, 0]
        for length in np.unique(lengths).tolist():
            rows = ranges[lengths == length]
            for batch_rows in np.array_split(rows, min(len(rows), -(-len(rows) * (length + 2) // batch_pieces))):
                yield self._build_batch(batch_rows, length)

    def _build_batch(self, ranges: NDArray[np.int64], length: int) -> Batch:
        starts, _, name_starts, name_ends = ranges.T
        pieces = np.empty((len(ranges), length + 2), np.int32)
        pieces[:, 1:-1] = self.pieces[starts[:, None] + np.arange(length)]
        pieces[:, [0, -1]] = self.boundary_pieces
        name_counts = name_ends - name_starts
        rows = np.repeat(np.arange(len(ranges)), name_counts)
        name_indices = np.arange(len(rows)) + (name_ends - name_counts.cumsum())[rows]
        return Batch(pieces, rows * (length + 2) + self.name_offsets[name_indices] - starts[rows] + 1, name_indices)


class SentenceEncoder:
    """Encodes masked sentences with `tokenizer`, whose piece `mask_id` represents a name."""

    def __init__(self, tokenizer: Tokenizer, mask_id: int) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer, self.mask_id = tokenizer, mask_id
        first_piece, *_, last_piece = tokenizer.encode("a").ids
        self._boundary_pieces = first_piece, last_piece
        self._cache: dict[str, bytes] = {}

    def encode_sentences(self, sentences: Sequence[str]) -> Windows:
        """Return the windows of `sentences` that contain a name."""
        rows = list(chain.from_iterable(map(self._encode_words, batched(sentences, 10_000, strict=False))))
        pieces = np.frombuffer(b"".join(rows), np.int32).copy()
        name_offsets = np.flatnonzero(pieces == _NAME_MARKER)
        pieces[name_offsets] = self.mask_id
        ends = np.fromiter(map(len, rows), np.int64, len(rows)).cumsum() // pieces.itemsize
        bounds = np.array(list(_split_into_windows(ends.tolist())), np.int64).reshape(-1, 4)
        ranges = np.hstack([bounds[:, :2], name_offsets.searchsorted(bounds[:, 2:])])
        return Windows(pieces, ranges[ranges[:, 2] < ranges[:, 3]], name_offsets, self._boundary_pieces)

    def _encode_words(self, sentences: Sequence[str]) -> list[bytes]:
        """Return the int32 pieces of each of `sentences`. Most words recur, so they are cached."""
        cache = self._cache = self._cache if len(self._cache) < _MAX_CACHED_WORDS else {}
        cache[PLACEHOLDER] = np.int32(_NAME_MARKER).tobytes()
        words_per_sentence = [sentence.split() for sentence in sentences]
        new_words = list(set(chain.from_iterable(words_per_sentence)).difference(cache))
        # A byte-level tokenizer marks the start of a word by its leading space. A lone surrogate cannot be encoded.
        inputs = [f" {word[:_MAX_WORD_LENGTH]}".encode(errors="replace").decode() for word in new_words]
        encodings = self.tokenizer.encode_batch_fast(inputs, add_special_tokens=False)
        cache.update(zip(new_words, (np.array(item.ids, np.int32).tobytes() for item in encodings), strict=True))
        return [b"".join(map(cache.__getitem__, words)) for words in words_per_sentence]


def _split_into_windows(sentence_ends: Sequence[int]) -> Iterator[tuple[int, int, int, int]]:
    """Yield the start and end of each window, and of the part of it in which names are scored."""
    size = MAX_WINDOW_PIECES - 2
    stride = size - 2 * _WINDOW_MARGIN
    for start, end in zip([0, *sentence_ends], sentence_ends, strict=False):
        if end - start <= size:
            yield start, end, start, end
            continue
        for scored_start in range(start, end, stride):
            window_start = min(max(scored_start - _WINDOW_MARGIN, start), end - size)
            yield window_start, window_start + size, scored_start, min(scored_start + stride, end)


def load_sentence_encoder(model: Model) -> SentenceEncoder:
    """Return the encoder of the small network `model`."""
    assert model.manifest, "A Hugging Face model has its own tokenizer class"
    tokenizer = Tokenizer.from_file(str(model.directory / TOKENIZER_FILE))
    return SentenceEncoder(tokenizer, model.manifest.network["mask_id"])
