"""Cross-iteration (Bao et al. 2021) and its baselines: a model trained on one fold completes the other's labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal

import numpy as np

from ner.errors import PlenaryError
from ner.records import Sentence
from ner.tagger.baselines.encoder_crf import Encoder, EncoderCrf
from ner.tagger.scheme import INSIDE_COLUMNS, OUTSIDE, Probabilities, decode_spans
from ner.text.tokens import Tokens, tokenize_texts
from ner.training.examples import Example, build_examples_from_labels, encode_one_hot
from ner.training.methods.baselines import encoder_crf
from ner.training.predictions import predict_examples
from ner.training.recipe import NonNegativeInt, PositiveInt
from ner.training.task import Task


@dataclass(frozen=True, kw_only=True)
class Settings(encoder_crf.Settings):
    variant: Literal["cross", "origin", "o-filter", "jie"] = "cross"
    words: PositiveInt = 300_000
    rounds: PositiveInt = 6
    fold_epochs: PositiveInt = 3
    # There are two fold models per round, so by default they share a frozen encoder even if `tuned_layers` is above 0.
    fold_tuned_layers: NonNegativeInt = 0


def train_model(task: Task, settings: Settings) -> EncoderCrf:
    encoder, texts = encoder_crf.load_encoder(task, settings), task.sample_texts(settings.words)
    # The labeller selects the leftmost longest match, which is the paper's forward maximum matching.
    labels = map(tuple, task.labeller.drop_phrase_matchers().label(tokenize_texts(texts)))
    examples = build_examples_from_labels(list(map(Sentence, texts, labels, strict=True)), task.dictionary_types)
    if sum(example.has_entity for example in examples) < 2:
        raise PlenaryError("Fewer than 2 input sentences contain a dictionary entry; training requires at least 2.")
    if not settings.fold_tuned_layers:
        encoder_crf.cache_encoder_vectors(encoder, texts, task)
    if settings.variant in ("cross", "jie"):
        examples = _complete_labels(task, settings, encoder, examples)
    elif settings.variant == "o-filter":
        examples = [example for example in examples if example.has_entity]
    return encoder_crf.train_encoder_crf(encoder, task.dictionary_types, examples, task, settings, "final")


def _complete_labels(task: Task, settings: Settings, encoder: Encoder, examples: list[Example]) -> list[Example]:
    types, is_soft = task.dictionary_types, settings.variant == "jie"
    # Sorting stratifies the two folds by `has_entity`.
    order = sorted(range(len(examples)), key=lambda index: examples[index].has_entity)
    folds = order[::2], order[1::2]
    fold_settings = replace(settings, epochs=settings.fold_epochs, tuned_layers=settings.fold_tuned_layers, rounds=1)
    if not fold_settings.tuned_layers:
        # A frozen encoder ignores this rate, so it must not be part of the checkpoint key.
        fold_settings = replace(fold_settings, encoder_learning_rate=Settings.encoder_learning_rate)
    initial_targets = dict(examples)
    for round_number in range(1, settings.rounds + 1):
        relabelled_examples: dict[int, Example] = {}
        for suffix, (training_fold, target_fold) in zip("ab", (folds, folds[::-1]), strict=True):
            stage = f"round-{round_number}{suffix}"
            subset = [examples[index] for index in training_fold if is_soft or examples[index].has_entity]
            fit_model = partial(encoder_crf.train_encoder_crf, encoder, types, subset, task, fold_settings, stage)
            # The model is trained lazily, so a resumed run with cached predictions skips it.
            predict = partial(_predict_targets, cache(fit_model), initial_targets, is_soft=is_soft)
            checkpoint_path = task.get_checkpoint_path(stage, fold_settings)
            texts = [examples[index].text for index in target_fold]
            predictions = predict_examples(predict, types, texts, checkpoint_path.with_suffix(""))
            relabelled_examples.update(zip(target_fold, predictions, strict=True))
            # The weights can take hundreds of megabytes and are not needed once the predictions are cached.
            checkpoint_path.unlink(missing_ok=True)
        examples = [relabelled_examples[index] for index in range(len(examples))]
    return examples


def _predict_targets(
    get_model: Callable[[], EncoderCrf], initial_targets: dict[str, np.ndarray], tokens: Tokens, *, is_soft: bool
) -> Probabilities:
    """Relabel the tokens that are O in `initial_targets`: with marginals if `is_soft` (Jie et al.), else one-hot."""
    tag_mask = np.concatenate([initial_targets[text] for text in tokens.texts], dtype=np.float32)
    is_outside = tag_mask[:, OUTSIDE] == 1
    tag_mask[is_outside] = 1
    # A dictionary match cannot be extended to the right.
    tag_mask[is_outside & np.roll(~is_outside, 1), INSIDE_COLUMNS] = 0
    model = get_model()
    marginals = model.compute_marginals(tokens.texts, tag_mask)
    return marginals if is_soft else encode_one_hot(decode_spans(marginals, tokens, model.types), tokens, model.types)
