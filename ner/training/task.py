"""The input of every training method: corpus, dictionaries, workspace, seed and training schedule."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from ner.dictionary.entries import Dictionary
from ner.dictionary.labelling import Labeller
from ner.evaluation.readers import read_labelled_sentences
from ner.records import Sentence, Span
from ner.tagger.loading import Model
from ner.text.tokens import count_words
from ner.training.case_statistics import CaseStatistics
from ner.training.corpus import Corpus
from ner.training.label_correction import LabelCorrector
from ner.training.sampling import sample_by_entity_density

CorpusTagger = Callable[[Model, list[str]], list[list[Span]]]


def tag_locally(model: Model, sentences: list[str]) -> list[list[Span]]:
    """Return the spans that `model` predicts for `sentences`, computed in this process."""
    return model.load().tag(sentences)


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_words: int
    seed: int
    checkpoint_path: Path
    # For networks that pad a batch to its longest text.
    should_sort_by_length: bool = False
    # A newly initialised network converges in fewer epochs with Muon than with AdamW alone.
    should_use_muon: bool = False
    # For pretrained layers, which need a lower learning rate than new layers.
    pretrained_learning_rate: float = 0.0
    # Defines the unit of `batch_words`.
    measure_length: Callable[[str], int] = count_words


@dataclass(frozen=True, kw_only=True)
class Task:
    # The sentences have labels only for a supervised method. For a multilingual method, they are English.
    corpus: Sequence[Sentence] = ()
    # In order of precedence.
    dictionaries: Sequence[Dictionary] = ()
    # The directory for checkpoints and cached predictions.
    workspace: Path
    seed: int
    language: str
    # The development sentences, which are excluded from all training data, including unlabelled data.
    held_out_sentences: Set[str]
    tag_corpus: CorpusTagger
    # Only for a multilingual method: the sentences of every target language, the translations of every English
    # sentence by language, and whether the core dictionary corrects the labels in those languages.
    sentences_by_language: Mapping[str, list[str]] = field(default_factory=dict)
    translations: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    should_use_core_dictionary: bool = False

    def read_unlabelled_sentences(self, inputs: Sequence[str], max_words: int) -> list[str]:
        """Return a sample of about `max_words` words from `inputs`, excluding `held_out_sentences`."""
        corpus = Corpus.find(inputs, language=self.language, max_words=max_words, seed=self.seed)
        return [text for text in corpus.read_sentences() if text not in self.held_out_sentences]

    def read_labelled_files(self, paths: Iterable[Path]) -> list[Sentence]:
        """Return the labelled sentences in `paths`, excluding `held_out_sentences`."""
        sentences = (sentence for path in paths for sentence in read_labelled_sentences(path))
        return [sentence for sentence in sentences if sentence.text not in self.held_out_sentences]

    def sample_texts(self, word_budget: int) -> list[str]:
        return sample_by_entity_density(self.texts, word_budget=word_budget, seed=self.seed)

    @cached_property
    def texts(self) -> list[str]:
        return [sentence.text for sentence in self.corpus]

    @cached_property
    def labeller(self) -> Labeller:
        return Labeller.from_dictionaries(*self.dictionaries)

    @cached_property
    def corrector(self) -> LabelCorrector:
        return LabelCorrector(self.labeller, self.case_statistics)

    @cached_property
    def case_statistics(self) -> CaseStatistics:
        return CaseStatistics(self.texts)

    @cached_property
    def dictionary_types(self) -> list[str]:
        return sorted({type_ for dictionary in self.dictionaries for type_ in dictionary.types})

    @cached_property
    def label_types(self) -> list[str]:
        return sorted({label.types[0] for sentence in self.corpus for label in sentence.labels})

    @cached_property
    def corpus_version(self) -> str:
        digest = xxh3_64()
        for item in (*self.corpus, *self.sentences_by_language.items(), *self.translations.items()):
            digest.update(repr(item).encode())
        return digest.hexdigest()[:12]

    def get_checkpoint_path(self, stage: str, *dependencies: object) -> Path:
        """Return a path for `stage` keyed by the data, seed and `dependencies`, so that no stale checkpoint is used."""
        versions = [dictionary.version for dictionary in self.dictionaries]
        key = xxh3_64(repr((self.corpus_version, versions, self.seed, dependencies)).encode()).hexdigest()
        return self.workspace / key / f"{stage}.safetensors"

    def build_schedule(self, stage: str, settings: Any, *dependencies: object) -> Schedule:
        """Return the schedule in `settings`, with a checkpoint for `stage` keyed by `settings` and `dependencies`."""
        checkpoint_path = self.get_checkpoint_path(stage, settings, *dependencies)
        return Schedule(settings.epochs, settings.learning_rate, settings.batch_words, self.seed, checkpoint_path)
