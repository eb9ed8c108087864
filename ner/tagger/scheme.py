"""The BIO scheme. Column 0 of the probabilities is "outside", then every type has a begin and an inside column."""

import re
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ner.records import Mention, Span
from ner.text.tokens import Indices, Tokens

Probabilities = NDArray[np.float32]

OUTSIDE = 0
BEGIN_COLUMNS = slice(1, None, 2)
INSIDE_COLUMNS = slice(2, None, 2)
# Adjacent tokens with a lower probability of having the same type are separate spans. Models without B- tags need this.
_MIN_SAME_TYPE_PROBABILITY = 0.15
_TYPE_ALIASES = {"PERSON": "PER", "ORGANIZATION": "ORG", "ORGANISATION": "ORG", "LOCATION": "LOC"}


def parse_tag(tag: str) -> tuple[str, str]:
    """Return the prefix and the normalised entity type of `tag`: ("B", "PER") for "B-PERSON"."""
    prefix, type_ = re.findall(r"(?:([BIESLU])[-_])?(.*)", tag)[0]
    return prefix, _TYPE_ALIASES.get(type_.upper(), type_)


def extract_entity_types(tags: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({parse_tag(tag)[1] for tag in tags if tag != "O"}))


def count_tags(types: Sequence[str]) -> int:
    """Return the number of columns for the entity `types`."""
    return 1 + 2 * len(types)


def get_tag_index(types: Sequence[str], type_: str, *, is_begin: bool) -> int:
    return 2 * types.index(type_) + (1 if is_begin else 2)


def get_tag_indices(types: Sequence[str], selected_types: Sequence[str]) -> list[int]:
    """Return the indices of "outside" and of the tags of `selected_types` among the columns for `types`."""
    begin_indices = (get_tag_index(types, type_, is_begin=True) for type_ in selected_types)
    return [OUTSIDE, *(index for begin_index in begin_indices for index in (begin_index, begin_index + 1))]


def encode_spans(spans: Iterable[Iterable[Span | Mention]], tokens: Tokens, types: Sequence[str]) -> Indices:
    """Return the tag index of every token. `spans` has one entry per text of `tokens`."""
    tags = np.full(len(tokens), OUTSIDE)
    for text_index, text_spans in enumerate(spans):
        for span in text_spans:
            span_tags = tags[tokens.find_overlapping_tokens(text_index, span.start, span.end)]
            span_tags[:] = get_tag_index(types, span.type, is_begin=False)
            span_tags[:1] = get_tag_index(types, span.type, is_begin=True)
    return tags


def decode_spans(probabilities: Probabilities, tokens: Tokens, types: Sequence[str]) -> list[list[Span]]:
    """Return the spans per text of `tokens`. Boundaries are decided first, so an uncertain type splits no span."""
    token_indices = np.flatnonzero(probabilities[:, OUTSIDE] < 0.5)
    begin, inside = probabilities[token_indices, BEGIN_COLUMNS], probabilities[token_indices, INSIDE_COLUMNS]
    type_scores = begin + inside
    type_ratios = type_scores / type_scores.sum(axis=1, keepdims=True)
    is_start = (np.diff(token_indices, prepend=-2) > 1) | tokens.is_text_start[token_indices]
    is_start |= begin.sum(axis=1) > inside.sum(axis=1)
    is_start[1:] |= (type_ratios[1:] * type_ratios[:-1]).sum(axis=1) < _MIN_SAME_TYPE_PROBABILITY

    start_rows = np.flatnonzero(is_start)
    lengths = np.diff(start_rows, append=len(token_indices))
    mean_scores = np.add.reduceat(type_scores.astype(np.float64), start_rows) / lengths[:, None]
    first_tokens = token_indices[start_rows]
    starts, ends = tokens.starts[first_tokens].tolist(), tokens.ends[first_tokens + lengths - 1].tolist()
    span_types = [types[index] for index in mean_scores.argmax(axis=1).tolist()]
    scores = mean_scores.max(axis=1).round(3).tolist()
    return tokens.group_by_text(first_tokens, list(map(Span, starts, ends, span_types, scores, strict=True)))
