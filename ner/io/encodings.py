"""Detection of text encodings, and the encodings that the user declares with --encoding."""

import codecs
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO, NamedTuple

from ner.errors import PlenaryError

UTF_8 = "utf-8-sig"
UTF_16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_BLOCK_SIZE = 1 << 16
_SAMPLE_SIZE = 1 << 20

_declaration: ContextVar[tuple[str | None, Mapping[str, str]]] = ContextVar("declaration", default=(None, {}))
should_warn = ContextVar("should_warn", default=True)


class Encoding(NamedTuple):
    """The codec `name` of a file. `is_guess` is true if it comes from statistical detection."""

    name: str
    is_guess: bool = False
    has_invalid_bytes: bool = False

    @property
    def warning(self) -> str | None:
        """The message that follows the file name in the log, or None for valid UTF-8."""
        if self.has_invalid_bytes:
            return "has bytes that are not UTF-8, which are read as \ufffd"
        hint = ". If that is incorrect, specify its encoding with --encoding" if self.is_guess else ""
        return None if self.name == UTF_8 else f"is not UTF-8, and is read as {self.name}{hint}"


def detect_encoding(file: BinaryIO) -> Encoding:
    """Detect the encoding of `file` from its first block and a sample of its non-ASCII blocks."""
    sample = _read_block(file)
    # chardetng does not detect UTF-16, but Windows always writes a byte-order mark.
    if sample.startswith(UTF_16_BOMS):
        return Encoding("utf-16")
    while len(sample) < _SAMPLE_SIZE and (block := _read_block(file)):
        sample += b"" if block.isascii() else block
    text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample, len(sample) < _SAMPLE_SIZE)
    valid_text = text.encode(errors="ignore").decode()
    invalid_count = len(text) - len(valid_text)
    # Text in a legacy code page rarely contains a valid multibyte UTF-8 sequence.
    multibyte_count = len(valid_text) - len(valid_text.encode("ascii", "ignore"))
    if invalid_count <= multibyte_count:
        return Encoding(UTF_8, has_invalid_bytes=invalid_count > 0)
    import chardetng_py

    return Encoding(chardetng_py.detect(sample), is_guess=True)


def _read_block(file: BinaryIO) -> bytes:
    """Read up to a newline, so that no character is split. The file's reader reports any gzip error later."""
    try:
        return file.read(_BLOCK_SIZE) + file.readline(_SAMPLE_SIZE)
    except EOFError, OSError, zlib.error:
        return b""


def validate_encoding(name: str) -> str:
    """Return `name` if it is a text encoding, and otherwise raise `PlenaryError`."""
    try:
        "a".encode(name)
    except (LookupError, UnicodeError) as error:
        raise PlenaryError(f"Unknown encoding {name}. Common values are windows-1252 and windows-1250.") from error
    return name


def get_declared_encoding(path: Path) -> str | None:
    """Return the encoding that the enclosing `declare_encoding` sets for `path`."""
    default_encoding, encodings_by_path = _declaration.get()
    return encodings_by_path.get(str(path.absolute()), default_encoding)


@contextmanager
def declare_encoding(
    name: str | None, encodings_by_path: Mapping[str, str] = {}, *, is_reported_by_caller: bool = False
) -> Iterator[None]:
    """Use `encodings_by_path` (keyed by absolute path), or else `name`, instead of a guessed encoding.

    Unless `is_reported_by_caller` is true, the first read of a file that is not UTF-8 logs a warning.
    """
    default_encoding = name and validate_encoding(name)
    with _declaration.set((default_encoding, encodings_by_path)), should_warn.set(not is_reported_by_caller):
        yield
