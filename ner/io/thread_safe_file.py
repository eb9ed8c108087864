"""Wrappers that let DuckDB's threads share a Python file object."""

import re
import threading
import time
from functools import lru_cache
from typing import IO, Any

from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

# Only an erasure changes a data file. This is how long another process can miss that change.
_METADATA_SECONDS = 10
_ESCAPED_CHARACTER_PATTERN = re.compile(r"\[([*?[])\]")


class ThreadSafeFile:
    """Wraps `file` so that a `read` starts at the offset of the same thread's preceding `seek`.

    DuckDB implements a positional read as `seek` followed by `read`, and several threads share one file object.
    If their calls interleave, a thread receives the wrong bytes.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._lock = threading.Lock()
        self._offsets_by_thread: dict[int, int] = {}

    def seek(self, offset: int) -> int:
        with self._lock:
            self._offsets_by_thread[threading.get_ident()] = offset
            return self._file.seek(offset)

    def read(self, size: int = -1) -> bytes:
        with self._lock:
            offset = self._offsets_by_thread.pop(threading.get_ident(), None)
            if offset is None:
                # A sequential scan can move between threads, so it consumes the seek of any thread.
                self._offsets_by_thread.clear()
            else:
                self._file.seek(offset)
            return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class ThreadSafeFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Provides read access to the data files in the remote `file_system` through `ThreadSafeFile`.

    DuckDB asks for a file's metadata many times in each query, so that is cached.
    """

    cachable = False

    def __init__(self, file_system: Any) -> None:
        super().__init__()
        self._file_system, self.protocol, self.cat_file = file_system, file_system.protocol, file_system.cat_file

    def glob(self, path: str, **_: object) -> list[str]:
        """`path` is one file, escaped with `glob.escape`. fsspec would list the bucket if it had a bracket."""
        return [self._file_system._strip_protocol(unescape_glob(path))]

    def info(self, path: str, **_: object) -> Any:
        return request_metadata(self._file_system.info, path, time.monotonic() // _METADATA_SECONDS)

    def modified(self, path: str) -> Any:
        return request_metadata(self._file_system.modified, path, time.monotonic() // _METADATA_SECONDS)

    def open(self, path: str, mode: str = "rb", **options: object) -> ThreadSafeFile:
        return ThreadSafeFile(self._open(path, mode))


def unescape_glob(pattern: str) -> str:
    """Return the path for which `glob.escape` returns `pattern`."""
    return _ESCAPED_CHARACTER_PATTERN.sub(r"\1", pattern)


@lru_cache(100_000)
def request_metadata(send_request: Any, path: str, period: float) -> Any:
    """Return `send_request(path)`, once for each `period`. Clear the cache after overwriting a data file."""
    return send_request(path)
