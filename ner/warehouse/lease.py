"""The write lock of a warehouse in a bucket, which has no file locks.

Lease files are numbered, and a conditional write lets only one client create each number. The holder rewrites its file
periodically. Another client may create the next number once that file is released, or unchanged for `LEASE_SECONDS`.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ner.errors import PlenaryError
from ner.io.paths import get_remote_file_system

log = logging.getLogger(__name__)

LEASE_SECONDS = 60.0
_RENEWALS_PER_LEASE = 12
# A write may start only in this first part of the lease period, which leaves the rest for its request to complete.
_WRITABLE_RATIO = 0.5
_RELEASED_CONTENT = b"free"


def build_lock_conflict_error(directory: Path) -> PlenaryError:
    return PlenaryError(f"Another run is writing to {directory}. Try again when it has finished.")


class _Lease:
    def __init__(self, directory: Path) -> None:
        """Acquire the lease on `directory`, or raise `PlenaryError` if another run holds it."""
        self.directory, self._mutex, self._is_lost = directory, threading.Lock(), False
        try:
            self._number = max((int(path.name) for path in (directory / ".leases").glob("[0-9]*")), default=0)
            if self._number and _is_lease_active(self._get_path(self._number)):
                raise build_lock_conflict_error(directory)
            self._claim_next_number()
        except FileExistsError as error:
            raise build_lock_conflict_error(directory) from error
        except FileNotFoundError as error:
            raise PlenaryError(f"The bucket of {directory} does not exist. Create it first.") from error

    def require_writable(self) -> None:
        if not self._is_writable():
            self.renew_lease()
        if not self._is_writable():
            cause = "was acquired by another run" if self._is_lost else "could not be renewed before the timeout"
            raise PlenaryError(
                f"The write lease on {self.directory} {cause}, so this run stopped writing. Run the command again."
            )

    def renew_lease(self) -> None:
        """Extend the expiry. A failed request is only logged, because the next renewal may precede the timeout."""
        with self._mutex:
            try:
                if not self._is_lost:
                    self._extend_expiry()
            except FileExistsError:
                self._is_lost = True
            # The clients' connection errors are not subclasses of OSError.
            except Exception as error:
                log.warning("The write lease on %s could not be renewed: %s", self.directory, error)

    def release_lease(self) -> None:
        # If this request fails, the lease expires after LEASE_SECONDS.
        with suppress(Exception):
            self._write_file(self._number, _RELEASED_CONTENT)

    def _extend_expiry(self) -> None:
        started_at = _read_clocks()
        self._write_file(self._number, uuid.uuid4().hex.encode())
        if self._get_age_seconds() >= LEASE_SECONDS:
            # Another client may have detected the expiry. The conditional write determines the new holder.
            self._claim_next_number()
        elif self._get_path(self._number + 1).exists():
            self._is_lost = True
        else:
            self._renewed_at = started_at

    def _claim_next_number(self) -> None:
        started_at = _read_clocks()
        self._write_file(self._number + 1, b"taken", mode="create")
        self._number += 1
        self._renewed_at = started_at

    def _is_writable(self) -> bool:
        return not self._is_lost and self._get_age_seconds() < _WRITABLE_RATIO * LEASE_SECONDS

    def _get_age_seconds(self) -> float:
        """Return the seconds since the last successful renewal was sent."""
        return max(end - start for end, start in zip(_read_clocks(), self._renewed_at, strict=True))

    def _get_path(self, number: int) -> Path:
        return self.directory / ".leases" / str(number)

    def _write_file(self, number: int, content: bytes, mode: str = "overwrite") -> None:
        get_remote_file_system(self.directory).pipe_file(str(self._get_path(number)), content, mode=mode)


# Per process, because one run opens the same directory through several `Warehouse` objects.
_active_leases: list[_Lease] = []


@contextmanager
def hold_lease(directory: Path) -> Iterator[None]:
    """Acquire the lease on `directory`, and renew it in a background thread until the context exits."""
    lease, stop_event = _Lease(directory), threading.Event()

    def run_heartbeat() -> None:
        while not stop_event.wait(LEASE_SECONDS / _RENEWALS_PER_LEASE):
            lease.renew_lease()

    heartbeat = threading.Thread(target=run_heartbeat, daemon=True)
    heartbeat.start()
    _active_leases.append(lease)
    try:
        yield
    finally:
        _active_leases.remove(lease)
        stop_event.set()
        heartbeat.join()
        lease.release_lease()


def require_valid_lease(directory: Path) -> None:
    """Raise `PlenaryError` if this process acquired a lease on `directory` that is lost or cannot be renewed."""
    for lease in _active_leases.copy():
        if lease.directory == directory:
            lease.require_writable()


def _read_clocks() -> tuple[float, float]:
    """Return both clocks: the monotonic clock stops during a system suspend, and the wall clock can be set back."""
    return time.monotonic(), time.time()


def _is_lease_active(lease_path: Path) -> bool:
    """Poll the file for up to `LEASE_SECONDS`. Its timestamp is unreliable, since machines' clocks may differ."""

    def read_content() -> bytes:
        """Use one request: opening the file and then reading it fails if a renewal occurs between the two."""
        return bytes(get_remote_file_system(lease_path).cat_file(str(lease_path)))

    if (initial_content := read_content()) == _RELEASED_CONTENT:
        return False
    for _ in range(_RENEWALS_PER_LEASE):
        time.sleep(LEASE_SECONDS / _RENEWALS_PER_LEASE)
        if (content := read_content()) != initial_content:
            return content != _RELEASED_CONTENT
    return False
