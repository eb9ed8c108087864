"""Handling of the page's API requests against one snapshot of a warehouse."""

import json
import os
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, Self

from duckdb import DuckDBPyConnection

from ner.analysis.argument_checks import MISSING_VALUES_PREFIX
from ner.analysis.explorer import catalogue, concordance
from ner.analysis.explorer.queries import SQL_BUILDERS_BY_VIEW, build_view_sql
from ner.analysis.explorer.request import QueryParameters, ViewRequest
from ner.analysis.explorer.table_cache import TableCache
from ner.analysis.query import Record, translate_duckdb_errors
from ner.analysis.views import connect_with_views
from ner.errors import PlenaryError
from ner.warehouse.store import Warehouse

_FIRST_PAGE_VIEWS = ("about", "subtypes", "most_named", "coverage")
# Larger intermediate results spill to disk. Each thread also holds scan buffers that the limit does not cover.
_DUCKDB_SETTINGS = f"""SET memory_limit = '2500MB'; SET threads = {min(os.process_cpu_count() or 1, 8)};
    SET preserve_insertion_order = false;"""
# The errors after which the page keeps its controls: a dimension has no values, or a target has no stance.
_MISSING_DATA_PATTERN = re.compile(f"{MISSING_VALUES_PREFIX}|No mention of .* has a stance")
_RESPONSE_CACHE_SIZE, _FIRST_PAGE_TIMEOUT_SECONDS = 64, 3


class ViewHandler:
    """Serves API requests from `warehouse` as of `run`. As a context manager, it preloads tables in a thread."""

    def __init__(self, warehouse: Warehouse, run: str | None = None) -> None:
        run_row = warehouse.get_run(run)
        self.run_id = run_row["run_id"]
        self.connection = connect_with_views(warehouse, str(run_row["number"]), _DUCKDB_SETTINGS)
        self.table_cache = TableCache(self.connection)
        provenance = {"warehouse": warehouse.directory.absolute().name, "run": run_row["number"], "run_id": self.run_id}
        self._handlers: dict[str, Callable[[DuckDBPyConnection, ViewRequest], Any]] = {
            "about": lambda cursor, _: catalogue.get_overview(cursor) | provenance,
            "names": lambda cursor, _: catalogue.list_names(cursor),
            "rare_names": lambda cursor, request: catalogue.search_names(cursor, request.parameters.get("text", "")),
            "subtypes": lambda cursor, _: catalogue.list_subtypes(cursor),
            "targets": lambda cursor, request: catalogue.get_entity_totals(cursor, request.entities),
            "translations": lambda *_: catalogue.load_translations(),
            "correction": lambda cursor, request: catalogue.count_affected_mentions(
                cursor, request.parameters.get("name", ""), request.parameters.get("speech", "")
            ),
            "sentences": concordance.get_sentence_page,
            "speech": concordance.get_speech,
        }
        self.get_json_response = lru_cache(_RESPONSE_CACHE_SIZE)(self._build_json_response)
        self._preload_thread = threading.Thread(target=self._preload_tables)
        self._totals_event, self._first_page_event, self._closing_event = (threading.Event() for _ in range(3))
        self._request_count = 0
        self._request_finished = threading.Condition()

    def __contains__(self, view: str) -> bool:
        return view in SQL_BUILDERS_BY_VIEW or view in self._handlers

    def __enter__(self) -> Self:
        self._preload_thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing_event.set()
        self._first_page_event.set()
        self._preload_thread.join()
        # DuckDB raises if a connection is closed while one of its cursors runs a query.
        with self._request_finished:
            self._request_finished.wait_for(lambda: self._request_count == 0)
        self.connection.close()

    def handle_request(self, view: str, request: ViewRequest) -> Any:
        with self._track_request(), translate_duckdb_errors(), self.table_cache.create_cursor(request.words) as cursor:
            if view in self._handlers:
                return self._handlers[view](cursor, request)
            sql = build_view_sql(view, request)
            return {"sql": sql} | fetch_table(cursor, sql)

    @contextmanager
    def _track_request(self) -> Iterator[None]:
        with self._request_finished:
            if self._closing_event.is_set():
                raise PlenaryError("The explorer has stopped.")
            self._request_count += 1
        try:
            yield
        finally:
            with self._request_finished:
                self._request_count -= 1
                self._request_finished.notify()

    def _preload_tables(self) -> None:
        """Load `entity_totals`, which the first page needs. Defer the other tables, so that they do not delay it."""
        try:
            for _ in self.table_cache.materialize_views():
                self._totals_event.set()
                self._first_page_event.wait(_FIRST_PAGE_TIMEOUT_SECONDS)
                self._first_page_event.set()
                if self._closing_event.is_set():
                    return
        finally:
            self._totals_event.set()

    def _build_json_response(self, view: str, parameters: QueryParameters) -> bytes:
        if view not in _FIRST_PAGE_VIEWS:
            self._first_page_event.set()
        if view != "about":
            self._totals_event.wait()
        return encode_json(self.handle_request(view, ViewRequest.from_query_parameters(parameters)))


def fetch_table(connection: DuckDBPyConnection, sql: str) -> Record:
    """Return the result of `sql`. A dimension without values gives a message, so that the page keeps its controls."""
    try:
        with translate_duckdb_errors():
            rows = connection.execute(sql).fetchall()
    except PlenaryError as error:
        if not _MISSING_DATA_PATTERN.match(str(error)):
            raise
        return {"columns": [], "rows": [], "missing_values": str(error)}
    return {"columns": [name for name, *_ in connection.description], "rows": rows}


def encode_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, default=str, separators=(",", ":")).encode()
