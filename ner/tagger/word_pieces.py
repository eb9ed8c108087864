"""The input features of a word: its lower-case word pieces and its shape."""

import re
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer

from ner.text.normalization import canonicalize_spelling, strip_accents
from ner.text.tokens import Indices, Tokens

PIECES_PER_WORD = 6
TOKENIZER_FILE = "tokenizer.json"
_MAX_CACHED_WORDS = 200_000
# Latin, Greek and Cyrillic letters, and digits.
_ALPHANUMERIC_PATTERN = re.compile("[0-9a-zß-öø-ɏά-ώа-џ]+")


class Shape(IntEnum):
    """The capitalisation or character class of a token. The values index stored embeddings."""

    BOUNDARY = 0
    # Distinct from LOWER: the lower case of "turkey" is informative only in a text that has capitals.
    CASELESS = 1
    LOWER = 2
    TITLE = 3
    INITIAL = 4
    UPPER = 5
    MIXED = 6
    NUMBER = 7
    OTHER = 8


class WordPieces:
    """Encodes every word as `PIECES_PER_WORD` piece ids of `tokenizer` and a shape, with a cache by word."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self.tokenizer = tokenizer
        self._cache: dict[str, bytes] = {}

    @classmethod
    def load(cls, directory: Path) -> WordPieces:
        """Read the tokenizer file in `directory`."""
        return cls(Tokenizer.from_file(str(directory / TOKENIZER_FILE)))

    def save(self, directory: Path) -> None:
        self.tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)

    def encode_tokens(self, tokens: Tokens) -> tuple[Indices, Indices]:
        """Return the piece ids per word of `tokens.vocabulary`, and the shape per token."""
        features = self._get_features(tokens.vocabulary)
        shapes = features[:, PIECES_PER_WORD][tokens.word_ids]
        return features[:, :PIECES_PER_WORD], mask_case(shapes, tokens.is_caseless)

    def _get_features(self, words: Sequence[str]) -> Indices:
        cache = self._cache = self._cache if len(self._cache) < _MAX_CACHED_WORDS else {}
        if new_words := [word for word in words if word not in cache]:
            row_bytes = self._compute_features(new_words).view(f"V{8 * (PIECES_PER_WORD + 1)}").ravel().tolist()
            cache.update(zip(new_words, row_bytes, strict=True))
        return np.frombuffer(b"".join(map(cache.__getitem__, words)), np.int64).reshape(-1, PIECES_PER_WORD + 1)

    def _compute_features(self, words: Sequence[str]) -> Indices:
        lowercase_words = canonicalize_spelling("\n".join(words)).lower().encode(errors="replace").decode().split("\n")
        pieces = self._tokenize_words(lowercase_words)
        lengths = np.fromiter(map(len, pieces), np.int64, len(pieces))[:, None]
        # Pieces are repeated or skipped to fill the slots evenly, so there is no padding to mask.
        slots = np.hstack([np.arange(PIECES_PER_WORD - 1) * lengths // PIECES_PER_WORD, lengths - 1])
        rows = np.fromiter(chain.from_iterable(pieces), np.int64)[lengths.cumsum(0) - lengths + slots]
        return np.column_stack([rows, np.fromiter(map(get_word_shape, words), np.int64, len(words))])

    def _tokenize_words(self, words: list[str]) -> list[list[int]]:
        normalizer, model = self.tokenizer.normalizer, self.tokenizer.model
        pieces: dict[str, list[int]] = {}
        if isinstance(normalizer, BertNormalizer) and isinstance(self.tokenizer.pre_tokenizer, BertPreTokenizer):
            # BERT's pipeline only strips the accents of an alphanumeric word. Bypassing it halves the time.
            should_strip = normalizer.lowercase if normalizer.strip_accents is None else normalizer.strip_accents
            for word in filter(_ALPHANUMERIC_PATTERN.fullmatch, words):
                form = strip_accents(word) if should_strip else word
                # Half of the words are one piece, and this lookup is much faster than `tokenize`.
                piece_id = model.token_to_id(form)
                pieces[word] = [piece_id] if piece_id else [piece.id for piece in model.tokenize(form)]
        remaining_words = [word for word in words if word not in pieces]
        encodings = self.tokenizer.encode_batch_fast(remaining_words, add_special_tokens=False)
        pieces.update(zip(remaining_words, (encoding.ids or [0] for encoding in encodings), strict=True))
        return list(map(pieces.__getitem__, words))


def mask_case(shapes: Indices, mask: np.ndarray) -> Indices:
    """Replace the letter shapes in `shapes` with `Shape.CASELESS` where `mask` is true."""
    return np.where(mask & (shapes < Shape.NUMBER), Shape.CASELESS, shapes)


def compute_token_shapes(tokens: Tokens) -> Indices:
    """Return the shape of every token of `tokens`, without masking the case of caseless texts."""
    return np.array(list(map(get_word_shape, tokens.vocabulary)), np.int64)[tokens.word_ids]


def get_word_shape(word: str) -> Shape:
    if word[0].isdigit():
        return Shape.NUMBER
    if word.islower():
        return Shape.LOWER
    if word.isupper():
        return Shape.UPPER if len(word) > 1 else Shape.INITIAL
    if word.istitle():
        return Shape.TITLE
    return Shape.OTHER if word.lower() == word else Shape.MIXED
