"""Data augmentation."""

import numpy as np

from ner.records import Label, Sentence
from ner.training.augmentation import sample_truncated_examples
from ner.training.examples import build_examples_from_labels, decode_examples


def test_a_truncated_sentence_keeps_its_labels():
    examples = build_examples_from_labels([Sentence("We gladly met Anna in May.", (Label(14, 18, ("PER",)),))], ["PER"])
    [(text, [span])] = decode_examples(sample_truncated_examples(examples, 1, np.random.default_rng(0)), ["PER"])
    assert (text, text[span.start : span.end]) == ("Gladly met Anna in May.", "Anna")
