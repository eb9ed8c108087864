"""A pretrained multilingual BERT, used for word alignment and, after fine-tuning, as a teacher."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

from ner.errors import PlenaryError
from ner.tagger.base import Tagger
from ner.tagger.devices import select_device, select_dtype
from ner.tagger.scheme import OUTSIDE, Probabilities, count_tags
from ner.tagger.transformer import WindowedEncoder, load_pretrained_model, unfreeze_top_layers
from ner.text.tokens import Tokens
from ner.training.examples import Example, collate_examples
from ner.training.task import Schedule
from ner.training.training_loop import fit_network
from ner.training.vocabulary import CONTINUATION_PREFIX


class Encoder(Tagger):
    """The first `max_layers` layers of the BERT in `directory`, with a classification head for `types`."""

    def __init__(self, directory: Path, types: Sequence[str], *, max_layers: int) -> None:
        self.types, self._device = tuple(types), select_device()
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if config.model_type != "bert":
            raise PlenaryError(f"--set encoder: expected a BERT such as LaBSE; got a {config.model_type} model.")
        layer_count = min(max_layers, config.num_hidden_layers)
        self._bert = load_pretrained_model(
            transformers.BertModel, directory, self._device, torch.float32, num_hidden_layers=layer_count
        ).requires_grad_(False)
        self._windowed_encoder = WindowedEncoder(directory, self._bert)
        self.tokenizer = self._windowed_encoder.tokenizer.backend_tokenizer
        self.embeddings: Tensor = self._bert.embeddings.word_embeddings.weight
        self.width = self.embeddings.shape[1]
        pieces = (self.tokenizer.id_to_token(piece_id) or "" for piece_id in range(len(self.embeddings)))
        is_word_start = [not piece.startswith(CONTINUATION_PREFIX) for piece in pieces]
        self._is_word_start = torch.tensor(is_word_start, device=self._device)
        self._head = nn.Linear(self.width, count_tags(types), device=self._device)

    def embed_tokens(self, tokens: Tokens) -> np.ndarray:
        """Return one unit vector per token of `tokens`."""
        return self._compute_token_outputs(tokens, self.width, partial(functional.normalize, dim=-1))

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        tag_count = count_tags(self.types)
        outputs = self._compute_token_outputs(tokens, tag_count, lambda states: self._head(states).float().softmax(-1))
        # A token that the tokenizer drops has an all-zero row.
        outputs[~outputs.any(axis=1), OUTSIDE] = 1
        return outputs

    def fit(self, examples: Sequence[Example], schedule: Schedule, frozen_layers: int) -> None:
        """Fine-tune the head and all but the lowest `frozen_layers` layers. `schedule` counts word pieces."""
        trainable_modules = nn.ModuleList([unfreeze_top_layers(self._bert, frozen_layers=frozen_layers), self._head])
        encode = self.tokenizer.encode
        schedule = replace(schedule, should_sort_by_length=True, measure_length=lambda text: len(encode(text)))
        fit_network(trainable_modules, lambda _: examples, self._compute_loss, schedule)
        self._bert.to(select_dtype(self._device))

    def _compute_token_outputs(self, tokens: Tokens, width: int, transform: Callable[[Tensor], Tensor]) -> np.ndarray:
        def run_network(piece_ids: Tensor, mask: Tensor) -> np.ndarray:
            return transform(self._compute_word_states(piece_ids, mask)).float().cpu().numpy()

        outputs, dtype = np.zeros((len(tokens), width), np.float32), select_dtype(self._device)
        with torch.autocast(self._device, dtype, enabled=dtype != torch.float32):
            self._windowed_encoder.fill_token_outputs(outputs, tokens, run_network)
        return outputs

    def _compute_word_states(self, piece_ids: Tensor, mask: Tensor) -> Tensor:
        """Average the hidden states within a word, since a first piece can be uninformative (Irish "nGaillimh")."""
        states: Tensor = self._bert(piece_ids, mask).last_hidden_state
        word_ids = self._is_word_start[piece_ids].cumsum(1)
        same_word_mask = (word_ids[:, :, None] == word_ids[:, None]).to(states.dtype)
        return same_word_mask / same_word_mask.sum(2, keepdim=True) @ states

    def _compute_loss(self, batch: list[Example], _: np.random.Generator) -> Tensor:
        tokens, targets = collate_examples(batch)
        states = self._windowed_encoder.compute_hidden_states(tokens, self._compute_word_states)
        return functional.cross_entropy(self._head(states).float(), torch.from_numpy(targets).to(self._device))
