"""The clean stage for recordings: build `speeches` from stored transcripts, without repeating speech recognition."""

import datetime
import json
from bisect import insort
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import count
from operator import attrgetter
from typing import NamedTuple

from xxhash import xxh3_64_hexdigest

from ner.dictionary.entries import Dictionary
from ner.kb.loading import compute_kb_version
from ner.languages import load_languages
from ner.languages.language import LANGUAGES_DIRECTORY, hash_content, read_toml
from ner.pipeline.spark.rows import Row
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages.speech_writer import replace_editions
from ner.pipeline.stages.transcript_loading import (
    CURRENT_RECORDINGS_QUERY,
    RECORDING_TABLES,
    build_segments,
    read_recordings,
)
from ner.records import Person, Source
from ner.sources.recordings import Turn
from ner.speeches import debates, proceedings
from ner.speeches.national import resolve_national_parliament
from ner.speeches.roster import Roster
from ner.staging.file_versions import connect_with_version_views
from ner.tagger import restoration
from ner.tagger.serialization import Manifest
from ner.transcripts import postprocessing
from ner.transcripts.participants import KnownSpeaker, Participants
from ner.transcripts.postprocessing import SpeakerTurn, TranscriptPostprocessor, collect_typed_names
from ner.transcripts.record_matching import TimeRange, remove_repeated_words
from ner.transcripts.speaker_identification import assign_speaker_names
from ner.warehouse import people, progress

# The speakers in each year's written records. `role` is set for those who never spoke as a member.
_SPEAKERS_BY_YEAR_QUERY = f"""
    SELECT year(date) AS year, speaker_name, min(speaker_id) AS speaker_id,
        if(bool_and(speaker_role IN ('commission', 'council', 'guest')), min(speaker_role), NULL) AS role
    FROM speeches WHERE source <> '{Source.RECORDING}' AND speaker_name IS NOT NULL GROUP BY ALL
"""
_RECORDINGS_QUERY = f"""
    WITH years AS (
        SELECT year, bit_xor(md5_number_lower(concat(speaker_name, speaker_id, role))) AS speakers_hash
        FROM ({_SPEAKERS_BY_YEAR_QUERY}) GROUP BY year
    ), dates AS (
        SELECT date, bit_xor(
            md5_number_lower(concat(person_id, name, country, gender, membership.kind, membership.body))
        ) AS seats_hash
        FROM (SELECT DISTINCT date FROM current_records WHERE source = '{Source.RECORDING}')
        JOIN (SELECT *, unnest(memberships) AS membership FROM people)
            ON date::text BETWEEN membership.first AND membership.last
        GROUP BY date
    ), diarizations AS (
        SELECT file_hash AS origin, max(version) AS diarization_version FROM speaker_turns GROUP BY ALL
    ), repetitions AS (
        SELECT edition AS unit, list_sort(list(DISTINCT [start_seconds, end_seconds])) AS passages
        FROM repeated_passages GROUP BY edition
    )
    SELECT unit, path, reading, date, passages, parliament, md5($version)[:8] AS tools_hash,
        md5(concat(
            facts_hash, speakers_hash, seats_hash, diarization_version, removal_hash, passages::text, parliament
        ))[:16] AS content_hash
    FROM ({CURRENT_RECORDINGS_QUERY}) LEFT JOIN dates USING (date) LEFT JOIN diarizations USING (origin)
    LEFT JOIN years ON year = year(date) LEFT JOIN repetitions USING (unit)
    LEFT JOIN (SELECT path, parliament FROM input_files) USING (path)
"""
_ERASED_STARTS_QUERY = """SELECT edition, map(list(speech_id), list(start_seconds)) FROM removed_speeches
    WHERE is_erased AND start_seconds IS NOT NULL GROUP BY edition"""

_get_worker_postprocessor = lru_cache(1)(TranscriptPostprocessor)


class _TaskContext(NamedTuple):
    dictionary_names: tuple[str, ...]
    steps: tuple[str, ...]
    people: list[Person]
    speakers_by_year: dict[int, list[KnownSpeaker]]
    # The start time of each erased speech, by edition and speech id.
    erased_starts: dict[str, dict[str, float]]
    # The rows of `_RECORDINGS_QUERY`, by edition.
    units: dict[str, Row]


def get_stage_versions(dictionaries: Sequence[Dictionary], steps: Sequence[str]) -> str:
    data_versions = [dictionary.version for dictionary in dictionaries]
    data_versions += [compute_kb_version(), hash_content(read_toml(LANGUAGES_DIRECTORY / "floor.toml"))]
    data_versions.append(debates.compute_version())
    data_versions += [language.version for language in load_languages()]
    restorer_hash = Manifest.read(restoration.BUNDLED_RESTORER_DIRECTORY).hash
    return repr((postprocessing.POSTPROCESSING_VERSION, restorer_hash, data_versions, sorted(steps)))


def postprocess_transcripts(
    store: SparkStore, dictionaries: Sequence[Dictionary], steps: Sequence[str], run_id: str
) -> None:
    """Rebuild the speeches of the stale recordings with `dictionaries` and `steps`, under `run_id`."""
    warehouse = store.warehouse
    parameters = {"version": get_stage_versions(dictionaries, steps)}
    output_query = f"SELECT edition FROM speeches WHERE source = '{Source.RECORDING}'"
    with connect_with_version_views(warehouse, *RECORDING_TABLES, "people", "speaker_turns") as connection:
        # Existing warehouses store this stage's progress under the name "edit".
        plan = progress.build_stage_plan(connection, "edit", _RECORDINGS_QUERY, parameters, output_query=output_query)
    if not plan:
        return
    progress.delete_stale_progress(warehouse, plan)
    speakers_by_year = defaultdict(list)
    with warehouse.connect_to_current_tables("speeches", "removed_speeches") as connection:
        erased_starts = dict(connection.execute(_ERASED_STARTS_QUERY).fetchall())
        for year, *speaker in connection.execute(f"{_SPEAKERS_BY_YEAR_QUERY} ORDER BY ALL").fetchall():
            speakers_by_year[year].append(KnownSpeaker(*speaker))
    names, roster_people = collect_typed_names(dictionaries), people.read_people(warehouse, include_bundled_only=True)
    units = {row["unit"]: row for row in plan.pending_units.to_pylist()}
    context = _TaskContext(names, tuple(steps), roster_people, speakers_by_year, erased_starts, units)
    broadcast = store.context.broadcast(context)
    recordings = read_recordings(store, plan.pending_units)
    speeches = recordings.mapPartitions(lambda rows: _build_speech_rows(rows, broadcast.value))
    replace_editions(store, plan.stale_output_keys, speeches, run_id)
    progress.record_progress(warehouse, run_id, edit=plan.pending_units)


def _build_speech_rows(recordings: Iterable[Row], context: _TaskContext) -> Iterator[Row]:
    postprocessor, roster = _get_worker_postprocessor(context.dictionary_names, context.steps), Roster(context.people)
    for recording in recordings:
        iso_date, title, user_turns, user_names = json.loads(recording["about"])
        date, edition = iso_date and datetime.date.fromisoformat(iso_date), recording["edition"]
        year_speakers = context.speakers_by_year.get(date.year, []) if date else []
        parliament = resolve_national_parliament(context.units[edition]["parliament"])
        if parliament:
            participants = Participants(date, [], Roster(), [])
        else:
            participants = Participants(date, context.people, roster, year_speakers)
        expected_names = [*participants.names, *(name for _, name in user_names)]
        erased_starts = context.erased_starts.get(edition, {})
        break_times = sorted(erased_starts.values())
        segments, user_turns = build_segments(recording, context.steps), [Turn(*turn) for turn in user_turns]
        turns = list(postprocessor.build_speaker_turns(segments, user_turns, expected_names, break_times, date=date))
        # A placeholder prevents the chair's announcement of an erased speaker from applying to the next turn.
        for start in break_times:
            insort(turns, SpeakerTurn(None, "", start, start, "", [], 0), key=attrgetter("start"))
        speech_ids = (f"{edition}/{number}" for number in count(1) if f"{edition}/{number}" not in erased_starts)
        shared_columns = recording | {"date": date, "agenda_title": title, "parliament": parliament}
        shared_columns["term"] = None if parliament else proceedings.get_term(date)
        for turn in filter(attrgetter("raw_text"), assign_speaker_names(turns, expected_names, user_names)):
            id_columns = dict.fromkeys(("speech_id", "intervention_id"), next(speech_ids))
            speaker_columns = participants.build_speaker_columns(turn, edition)
            content_columns = _build_content_columns(turn, context.units[edition]["passages"] or ())
            yield shared_columns | id_columns | speaker_columns | content_columns


def _build_content_columns(turn: SpeakerTurn, repeated_passages: Sequence[TimeRange]) -> Row:
    # A turn that is repeated in part keeps the repeated words only in `raw_text`.
    new_words = remove_repeated_words(turn.words, repeated_passages)
    turn = replace(turn, words=new_words or turn.words)
    garbled_marker = ["garbled"] if turn.is_garbled else []
    hashed_text = " ".join([repr(turn.words), *garbled_marker, *map(str, turn.unreliable_word_offsets)])
    return {
        "source": Source.RECORDING,
        "is_primary": bool(new_words) or not turn.words,
        "delivery": "oral",
        "language": turn.language,
        "text": turn.text,
        "raw_text": turn.raw_text,
        "word_count": len(turn.words),
        "noise_words": turn.noise_word_count,
        "is_garbled": turn.is_garbled,
        "guesses": turn.unreliable_word_offsets,
        "start_seconds": turn.start,
        "end_seconds": turn.end,
        "timing": turn.timing._asdict(),
        "text_hash": xxh3_64_hexdigest(hashed_text.encode()),
    }
