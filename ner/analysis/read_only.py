"""DuckDB connections that cannot write to a file, whatever SQL they run.

A SELECT can contain a COPY, and DuckDB's `allowed_paths` grants write access along with read access. So external
access is disabled, except for one URL scheme whose file system implements no write operation.
"""

import datetime
import glob
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from stat import S_ISDIR
from typing import Any, NoReturn, cast

import duckdb
from fsspec import AbstractFileSystem  # type: ignore[import-untyped]

from ner.io.paths import expand_glob, get_remote_file_system, parse_path
from ner.io.thread_safe_file import ThreadSafeFile, ThreadSafeFileSystem, unescape_glob
from ner.warehouse.databases import create_database
from ner.warehouse.file_guards import DATA_FILE_PATTERN
from ner.warehouse.store import Warehouse, read_table_files

_PROTOCOL = "readonly"
URL_PREFIX = f"{_PROTOCOL}://"
# DuckDB propagates only the message of a file system's exception.
WRITE_ERROR = "The file system is read-only"


class ReadOnlyFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Serves `readonly://PATH`, where PATH is a local path or an object store's URL."""

    # DuckDB's permission check ignores the scheme's case, but its dispatch does not: a spelling that is missing here
    # would be allowed, and passed to the local file system.
    protocol = tuple(map("".join, product(*zip(_PROTOCOL, _PROTOCOL.upper(), strict=True))))

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return path[len(URL_PREFIX) :] if path.lower().startswith(URL_PREFIX) else path

    def open(self, path: str, mode: str = "rb", **_: object) -> ThreadSafeFile:
        if mode != "rb":
            self._reject_write(path)
        file = self._resolve_path(path)
        return remote.open(str(file)) if (remote := _get_caching_file_system(file)) else ThreadSafeFile(file.open("rb"))

    def glob(self, path: str, **_: object) -> list[str]:
        pattern = self._strip_protocol(path)
        if glob.escape(url := unescape_glob(pattern)) == pattern and _get_caching_file_system(parse_path(url)):
            return [url]
        return [str(match) for match in expand_glob(pattern)]

    def info(self, path: str, **_: object) -> Any:
        if remote := _get_caching_file_system(file := self._resolve_path(path)):
            return remote.info(str(file))
        stat = file.stat()
        return {"name": path, "size": stat.st_size, "type": "directory" if S_ISDIR(stat.st_mode) else "file"}

    def modified(self, path: str) -> Any:
        if remote := _get_caching_file_system(file := self._resolve_path(path)):
            return remote.modified(str(file))
        return datetime.datetime.fromtimestamp(file.stat().st_mtime, datetime.UTC)

    def _resolve_path(self, url: str) -> Path:
        return parse_path(self._strip_protocol(url))

    def _reject_write(self, path: str, *_: object, **__: object) -> NoReturn:
        raise PermissionError(f"{WRITE_ERROR}: {path}")

    mkdir = makedirs = mv = rm = rmdir = _reject_write


def _get_caching_file_system(path: Path) -> ThreadSafeFileSystem | None:
    """Return None unless `path` is a remote data file. The metadata of a user's own file may change at any time."""
    file_system = get_remote_file_system(path)
    return ThreadSafeFileSystem(file_system) if file_system and DATA_FILE_PATTERN.fullmatch(path.name) else None


@dataclass(frozen=True)
class ReadOnlyWarehouse(Warehouse):
    """A warehouse whose connections can access files only through `ReadOnlyFileSystem`."""

    # SET statements that run before the configuration is locked.
    settings_sql: str = ""

    def find_last_run(self, run_selector: str | None = None) -> dict[str, Any] | None:
        # This query is trusted, so it needs no database of its own.
        return Warehouse(self.directory, self._open_tables).find_last_run(run_selector)

    def connect(self, **files_by_table: Sequence[Path]) -> duckdb.DuckDBPyConnection:
        connection = create_database()
        connection.register_filesystem(ReadOnlyFileSystem())
        # DuckDB also keeps access to its temp_directory, which is private to this process and removed at exit.
        connection.execute(
            f"""{self.settings_sql} SET allowed_directories = ['{URL_PREFIX}']; SET enable_external_access = false;
            SET lock_configuration = true"""
        )
        for name, paths in files_by_table.items():
            urls = [f"{URL_PREFIX}{path}" for path in paths]
            read_table_files(connection, name, cast(list[Path], urls)).create_view(name)
        return connection
