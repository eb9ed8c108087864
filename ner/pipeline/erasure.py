"""Delete the text, speaker and mentions of erased speeches from every file of the warehouse.

`removed_speeches` marks them with `is_erased`. Each step reads only what later steps delete, so an interrupted erasure
is completed by running all steps again. The caller holds the write lock.
"""

import json
import math
from collections import defaultdict
from functools import partial
from typing import Any

from xxhash import xxh3_64_hexdigest

from ner.pipeline.removal import IS_OFFICIAL_TEXT, STATEMENT_SPEECH_ID
from ner.pipeline.stages.record_loading import HASHED_COLUMNS, USER_ROWS
from ner.records import SPEAKER_PREFIX, Source
from ner.sources import talk_of_europe
from ner.sources.fetch.redaction import redact_responses
from ner.sources.fetch.response_store import ResponseStore
from ner.sources.statements import FILE_PROPERTY, GROUP_PROPERTY, PERSON_PROPERTY, REJECT_PROPERTY, SPEECH_PROPERTY
from ner.staging import file_versions
from ner.warehouse import writer
from ner.warehouse.maintenance import delete_truncated_files
from ner.warehouse.people import IS_IN_INPUT
from ner.warehouse.redaction import Redactor
from ner.warehouse.schema import SQL_KEY_FUNCTIONS
from ner.warehouse.store import RAW_DIRECTORY_NAME, Warehouse, define_macros

_ERASED_SPEECHES_QUERY = "CREATE TEMP TABLE erased AS FROM removed_speeches WHERE is_erased"
_IS_ERASED = "speech_id IN (SELECT speech_id FROM erased)"
# A row that was never linked, because its file was unreadable or was migrated from format 1, is erased too.
_IS_ERASED_STATEMENT = f"""CASE
    WHEN {USER_ROWS}
    THEN (path, reading, {STATEMENT_SPEECH_ID}) NOT IN (SELECT (path, reading, name) FROM retained_rows)
    WHEN {IS_OFFICIAL_TEXT} AND subject IN (SELECT edition FROM erased)
    THEN {STATEMENT_SPEECH_ID} IN (SELECT speech_id FROM erased) ELSE false END"""
_SPEAKER_IDS = f"""CASE WHEN property = '{SPEECH_PROPERTY}' THEN [
    coalesce(speaker[1], '{SPEAKER_PREFIX}' || speaker[2]) FOR speaker IN (value -> 'speakers')::text[][]] END"""
_SOURCE_KEYS_QUERY = f"""
    CREATE TEMP TABLE retained_rows AS
    SELECT path, reading, name FROM linked_records WHERE source = '{Source.USER_TABLE}' AND NOT {_IS_ERASED}
    UNION SELECT path, reading, name FROM current_records WHERE source = '{Source.USER_TABLE}' AND NOT {_IS_ERASED};

    CREATE TEMP TABLE erased_statements AS FROM all_statements WHERE {_IS_ERASED_STATEMENT};

    -- A rejected row of these files may be a malformed version of an erased speech.
    CREATE TEMP TABLE erased_paths AS
    SELECT path FROM erased_statements UNION SELECT path FROM speech_sightings WHERE {_IS_ERASED};

    -- Their speeches have other ids than the erased one, and are no longer used.
    CREATE TEMP TABLE erased_versions AS FROM misread_versions SEMI JOIN erased_paths USING (path);

    -- The statements of a record about a speaker who has no other speech in it.
    CREATE TEMP TABLE erased_speakers AS
    SELECT path, reading, unnest({_SPEAKER_IDS}) AS subject FROM erased_statements
    EXCEPT SELECT path, reading, unnest({_SPEAKER_IDS})
    FROM all_statements SEMI JOIN erased_statements USING (path, reading) WHERE NOT {_IS_ERASED_STATEMENT};

    -- In Turtle, the translations of a speech share its speaker and notes.
    CREATE TEMP TABLE erased_subjects AS
    SELECT edition AS subject FROM erased WHERE source = '{Source.TALK_OF_EUROPE}'
    EXCEPT SELECT subject FROM statements
    WHERE property IN {talk_of_europe.TEXT_PROPERTIES} AND NOT {_IS_ERASED_STATEMENT}
"""
_NEW_VERSIONS_QUERY = """
    SELECT speech_id, intervention_id, edition, source, date, speech_id = edition AS is_whole, true AS is_erased
    FROM speeches SEMI JOIN (FROM removed_speeches WHERE is_erased) USING (intervention_id)
    ANTI JOIN (FROM removed_speeches WHERE is_erased) USING (speech_id)
"""
_ERASED_RANGES_QUERY = f"""
    SELECT DISTINCT origin, if(is_whole, '-inf', start_seconds) AS first, if(is_whole, 'inf', end_seconds) AS last
    FROM erased JOIN speech_sightings ON edition = speech_sightings.speech_id WHERE erased.source = '{Source.RECORDING}'
"""
_LETTERS = r"regexp_replace(text, '\PL', '', 'g')"
_RESULT_KEYS_QUERY = f"""
    -- An earlier run may have split a recording into other speeches.
    CREATE TEMP TABLE earlier_ids AS
    SELECT DISTINCT old.speech_id FROM all_speeches old JOIN erased USING (edition)
    WHERE erased.source = '{Source.RECORDING}' AND NOT is_current
        AND (is_whole OR old.start_seconds < erased.end_seconds AND old.end_seconds > erased.start_seconds)
    -- It may also have read a user's TEI file as ParlaMint's.
    UNION SELECT speech_id FROM all_speeches
    WHERE source = '{Source.PARLAMINT}' AND speech_id NOT IN (SELECT speech_id FROM all_speeches WHERE is_current)
        AND {_LETTERS} IN (SELECT {_LETTERS} FROM all_speeches WHERE {_IS_ERASED});

    CREATE TEMP TABLE erased_entities AS
    SELECT key_of(entity_id, coalesce(entity_name, text)) AS entity_key FROM all_mentions WHERE {_IS_ERASED};

    CREATE TEMP TABLE erased_people AS
    SELECT unnest(coalesce(author_ids, [speaker_id])) AS person_id FROM all_speeches WHERE {_IS_ERASED}
"""
# A former id may be derived from the erased text alone, even if its successor was merged again since.
_IS_ERASED_FORMER_ID = """is_former_id AND name LIKE 'name:%'
    AND (entity_key IN (FROM erased_entities) OR name IN (SELECT lower_key(entity_key) FROM erased_entities))"""

type TimeRange = tuple[float, float]


def compute_erasure_hash(warehouse: Warehouse) -> str | None:
    """Return a hash of the set of erased speeches, or None if it is empty."""
    if not warehouse.list_files("removed_speeches"):
        return None
    with warehouse.connect_to_current_tables("removed_speeches") as connection:
        speech_ids = connection.execute("SELECT speech_id FROM removed_speeches WHERE is_erased ORDER BY 1").fetchall()
    return xxh3_64_hexdigest(json.dumps(speech_ids).encode()) if speech_ids else None


def erase_from_sources(warehouse: Warehouse) -> None:
    """Erase from the stored input. It must be repeated whenever a file that has an erased speech is read again."""
    with file_versions.connect_with_version_views(warehouse, "removed_speeches") as connection:
        redactor = Redactor(warehouse, connection.execute(_ERASED_SPEECHES_QUERY))
        query = "SELECT date, list(speech_id) FROM erased WHERE source IN ? GROUP BY date"
        for date, speech_ids in connection.execute(query, [[Source.OPEN_DATA, Source.VERBATIM]]).fetchall():
            warehouse.require_write_lock()
            redact_responses(ResponseStore(warehouse.directory / RAW_DIRECTORY_NAME), date, set(speech_ids))
        ranges_by_hash: dict[str, list[TimeRange]] = defaultdict(list)
        for file_hash, start, end in connection.execute(_ERASED_RANGES_QUERY).fetchall():
            ranges_by_hash[file_hash].append((start, end))
        if ranges_by_hash:
            condition = f"file_hash IN {list(ranges_by_hash)}"
            redactor.transform_rows("transcripts", condition, partial(_redact_transcript, ranges_by_hash))
            redactor.transform_rows("recordings", condition, partial(_redact_recording, ranges_by_hash))
        redactor.register_all_versions("statements")
        connection.execute(_SOURCE_KEYS_QUERY)
        redactor.update_rows("speech_sightings", f"{_IS_ERASED} AND file_rows IS NOT NULL", HASHED_COLUMNS)
        redactor.update_rows("rejects", "path IN (FROM erased_paths) AND raw <> ''", {"raw": "''"})
        is_reject = f"property = '{REJECT_PROPERTY}'"
        has_raw_text = f"path IN (FROM erased_paths) AND CASE WHEN {is_reject} THEN value ->> 'raw' END <> ''"
        redactor.update_rows("statements", has_raw_text, {"value": """json_merge_patch(value, '{"raw": ""}')::text"""})
        redactor.delete_rows(
            "statements",
            f"""CASE WHEN property IN {(PERSON_PROPERTY, GROUP_PROPERTY)}
            THEN (path, reading, subject) IN (SELECT (path, reading, subject) FROM erased_speakers)
            ELSE subject IN (FROM erased_subjects) OR {_IS_ERASED_STATEMENT} END
            OR property <> '{FILE_PROPERTY}' AND (path, reading) IN (SELECT (path, reading) FROM erased_versions)""",
        )


def mark_new_versions(warehouse: Warehouse) -> bool:
    """Mark the new translations and sources of erased speeches as erased, and return whether there were any."""
    with warehouse.connect_to_current_tables("speeches", "removed_speeches") as connection:
        rows = connection.sql(_NEW_VERSIONS_QUERY).to_arrow_table()
    writer.append_rows(warehouse, "removed_speeches", rows)
    return len(rows) > 0


def erase_from_results(warehouse: Warehouse) -> None:
    """Erase from the tables of earlier runs. The current ones must already be without the erased speeches."""
    delete_truncated_files(warehouse)
    with warehouse.connect_to_current_tables("removed_speeches", "entities", "names", "people") as connection:
        define_macros(connection, SQL_KEY_FUNCTIONS)
        redactor = Redactor(warehouse, connection.execute(_ERASED_SPEECHES_QUERY))
        redactor.register_all_versions("speeches")
        redactor.register_all_versions("mentions")
        connection.execute(_RESULT_KEYS_QUERY)
        # A name is retained if another speech or a list has it too.
        is_stale_name = "(name, entity_key) NOT IN (SELECT (name, entity_key) FROM names)"
        is_erased_name = f"entity_key IN (FROM erased_entities) AND {is_stale_name}"
        redactor.delete_rows("names", f"{is_erased_name} OR {_IS_ERASED_FORMER_ID}")
        redactor.delete_rows("entities", "entity_id IN (FROM erased_entities EXCEPT SELECT entity_id FROM entities)")
        # A bundled row stays, but a row from the input shows on which dates the person spoke.
        unlisted_people = f"FROM erased_people EXCEPT SELECT person_id FROM people WHERE {IS_IN_INPUT}"
        redactor.delete_rows("people", f"{IS_IN_INPUT} AND person_id IN ({unlisted_people})")
        is_erased = f"({_IS_ERASED} OR NOT is_current AND speech_id IN (FROM earlier_ids))"
        has_speaker_keys = f"""NOT is_current AND len(person_keys) > 0
            AND ({is_erased} OR speech_id IN (SELECT edition FROM erased))"""
        redactor.update_rows("progress", has_speaker_keys, {"person_keys": "NULL"})
        for table in ("name_index", "name_counts"):
            redactor.delete_rows(table, "NOT is_current")
        for table in ("labels", "model_spans", "stance_scores", "mentions", "speeches"):
            redactor.delete_rows(table, is_erased)


def _redact_transcript(ranges_by_hash: dict[str, list[TimeRange]], segment: dict[str, Any]) -> dict[str, Any]:
    """The segment's row is retained, so that the audio is not transcribed again."""
    ranges = ranges_by_hash.get(segment["file_hash"], [])
    indexes = [index for index, word in enumerate(segment["words"]) if not _is_word_within(word, ranges)]
    confidences, alternatives = segment["confidences"], segment["alternatives"]
    return segment | {
        "words": [segment["words"][index] for index in indexes],
        "confidences": confidences and [confidences[index] for index in indexes],
        "alternatives": alternatives and [name for name in alternatives if not _is_within(name["start"], ranges)],
    }


def _redact_recording(ranges_by_hash: dict[str, list[TimeRange]], recording: dict[str, Any]) -> dict[str, Any]:
    """Redact an imported transcript, and the speaker names that the user's files contain."""
    if not (ranges := ranges_by_hash.get(recording["file_hash"])):
        return recording
    segments = [
        segment | {"words": [word for word in segment["words"] if not _is_word_within(word, ranges)]}
        for segment in recording["given"] or ()
    ]
    speakers = [name if segment["words"] else None for name, segment in zip(recording["speakers"] or (), segments)]  # noqa: B905
    date, title, turns, *rest = json.loads(recording["about"])
    # A turn starts before its first word, and lasts until the next turn.
    ends = [*(start for start, _ in turns[1:]), math.inf]
    turns = [
        [start, "" if any(start <= first < end or first <= start < last for first, last in ranges) else name]
        for (start, name), end in zip(turns, ends, strict=False)
    ]
    # Earlier table versions may lack the list of speakers, which the remaining speeches still need.
    names = rest[0] if rest and (-math.inf, math.inf) not in ranges else []
    return recording | {
        "given": recording["given"] and segments,
        "speakers": recording["speakers"] and speakers,
        "about": json.dumps([date, title, turns, names]),
    }


def _is_word_within(word: dict[str, Any], ranges: list[TimeRange]) -> bool:
    return _is_within((word["start"] + word["end"]) / 2, ranges)


def _is_within(seconds: float, ranges: list[TimeRange]) -> bool:
    return any(first <= seconds <= last for first, last in ranges)
