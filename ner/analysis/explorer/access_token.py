"""The access token that denies other users of the machine access to the explorer."""

import html
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from ner.errors import PlenaryError

_TOKEN_BYTES = 24


def load_or_create_token() -> str:
    """Return the stored token, so that bookmarks survive a restart. Replace one that other users could have read."""
    path = platformdirs.user_state_path("plenary") / "explorer-token"
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with filelock.FileLock(f"{path}.lock"):
            is_complete = path.exists() and path.stat().st_size == 2 * _TOKEN_BYTES
            if not is_complete or path.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
                path.unlink(missing_ok=True)
                path.touch(mode=0o600, exist_ok=False)
                path.write_text(secrets.token_hex(_TOKEN_BYTES), encoding="ascii")
            return path.read_text(encoding="ascii")
    except OSError as error:
        raise PlenaryError(
            f"Cannot store the token in {path}: {error.strerror}. Set XDG_STATE_HOME to a writable directory."
        ) from error


@contextmanager
def create_redirect_file(url: str) -> Iterator[str]:
    """Yield the URI of a private page that redirects to `url`. A browser's command line is visible to all users."""
    with tempfile.TemporaryDirectory(prefix="plenary-") as directory:
        path = Path(directory, "explorer.html")
        path.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(url)}">', encoding="utf-8")
        yield path.as_uri()
