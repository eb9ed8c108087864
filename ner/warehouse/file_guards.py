"""Identify the files that Plenary wrote, so that it overwrites no other file, and `--out` overwrites none of them."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ner.errors import PlenaryError
from ner.io.paths import get_remote_file_system, parse_path
from ner.warehouse.schema import TABLES
from ner.warehouse.settings import LINKS_FILENAME, Settings
from ner.warehouse.store import (
    KB_REFRESH_FILENAME,
    LOCK_FILENAME,
    RAW_DIRECTORY_NAME,
    Warehouse,
    require_supported_protocol,
)

DATA_FILE_PATTERN = re.compile(r"part-(?:\d{5}-)?[0-9a-f-]{36}(?:[-.]c000\.\w+)?\.parquet")
# Every release has written at least this many leading columns of each table.
_IDENTIFYING_COLUMN_COUNT = 5
_INPUT_PATHS_QUERY = """SELECT path FROM input_files UNION SELECT manifest FROM input_files
    UNION SELECT path FROM statements UNION SELECT path FROM recordings"""


def validate_table_directories(warehouse: Warehouse) -> None:
    """Raise `PlenaryError` unless the directory of each table of `warehouse` is unused or holds that table."""
    if warehouse.directory.is_file():
        raise PlenaryError(f"--warehouse {warehouse.directory} is a file, but must be a directory.")
    for name in TABLES:
        directory = warehouse.directory / name
        if table := warehouse.open_table(name):
            has_marker = table.metadata().configuration.get("delta.enableExpiredLogCleanup") == "false"
            if has_marker and _has_identifying_columns(name, [field.name for field in table.schema().fields]):
                require_supported_protocol(table, directory)
                continue
        elif _is_unused(directory):
            continue
        raise PlenaryError(
            f"{directory} was not created by Plenary, but is the path of its table {name}. "
            "Set --warehouse to a separate directory."
        )


def validate_output_path(warehouse: Warehouse, output_path: Path) -> None:
    """Raise `PlenaryError` if writing `output_path` would overwrite a part or an input of `warehouse`."""
    if not get_remote_file_system(warehouse.directory):
        for name in (*TABLES, RAW_DIRECTORY_NAME, KB_REFRESH_FILENAME, LINKS_FILENAME, LOCK_FILENAME):
            if output_path.resolve().is_relative_to((warehouse.directory / name).resolve()):
                raise PlenaryError(f"--out {output_path} is inside the reserved warehouse path {name}.")
    if output_path.exists() and any(path.samefile(output_path) for path in _iter_local_inputs(warehouse)):
        raise PlenaryError(f"--out {output_path} is an input of the warehouse and must not be overwritten.")


def list_data_files(warehouse: Warehouse, table: str) -> list[Path]:
    """Return the data files of all versions of `table`, and those that a failed run did not commit."""
    directory = warehouse.directory / table
    return [path for path in directory.iterdir() if _is_data_file(table, path)] if directory.is_dir() else []


def _is_data_file(table: str, path: Path) -> bool:
    """Check the name of `path`, and also its columns, since other programs use the same naming scheme."""
    if not DATA_FILE_PATTERN.fullmatch(path.name) or not path.is_file():
        return False
    return _has_identifying_columns(table, read_column_names(path) or ())


def _has_identifying_columns(table: str, column_names: Collection[str]) -> bool:
    # Earlier releases stored only three columns in `names`.
    column_count = 3 if table == "names" else _IDENTIFYING_COLUMN_COUNT
    return set(column_names).issuperset(TABLES[table].names[:column_count])


def read_column_names(path: Path) -> list[str] | None:
    """Return the column names of `path`, or None if it is not a complete Parquet file."""
    try:
        with path.open("rb") as file:
            return list(pq.read_schema(file).names)
    except pa.ArrowInvalid:
        return None


def _iter_local_inputs(warehouse: Warehouse) -> Iterator[Path]:
    with warehouse.connect_to_current_tables("input_files", "statements", "recordings", "runs") as connection:
        names = {name for (name,) in connection.execute(_INPUT_PATHS_QUERY).fetchall() if name}
        for (settings,) in connection.execute("SELECT DISTINCT settings FROM runs").fetchall():
            names.update(Settings.from_run(warehouse.directory, json.loads(settings)).user_file_paths)
    return (path for path in map(parse_path, names) if not get_remote_file_system(path) and path.exists())


def _is_unused(directory: Path) -> bool:
    """Return whether `directory` is missing, or has only files of a run killed before the table's first commit."""
    if not directory.is_dir():
        return not directory.exists()
    return all(
        path.name == "_delta_log" or path.name.endswith(".parquet.crc") or _is_data_file(directory.name, path)
        for path in directory.iterdir()
    )
