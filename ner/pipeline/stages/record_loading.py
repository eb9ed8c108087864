"""Load the rows of a user's files and the recordings as `RecordVersion`s, with their texts on demand."""

import datetime
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import fields
from functools import cache, lru_cache
from hashlib import md5
from itertools import batched, starmap
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from xxhash import xxh3_64_hexdigest

from ner.records import Source
from ner.sources import user_tables
from ner.sources.statements import FILE_PROPERTY, SPEECH_PROPERTY
from ner.speeches import record_versions
from ner.speeches.record_versions import MAX_COMPARED_CHARACTERS, RecordPredicate, RecordVersion, compute_fingerprint
from ner.text.normalization import compute_folded_slug

USER_ROWS = f"property = '{SPEECH_PROPERTY}' AND subject LIKE '{Source.USER_TABLE}/%'"
# Format 2 stored speakers and titles as text, and a text file's name as its title.
HASHED_COLUMNS = {
    "speakers": "if(starts_with(speakers, '#'), speakers, '#' || md5(speakers))",
    "title": f"""CASE WHEN ends_with(origin, '{user_tables.WHOLE_FILE_LOCATION}') THEN NULL
        WHEN starts_with(title, '#') THEN title ELSE '#' || md5(title) END""",
}
RECORD_COLUMNS = [field.name for field in fields(RecordVersion)]

_ROW_TEXTS_QUERY = f"""SELECT path, value ->> 'speech_id' AS name, (value ->> 'text')[:{2 * MAX_COMPARED_CHARACTERS}]
    FROM statements WHERE reading = $reading AND {USER_ROWS}
    AND ($names::text[] IS NULL OR name IN (SELECT unnest($names::text[])))"""
# DuckDB cannot spill the lists to disk, so the parameter selects a few recordings by their hashes.
_TRANSCRIBED_QUERY = """
    SELECT path, reading, file_hash, concat(recogniser, about) AS settings, about,
        flatten([segment.words FOR segment IN coalesce(given, segments, [])]) AS words
    FROM recordings LEFT JOIN (
        SELECT file_hash, recogniser, list(struct_pack(start, "end", language, words) ORDER BY start) AS segments
        FROM transcripts WHERE file_hash IN $hashes GROUP BY ALL
    ) USING (file_hash, recogniser)
    WHERE file_hash IN $hashes AND error IS NULL AND coalesce(len(segments), 0) >= len(pieces)
"""
_RECORDINGS_PER_QUERY = 100
_TEXT_FILES_QUERY = f"SELECT path, reading, file_hash FROM statements WHERE property = '{FILE_PROPERTY}'"
_RECORDING_FILES_QUERY = "SELECT path, reading, file_hash FROM recordings"
# Whisper writes a transcript in several formats at once. The most detailed one is ranked as the newest.
_FORMAT_PRECEDENCE = {".srt": 0.1, ".vtt": 0.2, ".json": 0.3}
_ROW_NUMBER = re.compile(rf"{user_tables.LOCATION_PREFIX}(?:line|row) (\d+)$")

type TextLoader = Callable[[RecordVersion], str | None]


class RecordSource(NamedTuple):
    """How deduplication reads the records of one value of the column `source`."""

    name: str
    tables: tuple[str, ...]
    # Selects `path`, `reading` and `file_hash` of every file version, including those without records.
    file_versions_query: str
    iter_new_records: Callable[[duckdb.DuckDBPyConnection], Iterator[RecordVersion]]
    create_text_loader: Callable[[duckdb.DuckDBPyConnection, list[str] | None], TextLoader]

    def create_comparator(
        self, connection: duckdb.DuckDBPyConnection, names: list[str] | None = None
    ) -> RecordPredicate:
        """Return a function that tests whether two records have similar texts. It may assume their `names`."""
        load_text = self.create_text_loader(connection, names)

        @lru_cache(1000)
        def load_normalized_text(record: RecordVersion) -> str:
            return record_versions.normalize_text(load_text(record) or "")[:MAX_COMPARED_CHARACTERS]

        def is_similar(first: RecordVersion, second: RecordVersion) -> bool:
            if first.text_hash == second.text_hash:
                return True
            first_text, second_text = load_normalized_text(first), load_normalized_text(second)
            if first_text and second_text:
                return record_versions.is_similar_text(first_text, second_text)
            # Only the hashes remain of an erased speech.
            return (first.opening, first.ending) == (second.opening, second.ending)

        return is_similar


def load_user_rows(connection: duckdb.DuckDBPyConnection, statements: str = "valid_statements") -> list[RecordVersion]:
    """Return the rows in the relation `statements` that were read after the last deduplication, in file order."""
    return sorted(_iter_user_rows(connection, statements), key=get_row_number)


def get_row_number(record: RecordVersion) -> int:
    """Return the position of `record` in its file. The partitions of a large table are stored in any order."""
    return int(match[1]) if (match := _ROW_NUMBER.search(record.origin or "")) else 0


def _iter_user_rows(
    connection: duckdb.DuckDBPyConnection, statements: str = "valid_statements"
) -> Iterator[RecordVersion]:
    query = "SELECT coalesce(max(reading), 0) FROM speech_sightings WHERE source = ?"
    [(last_version,)] = connection.execute(query, [Source.USER_TABLE]).fetchall()
    query = f"""SELECT path, reading, fetched_at, file_hash, subject, value
        FROM {statements} WHERE reading > ? AND {USER_ROWS}"""
    return starmap(_parse_user_row, iter(connection.execute(query, [last_version]).fetchone, None))


def _iter_recordings(connection: duckdb.DuckDBPyConnection) -> Iterator[RecordVersion]:
    """A recording is compared by its words, so it is loaded only once all its segments are transcribed."""
    is_new = f"ANTI JOIN (FROM speech_sightings WHERE source = '{Source.RECORDING}') USING (path, reading)"
    file_hashes = connection.execute(f"SELECT DISTINCT file_hash FROM recordings {is_new} ORDER BY 1").fetchall()
    for batch in batched((file_hash for (file_hash,) in file_hashes), _RECORDINGS_PER_QUERY, strict=False):
        connection.execute(f"FROM ({_TRANSCRIBED_QUERY}) {is_new} WHERE len(words) > 0", {"hashes": list(batch)})
        yield from starmap(_parse_recording, iter(connection.fetchone, None))


def _create_row_text_loader(connection: duckdb.DuckDBPyConnection, names: list[str] | None) -> TextLoader:
    @cache
    def load_texts(file_version: int) -> dict[tuple[str, str], str]:
        rows = iter(connection.execute(_ROW_TEXTS_QUERY, {"reading": file_version, "names": names}).fetchone, None)
        return {(path, name): text for path, name, text in rows}

    return lambda record: load_texts(record.reading).get((record.path, record.name))


def _create_transcript_loader(connection: duckdb.DuckDBPyConnection, _: object) -> TextLoader:
    query = f"""SELECT array_to_string([word.text FOR word IN words], ' ') FROM ({_TRANSCRIBED_QUERY})
        WHERE path = $path AND reading = $reading"""

    def load_text(record: RecordVersion) -> str:
        parameters = {"path": record.path, "reading": record.reading, "hashes": [record.origin]}
        return str(connection.execute(query, parameters).fetchall()[0][0])

    return load_text


def _parse_user_row(
    path: str, file_version: int, modified_at: float, file_hash: str, subject: str, value: str
) -> RecordVersion:
    speech = json.loads(value)
    speech_id, _ = speech.pop("speech_id"), speech.pop("edition")
    speakers = " ".join(compute_folded_slug(name or speaker_id) for speaker_id, name in speech.get("speakers", ()))
    language = speech_id.rpartition("@")[2]
    return RecordVersion(
        path,
        file_version,
        modified_at,
        speech_id,
        file_hash + subject if subject.startswith(user_tables.LOCATION_PREFIX) else None,
        user_tables.extract_user_id(speech_id, path),
        speech.get("date") and datetime.date.fromisoformat(speech["date"]),
        _hash_value(speakers),
        # A text file's title is its name, which a copy does not share.
        None if subject.endswith(user_tables.WHOLE_FILE_LOCATION) else _hash_value(speech.get("agenda_title")),
        None if language == "und" else language,
        xxh3_64_hexdigest(json.dumps(speech).encode()),
        *compute_fingerprint(speech["text"]),
    )


def _parse_recording(
    path: str, file_version: int, file_hash: str, settings: str, metadata: str, words: list[dict[str, Any]]
) -> RecordVersion:
    date = json.loads(metadata)[0]
    text_hash, opening, ending, word_count = compute_fingerprint(" ".join(word["text"] for word in words))
    return RecordVersion(
        path=path,
        reading=file_version,
        modified_at=file_version + _FORMAT_PRECEDENCE.get(Path(path).suffix, 0),
        name=f"{Path(path).stem}-{file_hash[-8:]}",
        origin=file_hash,
        own_id=None,
        date=date and datetime.date.fromisoformat(date),
        speakers=None,
        title=None,
        language=None,
        facts_hash=xxh3_64_hexdigest(f"{file_hash} {settings}".encode()),
        # Two short clips may have the same words, but not at the same times.
        text_hash=xxh3_64_hexdigest(f"{text_hash} {words[0]['start']:.1f} {words[-1]['end']:.1f}".encode()),
        opening=opening,
        ending=ending,
        word_count=word_count,
    )


@lru_cache(10_000)
def _hash_value(value: str | None) -> str | None:
    """Equals the expressions in `HASHED_COLUMNS`."""
    return f"#{md5(value.encode(), usedforsecurity=False).hexdigest()}" if value else None


USER_FILES = RecordSource(Source.USER_TABLE, (), _TEXT_FILES_QUERY, _iter_user_rows, _create_row_text_loader)
RECORDINGS = RecordSource(
    Source.RECORDING, ("recordings", "transcripts"), _RECORDING_FILES_QUERY, _iter_recordings, _create_transcript_loader
)
