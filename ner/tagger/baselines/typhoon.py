"""Typhoon (Zanoli et al. 2009): a CRF with additional features from a large, automatically tagged corpus."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import add
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ner.records import Word
from ner.tagger.baselines.corpus_features import ContextPatterns, Hmm, TopicClassifier, hash_tokens
from ner.tagger.baselines.crf import WEIGHTS_FILE, CrfTagger, Features, extract_features, guess_pos_tag
from ner.tagger.restoration import get_restorer
from ner.tagger.scheme import BEGIN_COLUMNS, INSIDE_COLUMNS, Probabilities
from ner.tagger.serialization import Manifest
from ner.text.tokens import Tokens, tokenize_texts

_CORPUS_MODELS_FILE = "corpus.safetensors"
_CORPUS_MODEL_CLASSES: dict[str, Any] = {"hmm": Hmm, "patterns": ContextPatterns, "topics": TopicClassifier}
_HIGH_CONFIDENCE = 0.9
_RATIO_BIN_EDGES = (0.01, 0.1, 0.5, 1.01)


@dataclass(frozen=True)
class FeatureExtractor:
    """Extracts the corpus-independent `feature_groups`, and the features of every corpus model that is not None."""

    types: Sequence[str]
    feature_groups: Sequence[str]
    hmm: Hmm | None = None
    patterns: ContextPatterns | None = None
    topics: TopicClassifier | None = None

    def extract_feature_sequences(self, tokens: Tokens) -> Iterator[Features]:
        """Yield one feature sequence per text of `tokens`."""
        corpus_features = self._extract_corpus_features(tokens) if len(tokens) else []
        for index in range(len(tokens.texts)):
            word_features = self._extract_word_features(tokens.get_words(index))
            yield list(map(add, word_features, corpus_features[tokens.get_text_slice(index)], strict=True))

    def _extract_word_features(self, words: list[str]) -> Features:
        has_pos_tags = "parts_of_speech" in self.feature_groups
        if "spelling" in self.feature_groups:
            return extract_features(words, has_pos_tags)
        features = [[f"word={word.encode(errors='replace').decode()}"] for word in words]
        if has_pos_tags:
            features = [[*row, f"pos={guess_pos_tag(word)}"] for row, word in zip(features, words, strict=True)]
        return _add_neighbour_features(features)

    def _extract_corpus_features(self, tokens: Tokens) -> Features:
        features = _extract_redundancy_features(self.hmm, tokens) if self.hmm else [[] for _ in range(len(tokens))]
        if self.patterns:
            for index, feature in self.patterns.extract_features(tokens, self.types):
                features[index].append(feature)
        if self.topics:
            for row, topic in zip(features, self.topics.predict_topics(tokens)[tokens.text_ids].tolist(), strict=True):
                row.append(f"topic={topic}")
        return features


class Typhoon(CrfTagger):
    """A CRF with the features of `feature_extractor`. `should_restore_case` applies to lower-case texts."""

    kind = "typhoon"

    def __init__(self, weights: bytes, feature_extractor: FeatureExtractor, *, should_restore_case: bool) -> None:
        super().__init__(feature_extractor.types, weights, parts_of_speech=False)
        self._extractor, self._should_restore_case = feature_extractor, should_restore_case

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> Typhoon:
        arrays = safetensors.numpy.load_file(directory / _CORPUS_MODELS_FILE)
        models = {
            name: model_class(*(arrays[f"{name}.{field}"] for field in model_class._fields))
            for name, model_class in _CORPUS_MODEL_CLASSES.items()
            if any(key.startswith(name) for key in arrays)
        }
        extractor = FeatureExtractor(manifest.types, manifest.network["groups"], **models)
        weights = (directory / WEIGHTS_FILE).read_bytes()
        return cls(weights, extractor, should_restore_case=manifest.network["restores_capitals"])

    def write_files(self, directory: Path) -> dict[str, Any]:
        super().write_files(directory)
        arrays: dict[str, np.ndarray] = {}
        for name in _CORPUS_MODEL_CLASSES:
            if model := getattr(self._extractor, name):
                arrays |= {f"{name}.{field}": np.ascontiguousarray(array) for field, array in model._asdict().items()}
        safetensors.numpy.save_file(arrays, directory / _CORPUS_MODELS_FILE)
        return {"groups": list(self._extractor.feature_groups), "restores_capitals": self._should_restore_case}

    def extract_feature_sequences(self, tokens: Tokens) -> Iterator[Features]:
        return self._extractor.extract_feature_sequences(tokens)

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        if self._should_restore_case and tokens.is_caseless.any():
            tokens = tokenize_texts([_restore_case(text) if text.islower() else text for text in tokens.texts])
        return super().predict_probabilities(tokens)


def _restore_case(text: str) -> str:
    """Capitalise `text` without the restorer's punctuation, so that the tokenization does not change."""
    words = text.split()
    pairs = zip(words, get_restorer().restore_formatting([Word(word, 0, 0) for word in words]), strict=True)
    return " ".join(cased.text[: len(word)] if cased.text.lower().startswith(word) else word for word, cased in pairs)


def _extract_redundancy_features(hmm: Hmm, tokens: Tokens) -> Features:
    """Return per token: the HMM's tag, and the word's main entity type, entity ratio and lower-case ratio."""
    posteriors, tag_counts = hmm.compute_posteriors(tokens), hmm.get_tag_counts(hash_tokens(tokens))
    totals, type_counts = tag_counts.sum(1), tag_counts[:, BEGIN_COLUMNS] + tag_counts[:, INSIDE_COLUMNS]
    lowercase_totals = hmm.get_tag_counts(hash_tokens(tokens, should_lowercase=True)).sum(1)
    entity_bins = np.digitize(type_counts.sum(1) / np.maximum(totals, 1), _RATIO_BIN_EDGES)
    usage_bins = np.sign(totals) + 2 * np.digitize(lowercase_totals / np.maximum(totals, 1), _RATIO_BIN_EDGES)
    types = np.where(entity_bins > 0, type_counts.argmax(1), 0)
    columns = posteriors.argmax(1), posteriors.max(1) > _HIGH_CONFIDENCE, types, entity_bins, usage_bins.astype(int)
    features = []
    for tag, is_confident, type_, entity_bin, usage_bin in zip(*(column.tolist() for column in columns), strict=True):
        entity_features = [f"named={type_} {entity_bin > 0}", f"named={type_} {entity_bin}"]
        features.append([f"hmm={tag}", f"hmm={tag} {is_confident}", *entity_features, f"usage={usage_bin}"])
    text_features = (features[tokens.get_text_slice(index)] for index in range(len(tokens.texts)))
    return [row for sequence in text_features for row in _add_neighbour_features(sequence)]


def _add_neighbour_features(features: Features) -> Features:
    padded_features = [[], *features, []]
    return [
        [*row, *(f"-{feature}" for feature in left), *(f"+{feature}" for feature in right)]
        for left, row, right in zip(padded_features, features, padded_features[2:], strict=False)
    ]
