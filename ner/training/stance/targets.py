"""The training data of the small network: labels, and a teacher's outputs for unlabelled sentences."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from ner.stance.encoding import Batch
from ner.stance.scoring import STANCE_LABELS
from ner.stance.torch_models import HuggingFaceModel, TorchModel
from ner.training.stance.examples import UNLABELLED, StanceExample

STATE_SIZE = 128
# Stored states are int8 multiples of this.
STATE_SCALE = 1 / 24
# The states of higher layers encode little except the label.
_STATE_DEPTH_RATIO = 0.75
_PCA_BATCH_COUNT = 16


class TargetBatch(NamedTuple):
    """A `Batch` with the `probabilities` of the labels for each name."""

    pieces: Tensor
    positions: Tensor
    probabilities: Tensor
    # The principal components of a teacher's hidden state for each piece.
    states: Tensor | None = None


@torch.no_grad()
def compute_teacher_batches(teacher: HuggingFaceModel, batches: Sequence[Batch]) -> Iterator[TargetBatch]:
    """Yield the outputs of `teacher` for `batches`, which must be in random order."""

    def run_teacher(batch: Batch) -> tuple[TargetBatch, Tensor]:
        pieces, positions = teacher.to_tensors(batch)
        outputs = teacher.network(input_ids=pieces, output_hidden_states=True)
        states = outputs.hidden_states[int(_STATE_DEPTH_RATIO * len(outputs.hidden_states))].flatten(0, 1)
        probabilities = teacher.select_logits(outputs.logits, positions).float().softmax(1)
        return TargetBatch(pieces, positions, probabilities), states.float()

    sample = torch.cat([states for _, states in map(run_teacher, batches[:_PCA_BATCH_COUNT])])
    # Encoders have a few dimensions with very large values, which would otherwise be the first components.
    mean, deviation = sample.mean(0), sample.std(0)
    variances, components = torch.linalg.eigh(((sample - mean) / deviation).T.cov())
    projection = components[:, -STATE_SIZE:] / variances[-STATE_SIZE:].mean().sqrt() / deviation[:, None]
    for batch, states in map(run_teacher, tqdm(batches, "teacher", mininterval=2)):
        yield batch._replace(
            states=((states - mean) @ projection / STATE_SCALE).round().clamp(-127, 127).to(torch.int8)
        )


def build_labelled_batches(
    model: TorchModel, examples: Sequence[StanceExample], batch_pieces: int
) -> Iterator[TargetBatch]:
    """Yield the labels of `examples` as targets, on the device of `model`."""
    windows = model.encoder.encode_sentences([example.sentence for example in examples])
    all_labels = torch.tensor([index for example in examples for index in example.label_indices], device=model.device)
    for batch in windows.iter_batches(batch_pieces, np.random.default_rng(0)):
        pieces, positions = model.to_tensors(batch)
        labels = all_labels[batch.name_indices]
        probabilities = functional.one_hot(labels[labels != UNLABELLED], len(STANCE_LABELS)).float()
        yield TargetBatch(pieces, positions[labels != UNLABELLED], probabilities)
