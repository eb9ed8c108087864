"""Stance models in torch: the small network, for training, and Hugging Face encoders."""

import copy
from abc import abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnx
import safetensors.torch
import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor, nn

from ner.errors import PlenaryError
from ner.io.atomic import create_atomically
from ner.languages import OFFICIAL_LANGUAGES
from ner.stance.encoding import Batch, SentenceEncoder, load_sentence_encoder
from ner.stance.network import StanceNetwork
from ner.stance.scoring import STANCE_LABELS, StanceScorer
from ner.tagger.loading import STANCE_KIND, Model
from ner.tagger.quantization import QUANTIZATION_SCALE, export_quantized_graph, quantize_table, read_embedding_table
from ner.tagger.serialization import save_model
from ner.tagger.student import ONNX_GRAPH_FILE
from ner.tagger.student_network import WEIGHTS_FILE
from ner.tagger.transformer import load_pretrained_model
from ner.tagger.word_pieces import TOKENIZER_FILE

_BATCH_PIECES_BY_DEVICE = {"cpu": 1024, "cuda": 16384}


class TorchModel:
    """A trainable `network`, and the `encoder` of its input."""

    network: nn.Module
    encoder: SentenceEncoder

    @abstractmethod
    def compute_logits(self, batch: Batch) -> Tensor:
        """Return a row per name of `batch`, with a column for each of `STANCE_LABELS`."""

    @abstractmethod
    def save(self, directory: Path, model_card: str) -> None:
        """Atomically create `directory`, from which `find_stance_model` loads this model."""

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    def to_tensors(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Copy the pieces and positions of `batch` to the network's device."""
        return torch.from_numpy(batch.pieces).to(self.device).long(), torch.from_numpy(batch.positions).to(self.device)

    def build_scorer(self) -> StanceScorer:
        @torch.inference_mode()
        def compute_logits(batch: Batch) -> np.ndarray:
            return np.asarray(self.compute_logits(batch).float().cpu())

        self.network.eval()
        return StanceScorer(self.encoder, compute_logits, _BATCH_PIECES_BY_DEVICE[self.device.type])


class HuggingFaceModel(TorchModel):
    """A token classifier from `directory` that is read at the mask tokens. `config` overrides its configuration."""

    def __init__(self, directory: Path, device: str, dtype: torch.dtype | None = None, **config: Any) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        if self.tokenizer.mask_token_id is None:
            raise PlenaryError(f"The model in {directory} cannot score stance: its tokenizer has no mask token.")
        tokenizer = Tokenizer.from_str(self.tokenizer.backend_tokenizer.to_str())
        self.encoder = SentenceEncoder(tokenizer, self.tokenizer.mask_token_id)
        architecture = transformers.AutoModelForTokenClassification
        self.network: Any = load_pretrained_model(architecture, directory, device, dtype, **config)
        indices = {label.lower(): index for index, label in self.network.config.id2label.items()}
        self._label_indices = [indices[label] for label in STANCE_LABELS]

    def compute_logits(self, batch: Batch) -> Tensor:
        pieces, positions = self.to_tensors(batch)
        return self.select_logits(self.network(input_ids=pieces).logits, positions)

    def select_logits(self, piece_logits: Tensor, positions: Tensor) -> Tensor:
        """Return the rows of `piece_logits` at `positions`, with the columns in the order of `STANCE_LABELS`."""
        return piece_logits.flatten(0, 1)[positions][:, self._label_indices]

    def save(self, directory: Path, model_card: str) -> None:
        with create_atomically(directory) as temporary_directory:
            self.network.save_pretrained(temporary_directory)
            self.tokenizer.save_pretrained(temporary_directory)
            (temporary_directory / "README.md").write_text(model_card, encoding="utf-8")


class SmallModel(TorchModel):
    def __init__(self, network: StanceNetwork, encoder: SentenceEncoder) -> None:
        self.network: StanceNetwork = network
        self.encoder = encoder

    def compute_logits(self, batch: Batch) -> Tensor:
        logits: Tensor = self.network(*self.to_tensors(batch))
        return logits

    @classmethod
    def load(cls, model: Model) -> Self:
        """Read the weights of `model`. Its embeddings are stored only in the graph."""
        if not model.manifest or model.manifest.kind != STANCE_KIND:
            raise PlenaryError(f"{model.directory} is not a stance model.")
        table = read_embedding_table(model.directory / ONNX_GRAPH_FILE) * QUANTIZATION_SCALE
        network = StanceNetwork(table, **model.manifest.network["sizes"])
        network.load_state_dict(safetensors.torch.load_file(model.directory / WEIGHTS_FILE) | {"table": table})
        return cls(network, load_sentence_encoder(model))

    def save(self, directory: Path, model_card: str) -> None:
        languages = OFFICIAL_LANGUAGES
        save_model(directory, self._write_files, model_card, kind=STANCE_KIND, languages=languages, types=STANCE_LABELS)

    def _write_files(self, directory: Path) -> dict[str, Any]:
        network = copy.deepcopy(self.network).cpu().eval()
        network.table = quantize_table(network.table)
        weights = {name: tensor.half() for name, tensor in network.state_dict().items() if name != "table"}
        safetensors.torch.save_file(weights, directory / WEIGHTS_FILE)
        self.encoder.tokenizer.save(str(directory / TOKENIZER_FILE), pretty=False)
        example: dict[str, np.ndarray] = {"pieces": np.zeros((3, 11), np.int32), "positions": np.arange(2)}
        graph = export_quantized_graph(network, example, ({0: "windows", 1: "length"}, {0: "names"}))
        onnx.save(graph, directory / ONNX_GRAPH_FILE)
        return {"sizes": network.sizes, "mask_id": self.encoder.mask_id}
