"""Reader for external transcripts: subtitles, Whisper's JSON, or a table of timed segments."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from statistics import median_high

from ner.errors import PlenaryError
from ner.io.files import get_format_suffix, read_file_head
from ner.io.tables import Table, normalize_column_name
from ner.records import TranscriptSegment, Word
from ner.sources import subtitles, whisper_json
from ner.sources.cells import drop_missing_cells, find_column
from ner.sources.fields import FIELD_HEADERS
from ner.sources.recordings import parse_timestamp
from ner.sources.subtitles import Cue

SUFFIXES = (".csv", ".tsv")
# The recogniser id of an external transcript is this prefix and the name of its text column.
RECOGNISER_PREFIX = "column:"
_START_COLUMNS = ("startseconds", "start", "starttime", "startms")
_END_COLUMNS = ("endseconds", "end", "endtime", "endms")
_SPEAKER_COLUMNS = ("speakername", "speaker", "speakerlabel", "speakerid")
_TEXT_COLUMN_PATTERN = re.compile("text|transcript")
# A larger median duration per word is implausible in seconds, and a smaller one is implausible in milliseconds.
_MAX_SECONDS_PER_WORD = 30


def is_transcript(path: Path) -> bool:
    """Return whether the file at `path` is a transcript in any supported format."""
    return is_non_tabular_transcript(path) or (get_format_suffix(path) in SUFFIXES and bool(find_table(path)))


def is_non_tabular_transcript(path: Path) -> bool:
    if get_format_suffix(path) in subtitles.SUFFIXES or subtitles.SIGNATURE_PATTERN.match(read_file_head(path)):
        return True
    return whisper_json.is_transcript(path)


def find_table(path: Path, column: str | None = None) -> Table | None:
    """Return the table of timed segments at `path`, if any. `column` is the text column that the user specified."""

    def is_header(columns: list[str]) -> bool:
        is_timed = find_column(columns, _START_COLUMNS) and find_column(columns, _END_COLUMNS)
        if not is_timed or not (column or any(map(_TEXT_COLUMN_PATTERN.search, columns))):
            return False
        # A speech table may have start and end times too, but a recogniser outputs no metadata other than a speaker.
        fields = {field for field, names in FIELD_HEADERS.items() if find_column(columns, names)}
        has_metadata = not fields.isdisjoint(("date", "title", "role", "group", "party", "country"))
        is_speech_table = has_metadata or ("starttime" in columns and "speaker" in fields)
        return "startseconds" in columns or not is_speech_table

    return Table.from_file(path, is_header)


def format_recogniser_id(column: str | None, encoding: str | None) -> str:
    """Return a recogniser id that contains `column` and `encoding`, so that changing either causes a new read."""
    return RECOGNISER_PREFIX + (column or "") + (f"\n{encoding}" if encoding else "")


def parse_recogniser_id(recogniser_id: str) -> tuple[str | None, str | None]:
    """Return the column and the encoding in `recogniser_id`."""
    column, _, encoding = recogniser_id.removeprefix(RECOGNISER_PREFIX).partition("\n")
    return column or None, encoding or None


def read_transcript(path: Path, column: str | None = None) -> dict[str, list[TranscriptSegment]]:
    """Return the segments at `path` by header: for `column`, or else for each column named like a text column."""
    if whisper_json.is_transcript(path):
        return {"text": sorted(whisper_json.read_segments(path), key=lambda segment: segment.start)}
    if is_non_tabular_transcript(path):
        return {"text": list(_build_segments(subtitles.read_cues(path)))}
    table = find_table(path, column)
    if table is None:
        raise PlenaryError(f"{path} requires a header with the columns start_seconds, end_seconds and text.")
    columns = [normalize_column_name(column)] if column else list(filter(_TEXT_COLUMN_PATTERN.search, table.columns))
    if columns[0] not in table.columns:
        raise PlenaryError(f"{path} has no column {column}.")
    cues_by_header = {table.headers_by_column[name]: list(_read_table_cues(table, name)) for name in columns}
    longest_cues = max(cues_by_header.values(), key=lambda cues: sum(len(cue.text.split()) for cue in cues))
    is_in_milliseconds = _is_in_milliseconds(table, longest_cues)
    return {header: list(_build_segments(cues, is_in_milliseconds)) for header, cues in cues_by_header.items()}


def _read_table_cues(table: Table, text_column: str) -> Iterator[Cue]:
    time_columns = find_column(table.columns, _START_COLUMNS), find_column(table.columns, _END_COLUMNS)
    speaker_column = find_column(table.columns, _SPEAKER_COLUMNS)
    for line_number, row in table.read_rows():
        location, cells = f"{table.path}, line {line_number}", drop_missing_cells(row)
        try:
            start, end = (parse_timestamp(row[column]) for column in time_columns)
        except ValueError as error:
            raise PlenaryError(f"{location}: expected start and end times, in seconds or as h:mm:ss.") from error
        if end < start:
            raise PlenaryError(f"{location}: the end time {end} is before the start time {start}.")
        yield Cue(start, end, cells.get(text_column, ""), cells.get(speaker_column) if speaker_column else None)


def _is_in_milliseconds(table: Table, cues: list[Cue]) -> bool:
    """Use the header or else the duration per word: Whisper's TSV has milliseconds under "start" and "end"."""
    if column := find_column(table.columns, ("startseconds", "startms")):
        return column == "startms"
    durations = [(cue.end - cue.start) / len(cue.text.split()) for cue in cues if cue.text]
    return median_high(durations or [0]) > _MAX_SECONDS_PER_WORD and all(cue.end % 1 == 0 for cue in cues)


def _build_segments(cues: Iterable[Cue], is_in_milliseconds: bool = False) -> Iterator[TranscriptSegment]:
    """Cues have no word timestamps, so every word gets the time range of its cue."""
    for start, end, text, speaker in sorted(cues, key=lambda cue: cue.start):
        if is_in_milliseconds:
            start, end = round(start * 0.001, 3), round(end * 0.001, 3)
        yield TranscriptSegment(start, end, None, tuple(Word(word, start, end) for word in text.split()), speaker)
