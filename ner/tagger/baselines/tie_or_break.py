"""AutoNER's tagger (Shang et al. 2018): predict breaks between tokens, then classify the chunks between breaks."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any, cast

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, unpack_sequence

from ner.tagger.convolutions import pool_piece_embeddings
from ner.tagger.scheme import BEGIN_COLUMNS, INSIDE_COLUMNS, OUTSIDE, Probabilities, count_tags
from ner.tagger.serialization import Manifest, SerializableTagger
from ner.tagger.student_network import WEIGHTS_FILE
from ner.tagger.windows import split_into_windows
from ner.tagger.word_pieces import Shape, WordPieces
from ner.text.tokens import Tokens

_BYTES_PER_WORD, _CHARACTER_WIDTH = 16, 32
_WINDOW_TOKENS, _WINDOW_BATCH_SIZE = 200, 256


class Network(nn.Module):
    """A word BiLSTM over character BiLSTM states and word vectors. Submodule names are keys of stored weights."""

    def __init__(self, table: Tensor, type_count: int, *, width: int, layer_count: int) -> None:
        super().__init__()
        # Frozen, so that the embeddings of unlabelled names stay close to those of dictionary names.
        self.table = nn.Buffer(table)
        self.letters = nn.Embedding(256, _CHARACTER_WIDTH)
        self.spelling = nn.LSTM(_CHARACTER_WIDTH, _CHARACTER_WIDTH, batch_first=True, bidirectional=True)
        self.projection = nn.Linear(3 * table.shape[1] + 2 * _CHARACTER_WIDTH, width)
        self.shapes = nn.Embedding(len(Shape), width)
        self.context = nn.LSTM(width, width // 2, layer_count, batch_first=True, bidirectional=True)
        self.breaks = nn.Sequential(nn.Linear(2 * width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1))
        self.types = nn.Sequential(nn.Linear(2 * width, width // 2), nn.ReLU(), nn.Linear(width // 2, 1 + type_count))
        self.dropout = nn.Dropout(0.0)

    def embed_words(self, pieces: Tensor, characters: Tensor) -> Tensor:
        character_states = self.spelling(self.letters(characters))[0].amax(1)
        features = torch.cat([pool_piece_embeddings(self.table, pieces), character_states], dim=1)
        return cast(Tensor, self.projection(self.dropout(features)))

    def compute_break_logits(self, states: Tensor) -> Tensor:
        """Return the logit of a break before every row of `states`."""
        return cast(Tensor, self.breaks(torch.cat([states.roll(1, 0), states], dim=1)))[:, 0].float()

    def compute_type_logits(self, states: Tensor, first_indices: Tensor, last_indices: Tensor) -> Tensor:
        """Classify the chunks of `states` from `first_indices` to `last_indices`. Column 0 means no entity."""
        return cast(Tensor, self.types(torch.cat([states[first_indices], states[last_indices]], dim=1))).float()


class TieOrBreakTagger(SerializableTagger):
    """Tags `types` with a `Network` over the word piece embeddings in `table`. Keywords are manifest keys."""

    kind = "tie-or-break"

    def __init__(self, types: Sequence[str], word_pieces: WordPieces, table: Tensor, *, width: int, layers: int):
        self.types, self.word_pieces, self._sizes = tuple(types), word_pieces, {"width": width, "layers": layers}
        self.network = Network(table, len(types), width=width, layer_count=layers)

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> TieOrBreakTagger:
        weights = safetensors.torch.load_file(directory / WEIGHTS_FILE)
        tagger = cls(manifest.types, WordPieces.load(directory), weights["table"], **manifest.network)
        tagger.network.load_state_dict(weights)
        tagger.network.to(device)
        return tagger

    def write_files(self, directory: Path) -> dict[str, Any]:
        weights = {name: tensor.cpu().clone() for name, tensor in self.network.state_dict().items()}
        safetensors.torch.save_file(weights, directory / WEIGHTS_FILE)
        self.word_pieces.save(directory)
        return self._sizes

    def to_tensor(self, array: np.ndarray) -> Tensor:
        """Copy `array` to the network's device."""
        return torch.tensor(array, device=self.network.table.device)

    def embed_tokens(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """Return the word vectors and the shape vectors of `tokens`."""
        pieces, shapes = map(self.to_tensor, self.word_pieces.encode_tokens(tokens))
        characters = np.frombuffer(b"".join(map(_encode_characters, tokens.vocabulary)), np.uint8)
        words = self.network.embed_words(pieces, self.to_tensor(characters.reshape(-1, _BYTES_PER_WORD)).long())
        return nn.functional.embedding(self.to_tensor(tokens.word_ids), words), self.network.shapes(shapes)

    @torch.inference_mode()
    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        self.network.eval()
        states = self._compute_states(tokens)
        is_start = (self.network.compute_break_logits(states) > 0).cpu().numpy() | tokens.is_text_start
        first_indices = np.flatnonzero(is_start)
        last_indices = np.append(first_indices[1:], len(tokens)) - 1
        logits = self.network.compute_type_logits(states, self.to_tensor(first_indices), self.to_tensor(last_indices))
        type_scores = logits.softmax(-1).cpu().numpy()[is_start.cumsum() - 1]
        probabilities = np.zeros((len(tokens), count_tags(self.types)), np.float32)
        probabilities[:, OUTSIDE] = type_scores[:, 0]
        probabilities[is_start, BEGIN_COLUMNS] = type_scores[is_start, 1:]
        probabilities[~is_start, INSIDE_COLUMNS] = type_scores[~is_start, 1:]
        return probabilities

    def _compute_states(self, tokens: Tokens) -> Tensor:
        texts = torch.add(*self.embed_tokens(tokens)).split(np.diff(tokens.bounds).tolist())
        windows = [
            (text[pieces], slice(words.start - pieces.start, words.stop - pieces.start))
            for text in texts
            for pieces, words in split_into_windows(np.arange(len(text)), len(text), _WINDOW_TOKENS)
        ]
        states = []
        for batch in batched(windows, _WINDOW_BATCH_SIZE, strict=False):
            inputs, output_slices = zip(*batch, strict=True)
            outputs = unpack_sequence(self.network.context(pack_sequence(list(inputs), enforce_sorted=False))[0])
            states += [output[rows] for output, rows in zip(outputs, output_slices, strict=True)]
        return torch.cat(states)


def _encode_characters(word: str) -> bytes:
    """Pad `word`, or truncate its middle. Case is encoded by the shape, which is masked in caseless text."""
    data = word.lower().encode(errors="replace")
    if len(data) > _BYTES_PER_WORD:
        data = data[: _BYTES_PER_WORD // 2] + data[-_BYTES_PER_WORD // 2 :]
    return data.ljust(_BYTES_PER_WORD, b"\0")
