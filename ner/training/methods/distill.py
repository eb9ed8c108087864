"""Distillation of a dictionary-corrected pretrained teacher into the student tagger, followed by self-training."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from tqdm import tqdm

from ner.dictionary.entries import Dictionary
from ner.errors import PlenaryError
from ner.tagger.convolutions import Cascade
from ner.tagger.serialization import SerializableTagger
from ner.tagger.student_network import TorchStudent
from ner.text.tokens import batch_texts
from ner.training.augmentation import EntitySwapper
from ner.training.embeddings import DEFAULT_EMBEDDINGS, load_word_vectors
from ner.training.examples import Example
from ner.training.methods import asr_adaptation
from ner.training.predictions import label_with_student, label_with_teacher
from ner.training.recipe import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, Ratio
from ner.training.sampling import DEFAULT_CORPUS_WORDS, sample_by_entity_density
from ner.training.student_training import StudentArchitecture, fit_student, load_base_student
from ner.training.task import Task


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings(StudentArchitecture):
    teacher: str = "dslim/bert-large-NER"
    teacher_words: PositiveInt = 1_300_000
    # A model to continue training, and its earlier training text, which it relabels to prevent catastrophic forgetting.
    base: str = ""
    rehearsal: tuple[str, ...] = ()
    # Speeds up a single-stage `base` by making it the second stage behind a new, narrow first stage.
    add_narrow_layers: bool = False
    embeddings: str = DEFAULT_EMBEDDINGS
    embedding_size: PositiveInt = 160
    epochs: PositiveInt = 6
    self_training_epochs: NonNegativeInt = 6
    # The numbers of augmented and of pseudo-labelled sentences per epoch, relative to the teacher-labelled sentences.
    swapped: NonNegativeFloat = 0.3
    self_labelled: NonNegativeFloat = 1.5
    # Clips with transcripts, for a final `mdistilling` stage.
    pairs: str = ""
    caseless: Ratio = 0.35
    dropout: Ratio = 0.1
    learning_rate: PositiveFloat = 0.003
    muon: bool = True
    batch_words: PositiveInt = 2500


def train_model(task: Task, settings: Settings) -> SerializableTagger:
    teacher_texts = task.sample_texts(settings.teacher_words)
    base, base_id = load_base_student(settings.base, task.language) if settings.base else (None, "")
    examples, types = label_with_teacher(task, teacher_texts, settings.teacher, base.types if base else ())
    swapper = EntitySwapper(examples, Dictionary.merge(task.dictionaries), types)
    torch.manual_seed(task.seed)
    student = _create_student(settings, types, base)
    rehearsal = _generate_pseudo_labels(task, student, _sample_rehearsal_texts(task, settings))

    def train_stage(stage: str, epochs: int, pseudo_examples: list[Example], stage_settings: Settings) -> None:
        def sample_examples(rng: np.random.Generator) -> list[Example]:
            indices = rng.permutation(len(pseudo_examples))[: int(len(examples) * settings.self_labelled)]
            augmented_examples = swapper.sample_examples(int(len(examples) * settings.swapped), rng)
            return [*examples, *augmented_examples, *(pseudo_examples[index] for index in indices)]

        schedule = task.build_schedule(stage, stage_settings, base_id)
        # With Muon, a base model learns new names much more slowly.
        schedule = replace(schedule, epochs=epochs, should_use_muon=settings.muon and not base)
        fit_student(student, sample_examples, schedule, settings.caseless, settings.dropout)

    # A stage's checkpoint key omits the settings that affect only later stages.
    key = replace(settings, self_training_epochs=0, pairs="")
    train_stage("distil", settings.epochs, rehearsal, key if rehearsal else replace(key, self_labelled=0))
    remaining_texts = sorted(set(task.texts) - set(teacher_texts)) if settings.self_training_epochs else []
    if remaining_texts:
        pseudo_examples = rehearsal + _generate_pseudo_labels(task, student, remaining_texts)
        train_stage("self-train", settings.self_training_epochs, pseudo_examples, replace(settings, pairs=""))
    if settings.pairs:
        adaptation_settings = asr_adaptation.Settings(pairs=settings.pairs)
        return asr_adaptation.train_on_mapped_labels(task, adaptation_settings, (student, repr((settings, base_id))))
    return student


def _create_student(settings: Settings, types: list[str], base: TorchStudent | None) -> TorchStudent:
    if not base:
        pieces, table = load_word_vectors(settings.embeddings, settings.embedding_size)
        return TorchStudent(types, pieces, table, dilations=settings.all_dilations, **settings.layer_sizes)
    base.set_entity_types(types)
    if not settings.add_narrow_layers:
        return base
    if isinstance(base.network, Cascade):
        raise PlenaryError(f"add_narrow_layers cannot be true: base={settings.base} already has narrow layers.")
    settings = replace(settings, close_width=base.network.shapes.embedding_dim, close_dilations=tuple(base.dilations))
    table = base.network.table.data
    student = TorchStudent(
        base.types, base.word_pieces, table, dilations=settings.all_dilations, **settings.layer_sizes
    )
    assert isinstance(student.network, Cascade)
    student.network.close.load_state_dict(base.network.state_dict(), strict=False)
    # Zero initialisation keeps the untrained first stage from changing the output of the second.
    torch.nn.init.zeros_(student.network.bridge.weight)
    return student


def _sample_rehearsal_texts(task: Task, settings: Settings) -> list[str]:
    if not settings.rehearsal:
        return []
    if not settings.base:
        raise PlenaryError("--set rehearsal requires a model to continue training. Pass --set base=DIRECTORY.")
    texts = task.read_unlabelled_sentences(settings.rehearsal, DEFAULT_CORPUS_WORDS)
    return sample_by_entity_density(texts, word_budget=2_500_000, seed=task.seed)


def _generate_pseudo_labels(task: Task, student: TorchStudent, texts: list[str]) -> list[Example]:
    """Label the cased `texts` with `student`. Training on lowercased copies transfers its accuracy to uncased text."""
    batches = tqdm(list(batch_texts(texts)), desc="relabel", disable=not texts, mininterval=2)
    return [example for batch in batches for example in label_with_student(student, batch, task)]
