"""Rewrite a table's data files in place, in all its versions.

A Delta delete leaves the old files for time travel, and vacuuming them would make earlier runs unreadable. A file that
is rewritten under its own name keeps those runs readable. The log is then corrected, since other readers rely on the
sizes in it and its statistics can contain a value.
"""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from ner.errors import PlenaryError
from ner.io.atomic import open_atomic_writer
from ner.io.thread_safe_file import request_metadata
from ner.warehouse import writer
from ner.warehouse.file_guards import list_data_files
from ner.warehouse.store import Warehouse, read_table_files

type RowFunction = Callable[[dict[str, Any]], dict[str, Any]]


class Redactor:
    """Conditions are SQL on `connection`. They can use `is_current`, which is true in the table's latest version."""

    def __init__(self, warehouse: Warehouse, connection: duckdb.DuckDBPyConnection) -> None:
        self._warehouse, self._connection = warehouse, connection

    def register_all_versions(self, table: str) -> None:
        """Create the view `all_<table>` over every data file of `table`."""
        self._create_view(f"all_{table}", table, list_data_files(self._warehouse, table))

    def delete_rows(self, table: str, condition: str) -> None:
        self._rewrite_files(table, condition, f"FROM stored WHERE ({condition}) IS NOT TRUE")

    def update_rows(self, table: str, condition: str, values: Mapping[str, str]) -> None:
        """Set each column in `values` to its SQL expression, in the rows that meet `condition`."""
        replacements = ", ".join(f"if({condition}, {value}, {column}) AS {column}" for column, value in values.items())
        self._rewrite_files(table, condition, f"SELECT * REPLACE ({replacements}) FROM stored")

    def transform_rows(self, table: str, condition: str, transform: RowFunction) -> None:
        """Apply `transform` to every row of the files that have a row which meets `condition`."""
        self._rewrite_files(table, condition, "FROM stored", transform)

    def _rewrite_files(self, table: str, condition: str, query: str, transform: RowFunction | None = None) -> None:
        if not (paths := list_data_files(self._warehouse, table)):
            return
        directory = self._warehouse.directory / table
        if not (directory / "_delta_log" / f"{0:020}.json").exists():
            raise PlenaryError(f"Another tool has truncated the Delta log of {directory}, so it cannot be rewritten.")
        self._create_view("stored", table, paths)
        matches = self._connection.execute(f"SELECT DISTINCT filename FROM stored WHERE {condition}").fetchall()
        for path in (directory / Path(filename).name for (filename,) in matches):
            self._create_view("stored", table, [path])
            rows = writer.cast_to_schema(table, self._connection.sql(query).to_arrow_table())
            if transform:
                rows = pa.Table.from_pylist(list(map(transform, rows.to_pylist())), rows.schema)
            self._warehouse.require_write_lock()
            # Hadoop verifies a file against the checksum that it wrote beside it.
            path.with_name(f".{path.name}.crc").unlink(missing_ok=True)
            with open_atomic_writer(path) as file:
                pq.write_table(rows, file, compression="zstd")
            request_metadata.cache_clear()
        # Also without a match, in case an earlier run was killed before this step.
        _correct_log(self._warehouse, table)

    def _create_view(self, view: str, table: str, paths: list[Path]) -> None:
        rows = read_table_files(self._connection, table, paths, should_add_filename=True)
        current_names = [path.name for path in self._warehouse.list_files(table)]
        is_current = f"list_contains({current_names}::text[], parse_filename(filename))" if paths else "false"
        rows.select(f"*, {is_current} AS is_current").create_view(view)


def _correct_log(warehouse: Warehouse, table: str) -> None:
    directory, log_directory = warehouse.directory / table, warehouse.directory / table / "_delta_log"
    sizes = {path.name: path.stat().st_size for path in directory.glob("*.parquet")}
    corrected_commits = {}
    for commit in log_directory.glob("[0-9]*.json"):
        actions = list(map(json.loads, commit.read_bytes().splitlines()))
        corrected = [_correct_action(action, sizes) for action in actions]
        if corrected != actions:
            corrected_commits[commit] = corrected
    if not corrected_commits:
        return
    warehouse.require_write_lock()
    # Checkpoints and checksums are optional copies of the commits.
    (log_directory / "_last_checkpoint").unlink(missing_ok=True)
    for path in list(log_directory.iterdir()):
        if ".checkpoint." in path.name or path.suffix == ".crc":
            path.unlink()
    for commit, actions in corrected_commits.items():
        with open_atomic_writer(commit) as file:
            file.write("".join(f"{json.dumps(action)}\n" for action in actions).encode())
    warehouse.close_table(table)


def _correct_action(action: dict[str, Any], sizes: Mapping[str, int]) -> dict[str, Any]:
    """Update the size of a rewritten file. Drop the optional statistics of a rewritten or vacuumed file."""
    for kind in action.keys() & {"add", "remove"}:
        file = action[kind]
        if file.get("size") is not None and file["size"] != sizes.get(file["path"]):
            fields = {key: value for key, value in file.items() if key != "stats"}
            return {kind: fields | {"size": sizes.get(file["path"], file["size"])}}
    return action
