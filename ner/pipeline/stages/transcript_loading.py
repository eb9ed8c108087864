"""Load the current recordings with their stored transcripts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import repeat
from operator import itemgetter

import pyarrow as pa
from pyspark import RDD

from ner.pipeline.spark import arrow_rdd
from ner.pipeline.spark.rows import Row, compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages.speech_writer import REMOVAL_HASHES_QUERY
from ner.records import Alternative, Source, TranscriptSegment, Word
from ner.sources import transcripts
from ner.transcripts.speaker_identification import label_speaker_turns
from ner.transcripts.turn_segmentation import split_at_speaker_changes
from ner.warehouse.schema import TRANSCRIPTS

# The tables that the plans of the stages for recordings read.
RECORDING_TABLES = ("progress", "speeches", "removed_speeches", "input_files", "repeated_passages")
CURRENT_RECORDINGS_QUERY = f"""
    SELECT speech_id AS unit, path, reading, date, origin, facts_hash, removal_hash
    FROM current_records LEFT JOIN ({REMOVAL_HASHES_QUERY}) ON unit = speech_id
    WHERE source = '{Source.RECORDING}' AND speech_id NOT IN (SELECT edition FROM removed_speeches WHERE is_whole)
        -- Excludes a file that was classified as a transcript, and later as a table of speeches.
        AND origin NOT IN (SELECT file_hash FROM input_files WHERE kind = 'table')
"""
_TASKS_QUERY = """CREATE TEMP TABLE tasks AS
    SELECT unit AS edition, path, reading, file_hash, recogniser, row_number() OVER () % ? AS task
    FROM units JOIN recordings USING (path, reading)"""
_KEY_COLUMNS = {
    "recordings": "path, reading, edition",
    "transcripts": "file_hash, recogniser",
    "speaker_turns": "file_hash",
}


def read_recordings(store: SparkStore, units: pa.Table) -> RDD[Row]:
    """Return a row for each of `units`, which are rows of `CURRENT_RECORDINGS_QUERY`."""
    warehouse, context, sources = store.warehouse, store.context, []
    task_count = min(len(units) or 1, compute_task_count(store.context))
    with warehouse.connect_to_current_tables("recordings") as connection:
        connection.register("units", units).execute(_TASKS_QUERY, [task_count])
        for name, columns in _KEY_COLUMNS.items():
            keys = connection.sql(f"SELECT DISTINCT {columns}, task FROM tasks").to_arrow_table()
            sources.append(arrow_rdd.read_matching_rows(context, name, warehouse.list_files(name), keys))
    return arrow_rdd.group_by_task(task_count, *sources).flatMap(lambda tables: _join_transcripts(*tables))


def _join_transcripts(recordings: list[pa.Table], segments: list[pa.Table], turns: list[pa.Table]) -> Iterator[Row]:
    latest_turns = {row["file_hash"]: row for row in sorted(arrow_rdd.iter_rows(turns), key=itemgetter("version"))}
    all_segments = pa.concat_tables([TRANSCRIPTS.empty_table(), *segments])
    indexes_by_key = defaultdict(list)
    for index, key in enumerate(all_segments.select(["file_hash", "recogniser", "start"]).to_pylist()):
        indexes_by_key[tuple(key.values())].append(index)
    for row in arrow_rdd.iter_rows(recordings):
        # An earlier version of voice activity detection may have split the same file at other times.
        keys = {(row["file_hash"], row["recogniser"], piece["start"]) for piece in row["pieces"] or ()}
        indexes = sorted(index for key in keys for index in indexes_by_key[key])
        current_segments = arrow_rdd.iter_rows(all_segments.slice(index, 1) for index in indexes)
        yield {name: row[name] for name in ("edition", "path", "about", "speakers")} | {
            "uri": f"{Source.RECORDING}:{row['file_hash']}",
            "recogniser": row["recogniser"] if row["column"] is None else transcripts.RECOGNISER_PREFIX + row["column"],
            "segments": row["given"] or sorted(current_segments, key=itemgetter("start", "end")),
            "turns": latest_turns.get(row["file_hash"], {}).get("turns"),
        }


def build_segments(recording: Row, steps: Sequence[str] = ()) -> list[TranscriptSegment]:
    """Return the segments of a row of `read_recordings`, split by voice if `steps` has "speakers"."""
    segments = map(_parse_segment, recording["segments"], recording["speakers"] or repeat(None), strict=False)
    turns = (recording["turns"] or ()) if "speakers" in steps else ()
    labelled_turns = label_speaker_turns((turn["start"], turn["voice"]) for turn in turns)
    return list(split_at_speaker_changes(segments, labelled_turns))


def _parse_segment(row: Row, speaker: str | None) -> TranscriptSegment:
    words, confidences = tuple(Word(**fields) for fields in row["words"]), tuple(row.get("confidences") or ())
    alternatives = tuple(Alternative(**fields) for fields in row.get("alternatives") or ())
    return TranscriptSegment(row["start"], row["end"], row["language"], words, speaker, confidences, alternatives)
