"""Per-user cache directories that are created once."""

from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from ner.io.atomic import create_atomically


def get_or_create_cache_directory(name: str, create_directory: Callable[[Path], object]) -> Path:
    """Return the cache directory `name`. If it is missing, `create_directory` must create it at the path passed."""
    directory = platformdirs.user_cache_path("plenary", ensure_exists=True) / name
    if not directory.exists():
        with filelock.FileLock(f"{directory}.lock"):
            # Another process may have created it before this one acquired the lock.
            if not directory.exists():
                with create_atomically(directory) as temporary_path:
                    create_directory(temporary_path)
    return directory
