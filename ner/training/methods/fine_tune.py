"""Supervised fine-tuning of a student tagger on the user's labelled sentences."""

from dataclasses import dataclass

import torch

from ner.tagger.student_network import TorchStudent
from ner.training.examples import build_examples_from_labels
from ner.training.recipe import PositiveFloat, PositiveInt, Ratio
from ner.training.student_training import fit_student, load_base_student
from ner.training.task import Task


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings:
    # An output directory of `distill`, `projection` or `fine-tune`. Empty selects the language's bundled model.
    base: str = ""
    epochs: PositiveInt = 12
    caseless: Ratio = 0.15
    dropout: Ratio = 0.15
    learning_rate: PositiveFloat = 0.001
    batch_words: PositiveInt = 500


def train_model(task: Task, settings: Settings) -> TorchStudent:
    torch.manual_seed(task.seed)
    student, base_id = load_base_student(settings.base, task.language)
    student.set_entity_types(task.label_types)
    examples = build_examples_from_labels(task.corpus, student.types)
    schedule = task.build_schedule("fine-tune", settings, base_id)
    fit_student(student, lambda _: examples, schedule, settings.caseless, settings.dropout)
    return student
