"""The assignment of rows to tasks."""

from collections import Counter

import pyarrow as pa
import pytest

from ner.pipeline.spark.commit_batches import assign_tasks


@pytest.mark.parametrize(
    ("task_count", "core_count", "expected"),
    [(6, 0, [10] * 6), (4, 2, [15] * 4), (8, 2, [10, 10, 10, 10, 8, 6, 4, 2])],
)
def test_the_last_tasks_are_smaller_if_each_core_has_many(task_count, core_count, expected):
    tasks = assign_tasks(pa.table({"size": [7] * 60}), "size", task_count, core_count)["task"].to_pylist()
    assert Counter(tasks) == dict(enumerate(expected))
