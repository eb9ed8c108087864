"""Inter-annotator agreement, with the three measures of Sun (2021), section 4.4."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ner.evaluation.scores import compute_scores
from ner.evaluation.writers import build_token_tags, split_tokens_at_labels
from ner.records import Sentence


class Agreement(NamedTuple):
    """Agreement measures. A kappa is None (undefined) if both annotators use the same single tag throughout."""

    kappa_all_tokens: float | None
    # Excludes tokens that both annotators tagged O, because those inflate agreement.
    kappa_annotated_tokens: float | None
    mean_f1: float


def compute_agreement(first: Sequence[Sentence], second: Sequence[Sentence]) -> Agreement:
    """Compare `first` and `second`, two annotations of the same texts in the same order."""
    tag_pairs: list[tuple[str, str]] = []
    for left, right in zip(first, second, strict=True):
        tokens = split_tokens_at_labels(left, left.labels + right.labels)
        tag_pairs += zip(build_token_tags(left, tokens, "io"), build_token_tags(right, tokens, "io"), strict=True)
    annotated_pairs = [pair for pair in tag_pairs if pair != ("O", "O")]
    # F1 is symmetric: exchanging the annotators only swaps precision and recall.
    f1 = compute_scores(first, second)["micro"].f1
    return Agreement(_compute_kappa(tag_pairs), _compute_kappa(annotated_pairs), f1)


def _compute_kappa(tag_pairs: list[tuple[str, str]]) -> float | None:
    if len({tag for pair in tag_pairs for tag in pair}) < 2:
        return None
    left_counts, right_counts = map(Counter, zip(*tag_pairs, strict=True))
    observed = sum(left == right for left, right in tag_pairs) / len(tag_pairs)
    expected = sum(left_counts[tag] * right_counts[tag] for tag in left_counts) / len(tag_pairs) ** 2
    return (observed - expected) / (1 - expected)
