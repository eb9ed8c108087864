"""Supervised training of a BiLSTM-CRF on a pretrained encoder. Several other methods reuse it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from ner.tagger.baselines.encoder_crf import Encoder, EncoderCrf
from ner.tagger.baselines.linear_chain import compute_log_partition
from ner.tagger.devices import select_device
from ner.tagger.loading import list_hub_files, require_safetensors, resolve_model_directory
from ner.tagger.serialization import hash_files
from ner.text.tokens import tokenize_texts
from ner.training.examples import Example, build_examples_from_labels
from ner.training.predictions import predict_with_cache
from ner.training.recipe import NonNegativeInt, PositiveFloat, PositiveInt, Ratio
from ner.training.task import Schedule, Task
from ner.training.training_loop import fit_network

_ENCODER_BY_LANGUAGE = {"en": "google-bert/bert-base-cased", "zh": "google-bert/bert-base-chinese"}
_MULTILINGUAL_ENCODER = "google-bert/bert-base-multilingual-cased"


@dataclass(frozen=True, kw_only=True)
class EncoderTuningSettings:
    # The number of top encoder layers to fine-tune, and their learning rate.
    tuned_layers: NonNegativeInt = 0
    encoder_learning_rate: PositiveFloat = 0.00005


@dataclass(frozen=True, kw_only=True)
class Settings(EncoderTuningSettings):
    # Empty selects a BERT for the language.
    encoder: str = ""
    # The number of encoder layers to use.
    layers: NonNegativeInt = 9
    width: PositiveInt = 192
    dropout: Ratio = 0.25
    epochs: PositiveInt = 8
    learning_rate: PositiveFloat = 0.003
    batch_words: PositiveInt = 1000


def train_model(task: Task, settings: Settings) -> EncoderCrf:
    examples = build_examples_from_labels(task.corpus, task.label_types)
    return train_encoder_crf(load_encoder(task, settings), task.label_types, examples, task, settings, "encoder-crf")


def load_encoder(task: Task, settings: Settings) -> Encoder:
    model_name = settings.encoder or _ENCODER_BY_LANGUAGE.get(task.language, _MULTILINGUAL_ENCODER)
    directory = resolve_model_directory(model_name)
    require_safetensors(directory)
    return Encoder(directory, settings.layers, select_device())


def train_encoder_crf(
    encoder: Encoder, types: Sequence[str], examples: Sequence[Example], task: Task, settings: Settings, stage: str
) -> EncoderCrf:
    """Train a new tagger on `examples`, always from the same initial weights: only a copy of `encoder` is tuned."""
    if settings.tuned_layers:
        encoder = Encoder(encoder.directory, encoder.layer_count, select_device(), torch.float32)
    torch.manual_seed(task.seed)
    tagger = EncoderCrf(types, encoder, settings.width)
    tagger.head.dropout.p = settings.dropout
    fit_encoder_crf(tagger, examples, task, task.build_schedule(stage, settings), settings)
    return tagger


def cache_encoder_vectors(encoder: Encoder, texts: Sequence[str], task: Task) -> None:
    """Add `texts` to `encoder.vector_cache`. The outputs of transformer layers are also cached in `task.workspace`."""
    if not (uncached_texts := [text for text in dict.fromkeys(texts) if text not in encoder.vector_cache]):
        return
    if encoder.layer_count:
        directory = task.workspace / f"encoder-{hash_files(list_hub_files(encoder.directory))}-{encoder.layer_count}"
        vectors = predict_with_cache(encoder.encode_tokens, encoder.width, uncached_texts, directory)
    else:
        vectors = encoder.embed_texts(uncached_texts)
    encoder.vector_cache |= dict(zip(uncached_texts, vectors, strict=True))


def fit_encoder_crf(
    tagger: EncoderCrf, examples: Sequence[Example], task: Task, schedule: Schedule, settings: EncoderTuningSettings
) -> None:
    """Train `tagger` on `examples`. A tag path is weighted by the product of its targets, so these can be soft."""
    head, encoder = tagger.head, tagger.encoder
    examples = [example for example in examples if len(example.targets)]

    def build_tensor(*arrays: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(arrays)).to(head.transition_mask.device)

    def compute_loss(batch: list[Example], _: np.random.Generator) -> torch.Tensor:
        texts, lengths = [example.text for example in batch], np.array([len(example.targets) for example in batch])
        positions = np.arange(lengths.max())
        mask = build_tensor(positions < lengths[:, None])
        indices = build_tensor((lengths.cumsum() - lengths)[:, None] + positions) * mask
        if settings.tuned_layers:
            vectors = encoder.compute_hidden_states(tokenize_texts(texts))
        else:
            vectors = build_tensor(*encoder.embed_texts(texts))
        emissions = head(vectors[indices].float(), mask)
        with torch.autocast(mask.device.type, enabled=False):
            targets = build_tensor(*(example.targets for example in batch))[indices].float().where(mask[..., None], 1)
            weights = torch.cat([emissions, emissions * targets])
            log_total, log_target = compute_log_partition(weights, head.transition_weights, mask.repeat(2, 1)).chunk(2)
        return (log_total - log_target).sum() / mask.sum()

    schedule = replace(schedule, should_sort_by_length=True, pretrained_learning_rate=settings.encoder_learning_rate)
    if settings.tuned_layers:
        with encoder.unfreeze_layers(settings.tuned_layers) as layers:
            network = torch.nn.ModuleList([head, layers])
            fit_network(network, lambda _: examples, compute_loss, schedule, pretrained_module=layers)
    else:
        cache_encoder_vectors(encoder, [example.text for example in examples], task)
        fit_network(head, lambda _: examples, compute_loss, schedule)
