"""Read a warehouse's Delta tables as DuckDB views, without a JVM."""

import datetime
import glob
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
from deltalake import DeltaTable
from deltalake.exceptions import TableNotFoundError

from ner.errors import PlenaryError
from ner.io.paths import get_object_path, get_remote_file_system, require_access
from ner.warehouse.databases import connect_to_shared_database, create_database
from ner.warehouse.lease import require_valid_lease
from ner.warehouse.schema import FORMAT_VERSION, TABLES

# Holds the HTTP responses that `plenary update` stores.
RAW_DIRECTORY_NAME = "raw"
KB_REFRESH_FILENAME = "kb-refresh.parquet"
LOCK_FILENAME = ".lock"
# With these Delta features, a table's files can still be read as plain Parquet.
_SUPPORTED_FEATURES = frozenset({"timestampNtz", "v2Checkpoint", "vacuumProtocolCheck", "variantType"})
_MAX_CACHED_FILE_LISTS = 100
_RUN_QUERY = """SELECT * EXCLUDE (started_at, finished_at) FROM runs
    WHERE $1::text IS NULL OR $1 IN (run_id, number::text) ORDER BY number DESC LIMIT 1"""


@dataclass(frozen=True)
class Warehouse:
    """The tables in `directory`, which is local or in an object store."""

    directory: Path
    _open_tables: dict[str, DeltaTable] = field(default_factory=dict, compare=False, repr=False)
    # The data files by table name and version. A run lists the same few versions about a hundred times.
    _file_lists: dict[tuple[str, int], list[Path]] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        require_access(self.directory, is_directory=True)

    def get_table_uri(self, table_name: str) -> str:
        """Return the URI of `table_name` for the Delta client."""
        path = self.directory / table_name
        return str(path) if get_remote_file_system(path) else path.resolve().as_uri()

    @property
    def storage_options(self) -> dict[str, str]:
        """The settings that Delta's client, unlike the other clients, does not infer."""
        return remote_path.build_delta_options() if (remote_path := get_object_path(self.directory)) else {}

    def require_write_lock(self) -> None:
        """Raise `PlenaryError` if this process's lease on the warehouse was lost. Call before each commit or deletion.

        It sends no request while the lease is renewed on time. A local file lock cannot be lost.
        """
        require_valid_lease(self.directory)

    def open_table(self, table_name: str, version: int | None = None) -> DeltaTable | None:
        """Return `table_name` at `version`, by default the current one, or None if the table does not exist."""
        if table := self._open_tables.get(table_name):
            if version != table.version():
                table.update_incremental()
        elif (self.directory / table_name / "_delta_log").is_dir():
            with suppress(TableNotFoundError):
                table = DeltaTable(self.get_table_uri(table_name), None, self.storage_options)
                self._open_tables[table_name] = table
        if table and version not in (None, table.version()):
            return DeltaTable(self.get_table_uri(table_name), version, self.storage_options)
        return table

    def close_table(self, name: str) -> None:
        """Drop the cached state of the table `name`, whose log was rewritten."""
        self._open_tables.pop(name, None)

    def get_table_version(self, table_name: str) -> int | None:
        """Return the current version of `table_name`, or None if the table does not exist."""
        table = self.open_table(table_name)
        return table.version() if table else None

    def list_files(self, table_name: str, version: int | None = None) -> list[Path]:
        """Return the data files of `table_name` at `version`, by default the current one."""
        if version is None and (version := self.get_table_version(table_name)) is None:
            return []
        if (paths := self._file_lists.get((table_name, version))) is None:
            if not (table := self.open_table(table_name, version)):
                return []
            directory = self.directory / table_name
            require_supported_protocol(table, directory)
            if len(self._file_lists) >= _MAX_CACHED_FILE_LISTS:
                self._file_lists.clear()
            paths = self._file_lists[table_name, version] = [directory / Path(uri).name for uri in table.file_uris()]
        return paths.copy()

    def list_baseline_files(self, table_name: str, versions: Mapping[str, int]) -> list[Path]:
        """Return the data files of `table_name` at its version in `versions`, or none if it has no version there."""
        return self.list_files(table_name, versions[table_name]) if table_name in versions else []

    def list_files_in_range(
        self, table_name: str, column: str, min_value: object, max_value: object = None
    ) -> list[Path]:
        """Return the files of `table_name` in which `column` may be null or between `min_value` and `max_value`."""

        def overlaps_range(file_min: Any, file_max: Any) -> bool:
            return min_value is not None and file_max >= min_value and (max_value is None or file_min <= max_value)

        return self._filter_files(table_name, column, overlaps_range)

    def list_files_with_dates(
        self, table_name: str, dates: Iterable[datetime.date | None], version: int | None = None
    ) -> list[Path]:
        """Return the files of `table_name` at `version` in which `date` may be null or one of `dates`."""
        values = sorted(filter(None, dates))

        def includes_value(file_min: datetime.date, file_max: datetime.date) -> bool:
            return bisect_left(values, file_min) < bisect_right(values, file_max)

        return self._filter_files(table_name, "date", includes_value, version)

    def _filter_files(
        self, table_name: str, column: str, is_match: Callable[[Any, Any], bool], version: int | None = None
    ) -> list[Path]:
        """`is_match` takes a file's minimum and maximum of `column`."""
        if not (table := self.open_table(table_name, version)):
            return []
        keys = [f"{statistic}.{column}" for statistic in ("min", "max", "null_count")]
        actions = pa.table(table.get_add_actions(True))
        actions = actions.select([name for name in ("path", *keys) if name in actions.column_names])
        statistics = {row["path"]: row for row in actions.to_pylist()}

        def may_match(path: Path) -> bool:
            file_min, file_max, null_count = map(statistics.get(path.name, {}).get, keys)
            return file_min is None or file_max is None or null_count != 0 or is_match(file_min, file_max)

        return list(filter(may_match, self.list_files(table_name, table.version())))

    def get_table_versions(self) -> dict[str, int]:
        """Return the current version of each existing table except `runs`, as stored in `runs.table_versions`."""
        versions = {name: self.get_table_version(name) for name in TABLES if name != "runs"}
        return {name: version for name, version in versions.items() if version is not None}

    def find_changed_tables(self, run: Mapping[str, Any] | None) -> set[str]:
        """Return the tables whose files changed after `run`. Delta's maintenance adds versions with the same files."""
        run_versions = run["table_versions"] if run else {}

        def has_changed_files(name: str) -> bool:
            return set(self.list_files(name)) != set(self.list_baseline_files(name, run_versions))

        versions = self.get_table_versions()
        return {name for name in versions if versions[name] != run_versions.get(name) and has_changed_files(name)}

    def get_run(self, run_selector: str | None = None) -> dict[str, Any]:
        """Like `find_last_run`, but raise `PlenaryError` if no run matches `run_selector`."""
        if run := self.find_last_run(run_selector):
            return run
        if run_selector and (last_run := self.find_last_run()):
            raise PlenaryError(f"{self.directory} has no run {run_selector}, only runs 1 to {last_run['number']}.")
        raise PlenaryError(f"{self.directory} is not a warehouse with a finished run. Create one with `plenary run`.")

    def find_last_run(self, run_selector: str | None = None) -> dict[str, Any] | None:
        """Return the row of `runs` whose number or id is `run_selector`, by default the last one."""
        with self.connect_to_current_tables("runs") as connection:
            if not (row := connection.execute(_RUN_QUERY, [run_selector]).fetchone()):
                return None
            run = {column[0]: value for column, value in zip(connection.description, row, strict=True)}
        if (format_version := run["format_version"] or 0) > FORMAT_VERSION:
            raise PlenaryError(f"{self.directory} has warehouse format {format_version}; upgrade Plenary to use it.")
        return run

    def connect_to_run_snapshot(
        self, run_selector: str | None = None, table_names: Iterable[str] = TABLES
    ) -> duckdb.DuckDBPyConnection:
        """Connect to `table_names` as of the run `run_selector`. Commits are per table, so only a run is consistent."""
        versions = self.get_run(run_selector)["table_versions"] | {"runs": None}
        files = {name: self.list_baseline_files(name, versions) for name in table_names}
        if run_selector and not all(path.exists() for paths in files.values() for path in paths):
            raise PlenaryError(f"The files of run {run_selector} were deleted when {self.directory} was vacuumed.")
        return self.connect(**files)

    def connect_to_current_tables(self, *table_names: str) -> duckdb.DuckDBPyConnection:
        """Connect to the current versions of `table_names`, which may be those of an unfinished run."""
        return self.connect(**{name: self.list_files(name) for name in table_names})

    def connect(self, **files_by_table: Sequence[Path]) -> duckdb.DuckDBPyConnection:
        """Return a DuckDB connection with one view for each entry of `files_by_table`."""
        if file_system := get_remote_file_system(self.directory):
            from ner.io.thread_safe_file import ThreadSafeFileSystem

            # DuckDB's native S3 reader is an extension that it would have to download.
            connection = create_database()
            connection.register_filesystem(ThreadSafeFileSystem(file_system))
        else:
            connection = connect_to_shared_database()
        for name, paths in files_by_table.items():
            read_table_files(connection, name, paths).create_view(name)
        return connection


def read_table_files(
    connection: duckdb.DuckDBPyConnection, table_name: str, paths: Sequence[Path], *, should_add_filename: bool = False
) -> duckdb.DuckDBPyRelation:
    """Return the rows in `paths` with the current schema of `table_name`. Columns that a file lacks are null."""
    schema, extra_columns = TABLES[table_name], ["filename"] if should_add_filename else []
    if not paths:
        return connection.from_arrow(schema.empty_table())
    patterns = [glob.escape(str(path)) for path in paths]
    rows = connection.read_parquet(patterns, hive_partitioning=False, union_by_name=True, filename=should_add_filename)
    if rows.columns == schema.names + extra_columns:
        return rows
    columns = [
        f'"{name}"' if name in rows.columns else f'NULL::{type_} AS "{name}"'
        for name, type_ in zip(schema.names, connection.from_arrow(schema.empty_table()).types, strict=True)
    ]
    return rows.select(", ".join(columns + extra_columns))


def define_macros(connection: duckdb.DuckDBPyConnection, macros: Mapping[str, tuple[Sequence[str], str]]) -> None:
    """Create `macros` in `connection`. Each name maps to its parameters and its body."""
    for name, (parameters, body) in macros.items():
        connection.execute(f"CREATE MACRO {name}({', '.join(parameters)}) AS {body}")


def require_supported_protocol(table: DeltaTable, directory: Path) -> None:
    """Raise `PlenaryError` if `table`, stored in `directory`, cannot be read as plain Parquet."""
    protocol = table.protocol()
    # Reader version 2 has no feature list and implies column mapping.
    implied_features = ["columnMapping"] if protocol.min_reader_version > 1 else []
    unsupported_features = sorted(set(protocol.reader_features or implied_features) - _SUPPORTED_FEATURES)
    if table.metadata().partition_columns:
        unsupported_features.append("partitions")
    if unsupported_features:
        raise PlenaryError(
            f"The table {directory} uses {' and '.join(unsupported_features)}, which Plenary does not support. "
            "Disable it in Delta (ALTER TABLE ... DROP FEATURE), or rebuild the warehouse in another directory."
        )
