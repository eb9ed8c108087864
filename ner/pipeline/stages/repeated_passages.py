"""Maintain `repeated_passages`, the passages of recordings that a written record also has.

The unit is a date with written speeches. It is compared with the recordings of that date and with the undated ones.
"""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from ner.pipeline.spark import arrow_rdd
from ner.pipeline.spark.rows import Row, compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages.transcript_loading import (
    CURRENT_RECORDINGS_QUERY,
    RECORDING_TABLES,
    build_segments,
    read_recordings,
)
from ner.records import Source
from ner.speeches.debates import get_speaking_order
from ner.staging.file_versions import connect_with_version_views
from ner.transcripts.postprocessing import POSTPROCESSING_VERSION
from ner.transcripts.record_matching import RecordingIndex, WrittenRecord
from ner.transcripts.turn_segmentation import collect_words
from ner.warehouse import progress, writer
from ner.warehouse.databases import create_database
from ner.warehouse.schema import REPEATED_PASSAGES

_STAGE = "repeated_passages"
_IS_SPOKEN_RECORD = f"source <> '{Source.RECORDING}' AND delivery IS DISTINCT FROM 'written'"
_SPEECH_COLUMNS = ("date", "source", "delivery", "intervention_id", "is_primary", "text")
_DATES_QUERY = f"""
    WITH recording_dates AS (
        SELECT date, bit_xor(md5_number_lower(concat(unit, facts_hash, removal_hash))) AS recordings_hash
        FROM ({CURRENT_RECORDINGS_QUERY}) GROUP BY date
    ), written_dates AS (
        SELECT date, bit_xor(md5_number_lower(concat(speech_id, text_hash))) AS speeches_hash
        FROM speeches WHERE {_IS_SPOKEN_RECORD} AND date IS NOT NULL GROUP BY date
    )
    SELECT written.date::text AS unit, written.date, '{POSTPROCESSING_VERSION}' AS tools_hash,
        md5(concat(speeches_hash, bit_xor(recordings_hash)))[:16] AS content_hash
    FROM written_dates written JOIN recording_dates recorded ON recorded.date = written.date OR recorded.date IS NULL
    GROUP BY written.date, speeches_hash
"""
_RECORDINGS_QUERY = f"FROM ({CURRENT_RECORDINGS_QUERY}) WHERE date IS NULL OR date IN (SELECT date FROM pending_dates)"
# A date with a removed speech keeps its passages, or the recording of that speech would count in its place.
_STALE_DATES_QUERY = f"""
    SELECT unit::date AS date FROM stale_keys
    EXCEPT SELECT date FROM removed_speeches SEMI JOIN pending_dates USING (date) WHERE source <> '{Source.RECORDING}'
"""

# The index of each recording by its date and edition.
type _Indexes = dict[datetime.date | None, dict[str, RecordingIndex]]


def update_repeated_passages(store: SparkStore, run_id: str) -> None:
    """Compare the dates whose written speeches or recordings have changed, and record them under `run_id`."""
    warehouse, output_query = store.warehouse, "SELECT date::text FROM repeated_passages"
    with connect_with_version_views(warehouse, *RECORDING_TABLES) as connection:
        if not (plan := progress.build_stage_plan(connection, _STAGE, _DATES_QUERY, {}, output_query=output_query)):
            return
        recordings = connection.register("pending_dates", plan.pending_units).sql(_RECORDINGS_QUERY).to_arrow_table()
        stale_dates = connection.register("stale_keys", plan.stale_output_keys).sql(_STALE_DATES_QUERY).to_arrow_table()
    progress.delete_stale_progress(warehouse, plan)
    passages = _find_passages(store, plan.pending_units["date"], recordings) if len(plan.pending_units) else None
    writer.delete_rows(warehouse, "repeated_passages", stale_dates, replacement_rows=passages)
    progress.record_progress(warehouse, run_id, **{_STAGE: plan.pending_units})


def _find_passages(store: SparkStore, dates: pa.ChunkedArray, recordings: pa.Table) -> pa.Table:
    broadcast = store.context.broadcast(_index_recordings(store, recordings))
    paths = store.warehouse.list_files_in_range("speeches", "date", pc.min(dates).as_py(), pc.max(dates).as_py())
    task_count = min(len(dates), compute_task_count(store.context))
    keys = pa.table({"date": dates, "task": [index % task_count for index in range(len(dates))]})
    speeches = arrow_rdd.read_matching_rows(store.context, "speeches", paths, keys, _SPEECH_COLUMNS)

    def compare_dates(sources: list[list[pa.Table]]) -> Iterator[Row]:
        with create_database() as connection:
            rows = connection.from_arrow(pa.concat_tables(sources[0])).filter(_IS_SPOKEN_RECORD).to_arrow_table()
        for date in rows["date"].unique().to_pylist():
            record = WrittenRecord(_group_versions(rows.filter(pc.field("date") == date)))
            for edition, index in (broadcast.value[date] | broadcast.value[None]).items():
                for start, end in record.find_repeated_passages(index):
                    yield {"edition": edition, "date": date, "start_seconds": start, "end_seconds": end}

    passages = arrow_rdd.group_by_task(task_count, speeches).flatMap(compare_dates).collect()
    return pa.Table.from_pylist(passages, REPEATED_PASSAGES)


def _index_recordings(store: SparkStore, recordings: pa.Table) -> _Indexes:
    dates = dict(zip(recordings["unit"].to_pylist(), recordings["date"].to_pylist(), strict=True))
    indexes: _Indexes = defaultdict(dict)

    def index_recording(row: Row) -> tuple[str, RecordingIndex]:
        return row["edition"], RecordingIndex.from_words(collect_words(build_segments(row)))

    for edition, index in read_recordings(store, recordings).map(index_recording).collect():
        indexes[dates[edition]][edition] = index
    return indexes


def _group_versions(speeches: pa.Table) -> list[Sequence[str]]:
    """Return the texts of each intervention in speaking order. Those of a source that does not count come last."""
    texts, primary_ids = defaultdict(list), set(speeches.filter(pc.field("is_primary"))["intervention_id"].to_pylist())
    for row in speeches.to_pylist():
        texts[row["intervention_id"]].append(row["text"])
    ids = sorted(texts, key=lambda id_: (id_ not in primary_ids, get_speaking_order(id_)))
    return [sorted(texts[id_]) for id_ in ids]
