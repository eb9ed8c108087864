"""The tables `removed_speeches` and `removed_files`: removals, which also apply to input that is read again."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from ner.errors import PlenaryError
from ner.io.paths import get_remote_file_system, parse_path
from ner.pipeline.stages import deduplicate
from ner.records import Source
from ner.sources import talk_of_europe
from ner.sources.statements import FILE_PROPERTY, SPEECH_PROPERTY
from ner.speeches.primary_versions import UNNUMBERED_PREFIX
from ner.staging.file_versions import PEOPLE_PROPERTIES, connect_with_version_views
from ner.warehouse import writer
from ner.warehouse.file_guards import list_data_files
from ner.warehouse.store import Warehouse, read_table_files

# The id of the speech whose text is in a statement of an official record.
STATEMENT_SPEECH_ID = f"""CASE WHEN property = '{SPEECH_PROPERTY}' THEN value ->> 'speech_id'
    ELSE concat(replace(subject, '{talk_of_europe.SPEECH_URI_PREFIX}', ''), '@', coalesce(nullif(language, ''), 'und'))
    END"""
IS_OFFICIAL_TEXT = (
    f"property IN {(SPEECH_PROPERTY, *talk_of_europe.TEXT_PROPERTIES)} AND subject NOT LIKE '{Source.USER_TABLE}/%'"
)

_SPEECH_COLUMNS = "speech_id, intervention_id, edition, source, date, start_seconds, end_seconds"
_FILE_VERSIONS_QUERY = f"""
    CREATE TEMP TABLE file_versions AS
    WITH parsed AS (
        SELECT path AS parsed_path, reading, file_hash, false AS is_recording
        FROM statements WHERE property = '{FILE_PROPERTY}'
        UNION ALL SELECT path, reading, file_hash, true FROM recordings
    ), versions AS (
        SELECT parsed_path AS path, * FROM parsed
        -- An official record that was only moved or copied is not parsed again.
        UNION ALL SELECT path, parsed_path, reading, file_hash, is_recording
        FROM (FROM input_files WHERE path NOT IN (SELECT parsed_path FROM parsed)) JOIN parsed USING (file_hash)
    )
    SELECT *, reading = max(reading) OVER (PARTITION BY path, is_recording) AS is_current FROM versions
"""
# Maps file versions to speeches. A row without `speech_id` stands for all speeches of its edition.
_FILE_CONTENTS_QUERY = f"""
    CREATE TEMP VIEW file_contents AS
    SELECT file_versions.path, is_current, edition, speech_id
    FROM file_versions JOIN (
        SELECT path AS parsed_path, reading, subject AS edition, {STATEMENT_SPEECH_ID} AS speech_id,
            false AS is_recording
        FROM valid_statements WHERE {IS_OFFICIAL_TEXT}
        UNION ALL SELECT path, reading, speech_id, NULL, source = '{Source.RECORDING}' FROM linked_records
    ) USING (parsed_path, reading, is_recording)
"""
_SPEECHES_BY_FILE_QUERY = """
    CREATE TEMP TABLE speeches_by_file AS
    SELECT DISTINCT path, is_current, candidates.speech_id
    FROM candidates JOIN (FROM file_contents WHERE speech_id IS NULL) USING (edition)
    UNION SELECT path, is_current, speech_id FROM candidates JOIN file_contents USING (speech_id)
"""
_SPEECHES_BY_ID_QUERY = """
    CREATE TEMP TABLE speeches_by_id AS
    WITH ids AS (SELECT unnest($ids::text[]) AS requested_id), matches AS (
        SELECT requested_id, intervention_id FROM candidates JOIN (
            SELECT requested_id, requested_id AS speech_id FROM ids
            UNION SELECT requested_id, speech_id FROM ids JOIN candidates ON requested_id = intervention_id
            UNION SELECT requested_id, speech_id FROM ids JOIN (
                -- A row number that a speech no longer has may belong to another speech now.
                FROM linked_records WHERE {path_condition}
                QUALIFY reading = max(reading) OVER (PARTITION BY path, speech_id)
            ) ON requested_id = own_id
        ) USING (speech_id)
    )
    -- All versions are selected, or another one would become primary.
    SELECT DISTINCT requested_id, speech_id, intervention_id FROM matches JOIN candidates USING (intervention_id)
"""
_SELECTED_SPEECHES_QUERY = f"""
    SELECT {_SPEECH_COLUMNS}, count(*) OVER (PARTITION BY edition) = speech_count AS is_whole, ?::boolean AS is_erased
    FROM selected JOIN (SELECT edition, count(*) AS speech_count FROM candidates GROUP BY ALL) USING (edition)
    ORDER BY date, speech_id
"""
# The earlier versions of a list of members are removed too, because their statements would become valid again.
_REMOVED_FILES_QUERY = f"""
    SELECT DISTINCT path, file_hash FROM file_versions SEMI JOIN selected_paths USING (path)
    WHERE (is_current OR file_hash IN (SELECT file_hash FROM statements WHERE property IN {PEOPLE_PROPERTIES}))
        AND file_hash NOT IN (
            SELECT file_hash FROM file_versions SEMI JOIN other_paths USING (path) WHERE is_current
            UNION ALL SELECT file_hash FROM removed_files
        )
"""
_RESTORED_FILES_QUERY = """
    SELECT DISTINCT path, file_hash FROM file_versions SEMI JOIN removed_files USING (file_hash)
    WHERE ? AND path IN (FROM selected_paths)
        OR path IN (SELECT path FROM speeches_by_file SEMI JOIN selected USING (speech_id))
"""
# Erasure includes the translations and other sources of a speech, and deleted duplicates that had its text.
_OTHER_VERSIONS_QUERY = """
    INSERT INTO selected FROM candidates ANTI JOIN selected USING (speech_id)
    WHERE intervention_id IN (SELECT intervention_id FROM selected) OR speech_id IN (
        SELECT speech_id FROM speech_sightings ANTI JOIN current_records USING (speech_id)
        WHERE (text_hash, coalesce(date::text, '')) IN (
            SELECT (text_hash, coalesce(date::text, '')) FROM speech_sightings SEMI JOIN selected USING (speech_id)
        )
    )
"""
# A report's text without official numbers shares no id with the other records of its sitting, so texts are compared.
_UNNUMBERED_COPIES_QUERY = f"""
    CREATE TEMP TABLE openings AS
    SELECT DISTINCT speech_id, intervention_id, date, word_count,
        contains(speech_id, '/{UNNUMBERED_PREFIX}') AS is_unnumbered,
        regexp_replace(text[:400], '\\PL', '', 'g')[:200] AS opening
    FROM speeches_of_all_runs SEMI JOIN selected USING (date) WHERE source <> '{Source.USER_TABLE}';

    INSERT INTO selected FROM candidates ANTI JOIN selected USING (speech_id) WHERE intervention_id IN (
        SELECT copy.intervention_id FROM openings original SEMI JOIN selected USING (speech_id)
        JOIN openings copy USING (date, opening)
        WHERE copy.is_unnumbered <> original.is_unnumbered
            AND abs(copy.word_count - original.word_count) <= 3 + original.word_count / 10
    )
"""


class Action(StrEnum):
    REMOVE = "remove"
    ERASE = "erase"
    UNDO = "undo"


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The speeches that meet all the conditions that are set. Each sequence lists alternatives."""

    files: Sequence[str] = ()
    ids: Sequence[str] = ()
    dates: Sequence[datetime.date] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None
    # Also select the speeches that only earlier versions of `files` had.
    all_versions: bool = False
    # Only the user's speeches and recordings that no file contains any longer.
    orphaned: bool = False


@dataclass(frozen=True)
class RemovalPlan:
    action: Action
    # Rows of `removed_speeches` and of `removed_files`.
    speeches: pa.Table
    files: pa.Table
    # By path, the selected speeches that are retained because that other file contains them.
    retained: dict[str, list[str]]


def plan_removal(warehouse: Warehouse, selection: Selection, action: Action) -> RemovalPlan:
    """Resolve `selection` without changing the warehouse. Raise `PlenaryError` if it selects nothing."""
    table_names = ("speeches", "removed_speeches", "input_files", "recordings")
    with connect_with_version_views(warehouse, *table_names) as connection:
        _create_candidates(warehouse, connection, action)
        connection.execute("CREATE TEMP TABLE selected AS FROM candidates")
        conditions = {"list_contains(?, date)": list(selection.dates), "date >= ?": selection.since}
        for condition, value in (conditions | {"date <= ?": selection.until}).items():
            if value:
                connection.execute(f"DELETE FROM selected WHERE ({condition}) IS NOT TRUE", [value])
        retained: dict[str, list[str]] = {}
        files = pa.table({"path": pa.array([], pa.string()), "file_hash": pa.array([], pa.string())})
        if selection.files or selection.orphaned or action == Action.UNDO:
            connection.execute(_FILE_VERSIONS_QUERY).execute(_FILE_CONTENTS_QUERY).execute(_SPEECHES_BY_FILE_QUERY)
            _resolve_paths(connection, selection)
            retained = _filter_by_file(connection, selection, action)
        if selection.ids:
            _filter_by_id(connection, selection, action)
        has_row_filter = selection.ids or selection.dates or selection.since or selection.until or selection.orphaned
        if action == Action.UNDO:
            files = connection.sql(_RESTORED_FILES_QUERY, params=[not has_row_filter]).to_arrow_table()
        elif not has_row_filter:
            files = connection.sql(_REMOVED_FILES_QUERY).to_arrow_table()
        if action == Action.ERASE:
            connection.execute(_OTHER_VERSIONS_QUERY).execute(_UNNUMBERED_COPIES_QUERY)
        speeches = connection.sql(_SELECTED_SPEECHES_QUERY, params=[action == Action.ERASE]).to_arrow_table()
    if not len(speeches) and (not len(files) or action == Action.ERASE):
        kind = "removed speech that was not erased" if action == Action.UNDO else "speech"
        cause = f"{min(retained)} contains these speeches too" if retained else f"No {kind} meets all these conditions"
        raise PlenaryError(f"{cause}. Nothing was changed.")
    lacks_times = (pc.field("source") == Source.RECORDING) & ~pc.field("is_whole") & pc.field("start_seconds").is_null()
    if action == Action.ERASE and len(untimed := speeches.filter(lacks_times)):
        raise PlenaryError(f"{untimed['speech_id'][0]} has no start time. Restore it with --undo, then erase it.")
    return RemovalPlan(action, speeches, files, retained)


def apply_removal(warehouse: Warehouse, plan: RemovalPlan) -> None:
    """Store `plan`, which takes effect in the next clean stage. The caller holds the write lock."""
    speech_keys, file_keys = plan.speeches.select(["speech_id"]), plan.files.select(["file_hash"])
    if plan.action != Action.UNDO:
        writer.delete_rows(warehouse, "removed_speeches", speech_keys, replacement_rows=plan.speeches)
        writer.delete_rows(warehouse, "removed_files", file_keys, replacement_rows=plan.files)
        return
    # The descendants of a removed speech share its id, and now need separate ids.
    deduplicate.invalidate_progress(warehouse)
    with warehouse.connect_to_current_tables("removed_speeches") as connection:
        query = """SELECT * REPLACE (false AS is_whole) FROM removed_speeches
            SEMI JOIN restored USING (edition) ANTI JOIN restored USING (speech_id)"""
        remaining = connection.register("restored", plan.speeches).sql(query).to_arrow_table()
    writer.delete_rows(warehouse, "removed_speeches", plan.speeches.select(["edition"]), replacement_rows=remaining)
    writer.delete_rows(warehouse, "removed_files", file_keys)


def _create_candidates(warehouse: Warehouse, connection: DuckDBPyConnection, action: Action) -> None:
    sources = {
        Action.REMOVE: ["speeches"],
        Action.UNDO: ["(FROM removed_speeches WHERE is_erased IS NOT TRUE)"],
        # A speech that is no longer current must be erasable too.
        Action.ERASE: ["speeches", "removed_speeches", "speeches_of_all_runs", "deleted_rows"],
    }[action]
    if action == Action.ERASE:
        paths = list_data_files(warehouse, "speeches")
        read_table_files(connection, "speeches", paths).create_view("speeches_of_all_runs")
        connection.execute(
            f"""CREATE TEMP VIEW deleted_rows AS
            SELECT speech_id, speech_id AS intervention_id, speech_id AS edition, source, date,
                NULL::double AS start_seconds, NULL::double AS end_seconds
            FROM speech_sightings WHERE is_deleted AND source = '{Source.USER_TABLE}'"""
        )
    parts = (f"SELECT {_SPEECH_COLUMNS}, {rank} AS rank FROM {source}" for rank, source in enumerate(sources))
    connection.execute(
        f"""CREATE TEMP TABLE candidates AS
        SELECT DISTINCT ON (speech_id) {_SPEECH_COLUMNS} FROM ({" UNION ALL ".join(parts)})
        ORDER BY start_seconds IS NULL, rank"""
    )


def _filter_by_id(connection: DuckDBPyConnection, selection: Selection, action: Action) -> None:
    path_condition = "path IN (FROM selected_paths)" if selection.files else "true"
    connection.execute(_SPEECHES_BY_ID_QUERY.format(path_condition=path_condition), {"ids": list(selection.ids)})
    matched_ids = connection.execute("SELECT requested_id FROM speeches_by_id").fetchall()
    if unknown_ids := sorted(set(selection.ids) - {requested_id for (requested_id,) in matched_ids}):
        kind = "removed speech, other than an erased one," if action == Action.UNDO else "speech"
        raise PlenaryError(f"The warehouse has no {kind} with the id {unknown_ids[0]}. Nothing was changed.")
    connection.execute("DELETE FROM selected WHERE speech_id NOT IN (SELECT speech_id FROM speeches_by_id)")
    query = """SELECT requested_id, string_agg(speech_id, ', ' ORDER BY speech_id)
        FROM speeches_by_id SEMI JOIN selected USING (speech_id)
        GROUP BY requested_id HAVING count(DISTINCT intervention_id) > 1"""
    if not selection.dates and (ambiguous := connection.execute(query).fetchone()):
        shared_id, speech_ids = ambiguous
        raise PlenaryError(
            f"Several speeches have the id {shared_id}. Add --file or --date, or use one of {speech_ids[:300]}."
        )


def _resolve_paths(connection: DuckDBPyConnection, selection: Selection) -> None:
    """Create `selected_paths`, and `other_paths` with the remaining files that exist and were not removed."""
    query = """SELECT path, bool_or(is_current AND file_hash NOT IN (SELECT file_hash FROM removed_files))
        FROM file_versions GROUP BY path"""
    is_active_by_path = dict(connection.execute(query).fetchall())
    normalized_paths = {path: _normalize_path(path) for path in is_active_by_path}
    selected_paths = set()
    for requested in selection.files:
        prefix = _normalize_path(requested)
        if not (paths := {path for path, normalized in normalized_paths.items() if normalized.startswith(prefix)}):
            raise PlenaryError(f"No run has read {requested}. Nothing was changed.")
        selected_paths |= paths
    other_paths = [
        path
        for path, is_active in is_active_by_path.items()
        if is_active and (selection.orphaned or path not in selected_paths) and parse_path(path).exists()
    ]
    for name, members in {"selected_paths": list(selected_paths), "other_paths": other_paths}.items():
        connection.register(name, pa.table({"path": pa.array(members, pa.string())}))


def _filter_by_file(connection: DuckDBPyConnection, selection: Selection, action: Action) -> dict[str, list[str]]:
    """Return the value of `RemovalPlan.retained`."""
    if selection.files:
        query = """DELETE FROM selected WHERE speech_id NOT IN (
            SELECT speech_id FROM speeches_by_file SEMI JOIN selected_paths USING (path) WHERE is_current OR ?)"""
        connection.execute(query, [selection.all_versions or selection.orphaned or action == Action.UNDO])
    if selection.orphaned:
        connection.execute("DELETE FROM selected WHERE source NOT IN ?", [[Source.USER_TABLE, Source.RECORDING]])
        if action == Action.ERASE:
            connection.execute("DELETE FROM selected WHERE speech_id IN (SELECT speech_id FROM removed_speeches)")
    elif selection.ids or action == Action.UNDO:
        return {}
    connection.execute(
        """CREATE TEMP TABLE retained AS
        SELECT speech_id, min(path) AS path FROM speeches_by_file SEMI JOIN other_paths USING (path)
        SEMI JOIN selected USING (speech_id) WHERE is_current GROUP BY speech_id;
        DELETE FROM selected WHERE speech_id IN (SELECT speech_id FROM retained)"""
    )
    query = "SELECT path, list(speech_id ORDER BY speech_id) FROM retained GROUP BY path ORDER BY path"
    return {} if selection.orphaned else dict(connection.execute(query).fetchall())


def _normalize_path(name: str) -> str:
    """Return the canonical form of the path `name`, with a trailing slash, even if the file is missing."""
    path: Path = parse_path(name)
    return f"{str(path if get_remote_file_system(path) else path.expanduser().resolve()).rstrip('/')}/"
