"""The directory in which `plenary update` stores responses. Files with other names there belong to the user."""

import datetime
import glob
import time
from dataclasses import dataclass
from pathlib import Path

from ner.io.atomic import open_atomic_writer
from ner.io.paths import expand_glob

_DIGIT_GLOB = "[0-9]"
_DATE_GLOB = f"{_DIGIT_GLOB * 4}-{_DIGIT_GLOB * 2}-{_DIGIT_GLOB * 2}"
_TIME_GLOB = f"{_DIGIT_GLOB * 10}.{_DIGIT_GLOB * 6}"
_ENTITY_GLOBS = [f"{name}/{_DIGIT_GLOB}*.{_TIME_GLOB}.jsonld" for name in ("meetings", "meps", "corporate-bodies")]
_SITTING_SUFFIXES = {"speeches": "jsonld", "agenda": "jsonld", "CRE": "xml"}
_SITTING_GLOBS = [f"{_DATE_GLOB}/{name}-*.{_TIME_GLOB}.{suffix}" for name, suffix in _SITTING_SUFFIXES.items()]


@dataclass(frozen=True)
class ResponseStore:
    """Timestamped response files under `directory`."""

    directory: Path

    def list_glob_patterns(self) -> list[str]:
        """Return glob patterns that cover all stored responses. Each matches at least one file."""
        return list(filter(expand_glob, map(self._qualify_pattern, _ENTITY_GLOBS + _SITTING_GLOBS)))

    def find_latest_response(self, name: str, suffix: str = "jsonld") -> Path | None:
        return max(expand_glob(self._qualify_pattern(f"{name}.{_TIME_GLOB}.{suffix}")), default=None)

    def list_responses(self, date: datetime.date) -> list[Path]:
        patterns = (pattern.replace(_DATE_GLOB, str(date), 1) for pattern in _SITTING_GLOBS)
        return [path for pattern in patterns for path in expand_glob(self._qualify_pattern(pattern))]

    def save_response(self, name: str, body: bytes, suffix: str = "jsonld", *, is_forced: bool = False) -> Path:
        """Write `body` to a new file for `name`, unless it equals the latest one and `is_forced` is false."""
        latest_path = None if is_forced else self.find_latest_response(name, suffix)
        if latest_path and latest_path.read_bytes() == body:
            return latest_path
        path = self.directory / f"{name}.{time.time():.6f}.{suffix}"
        with open_atomic_writer(path) as file:
            file.write(body)
        return path

    def _qualify_pattern(self, pattern: str) -> str:
        return f"{glob.escape(str(self.directory))}/{pattern}"
