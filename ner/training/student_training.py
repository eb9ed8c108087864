"""Training of the student tagger, with augmentation that makes it robust to ASR output and unseen names."""

from dataclasses import dataclass

import numpy as np
import torch

from ner.errors import PlenaryError
from ner.languages import load_languages
from ner.tagger.loading import Model
from ner.tagger.scheme import OUTSIDE
from ner.tagger.student import TokenStream
from ner.tagger.student_network import TorchStudent
from ner.tagger.word_pieces import Shape, mask_case
from ner.training.examples import Example, collate_examples
from ner.training.recipe import PositiveInt
from ner.training.task import Schedule
from ner.training.training_loop import Sampler, fit_network

# The student tags whole speeches, so its training texts must contain sentence boundaries.
_CONCATENATION_RATE = 0.5
# Applies to lowercased texts.
_PUNCTUATION_DROP_RATE = 0.75
_WORD_INTERNAL_PUNCTUATION = frozenset("-'’")
# In debates a person's name nearly always follows a title, which would otherwise be the only feature learned.
_TITLE_DROP_RATE = 0.25
_TITLES = frozenset(title for language in load_languages() for title in language.words.titles)
_WORD_MASK_RATE = 0.05
# Bylines and member lists print names in upper case.
_UPPERCASE_NAME_RATE = 0.02


@dataclass(frozen=True, kw_only=True)
class StudentArchitecture:
    """Layer sizes of the narrow first stage (all tokens) and the wide `close` stage (candidate name tokens)."""

    width: PositiveInt = 96
    dilations: tuple[PositiveInt, ...] = (1, 3, 9)
    close_width: PositiveInt = 256
    close_dilations: tuple[PositiveInt, ...] = (1, 2, 4, 1, 2)

    @property
    def all_dilations(self) -> tuple[int, ...]:
        # The bridge layer between the stages has dilation 1.
        return (*self.dilations, 1, *self.close_dilations) if self.close_dilations else self.dilations

    @property
    def layer_sizes(self) -> dict[str, int]:
        second_stage = {"close_width": self.close_width, "close_layers": len(self.close_dilations)}
        return {"width": self.width} | (second_stage if self.close_dilations else {})


def load_base_student(name: str, language: str) -> tuple[TorchStudent, str]:
    """Return the student `name` and its model id. An empty `name` selects the bundled model for `language`."""
    model = Model.find(name) if name else Model.get_bundled(language) or Model.find()
    if not model.manifest or model.manifest.kind != TorchStudent.kind:
        raise PlenaryError(f"base={name} cannot be fine-tuned: expected the model kind {TorchStudent.kind!r}.")
    return TorchStudent.load(model.directory, model.manifest, "cpu"), model.id


def fit_student(
    student: TorchStudent, sample_examples: Sampler[Example], schedule: Schedule, lowercase_rate: float, dropout: float
) -> None:
    """Train `student`. Texts are lowercased at `lowercase_rate`, and most of those also have punctuation removed."""

    def compute_loss(batch: list[Example], rng: np.random.Generator) -> torch.Tensor:
        stream, targets = _augment_batch(student, batch, lowercase_rate, rng)
        target_tensor = torch.from_numpy(targets).to(student.network.table.device)
        return student.network.compute_loss(target_tensor, *student.to_tensors(stream))

    for stage in student.network.stages:
        stage.dropout = dropout
    fit_network(student.network, sample_examples, compute_loss, schedule)


def _augment_batch(
    student: TorchStudent, batch: list[Example], lowercase_rate: float, rng: np.random.Generator
) -> tuple[TokenStream, np.ndarray]:
    tokens, targets = collate_examples(batch)
    pieces, shapes = student.word_pieces.encode_tokens(tokens)
    text_ids = np.cumsum(rng.random(len(batch)) > _CONCATENATION_RATE, dtype=np.int64)[tokens.text_ids]
    text_samples = rng.random(len(batch) + 1)[text_ids]
    is_entity = targets[:, OUTSIDE] < 0.5
    shapes[is_entity & (shapes == Shape.TITLE) & (text_samples > 1 - _UPPERCASE_NAME_RATE)] = Shape.UPPER
    shapes = mask_case(shapes, text_samples < lowercase_rate)

    is_punctuation = tokens.compute_mask(lambda word: not word[0].isalnum())
    is_exempt = tokens.compute_mask(lambda word: word in _WORD_INTERNAL_PUNCTUATION) & (rng.random(len(tokens)) < 0.5)
    is_kept = ~(is_punctuation & ~is_exempt & (text_samples < lowercase_rate * _PUNCTUATION_DROP_RATE))
    is_title = tokens.compute_mask(lambda word: word.lower() in _TITLES)
    is_kept &= ~(is_title & ~is_entity & np.roll(is_entity, -1) & (rng.random(len(tokens)) < _TITLE_DROP_RATE))
    is_kept[0] = True

    # A masked word keeps its shape feature, and its pieces are replaced by padding.
    is_masked = (shapes > Shape.LOWER) & (shapes < Shape.NUMBER) & (rng.random(len(tokens)) < _WORD_MASK_RATE)
    word_ids = np.where(is_masked, len(pieces), tokens.word_ids)[is_kept]
    pieces = np.concatenate([pieces, np.zeros_like(pieces[:1])])
    stream = TokenStream.from_token_arrays(pieces, word_ids, shapes[is_kept], text_ids[is_kept], student.dilations)
    return stream, targets[is_kept]
