"""Inference for the student, a small convolutional tagger, over a flat token stream. This module needs no torch."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ner.tagger.base import Tagger
from ner.tagger.scheme import Probabilities
from ner.tagger.serialization import Manifest
from ner.tagger.word_pieces import PIECES_PER_WORD, Shape, WordPieces
from ner.text.tokens import Indices, Tokens

ONNX_GRAPH_FILE = "network.onnx"
# The part of the network that reads only `WORD_INPUTS`. Its outputs replace them as inputs of the other graph.
WORD_GRAPH_FILE, WORD_INPUTS = "words.onnx", ("pieces", "shapes")
# At about these sizes, a layer's activations fit in the CPU cache.
_CPU_CHUNK_TOKENS, _WORD_BATCH_SIZE = 4096, 192

# Returns the probabilities of the boundary row, and of a slice of the tokens.
ChunkPredictor = Callable[[slice], Probabilities]


class TokenStream(NamedTuple):
    """The network's input. Field names are the input names of stored ONNX graphs.

    `pieces` and `shapes` have a row per distinct word and shape, and the other fields a row per token. Row 0 is the
    boundary row, which represents every position outside a text. So there is no padding, and the result for a text
    does not depend on the other texts.
    """

    pieces: Indices
    word_ids: Indices
    shapes: Indices
    # Per layer and row: the indices of the left neighbour, of the row itself, and of the right neighbour.
    neighbours: Indices

    @classmethod
    def from_token_arrays(
        cls, pieces: Indices, word_ids: Indices, shapes: Indices, text_ids: Indices, dilations: Sequence[int]
    ) -> TokenStream:
        """Build a stream from the `pieces` per vocabulary word and `word_ids`, `shapes` and `text_ids` per token."""
        pieces, word_ids, shapes = _index_words(pieces, word_ids, shapes)
        return cls(pieces, np.append(0, word_ids), shapes, _list_neighbours(text_ids, dilations))


class Student(Tagger):
    """The chunked inference that is common to the torch and ONNX backends."""

    word_pieces: WordPieces
    dilations: Sequence[int]

    @property
    @abstractmethod
    def output_size(self) -> int: ...

    @abstractmethod
    def run_network(self, stream: TokenStream) -> Probabilities: ...

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        return self.predict_in_chunks(tokens, _CPU_CHUNK_TOKENS)

    def predict_in_chunks(self, tokens: Tokens, chunk_size: int) -> Probabilities:
        """Run the network on chunks of `chunk_size` tokens, extended on both sides by the receptive field."""
        predict_chunk, context_size = self._create_predictor(tokens), sum(self.dilations)
        probabilities = np.empty((len(tokens), self.output_size), np.float32)
        for start in range(0, len(tokens), chunk_size):
            chunk = probabilities[start : start + chunk_size]
            window = slice(max(start - context_size, 0), start + len(chunk) + context_size)
            chunk[:] = predict_chunk(window)[1 + start - window.start :][: len(chunk)]
        return probabilities

    def _create_predictor(self, tokens: Tokens) -> ChunkPredictor:
        pieces, shapes = self.word_pieces.encode_tokens(tokens)

        def predict_chunk(window: slice) -> Probabilities:
            arrays = tokens.word_ids[window], shapes[window], tokens.text_ids[window]
            return self.run_network(TokenStream.from_token_arrays(pieces, *arrays, self.dilations))

        return predict_chunk


class QuantizedStudent(Student):
    """Runs the int8 graphs in `directory` on a CPU."""

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        from ner.tagger.runtime import create_onnx_session, get_thread_count

        def load_graph(filename: str) -> Any:
            # A graph that is passed as bytes cannot reference external files.
            return create_onnx_session((directory / filename).read_bytes(), get_thread_count())

        self.types, self.dilations = manifest.types, manifest.network["dilations"]
        self.word_pieces = WordPieces.load(directory)
        self._session = load_graph(ONNX_GRAPH_FILE)
        self._word_session: Any = load_graph(WORD_GRAPH_FILE) if WORD_GRAPH_FILE in manifest.files else None

    @property
    def output_size(self) -> int:
        return int(self._session.get_outputs()[0].shape[-1])

    def run_network(self, stream: TokenStream) -> Probabilities:
        """Run a model of format 1 or 2, which has no `WORD_GRAPH_FILE`. Its only graph takes a shape per token."""
        return np.asarray(self._session.run(None, stream._asdict() | {"shapes": stream.shapes[stream.word_ids]})[0])

    def _create_predictor(self, tokens: Tokens) -> ChunkPredictor:
        if not self._word_session:
            return super()._create_predictor(tokens)
        pieces, shapes = self.word_pieces.encode_tokens(tokens)
        pieces, word_ids, shapes = _index_words(pieces, tokens.word_ids, shapes)
        word_tables = self._project_words(pieces, shapes)

        def predict_chunk(window: slice) -> Probabilities:
            neighbours = _list_neighbours(tokens.text_ids[window], self.dilations)
            inputs = word_tables | {"word_ids": np.append(0, word_ids[window]), "neighbours": neighbours}
            return np.asarray(self._session.run(None, inputs)[0])

        return predict_chunk

    def _project_words(self, pieces: Indices, shapes: Indices) -> dict[str, np.ndarray]:
        """Return the outputs of the word graph by name, with one row per row of `pieces` and `shapes`."""
        names, tables = [output.name for output in self._word_session.get_outputs()], list[np.ndarray]()
        for start in range(0, len(pieces), _WORD_BATCH_SIZE):
            rows = slice(start, start + _WORD_BATCH_SIZE)
            outputs = self._word_session.run(names, {"pieces": pieces[rows], "shapes": shapes[rows]})
            tables = tables or [np.empty_like(output, shape=(len(pieces), *output.shape[1:])) for output in outputs]
            for table, output in zip(tables, outputs, strict=True):
                table[rows] = output
        return dict(zip(names, tables, strict=True))


def _index_words(pieces: Indices, word_ids: Indices, shapes: Indices) -> tuple[Indices, Indices, Indices]:
    """Return the fields `pieces`, `word_ids` and `shapes` of a `TokenStream`, with no boundary row in `word_ids`."""
    keys = word_ids * len(Shape) + shapes
    # The keys have a small range, so lookup tables are faster than `np.unique`.
    is_used, row_by_key = np.zeros(len(pieces) * len(Shape), bool), np.empty(len(pieces) * len(Shape), np.int64)
    is_used[keys] = True
    unique_keys = np.flatnonzero(is_used)
    row_by_key[unique_keys] = np.arange(1, len(unique_keys) + 1)
    unique_pieces = np.concatenate([np.zeros((1, PIECES_PER_WORD), np.int64), pieces[unique_keys // len(Shape)]])
    return unique_pieces, row_by_key[keys], np.append(Shape.BOUNDARY, unique_keys % len(Shape))


def _list_neighbours(text_ids: Indices, dilations: Sequence[int]) -> Indices:
    """Return the field `neighbours` of a `TokenStream`."""
    row_count, distances = len(text_ids) + 1, np.array(dilations)[:, None]
    neighbours = _list_unbounded_neighbours(tuple(dilations), 1 << row_count.bit_length())[:, :row_count].copy()
    # Only a row that is within a layer's dilation of the start or end of a text has the boundary row as a neighbour.
    text_bounds = np.flatnonzero(np.diff(text_ids, prepend=-1, append=-1))[:, None]
    layers, offsets = np.nonzero(np.arange(max(dilations)) < distances)
    neighbours[layers, np.minimum(text_bounds[:-1] + 1 + offsets, row_count - 1), 0] = 0
    neighbours[layers, np.maximum(text_bounds[1:] - offsets, 0), 2] = 0
    neighbours[:, 0] = 0
    return neighbours


@lru_cache(8)
def _list_unbounded_neighbours(dilations: tuple[int, ...], row_count: int) -> Indices:
    """Return the neighbours of `row_count` rows of one endless text. A copy is much cheaper than computing them."""
    offsets = np.outer(dilations, [-1, 0, 1])
    return np.arange(row_count)[:, None] + offsets[:, None]
