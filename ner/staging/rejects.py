"""The table `rejects`, and the check that a run's input was not rejected entirely."""

from collections.abc import Sequence

import pyarrow as pa

from ner.errors import PlenaryError
from ner.io.paths import parse_path
from ner.sources.statements import FILE_PROPERTY, REJECT_PROPERTY, SITTING_PROPERTY, SPEECH_PROPERTY
from ner.sources.talk_of_europe import TEXT_PROPERTIES
from ner.staging.file_versions import connect_with_version_views
from ner.warehouse import writer
from ner.warehouse.store import Warehouse

# The stored location of a reject that is not a single record.
WHOLE_FILE_LOCATION = "the whole file"

_STATEMENT_REJECTS_QUERY = f"""
    SELECT value ->> 'path' AS path, value ->> 'location' AS location, value ->> 'reason' AS reason,
        value ->> 'raw' AS raw
    FROM statements WHERE reading = $reading AND property = '{REJECT_PROPERTY}'

    UNION ALL (
        WITH texts AS NOT MATERIALIZED (FROM statements WHERE reading = $reading AND property IN {TEXT_PROPERTIES})
        SELECT path, subject, 'this speech has two different texts in one language, and the other was kept', value
        FROM texts
        SEMI JOIN (SELECT path, subject, language FROM texts GROUP BY ALL HAVING count(*) > 1)
            USING (path, subject, language)
        QUALIFY value <> first(value) OVER (PARTITION BY path, subject, language ORDER BY property, value)
    )
"""
_RECORDING_REJECTS_QUERY = f"""SELECT path, '{WHOLE_FILE_LOCATION}' AS location, error AS reason, '' AS raw
    FROM recordings WHERE reading = $reading AND error IS NOT NULL"""
_MATCHING_PATHS_QUERY = """
    WITH parsed_files AS (FROM input_files WHERE path IN (SELECT unnest(?::text[])))
    SELECT DISTINCT path FROM rejects LEFT JOIN input_files USING (path)
    WHERE file_hash IN (SELECT file_hash FROM parsed_files)
        OR parse_filename(path) IN (SELECT parse_filename(path) FROM parsed_files)
"""
# An input path without a file version belongs to a file that was parsed earlier and then moved.
_HAS_SPEECHES_QUERY = f"""
    WITH latest_versions AS (
        SELECT path, max(reading) AS reading FROM statements WHERE property = '{FILE_PROPERTY}' GROUP BY path
    )
    SELECT
        EXISTS (
            FROM valid_statements SEMI JOIN latest_versions USING (path, reading) SEMI JOIN input_paths USING (path)
            WHERE property NOT IN {(FILE_PROPERTY, REJECT_PROPERTY)}
        ) OR EXISTS (FROM input_paths ANTI JOIN latest_versions USING (path)),
        EXISTS (FROM valid_statements WHERE property IN {(SPEECH_PROPERTY, SITTING_PROPERTY, *TEXT_PROPERTIES)})
        OR EXISTS (FROM recordings)
"""


def store_rejects(warehouse: Warehouse, table_name: str, paths: Sequence[str], file_version: int) -> None:
    """Replace the rejects of `paths`, also those under a former path, with those of `file_version` in `table_name`."""
    query = _RECORDING_REJECTS_QUERY if table_name == "recordings" else _STATEMENT_REJECTS_QUERY
    with warehouse.connect_to_current_tables(table_name, "rejects", "input_files") as connection:
        rejects = connection.sql(query, params={"reading": file_version}).to_arrow_table()
        matching_paths = connection.execute(_MATCHING_PATHS_QUERY, [list(paths)]).fetchall()
    former_paths = [path for (path,) in matching_paths if not parse_path(path).exists()]
    writer.delete_rows(warehouse, "rejects", pa.table({"path": [*paths, *former_paths]}), replacement_rows=rejects)


def count_rejects(warehouse: Warehouse, paths: Sequence[str]) -> int:
    """Return the number of stored rejects of the files in `paths`."""
    query = "SELECT count(*) FROM rejects WHERE path IN (SELECT unnest(?::text[]))"
    with warehouse.connect_to_current_tables("rejects") as connection:
        [(reject_count,)] = connection.execute(query, [list(paths)]).fetchall()
    return int(reject_count)


def require_speeches(warehouse: Warehouse, paths: Sequence[str]) -> None:
    """Raise `PlenaryError` unless `paths` have a valid record, of any kind, and `warehouse` has a speech."""
    with connect_with_version_views(warehouse, "rejects", "recordings") as connection:
        connection.register("input_paths", pa.table({"path": list(paths)}))
        [(has_valid_records, has_speeches)] = connection.execute(_HAS_SPEECHES_QUERY).fetchall()
        query = "SELECT path, location, reason FROM rejects SEMI JOIN input_paths USING (path) ORDER BY ALL"
        reject = connection.execute(query).fetchone()
    if has_valid_records and has_speeches:
        return
    if reject:
        path, location, reason = reject
        cause = reason if path in reason else f"{path}, {location}: {reason}"
    elif has_valid_records:
        cause = "It contains only speakers or dates, which are stored and apply once their speeches are read."
    else:
        cause = f"{paths[0]} has no text in a supported format."
    raise PlenaryError(f"The input contains no speech. {cause}")
