"""The path class that hides the differences between object stores.

Three clients access a store: fsspec (also on behalf of DuckDB), delta-rs and Hadoop. A subclass configures all of them
from the same environment variables.
"""

import glob
from collections.abc import Callable, Iterator
from contextlib import suppress
from stat import S_ISDIR, S_ISREG
from typing import Any, ClassVar, Self

from upath.implementations.cloud import CloudPath


class ObjectPath(CloudPath):
    """A path whose `str` is its complete URL, which `parse_path` accepts."""

    # A sentence for error messages.
    credentials_hint: ClassVar[str]

    def __new__(cls, *_: object, **__: object) -> Self:
        """Skip UPath's dispatch by scheme, which would need a process-wide registration."""
        return object.__new__(cls)

    @classmethod
    def from_location(cls, location: str) -> Self:
        """Return the path for `location`, which is a URL without its scheme."""
        raise NotImplementedError

    def get_content_id(self) -> str:
        """Return a string from the object's metadata that differs between objects with different content."""
        raise NotImplementedError

    def build_delta_options(self) -> dict[str, str]:
        """Return the storage options that delta-rs does not infer from the environment."""
        raise NotImplementedError

    def build_hadoop_options(self, is_set: Callable[[str], bool]) -> dict[str, str]:
        """Return the settings of Hadoop's connector. `is_set` returns True for a key that is already configured."""
        raise NotImplementedError

    def to_hadoop_uri(self) -> str:
        return str(self)

    # fsspec's `isfile` and `isdir` return False if a request fails, so an erasure could skip a file.
    def is_file(self, **_: Any) -> bool:
        return S_ISREG(self._get_mode())

    def is_dir(self, **_: Any) -> bool:
        return S_ISDIR(self._get_mode())

    # UPath's `glob` and `unlink` would interpret brackets in the path itself as a pattern.
    def glob(self, pattern: str, **_: Any) -> Iterator[Self]:
        return map(self.with_segments, self.fs.glob(f"{glob.escape(self.path.rstrip('/'))}/{pattern}"))

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] if missing_ok else []):
            self.fs.rm_file(self.path)

    def _get_mode(self) -> int:
        try:
            return self.stat().st_mode
        except FileNotFoundError:
            return 0
