"""Export a network of `Dense` layers as an int8 graph for ONNX Runtime."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

from ner.tagger.convolutions import ACTIVATION_LIMIT, Dense

QUANTIZATION_SCALE = ACTIVATION_LIMIT / 127
# Without VNNI, x86 sums pairs of products in 16 bits. Seven-bit weights cannot overflow that sum.
_MAX_QUANTIZED_WEIGHT = 63


class Int8Dense(Dense):
    """`dense` expressed with ONNX Runtime's integer operators. It can be exported, but not run in torch."""

    def __init__(self, dense: Dense) -> None:
        super().__init__(dense.in_features, dense.out_features)
        self.bias = dense.bias
        scales = dense.weight.detach().abs().amax(1) / _MAX_QUANTIZED_WEIGHT
        self.weight_scales = nn.Buffer(scales)
        self.quantized_weight = nn.Buffer((dense.weight.detach().T / scales).round().to(torch.int8).contiguous())
        self.input_scale = nn.Buffer(torch.tensor(QUANTIZATION_SCALE))
        self.zero_point = nn.Buffer(torch.tensor(128, dtype=torch.uint8))

    def clip_activations(self, rows: Tensor) -> Tensor:
        inputs = rows, self.input_scale, self.zero_point
        return symbolic("QuantizeLinear", inputs, dtype=torch.uint8, shape=rows.shape)

    def apply_linear(self, rows: Tensor) -> Tensor:
        inputs = rows, self.quantized_weight, self.input_scale, self.weight_scales, self.zero_point, None, self.bias
        shape = rows.shape[0], self.out_features
        return symbolic("com.microsoft::MatMulIntegerToFloat", inputs, dtype=torch.float32, shape=shape, version=1)


def read_embedding_table(graph_path: Path) -> Tensor:
    initializers = onnx.load(graph_path, load_external_data=False).graph.initializer
    table = next(initializer for initializer in initializers if initializer.name == "table")
    return torch.frombuffer(bytearray(table.raw_data), dtype=torch.int8).reshape(*table.dims)


def quantize_table(table: Tensor) -> Tensor:
    """Return the embeddings `table` as int8. The next layer normalises its input, so inference needs no scale."""
    return (table.detach() / QUANTIZATION_SCALE).round().clamp(-127, 127).to(torch.int8)


def export_quantized_graph(
    network: nn.Module, example_inputs: Mapping[str, np.ndarray], dynamic_axes: Sequence[Mapping[int, str]]
) -> onnx.ModelProto:
    """Quantize `network` in place and export it. `dynamic_axes` names the variable axes of each of `example_inputs`."""
    for name, module in list(network.named_modules()):
        if isinstance(module, Dense):
            network.set_submodule(name, Int8Dense(module))
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, example_inputs.values())),
            input_names=list(example_inputs),
            dynamic_shapes=tuple(dynamic_axes),
            verbose=False,
        )
    assert program, "torch.onnx.export returns a program if it is called without an output file"
    model = program.model_proto
    # The exporter's metadata contains local file paths.
    for element in (model.graph, *model.graph.node):
        element.ClearField("metadata_props")
    return model
