"""Labelling of training text with a model. The outputs of slow networks are cached on disk by sentence text."""

import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray
from tqdm import tqdm

from ner.io.atomic import open_atomic_writer
from ner.tagger.base import Tagger
from ner.tagger.devices import select_device
from ner.tagger.loading import Model
from ner.tagger.scheme import Probabilities, count_tags, get_tag_indices
from ner.text.tokens import Tokens, batch_texts, tokenize_texts
from ner.training.examples import Example, build_corrected_examples, collate_examples
from ner.training.task import Task

_SHARD_CHARACTERS = 200_000


def predict_with_cache(
    predict: Callable[[Tokens], np.ndarray], output_size: int, texts: Sequence[str], cache_directory: Path
) -> list[NDArray[np.float16]]:
    """Return a (tokens, `output_size`) array per text. `predict` runs only on misses in `cache_directory`."""
    cache: dict[str, bytes] = {}
    for shard_path in cache_directory.glob("*.parquet"):
        cache.update(zip(*pq.read_table(shard_path).to_pydict().values(), strict=True))
    new_texts = [text for text in dict.fromkeys(texts) if text not in cache]
    with tqdm(total=len(new_texts), desc=cache_directory.name[:20], unit="sentence", disable=not new_texts) as progress:
        for batch in batch_texts(new_texts, _SHARD_CHARACTERS):
            tokens = tokenize_texts(batch)
            outputs = [rows.tobytes() for rows in np.split(predict(tokens).astype(np.float16), tokens.bounds[1:-1])]
            with open_atomic_writer(cache_directory / f"{uuid.uuid4().hex}.parquet") as file:
                pq.write_table(pa.table({"text": batch, "outputs": outputs}), file)
            cache.update(zip(batch, outputs, strict=True))
            progress.update(len(batch))
    return [np.frombuffer(cache[text], np.float16).reshape(-1, output_size) for text in texts]


def predict_examples(
    predict: Callable[[Tokens], Probabilities], types: Sequence[str], texts: Sequence[str], cache_directory: Path
) -> list[Example]:
    targets = predict_with_cache(predict, count_tags(types), texts, cache_directory)
    return list(map(Example, texts, targets, strict=True))


def label_with_teacher(
    task: Task, texts: list[str], teacher_name: str, extra_types: Sequence[str] = ()
) -> tuple[list[Example], list[str]]:
    """Return the corrected predictions of the model `teacher_name` for `texts`, and their types with `extra_types`."""
    model = Model.find(teacher_name)
    teacher = model.load(select_device())
    types = sorted({*teacher.types, *task.dictionary_types, *extra_types})
    cache_directory = task.workspace / model.id.replace(":", "-")
    examples = predict_examples(teacher.predict_probabilities, teacher.types, texts, cache_directory)
    tokens, outputs = collate_examples(examples)
    probabilities = np.zeros((len(tokens), count_tags(types)), np.float32)
    probabilities[:, get_tag_indices(types, teacher.types)] = outputs
    return build_corrected_examples(tokens, probabilities, task.corrector, types), types


def label_with_student(student: Tagger, texts: list[str], task: Task) -> list[Example]:
    """Return the predictions of `student` for the non-blank `texts`, corrected by `task.corrector`."""
    tokens = tokenize_texts([text for text in texts if text.strip()])
    return build_corrected_examples(tokens, student.predict_probabilities(tokens), task.corrector, student.types)
