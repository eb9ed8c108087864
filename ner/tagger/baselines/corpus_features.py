"""Models fitted on a large tagged corpus that provide CRF features. Field names are keys of stored arrays."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from ner.dictionary.matcher import HASH_MULTIPLIER, Hashes, find_hash_indices, hash_words
from ner.tagger.baselines.linear_chain import build_transition_mask, compute_token_marginals
from ner.tagger.scheme import OUTSIDE, Probabilities
from ner.tagger.word_pieces import Shape, compute_token_shapes
from ner.text.tokens import Indices, Mask, Tokens

FloatArray = NDArray[np.float32]

# The pseudo-count with which the tag distribution of a word's shape is added to the word's tag counts.
_SHAPE_SMOOTHING = 0.5


def hash_tokens(tokens: Tokens, *, should_lowercase: bool = False) -> Hashes:
    words = [word.lower() for word in tokens.vocabulary] if should_lowercase else tokens.vocabulary
    return hash_words(words)[tokens.word_ids]


class Hmm(NamedTuple):
    """A hidden Markov model, as tag counts per word, per shape of rare words, and per previous tag (`moves`)."""

    words: Hashes
    word_counts: FloatArray
    shape_counts: FloatArray
    moves: FloatArray

    @classmethod
    def fit(cls, tokens: Tokens, tags: Indices, tag_count: int, token_mask: Mask) -> Hmm:
        """Count the `tags` of the `tokens` that `token_mask` selects."""

        def count_by_row(rows: Indices, row_count: int, mask: Mask) -> FloatArray:
            counts = np.bincount((rows * tag_count + tags)[mask], minlength=row_count * tag_count)
            return counts.reshape(row_count, tag_count).astype(np.float32)

        words = hash_words(tokens.vocabulary)
        order, word_counts = words.argsort(), count_by_row(tokens.word_ids, len(words), token_mask)
        is_rare = (word_counts.sum(1) < 3)[tokens.word_ids]
        shape_counts = count_by_row(compute_token_shapes(tokens), len(Shape), token_mask & is_rare) + 0.1
        previous_tags = np.where(tokens.is_text_start, OUTSIDE, np.roll(tags, 1))
        transition_counts = count_by_row(previous_tags, tag_count, token_mask) + 0.1
        return cls(words[order], word_counts[order], shape_counts, transition_counts)

    def get_tag_counts(self, words: Hashes) -> FloatArray:
        indices = find_hash_indices(self.words, words)
        return np.where(indices[:, None] >= 0, self.word_counts[indices], 0)

    def compute_posteriors(self, tokens: Tokens) -> Probabilities:
        shape_priors = (self.shape_counts / self.shape_counts.sum(1, keepdims=True))[compute_token_shapes(tokens)]
        emissions = (self.get_tag_counts(hash_tokens(tokens)) + _SHAPE_SMOOTHING * shape_priors) / self.moves.sum(0)
        transitions = torch.from_numpy(self.moves / self.moves.sum(1, keepdims=True))
        transitions *= build_transition_mask(len(self.moves))
        return compute_token_marginals(emissions / emissions.sum(1, keepdims=True), transitions, tokens.bounds)


def hash_context_ngrams(tokens: Tokens) -> Iterator[tuple[str, Hashes]]:
    """Yield (side, hashes) for the 2 to 5 words before and after all `tokens`. Words outside the text hash to 0."""
    words, indices = hash_tokens(tokens, should_lowercase=True), np.arange(len(tokens))
    for side, step in {"before": -1, "after": 1}.items():
        hashes = np.full(len(tokens), step + 2, np.uint64)
        for length in range(1, 6):
            neighbours = (indices + step * length).clip(0, len(tokens) - 1)
            is_in_text = (tokens.text_ids[neighbours] == tokens.text_ids) & (neighbours == indices + step * length)
            hashes = hashes * HASH_MULTIPLIER + np.where(is_in_text, words[neighbours], 0)
            if length >= 2:
                yield side, hashes


class ContextPatterns(NamedTuple):
    """The sorted hashes of context n-grams (`phrases`), and the index of the entity type that they predict."""

    phrases: Hashes
    types: Indices

    def extract_features(self, tokens: Tokens, types: Sequence[str]) -> Iterator[tuple[int, str]]:
        for side, hashes in hash_context_ngrams(tokens):
            pattern_indices = find_hash_indices(self.phrases, hashes)
            for token_index in np.flatnonzero(pattern_indices >= 0).tolist():
                yield token_index, f"pattern {side}={types[self.types[pattern_indices[token_index]]]}"


class TopicClassifier(NamedTuple):
    """A linear SVM on tf-idf vectors."""

    words: Hashes
    idf: FloatArray
    weights: FloatArray
    biases: FloatArray

    def predict_topics(self, tokens: Tokens) -> Indices:
        indices = find_hash_indices(self.words, hash_tokens(tokens, should_lowercase=True))
        pairs, counts = np.unique((tokens.text_ids * len(self.words) + indices)[indices >= 0], return_counts=True)
        text_ids, word_ids = np.divmod(pairs, len(self.words))
        tf_idf = counts * self.idf[word_ids]
        tf_idf = tf_idf / np.sqrt(np.bincount(text_ids, tf_idf**2))[text_ids]
        scores = np.tile(self.biases, (len(tokens.texts), 1))
        np.add.at(scores, text_ids, tf_idf[:, None] * self.weights[word_ids])
        return np.asarray(scores.argmax(1))
