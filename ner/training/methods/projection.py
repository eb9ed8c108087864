"""Annotation projection: English labels projected onto translations train a multilingual teacher for the student."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import torch

from ner.dictionary.bundled import load_core_dictionary
from ner.dictionary.labelling import Labeller
from ner.errors import PlenaryError
from ner.languages import OFFICIAL_LANGUAGES, Language
from ner.records import Span
from ner.tagger.loading import list_hub_files, resolve_model_directory
from ner.tagger.scheme import Probabilities, count_tags
from ner.tagger.serialization import SerializableTagger, hash_files
from ner.tagger.student_network import TorchStudent
from ner.text.tokens import Tokens, count_words
from ner.training import vocabulary
from ner.training.alignment import ALIGNMENT_LAYER, EmbeddedSentence, project_spans
from ner.training.augmentation import EntitySwapper, build_person_name_variants, sample_truncated_examples
from ner.training.case_statistics import CaseStatistics
from ner.training.encoder import Encoder
from ner.training.examples import Example, build_corrected_examples, collate_examples, decode_examples, encode_one_hot
from ner.training.label_correction import LabelCorrector
from ner.training.predictions import label_with_teacher, predict_examples, predict_with_cache
from ner.training.recipe import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt, Ratio
from ner.training.sampling import downsample_headings, hash_to_unit_interval, sample_by_entity_density
from ner.training.student_training import StudentArchitecture, fit_student
from ner.training.task import Schedule, Task

log = logging.getLogger(__name__)

# A language with 16 times as much text gets twice the teacher's word budget.
_BUDGET_EXPONENT = 0.25
_TRUNCATED_RATIO = 0.15
# A language gets one partition of the dictionaries' person names, which would otherwise outnumber its native names.
_PERSON_PARTITION_COUNT = 8

ExamplesByLanguage = dict[str, list[Example]]


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings(StudentArchitecture):
    english_teacher: str = "dslim/bert-large-NER"
    english_words: PositiveInt = 110_000
    encoder: str = "sentence-transformers/LaBSE"
    encoder_layers: PositiveInt = 8
    frozen_layers: NonNegativeInt = 2
    # `projected_words` and `teacher_words` are averages per language.
    projected_words: PositiveInt = 16_000
    teacher_epochs: PositiveInt = 1
    teacher_learning_rate: PositiveFloat = 0.0001
    teacher_batch_pieces: PositiveInt = 800
    teacher_words: PositiveInt = 100_000
    embedding_size: PositiveInt = 128
    epochs: PositiveInt = 8
    # The number of augmented sentences per epoch, relative to the teacher-labelled sentences.
    swapped: NonNegativeFloat = 0.2
    caseless: Ratio = 0.2
    dropout: Ratio = 0.1
    learning_rate: PositiveFloat = 0.003
    batch_words: PositiveInt = 5000


def train_model(task: Task, settings: Settings) -> SerializableTagger:
    teacher, cache_directory, projected = _train_teacher(task, settings)
    people = sorted({entry.name for dictionary in task.dictionaries for entry in dictionary if entry.type == "PER"})
    datasets = []
    for index, (language, predicted) in enumerate(_label_languages(task, settings, teacher, cache_directory).items()):
        # For a sentence with both, the teacher's labels replace the noisier projected labels.
        examples_by_text = {example.text: example for example in (*projected[language], *predicted)}
        examples = _correct_examples(task, language, list(examples_by_text.values()), teacher.types)
        names = build_person_name_variants(people[index % _PERSON_PARTITION_COUNT :: _PERSON_PARTITION_COUNT])
        datasets.append((examples, EntitySwapper(examples, names, teacher.types)))
    student, network = _create_student(task, settings, teacher, cache_directory)

    def sample_examples(rng: np.random.Generator) -> list[Example]:
        epoch_examples = []
        for examples, swapper in datasets:
            epoch_examples += examples + swapper.sample_examples(int(len(examples) * settings.swapped), rng)
            epoch_examples += sample_truncated_examples(examples, int(len(examples) * _TRUNCATED_RATIO), rng)
        return epoch_examples

    schedule = replace(task.build_schedule("student", settings, cache_directory.parent.name), should_use_muon=True)
    fit_student(student, sample_examples, schedule, settings.caseless, settings.dropout)
    student.network = network.to_cascade()
    return student


def _train_teacher(task: Task, settings: Settings) -> tuple[Encoder, Path, ExamplesByLanguage]:
    """Return the fine-tuned encoder, the cache directory for its predictions, and its training examples."""
    # An English sentence is sampled in proportion to its translation count, since its labels serve all translations.
    counts = {text: len(translations) for text, translations in task.translations.items()}
    max_count = max(counts.values(), default=1)
    texts = sorted(text for text in counts if hash_to_unit_interval(text, task.seed + 1) < counts[text] / max_count)
    texts = sample_by_entity_density(downsample_headings(texts), word_budget=settings.english_words, seed=task.seed)
    english, types = label_with_teacher(task, texts, settings.english_teacher)

    model_directory = resolve_model_directory(settings.encoder)
    torch.manual_seed(task.seed)
    aligner = teacher = Encoder(model_directory, types, max_layers=settings.encoder_layers)
    if settings.encoder_layers != ALIGNMENT_LAYER:
        aligner = Encoder(model_directory, types, max_layers=ALIGNMENT_LAYER)
    label_key = (settings.english_teacher, settings.english_words, hash_files(list_hub_files(model_directory)))
    cache_directory = task.get_checkpoint_path("projection", label_key).parent
    examples = {"en": english} | _project_examples(task, settings, aligner, english, cache_directory)

    teacher_key = (label_key, settings.projected_words, settings.encoder_layers, settings.frozen_layers)
    hyperparameters = (settings.teacher_epochs, settings.teacher_learning_rate, settings.teacher_batch_pieces)
    checkpoint_path = task.get_checkpoint_path("teacher", teacher_key, hyperparameters)
    schedule = Schedule(*hyperparameters, task.seed, checkpoint_path)
    teacher.fit(list(chain.from_iterable(examples.values())), schedule, settings.frozen_layers)
    return teacher, checkpoint_path.with_name("predictions"), examples


def _project_examples(
    task: Task, settings: Settings, aligner: Encoder, english: list[Example], cache_directory: Path
) -> ExamplesByLanguage:
    spans = dict(decode_examples(english, aligner.types))
    vectors = predict_with_cache(aligner.embed_tokens, aligner.width, list(spans), cache_directory / "vectors")
    embedded_by_text = {text: EmbeddedSentence(text, rows) for text, rows in zip(spans, vectors, strict=True)}
    examples = {}
    for index, language in enumerate(code for code in task.sentences_by_language if code != "en"):
        texts = [text for text in spans if language in task.translations[text]]
        texts = sample_by_entity_density(texts, word_budget=settings.projected_words, seed=task.seed + 2 + index)
        sources = {task.translations[text][language]: (spans[text], embedded_by_text[text]) for text in texts}
        project_targets = partial(_project_targets, aligner, sources, language)
        projected = predict_examples(project_targets, aligner.types, list(sources), cache_directory / language)
        projected = [example for example in projected if example.targets.any()]
        if not projected:
            raise PlenaryError(f"No sentence in the language {language} could be aligned with its English translation.")
        log.info("%s: projected the labels of %d of %d sentences.", language, len(projected), len(sources))
        examples[language] = _correct_examples(task, language, projected, aligner.types)
    return examples


def _project_targets(
    aligner: Encoder, sources: dict[str, tuple[list[Span], EmbeddedSentence]], language: str, tokens: Tokens
) -> Probabilities:
    """Project the English `sources`, keyed by translation, onto `tokens`. An unaligned text has zero targets."""
    vectors = np.split(aligner.embed_tokens(tokens), tokens.bounds[1:-1])
    translations = map(EmbeddedSentence, tokens.texts, vectors, strict=False)
    projections = [project_spans(*sources[translation.text], translation, language) for translation in translations]
    targets = encode_one_hot((spans or () for spans in projections), tokens, aligner.types)
    targets[np.array([spans is None for spans in projections])[tokens.text_ids]] = 0
    return targets


def _label_languages(task: Task, settings: Settings, teacher: Encoder, cache_directory: Path) -> ExamplesByLanguage:
    word_counts = [sum(map(count_words, texts)) for texts in task.sentences_by_language.values()]
    weights = np.array(word_counts) ** _BUDGET_EXPONENT
    budgets = map(int, settings.teacher_words * weights / weights.mean())
    examples = {}
    for (code, texts), budget in zip(task.sentences_by_language.items(), budgets, strict=True):
        sample = sample_by_entity_density(downsample_headings(texts), word_budget=budget, seed=task.seed)
        examples[code] = predict_examples(teacher.predict_probabilities, teacher.types, sample, cache_directory / code)
    return examples


def _correct_examples(task: Task, code: str, examples: list[Example], types: Sequence[str]) -> list[Example]:
    """Correct `examples` in the language `code`. Outside English, only the core dictionary applies."""
    corrector = task.corrector
    if code != "en":
        language = Language.from_code(code)
        has_core = task.should_use_core_dictionary and code in OFFICIAL_LANGUAGES
        dictionaries = [load_core_dictionary(language)] if has_core else []
        labeller = Labeller.from_dictionaries(*dictionaries, language=language)
        corrector = LabelCorrector(labeller, CaseStatistics(task.sentences_by_language[code]), language)
    return build_corrected_examples(*collate_examples(examples), corrector, types)


def _create_student(
    task: Task, settings: Settings, teacher: Encoder, cache_directory: Path
) -> tuple[TorchStudent, vocabulary.FeatureProjectionCascade]:
    piece_ids, tag_count = teacher.tokenizer.get_vocab(), count_tags(teacher.types)
    pieces = vocabulary.prune_vocabulary(piece_ids, chain.from_iterable(task.sentences_by_language.values()))
    forms = list(map(vocabulary.find_capitalised_form, pieces.values()))
    names = list(filter(None, forms))
    outputs = predict_with_cache(teacher.predict_probabilities, tag_count, names, cache_directory / "pieces")
    probabilities = np.zeros((len(pieces), tag_count), np.float32)
    probabilities[list(map(bool, forms))] = np.reshape([rows[0] for rows in outputs], (-1, tag_count))

    torch.manual_seed(task.seed)
    sizes, dilations = settings.layer_sizes, settings.all_dilations
    features = vocabulary.build_piece_features(pieces, piece_ids, teacher.embeddings, probabilities)
    network = vocabulary.FeatureProjectionCascade(
        features, embedding_size=settings.embedding_size, layer_count=len(dilations), tag_count=tag_count, **sizes
    )
    word_pieces = vocabulary.build_word_pieces(pieces)
    student = TorchStudent(teacher.types, word_pieces, network.table, dilations=dilations, **sizes)
    student.network = network
    return student, network
