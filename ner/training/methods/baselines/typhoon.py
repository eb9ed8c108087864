"""Typhoon: a first CRF tags a large corpus, and statistics of its output become features of a second CRF."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from typing import Literal, get_args

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import chi2
from sklearn.svm import LinearSVC

from ner.dictionary.matcher import hash_words
from ner.errors import PlenaryError
from ner.evaluation.scores import extract_spans
from ner.io.atomic import open_atomic_writer
from ner.records import Span
from ner.tagger.baselines.corpus_features import ContextPatterns, Hmm, TopicClassifier, hash_context_ngrams
from ner.tagger.baselines.crf import Features
from ner.tagger.baselines.typhoon import FeatureExtractor, Typhoon
from ner.tagger.loading import Model
from ner.tagger.scheme import OUTSIDE, count_tags, encode_spans
from ner.text.tokens import Indices, Mask, Tokens, split_words, tokenize_texts
from ner.training.methods.baselines import crf
from ner.training.recipe import PositiveInt
from ner.training.task import Task

_FOLD_COUNT = 10
_MIN_PATTERN_COUNT, _MIN_PATTERN_PRECISION = 3, 0.5
_TOPIC_COUNT, _MAX_TOPIC_WORDS, _MAX_TOPIC_SENTENCES = 5, 3000, 20_000

Feature = Literal["words", "spelling", "parts_of_speech", "redundancy", "patterns", "topic"]


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings(crf.Settings):
    # Warehouses or text files.
    corpus: tuple[str, ...] = ()
    corpus_words: PositiveInt = 10_000_000
    features: tuple[Feature, ...] = get_args(Feature)
    # Whether to use a single classifier, without the HMM of the feature "redundancy".
    fast: bool = False


def train_model(task: Task, settings: Settings) -> Typhoon:
    if not settings.corpus:
        raise PlenaryError("--method typhoon also requires a large unlabelled corpus. Pass --set corpus=INPUT.")
    types, labelled_count = task.label_types, len(task.texts)
    is_disabled = {"redundancy": settings.fast, "parts_of_speech": not settings.parts_of_speech}
    features = sorted({feature for feature in settings.features if not is_disabled.get(feature)})
    corpus = task.read_unlabelled_sentences(settings.corpus, settings.corpus_words)
    tokens = tokenize_texts([*task.texts, *corpus])
    tags = encode_spans([*map(extract_spans, task.corpus), *_run_first_pass(task, settings, corpus)], tokens, types)
    extractor = FeatureExtractor(
        types,
        features,
        Hmm.fit(tokens, tags, count_tags(types), np.ones(len(tokens), bool)) if "redundancy" in features else None,
        _mine_patterns(tokens, tags, len(types), tokens.text_ids >= labelled_count) if "patterns" in features else None,
        _fit_topic_classifier([*task.texts, *corpus], task.seed) if "topic" in features else None,
    )

    def extract_sequences() -> Iterator[Features]:
        # The HMM features are computed out of fold, or label leakage would make the CRF overweight them.
        for fold in np.array_split(np.arange(labelled_count), min(_FOLD_COUNT, labelled_count)):
            is_out_of_fold = (tokens.text_ids < fold[0]) | (tokens.text_ids > fold[-1])
            hmm = Hmm.fit(tokens, tags, count_tags(types), is_out_of_fold) if extractor.hmm else None
            fold_tokens = tokenize_texts(task.texts[fold[0] : fold[-1] + 1])
            yield from replace(extractor, hmm=hmm).extract_feature_sequences(fold_tokens)

    weights = crf.fit_crf(extract_sequences(), task, settings)
    return Typhoon(weights, extractor, should_restore_case=task.language == "en")


def _run_first_pass(task: Task, settings: Settings, corpus: list[str]) -> list[list[Span]]:
    crf_settings = crf.Settings(**{field.name: getattr(settings, field.name) for field in fields(crf.Settings)})
    cache_path = task.get_checkpoint_path("first-pass", crf_settings, corpus).with_suffix(".json")
    if not cache_path.exists():
        model_directory = cache_path.with_suffix("")
        if not model_directory.exists():
            crf.train_model(task, crf_settings).save(model_directory, languages=[task.language])
        with open_atomic_writer(cache_path) as file:
            file.write(json.dumps(task.tag_corpus(Model.find(model_directory), corpus)).encode())
    return [[Span(*span) for span in spans] for spans in json.loads(cache_path.read_bytes())]


def _mine_patterns(tokens: Tokens, tags: Indices, type_count: int, mask: Mask) -> ContextPatterns:
    """Return the n-grams of the `tokens` in `mask` that usually precede, or follow, an entity of a single type."""
    is_continued = np.roll((tags != OUTSIDE) & (tags % 2 == 0), -1)
    is_boundary = {"before": tags % 2 == 1, "after": (tags != OUTSIDE) & ~is_continued}
    patterns = []
    for side, ngram_hashes in hash_context_ngrams(tokens):
        unique_hashes, inverse, totals = np.unique(ngram_hashes[mask], return_inverse=True, return_counts=True)
        flat_indices = (inverse * type_count + (tags[mask] - 1) // 2)[is_boundary[side][mask]]
        counts = np.bincount(flat_indices, minlength=len(unique_hashes) * type_count).reshape(-1, type_count)
        is_predictive = (counts.max(1) >= _MIN_PATTERN_COUNT) & (counts.max(1) >= _MIN_PATTERN_PRECISION * totals)
        patterns.append((unique_hashes[is_predictive], counts[is_predictive].argmax(1)))
    hashes, type_indices = map(np.concatenate, zip(*patterns, strict=True))
    return ContextPatterns(np.sort(hashes), type_indices[hashes.argsort()])


def _fit_topic_classifier(texts: list[str], seed: int) -> TopicClassifier:
    """Fit a linear SVM to k-means clusters of `texts`, which replace the news categories used in the paper."""
    texts = texts[:: 1 + len(texts) // _MAX_TOPIC_SENTENCES]
    vectorizer = TfidfVectorizer(tokenizer=split_words, token_pattern=None)
    vectors = vectorizer.fit_transform(texts)
    topics = MiniBatchKMeans(min(_TOPIC_COUNT, len(texts)), random_state=seed).fit_predict(vectors)
    top_columns = np.argsort(-np.nan_to_num(chi2(vectors, topics)[0]))[:_MAX_TOPIC_WORDS]
    vectorizer.set_params(vocabulary=vectorizer.get_feature_names_out()[top_columns])
    svm = LinearSVC(random_state=seed).fit(vectorizer.fit_transform(texts), topics)
    weights, biases = svm.coef_, svm.intercept_
    # A binary SVM has a single decision function, which is expanded to one per class.
    if len(biases) == 1:
        weights, biases = np.concatenate([-weights, weights]), np.concatenate([-biases, biases])
    word_hashes = hash_words(vectorizer.get_feature_names_out().tolist())
    order = word_hashes.argsort()
    parameters = (array.astype(np.float32) for array in (vectorizer.idf_[order], weights.T[order], biases))
    return TopicClassifier(word_hashes[order], *parameters)
