"""Garbage collector settings for batch processing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# The first value exceeds the number of objects that tagging a sitting in all its languages creates.
_BATCH_THRESHOLDS = (500_000, 20, 1000)


def raise_gc_thresholds() -> None:
    """Collect less often: rows and indexes are millions of acyclic objects, which every collection would traverse."""
    gc.set_threshold(*map(max, gc.get_threshold(), _BATCH_THRESHOLDS, strict=True))


@contextmanager
def reduce_garbage_collection() -> Iterator[None]:
    """Call `raise_gc_thresholds`, and restore the previous thresholds on exit, since the process may be the user's."""
    previous_thresholds = gc.get_threshold()
    raise_gc_thresholds()
    try:
        yield
    finally:
        gc.set_threshold(*previous_thresholds)
