"""The small stance network, which can be quantized. Submodule names are keys of stored weights."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ner.stance.encoding import MAX_WINDOW_PIECES
from ner.stance.scoring import STANCE_LABELS
from ner.tagger.convolutions import Dense


class _AttentionLayer(nn.Module):
    """Attention with a learned bias per head and distance, then a feed-forward network."""

    def __init__(self, width: int, head_count: int, context_size: int) -> None:
        super().__init__()
        self.head_count = head_count
        self.queries, self.attention_output = Dense(width, context_size), Dense(context_size, width)
        self.expand, self.reduce = Dense(width, 2 * width), Dense(2 * width, width)
        # Initially, the heads prefer near pieces to different degrees, and alternately look left and right.
        distances = torch.arange(1.0 - MAX_WINDOW_PIECES, MAX_WINDOW_PIECES)[:, None]
        head_indices = torch.arange(head_count)
        slopes = 2.0 ** (-6 * head_indices / head_count)
        self.distance_bias = nn.Parameter(-slopes * (distances - (-1.0) ** head_indices).abs())
        for output_layer in (self.attention_output, self.reduce):
            nn.init.normal_(output_layer.weight, std=0.01)

    def get_bias(self, query_offsets: Tensor, key_offsets: Tensor) -> Tensor:
        """Return the bias, indexed by query, key and head."""
        return functional.embedding(key_offsets - query_offsets[:, None] + MAX_WINDOW_PIECES - 1, self.distance_bias)

    def add_context(self, rows: Tensor, context: Tensor) -> Tensor:
        rows = rows + self.attention_output(context)
        new_rows: Tensor = rows + self.reduce(self.expand(rows).relu())
        return new_rows


class PieceLayer(_AttentionLayer):
    """Every piece attends to the pieces of its window."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__(width, head_count, width)
        self.keys, self.values = Dense(width, width), Dense(width, width)

    def forward(self, rows: Tensor, offsets: Tensor) -> Tensor:
        """Return the new `rows`. `offsets` enumerates the pieces of one window."""
        shape = -1, offsets.shape[0], self.head_count, rows.shape[1] // self.head_count
        projections = self.queries, self.keys, self.values
        queries, keys, values = (projection(rows).reshape(shape).transpose(1, 2) for projection in projections)
        logits = queries @ keys.mT * shape[-1] ** -0.5 + self.get_bias(offsets, offsets).permute(2, 0, 1)
        return self.add_context(rows, (logits.softmax(-1) @ values).transpose(1, 2).reshape(rows.shape))


class NameLayer(_AttentionLayer):
    """Only the names, about one piece in twenty, attend. The pieces serve as keys and values without a projection."""

    def __init__(self, width: int, head_count: int) -> None:
        super().__init__(width, head_count, head_count * width)

    def forward(self, names: Tensor, windows: Tensor, name_offsets: Tensor, offsets: Tensor) -> Tensor:
        """Return the new `names`. `windows` has each name's window, and `name_offsets` its index there."""
        queries = self.queries(names).reshape(-1, self.head_count, names.shape[1])
        logits = queries @ windows.mT * names.shape[1] ** -0.5 + self.get_bias(name_offsets, offsets).mT
        return self.add_context(names, (logits.softmax(-1) @ windows).flatten(1))


class StanceNetwork(nn.Module):
    """Maps `Batch.pieces` and `Batch.positions` to three logits per name. `table` has an embedding per piece."""

    def __init__(
        self,
        table: Tensor,
        *,
        width: int,
        dilations: Sequence[int],
        piece_layer_count: int,
        name_layer_count: int,
        head_count: int,
    ) -> None:
        super().__init__()
        self.dilations = dilations
        self.sizes = {
            "width": width,
            "dilations": dilations,
            "piece_layer_count": piece_layer_count,
            "name_layer_count": name_layer_count,
            "head_count": head_count,
        }
        self.table: Tensor = nn.Buffer(table)
        self.input = Dense(table.shape[1], width)
        # Convolutions join the pieces of words and phrases at a quarter of the cost of attention layers.
        self.convolutions = nn.ModuleList(Dense(3 * width, width) for _ in dilations)
        self.piece_layers = nn.ModuleList(PieceLayer(width, head_count) for _ in range(piece_layer_count))
        self.name_layers = nn.ModuleList(NameLayer(width, head_count) for _ in range(name_layer_count))
        self.output = Dense(width, len(STANCE_LABELS))

    def forward(self, pieces: Tensor, positions: Tensor) -> Tensor:
        return self.classify_names(functional.embedding(pieces, self.table).float(), positions)[0]

    def classify_names(self, embeddings: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Return the logits of the names at `positions`, and the final states of all pieces."""
        window_count, length, _ = embeddings.shape
        offsets = torch.arange(length, device=embeddings.device)
        window_starts = length * torch.arange(window_count, device=embeddings.device)[:, None, None]
        rows = self.input(embeddings.flatten(0, 1)).float()
        for convolution, dilation in zip(self.convolutions, self.dilations, strict=True):
            neighbours = torch.stack([offsets - dilation, offsets, offsets + dilation], 1).clamp(0, length - 1)
            rows = rows + convolution(rows, (window_starts + neighbours).flatten(0, 1)).relu()
        for layer in self.piece_layers:
            rows = layer(rows, offsets)
        rows = functional.layer_norm(rows, rows.shape[1:])
        names = functional.embedding(positions, rows)
        window_indices = positions // length
        windows = rows.reshape(window_count, length, -1).index_select(0, window_indices)
        for layer in self.name_layers:
            names = layer(names, windows, positions - length * window_indices, offsets)
        return self.output(names).float(), rows
