"""The forward algorithm and the marginals of a linear-chain CRF, for batches of texts."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from ner.tagger.scheme import INSIDE_COLUMNS, OUTSIDE, Probabilities
from ner.text.tokens import Indices, Mask

_EPSILON = 1e-30
_BATCH_TOKENS = 8192
# The forward algorithm takes one sequential step per token, so longer texts are split.
_MAX_SEQUENCE_LENGTH = 400


def build_transition_mask(tag_count: int) -> Tensor:
    """Return a `tag_count` square matrix that allows an inside tag only after a tag of the same type."""
    type_indices = (torch.arange(tag_count) + 1) // 2
    mask = torch.ones(tag_count, tag_count)
    mask[:, INSIDE_COLUMNS] = (type_indices[:, None] == type_indices[INSIDE_COLUMNS]).float()
    return mask


def compute_log_partition(emissions: Tensor, transitions: Tensor, mask: Tensor) -> Tensor:
    """Return the log partition function per text of the padded `emissions`. The initial state is "outside"."""
    state, sums = transitions[OUTSIDE].expand(len(emissions), -1), []
    for step in emissions.unbind(1):
        state = state * step + _EPSILON
        sums.append(state.sum(1, keepdim=True))
        state = (state / sums[-1]) @ transitions
    return (torch.cat(sums, 1).log() * mask).sum(1)


def iterate_padded_batches(bounds: Indices) -> Iterator[tuple[Indices, Mask]]:
    """Yield the padded token indices and the mask for batches of texts of similar length. `bounds` delimits texts."""
    starts = np.concatenate([np.arange(start, end, _MAX_SEQUENCE_LENGTH) for start, end in pairwise(bounds)])
    lengths = np.diff(starts, append=bounds[-1])
    pending_indices = np.argsort(-lengths, kind="stable")
    while len(pending_indices):
        offsets = np.arange(lengths[pending_indices[0]])
        batch, pending_indices = np.split(pending_indices, [_BATCH_TOKENS // len(offsets)])
        mask = offsets < lengths[batch, None]
        yield np.where(mask, starts[batch, None] + offsets, 0), mask


@torch.enable_grad()
def compute_token_marginals(emissions: Probabilities, transitions: Tensor, bounds: Indices) -> Probabilities:
    """Return the tag marginals for `emissions`, one row per token, as the gradient of the log partition function."""
    marginals = np.empty_like(emissions)
    for indices, mask in iterate_padded_batches(bounds):
        scores = (torch.from_numpy(emissions[indices]) + _EPSILON).log().requires_grad_()
        log_partition = compute_log_partition(scores.exp(), transitions.detach(), torch.from_numpy(mask))
        marginals[indices[mask]] = torch.autograd.grad(log_partition.sum(), scores)[0].numpy()[mask]
    return marginals
