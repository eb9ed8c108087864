"""The stance methods of `plenary train`."""

from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle, islice
from pathlib import Path

import numpy as np
import torch
from xxhash import xxh3_64_hexdigest

from ner.errors import PlenaryError
from ner.io.paths import parse_path
from ner.languages import OFFICIAL_LANGUAGES
from ner.stance.loading import BUNDLED_MODEL_DIRECTORY, is_stance_model
from ner.stance.scoring import STANCE_LABELS
from ner.stance.torch_models import HuggingFaceModel, SmallModel, TorchModel
from ner.tagger.devices import select_device, select_dtype
from ner.tagger.loading import Model
from ner.tagger.serialization import require_empty_directory
from ner.tagger.transformer import unfreeze_top_layers
from ner.training.model_card import render_stance_model_card
from ner.training.multilingual_corpus import read_unaligned_sentences
from ner.training.recipe import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, Recipe, apply_overrides
from ner.training.stance.distillation import distill_model
from ner.training.stance.examples import (
    StanceExample,
    build_examples,
    compute_macro_f1,
    mask_unlabelled_sentences,
    read_stored_sentences,
)
from ner.training.stance.fine_tuning import fine_tune_model, shuffle_items
from ner.training.stance.labelled_files import read_stance_labels
from ner.training.stance.perturbation import build_perturbed_batches
from ner.training.stance.targets import build_labelled_batches, compute_teacher_batches
from ner.training.task import Schedule
from ner.warehouse.store import Warehouse

_SMALL_MODEL_LEARNING_RATE, _ENCODER_LEARNING_RATE = 2e-4, 2e-5


@dataclass(frozen=True)
class FineTuningSettings:
    # A stance model or a Hugging Face encoder. The default is the bundled model.
    base: str = ""
    epochs: PositiveInt = 4
    # The default depends on the kind of `base`.
    learning_rate: PositiveFloat | None = None
    batch_pieces: PositiveInt = 1400
    # The lowest layers of an encoder, which are not trained.
    frozen_layers: NonNegativeInt = 0


@dataclass(frozen=True)
class DistillationSettings:
    # A Hugging Face stance model.
    teacher: str = ""
    # Files with stance labels, which are learned together with the teacher's outputs.
    labelled: tuple[str, ...] = ()
    # The teacher scores a sample of this many sentences of INPUT.
    teacher_sentences: PositiveInt = 70_000
    # The teacher also scores this many variants of those sentences, and as many of the labelled ones.
    perturbed_sentences: NonNegativeInt = 0
    width: PositiveInt = 192
    dilations: tuple[PositiveInt, ...] = (1, 1, 2)
    piece_layer_count: PositiveInt = 1
    name_layer_count: PositiveInt = 3
    head_count: PositiveInt = 4
    state_loss_weight: NonNegativeFloat = 2.0
    epochs: PositiveInt = 2
    learning_rate: PositiveFloat = 3e-3
    batch_pieces: PositiveInt = 4000


DEFAULT_SETTINGS: dict[str, FineTuningSettings | DistillationSettings] = {
    "stance": FineTuningSettings(),
    "stance-distill": DistillationSettings(),
}


def run_stance_recipe(recipe: Recipe, output_directory: Path, workspace: Path) -> dict[str, float]:
    """Train with `recipe` in `workspace` and save to `output_directory`. Return the macro-F1 for each dev file."""
    if recipe.search or recipe.dictionaries:
        raise PlenaryError(f"--method {recipe.method} does not accept --search or --dictionary.")
    settings = apply_overrides(DEFAULT_SETTINGS[recipe.method], recipe.settings)
    require_empty_directory(output_directory)
    warehouses = {name: Warehouse(parse_path(name).absolute()) for name in recipe.inputs}
    warehouses = {name: warehouse for name, warehouse in warehouses.items() if warehouse.find_last_run()}
    files = [name for name in recipe.inputs if name not in warehouses]

    @cache
    def read_examples(name: str) -> list[StanceExample]:
        return list(build_examples(read_stance_labels(Path(name), list(warehouses.values()))))

    dev_sentences = {example.sentence for name in recipe.dev for example in read_examples(name)}
    labelled_files = files if isinstance(settings, FineTuningSettings) else settings.labelled
    examples = [item for name in labelled_files for item in read_examples(name) if item.sentence not in dev_sentences]
    torch.manual_seed(recipe.seed)
    if isinstance(settings, FineTuningSettings):
        sentence_count, model = len(examples), _fine_tune_base_model(examples, settings, recipe.seed, workspace)
    else:
        sentences = set(chain.from_iterable(map(read_stored_sentences, warehouses.values())))
        for language, texts in read_unaligned_sentences(files, OFFICIAL_LANGUAGES).items():
            sentences.update(mask_unlabelled_sentences(texts, language))
        sentences -= dev_sentences
        sentence_count = len(sentences) + len(examples)
        model = _distill_teacher(sorted(sentences), examples, settings, recipe.seed, workspace)
    scores = {Path(name).name: compute_macro_f1(model.build_scorer(), read_examples(name)) for name in recipe.dev}
    model.save(output_directory, render_stance_model_card(recipe, settings, sentence_count, scores))
    return scores


def _fine_tune_base_model(
    examples: list[StanceExample], settings: FineTuningSettings, seed: int, workspace: Path
) -> TorchModel:
    if not examples:
        raise PlenaryError("INPUT has no labelled sentences outside the development sets.")
    base = Model.find(settings.base or BUNDLED_MODEL_DIRECTORY, is_tagger=False)
    model: TorchModel
    if base.manifest:
        model, learning_rate = SmallModel.load(base), _SMALL_MODEL_LEARNING_RATE
    else:
        # A stance model keeps its output layer, and any other model gets a new one.
        labels = {} if is_stance_model(base) else {"id2label": dict(enumerate(STANCE_LABELS))}
        model = HuggingFaceModel(base.directory, select_device(), torch.float32, ignore_mismatched_sizes=True, **labels)
        unfreeze_top_layers(model.network.base_model, frozen_layers=settings.frozen_layers)
        learning_rate = _ENCODER_LEARNING_RATE
    path = _get_checkpoint_path(workspace, "stance", base.id, examples, settings, seed)
    learning_rate = settings.learning_rate or learning_rate
    fine_tune_model(model, examples, Schedule(settings.epochs, learning_rate, settings.batch_pieces, seed, path))
    return model


def _distill_teacher(
    sentences: list[str], examples: list[StanceExample], settings: DistillationSettings, seed: int, workspace: Path
) -> TorchModel:
    teacher_model = Model.find(settings.teacher, is_tagger=False) if settings.teacher else None
    if not teacher_model or teacher_model.manifest or not is_stance_model(teacher_model):
        raise PlenaryError("--set teacher=MODEL must name an encoder that was trained with --method stance.")
    if not sentences:
        raise PlenaryError("INPUT has no sentence with a name.")
    device, rng = select_device(), np.random.default_rng(seed)
    teacher = HuggingFaceModel(teacher_model.directory, device, select_dtype(device))
    encoder, embeddings = teacher.encoder, teacher.network.get_input_embeddings().weight.detach()
    labelled_sentences = [example.sentence for example in examples]
    pieces = encoder.encode_sentences(sentences + labelled_sentences).pieces
    sample = shuffle_items(sentences, rng)[: settings.teacher_sentences]
    batches = list(encoder.encode_sentences(sample).iter_batches(settings.batch_pieces))
    if settings.perturbed_sentences:
        pools = sample, shuffle_items(labelled_sentences, rng)
        originals = [sentence for pool in pools for sentence in islice(cycle(pool), settings.perturbed_sentences)]
        batches += build_perturbed_batches(originals, encoder, embeddings, settings.batch_pieces)
    teacher_batches = compute_teacher_batches(teacher, shuffle_items(batches, rng))
    path = _get_checkpoint_path(workspace, "student", teacher_model.id, sentences, examples, settings, seed)
    return distill_model(
        [*teacher_batches, *build_labelled_batches(teacher, examples, settings.batch_pieces)],
        embeddings,
        encoder,
        np.bincount(pieces, minlength=len(embeddings)),
        Schedule(settings.epochs, settings.learning_rate, settings.batch_pieces, seed, path, should_use_muon=True),
        state_loss_weight=settings.state_loss_weight,
        width=settings.width,
        dilations=settings.dilations,
        piece_layer_count=settings.piece_layer_count,
        name_layer_count=settings.name_layer_count,
        head_count=settings.head_count,
    )


def _get_checkpoint_path(workspace: Path, name: str, *dependencies: object) -> Path:
    return workspace / xxh3_64_hexdigest(repr(dependencies).encode(errors="replace")) / f"{name}.safetensors"
