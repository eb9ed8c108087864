"""Vary the sentences that a teacher scores, so that the student's data has more words in each construction."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ner.stance.encoding import Batch, SentenceEncoder

_SIMILAR_PIECE_COUNT = 12
_SIMILAR_PIECE_RATE, _RANDOM_PIECE_RATE = 0.2, 0.03
_SEARCH_BATCH_SIZE = 4096


def build_perturbed_batches(
    sentences: Sequence[str], encoder: SentenceEncoder, embeddings: Tensor, batch_pieces: int
) -> list[Batch]:
    """Encode `sentences`, and replace some of their pieces at random. `embeddings` are those of `encoder`'s model."""
    windows = encoder.encode_sentences(sentences)
    candidate_ids = torch.from_numpy(np.setdiff1d(windows.pieces, encoder.mask_id)).to(embeddings.device)
    similar_pieces = _find_similar_pieces(embeddings, candidate_ids)
    return [_perturb_batch(batch, similar_pieces, encoder.mask_id) for batch in windows.iter_batches(batch_pieces)]


def _find_similar_pieces(embeddings: Tensor, candidate_ids: Tensor) -> Tensor:
    """Return the nearest `candidate_ids` for each row of `embeddings`: inflections, translations and antonyms."""
    vectors = functional.normalize(embeddings.float() - embeddings.float().mean(0))
    candidates, count = vectors[candidate_ids].T, min(_SIMILAR_PIECE_COUNT, len(candidate_ids))
    indices = [(rows @ candidates).topk(count).indices for rows in vectors.split(_SEARCH_BATCH_SIZE)]
    return candidate_ids[torch.cat(indices)].cpu()


def _perturb_batch(batch: Batch, similar_pieces: Tensor, mask_id: int) -> Batch:
    """Replace some pieces of `batch` with `similar_pieces`, and a few with other pieces of the batch. Skip names."""
    pieces = torch.from_numpy(batch.pieces).clone()
    words = pieces[:, 1:-1]
    draws = torch.rand(words.shape)
    similar_ids = similar_pieces[words, torch.randint(similar_pieces.shape[1], words.shape)]
    shuffled = words.flatten()[torch.randperm(words.numel())].reshape(words.shape)
    replacements = torch.where(draws < _RANDOM_PIECE_RATE, shuffled, similar_ids)
    is_replaced = (draws < _RANDOM_PIECE_RATE + _SIMILAR_PIECE_RATE) & (words != mask_id) & (replacements != mask_id)
    words[is_replaced] = replacements[is_replaced]
    return batch._replace(pieces=pieces.numpy())
