"""A feature-based CRF, the supervised baseline of Sun (2021)."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pycrfsuite
from tqdm import tqdm

from ner.tagger.baselines.crf import CrfTagger, Features, extract_features
from ner.text.tokens import tokenize_texts
from ner.training.examples import build_examples_from_labels
from ner.training.recipe import NonNegativeFloat, PositiveInt
from ner.training.task import Task


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings:
    # The L1 and L2 regularisation coefficients. The defaults come from the paper's hyperparameter search.
    c1: NonNegativeFloat = 0.068
    c2: NonNegativeFloat = 0.093
    iterations: PositiveInt = 100
    parts_of_speech: bool = True


def train_model(task: Task, settings: Settings) -> CrfTagger:
    word_lists = map(tokenize_texts(task.texts).get_words, range(len(task.texts)))
    sequences = (extract_features(words, settings.parts_of_speech) for words in word_lists)
    return CrfTagger(task.label_types, fit_crf(sequences, task, settings), parts_of_speech=settings.parts_of_speech)


def fit_crf(sequences: Iterable[Features], task: Task, settings: Settings) -> bytes:
    """Return a serialised CRFsuite model trained on `sequences`, the features of the sentences in `task.corpus`."""
    with tqdm(total=settings.iterations, desc="crf", mininterval=2) as progress, TemporaryDirectory() as directory:
        trainer = pycrfsuite.Trainer()
        trainer.message = lambda line: progress.update(line.count("***** Iteration"))
        trainer.set_params({"c1": settings.c1, "c2": settings.c2, "max_iterations": settings.iterations})
        trainer.set("feature.possible_transitions", True)
        for sequence, example in zip(sequences, build_examples_from_labels(task.corpus, task.label_types), strict=True):
            trainer.append(sequence, map(str, example.targets.argmax(1)))
        weights_path = Path(directory, "weights")
        trainer.train(str(weights_path))
        return weights_path.read_bytes()
