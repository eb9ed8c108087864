"""Build the training examples. An English sentence encoder is the teacher for titles and terms without a label."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
import transformers
from rapidfuzz import fuzz, process
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from ner.speeches.debates import Debate
from ner.speeches.policy_areas import CLASSES, NO_AREA, Scores
from ner.speeches.policy_areas.features import strip_title
from ner.tagger.devices import select_dtype
from ner.tagger.loading import resolve_model_directory
from ner.tagger.transformer import load_pretrained_model
from ner.training.policy_areas import datasets

_TEACHER_NAME = "sentence-transformers/all-mpnet-base-v2"
_BATCH_SIZE, _MAX_TITLE_PIECES = 128, 48
# A title is not trained on if its similarity to a development title reaches this percentage.
_DUPLICATE_SIMILARITY = 80
_SPEECH_LENGTH, _MAX_SPEECHES_PER_DEBATE = 1000, 20
# The weights of examples. A voted title's weight rises to the maximum with time, since committees' remits change.
_MIN_VOTED_WEIGHT, _MAX_VOTED_WEIGHT = 0.6, 2.4
_TRANSLATION_WEIGHT, _TEACHER_WEIGHT, _TERM_WEIGHT, _SPEECH_WEIGHT = 0.15, 0.5, 0.3, 0.15
_NGRAM_MODEL_WEIGHT = 4.0


class Example(NamedTuple):
    """`probabilities` has a value for each of `CLASSES`."""

    text: str
    probabilities: Scores
    weight: float
    is_title: bool = True
    # True for the titles that the support vector machine learns from: the labelled ones and the translations.
    is_agenda_title: bool = False


def build_examples(data_directory: Path, voted_titles: list[tuple[str, str]], test_titles: list[str]) -> list[Example]:
    """Return the examples for `voted_titles`, and for the corpora's titles that do not resemble `test_titles`."""
    test_keys = list(map(datasets.normalize_title, test_titles))

    def is_usable(title: str) -> bool:
        key = datasets.normalize_title(title)
        return bool(key) and not process.extractOne(
            key, test_keys, scorer=fuzz.ratio, score_cutoff=_DUPLICATE_SIMILARITY
        )

    debates = [
        debate for debate in datasets.read_debates(data_directory) if datasets.is_training_date(debate.speeches[0].date)
    ]
    debates = [debate for debate in debates if is_usable(debate.title)]
    translations = {
        strip_title(titles["en"]): titles
        for date, titles in datasets.read_parallel_titles(data_directory)
        if datasets.is_training_date(date) and is_usable(titles["en"])
    }
    agenda_titles = sorted({*translations, *(debate.title for debate in debates)})
    labels = {title: label for title in agenda_titles if (label := datasets.find_title_label(title))}
    labels |= {debate.title: label for debate in debates if (label := datasets.find_record_label(debate))}
    recency = np.linspace(0, 1, len(voted_titles)) ** 3
    weights = _MIN_VOTED_WEIGHT + (_MAX_VOTED_WEIGHT - _MIN_VOTED_WEIGHT) * recency
    examples = [
        Example(strip_title(title), _encode_label(label), weight, is_agenda_title=True)
        for (title, label), weight in zip(voted_titles, weights, strict=True)
    ]
    examples += [Example(title, _encode_label(label), 1.0, is_agenda_title=True) for title, label in labels.items()]

    teacher = _Teacher(examples)
    targets = {example.text: example.probabilities for example in examples}
    unlabelled_titles = [title for title in agenda_titles if title not in targets]
    targets |= zip(unlabelled_titles, teacher.predict_probabilities(unlabelled_titles), strict=True)
    examples += [Example(title, targets[title], _TEACHER_WEIGHT) for title in unlabelled_titles]
    for title, titles in translations.items():
        translated_examples = _build_translations(titles, targets[title], _TRANSLATION_WEIGHT)
        examples += [example._replace(is_agenda_title=True) for example in translated_examples]
    examples += _build_term_examples(data_directory, teacher)
    examples += [example for debate in debates for example in _build_speech_examples(debate, targets[debate.title])]
    return examples


def _build_term_examples(data_directory: Path, teacher: _Teacher) -> Iterator[Example]:
    concepts = list(datasets.read_thesaurus(data_directory))
    predictions = teacher.predict_probabilities([terms["en"] for _, terms in concepts])
    predictions[:, CLASSES.index(NO_AREA)] = 0
    for (area, terms), prediction in zip(concepts, predictions / predictions.sum(axis=1, keepdims=True), strict=True):
        target = (prediction + _encode_label(area)) / 2 if area else prediction
        yield Example(terms["en"], target, _TERM_WEIGHT)
        yield from _build_translations(terms, target, _TERM_WEIGHT * _TRANSLATION_WEIGHT)


def _build_translations(titles: dict[str, str], target: Scores, weight: float) -> Iterable[Example]:
    return (Example(strip_title(title), target, weight) for language, title in titles.items() if language != "en")


def _build_speech_examples(debate: Debate, target: Scores) -> Iterator[Example]:
    """Only the chair's speeches are procedural in a procedural item, and only the others have a debate's topic."""
    is_procedural = CLASSES[target.argmax()] == NO_AREA
    speeches = [speech for speech in debate.speeches if (speech.speaker_role == "chair") == is_procedural]
    for speech in speeches[:: 1 + len(speeches) // _MAX_SPEECHES_PER_DEBATE]:
        yield Example(speech.text[:_SPEECH_LENGTH], target, _SPEECH_WEIGHT, is_title=False)


def _encode_label(label: str) -> Scores:
    return np.array([name == label for name in CLASSES], np.float32)


class _Teacher:
    """An ensemble of two linear models of English titles: on sentence embeddings, and on character n-grams."""

    def __init__(self, examples: Sequence[Example]) -> None:
        titles, weights = [example.text for example in examples], [example.weight for example in examples]
        class_indexes = [example.probabilities.argmax() for example in examples]
        self._vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 5), sublinear_tf=True, min_df=2)
        self._ngram_model = LinearSVC(C=0.5, random_state=0).fit(
            self._vectorizer.fit_transform(titles), class_indexes, weights
        )
        self._embedding_model = LogisticRegression(alpha=0.1, max_iter=200).fit(
            embed_titles(titles), class_indexes, weights
        )

    def predict_probabilities(self, titles: Sequence[str]) -> Scores:
        ngram_scores = self._ngram_model.decision_function(self._vectorizer.transform(titles))
        scores = self._embedding_model.decision_function(embed_titles(titles)) + _NGRAM_MODEL_WEIGHT * ngram_scores
        return np.asarray(softmax(scores, axis=1), np.float32)


@torch.inference_mode()
def embed_titles(titles: Sequence[str]) -> Scores:
    """Return the teacher's unit-length embedding of each of `titles`."""
    directory = resolve_model_directory(_TEACHER_NAME)
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    model = load_pretrained_model(transformers.AutoModel, directory, "cpu", select_dtype("cpu"))
    vectors: dict[str, Scores] = {}
    # Sorting by length minimises padding.
    sorted_titles = sorted(set(titles), key=lambda title: (len(tokenizer.tokenize(title)), title))
    for batch in batched(sorted_titles, _BATCH_SIZE, strict=False):
        inputs = tokenizer(
            list(batch), padding=True, truncation=True, max_length=_MAX_TITLE_PIECES, return_tensors="pt"
        )
        states = model(**inputs).last_hidden_state.float() * inputs["attention_mask"][..., None]
        vectors |= zip(batch, torch.nn.functional.normalize(states.sum(dim=1)).numpy(), strict=True)
    return np.array([vectors[title] for title in titles])
