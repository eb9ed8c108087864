"""Write tables without Spark: Parquet files from any machine, and Delta commits from the driver."""

import json
import time
import uuid
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import duckdb
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable, Schema, Transaction
from deltalake.transaction import AddAction, CommitProperties, RemoveAction

from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse, read_table_files

TABLE_PROPERTIES = {
    # Log cleanup would end time travel after 30 days.
    "delta.enableExpiredLogCleanup": "false",
    # With deletion vectors, a deleted row stays in its file, where a plain Parquet reader would count it.
    "delta.enableDeletionVectors": "false",
}
# The log stores each file's range of these columns, so that readers can skip files.
STATISTICS_COLUMNS = ("date", "reading")
# Each thread that rewrites a file holds it in memory.
_MAX_THREADS = 4
_ROWS_PER_FILE = 200_000
DATA_FILE_SCHEMA = pa.schema({"name": pa.string(), "size": pa.int64(), "statistics": pa.string()})


class DataFile(NamedTuple):
    """A file in a table's directory. It becomes part of the table when it is committed."""

    name: str
    size: int
    statistics: str


def ensure_table(warehouse: Warehouse, table_name: str) -> DeltaTable:
    """Return the table `table_name`, after creating it or adding its missing columns."""
    table, schema = warehouse.open_table(table_name), TABLES[table_name]
    warehouse.require_write_lock()
    if not table:
        uri, options = warehouse.get_table_uri(table_name), warehouse.storage_options
        table = DeltaTable.create(uri, schema, configuration=TABLE_PROPERTIES, storage_options=options)
    existing_names = {field.name for field in table.schema().fields}
    if missing_fields := [field for field in Schema.from_arrow(schema).fields if field.name not in existing_names]:
        table.alter.add_columns(missing_fields)
    return table


def read_file(path: Path, columns: Sequence[str] | None = None) -> pa.Table:
    """Read `columns`, by default all, of the Parquet file `path`."""
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(columns).replace_schema_metadata()


def write_file(directory: Path, rows: pa.Table) -> DataFile:
    """Write `rows` to a new, uncommitted file in `directory`."""
    path = directory / f"part-{uuid.uuid4()}.parquet"
    with path.open("wb") as file:
        pq.write_table(rows, file, compression="zstd")
    ranges = {name: pc.min_max(rows[name]).as_py() for name in STATISTICS_COLUMNS if name in rows.column_names}
    statistics = {"numRecords": len(rows), "nullCount": {name: rows[name].null_count for name in ranges}}
    for bound in ("min", "max"):
        statistics[f"{bound}Values"] = {name: bounds[bound] for name, bounds in ranges.items() if bounds[bound]}
    return DataFile(path.name, path.stat().st_size, json.dumps(statistics, default=str))


def commit_files(
    warehouse: Warehouse,
    table_name: str,
    added_files: Iterable[DataFile],
    removed_paths: Iterable[Path] = (),
    *,
    is_data_change: bool = True,
    application_versions: Mapping[str, int] | None = None,
) -> None:
    """Add `added_files` to `table_name` and remove `removed_paths` from it, in one commit.

    The commit also stores `application_versions`, which `DeltaTable.transaction_version` returns by their keys.
    """
    # `write_deltalake` would be shorter, but it crashes on a directory with a bracket in its name.
    table, timestamp = ensure_table(warehouse, table_name), int(1000 * time.time())
    actions: list[AddAction | RemoveAction] = [
        *(AddAction(file.name, file.size, {}, timestamp, is_data_change, file.statistics) for file in added_files),
        *(RemoveAction(path.name, is_data_change, timestamp) for path in removed_paths),
    ]
    transactions = [
        Transaction(key, version)
        for key, version in (application_versions or {}).items()
        if table.transaction_version(key) != version
    ]
    if actions or transactions:
        warehouse.require_write_lock()
        # Without retries, a request that completes after lease expiry fails if the next holder has committed.
        properties = CommitProperties(max_commit_retries=0, app_transactions=transactions)
        table.create_write_transaction(actions, "append", table.schema(), commit_properties=properties)


def append_rows(warehouse: Warehouse, table_name: str, rows: pa.Table) -> None:
    """Append `rows` to `table_name`."""
    commit_files(warehouse, table_name, _write_rows(warehouse, table_name, rows))


def replace_rows(warehouse: Warehouse, table_name: str, rows: pa.Table) -> None:
    """Replace all rows of `table_name` with `rows`. If they are equal, no version is committed."""
    with warehouse.connect_to_current_tables(table_name) as connection:
        connection.register("new_rows", cast_to_schema(table_name, rows))
        query = f"(FROM {table_name} EXCEPT ALL FROM new_rows) UNION ALL (FROM new_rows EXCEPT ALL FROM {table_name})"
        is_equal = warehouse.get_table_version(table_name) is not None and not connection.execute(query).fetchone()
    if not is_equal:
        commit_files(warehouse, table_name, _write_rows(warehouse, table_name, rows), warehouse.list_files(table_name))


def synchronize_rows(
    warehouse: Warehouse, connection: duckdb.DuckDBPyConnection, table_name: str, query: str, condition: str = "true"
) -> None:
    """Make the rows of `table_name` that meet `condition` equal to the distinct rows of `query` that meet it.

    A file whose rows all remain is kept.
    """
    ensure_table(warehouse, table_name)
    paths, directory = warehouse.list_files(table_name), warehouse.directory / table_name
    row_hash = f"hash({', '.join(TABLES[table_name].names)}) AS row_hash"
    connection.execute(
        f"CREATE OR REPLACE TEMP TABLE new_rows AS SELECT *, {row_hash} FROM ({query}) WHERE {condition}"
    )
    stale_paths, missing_rows = [], "FROM new_rows"
    if paths:
        read_table_files(connection, table_name, paths, should_add_filename=True).create_view("stored")
        columns = f"filename, {row_hash}"
        connection.execute(f"CREATE OR REPLACE TEMP TABLE old_rows AS SELECT {columns} FROM stored WHERE {condition}")
        stale_files = "SELECT DISTINCT filename FROM old_rows ANTI JOIN new_rows USING (row_hash)"
        stale_paths = [directory / Path(name).name for (name,) in connection.execute(stale_files).fetchall()]
        read_table_files(connection, table_name, stale_paths).create_view("stale")
        missing_rows += f""" ANTI JOIN (FROM old_rows WHERE filename NOT IN ({stale_files})) USING (row_hash)
            UNION ALL BY NAME FROM stale WHERE NOT ({condition})"""
    commit_files(
        warehouse, table_name, write_relation(warehouse, table_name, connection.sql(missing_rows)), stale_paths
    )


def write_relation(warehouse: Warehouse, table_name: str, rows: duckdb.DuckDBPyRelation) -> list[DataFile]:
    """Write `rows`, which need not fit in memory, to uncommitted files of `table_name`."""
    batches = rows.to_arrow_reader(_ROWS_PER_FILE)
    return [file for batch in batches for file in _write_rows(warehouse, table_name, pa.table(batch))]


def delete_rows(
    warehouse: Warehouse, table_name: str, keys: pa.Table, *, replacement_rows: pa.Table | None = None
) -> None:
    """Delete the rows of `table_name` that match a row of `keys`, and add `replacement_rows` in the same commit."""

    def rewrite_file(path: Path) -> DataFile | None:
        file_keys = read_file(path, keys.column_names).cast(keys.schema)
        file_keys = file_keys.append_column("index", pa.arange(0, len(file_keys)))
        indexes = file_keys.join(keys, keys.column_names, join_type="left anti", use_threads=False)["index"].sort()
        return write_file(path.parent, read_file(path).take(indexes)) if len(indexes) else None

    paths = _find_files_with_keys(warehouse, table_name, keys)
    with ThreadPoolExecutor(min(pa.cpu_count(), _MAX_THREADS)) as pool:
        rewritten_files = list(filter(None, pool.map(rewrite_file, paths)))
    new_files = [] if replacement_rows is None else _write_rows(warehouse, table_name, replacement_rows)
    commit_files(warehouse, table_name, new_files + rewritten_files, paths)


def update_rows(
    warehouse: Warehouse, connection: duckdb.DuckDBPyConnection, table_name: str, filenames: Iterable[str], query: str
) -> None:
    """Update some rows of each of `filenames` in `table_name`, in one commit.

    `query` reads a file as the view `file_rows`, and selects the `row_index` and the new values of each changed row.
    """
    paths, new_files = [warehouse.directory / table_name / Path(filename).name for filename in filenames], []
    for path in paths:
        rows = cast_to_schema(table_name, read_file(path))
        indexes = pa.arange(0, len(rows))
        connection.register("file_rows", rows.append_column("row_index", indexes))
        updates = connection.sql(query).order("row_index").to_arrow_table()
        is_changed = pc.is_in(indexes, updates["row_index"])
        for name in set(updates.column_names) - {"row_index"}:
            values = updates[name].combine_chunks().cast(rows[name].type)
            column = pc.replace_with_mask(rows[name].combine_chunks(), is_changed, values)
            rows = rows.set_column(rows.schema.get_field_index(name), name, column)
        new_files.append(write_file(path.parent, rows))
    commit_files(warehouse, table_name, new_files, paths)


def cast_to_schema(table_name: str, rows: pa.Table) -> pa.Table:
    """Cast `rows` to the schema of `table_name`. Missing columns are null."""
    schema = TABLES[table_name]
    columns = [rows[name] if name in rows.column_names else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, schema.names).cast(schema)


def convert_records(table_name: str, records: Iterable[NamedTuple]) -> pa.Table:
    """Convert `records`, whose field names are columns of `table_name`, to rows of that table."""
    return pa.Table.from_pylist([record._asdict() for record in records], TABLES[table_name])


def add_constant_column(rows: pa.Table, name: str, value: object) -> pa.Table:
    """Return `rows` with the column `name` set to `value`."""
    return rows.append_column(name, pa.repeat(value, len(rows)))


def _find_files_with_keys(warehouse: Warehouse, table_name: str, keys: pa.Table) -> list[Path]:
    if not len(keys) or not (paths := warehouse.list_files(table_name)):
        return []
    with warehouse.connect() as connection:
        read_table_files(connection, table_name, paths, should_add_filename=True).create_view("stored")
        query = f"SELECT DISTINCT filename FROM stored SEMI JOIN keys USING ({', '.join(keys.column_names)})"
        filenames = connection.register("keys", keys).execute(query).fetchall()
    return [warehouse.directory / table_name / Path(filename).name for (filename,) in filenames]


def _write_rows(warehouse: Warehouse, table_name: str, rows: pa.Table) -> list[DataFile]:
    ensure_table(warehouse, table_name)
    return [write_file(warehouse.directory / table_name, cast_to_schema(table_name, rows))] if len(rows) else []
