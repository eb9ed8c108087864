"""The confusion matrix and the most frequent errors of a tagger."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ner.evaluation.scores import extract_spans
from ner.records import Sentence, Span

_NO_ENTITY = "O"


class TaggingError(NamedTuple):
    """A difference between gold and predicted labels. The field names are columns of `plenary evaluate`."""

    kind: str
    expected: str
    found: str


def compute_confusion_matrix(gold: Sequence[Sentence], predicted: Sequence[Sentence]) -> dict[str, dict[str, int]]:
    """Count spans by `gold` type, then by `predicted` type. A span without an exact offset match is paired with O."""
    counts: Counter[tuple[str, str]] = Counter()
    for pair in zip(gold, predicted, strict=True):
        expected, actual = ({(span.start, span.end): span.type for span in extract_spans(side)} for side in pair)
        counts.update((expected.get(span, _NO_ENTITY), actual.get(span, _NO_ENTITY)) for span in expected | actual)
    types = [*sorted({type_ for pair in counts for type_ in pair} - {_NO_ENTITY}), _NO_ENTITY]
    return {row: {column: counts[row, column] for column in types} for row in types}


def find_most_common_errors(
    gold: Sequence[Sentence], predicted: Sequence[Sentence], max_count: int
) -> list[tuple[TaggingError, int]]:
    """Return the `max_count` most frequent errors of `predicted` relative to `gold`, with their counts."""
    errors = Counter(error for pair in zip(gold, predicted, strict=True) for error in _find_errors(*pair))
    return errors.most_common(max_count)


def _find_errors(gold: Sentence, predicted: Sentence) -> Iterator[TaggingError]:
    def format_spans(*spans: Span) -> str:
        return " + ".join(f"{gold.text[span.start : span.end]} ({span.type})" for span in spans)

    expected, actual = set(extract_spans(gold)), set(extract_spans(predicted))
    false_positives, matched_spans = sorted(actual - expected), set()
    for span in sorted(expected - actual):
        overlaps = [other for other in false_positives if other.start < span.end and span.start < other.end]
        matched_spans.update(overlaps)
        kind = "missed"
        if overlaps:
            kind = "type" if (overlaps[0].start, overlaps[0].end) == (span.start, span.end) else "edges"
        yield TaggingError(kind, format_spans(span), format_spans(*overlaps))
    yield from (TaggingError("spurious", "", format_spans(span)) for span in sorted(actual - expected - matched_spans))
