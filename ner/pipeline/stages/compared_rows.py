"""Select the rows of large files that deduplication must compare in Python. The other rows stay in DuckDB.

A row is omitted if it shares no key with a row of another file or with an edited row, and is in a new or deleted file,
or else unchanged since its file's last version. A file that was moved without an edit counts as the same file.
The queries read `new_records`, `latest_records` and `related_paths`.
"""

import sys
from collections.abc import Container, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ner.records import Source
from ner.speeches.record_versions import MIN_DISTINCTIVE_WORDS, FileSummaries, summarize_ids

TEXT_KEY = f"hash(text_hash, if(word_count < {MIN_DISTINCTIVE_WORDS}, date, NULL))"
ID_KEYS = ", ".join(
    f"hash(regexp_replace({column}, '@[^@]*$', ''))" for column in ("name", "coalesce(nullif(speech_id, ''), name)")
)
_STATE_TYPE = pa.struct({"path": pa.string(), "is_missing": pa.bool_(), "is_changed": pa.bool_()})
# The missing files and those at new paths, paired if they have the same bytes.
_MOVES_QUERY = """
    CREATE TEMP TABLE moves AS
    SELECT old.path AS old_path, new.path AS new_path FROM (
        SELECT path, min(origin) AS origin FROM latest_records
        WHERE path IN (SELECT path FROM file_states WHERE is_missing AND is_changed) GROUP BY path
    ) AS old FULL JOIN (
        SELECT path, min(origin) AS origin FROM new_records ANTI JOIN latest_records USING (path) GROUP BY path
    ) AS new USING (origin);

    SELECT count(old_path) = 0 OR count(new_path) = 0
        OR count(*) = least(count(DISTINCT old_path), count(DISTINCT new_path)) FROM moves
"""
# `file` is the present path of the row's file.
_FILE_ROWS_QUERY = """
    CREATE TEMP VIEW stored_rows AS
    SELECT latest_records.*, coalesce(new_path, path) AS file FROM latest_records LEFT JOIN moves ON path = old_path;

    CREATE TEMP VIEW file_rows AS
    SELECT *, row_number() OVER (PARTITION BY path, reading ORDER BY position, first_sequence) - 1 AS row_index
    FROM (FROM stored_rows UNION ALL BY NAME SELECT *, path AS file FROM new_records)
"""
_ID_COUNTS_QUERY = """SELECT path, reading, own_id, count(*) FROM file_rows
    GROUP BY path, reading, own_id, language ORDER BY path, reading"""
# It finds the pairs that `FileDiff.unchanged` would have. Repeated rows pair up in order.
_UNCHANGED_ROWS_QUERY = f"""
    CREATE TEMP TABLE unchanged_rows AS
    WITH rows AS (
        SELECT path, file, name, position, speech_id, origin, own_id, date, facts_hash,
            if(is_stable, own_id, NULL) AS stable_id,
            hash(file, facts_hash, language, stable_id, row_number() OVER (
                PARTITION BY path, reading, text_hash, date, speakers, stable_id ORDER BY row_index
            )) AS key
        FROM (SELECT *, path IN (SELECT unnest($stable_paths::text[])) AS is_stable FROM file_rows)
        WHERE file IN (SELECT path FROM new_records INTERSECT SELECT file FROM stored_rows)
    ), old AS (FROM rows WHERE position IS NULL)
    SELECT new.position, old.speech_id, old.path, old.name
    FROM old JOIN rows AS new ON old.key = new.key AND new.position IS NOT NULL
    SEMI JOIN (FROM current_records WHERE source = '{Source.USER_TABLE}') AS chosen
        ON chosen.speech_id = old.speech_id AND chosen.facts_hash = old.facts_hash
    WHERE new.origin = old.origin OR new.origin NOT IN (SELECT origin FROM old WHERE origin IS NOT NULL)
    -- One pair shows `FileDiff` that a date is still covered, or that rows were renumbered.
    QUALIFY row_number() OVER (PARTITION BY new.path, new.date, new.own_id = old.own_id ORDER BY new.position) > 1
"""
# A stored row is identified by its speech, and a new row by its position.
_COMPARED_ROWS_QUERY = f"""
    CREATE TEMP VIEW paired_records AS
    SELECT new_records.* REPLACE (coalesce(unchanged_rows.speech_id, '') AS speech_id)
    FROM new_records LEFT JOIN unchanged_rows USING (position);

    -- The rows of a file that was missing before count as earlier versions in a file that still has their speech.
    CREATE TEMP TABLE successors AS
    WITH former_paths AS (SELECT path FROM file_states WHERE is_missing AND NOT is_changed)
    SELECT former.path, speech_id, min(stored.file) AS file
    FROM (FROM latest_records SEMI JOIN former_paths USING (path)) AS former
    JOIN (FROM stored_rows ANTI JOIN former_paths USING (path)) AS stored USING (speech_id) GROUP BY ALL;

    CREATE TEMP TABLE compared_rows AS
    WITH records AS NOT MATERIALIZED (
        SELECT speech_sightings.*, coalesce(successors.file, new_path, path) AS file
        FROM speech_sightings LEFT JOIN successors USING (path, speech_id) LEFT JOIN moves ON path = old_path
        WHERE source = '{Source.USER_TABLE}' AND path IN (FROM related_paths)
        UNION ALL BY NAME SELECT *, path AS file FROM paired_records
    ), edited_records AS (
        FROM stored_rows ANTI JOIN unchanged_rows USING (path, name) WHERE file IN (SELECT path FROM new_records)
        UNION ALL BY NAME FROM paired_records WHERE speech_id = '' AND path IN (SELECT file FROM stored_rows)
    ), keys AS NOT MATERIALIZED (
        SELECT speech_id, position, hash(file) AS file, unnest([
            {TEXT_KEY}, hash(own_id, date, if(own_id IS NULL, records.file, NULL)), hash(coalesce(origin, records.file))
        ]) AS key
        FROM records
        -- Two new rows of one file can also propose the same id.
        UNION ALL SELECT speech_id, position, hash(file, if(speech_id = '', position, NULL)), unnest([{ID_KEYS}])
        FROM records
        UNION ALL SELECT speech_id, position, 0::ubigint, unnest([{TEXT_KEY}, {ID_KEYS}]) FROM edited_records
    )
    SELECT DISTINCT speech_id, position FROM keys
    WHERE key IN (SELECT key FROM keys GROUP BY key HAVING min(file) < max(file));

    INSERT INTO compared_rows
    SELECT speech_id, position FROM unchanged_rows SEMI JOIN compared_rows USING (speech_id)
"""
_ROW_INDEXES_QUERY = """
    SELECT path, reading, name, row_index FROM file_rows WHERE file IN (SELECT path FROM new_records) AND if(
        position IS NULL,
        speech_id IN (SELECT speech_id FROM compared_rows),
        position IN (SELECT position FROM compared_rows)
    )
"""
# An omitted row is a speech of its own, or else keeps its speech. All new rows keep the order of their files.
_ALL_LINKED_ROWS_QUERY = """
    SELECT * EXCLUDE (position) FROM (
        SELECT linked_rows.*, position FROM linked_rows LEFT JOIN new_records USING (path, reading, name)
        UNION ALL BY NAME
        SELECT * REPLACE (if(speech_id = '', name, speech_id) AS speech_id, speech_id = '' AS is_chosen)
        FROM paired_records ANTI JOIN compared_rows USING (position)
    )
    ORDER BY position
"""
_ORPHANS_QUERY = """
    SELECT speech_id, path FROM latest_records
    WHERE path IN (SELECT old_path FROM moves WHERE new_path IS NULL)
        AND speech_id IN (
            SELECT speech_id FROM current_records
            EXCEPT SELECT speech_id FROM compared_rows EXCEPT SELECT edition FROM removed_speeches WHERE is_whole
        )
    ORDER BY path, first_sequence
"""
_FETCH_SIZE = 10_000


def select_compared_rows(
    connection: DuckDBPyConnection, states: Mapping[str, int | None], changed_paths: Container[str]
) -> FileSummaries | None:
    """Create `compared_rows(speech_id, position)`, and return the summary of each file version in the tables.

    `states` is None for each missing file. Return None if all rows are needed to find where such a file has moved.
    """
    rows = [(path, state is None, path in changed_paths) for path, state in states.items()]
    connection.register("file_states", pa.Table.from_struct_array(pa.array(rows, _STATE_TYPE)))
    if connection.execute(_MOVES_QUERY).fetchall() != [(True,)]:
        return None
    connection.execute(_FILE_ROWS_QUERY)
    ids_by_version = groupby(_iter_rows(connection, _ID_COUNTS_QUERY), itemgetter(0, 1))
    summaries = {version: summarize_ids(map(itemgetter(2, 3), id_counts)) for version, id_counts in ids_by_version}
    unstable_paths = {path for (path, _), summary in summaries.items() if not summary.has_stable_ids}
    connection.execute(_UNCHANGED_ROWS_QUERY, {"stable_paths": list({path for path, _ in summaries} - unstable_paths)})
    connection.execute(_COMPARED_ROWS_QUERY)
    for path, reading, name, row_index in connection.execute(_ROW_INDEXES_QUERY).fetchall():
        summaries[path, reading].row_indexes[name] = row_index
    return summaries


def add_omitted_rows(connection: DuckDBPyConnection) -> DuckDBPyRelation:
    """Return the relation `linked_rows` of `connection` together with the new rows that were not compared."""
    return connection.sql(_ALL_LINKED_ROWS_QUERY)


def find_omitted_orphans(connection: DuckDBPyConnection) -> dict[str, str]:
    """Return the path of each speech of a deleted file that was not compared, by speech id."""
    return {speech_id: sys.intern(path) for speech_id, path in _iter_rows(connection, _ORPHANS_QUERY)}


def _iter_rows(connection: DuckDBPyConnection, query: str) -> Iterator[tuple[Any, ...]]:
    connection.execute(query)
    while rows := connection.fetchmany(_FETCH_SIZE):
        yield from rows
