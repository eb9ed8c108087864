"""The user-facing exception, and redaction of credentials in messages."""

import re
from collections.abc import Sequence

_AZURE_CONTAINER = r"[\w$-]+@\w+\.(?:dfs|blob)\.core\.windows\.net"
# `Path` collapses the two slashes of a URL into one, and a password may contain any character.
_USERINFO_PATTERN = re.compile(rf"(?<=\w\w:/)(/?)(?!{_AZURE_CONTAINER})(?:[^\s/?]*|[^\s/@:]*:(?!\d+[/?])\S*)@")
_URL_PATTERN = re.compile(r"(?<=\w\w:/)\S+")
_QUERY_PATTERN = re.compile(r"(\?|#(?=.*=)).+?(?=[.,:'\")]*$)")
# Libraries also report the path and query of a request without its scheme and host.
_REQUEST_TARGET_PATTERN = re.compile(r"(?<![^\s'\"])/[^\s?]*\?\S+=\S+")


def redact_secrets(text: str) -> str:
    """Return `text` with the user name, password and query of every URL replaced by asterisks."""

    def redact_query(match: re.Match[str]) -> str:
        return _QUERY_PATTERN.sub(r"\1***", match[0], count=1)

    text = _URL_PATTERN.sub(redact_query, _USERINFO_PATTERN.sub(r"\1***@", text))
    return _REQUEST_TARGET_PATTERN.sub(redact_query, text)


class PlenaryError(Exception):
    """An error that the user can fix. `message` names the cause, and is printed without a traceback."""

    def __init__(self, message: str = "") -> None:
        super().__init__(redact_secrets(message))


def summarize_items(items: Sequence[str], max_count: int = 10) -> str:
    """Join the first `max_count` of `items` for a message, and append the remaining count."""
    return ", ".join(items[:max_count]) + (f" and {len(items) - max_count:,} more" if len(items) > max_count else "")
