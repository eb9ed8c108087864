"""The features of a title or a text. Training and classification share them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, pairwise

from tokenizers.models import WordPiece

from ner.speeches.proceedings import split_item_title

# Every feature that is not a word piece has this prefix.
_NGRAM_PREFIX = "~"
_UNKNOWN_PIECE = "[UNK]"
_NGRAM_LENGTHS = (3, 4, 5)
_MAX_TITLE_LENGTH = 1000
_CACHE_SIZE = 50_000
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# As in "Batteries (A9-0031/2022 - Variati) (vote)". Europarl cuts some titles off after the opening parenthesis.
_TITLE_SUFFIX_PATTERN = re.compile(r"(?: ?\((?:[^()]|\([^()]*\))*\)?)+$")


@lru_cache(_CACHE_SIZE)
def strip_title(title: str) -> str:
    """Return `title` without its item number and its final parentheses, which differ within a debate."""
    return _TITLE_SUFFIX_PATTERN.sub("", split_item_title(" ".join(title[:_MAX_TITLE_LENGTH].split()))[1])


def split_words(text: str) -> list[str]:
    """Return the words of `text` in lower case, without numbers."""
    return _WORD_PATTERN.findall(unicodedata.normalize("NFC", text).lower())


def extract_ngrams(title: str) -> set[str]:
    """Return the character n-grams of the words in `title`, and its pairs of consecutive words."""
    words = split_words(title)
    ngrams = {ngram for word in words for ngram in _extract_character_ngrams(f" {word} ")}
    return ngrams | {f"{_NGRAM_PREFIX}{first} {second}" for first, second in pairwise(words)}


class PieceExtractor:
    """Split words into `pieces`, in which a piece that continues a word starts with "##"."""

    def __init__(self, pieces: Iterable[str]) -> None:
        model = WordPiece({piece: index for index, piece in enumerate((_UNKNOWN_PIECE, *pieces))})
        self._split_word = lru_cache(_CACHE_SIZE)(lambda word: [token.value for token in model.tokenize(word)])

    def extract_pieces(self, text: str) -> set[str]:
        return set(chain.from_iterable(map(self._split_word, set(split_words(text))))) - {_UNKNOWN_PIECE}


@lru_cache(_CACHE_SIZE)
def _extract_character_ngrams(word: str) -> list[str]:
    spans = ((start, start + length) for length in _NGRAM_LENGTHS for start in range(len(word) - length + 1))
    return [_NGRAM_PREFIX + word[start:end] for start, end in spans]
