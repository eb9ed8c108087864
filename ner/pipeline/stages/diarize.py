"""Speaker diarization in the transcribe stage, which writes `speaker_turns`.

Each task clusters a chunk of a few minutes, and the driver merges the chunks. Speaker embeddings are never stored.
"""

from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

import pyarrow as pa

from ner.asr.audio_decoding import read_sample_ranges
from ner.asr.diarization import DIARIZATION_VERSION
from ner.asr.diarization.clustering import CHUNK_SECONDS, ChunkClusters, cluster_chunk, merge_chunk_turns
from ner.asr.diarization.embedding import embed_windows
from ner.asr.segmentation import AudioSegment
from ner.io.paths import parse_path
from ner.pipeline.spark import commit_batches
from ner.pipeline.spark.rows import Row, compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.warehouse import writer
from ner.warehouse.schema import SPEAKER_TURNS

_INITIAL_BATCH_SECONDS_PER_CORE = 7200
_UNDIARIZED_QUERY = """
    SELECT DISTINCT ON (file_hash) path, file_hash, track, pieces,
        list_sum([segment."end" - segment.start FOR segment IN pieces]) AS seconds
    FROM recordings ANTI JOIN (FROM speaker_turns WHERE version = ?) USING (file_hash)
    -- A recording with speaker turns from the user needs no diarization.
    WHERE reading = ? AND len(pieces) > 0 AND json_array_length(about, '$[2]') = 0 ORDER BY path
"""


def diarize_recordings(store: SparkStore, file_version: int) -> None:
    """Store the speaker turns of the recordings of `file_version` that have none."""
    with store.warehouse.connect_to_current_tables("recordings", "speaker_turns") as connection:
        pending = connection.sql(_UNDIARIZED_QUERY, params=[DIARIZATION_VERSION, file_version]).to_arrow_table()
    if not len(pending):
        return
    initial_seconds = _INITIAL_BATCH_SECONDS_PER_CORE * store.core_count
    for batch in commit_batches.iter_commit_batches(pending, "seconds", initial_seconds):
        chunks = [
            file | {"pieces": list(segments)}
            for file in batch.to_pylist()
            for _, segments in groupby(file["pieces"], lambda segment: segment["start"] // CHUNK_SECONDS)
        ]
        task_count = min(len(chunks), compute_task_count(store.context))
        clusters = store.context.parallelize(chunks, task_count).map(_cluster_chunk).collect()
        groups = groupby(zip(chunks, clusters, strict=True), lambda pair: pair[0]["file_hash"])
        rows = [_merge_chunks(file_hash, map(itemgetter(1), group)) for file_hash, group in groups]
        writer.append_rows(store.warehouse, "speaker_turns", pa.Table.from_pylist(rows, SPEAKER_TURNS))


def _cluster_chunk(chunk: Row) -> ChunkClusters:
    ranges = [(segment["start"], segment["end"]) for segment in chunk["pieces"]]
    audio = zip(ranges, read_sample_ranges(parse_path(chunk["path"]), ranges, chunk["track"]), strict=True)
    return cluster_chunk([embed_windows(AudioSegment(start, samples)) for (start, _), samples in audio])


def _merge_chunks(file_hash: str, chunks: Iterable[ChunkClusters]) -> Row:
    return {"file_hash": file_hash, "version": DIARIZATION_VERSION, "turns": merge_chunk_turns(chunks)}
