"""The write lock, which allows one writer per warehouse."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import filelock

from ner.errors import redact_secrets
from ner.io.paths import get_remote_file_system
from ner.warehouse.file_guards import validate_table_directories
from ner.warehouse.lease import build_lock_conflict_error, hold_lease
from ner.warehouse.store import LOCK_FILENAME, Warehouse

# Holds the error message of the last run for `plenary status`, until a later run succeeds.
FAILURE_FILENAME = ".last-failure"


@contextmanager
def acquire_write_lock(warehouse: Warehouse, *, should_record_failure: bool = True) -> Iterator[None]:
    """Lock `warehouse`, or raise `PlenaryError`. With `should_record_failure`, update `FAILURE_FILENAME` on exit."""
    validate_table_directories(warehouse)
    directory = warehouse.directory
    with hold_lease(directory) if get_remote_file_system(directory) else _acquire_file_lock(directory):
        try:
            yield
        except Exception as error:
            if should_record_failure:
                _record_outcome(warehouse, error)
            raise
        if should_record_failure:
            _record_outcome(warehouse, None)


def _record_outcome(warehouse: Warehouse, error: Exception | None) -> None:
    """Best effort: an unreachable bucket or a lost lease must not mask the result of the run."""
    with suppress(Exception):
        warehouse.require_write_lock()
        if error is None:
            (warehouse.directory / FAILURE_FILENAME).unlink(missing_ok=True)
        else:
            message = redact_secrets(str(error)).strip().partition("\n")[0]
            (warehouse.directory / FAILURE_FILENAME).write_text(message, encoding="utf-8")


def _acquire_file_lock(directory: Path) -> AbstractContextManager[object]:
    """Lock `directory`. The operating system releases the lock when the holding process exits."""
    directory.mkdir(parents=True, exist_ok=True)
    try:
        return filelock.FileLock(directory / LOCK_FILENAME).acquire(blocking=False)
    except filelock.Timeout as error:
        raise build_lock_conflict_error(directory) from error
