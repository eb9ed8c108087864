"""Send annotators and model files to the executors, which load each on first use."""

import copy
import zipfile
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from pyspark import Broadcast, SparkContext, SparkFiles

from ner.annotation.annotator import Annotator, load_cached_tagger
from ner.annotation.config import AnnotatorConfig
from ner.annotation.stance import StanceAnnotator
from ner.pipeline.spark import gpu
from ner.pipeline.spark.indexes import distribute_indexes
from ner.pipeline.spark.session import get_conf, is_local_master
from ner.stance.loading import load_stance_scorer
from ner.tagger.loading import Model

type ModelLoader[T] = Callable[[Model, str], T]

CONVERTED_DIRECTORY_NAME = "converted"


def broadcast_annotator(context: SparkContext, config: AnnotatorConfig, device: str = "cpu") -> Broadcast[Annotator]:
    """Broadcast the annotator for `config`, and send the user's models and the indexes."""
    distribute_indexes(context)
    load_tagger = distribute_models(context, load_cached_tagger, config.models.values())
    annotator = replace(config.build_annotator(device), load_tagger=load_tagger)
    if isinstance(annotator, StanceAnnotator):
        load_scorer = distribute_models(context, load_stance_scorer, [annotator.stance_model])
        annotator = replace(annotator, load_scorer=load_scorer)
    return context.broadcast(annotator)


def distribute_models[T](context: SparkContext, load: ModelLoader[T], models: Iterable[Model]) -> ModelLoader[T]:
    """Send the files of `models` to the executors, and return a variant of `load` that uses them and the task's GPU."""
    locations = {model.id: distribute_files(context, model.id, model.directory, model.files) for model in set(models)}
    return partial(_load_in_task, load, locations)


def release_gpu_models(device: str) -> AbstractContextManager[None]:
    """Return the context for a task that may load a tagger or a stance model, by default on `device`."""
    return gpu.release_models_on_exit(device, load_cached_tagger, load_stance_scorer)


def distribute_files(
    context: SparkContext, content_id: str, directory: Path, files: Iterable[Path], converted_files: Iterable[Path] = ()
) -> str:
    """Return a location: `directory` in local mode, or else an archive of `files` and `converted_files`."""
    if is_local_master(get_conf(context)):
        return str(directory)
    archive_name = f"{content_id.replace(':', '-')}.zip"
    # Spark deletes this directory when it stops.
    archive_path = Path(SparkFiles.getRootDirectory(), "outgoing", archive_name)
    if not archive_path.exists():
        archive_path.parent.mkdir(exist_ok=True)
        with zipfile.ZipFile(archive_path, "w") as archive:
            for path in files:
                archive.write(path, path.name)
            for path in converted_files:
                archive.write(path, f"{CONVERTED_DIRECTORY_NAME}/{path.name}")
        context.addArchive(str(archive_path))
    return archive_name


def get_distributed_path(location: str) -> Path:
    """Return the executor's directory for `location`, a result of `distribute_files`."""
    return Path(SparkFiles.getRootDirectory(), location)


def _load_in_task[T](load: ModelLoader[T], locations: Mapping[str, str], model: Model, device: str) -> T:
    """Call `load` on the executor's files. A model without a location is bundled, so each executor has it."""
    if location := locations.get(model.id):
        # Unlike `replace`, this keeps the cached id, which is a hash of the weights.
        model = copy.copy(model)
        vars(model)["directory"] = get_distributed_path(location)
    return load(model, gpu.get_task_device(device))
