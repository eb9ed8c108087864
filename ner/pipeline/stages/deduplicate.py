"""Deduplication: decide which speech each row of a user's file is, and which meeting each recording is.

The table `speech_sightings` is an append-only log of these decisions. For each file, `progress` has the file version
that was last linked, so a run compares only the changed files and those that share a speech with them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import batched, chain
from operator import attrgetter

import pyarrow as pa
from duckdb import DuckDBPyConnection

from ner.io.paths import parse_path
from ner.pipeline.stages.compared_rows import (
    ID_KEYS,
    TEXT_KEY,
    add_omitted_rows,
    find_omitted_orphans,
    select_compared_rows,
)
from ner.pipeline.stages.record_loading import (
    HASHED_COLUMNS,
    RECORD_COLUMNS,
    RECORDINGS,
    USER_FILES,
    RecordSource,
    get_row_number,
)
from ner.records import Source
from ner.speeches.copies import CopyRules
from ner.speeches.record_linkage import Files, History, link_records
from ner.speeches.record_versions import RecordVersion
from ner.staging.file_versions import connect_with_version_views
from ner.warehouse import writer
from ner.warehouse.schema import RECORD_VERSIONS
from ner.warehouse.store import Warehouse

_STAGE = "deduplicate"
# Up to this many related rows are all compared in Python, where each takes about 2 kB.
_MAX_COMPARED_ROWS = 100_000
_ROWS_PER_BATCH = 100_000

_SELECTED_COLUMNS = ", ".join(HASHED_COLUMNS.get(column, column) for column in RECORD_COLUMNS)
_ALL_RECORDS = "(FROM speech_sightings WHERE source = $source UNION ALL BY NAME FROM new_records)"
# The changed files, and transitively every file with a record that a rule could match or whose id could collide.
_RELATED_PATHS_QUERY = f"""
    CREATE TEMP TABLE related_paths AS
    WITH RECURSIVE keys AS (
        SELECT path, unnest([
            {TEXT_KEY}, {ID_KEYS}, hash(origin, if(origin IS NULL, path, NULL)),
            -- Recordings are compared by similarity, and are few.
            hash(if($source = '{Source.RECORDING}', '', parse_filename(path, true)), 'file')
        ]) AS key
        FROM {_ALL_RECORDS}
    ), edges AS MATERIALIZED (
        SELECT DISTINCT path, other_path FROM keys
        JOIN (SELECT key, min(path) AS other_path FROM keys GROUP BY key HAVING min(path) < max(path)) USING (key)
    ), reachable(path) AS (
        SELECT unnest($paths::text[])
        UNION SELECT if(edges.path = reachable.path, other_path, edges.path)
        FROM reachable JOIN edges ON reachable.path IN (edges.path, other_path)
    )
    FROM reachable
"""
_IN_SCOPE = "source = $source AND path IN (FROM related_paths)"
_LATEST_RECORDS_TABLE_QUERY = f"""CREATE TEMP TABLE latest_records AS
    FROM linked_records WHERE {_IN_SCOPE} QUALIFY reading = max(reading) OVER (PARTITION BY path)"""
_ROW_COUNT_QUERY = f"SELECT count(*) FROM {_ALL_RECORDS} WHERE path IN (FROM related_paths)"
_LATEST_RECORDS_QUERY = f"SELECT {_SELECTED_COLUMNS} FROM latest_records WHERE {{}} ORDER BY first_sequence"
_CHOSEN_RECORDS_QUERY = f"""SELECT {_SELECTED_COLUMNS} FROM speech_sightings WHERE {_IN_SCOPE} AND is_chosen AND {{}}
    QUALIFY sequence = max(sequence) OVER (PARTITION BY speech_id) ORDER BY sequence"""
_DISTINCT_VERSIONS_QUERY = f"""SELECT {_SELECTED_COLUMNS} FROM speech_sightings WHERE {_IN_SCOPE} AND {{}}
    QUALIFY sequence = max(sequence) OVER (PARTITION BY speech_id, facts_hash) ORDER BY sequence"""

# By path, the number of the file version whose records the file contains, or None if it contains none.
type FileStates = dict[str, int | None]
type PathPredicate = Callable[[str], bool]
# By speech id, the last path of each speech that has lost its last file and is kept.
type Orphans = dict[str, str]
type Records = Sequence[RecordVersion]


def deduplicate_records(
    warehouse: Warehouse, input_paths: Collection[str] = (), *, should_check_files: bool = True
) -> Orphans:
    """Link all new records, and return the orphans.

    `input_paths` are known to exist. Other files are checked with `should_check_files`, or else keep their state.
    """
    with warehouse.connect_to_current_tables("progress") as connection:
        query = f"SELECT speech_id FROM progress WHERE starts_with(stage, '{_STAGE}') AND content_hash IS NULL"
        inactive_paths = {path for (path,) in connection.execute(query).fetchall()}

    @cache
    def file_exists(path: str) -> bool:
        return path in input_paths or (parse_path(path).exists() if should_check_files else path not in inactive_paths)

    sources = [USER_FILES, RECORDINGS] if warehouse.list_files("recordings") else [USER_FILES]
    return dict(chain.from_iterable(_deduplicate_source(warehouse, source, file_exists).items() for source in sources))


def store_first_records(warehouse: Warehouse, files: Files) -> None:
    """Link the user's rows in `files` in a warehouse that has no history."""
    with connect_with_version_views(warehouse) as connection:
        rules = CopyRules(USER_FILES.create_comparator(connection), is_recording_source=False)
        history = History(previous_files={}, current_records={}, versions=[], removed_ids=set())
        rows = link_records(files, history, rules, paths_with_rejects=set()).rows
    _append_rows(warehouse, USER_FILES, [_build_table(rows)])


def invalidate_progress(warehouse: Warehouse) -> None:
    """Make the next run compare all files again."""
    writer.delete_rows(warehouse, "progress", pa.table({"stage": list(map(_get_stage_name, (USER_FILES, RECORDINGS)))}))


def group_by_path(records: Iterable[RecordVersion]) -> dict[str, list[RecordVersion]]:
    files = defaultdict(list)
    for record in records:
        files[record.path].append(record)
    return dict(files)


def _deduplicate_source(warehouse: Warehouse, source: RecordSource, file_exists: PathPredicate) -> Orphans:
    orphans: Orphans = {}
    table_names = "progress", "rejects", "removed_speeches", *source.tables
    for new_records in _iter_new_file_versions(warehouse, source):
        with connect_with_version_views(warehouse, *table_names) as connection:
            connection.register("batches", new_records).execute("CREATE TEMP TABLE new_records AS FROM batches")
            states = _get_file_states(connection, source, file_exists)
            query = "SELECT speech_id, content_hash::int FROM progress WHERE stage = ?"
            stored_states = dict(connection.execute(query, [_get_stage_name(source)]).fetchall())
            changed = {path: state for path, state in states.items() if stored_states.get(path, -1) != state}
            if not changed:
                continue
            linked_records, new_orphans = _link_related_files(warehouse, connection, source, states, changed)
        keys = pa.table({"speech_id": list(changed), "stage": [_get_stage_name(source)] * len(changed)})
        progress_rows = keys.append_column("content_hash", pa.array(changed.values(), pa.int32()))
        writer.delete_rows(warehouse, "progress", keys, replacement_rows=progress_rows)
        for record in linked_records:
            orphans.pop(record.speech_id, None)
        orphans |= new_orphans
    return orphans


def _iter_new_file_versions(warehouse: Warehouse, source: RecordSource) -> Iterator[pa.RecordBatchReader]:
    """Yield the records of each unlinked file version with their `position`, and last a reader without records.

    A file version that is already overwritten or missing is linked too, so that its speeches are kept.
    """
    with warehouse.connect() as staging, connect_with_version_views(warehouse, *source.tables) as connection:
        staging.register("batch", _build_table([])).execute("CREATE TABLE records AS SELECT *, 0 AS line FROM batch")
        for records in batched(source.iter_new_records(connection), _ROWS_PER_BATCH, strict=False):
            staging.register("batch", _build_table(records).append_column("line", [list(map(get_row_number, records))]))
            staging.execute("INSERT INTO records FROM batch")
        versions = staging.execute("SELECT DISTINCT reading FROM records ORDER BY reading").fetchall()
        query = """SELECT * EXCLUDE (line), row_number() OVER (ORDER BY line, rowid) AS position
            FROM records WHERE reading = ?"""
        for parameters in [*versions, (None,)] if versions or warehouse.list_files("speech_sightings") else ():
            yield staging.sql(query, params=parameters).to_arrow_reader(_ROWS_PER_BATCH)


def _get_file_states(connection: DuckDBPyConnection, source: RecordSource, file_exists: PathPredicate) -> FileStates:
    """A file has no records if it is missing or removed, or if a later version of it is empty or unreadable."""
    query = f"""
        WITH linked AS (SELECT path, max(reading) AS reading FROM speech_sightings WHERE source = $source GROUP BY path)
        SELECT path, linked.reading, max(versions.reading) = linked.reading
            AND arg_max(file_hash, versions.reading) NOT IN (SELECT file_hash FROM removed_files)
        FROM linked JOIN ({source.file_versions_query}) versions USING (path)
        WHERE versions.reading <= greatest(linked.reading, $last_version) GROUP BY path, linked.reading
    """
    new_states = dict(connection.execute("SELECT DISTINCT path, reading FROM new_records").fetchall())
    last_version = max(new_states.values(), default=2**31)
    rows = connection.execute(query, {"source": source.name, "last_version": last_version}).fetchall()
    states = {path: number if is_current and file_exists(path) else None for path, number, is_current in rows}
    return states | new_states


def _link_related_files(
    warehouse: Warehouse, connection: DuckDBPyConnection, source: RecordSource, states: FileStates, changed: FileStates
) -> tuple[Records, Orphans]:
    """Link the `changed` files and the related ones, and append the decisions to `speech_sightings`."""
    connection.execute(_RELATED_PATHS_QUERY, {"source": source.name, "paths": list(changed)})
    connection.execute(_LATEST_RECORDS_TABLE_QUERY, {"source": source.name})
    [(row_count,)] = connection.execute(_ROW_COUNT_QUERY, {"source": source.name}).fetchall()
    new_paths = {path for (path,) in connection.execute("SELECT DISTINCT path FROM new_records").fetchall()}
    has_restored_file = any(state and path not in new_paths for path, state in changed.items())
    is_large = row_count > _MAX_COMPARED_ROWS and source is USER_FILES
    summaries = select_compared_rows(connection, states, changed) if is_large and not has_restored_file else None
    should_omit_rows = summaries is not None
    files, history = _load_related_files(connection, source, states, changed, should_omit_rows=should_omit_rows)
    records = chain(
        *files.values(), *history.previous_files.values(), history.current_records.values(), history.versions
    )
    names = list({record.name for record in records}) if should_omit_rows else None
    rules = CopyRules(source.create_comparator(connection, names), is_recording_source=source is RECORDINGS)
    rejected_paths = {path for (path,) in connection.execute("SELECT DISTINCT path FROM rejects").fetchall()}
    linkage = link_records(files, history, rules, paths_with_rejects=rejected_paths, summaries=summaries)
    connection.register("linked_rows", _build_table(linkage.rows))
    reader = add_omitted_rows(connection) if should_omit_rows else connection.sql("FROM linked_rows")
    _append_rows(warehouse, source, map(pa.table, reader.to_arrow_reader(_ROWS_PER_BATCH)))
    orphans = find_omitted_orphans(connection) if should_omit_rows else {}
    return linkage.rows, orphans | {record.speech_id: record.path for record in linkage.orphans}


def _load_related_files(
    connection: DuckDBPyConnection,
    source: RecordSource,
    states: FileStates,
    changed: FileStates,
    *,
    should_omit_rows: bool,
) -> tuple[Files, History]:
    def load_records(query: str, key_column: str = "speech_id") -> list[RecordVersion]:
        condition = f"{key_column} IN (SELECT {key_column} FROM compared_rows)" if should_omit_rows else "true"
        connection.execute(query.format(condition), {"source": source.name} if "$source" in query else {})
        return [RecordVersion(*row) for row in iter(connection.fetchone, None)]

    query = f"SELECT {', '.join(RECORD_COLUMNS)} FROM new_records WHERE {{}} ORDER BY position"
    new_files = group_by_path(load_records(query, "position"))
    stored_files = group_by_path(load_records(_LATEST_RECORDS_QUERY))
    files = {path: records for path, records in stored_files.items() if states.get(path)} | new_files
    removed_editions = connection.execute("SELECT edition FROM removed_speeches WHERE is_whole").fetchall()
    history = History(
        previous_files={path: records for path, records in stored_files.items() if path in changed},
        current_records={record.speech_id: record for record in load_records(_CHOSEN_RECORDS_QUERY)},
        versions=load_records(_DISTINCT_VERSIONS_QUERY),
        removed_ids={edition for (edition,) in removed_editions},
    )
    return dict(sorted(files.items(), key=lambda item: (item[1][0].modified_at, item[0]))), history


def _append_rows(warehouse: Warehouse, source: RecordSource, batches: Iterable[pa.Table]) -> None:
    with warehouse.connect_to_current_tables("speech_sightings") as connection:
        [(start,)] = connection.execute("SELECT coalesce(max(sequence), 0) + 1 FROM speech_sightings").fetchall()
    writer.ensure_table(warehouse, "speech_sightings")
    files, directory = [], warehouse.directory / "speech_sightings"
    for batch in filter(len, batches):
        rows = batch.append_column("sequence", pa.arange(start, start + len(batch)))
        rows = writer.add_constant_column(rows, "source", source.name)
        files.append(writer.write_file(directory, writer.cast_to_schema("speech_sightings", rows)))
        start += len(rows)
    writer.commit_files(warehouse, "speech_sightings", files)


def _build_table(records: Records) -> pa.Table:
    schema = pa.schema(map(RECORD_VERSIONS.field, RECORD_COLUMNS))
    return pa.table([list(map(attrgetter(column), records)) for column in RECORD_COLUMNS], schema=schema)


def _get_stage_name(source: RecordSource) -> str:
    return f"{_STAGE} {source.name}"
