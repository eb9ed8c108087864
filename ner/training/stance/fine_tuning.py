"""Fit a stance model to labelled names."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ner.stance.encoding import Batch
from ner.stance.torch_models import TorchModel
from ner.training.stance.examples import UNLABELLED, StanceExample
from ner.training.task import Schedule
from ner.training.training_loop import fit_on_batches


def fine_tune_model(model: TorchModel, examples: Sequence[StanceExample], schedule: Schedule) -> None:
    """Train `model` on `examples` in place. `schedule.batch_words` counts word pieces."""
    windows = model.encoder.encode_sentences([example.sentence for example in examples])
    label_indices = np.fromiter(chain.from_iterable(example.label_indices for example in examples), np.int64)

    def build_batches(rng: np.random.Generator) -> list[Batch]:
        return shuffle_items(list(windows.iter_batches(schedule.batch_words, rng)), rng)

    def compute_loss(batch: Batch, _: np.random.Generator) -> Tensor:
        logits = model.compute_logits(batch).float()
        targets = torch.from_numpy(label_indices[batch.name_indices]).to(logits.device)
        # A mean would give more weight to the names in the small batches of rare lengths.
        return (
            functional.cross_entropy(logits, targets, ignore_index=UNLABELLED, reduction="sum") / schedule.batch_words
        )

    fit_on_batches(model.network, build_batches, compute_loss, schedule)


def shuffle_items[T](items: Sequence[T], rng: np.random.Generator) -> list[T]:
    return [items[index] for index in rng.permutation(len(items)).tolist()]
