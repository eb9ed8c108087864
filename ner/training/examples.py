"""Training examples with per-token targets, built from labels or from tag probabilities."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ner.evaluation.scores import extract_spans
from ner.records import Sentence, Span
from ner.tagger.scheme import OUTSIDE, Probabilities, count_tags, decode_spans, encode_spans
from ner.text.tokens import Tokens, tokenize_texts
from ner.training.label_correction import LabelCorrector


class Example(NamedTuple):
    text: str
    # One row per token, with the columns defined in `ner.tagger.scheme`.
    targets: NDArray[np.float16]

    @property
    def has_entity(self) -> bool:
        return bool((self.targets[:, OUTSIDE] < 0.5).any())


def encode_one_hot(spans: Iterable[Iterable[Span]], tokens: Tokens, types: Sequence[str]) -> Probabilities:
    return np.eye(count_tags(types), dtype=np.float32)[encode_spans(spans, tokens, types)]


def build_examples_from_labels(sentences: Sequence[Sentence], types: Sequence[str]) -> list[Example]:
    tokens = tokenize_texts([sentence.text for sentence in sentences])
    return _split_examples(tokens, encode_one_hot(map(extract_spans, sentences), tokens, types))


def build_corrected_examples(
    tokens: Tokens, probabilities: Probabilities, corrector: LabelCorrector, types: Sequence[str]
) -> list[Example]:
    """Return examples with `probabilities` as targets, but one-hot where `corrector` or a dictionary sets the tag."""
    spans = decode_spans(probabilities, tokens, types)
    mentions = corrector.correct_spans(tokens, spans, types)
    matches = ([mention for mention in text_mentions if mention.found_by != "tagger"] for text_mentions in mentions)
    tags = encode_spans(mentions, tokens, types)
    is_overridden = (tags != encode_spans(spans, tokens, types)) | (encode_spans(matches, tokens, types) != OUTSIDE)
    probabilities[is_overridden] = np.eye(count_tags(types), dtype=np.float32)[tags[is_overridden]]
    return _split_examples(tokens, probabilities)


def collate_examples(examples: Sequence[Example]) -> tuple[Tokens, Probabilities]:
    targets = np.concatenate([example.targets for example in examples], dtype=np.float32)
    return tokenize_texts([example.text for example in examples]), targets


def decode_examples(examples: Sequence[Example], types: Sequence[str]) -> Iterable[tuple[str, list[Span]]]:
    tokens, targets = collate_examples(examples)
    return zip(tokens.texts, decode_spans(targets, tokens, types), strict=True)


def _split_examples(tokens: Tokens, targets: Probabilities) -> list[Example]:
    return list(map(Example, tokens.texts, np.split(targets.astype(np.float16), tokens.bounds[1:-1]), strict=False))
