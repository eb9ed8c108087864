"""Train the small stance network on labels, and on a teacher's probabilities and hidden states."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn
from torch.nn import functional

from ner.errors import PlenaryError
from ner.stance.encoding import SentenceEncoder
from ner.stance.network import StanceNetwork
from ner.stance.torch_models import SmallModel
from ner.training.stance.fine_tuning import shuffle_items
from ner.training.stance.targets import STATE_SCALE, TargetBatch
from ner.training.task import Schedule
from ner.training.training_loop import fit_on_batches

_EMBEDDING_SIZE = 128
_PROJECTION_HIDDEN_SIZE = 512
_LABEL_SMOOTHING = 0.03
# Rarer pieces are left out of the vocabulary, and their words are split into shorter pieces.
_MIN_PIECE_COUNT = 2


class _Student(nn.Module):
    """The network, with embeddings that are computed from the teacher's, so that they generalise to rare pieces."""

    def __init__(self, teacher_embeddings: Tensor, state_size: int, **sizes: Any) -> None:
        super().__init__()
        features = teacher_embeddings.float() - teacher_embeddings.float().mean(0)
        self.features = nn.Buffer(functional.layer_norm(features, features.shape[1:]), persistent=False)
        self.reduce = nn.Sequential(
            nn.Linear(features.shape[1], _PROJECTION_HIDDEN_SIZE),
            nn.GELU(),
            nn.Linear(_PROJECTION_HIDDEN_SIZE, _EMBEDDING_SIZE),
        )
        self.network = StanceNetwork(torch.zeros(1, _EMBEDDING_SIZE), **sizes)
        self.state_head = nn.Linear(sizes["width"], state_size)

    def embed_pieces(self, piece_ids: Tensor) -> Tensor:
        rows = self.reduce(self.features[piece_ids])
        return functional.layer_norm(rows, rows.shape[1:])


def distill_model(
    batches: Sequence[TargetBatch],
    teacher_embeddings: Tensor,
    encoder: SentenceEncoder,
    piece_counts: np.ndarray,
    schedule: Schedule,
    *,
    state_loss_weight: float,
    **sizes: Any,
) -> SmallModel:
    """Return a `StanceNetwork` of `sizes` that was trained on `batches`.

    `encoder` is the teacher's. `piece_counts` has the frequency of each of its pieces, and selects the vocabulary.
    """
    torch.manual_seed(schedule.seed)
    state_size = next(batch.states.shape[1] for batch in batches if batch.states is not None)
    student = _Student(teacher_embeddings, state_size, **sizes)
    encoder, kept_ids = _prune_vocabulary(encoder, piece_counts)
    mean_name_count = sum(len(batch.positions) for batch in batches) / len(batches)

    def compute_loss(batch: TargetBatch, _: np.random.Generator) -> Tensor:
        piece_ids, inverse = batch.pieces.unique(return_inverse=True)
        embeddings = functional.embedding(inverse, student.embed_pieces(piece_ids))
        logits, states = student.network.classify_names(embeddings, batch.positions)
        loss = functional.cross_entropy(logits, batch.probabilities, reduction="sum", label_smoothing=_LABEL_SMOOTHING)
        if batch.states is None:
            return loss / mean_name_count
        state_loss = functional.mse_loss(student.state_head(states).float(), batch.states * STATE_SCALE)
        return loss / mean_name_count + state_loss_weight * state_loss

    fit_on_batches(student, lambda rng: shuffle_items(batches, rng), compute_loss, schedule)
    with torch.no_grad():
        student.network.table = student.embed_pieces(torch.tensor(kept_ids, device=student.features.device))
    return SmallModel(student.network, encoder)


def _prune_vocabulary(encoder: SentenceEncoder, piece_counts: np.ndarray) -> tuple[SentenceEncoder, list[int]]:
    """Return `encoder` without the rare pieces, and the former id of each remaining piece."""
    config = json.loads(encoder.tokenizer.to_str())
    model, special_tokens = config["model"], config["added_tokens"]
    if model["type"] != "Unigram":
        raise PlenaryError(f"The teacher has a {model['type']} tokenizer. Distillation requires Unigram, as in XLM-R.")
    special_ids = {token["id"] for token in special_tokens}
    kept_ids = [
        piece_id
        for piece_id, (piece, _) in enumerate(model["vocab"])
        if piece_id in special_ids or piece_counts[piece_id] >= (1 if len(piece) == 1 else _MIN_PIECE_COUNT)
    ]
    # XLM-R has its other special pieces at the start of the vocabulary, so their ids stay the same.
    model["vocab"] = [model["vocab"][piece_id] for piece_id in kept_ids]
    for token in special_tokens:
        token["id"] = kept_ids.index(token["id"])
    return SentenceEncoder(Tokenizer.from_str(json.dumps(config)), kept_ids.index(encoder.mask_id)), kept_ids
