"""The student's networks: dilated convolutions over a `TokenStream`. Submodule names are keys of stored weights."""

from functools import reduce
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ner.tagger.scheme import OUTSIDE
from ner.tagger.word_pieces import Shape

# Normalised activations are clipped to this range, so quantization needs no calibration and is independent of batches.
ACTIVATION_LIMIT = 5.0
# A token skips the second stage if the first stage gives the tag "outside" at least this probability.
_EARLY_EXIT_THRESHOLD = 0.98


class Dense(nn.Linear):
    """Layer normalisation, then a linear map of every row, or of the concatenation of its `neighbours`."""

    def forward(self, rows: Tensor, neighbours: Tensor | None = None) -> Tensor:
        rows = self.clip_activations(functional.layer_norm(rows, rows.shape[-1:]))
        return self.apply_linear(rows if neighbours is None else functional.embedding(neighbours, rows).flatten(1))

    def clip_activations(self, rows: Tensor) -> Tensor:
        return functional.hardtanh(rows, -ACTIVATION_LIMIT, ACTIVATION_LIMIT)

    def apply_linear(self, rows: Tensor) -> Tensor:
        return super().forward(rows)


class ConvolutionStack(nn.Module):
    """Word and shape embeddings, `layer_count` residual convolutions, and an output layer."""

    def __init__(self, word_size: int, *, width: int, layer_count: int, tag_count: int) -> None:
        super().__init__()
        self.shapes = nn.Embedding(len(Shape), width)
        self.dense = nn.ModuleList(
            [Dense(word_size, width), *(Dense(3 * width, width) for _ in range(layer_count)), Dense(width, tag_count)]
        )
        self.dropout = 0.0

    def project_words(self, word_vectors: Tensor, shapes: Tensor) -> Tensor:
        rows: Tensor = self.dense[0](self.apply_dropout(word_vectors))
        return rows + cast(Tensor, self.shapes(shapes)).to(rows.dtype)

    def apply_convolutions(self, inputs: Tensor, indices: Tensor | None, neighbours: Tensor) -> tuple[Tensor, Tensor]:
        """Return the hidden states after the last convolution, and their logits.

        `indices` selects each token's row of `inputs`. The first layer then normalises a repeated row only once.
        """
        _, *convolutions, output = self.dense
        rows = inputs if indices is None else functional.embedding(indices, inputs)
        for layer, convolution in enumerate(convolutions):
            if layer == 0 and indices is not None:
                updates = convolution(inputs, indices.index_select(0, neighbours[0].flatten()).view(-1, 3))
            else:
                updates = convolution(rows, neighbours[layer])
            rows = rows + self.apply_dropout(updates.relu())
        return rows, output(rows).float()

    def apply_dropout(self, rows: Tensor) -> Tensor:
        """Sample the masks of `rows` from a small pool: on a CPU, generating a full mask costs more than a layer."""
        if not self.training:
            return rows
        masks = functional.dropout(rows.new_ones(251, rows.shape[1]), self.dropout)
        return rows * masks[torch.randint(len(masks), (len(rows),), device=rows.device)]


class Network(ConvolutionStack):
    """A single-stage network with the word piece embeddings in `table`. Its inputs are the fields of `TokenStream`."""

    def __init__(self, table: Tensor, *, width: int, layer_count: int, tag_count: int) -> None:
        super().__init__(3 * table.shape[1], width=width, layer_count=layer_count, tag_count=tag_count)
        self.table = nn.Parameter(table, requires_grad=table.is_floating_point())

    @property
    def stages(self) -> list[ConvolutionStack]:
        return [module for module in self.modules() if isinstance(module, ConvolutionStack)]

    def embed_words(self, pieces: Tensor) -> Tensor:
        return pool_piece_embeddings(self.table, pieces)

    def compute_logits(self, pieces: Tensor, word_ids: Tensor, shapes: Tensor, neighbours: Tensor) -> Tensor:
        return self.apply_convolutions(self.project_words(self.embed_words(pieces), shapes), word_ids, neighbours)[1]

    def compute_loss(self, targets: Tensor, *inputs: Tensor) -> Tensor:
        """Return the cross-entropy. `targets` has a row of probabilities per token, and none for the boundary row."""
        return functional.cross_entropy(self.compute_logits(*inputs)[1:], targets)

    def forward(self, pieces: Tensor, word_ids: Tensor, shapes: Tensor, neighbours: Tensor) -> Tensor:
        return self.compute_logits(pieces, word_ids, shapes, neighbours).softmax(-1)


class Cascade(Network):
    """A first stage for all tokens, and a wider second stage (stored as `close`) for probable entity tokens."""

    def __init__(
        self, table: Tensor, *, width: int, layer_count: int, tag_count: int, close_width: int, close_layers: int
    ):
        super().__init__(table, width=width, layer_count=layer_count - close_layers - 1, tag_count=tag_count)
        word_size = 3 * table.shape[1]
        self.bridge = Dense(3 * width, close_width)
        self.close = ConvolutionStack(word_size, width=close_width, layer_count=close_layers, tag_count=tag_count)
        self._bridge_index = layer_count - close_layers - 1

    def compute_logits(self, pieces: Tensor, word_ids: Tensor, shapes: Tensor, neighbours: Tensor) -> Tensor:
        return self._run_stages(False, pieces, word_ids, shapes, neighbours)[1]

    def compute_loss(self, targets: Tensor, *inputs: Tensor) -> Tensor:
        is_entity = functional.pad(targets[:, OUTSIDE] < 0.5, (1, 0))
        first_logits, logits = self._run_stages(is_entity, *inputs)
        return functional.cross_entropy(first_logits[1:], targets) / 2 + functional.cross_entropy(logits[1:], targets)

    def _run_stages(
        self, is_forced: Tensor | bool, pieces: Tensor, word_ids: Tensor, shapes: Tensor, neighbours: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return the first-stage logits and the final logits. Rows with `is_forced` always enter the second stage."""
        words = self.embed_words(pieces)
        rows, first_logits = self.apply_convolutions(self.project_words(words, shapes), word_ids, neighbours)
        is_candidate = first_logits.softmax(-1)[:, OUTSIDE] < _EARLY_EXIT_THRESHOLD
        is_selected = is_candidate | (word_ids == 0) | is_forced
        selected_indices = is_selected.nonzero()[:, 0]
        # In the second stage, unselected tokens map to the boundary row, which keeps index 0.
        new_indices = (is_selected.long().cumsum(0) - 1) * is_selected
        neighbours = neighbours[self._bridge_index :].index_select(1, selected_indices)
        word_ids = word_ids[selected_indices]
        if self.training:
            projected_rows = self.close.dense[0](self.close.apply_dropout(functional.embedding(word_ids, words)))
        else:
            # The normalisation precedes the lookup, so that the exported graph can be split between them.
            projected_rows = self.close.dense[0](words, word_ids[:, None])
        rows = projected_rows + self.bridge(rows, neighbours[0])
        rows = rows + self.close.shapes(shapes[word_ids]).to(rows.dtype)
        _, logits = self.close.apply_convolutions(rows, None, new_indices[neighbours[1:]])
        return first_logits, first_logits.index_put((selected_indices,), logits)


def pool_piece_embeddings(table: Tensor, pieces: Tensor) -> Tensor:
    """Concatenate the first, mean and last embedding in `table` for every row of `pieces`."""
    vectors = functional.embedding(pieces.T, table).float().unbind()
    # ONNX Runtime adds the slices several times faster than it reduces their axis.
    return torch.cat([vectors[0], reduce(torch.add, vectors) / len(vectors), vectors[-1]], dim=1)
