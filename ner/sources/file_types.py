"""File type detection that `plenary run`, `plenary tag` and training share."""

from enum import Enum, auto
from pathlib import Path

from ner.io import documents
from ner.io.files import get_format_suffix
from ner.sources import recordings, transcripts


class FileType(Enum):
    """A type of input file. `REPORT` is a verbatim report in XML, and `JSON` has one document per line."""

    RECORDING = auto()
    TRANSCRIPT = auto()
    REPORT = auto()
    TURTLE = auto()
    JSON = auto()


SUFFIXES_BY_TYPE = {
    FileType.RECORDING: recordings.SUFFIXES,
    FileType.REPORT: (".xml",),
    FileType.TURTLE: (".ttl", ".nt", ".turtle", ".n3"),
    FileType.JSON: documents.JSON_SUFFIXES,
}


def detect_file_type(path: Path, *candidates: FileType) -> FileType | None:
    """Return the first of `candidates` that `path` matches, or None. Only the test for `TRANSCRIPT` opens the file."""
    for file_type in candidates:
        is_transcript = file_type is FileType.TRANSCRIPT and path.is_file() and transcripts.is_transcript(path)
        if is_transcript or get_format_suffix(path) in SUFFIXES_BY_TYPE.get(file_type, ()):
            return file_type
    return None
