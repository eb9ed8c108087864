"""The process from which Spark forks its Python workers. The workers inherit its imported modules."""

import gc
import importlib

from pyspark import daemon

from ner.io.garbage_collection import raise_gc_thresholds

_OLDEST_GENERATION = 2


def _freeze_surviving_objects(phase: str, collection: dict[str, int]) -> None:
    """Exclude long-lived objects, such as models, from the full collection that Spark runs after each task."""
    if phase == "stop" and collection["generation"] == _OLDEST_GENERATION:
        gc.freeze()


if __name__ == "__main__":
    for module in ("pyspark.worker", "ner.pipeline.run"):
        importlib.import_module(module)
    raise_gc_thresholds()
    gc.callbacks.append(_freeze_surviving_objects)
    gc.collect()
    daemon.manager()
