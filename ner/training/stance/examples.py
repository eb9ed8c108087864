"""Build masked sentences for training and evaluation, with the names that the tagger finds."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

import ner
from ner.languages import OFFICIAL_LANGUAGES
from ner.records import Mention
from ner.stance.masking import mask_names, mask_sentences
from ner.stance.scoring import StanceScorer, compute_label_indices
from ner.text.sentences import find_enclosing_sentences, find_sentence_bounds
from ner.training.stance.labelled_files import LabelledText, StanceLabel
from ner.warehouse.store import Warehouse

# The label index of a name without a label.
UNLABELLED = -1
_STORED_SPANS_QUERY = """
    SELECT speeches.text, spans, sentences FROM speeches JOIN (
        SELECT speech_id, list((start_char, end_char) ORDER BY start_char) AS spans,
            list((sentence_start, sentence_end) ORDER BY start_char) AS sentences
        FROM mentions GROUP BY speech_id
    ) USING (speech_id)
"""


class StanceExample(NamedTuple):
    """A masked `sentence`, with an index in `STANCE_LABELS` or `UNLABELLED` for each of its placeholders."""

    sentence: str
    label_indices: tuple[int, ...]


def build_examples(labels_by_text: Mapping[LabelledText, Sequence[StanceLabel]]) -> Iterator[StanceExample]:
    """Yield an example for each sentence that has a label. Its other names are masked too, as they are in tagging."""
    texts, languages = zip(*labels_by_text, strict=True)
    results = ner.load(stance=False).tag(texts, languages)
    for text, labels, mentions in zip(texts, labels_by_text.values(), results, strict=True):
        names = _merge_names(labels, mentions)
        sentences = find_enclosing_sentences(list(find_sentence_bounds(text, mentions.language)), names)
        for sentence, pairs in groupby(zip(sentences, names, strict=True), itemgetter(0)):
            starts, ends, label_indices = zip(*map(itemgetter(1), pairs), strict=True)
            if set(label_indices) != {UNLABELLED}:
                yield StanceExample(mask_names(text, zip(starts, ends, strict=True), *sentence), label_indices)


def read_stored_sentences(warehouse: Warehouse) -> Iterator[str]:
    """Yield the masked sentences of `warehouse` that have a mention."""
    for text, spans, sentences in warehouse.connect_to_run_snapshot().sql(_STORED_SPANS_QUERY).fetchall():
        yield from mask_sentences(text, spans, sentences)


def mask_unlabelled_sentences(sentences: Sequence[str], language: str) -> Iterator[str]:
    """Tag `sentences` in `language`, and yield those that have a name, masked."""
    if language in OFFICIAL_LANGUAGES:
        for sentence, mentions in zip(sentences, ner.load(stance=False).tag(sentences, language), strict=True):
            if mentions:
                yield mask_names(sentence, ((mention.start, mention.end) for mention in mentions))


def compute_macro_f1(scorer: StanceScorer, examples: Sequence[StanceExample]) -> float:
    """Return the mean F1 of `scorer` over the labels that occur in `examples` or in its predictions."""
    from sklearn.metrics import f1_score

    expected = np.concatenate([example.label_indices for example in examples])
    predicted = compute_label_indices(scorer.score_sentences([example.sentence for example in examples]))
    return float(f1_score(expected[expected != UNLABELLED], predicted[expected != UNLABELLED], average="macro"))


def _merge_names(labels: Sequence[StanceLabel], mentions: Sequence[Mention]) -> list[StanceLabel]:
    """Return `labels` and `mentions` in order. Overlapping ones become one name, which keeps its label."""
    names: list[StanceLabel] = []
    for name in sorted([*labels, *(StanceLabel(mention.start, mention.end, UNLABELLED) for mention in mentions)]):
        if names and name.start < names[-1].end:
            start, end, label_index = names.pop()
            name = StanceLabel(
                start, max(end, name.end), name.label_index if label_index == UNLABELLED else label_index
            )
        names.append(name)
    return names
