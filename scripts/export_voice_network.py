"""Export ner/asr/diarization/network.onnx from the CAM++ weights in the senko package.

pip install senko==0.2.2 && python scripts/export_voice_network.py
"""

from pathlib import Path

import numpy as np
import onnx
import senko
import torch
from onnx import helper, numpy_helper
from senko.camplusplus import CAMPPlus

WEIGHTS_DIRECTORY = Path(senko.__file__).parent / "models/speech_campplus_sv_zh_en_16k-common_advanced"
OUTPUT_PATH = Path(__file__).parents[1] / "ner/asr/diarization/network.onnx"
WINDOW_FRAMES, MEL_BIN_COUNT = 148, 80
MAX_UNQUANTIZED_SIZE = 4000


def quantize_weights(graph):
    """Store the convolution weights of `graph` as int8 with a scale per filter. ONNX Runtime dequantizes on load."""
    dequantization_nodes = []
    for tensor in list(graph.initializer):
        if len(tensor.dims) <= 2 or np.prod(tensor.dims) <= MAX_UNQUANTIZED_SIZE:
            continue
        weights, name = numpy_helper.to_array(tensor), tensor.name
        scales = np.abs(weights).max(tuple(range(1, weights.ndim)), keepdims=True).clip(1e-12) / 127
        tensor.CopyFrom(numpy_helper.from_array(np.round(weights / scales).astype(np.int8), f"{name}.int8"))
        graph.initializer.append(numpy_helper.from_array(scales.astype(np.float32), f"{name}.scales"))
        dequantization_nodes += [
            helper.make_node("Cast", [f"{name}.int8"], [f"{name}.float"], to=onnx.TensorProto.FLOAT),
            helper.make_node("Mul", [f"{name}.float", f"{name}.scales"], [name]),
        ]
    for node in reversed(dequantization_nodes):
        graph.node.insert(0, node)


def remove_metadata(graph):
    """Clear the metadata of `graph`, in which the exporter records local source paths."""
    for node in graph.node:
        node.ClearField("metadata_props")
        node.ClearField("doc_string")
    for field in ("value_info", "metadata_props"):
        graph.ClearField(field)


if __name__ == "__main__":
    network = CAMPPlus(embedding_size=192).eval()
    network.load_state_dict(torch.load(WEIGHTS_DIRECTORY / "campplus_cn_en_common.pt", "cpu", weights_only=True))
    # senko's final ReLU zeroes half of every embedding, which increases the similarity between different speakers.
    network.xvector.dense.nonlinear.relu = torch.nn.Identity()
    example_inputs = (torch.zeros(1, WINDOW_FRAMES, MEL_BIN_COUNT),)
    model = torch.onnx.export(network, example_inputs, input_names=["features"], verbose=False).model_proto
    quantize_weights(model.graph)
    remove_metadata(model.graph)
    onnx.save(model, OUTPUT_PATH)
