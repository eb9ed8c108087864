"""The sizes of Spark's tasks, and the translation of the errors that they raise."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from deltalake.exceptions import DeltaError
from py4j.protocol import Py4JError
from pyspark import SparkContext
from pyspark.errors import PySparkException

from ner.errors import PlenaryError

Row = dict[str, Any]

# With several tasks per core, no core is idle for long at the end of a job.
_TASKS_PER_CORE = 4
# Below the minimum, a task's overhead (a round trip and an output file) exceeds the gain from parallelism.
_MIN_TASK_BYTES, _MAX_TASK_BYTES = 1 << 20, 64 << 20
# A row can be a whole speech, so a batch of Arrow's default size would be large.
BATCH_ROW_COUNT = 2000
_PLENARY_ERROR_PATTERN = re.compile(r"^ner\.errors\.PlenaryError: (.*)", re.MULTILINE)
TRUNCATED_FILE_MESSAGE = "A temporary file of Spark is truncated. Its disk may be full."
_TRUNCATED_FILE_PATTERN = re.compile(f"EOFException: Stream ended prematurely|{TRUNCATED_FILE_MESSAGE}")
_OS_ERROR_PATTERN = re.compile(r"No space left on device|File too large|Disk quota exceeded|\[Errno \d+\].*")


def compute_task_count(context: SparkContext, input_bytes: int | None = None) -> int:
    """Return the number of tasks for a job on `input_bytes` of text, or for a job of unknown size."""
    default_count = _TASKS_PER_CORE * context.defaultParallelism
    if input_bytes is None:
        return default_count
    return max(min(default_count, 1 + input_bytes // _MIN_TASK_BYTES), input_bytes // _MAX_TASK_BYTES)


@contextmanager
def translate_spark_errors() -> Iterator[None]:
    """Raise `PlenaryError` for an executor's error, which reaches the driver as text in a Java stack trace."""
    try:
        yield
    except KeyboardInterrupt:
        if context := SparkContext._active_spark_context:
            context.cancelAllJobs()
        raise
    except (PySparkException, Py4JError, DeltaError) as error:
        if match := _PLENARY_ERROR_PATTERN.search(str(error)):
            raise PlenaryError(match[1]) from error
        if (match := _OS_ERROR_PATTERN.search(str(error))) or _TRUNCATED_FILE_PATTERN.search(str(error)):
            cause = match[0] if match else TRUNCATED_FILE_MESSAGE
            raise PlenaryError(f"The run was aborted by an I/O error, and can be retried: {cause}") from error
        raise
