"""Train the linear classifiers that select the sense of a location's name.

Labels are few, so a classifier also learns from LaBSE in two ways. A teacher, trained on LaBSE's hidden states, scores
unlabelled examples. And the weight of a word is partly a linear function of its embedding, which all languages share.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import ner
from ner.kb.senses import GOVERNMENT_SENSE, load_senses
from ner.kb_build.sense_encoder import ContextEncoder
from ner.kb_build.sense_examples import LabelledMention, NameContext, generate_examples
from ner.kb_build.speech_texts import SpeechText
from ner.languages.language import OFFICIAL_LANGUAGES, Language
from ner.linking.sense_features import WORD_POSITIONS

type _Vector = NDArray[np.floating]

# The number of latest speeches per language from which unlabelled examples are taken.
_SPEECH_COUNT = 3000
_MIN_WORD_COUNT = 10
_TEACHER_REGULARIZATION, _REGULARIZATION = 400.0, 6.0
# The probability that a label is right, and its weight relative to a score from the teacher.
_LABEL_PROBABILITY, _LABEL_WEIGHT = 0.98, 6.0
# The factor of the embeddings, by position. Many words share the position "near".
_EMBEDDING_SCALES = dict.fromkeys(WORD_POSITIONS, 1.5) | {"near": 0.75, "locative": 1.0}


def train_location_senses(
    mentions: Sequence[LabelledMention], speeches: Sequence[SpeechText]
) -> Iterator[tuple[str, dict[str, float]]]:
    """Yield each sense and its weights, from the labelled `mentions` and the unlabelled `speeches`."""
    encoder, latest_texts = ContextEncoder(), _select_latest_texts(speeches)
    counts = Counter(word for texts in latest_texts.values() for text in texts for word in re.findall(r"\w+", text))
    word_vectors = encoder.encode_word_keys({word: count for word, count in counts.items() if count >= _MIN_WORD_COUNT})
    for sense, ids in load_senses().ids_by_sense.items():
        contexts = [mention.context for mention in mentions if mention.location_id in ids]
        labels = np.array([mention.sense == sense for mention in mentions if mention.location_id in ids])
        targets = np.where(labels, _LABEL_PROBABILITY, 1 - _LABEL_PROBABILITY)
        if sense == GOVERNMENT_SENSE:
            examples = _collect_examples(latest_texts, contexts)
            teacher = make_pipeline(StandardScaler(), LogisticRegression(alpha=_TEACHER_REGULARIZATION))
            teacher.fit(encoder.encode_contexts(contexts), labels)
            scores = teacher.predict_proba(encoder.encode_contexts(examples))[:, 1]
            contexts, targets = contexts + examples, np.concatenate([targets, scores])
        sample_weights = np.where(np.arange(len(contexts)) < len(labels), _LABEL_WEIGHT, 1)
        yield sense, _fit_weights(contexts, targets, sample_weights, word_vectors)


def _select_latest_texts(speeches: Sequence[SpeechText]) -> dict[Language, list[str]]:
    speeches = sorted(speeches, key=lambda speech: (speech.date.toordinal(), speech.speech_id))
    return {
        Language.from_code(code): [speech.text for speech in speeches if speech.language == code][-_SPEECH_COUNT:]
        for code in OFFICIAL_LANGUAGES
    }


def _collect_examples(
    texts_by_language: Mapping[Language, list[str]], labelled: list[NameContext]
) -> list[NameContext]:
    annotator, excluded = ner.load(stance=False), set(labelled)
    return [
        example
        for language, texts in texts_by_language.items()
        for example in generate_examples(language, zip(texts, annotator.tag(texts, language.code), strict=True))
        if example not in excluded
    ]


def _fit_weights(
    contexts: list[NameContext], targets: _Vector, sample_weights: _Vector, word_vectors: Mapping[str, _Vector]
) -> dict[str, float]:
    """Fit the probabilities `targets` on the features and their embeddings, and return one weight per feature."""
    features = [context.extract_features() for context in contexts]
    vectorizer, embeddings = DictVectorizer(), np.array(list(word_vectors.values()))
    blocks = [vectorizer.fit_transform(dict.fromkeys(names, 1) for names in features)]
    for position, scale in _EMBEDDING_SCALES.items():
        selector = DictVectorizer(sort=False).fit({f"{position}~{key}": 1} for key in word_vectors)
        blocks.append(selector.transform(dict.fromkeys(names, scale) for names in features) @ embeddings)
    # Each example is both a positive and a negative one, weighted by its probability.
    model = LogisticRegression(alpha=_REGULARIZATION, fit_intercept=False).fit(
        sparse.vstack([sparse.hstack(blocks, "csr", np.float32)] * 2),
        np.repeat([True, False], len(contexts)),
        np.concatenate([sample_weights * targets, sample_weights * (1 - targets)]),
    )
    own_weights, projections = np.split(model.coef_[0], [len(vectorizer.feature_names_)])
    weights = dict(zip(vectorizer.feature_names_, own_weights, strict=True))
    projections = projections.reshape(len(_EMBEDDING_SCALES), -1)
    for (position, scale), projection in zip(_EMBEDDING_SCALES.items(), projections, strict=True):
        for key, weight in zip(word_vectors, scale * embeddings @ projection, strict=True):
            weights[f"{position}~{key}"] = weights.get(f"{position}~{key}", 0) + weight
    return weights
