"""Validation of label offsets: their unit, their alignment with word boundaries, and overlaps."""

import logging
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from pathlib import Path

from ner.errors import PlenaryError
from ner.records import Sentence
from ner.text.tokens import has_unspaced_script

log = logging.getLogger(__name__)

SpanOffsets = Sequence[tuple[int, int]]

# Maps the description of an incorrect offset unit to the length of a character in that unit.
_OFFSET_UNITS: dict[str, Callable[[str], int]] = {
    "a Windows line ending as 1 character instead of 2": lambda character: 0 if character == "\r" else 1,
    "a line ending as 2 characters instead of 1": lambda character: 2 if character == "\n" else 1,
    "UTF-16 code units, in which an emoji has length 2": lambda character: 2 if ord(character) > 0xFFFF else 1,
    "UTF-8 bytes": lambda character: len(character.encode(errors="replace")),
}
# Up to this ratio, labels that split a word are treated as the annotator's selection errors.
_MAX_MISALIGNED_RATIO = 0.25


def validate_offset_unit(text: str, span_offsets: SpanOffsets, location: str) -> None:
    """Raise if `span_offsets` split a word of `text` but would align in a different unit, such as bytes."""
    if not (misaligned := _find_misaligned_spans(text, span_offsets)):
        return
    for description, measure_length in _OFFSET_UNITS.items():
        indices = {offset: index for index, offset in enumerate(accumulate(map(measure_length, text), initial=0))}
        converted_offsets = [(indices.get(start, -1), indices.get(end, -1)) for start, end in span_offsets]
        if not _find_misaligned_spans(text, converted_offsets):
            raise PlenaryError(
                f"{location}: the label {misaligned[0]!r} splits a word. The offsets appear to count {description}. "
                "They must count the characters of the unmodified text."
            )


def validate_word_boundaries(sentences: Sequence[Sentence], path: Path) -> None:
    """Warn if labels in `sentences`, read from `path`, split words. Raise above `_MAX_MISALIGNED_RATIO`."""
    misaligned = []
    for sentence in sentences:
        misaligned += _find_misaligned_spans(sentence.text, [(label.start, label.end) for label in sentence.labels])
    if not misaligned:
        return
    label_count = sum(len(sentence.labels) for sentence in sentences)
    message = f"{path}: {len(misaligned)} of {label_count} labels split a word, such as {misaligned[0]!r}."
    if len(misaligned) > _MAX_MISALIGNED_RATIO * label_count:
        raise PlenaryError(
            f"{message} The texts may have been changed after labelling, or the offsets start at 1 or include the end."
        )
    log.warning("%s", message)


def validate_no_overlap(sentence: Sentence) -> None:
    """Raise if labels of `sentence` overlap, because a single tag per token cannot represent them."""
    if any(right.start < left.end for left, right in pairwise(sentence.labels)):
        raise PlenaryError(f"The overlapping labels of {sentence.text[:80]!r} cannot be encoded as one tag per token.")


def _find_misaligned_spans(text: str, span_offsets: SpanOffsets) -> list[str]:
    def is_misaligned(offset: int) -> bool:
        adjacent = text[max(offset - 1, 0) : offset + 1]
        is_inside_word = len(adjacent) == 2 and adjacent.isalpha() and not any(map(has_unspaced_script, adjacent))
        return is_inside_word or not 0 <= offset <= len(text)

    return [text[start:end] for start, end in span_offsets if is_misaligned(start) or is_misaligned(end)]
