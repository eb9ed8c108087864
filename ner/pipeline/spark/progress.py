"""Report the progress and duration of a stage."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Never

from pyspark import SparkContext
from tqdm import tqdm

log = logging.getLogger(__name__)


@contextmanager
def track_stage(stage_name: str, stage_seconds: dict[str, float]) -> Iterator[None]:
    """Store the duration of `stage_name` in `stage_seconds`. Show a bar of Spark's tasks on a terminal, or else log."""
    started_at, stop_event = time.monotonic(), threading.Event()
    with tqdm(desc=stage_name, unit="task", leave=False, disable=None) as bar:
        poller = threading.Thread(target=_poll_task_counts, args=(bar, stop_event), daemon=True)
        if bar.disable:
            log.info("%s: started", stage_name)
        else:
            poller.start()
        try:
            yield
        finally:
            stop_event.set()
            if poller.is_alive():
                poller.join()
    stage_seconds[stage_name] = round(time.monotonic() - started_at, 1)
    log.info("%s: done in %.1f s", stage_name, stage_seconds[stage_name])


def _poll_task_counts(bar: tqdm[Never], stop_event: threading.Event) -> None:
    while not stop_event.wait(timeout=0.5):
        # Spark starts only when a stage has work for it.
        context = SparkContext._active_spark_context
        tracker = context.statusTracker() if context and getattr(context, "_jsc", None) else None
        stages = list(filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds()))) if tracker else []
        if stages:
            bar.total = sum(stage.numTasks for stage in stages)
            bar.n = sum(stage.numCompletedTasks for stage in stages)
        bar.refresh()
