"""Read the metadata of a recording (date, title and speaker turns) from a manifest and from sidecar files."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.dates import DateFormat, find_iso_date, parse_date
from ner.io.files import open_text
from ner.io.tables import Table, normalize_cell
from ner.sources.cells import find_column

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".mp4", ".mov", ".mkv", ".webm", ".aac", ".wma")
_TURN_SUFFIXES = (".rttm", ".turns.txt", ".turns.csv", ".turns.tsv", ".turns.xlsx")
_SPEAKER_NAME_SUFFIXES = (".speakers.csv", ".speakers.tsv", ".speakers.txt", ".speakers.xlsx")
# A sidecar file describes the recording of the same name in its directory.
SIDECAR_SUFFIXES = (*_TURN_SUFFIXES, *_SPEAKER_NAME_SUFFIXES)
MAX_TIMESTAMP_SECONDS = 1e9

_TIME_REGEX = r"(?:\d+:){0,2}\d+(?:\.\d+)?"
_TIME_CELL_PATTERN = re.compile(rf"\[?({_TIME_REGEX}(?:[eE][-+]?\d\d?)?)\]?")
_TURN_PATTERN = re.compile(
    rf'[\["]?(?P<start>{_TIME_REGEX})[\]"]?(?:[\s,;|"–>-]+{_TIME_REGEX}[\]"]?)?'
    r'(?P<separator>[\s,;|"–:-]+)(?P<cells>[^\s\d,;|"–:-].*?)[\s,;|"]*'
)
_DECIMAL_COMMA_PATTERN = re.compile(r"(?<=\d),(?=\d+[;\t])")
_START_COLUMNS = ("start", "starttime", "startseconds", "begin", "from", "time", "timestamp")
_SPEAKER_COLUMNS = ("speakername", "speaker", "name")
_FILE_COLUMNS = ("file", "filename", "path", "recording")


class Turn(NamedTuple):
    """A speaker turn, which lasts from `start` (in seconds) until the start of the next turn."""

    start: float
    speaker: str


class RecordingMetadata(NamedTuple):
    """The metadata of one recording. `speaker_names` pairs speaker labels with the names that the user assigned."""

    date: datetime.date | None
    title: str
    turns: tuple[Turn, ...]
    speaker_names: tuple[tuple[str, str], ...] = ()


class RecordingManifest:
    """The table at `path` with the columns file, date and title. `file` is a name, or a path relative to the table."""

    def __init__(self, path: Path) -> None:
        self._entries: dict[Path | str, tuple[datetime.date | None, str]] = {}
        table = _find_table(path, _FILE_COLUMNS, ("date", "title"))
        if table is None:
            raise PlenaryError(f"{path} requires a header with the columns file, and date or title.")
        date_cells = ((row.get("date", ""), "") for _, row in table.read_rows())
        date_format = DateFormat.from_cells(date_cells, table.source_program)
        for line_number, row in table.read_rows():
            name, location = row[find_column(row, _FILE_COLUMNS)].replace("\\", "/"), f"{path}, line {line_number}"
            key = (path.parent / name).resolve() if "/" in name else name
            entry = parse_date(row.get("date", ""), location, date_format), row.get("title", "")
            if self._entries.setdefault(key, entry) != entry:
                raise PlenaryError(f"{location}: {name} is listed twice, with different dates or titles.")

    def find_date_and_title(self, path: Path) -> tuple[datetime.date | None, str] | None:
        return next((self._entries[key] for key in _get_manifest_keys(path) if key in self._entries), None)

    def find_unmatched_entries(self, paths: list[Path]) -> list[str]:
        input_keys = {key for path in paths for key in _get_manifest_keys(path)}
        return [str(key) for key in self._entries if key not in input_keys]


def _get_manifest_keys(path: Path) -> tuple[Path | str, ...]:
    return path.resolve(), path.name, path.stem


def _find_table(path: Path, *alternatives: tuple[str, ...]) -> Table | None:
    """Return the table at `path` if its header has one column from each tuple in `alternatives`."""
    return Table.from_file(path, lambda columns: all(find_column(columns, names) for names in alternatives))


def read_recording_metadata(
    path: Path, date: datetime.date | None = None, title: str | None = None
) -> RecordingMetadata:
    """Read the sidecar files of the recording at `path`. `date` and `title` default to values from its file name."""
    turns_path, names_path = _find_sidecar(path, _TURN_SUFFIXES), _find_sidecar(path, _SPEAKER_NAME_SUFFIXES)
    turns = tuple(sorted(_read_turns(turns_path))) if turns_path else ()
    speaker_names = _read_speaker_names(names_path) if names_path else ()
    return RecordingMetadata(date or find_iso_date(path.stem), title or path.stem, turns, speaker_names)


def parse_timestamp(timestamp: str) -> float:
    """Convert `timestamp` (seconds, mm:ss or hh:mm:ss) to seconds. Raise ValueError if it is invalid."""
    parts = [float(part) for part in timestamp.replace(",", ".").split(":")]
    if not all(0 <= part < MAX_TIMESTAMP_SECONDS for part in parts):
        raise ValueError(timestamp)
    return float(sum(part * 60**exponent for exponent, part in enumerate(reversed(parts))))


def _find_sidecar(path: Path, suffixes: tuple[str, ...]) -> Path | None:
    candidates = (path.with_name(name + suffix) for suffix in suffixes for name in (path.stem, path.name))
    return next((candidate for candidate in candidates if candidate.exists()), None)


def _read_speaker_names(path: Path) -> tuple[tuple[str, str], ...]:
    table = Table.from_file(path, {"speaker", "name"}.issubset)
    if table is None:
        raise PlenaryError(f"{path} requires a header with the columns speaker and name, above rows such as 2,Ann Lee.")
    return tuple((row["speaker"], row["name"]) for _, row in table.read_rows() if row["name"])


def _read_turns(path: Path) -> Iterator[Turn]:
    if table := _find_table(path, _START_COLUMNS, _SPEAKER_COLUMNS):
        for number, row in table.read_rows():
            match = _TIME_CELL_PATTERN.fullmatch(row[find_column(row, _START_COLUMNS)].replace(",", "."))
            speaker = row[find_column(row, _SPEAKER_COLUMNS)]
            if not match or not speaker:
                raise PlenaryError(f"{path}, line {number}: expected a time and a speaker, as in 0:12:30,Ann Lee.")
            yield Turn(parse_timestamp(match[1]), speaker)
        return
    with open_text(path) as file:
        lines = [(number, line.strip()) for number, line in enumerate(file, 1) if line.strip(" \t\n,;")]
    for index, (number, line) in enumerate(lines):
        if path.suffix == ".rttm":
            fields = line.split()
            if fields[0] != "SPEAKER":
                continue
            if len(fields) < 8 or not re.fullmatch(_TIME_REGEX, fields[3]):
                raise PlenaryError(f"{path}, line {number}: expected RTTM's start in field 4 and speaker in field 8.")
            yield Turn(float(fields[3]), fields[7])
        elif match := _TURN_PATTERN.fullmatch(_DECIMAL_COMMA_PATTERN.sub(".", line)):
            yield Turn(parse_timestamp(match["start"]), _extract_first_cell(match["cells"], match["separator"]))
        # Only a first line without digits is accepted as a header.
        elif index > 0 or re.search(r"\d", line):
            raise PlenaryError(f"{path}, line {number}: expected a time and a speaker, as in 0:12:30 Ann Lee.")


def _extract_first_cell(cells: str, separator: str) -> str:
    """A comma, dash or double space ends the cell only if it also occurs in the `separator` before the cell."""
    delimiters = [delimiter for delimiter in (",", " - ", " – ", "  ") if delimiter in separator]
    terminators = ['"'] if separator.endswith('"') else ["\t", ";", r"\|", *delimiters[:1]]
    return normalize_cell(re.split("|".join(terminators), cells)[0])
