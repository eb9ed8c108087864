"""A linear-chain CRF on CRFsuite, with features of each word and its neighbours."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pycrfsuite
from nltk.stem.snowball import SnowballStemmer

from ner.tagger.scheme import OUTSIDE, Probabilities, count_tags
from ner.tagger.serialization import Manifest, SerializableTagger
from ner.text.tokens import Tokens

# The feature strings of every token of one text. They are keys of stored weights.
Features = list[list[str]]

WEIGHTS_FILE = "model.crfsuite"
_CONTEXT_SIZE = 2
_STEMMER = SnowballStemmer("english")
# English part-of-speech tags from closed word classes and suffixes, because trained taggers require a download.
_POS_PATTERNS = {
    "DT": r"(the|an?|th(is|at|ese|ose)|each|every|some|any|no|all|both)$",
    "IN": r"(of|in|on|at|by|for|with|from|to|into|between|among|against|under|over|through|within|as)$",
    "CC": r"(and|or|but|nor)$",
    "PRP": r"(i|we|you|he|she|it|they|me|us|him|them|my|our|your|his|her|its|their)$",
    "AUX": r"(is|are|was|were|be|been|has|have|had|do|does|did|will|would|can|could|may|must|shall|should)$",
    "CD": r"\d",
    "PUNCT": r"\W",
    "RB": r".+ly$",
    "VBG": r".+ing$",
    "VBD": r".+ed$",
    "JJ": r".+(al|an|ese|ish|ic|ive|ous|ble|ful|ary)$",
    "NNS": r".+[^s]s$",
}


class CrfTagger(SerializableTagger):
    """Runs the CRFsuite model in `weights`. `parts_of_speech` is a manifest key with the value used in training."""

    kind = "crf"

    def __init__(self, types: Sequence[str], weights: bytes, *, parts_of_speech: bool) -> None:
        self.types, self._has_pos_tags = tuple(types), parts_of_speech
        # CRFsuite does not copy this buffer, so it must outlive the tagger.
        self._weights = weights
        self._tagger = pycrfsuite.Tagger()
        self._tagger.open_inmemory(weights)

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> CrfTagger:
        return cls(manifest.types, (directory / WEIGHTS_FILE).read_bytes(), **manifest.network)

    def write_files(self, directory: Path) -> dict[str, Any]:
        (directory / WEIGHTS_FILE).write_bytes(self._weights)
        return {"parts_of_speech": self._has_pos_tags}

    def extract_feature_sequences(self, tokens: Tokens) -> Iterator[Features]:
        return (extract_features(tokens.get_words(index), self._has_pos_tags) for index in range(len(tokens.texts)))

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        """Return marginals only for the tags on the Viterbi path, so that span decoding follows that path."""
        probabilities = np.zeros((len(tokens), count_tags(self.types)), np.float32)
        for index, sequence in enumerate(self.extract_feature_sequences(tokens)):
            rows = probabilities[tokens.get_text_slice(index)]
            for position, tag in enumerate(self._tagger.tag(sequence)):
                rows[position, int(tag)] = 1 if int(tag) == OUTSIDE else self._tagger.marginal(tag, position)
        return probabilities


def extract_features(words: list[str], should_use_pos_tags: bool) -> Features:
    """Return the features of `words` and their neighbours, with part-of-speech tags if `should_use_pos_tags`."""
    padded_words = [""] * _CONTEXT_SIZE + words + [""] * _CONTEXT_SIZE
    word_features = [_compute_word_features(word, should_use_pos_tags) for word in padded_words]
    return [
        [
            *(feature for slot in range(2 * _CONTEXT_SIZE + 1) for feature in word_features[index + slot][slot]),
            f"before={padded_words[index + _CONTEXT_SIZE - 1]} {word}",
            f"after={word} {padded_words[index + _CONTEXT_SIZE + 1]}",
        ]
        for index, word in enumerate(words)
    ]


@lru_cache(100_000)
def guess_pos_tag(word: str) -> str:
    """Return the English part-of-speech tag of `word`, without using its context."""
    return next((tag for tag, pattern in _POS_PATTERNS.items() if re.match(pattern, word.lower())), "NN")


@lru_cache(100_000)
def _compute_word_features(word: str, should_use_pos_tags: bool) -> list[list[str]]:
    """Return the features of `word` for every slot of the context window, from left to right."""
    text = word.lower().encode(errors="replace").decode()
    features = [f"word={text}", "shape=" + re.sub(r"(.)\1+", r"\1\1", "".join(map(_classify_character, word)))]
    if should_use_pos_tags:
        features.append(f"pos={guess_pos_tag(text)}")
    slots = [[f"{offset}:{feature}" for feature in features] for offset in range(-_CONTEXT_SIZE, _CONTEXT_SIZE + 1)]
    suffixes = [f"suffix={text[-length:]}" for length in (2, 3, 4)]
    slots[_CONTEXT_SIZE] += ["bias", f"stem={_STEMMER.stem(text)}", f"prefix={text[:3]}", *suffixes]
    return slots


def _classify_character(character: str) -> str:
    if character.isupper():
        return "X"
    if character.isalpha():
        return "x"
    return "d" if character.isdigit() else "."
