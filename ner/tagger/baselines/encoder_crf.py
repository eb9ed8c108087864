"""A pretrained encoder, a BiLSTM and a CRF. With zero encoder layers, it is a plain BiLSTM-CRF."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.torch
import torch
import transformers
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from ner.tagger.baselines.linear_chain import build_transition_mask, compute_token_marginals, iterate_padded_batches
from ner.tagger.devices import select_dtype
from ner.tagger.scheme import Probabilities, count_tags
from ner.tagger.serialization import Manifest, SerializableTagger
from ner.tagger.transformer import WindowedEncoder, load_pretrained_model, unfreeze_top_layers
from ner.tagger.word_pieces import Shape, compute_token_shapes
from ner.text.sentences import split_sentences
from ner.text.tokens import Tokens, batch_texts, tokenize_texts

_HEAD_FILE = "head.safetensors"
# One-hot shapes are scaled, because they would otherwise be negligible beside hundreds of hidden dimensions.
_SHAPE_VECTORS = 3 * np.eye(len(Shape), dtype=np.float16)
# Limits memory use: the vector of a token takes 1 to 2 kB.
_BATCH_CHARACTERS = 50_000

Vectors = NDArray[np.float16]


class Encoder:
    """The first `max_layers` of the transformer in `directory`. It may be uncased, so token shapes are appended."""

    def __init__(self, directory: Path, max_layers: int, device: str, dtype: torch.dtype | None = None) -> None:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        self.directory, self.layer_count = directory, min(max_layers, config.num_hidden_layers)
        self._model = load_pretrained_model(
            transformers.AutoModel, directory, device, dtype or select_dtype(device), num_hidden_layers=self.layer_count
        )
        self._windows = WindowedEncoder(directory, self._model)
        self.width = self._model.config.hidden_size + len(Shape)
        # Training fills this while the encoder is frozen, because it encodes every text many times.
        self.vector_cache: dict[str, Vectors] = {}

    def encode_tokens(self, tokens: Tokens) -> Vectors:
        """Return one vector per token of `tokens`."""
        states = np.zeros((len(tokens), self.width - len(Shape)), np.float16)
        self._windows.fill_token_outputs(states, tokens, lambda *inputs: self._run_model(*inputs).float().cpu().numpy())
        return np.hstack([states, _SHAPE_VECTORS[compute_token_shapes(tokens)]])

    def compute_hidden_states(self, tokens: Tokens) -> Tensor:
        """Return the vectors of `encode(tokens)` with gradients."""
        states = self._windows.compute_hidden_states(tokens, self._run_model)
        return torch.cat([states, torch.from_numpy(_SHAPE_VECTORS[compute_token_shapes(tokens)]).to(states)], dim=1)

    @contextmanager
    def unfreeze_layers(self, top_layer_count: int) -> Iterator[nn.Module]:
        """Yield the last `top_layer_count` layers as a trainable module, and freeze them on exit."""
        self.vector_cache = {}
        yield unfreeze_top_layers(self._model, frozen_layers=max(self.layer_count - top_layer_count, 0))
        self._model.requires_grad_(False).to(select_dtype(self._model.device.type))

    def embed_texts(self, texts: Sequence[str]) -> list[Vectors]:
        """Return the token vectors of `texts`, from `vector_cache` where present."""
        tokens = tokenize_texts([text for text in dict.fromkeys(texts) if text not in self.vector_cache])
        arrays = np.split(self.encode_tokens(tokens), tokens.bounds[1:-1]) if tokens.texts else []
        new_vectors = dict(zip(tokens.texts, arrays, strict=True))
        return [new_vectors[text] if text in new_vectors else self.vector_cache[text] for text in texts]

    def save_pretrained(self, directory: Path) -> None:
        self._model.save_pretrained(directory)
        self._windows.tokenizer.save_pretrained(directory)

    def _run_model(self, pieces: Tensor, mask: Tensor) -> Tensor:
        return cast(Tensor, self._model(input_ids=pieces, attention_mask=mask)[0])


class Head(nn.Module):
    """The BiLSTM, which outputs the CRF's emission weights, and the CRF's transition weights."""

    def __init__(self, input_size: int, width: int, tag_count: int) -> None:
        super().__init__()
        self.projection = nn.Linear(input_size, width)
        self.context = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.output = nn.Linear(width, tag_count)
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))
        self.transition_mask = nn.Buffer(build_transition_mask(tag_count), persistent=False)
        self.dropout = nn.Dropout1d(0.0)

    @property
    def transition_weights(self) -> Tensor:
        return self.transitions.exp() * self.transition_mask

    def forward(self, vectors: Tensor, mask: Tensor) -> Tensor:
        rows = self._apply_dropout(self.projection(self._apply_dropout(vectors))) * mask[..., None]
        if self.training:
            # Texts in a training batch have similar lengths, and padded input is several times faster than packed.
            states = self.context(rows)[0]
        else:
            packed = pack_padded_sequence(rows, mask.sum(1).cpu(), batch_first=True, enforce_sorted=False)
            states = pad_packed_sequence(self.context(packed)[0], batch_first=True)[0]
        return cast(Tensor, self.output(self._apply_dropout(states + rows))).float().softmax(-1)

    def _apply_dropout(self, rows: Tensor) -> Tensor:
        # One mask per text is much cheaper than one per token.
        return cast(Tensor, self.dropout(rows.transpose(1, 2))).transpose(1, 2)


class EncoderCrf(SerializableTagger):
    """Tags the entity `types` with `encoder` and a `Head` of `width` units."""

    kind = "encoder-crf"

    def __init__(self, types: Sequence[str], encoder: Encoder, width: int) -> None:
        self.types, self.encoder, self._width = tuple(types), encoder, width
        self.head = Head(encoder.width, width, count_tags(types))

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> EncoderCrf:
        tagger = cls(manifest.types, Encoder(directory, manifest.network["layers"], device), manifest.network["width"])
        tagger.head.load_state_dict(safetensors.torch.load_file(directory / _HEAD_FILE))
        tagger.head.to(device)
        return tagger

    def write_files(self, directory: Path) -> dict[str, Any]:
        self.encoder.save_pretrained(directory)
        weights = {name: tensor.cpu().clone() for name, tensor in self.head.state_dict().items()}
        safetensors.torch.save_file(weights, directory / _HEAD_FILE)
        return {"layers": self.encoder.layer_count, "width": self._width}

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        sentences = (sentence for text in tokens.texts for sentence in split_sentences(text))
        return np.concatenate([self.compute_marginals(batch) for batch in batch_texts(sentences, _BATCH_CHARACTERS)])

    @torch.no_grad()
    def compute_marginals(self, texts: Sequence[str], allowed_tag_mask: Probabilities | float = 1.0) -> Probabilities:
        """Return the tag marginals per token of `texts`. `allowed_tag_mask` is 0 for the forbidden tags of a token."""
        text_vectors, device = self.encoder.embed_texts(texts), self.head.transition_mask.device
        bounds, vectors = np.cumsum([0, *map(len, text_vectors)]), np.concatenate(text_vectors)
        emissions = np.empty((len(vectors), count_tags(self.types)), np.float32)
        for indices, mask in iterate_padded_batches(bounds):
            inputs = torch.from_numpy(vectors[indices]).to(device).float()
            emissions[indices[mask]] = self.head.eval()(inputs, torch.from_numpy(mask).to(device)).cpu().numpy()[mask]
        return compute_token_marginals(emissions * allowed_tag_mask, self.head.transition_weights.cpu(), bounds)
