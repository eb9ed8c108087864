"""The transcribe stage: detect the speech segments of each new recording, and transcribe those not yet stored."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import batched, groupby
from operator import itemgetter

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import SparkContext

from ner.asr.diarization import DIARIZATION_VERSION
from ner.asr.models import SpeechModel
from ner.asr.recognition import UNRECOGNISED_SPEECH_WARNING, Recogniser
from ner.errors import PlenaryError
from ner.io.encodings import declare_encoding
from ner.io.paths import parse_path
from ner.pipeline.spark import arrow_rdd, gpu
from ner.pipeline.spark.broadcast import CONVERTED_DIRECTORY_NAME, distribute_files, get_distributed_path
from ner.pipeline.spark.commit_batches import iter_commit_batches, split_into_tasks
from ner.pipeline.spark.rows import Row, compute_task_count
from ner.pipeline.spark.session import get_conf, is_local_master
from ner.pipeline.spark.store import SparkStore
from ner.records import TranscriptSegment
from ner.sources import formats, transcripts
from ner.sources.inputs import InputFile, log_file_warnings
from ner.sources.recordings import read_recording_metadata
from ner.staging import file_versions, recordings, rejects
from ner.tagger.loading import list_hub_files
from ner.text.language_detection import UNDETERMINED
from ner.transcripts.column_selection import read_least_noisy_column
from ner.warehouse import progress, writer

# The size of the first batch per core: bytes of files to segment, and seconds of speech to transcribe.
_INITIAL_BATCH_BYTES, _INITIAL_BATCH_SECONDS = 200 << 20, 900
_UNITS_QUERY = """SELECT path AS unit, *, md5(file_hash || about) AS content_hash, recogniser || $version AS tools_hash
    FROM files"""
_STORED_SEGMENTS_QUERY = """
    SELECT files.*, pieces, track, remarks FROM files LEFT JOIN (
        -- Format 1 stored no track.
        SELECT DISTINCT ON (file_hash) file_hash, pieces, coalesce(track, 0) AS track, remarks FROM recordings
        WHERE pieces IS NOT NULL AND given IS NULL ORDER BY reading DESC
    ) USING (file_hash)
"""
_WARNINGS_QUERY = """SELECT warning, list(path ORDER BY path)
    FROM (SELECT path, unnest(remarks) AS warning FROM recordings WHERE reading = ?) GROUP BY warning ORDER BY 2"""
_UNRECOGNISED_SPEECH_QUERY = f"""SELECT ?, list(path ORDER BY path) FROM recordings
    SEMI JOIN (FROM transcripts WHERE language = '{UNDETERMINED}') USING (file_hash, recogniser)
    WHERE reading = ? HAVING count(*) > 0"""


@dataclass(frozen=True, kw_only=True)
class TranscriptionConfig:
    # If None, stored transcripts are kept whichever model wrote them, and the default model transcribes other audio.
    model: SpeechModel | None
    prompt: str
    device: str
    should_diarize: bool = True
    user_names: tuple[str, ...] = ()


def transcribe_recordings(store: SparkStore, files: list[InputFile], config: TranscriptionConfig, run_id: str) -> int:
    """Transcribe and diarize those of `files` that are stale, and return the number of transcribed segments."""
    warehouse = store.warehouse
    audio_hashes = {file.file_hash for file in files if file.kind != formats.TRANSCRIPT_KIND}
    recogniser_ids = {} if config.model else recordings.find_completed_recognisers(warehouse, config.prompt)
    if new_hashes := audio_hashes - recogniser_ids.keys():
        config = replace(config, model=(model := config.model or SpeechModel.find()))
        recogniser_ids |= dict.fromkeys(new_hashes, f"{model.id} {config.prompt}".strip())
    rows = pa.Table.from_pylist([_build_file_row(file, recogniser_ids) for file in files])
    version = f" voices {DIARIZATION_VERSION}" if config.should_diarize else ""
    with warehouse.connect_to_current_tables("progress") as connection:
        connection.register("files", rows)
        plan = progress.build_stage_plan(connection, "transcribe", _UNITS_QUERY, {"version": version})
    if not plan:
        return 0
    progress.delete_stale_progress(warehouse, plan)
    file_version = file_versions.get_last_file_version(warehouse, "recordings") + 1
    pending_files = plan.pending_units.select(rows.column_names)
    _store_recordings(store, writer.add_constant_column(pending_files, "reading", file_version))
    rejects.store_rejects(warehouse, "recordings", pending_files["path"].to_pylist(), file_version)
    with warehouse.connect_to_current_tables("recordings") as connection:
        log_file_warnings(dict(connection.execute(_WARNINGS_QUERY, [file_version]).fetchall()))
    segment_count = transcribe_pending_segments(store, file_version, config)
    with warehouse.connect_to_current_tables("recordings", "transcripts") as connection:
        result = connection.execute(_UNRECOGNISED_SPEECH_QUERY, [UNRECOGNISED_SPEECH_WARNING, file_version])
        log_file_warnings(dict(result.fetchall()))
    if audio_hashes and config.should_diarize:
        from ner.pipeline.stages.diarize import diarize_recordings

        diarize_recordings(store, file_version)
    progress.record_progress(warehouse, run_id, transcribe=plan.pending_units)
    return segment_count


def transcribe_pending_segments(store: SparkStore, file_version: int, config: TranscriptionConfig) -> int:
    """Transcribe the segments of `file_version` that have no transcript, and return their count."""
    model, device = config.model, config.device
    if not model or not len(pending_segments := recordings.find_untranscribed_segments(store.warehouse, file_version)):
        return 0
    context = store.context
    model_location = _distribute_speech_model(context, model)

    def count_tasks() -> int:
        if slot_count := gpu.count_gpu_slots(context, device):
            return slot_count
        return model.count_local_copies(store.core_count) if is_local_master(get_conf(context)) else store.core_count

    def transcribe_task(rows: list[Row]) -> Iterator[Row]:
        task_model = replace(model, directory=get_distributed_path(model_location))
        task_device = gpu.get_task_device(device)
        with gpu.release_models_on_exit(device, _load_worker_recogniser):
            yield from _transcribe_rows(rows, _load_worker_recogniser(task_model, task_device), config)

    profile = gpu.get_gpu_profile(context)
    for batch in iter_commit_batches(pending_segments, "seconds", _INITIAL_BATCH_SECONDS * count_tasks()):
        tasks = arrow_rdd.distribute_tasks(context, split_into_tasks(batch, "seconds", count_tasks()))
        rows = tasks.flatMap(transcribe_task)
        store.append_rows("transcripts", rows.withResources(profile) if profile else rows)
    return len(pending_segments)


def _build_file_row(file: InputFile, recogniser_ids: dict[str, str]) -> Row:
    if file.kind == formats.TRANSCRIPT_KIND:
        recogniser_id = transcripts.format_recogniser_id(file.column_mapping.get("text"), file.encoding)
    else:
        recogniser_id = recogniser_ids[file.file_hash]
    with declare_encoding(file.encoding):
        metadata = json.dumps(read_recording_metadata(parse_path(file.path), file.date, file.title), default=str)
    return {"path": file.path, "file_hash": file.file_hash, "recogniser": recogniser_id, "about": metadata}


def _store_recordings(store: SparkStore, files: pa.Table) -> None:
    """Append a row to `recordings` for each of `files`, reusing the stored segments of identical audio."""
    with store.warehouse.connect_to_current_tables("recordings") as connection:
        files = connection.register("files", files).sql(_STORED_SEGMENTS_QUERY).to_arrow_table()
    is_segmented = pc.field("track").is_valid()
    writer.append_rows(store.warehouse, "recordings", files.filter(is_segmented))
    if not len(new_files := files.filter(~is_segmented).drop_columns(["pieces", "remarks"])):
        return
    sizes = pa.array([parse_path(path).stat().st_size for path in new_files["path"].to_pylist()])
    initial_bytes = _INITIAL_BATCH_BYTES * store.core_count
    for batch in iter_commit_batches(new_files.append_column("size", sizes), "size", initial_bytes):
        tasks = split_into_tasks(batch, "size", compute_task_count(store.context))
        store.append_rows("recordings", arrow_rdd.distribute_tasks(store.context, tasks).flatMap(_segment_files))


def _segment_files(files: list[Row]) -> Iterator[Row]:
    for file in files:
        is_transcript = file["recogniser"].startswith(transcripts.RECOGNISER_PREFIX)
        warnings: list[str] = []
        try:
            columns = _import_transcript(file, warnings) if is_transcript else _segment_audio(file, warnings)
            yield file | columns | {"remarks": warnings}
        except PlenaryError as error:
            yield file | {"error": str(error)}


def _import_transcript(file: Row, warnings: list[str]) -> Row:
    column, encoding = transcripts.parse_recogniser_id(file["recogniser"])
    with formats.enter_read_context(encoding):
        column, segments = read_least_noisy_column(parse_path(file["path"]), column, warnings)
    speakers = [segment.speaker for segment in segments]
    return {"column": column, "given": list(map(_to_segment_row, segments)), "speakers": speakers, "pieces": []}


def _segment_audio(file: Row, warnings: list[str]) -> Row:
    from ner.asr.segmentation import detect_speech_segments

    segments = detect_speech_segments(parse_path(file["path"]), warnings)
    rows = [{"start": segment.start, "end": segment.end, "track": segment.track_index} for segment in segments]
    return {"pieces": rows, "track": rows[0]["track"] if rows else 0}


def _transcribe_rows(rows: list[Row], recogniser: Recogniser, config: TranscriptionConfig) -> Iterator[Row]:
    """Transcribe the segments in `rows`, which are sorted by `path` and `start`."""
    from ner.asr.audio_decoding import read_sample_ranges
    from ner.asr.segmentation import AudioSegment

    def decode_audio(path: str, rows: list[Row]) -> Iterator[tuple[Row, AudioSegment]]:
        audio = read_sample_ranges(parse_path(path), [(row["start"], row["end"]) for row in rows], rows[0]["track"])
        return ((row, AudioSegment(row["start"], samples)) for row, samples in zip(rows, audio, strict=True))

    groups = groupby(rows, itemgetter("path"))
    decoded_rows = (pair for path, group in groups for pair in decode_audio(path, list(group)))
    for batch in batched(decoded_rows, recogniser.segment_batch_size, strict=False):
        segments = recogniser.transcribe_segments([audio for _, audio in batch], config.prompt, config.user_names)
        yield from (row | _to_segment_row(segment) for (row, _), segment in zip(batch, segments, strict=True))


def _to_segment_row(segment: TranscriptSegment) -> Row:
    words = [word._asdict() for word in segment.words]
    alternatives = [alternative._asdict() for alternative in segment.alternatives]
    return segment._asdict() | {"words": words, "alternatives": alternatives, "confidences": list(segment.confidences)}


def _distribute_speech_model(context: SparkContext, model: SpeechModel) -> str:
    """Remote executors get Whisper already converted, so they need no cache directory."""
    files = list_hub_files(model.directory)
    if model.model_type != "whisper" or is_local_master(get_conf(context)):
        return distribute_files(context, model.id, model.directory, files)
    config_files = (path for path in files if path.suffix != ".safetensors")
    return distribute_files(context, model.id, model.directory, config_files, model.convert_whisper().iterdir())


@lru_cache(1)
def _load_worker_recogniser(model: SpeechModel, device: str) -> Recogniser:
    converted_directory = model.directory / CONVERTED_DIRECTORY_NAME
    return model.load(device, converted_directory if converted_directory.is_dir() else None)
