"""Self-supervised training of the case and punctuation restorer on written text."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ner.records import Sentence
from ner.tagger.lexicon import Lexicon
from ner.tagger.restoration import PUNCTUATION_MARKS
from ner.tagger.student import TokenStream
from ner.tagger.student_network import WEIGHTS_FILE, TorchStudent
from ner.text.tokens import tokenize_texts
from ner.training.embeddings import DEFAULT_EMBEDDINGS, load_word_vectors
from ner.training.recipe import PositiveFloat, PositiveInt
from ner.training.task import Task
from ner.training.training_loop import fit_network

_WORD_AND_SEPARATOR_PATTERN = re.compile(r"([^\W_]+(?:['’][^\W_]+)?)([\W_]*)")


@dataclass(frozen=True, kw_only=True)
class Settings:
    embeddings: str = DEFAULT_EMBEDDINGS
    embedding_size: PositiveInt = 96
    width: PositiveInt = 160
    dilations: tuple[PositiveInt, ...] = (1, 2, 4, 8, 2, 1)
    epochs: PositiveInt = 2
    learning_rate: PositiveFloat = 0.003
    batch_words: PositiveInt = 3000


class TorchRestorer(TorchStudent):
    kind = "restorer"
    lexicon: Lexicon

    @property
    def output_size(self) -> int:
        return 2 * len(PUNCTUATION_MARKS)

    def write_files(self, directory: Path) -> dict[str, Any]:
        network_config = super().write_files(directory)
        # The restorer runs only on the CPU, which does not use the torch weights.
        (directory / WEIGHTS_FILE).unlink()
        self.lexicon.save(directory)
        return network_config


def train_model(task: Task, settings: Settings) -> TorchRestorer:
    torch.manual_seed(task.seed)
    word_pieces, table = load_word_vectors(settings.embeddings, settings.embedding_size)
    restorer = TorchRestorer((), word_pieces, table, width=settings.width, dilations=settings.dilations)

    def compute_loss(batch: list[Sentence], _: np.random.Generator) -> torch.Tensor:
        pairs = (pair for sentence in batch for pair in extract_restoration_labels(sentence.text))
        words, classes = zip(*pairs, strict=True)
        tokens = tokenize_texts([" ".join(words)])
        word_indices = np.cumsum([len(word) + 1 for word in words]).searchsorted(tokens.starts, side="right")
        pieces, shapes = word_pieces.encode_tokens(tokens)
        stream = TokenStream.from_token_arrays(pieces, tokens.word_ids, shapes, tokens.text_ids, settings.dilations)
        logits = restorer.network.compute_logits(*restorer.to_tensors(stream))[1:]
        return torch.nn.functional.cross_entropy(logits, torch.tensor(classes, device=logits.device)[word_indices])

    sentences = [sentence for sentence in task.corpus if _WORD_AND_SEPARATOR_PATTERN.search(sentence.text)]
    fit_network(restorer.network, lambda _: sentences, compute_loss, task.build_schedule("restorer", settings))
    restorer.lexicon = Lexicon.from_sentences(task.texts)
    return restorer


def extract_restoration_labels(sentence: str) -> list[tuple[str, int]]:
    """Return the lowercased words of `sentence` with their classes: 2 * punctuation index, plus 1 if capitalised."""
    matches = _WORD_AND_SEPARATOR_PATTERN.findall(sentence)
    pairs = []
    for index, (word, separator) in enumerate(matches):
        if index == len(matches) - 1:
            mark = "?" if "?" in separator else "."
        else:
            mark = "," if re.search(r"[,;:] | [-–—] ", separator) else ""
        # A sentence-initial capital is implied by the preceding full stop, so it is not labelled.
        letters = word[1:] if index == 0 and word != "I" else word
        pairs.append((word.lower(), 2 * PUNCTUATION_MARKS.index(mark) + int(letters != letters.lower())))
    return pairs
