"""Encode names in context, and single words, with LaBSE. It is too slow for tagging, so it only teaches classifiers."""

from collections.abc import Mapping, Sequence
from itertools import batched

import numpy as np
import torch
import transformers
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from ner.kb_build.sense_examples import NameContext
from ner.linking.sense_features import WORD_KEY_LENGTH
from ner.tagger.devices import select_dtype
from ner.tagger.loading import resolve_model_directory
from ner.tagger.transformer import load_pretrained_model

_MODEL_NAME = "sentence-transformers/LaBSE"
_MIDDLE_LAYER, _LAST_LAYER = 6, 9
# The number of characters that the encoder reads on each side of a name.
_LEFT_WINDOW, _RIGHT_WINDOW = 70, 50
_BATCH_SIZE = 32
_WORD_VECTOR_SIZE = 128


class ContextEncoder:
    def __init__(self) -> None:
        directory, dtype = resolve_model_directory(_MODEL_NAME), select_dtype("cpu")
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
        self._model = load_pretrained_model(
            transformers.BertModel, directory, "cpu", dtype, num_hidden_layers=_LAST_LAYER
        ).requires_grad_(False)

    def encode_contexts(self, contexts: Sequence[NameContext]) -> NDArray[np.float32]:
        """Return for each of `contexts` the hidden states of its name in two layers, and those of the words near it."""
        inputs = list(map(self._tokenize_context, contexts))
        vectors = np.zeros((len(inputs), 3 * self._model.config.hidden_size), np.float32)
        # Sorting by length minimises padding.
        for indices in batched(np.argsort([len(ids) for ids, _, _ in inputs]), _BATCH_SIZE, strict=False):
            batch = self._tokenizer.pad({"input_ids": [inputs[index][0] for index in indices]}, return_tensors="pt")
            layers = self._model(**batch, output_hidden_states=True).hidden_states
            for index, middle, last in zip(indices, layers[_MIDDLE_LAYER], layers[_LAST_LAYER], strict=True):
                ids, start, end = inputs[index]
                spans = middle[start:end], last[start:end], last[max(start - 4, 0) : min(end + 3, len(ids))]
                vectors[index] = torch.cat([span.float().mean(0) for span in spans]).numpy()
        return vectors

    def encode_word_keys(self, word_counts: Mapping[str, int]) -> dict[str, NDArray[np.float32]]:
        """Return a unit vector for the key of each word: the mean embedding of the first token of its words."""
        token_ids = [(ids or [0])[0] for ids in self._tokenizer(list(word_counts), add_special_tokens=False).input_ids]
        embeddings = self._model.get_input_embeddings().weight[token_ids].float().numpy()
        vectors = PCA(_WORD_VECTOR_SIZE).fit_transform(normalize(embeddings - embeddings.mean(axis=0)))
        sums: dict[str, NDArray[np.float32]] = {}
        for (word, count), vector in zip(word_counts.items(), vectors, strict=True):
            key = word.lower()[:WORD_KEY_LENGTH]
            sums[key] = sums.get(key, 0) + count * vector
        return dict(zip(sums, normalize(np.array(list(sums.values()))), strict=True))

    def _tokenize_context(self, context: NameContext) -> tuple[list[int], int, int]:
        """Return the token ids of the whole words in the windows of `context`, and the bounds of its name in them."""
        left = f" {context.left}"[-_LEFT_WINDOW:].partition(" ")[2]
        right = f"{context.right} "[:_RIGHT_WINDOW].rpartition(" ")[0]
        tokens = self._tokenizer(left + context.name + right)
        first, last = (tokens.char_to_token(len(left) + offset) for offset in (0, len(context.name) - 1))
        return tokens.input_ids, first, last + 1
