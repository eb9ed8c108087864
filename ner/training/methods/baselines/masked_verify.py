"""Masked-verify: patterns and a verifier trained on labelled names, then bootstrapped on unlabelled text."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import exp

import numpy as np
from rapidfuzz.distance import Levenshtein

from ner.errors import PlenaryError
from ner.evaluation.scores import build_labels
from ner.records import Label, Sentence
from ner.tagger.baselines.crf import guess_pos_tag
from ner.tagger.baselines.encoder_crf import Encoder
from ner.tagger.baselines.masked_verify import MaskedVerifier, PatternIndex, build_masked_candidate, extract_keywords
from ner.text.tokens import find_token_bounds, split_words, tokenize_texts
from ner.training.examples import build_examples_from_labels
from ner.training.methods.baselines import encoder_crf
from ner.training.recipe import NonNegativeInt, PositiveFloat, PositiveInt, Ratio
from ner.training.task import Task


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings(encoder_crf.Settings):
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    layers: NonNegativeInt = 6
    tuned_layers: NonNegativeInt = 6
    encoder_learning_rate: PositiveFloat = 0.0001
    learning_rate: PositiveFloat = 0.001
    epochs: PositiveInt = 3
    dropout: Ratio = 0.1
    batch_words: PositiveInt = 500
    # The maximum name length in tokens, and the minimum cosine similarity at which two words match.
    window: PositiveInt = 24
    similarity: PositiveFloat = 0.6
    # The number of final words of a candidate that stay unmasked. With 1, the verifier cannot detect an overlong title.
    kept_words: PositiveInt = 24
    # The number of negative candidates per positive candidate.
    negatives: PositiveInt = 4
    # Unlabelled text for `bootstraps` rounds. Every round adds `growth` sentences per labelled name.
    corpus: tuple[str, ...] = ()
    corpus_words: PositiveInt = 300_000
    bootstraps: NonNegativeInt = 2
    growth: PositiveFloat = 0.5


def train_model(task: Task, settings: Settings) -> MaskedVerifier:
    encoder, labelled_sentences = encoder_crf.load_encoder(task, settings), list(task.corpus)
    unlabelled_texts = task.read_unlabelled_sentences(settings.corpus, settings.corpus_words) if settings.corpus else []
    embedder = encoder_crf.load_encoder(task, replace(settings, layers=0))
    tagger = _train_verifier(encoder, embedder, labelled_sentences, task, settings, "verifier")
    for index in range(settings.bootstraps if unlabelled_texts else 0):
        patterns = _extract_patterns(labelled_sentences)
        new_sentences = _rank_predictions(tagger, unlabelled_texts, patterns)[: int(settings.growth * len(patterns))]
        labelled_sentences += new_sentences
        unlabelled_texts = sorted(set(unlabelled_texts) - {sentence.text for sentence in new_sentences})
        tagger = _train_verifier(encoder, embedder, labelled_sentences, task, settings, f"bootstrap-{index + 1}")
    return tagger


def _extract_patterns(sentences: Sequence[Sentence]) -> list[tuple[str, str]]:
    """Return (name, sentence text) for every labelled name in `sentences` that contains a keyword."""
    names = ((text[label.start : label.end], text) for text, labels, _ in sentences for label in labels)
    return [(name, text) for name, text in names if extract_keywords(split_words(name))]


def _train_verifier(
    encoder: Encoder, embedder: Encoder, sentences: Sequence[Sentence], task: Task, settings: Settings, stage: str
) -> MaskedVerifier:
    if not (patterns := [split_words(name) for name, _ in _extract_patterns(sentences)]):
        raise PlenaryError("No pattern can be extracted: the labelled names consist only of stop words.")
    index = PatternIndex(
        embedder, patterns, window=settings.window, similarity=settings.similarity, kept_words=settings.kept_words
    )
    tokens = tokenize_texts([sentence.text for sentence in sentences])
    positives = {}
    for text_index, sentence in enumerate(sentences):
        for label in sentence.labels:
            span = tokens.find_overlapping_tokens(text_index, label.start, label.end)
            candidate = build_masked_candidate(tokens, text_index, span.start, span.stop - 1, settings.kept_words)
            start, end = find_token_bounds(candidate.masked_text)[candidate.token_index]
            positives[candidate] = Sentence(candidate.masked_text, (Label(start, end, label.types),))
    # The paper trains on positives only, which gives the verifier no examples of incorrect boundaries.
    negatives = [match for match in index.find_candidates(tokens) if match._replace(pattern_index=-1) not in positives]
    sample = np.random.default_rng(task.seed).permutation(len(negatives))[: settings.negatives * len(positives)]
    masked_sentences = list(positives.values()) * 2 + [Sentence(negatives[position].masked_text) for position in sample]
    examples = build_examples_from_labels(masked_sentences, task.label_types)
    verifier = encoder_crf.train_encoder_crf(encoder, task.label_types, examples, task, settings, stage)
    return MaskedVerifier(verifier, index)


def _rank_predictions(tagger: MaskedVerifier, texts: list[str], patterns: list[tuple[str, str]]) -> list[Sentence]:
    """Return the `texts` in which `tagger` finds names, in descending order of their least reliable name."""
    scored_sentences = []
    for text, matches in zip(texts, tagger.verify_candidates(texts), strict=True):
        if matches:
            pairs = (((text[span.start : span.end], text), patterns[match.pattern_index]) for span, match in matches)
            reliability = min(_compute_reliability(*pair) for pair in pairs)
            scored_sentences.append((reliability, Sentence(text, build_labels(span for span, _ in matches))))
    return [sentence for _, sentence in sorted(scored_sentences, reverse=True)]


def _compute_reliability(prediction: tuple[str, str], pattern: tuple[str, str]) -> float:
    """Return the paper's score: the part-of-speech similarity of `prediction` and `pattern`, both (name, sentence)."""
    text_pairs = zip(prediction, pattern, strict=True)
    tag_pairs = ([list(map(guess_pos_tag, split_words(text))) for text in pair] for pair in text_pairs)
    return 1 / sum(exp(-Levenshtein.normalized_similarity(*pair)) for pair in tag_pairs)
