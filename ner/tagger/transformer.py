"""Run a pretrained transformer on texts of any length, with one output row per token."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from ner.errors import PlenaryError
from ner.tagger.devices import AdaptiveBatchSize
from ner.tagger.windows import split_into_windows
from ner.text.tokens import Indices, Mask, Tokens

# Windows are short because these models were trained on single sentences and attention has quadratic cost.
MAX_WINDOW_PIECES = 192
_BATCH_PIECES_BY_DEVICE = {"cpu": 1024, "cuda": 32768}


class _WindowInput(NamedTuple):
    pieces: list[int]
    # For the tokens that take their output from this window: their offsets in `pieces`, and their indices in `Tokens`.
    piece_offsets: Indices
    rows: slice


def load_pretrained_model(
    architecture: Any, directory: Path, device: str, dtype: torch.dtype | None = None, **config: object
) -> Any:
    """Load `architecture` from the safetensors in `directory`. `dtype` defaults to float16 if `device` is a GPU."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config["dtype"] = dtype or (torch.float32 if device == "cpu" else torch.float16)
    try:
        model = architecture.from_pretrained(directory, use_safetensors=True, trust_remote_code=False, **config)
    except (OSError, ValueError) as error:
        raise PlenaryError(f"The model in {directory} cannot be loaded: {error}") from error
    return model.to(device).eval()


def unfreeze_top_layers(model: Any, *, frozen_layers: int) -> nn.Module:
    """Freeze the task-independent embeddings and lowest `frozen_layers` of `model`, and return the other layers."""
    if not hasattr(getattr(model, "encoder", None), "layer"):
        raise PlenaryError(f"The model type {model.config.model_type} cannot be fine-tuned: use BERT or RoBERTa.")
    model.requires_grad_(False).float()
    for module in model.modules():
        if isinstance(module, nn.Dropout):
            # On a CPU, sampling the dropout masks costs as much as the layers.
            module.p = 0.0
    return nn.ModuleList(model.encoder.layer[frozen_layers:]).requires_grad_()


class WindowedEncoder:
    """Splits texts into input windows for `model`, with the tokenizer in `directory`."""

    def __init__(self, directory: Path, model: Any) -> None:
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        self._device = model.device
        self._batch_size = AdaptiveBatchSize(_BATCH_PIECES_BY_DEVICE.get(self._device.type, 2048))
        example = self.tokenizer("a", return_special_tokens_mask=True)
        content_indices = np.flatnonzero(np.array(example["special_tokens_mask"]) == 0)
        self._prefix: list[int] = example["input_ids"][: content_indices[0]]
        self._suffix: list[int] = example["input_ids"][content_indices[-1] + 1 :]
        # RoBERTa reserves two positions.
        position_count = getattr(model.config, "max_position_embeddings", MAX_WINDOW_PIECES) - 2
        self._window_size = min(MAX_WINDOW_PIECES, position_count) - len(self._prefix) - len(self._suffix)

    @torch.inference_mode()
    def fill_token_outputs(
        self, outputs: np.ndarray, tokens: Tokens, network: Callable[[Tensor, Tensor], np.ndarray]
    ) -> Mask:
        """Write the `network` output per token's first piece to `outputs`. Return a mask of mid-piece tokens."""
        is_continuation = np.zeros(len(tokens), bool)
        windows = sorted(self._build_windows(tokens), key=lambda window: -len(window.pieces))
        start = 0

        def run_batch(piece_count: int) -> int:
            batch = windows[start : start + max(piece_count // len(windows[start].pieces), 1)]
            for output, (_, offsets, rows) in zip(network(*self._pad_batch(batch)), batch, strict=True):
                outputs[rows], is_continuation[rows] = output[offsets], np.diff(offsets, prepend=-1) == 0
            return len(batch)

        while start < len(windows):
            start += self._batch_size.run_with_backoff(run_batch)
        return is_continuation

    def compute_hidden_states(self, tokens: Tokens, network: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
        """Return the `network` outputs for `tokens` in one batch, with gradients. A token without pieces gets zeros."""
        empty_window = _WindowInput(self._prefix + self._suffix, np.empty(0, np.int64), slice(0))
        batch = list(self._build_windows(tokens)) or [empty_window]
        states = network(*self._pad_batch(batch))
        state_indices = np.zeros(len(tokens), np.int64)
        for index, window in enumerate(batch):
            state_indices[window.rows] = 1 + index * states.shape[1] + window.piece_offsets
        return functional.pad(states.flatten(0, 1), (0, 0, 1, 0))[torch.from_numpy(state_indices)]

    def _pad_batch(self, batch: list[_WindowInput]) -> list[Tensor]:
        lengths = np.array([len(window.pieces) for window in batch])
        mask = np.arange(lengths.max()) < lengths[:, None]
        pieces = np.full(mask.shape, self.tokenizer.pad_token_id or 0)
        pieces[mask] = np.concatenate([window.pieces for window in batch])
        return [torch.from_numpy(array).long().to(self._device) for array in (pieces, mask)]

    def _build_windows(self, tokens: Tokens) -> Iterator[_WindowInput]:
        texts = list(tokens.texts)
        encoded = self.tokenizer(texts, add_special_tokens=False, truncation=False, return_offsets_mapping=True)
        for index, (pieces, offsets) in enumerate(zip(encoded["input_ids"], encoded["offset_mapping"], strict=True)):
            rows = tokens.get_text_slice(index)
            first_pieces = np.searchsorted([end for _, end in offsets], tokens.starts[rows], side="right")
            word_starts = first_pieces[first_pieces < len(pieces)]
            for window, words in split_into_windows(word_starts, len(pieces), self._window_size):
                piece_offsets = word_starts[words] - window.start + len(self._prefix)
                window_rows = slice(rows.start + words.start, rows.start + words.stop)
                yield _WindowInput(self._prefix + pieces[window] + self._suffix, piece_offsets, window_rows)
