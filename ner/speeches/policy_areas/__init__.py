"""The bundled classifier of policy areas: a linear model on word pieces and n-grams. README.md is its model card."""

from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ner.io.files import compute_content_hash
from ner.speeches.committees import POLICY_AREAS
from ner.speeches.policy_areas.features import PieceExtractor, extract_ngrams

type Scores = NDArray[np.float32]

WEIGHTS_FILE = Path(__file__).with_name("weights.npz")
# The class of procedural items.
NO_AREA = "none"
CLASSES = (*POLICY_AREAS, NO_AREA)
# The weights are stored as integer multiples of this value.
WEIGHT_STEP = 0.125
# The weight of the text's scores, relative to those of the title.
_TEXT_WEIGHT = 0.4


class PolicyAreaClassifier:
    """The weights have a column for each of `CLASSES`, and a row for each of `features`: for texts, only the pieces."""

    def __init__(
        self, features: Sequence[str], title_weights: NDArray[np.int8], text_weights: NDArray[np.int8]
    ) -> None:
        self._indexes = dict(zip(features, range(len(features)), strict=True))
        self._title_weights, self._text_weights = title_weights, text_weights
        self._extractor = PieceExtractor(features[: len(text_weights)])

    def classify_debate(
        self, title: str, text: str = "", record_areas: Collection[str] = (), *, prefer_title: bool = False
    ) -> str | None:
        """Return the area of the debate with `title` and `text`, or None if it is procedural or has no words.

        The result is one of `record_areas`, if there are any. With `prefer_title`, `text` counts only if `title` is
        inconclusive.
        """
        scores = self._sum_weights(self._title_weights, self._extractor.extract_pieces(title))
        scores += self._sum_weights(self._title_weights, extract_ngrams(title))
        title_class = _find_majority_class(scores)
        # The speeches under a title such as "Question Time" have topics, but no common one.
        if title_class == NO_AREA:
            return None
        if len(record_areas) != 1 and not (prefer_title and title_class):
            scores += _TEXT_WEIGHT * self._sum_weights(self._text_weights, self._extractor.extract_pieces(text))
        if not (record_areas or scores.any()):
            return None
        best_class = max(sorted(record_areas) or CLASSES, key=lambda name: scores[CLASSES.index(name)])
        return None if best_class == NO_AREA else best_class

    def _sum_weights(self, weights: NDArray[np.int8], features: set[str]) -> Scores:
        indexes = [index for index in map(self._indexes.get, features) if index is not None]
        # A sum of integers does not depend on the order of the set.
        totals = weights.take(np.array(indexes, np.intp), axis=0).sum(axis=0, dtype=np.int32)
        return np.asarray(totals * WEIGHT_STEP / max(len(indexes), 1) ** 0.5, np.float32)


@cache
def load_classifier() -> PolicyAreaClassifier:
    """Return the bundled classifier."""
    with np.load(WEIGHTS_FILE) as arrays:
        features = arrays["features"].tobytes().decode().split("\n")
        return PolicyAreaClassifier(features, arrays["title_weights"], arrays["text_weights"])


@cache
def compute_model_version() -> str:
    return compute_content_hash(WEIGHTS_FILE)[:12]


def _find_majority_class(scores: Scores) -> str | None:
    """Return the class whose probability under `scores` exceeds one half, if there is one."""
    return CLASSES[scores.argmax()] if np.exp(scores - scores.max()).sum() < 2 else None
