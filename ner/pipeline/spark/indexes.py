"""Send the driver's index cache to the executors of a cluster, so that no task builds an index."""

import zipfile
from importlib import import_module
from pathlib import Path

from pyspark import SparkContext, SparkFiles, TaskContext

from ner.io import index_cache
from ner.io.atomic import create_atomically
from ner.io.garbage_collection import reduce_garbage_collection
from ner.languages import load_languages
from ner.pipeline.spark.session import get_conf, is_local_master


@reduce_garbage_collection()
def distribute_indexes(context: SparkContext) -> None:
    """Build the missing indexes of all languages, and add them to `context`. Local workers share the driver's cache."""
    if is_local_master(get_conf(context)):
        return
    # Spark deletes this directory when it stops.
    archive_path = Path(SparkFiles.getRootDirectory(), "outgoing", _get_archive_name())
    if not archive_path.exists():
        # This imports every module that declares an index.
        import_module("ner.annotation.annotator")
        with create_atomically(archive_path) as temporary_path, zipfile.ZipFile(temporary_path, "w") as archive:
            for name, content in index_cache.iterate_index_files(load_languages()):
                archive.writestr(name, content)
        context.addArchive(str(archive_path))


def _get_archive_name() -> str:
    return f"indexes-{index_cache.get_index_directory().name}.zip"


def _find_received_directory() -> Path | None:
    return Path(SparkFiles.getRootDirectory(), _get_archive_name()) if TaskContext.get() else None


index_cache.directory_finders.append(_find_received_directory)
