"""Compute cross-lingual phrase embeddings with LaBSE. torch is imported only on a cache miss."""

from collections.abc import Sequence
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ner.io.atomic import open_atomic_writer
from ner.tagger.loading import resolve_model_directory

_MODEL_NAME = "sentence-transformers/LaBSE"
_BATCH_SIZE = 256


class PhraseEmbedder:
    """Compute unit-length embeddings, and cache them in `cache_directory`."""

    def __init__(self, cache_directory: Path) -> None:
        self._cache_path = cache_directory / "vectors.npz"
        self._vectors: dict[str, NDArray[np.float16]] = {}
        if self._cache_path.exists():
            arrays = np.load(self._cache_path)
            self._vectors = dict(zip(arrays["phrases"].tolist(), arrays["vectors"], strict=True))

    def embed_phrases(self, phrases: Sequence[str]) -> NDArray[np.float32]:
        if uncached_phrases := list(set(phrases) - self._vectors.keys()):
            self._encode_phrases(uncached_phrases)
        return np.array([self._vectors[phrase] for phrase in phrases], np.float32)

    def compute_similarities(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """Return the cosine similarity of each of `pairs`."""
        if not pairs:
            return []
        left, right = map(self.embed_phrases, zip(*pairs, strict=True))
        return list((left * right).sum(axis=1).tolist())

    def save_cache(self) -> None:
        with open_atomic_writer(self._cache_path) as file:
            np.savez(file, phrases=list(self._vectors), vectors=np.array(list(self._vectors.values())))

    def _encode_phrases(self, phrases: list[str]) -> None:
        import torch

        tokenizer, model = self._encoder
        # Sorting by length minimises padding.
        phrases = [phrase for _, phrase in sorted(zip(map(len, tokenizer(phrases).input_ids), phrases, strict=True))]
        for batch in batched(phrases, _BATCH_SIZE, strict=False):
            vectors = model(**tokenizer(list(batch), padding=True, return_tensors="pt")).pooler_output.float()
            self._vectors |= zip(batch, torch.nn.functional.normalize(vectors).half().numpy(), strict=True)

    @cached_property
    def _encoder(self) -> tuple[Any, Any]:
        import transformers

        from ner.tagger.devices import select_dtype
        from ner.tagger.transformer import load_pretrained_model

        directory = resolve_model_directory(_MODEL_NAME)
        model = load_pretrained_model(transformers.BertModel, directory, "cpu", select_dtype("cpu"))
        return transformers.AutoTokenizer.from_pretrained(directory), model.requires_grad_(False)
