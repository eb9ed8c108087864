"""Precision, recall and F1 on exact spans."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ner.errors import PlenaryError
from ner.records import Label, Mention, Sentence, Span

UNIFIED_TYPE = "ENTITY"
_BOOTSTRAP_SAMPLE_COUNT = 1000

FloatArray = NDArray[np.float64]


class Score(NamedTuple):
    """Metrics with the 95% bootstrap interval of F1. The field names are columns of `plenary evaluate`."""

    precision: float
    recall: float
    f1: float
    f1_low: float
    f1_high: float
    support: int


def build_labels(spans: Iterable[Span | Mention]) -> tuple[Label, ...]:
    return tuple(Label(span.start, span.end, (span.type,)) for span in spans)


def extract_spans(sentence: Sentence) -> list[Span]:
    """Convert the labels of `sentence` to spans, using the first type of a label."""
    return [Span(label.start, label.end, label.types[0]) for label in sentence.labels]


def predict_labels(
    tag_texts: Callable[[list[str]], Sequence[Iterable[Span | Mention]]], gold: Sequence[Sentence]
) -> list[Sentence]:
    """Return the sentences of `gold` with their labels replaced by the output of `tag_texts`."""
    predictions = tag_texts([sentence.text for sentence in gold])
    return [sentence._replace(labels=build_labels(spans)) for sentence, spans in zip(gold, predictions, strict=True)]


def map_types(sentences: Iterable[Sentence], map_type: Callable[[str], str | None]) -> list[Sentence]:
    """Apply `map_type` to the label types in `sentences`, and drop the labels for which it returns None."""
    mapped_sentences = []
    for sentence in sentences:
        labels = (label._replace(types=(type_,)) for label in sentence.labels if (type_ := map_type(label.types[0])))
        mapped_sentences.append(sentence._replace(labels=tuple(labels)))
    return mapped_sentences


def unify_types(sentences: Iterable[Sentence]) -> list[Sentence]:
    """Set the type of every label in `sentences` to `UNIFIED_TYPE`."""
    return map_types(sentences, lambda _: UNIFIED_TYPE)


def intersect_by_text(first: Sequence[Sentence], second: Sequence[Sentence]) -> tuple[list[Sentence], list[Sentence]]:
    """Return the sentences whose text occurs in both `first` and `second`, in the order of `first`."""
    queues_by_text: dict[str, deque[Sentence]] = defaultdict(deque)
    for sentence in second:
        queues_by_text[sentence.text].append(sentence)
    pairs = [(sentence, queues_by_text[sentence.text].popleft()) for sentence in first if queues_by_text[sentence.text]]
    return [left for left, _ in pairs], [right for _, right in pairs]


def align_by_text(first: Sequence[Sentence], second: Sequence[Sentence]) -> list[Sentence]:
    """Return `second` in the order of `first`, since annotation tools export in any order. The texts must be equal."""
    left, right = (Counter(sentence.text for sentence in side) for side in (first, second))
    if unmatched_texts := list((left - right) + (right - left)):
        raise PlenaryError(f"The two files must contain the same texts, but only one has {unmatched_texts[0][:80]!r}.")
    return intersect_by_text(first, second)[1]


def compute_scores(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, Score]:
    """Score `predicted` against `gold`. The keys are the entity types, followed by "micro" and "macro"."""
    types = sorted({label.types[0] for sentence in (*gold, *predicted) for label in sentence.labels})
    counts = np.zeros((len(gold), len(types), 3))
    for row, *pair in zip(counts, gold, predicted, strict=True):
        expected, actual = (set(extract_spans(sentence)) for sentence in pair)
        for column, spans in enumerate((expected & actual, actual, expected)):
            for span in spans:
                row[types.index(span.type), column] += 1

    def compute_metrics(totals: FloatArray) -> FloatArray:
        per_type = compute_precision_recall_f1(totals)
        micro = compute_precision_recall_f1(totals.sum(-2, keepdims=True))
        macro = per_type.sum(-2, keepdims=True) / max(len(types), 1)
        return np.concatenate([per_type, micro, macro], axis=-2)

    intervals = compute_confidence_interval(compute_metrics(compute_bootstrap_totals(counts))[..., 2])
    metrics = np.column_stack([compute_metrics(counts.sum(0)), *intervals]).tolist()
    supports = counts[..., 2].sum(0).astype(int).tolist()
    rows = zip([*types, "micro", "macro"], metrics, [*supports, sum(supports), sum(supports)], strict=True)
    return {name: Score._make([*values, support]) for name, values, support in rows}


def compute_precision_recall_f1(totals: FloatArray) -> FloatArray:
    """Map the last axis of `totals` from (correct, predicted, gold) span counts to (precision, recall, F1)."""
    correct, predicted, gold = np.moveaxis(totals, -1, 0)
    return np.stack([correct / np.maximum(total, 0.5) for total in (predicted, gold, (predicted + gold) / 2)], axis=-1)


def compute_bootstrap_totals(counts: FloatArray) -> FloatArray:
    """Return the sums of bootstrap samples of the rows of `counts`. The seed is fixed for reproducible reports."""
    rng = np.random.default_rng(0)
    samples = (rng.integers(len(counts), size=len(counts)) for _ in range(_BOOTSTRAP_SAMPLE_COUNT))
    return np.stack([np.tensordot(np.bincount(sample, minlength=len(counts)), counts, 1) for sample in samples])


def compute_confidence_interval(values: FloatArray) -> FloatArray:
    """Return the 95% percentile interval of `values` along the first axis."""
    return np.quantile(values, [0.025, 0.975], axis=0)
