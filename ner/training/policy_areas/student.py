"""Fit the weights of the bundled classifier, which are the sum of those of two linear models.

A support vector machine learns from the labelled examples, and a logistic regression from all. In the latter, a word
piece's weights are a linear function of its LaBSE embedding, plus a penalised residual. So a piece that is
rare in the examples, as most are in the smaller languages, gets the weights of similar pieces.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors import safe_open
from scipy import sparse
from sklearn.svm import LinearSVC
from tokenizers import Tokenizer

from ner.speeches.policy_areas import CLASSES, WEIGHT_STEP, Scores
from ner.speeches.policy_areas.features import PieceExtractor, extract_ngrams
from ner.tagger.loading import resolve_model_directory
from ner.training.policy_areas.examples import Example

_ENCODER_NAME = "sentence-transformers/LaBSE"
_EMBEDDING_SIZE, _NGRAM_COUNT = 384, 120_000
_STEP_COUNT, _LEARNING_RATE = 120, 0.25
# The L2 penalties of the logistic regression's three kinds of parameters.
_PROJECTION_PENALTY, _PIECE_PENALTY, _NGRAM_PENALTY = 1.0, 0.3, 0.1
# The weights in the ensemble, relative to that of the logistic regression's word pieces.
_REGRESSION_NGRAM_WEIGHT, _SVM_WEIGHT = 0.5, 4.0
_SVM_TOLERANCE = 0.05


class Features(NamedTuple):
    """`matrix` has a row for each example, and a column for each of `names`. The pieces come first."""

    names: list[str]
    matrix: sparse.csr_array
    piece_embeddings: Scores


def build_features(examples: Sequence[Example]) -> Features:
    """Return the features of `examples`: all word pieces that occur in them, and the most frequent n-grams."""
    embeddings_by_piece = _load_piece_embeddings()
    extractor = PieceExtractor(embeddings_by_piece)
    piece_sets = [extractor.extract_pieces(example.text) for example in examples]
    ngram_sets = [extract_ngrams(example.text) if example.is_title else set() for example in examples]
    ngram_weights: dict[str, float] = defaultdict(float)
    for example, ngram_set in zip(examples, ngram_sets, strict=True):
        for ngram in ngram_set:
            ngram_weights[ngram] += example.weight
    pieces = sorted(set().union(*piece_sets))
    ngrams = sorted(sorted(ngram_weights, key=lambda ngram: (-ngram_weights[ngram], ngram))[:_NGRAM_COUNT])
    matrix = sparse.hstack([_build_matrix(piece_sets, pieces), _build_matrix(ngram_sets, ngrams)], format="csr")
    embeddings = np.array([np.mean(embeddings_by_piece[piece], axis=0) for piece in pieces])
    embeddings -= embeddings.mean(axis=0)
    components = np.linalg.eigh(embeddings.T @ embeddings).eigenvectors[:, -_EMBEDDING_SIZE:]
    embeddings = embeddings @ components
    return Features(pieces + ngrams, matrix, embeddings / np.linalg.norm(embeddings, axis=1).mean())


def fit_weights(examples: Sequence[Example], features: Features) -> dict[str, NDArray[np.int8]]:
    """Return the ensemble's weights for titles and for texts, in units of `WEIGHT_STEP`, by their stored names."""
    regression_weights, piece_count = _fit_regression(examples, features), len(features.piece_embeddings)
    regression_weights[piece_count:] *= _REGRESSION_NGRAM_WEIGHT
    title_weights = _fit_svm(examples, features, [example.is_agenda_title for example in examples])
    text_weights = _fit_svm(examples, features, [not example.is_title for example in examples])
    return {
        "title_weights": _quantize_weights(regression_weights + _SVM_WEIGHT * title_weights),
        "text_weights": _quantize_weights(regression_weights + _SVM_WEIGHT * text_weights)[:piece_count],
    }


def _fit_svm(examples: Sequence[Example], features: Features, is_selected: Sequence[bool]) -> Scores:
    """Fit a support vector machine to the selected `examples`, with features scaled by inverse document frequency."""
    indexes = np.flatnonzero(is_selected).tolist()
    matrix = features.matrix[indexes]
    scales = np.log(len(indexes) / ((matrix > 0).sum(axis=0) + 1))
    scales /= np.sqrt(matrix.power(2) @ scales**2).mean()
    matrix = sparse.csr_array(
        (matrix.data * scales[matrix.indices], *sparse.safely_cast_index_arrays(matrix)), matrix.shape
    )
    class_indexes = [examples[index].probabilities.argmax() for index in indexes]
    model = LinearSVC(C=0.5, tol=_SVM_TOLERANCE, fit_intercept=False, dual=True, random_state=0)
    model.fit(matrix, class_indexes, [examples[index].weight for index in indexes])
    return np.asarray(model.coef_.T * scales[:, None], np.float32)


def _quantize_weights(weights: Scores) -> NDArray[np.int8]:
    return np.asarray((weights / WEIGHT_STEP).round().clip(-127, 127), np.int8)


def _fit_regression(examples: Sequence[Example], features: Features) -> Scores:
    """Minimise the cross-entropy of all `examples`, and return the weights of `features`."""
    targets = torch.from_numpy(np.array([example.probabilities for example in examples]))
    example_weights = torch.tensor([float(example.weight) for example in examples])[:, None]
    embeddings, piece_count = torch.from_numpy(features.piece_embeddings), len(features.piece_embeddings)
    projection = torch.zeros(embeddings.shape[1], len(CLASSES))
    residuals = torch.zeros(len(features.names), len(CLASSES))
    penalties = torch.where(torch.arange(len(residuals)) < piece_count, _PIECE_PENALTY, _NGRAM_PENALTY)[:, None]
    optimizer = torch.optim.Adam([projection, residuals], _LEARNING_RATE, eps=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _STEP_COUNT)

    def compute_weights() -> torch.Tensor:
        return residuals + torch.nn.functional.pad(embeddings @ projection, (0, 0, 0, len(residuals) - piece_count))

    for _ in range(_STEP_COUNT):
        scores = torch.from_numpy(features.matrix @ compute_weights().numpy())
        gradient = torch.from_numpy(features.matrix.T @ ((scores.softmax(dim=1) - targets) * example_weights).numpy())
        projection.grad = embeddings.T @ gradient[:piece_count] + _PROJECTION_PENALTY * projection
        residuals.grad = gradient + penalties * residuals
        optimizer.step()
        schedule.step()
    return np.asarray(compute_weights(), np.float32)


def _load_piece_embeddings() -> dict[str, list[Scores]]:
    """Return the input embeddings of each lower-case word piece: one for each of its cased forms."""
    directory = resolve_model_directory(_ENCODER_NAME)
    with safe_open(directory / "model.safetensors", "numpy") as file:
        embeddings = file.get_tensor("embeddings.word_embeddings.weight")
    embeddings_by_piece = defaultdict(list)
    for piece, index in sorted(Tokenizer.from_file(str(directory / "tokenizer.json")).get_vocab().items()):
        embeddings_by_piece[piece.lower()].append(embeddings[index])
    return embeddings_by_piece


def _build_matrix(feature_sets: Sequence[set[str]], names: Sequence[str]) -> sparse.csr_array:
    """Return one row of unit length for each of `feature_sets`, with a column for each of `names`."""
    indexes = {name: index for index, name in enumerate(names)}
    rows = [sorted(indexes[name] for name in feature_set if name in indexes) for feature_set in feature_sets]
    lengths = np.array(list(map(len, rows)))
    values = np.repeat(np.maximum(lengths, 1).astype(np.float32) ** -0.5, lengths)
    offsets = np.concatenate([[0], lengths.cumsum()])
    return sparse.csr_array((values, np.fromiter(chain(*rows), np.int32), offsets), shape=(len(rows), len(names)))
