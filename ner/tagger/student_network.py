"""The student in torch: for training, for GPU inference, and for exporting the int8 graph."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import onnx
import safetensors.torch
import torch
from onnx.utils import Extractor
from torch import Tensor, nn

from ner.tagger.convolutions import Cascade, Dense, Network
from ner.tagger.devices import AdaptiveBatchSize
from ner.tagger.quantization import QUANTIZATION_SCALE, export_quantized_graph, quantize_table, read_embedding_table
from ner.tagger.scheme import Probabilities, count_tags, get_tag_indices
from ner.tagger.serialization import Manifest, SerializableTagger
from ner.tagger.student import ONNX_GRAPH_FILE, WORD_GRAPH_FILE, WORD_INPUTS, Student, TokenStream
from ner.tagger.word_pieces import PIECES_PER_WORD, WordPieces
from ner.text.tokens import Tokens

WEIGHTS_FILE = "weights.safetensors"


class TorchStudent(Student, SerializableTagger):
    """A trainable student. `sizes` are the keyword arguments of `Network` or of `Cascade`, and manifest keys."""

    kind = "student"

    def __init__(
        self, types: Sequence[str], word_pieces: WordPieces, table: Tensor, *, dilations: Sequence[int], **sizes: int
    ) -> None:
        self.types, self.word_pieces, self.dilations, self._sizes = tuple(types), word_pieces, dilations, sizes
        architecture = Cascade if "close_layers" in sizes else Network
        self.network: Network = architecture(table, layer_count=len(dilations), tag_count=self.output_size, **sizes)
        self._gpu_chunk_tokens = AdaptiveBatchSize(131_072)

    @property
    def output_size(self) -> int:
        return count_tags(self.types)

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> TorchStudent:
        weights = safetensors.torch.load_file(directory / WEIGHTS_FILE)
        # Model format 1 stores the embedding table in both files, and later formats only in the graph that reads it.
        graph_file = WORD_GRAPH_FILE if WORD_GRAPH_FILE in manifest.files else ONNX_GRAPH_FILE
        table = weights["table"] if "table" in weights else read_embedding_table(directory / graph_file)
        weights["table"] = table * QUANTIZATION_SCALE
        student = cls(manifest.types, WordPieces.load(directory), weights["table"], **manifest.network)
        student.network.load_state_dict(weights)
        student.network.to(device)
        return student

    def set_entity_types(self, types: Sequence[str]) -> None:
        """Replace the output layers with layers for `types`, keeping the weights of the types that remain."""
        common_types = [type_ for type_ in types if type_ in self.types]
        old_rows, new_rows = get_tag_indices(self.types, common_types), get_tag_indices(types, common_types)
        for stage in self.network.stages:
            layer = Dense(stage.shapes.embedding_dim, count_tags(types))
            with torch.no_grad():
                for old_parameter, parameter in zip(stage.dense[-1].parameters(), layer.parameters(), strict=True):
                    parameter[new_rows] = old_parameter[old_rows]
            stage.dense[-1] = layer
        self.types = tuple(types)

    def to_tensors(self, stream: TokenStream) -> list[Tensor]:
        """Copy the arrays of `stream` to the network's device."""
        return [torch.from_numpy(array).to(self.network.table.device) for array in stream]

    @torch.inference_mode()
    def run_network(self, stream: TokenStream) -> Probabilities:
        return cast(Probabilities, self.network.eval()(*self.to_tensors(stream)).cpu().numpy())

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        if not self.network.table.is_cuda:
            return super().predict_probabilities(tokens)
        with torch.autocast("cuda", torch.float16):
            return self._gpu_chunk_tokens.run_with_backoff(lambda size: self.predict_in_chunks(tokens, size))

    def write_files(self, directory: Path) -> dict[str, Any]:
        network = copy.deepcopy(self.network).cpu().eval()
        network.table = nn.Parameter(quantize_table(network.table), requires_grad=False)
        weights = {name: tensor.half() for name, tensor in network.state_dict().items() if name != "table"}
        safetensors.torch.save_file(weights, directory / WEIGHTS_FILE)
        self.word_pieces.save(directory)
        pieces, zeros = np.zeros((7, PIECES_PER_WORD), np.int64), np.zeros(20, np.int64)
        example = TokenStream.from_token_arrays(pieces, np.arange(20) % 7, zeros, zeros, self.dilations)
        dynamic_axes = {0: "words"}, {0: "rows"}, {0: "words"}, {1: "rows"}
        _save_graphs(export_quantized_graph(network, example._asdict(), dynamic_axes), directory)
        return self._sizes | {"dilations": list(self.dilations)}


def _save_graphs(model: onnx.ModelProto, directory: Path) -> None:
    """Split `model` into the part that reads only `WORD_INPUTS` and the rest, and save both graphs in `directory`."""
    token_inputs = [name for name in TokenStream._fields if name not in WORD_INPUTS]
    word_values, token_values, word_outputs = set[str](WORD_INPUTS), set(token_inputs), set[str]()
    for node in model.graph.node:
        if not token_values.isdisjoint(node.input):
            token_values.update(node.output)
            word_outputs.update(word_values.intersection(node.input))
        elif not word_values.isdisjoint(node.input):
            word_values.update(node.output)
    extractor = Extractor(model)
    onnx.save(extractor.extract_model([*WORD_INPUTS], sorted(word_outputs)), directory / WORD_GRAPH_FILE)
    token_graph = extractor.extract_model([*sorted(word_outputs), *token_inputs], [model.graph.output[0].name])
    onnx.save(token_graph, directory / ONNX_GRAPH_FILE)
