"""Split long work into batches that are committed separately, so that a killed run loses at most one batch."""

import time
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

# Each batch costs a Spark job and a commit, and on a GPU also the loading of the model.
_DEFAULT_TARGET_SECONDS = 300
# The throughput measured on a very short batch is unreliable.
_MAX_GROWTH_FACTOR = 10
_MIN_ROW_WEIGHT = 1e-3


def iter_commit_batches(
    rows: pa.Table, weight_column: str, initial_weight: float, target_seconds: float = _DEFAULT_TARGET_SECONDS
) -> Iterator[pa.Table]:
    """Yield slices of `rows`. The first has `initial_weight` in `weight_column`; later ones take `target_seconds`."""
    offsets = _compute_weight_offsets(rows, weight_column)
    start, batch_weight = 0, initial_weight
    while start < len(rows):
        end = int(np.clip(np.searchsorted(offsets, offsets[start] + batch_weight), start + 1, len(rows)))
        started_at = time.monotonic()
        yield rows[start:end]
        growth_factor = min(target_seconds / (time.monotonic() - started_at), _MAX_GROWTH_FACTOR)
        start, batch_weight = end, (offsets[end] - offsets[start]) * growth_factor


def assign_tasks(rows: pa.Table, weight_column: str, task_count: int, core_count: int = 0) -> pa.Table:
    """Add the column `task`, which splits `rows` into `task_count` slices with similar sums of `weight_column`.

    If each of `core_count` cores gets more than two tasks, the last ones are smaller, so that the cores end together.
    """
    offsets, tapered_count = _compute_weight_offsets(rows, weight_column), 2 * core_count
    task_ends = np.arange(task_count, 0, -1).clip(max=tapered_count + 1 if task_count > tapered_count else 1).cumsum()
    tasks = np.searchsorted(task_ends, offsets[:-1] * task_ends[-1] / offsets[-1], side="right")
    return rows.append_column("task", pa.array(tasks, pa.int32()))


def split_into_tasks(rows: pa.Table, weight_column: str, task_count: int) -> list[list[dict[str, Any]]]:
    """Return the rows of each slice that `assign_tasks` makes."""
    groups = groupby(assign_tasks(rows, weight_column, task_count).to_pylist(), lambda row: row.pop("task"))
    return [list(group) for _, group in groups]


def _compute_weight_offsets(rows: pa.Table, weight_column: str) -> npt.NDArray[np.float64]:
    """Return the cumulative weight before each row, followed by the total weight."""
    return np.cumulative_sum(rows[weight_column].to_numpy().clip(_MIN_ROW_WEIGHT), include_initial=True)
