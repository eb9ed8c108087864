"""Fetch the speeches of one date from the Open Data API, with failures isolated per speech."""

import datetime
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from ner.errors import PlenaryError
from ner.io import web
from ner.records import Speech
from ner.sources import open_data
from ner.sources.fetch.client import INCLUDE_TEXT_QUERY, ParliamentClient, Query
from ner.sources.fetch.response_store import ResponseStore
from ner.sources.open_data_rows import Row, collect_item_titles, get_last_segment

log = logging.getLogger(__name__)

# After this many consecutive failed requests for single records of one date, the service is treated as unavailable.
MAX_CONSECUTIVE_FAILURES = 25
# An id becomes part of a URL and of a file name.
_ACTIVITY_ID_PATTERN = re.compile(r"[\w-]+")


@dataclass
class SpeechFetcher:
    client: ParliamentClient
    response_store: ResponseStore
    date: datetime.date
    has_failed_before: bool
    speeches: list[Speech] = field(default_factory=list)
    failed_ids: set[str] = field(default_factory=set)
    _consecutive_failures: int = 0
    # A run rereads only new files, so a new agenda item needs new copies of the responses with its sub-items.
    _has_new_parent_item: bool = False

    def fetch_speeches(self) -> None:
        """Store the responses for `date`, and fill `speeches` and `failed_ids`."""
        query: Query = {"sitting-date": self.date, "sitting-date-end": self.date, "sort-by": "numbering:asc"}
        pages = list(self.client.fetch_pages("speeches", INCLUDE_TEXT_QUERY | query | {"language": "en"}))
        rows = [row for page in pages for row in page.rows]
        # The service silently ignores unknown parameters.
        if any(row.date_string not in (str(self.date), "") for row in rows):
            url = self.client.format_url("speeches")
            raise PlenaryError(f"{url} returned speeches of other dates for sitting-date={self.date}.")
        self._fetch_parent_items(rows)
        rows_without_text = []
        for page in pages:
            self._store_speeches(page.offset, page.body)
            for row in page.rows:
                if speeches := _parse_speeches([row]):
                    self.speeches += speeches
                elif row.is_speech:
                    rows_without_text.append((row, page.is_text_omitted))
        for row, is_text_omitted in rows_without_text:
            activity_id = str(row.get("activity_id"))
            with self._isolate_failure(activity_id, is_failure_expected=is_text_omitted):
                if is_text_omitted:
                    self._fetch_speech(activity_id)
                else:
                    self._fetch_original_text(activity_id, row)
        hit_ids = {hit_id for page in pages for hit_id in page.hit_ids}
        for activity_id in sorted(map(get_last_segment, hit_ids - {str(row.get("id")) for row in rows})):
            with self._isolate_failure(activity_id, is_failure_expected=True):
                self._fetch_speech(activity_id)

    def _fetch_speech(self, activity_id: str) -> None:
        """Fetch a speech whose English text the listing did not cover."""
        rows = self._fetch_text(activity_id, {"language": "en"})
        if not rows:
            raise web.NotFoundError(f"{self.client.format_url('speeches')} lists {activity_id}, but has no row for it.")
        if not _parse_speeches(rows) and rows[0].is_speech:
            self._fetch_original_text(activity_id, rows[0])

    def _fetch_original_text(self, activity_id: str, row: Row) -> None:
        """Request the original languages of `row`. For `language=en`, the service has no fallback to another text."""
        queries: list[Query] = [{"language": language} for language in row.original_languages if language != "en"]
        # The last request has no language filter, since `row` may state a wrong language or none.
        for query in (*queries, {}):
            if _parse_speeches(self._fetch_text(activity_id, query)):
                return

    def _fetch_text(self, activity_id: str, query: Query) -> list[Row]:
        """Return the rows for `activity_id`, and store the response if it has text."""
        if not _ACTIVITY_ID_PATTERN.fullmatch(activity_id):
            return []
        body, rows = self.client.fetch_optional_rows(f"speeches/{activity_id}", INCLUDE_TEXT_QUERY | query)
        if speeches := _parse_speeches(rows):
            self._store_speeches(activity_id, body)
            self.speeches += speeches
        return rows

    def _fetch_parent_items(self, rows: list[Row]) -> None:
        """Fetch the agenda items that are missing from `rows`. Their titles determine the debate type of sub-items."""
        parent_ids = set(filter(None, (row.find_item_id(is_sub_item=True) for row in rows)))
        for item_id in sorted(parent_ids - collect_item_titles(rows).keys()):
            with self._isolate_failure(item_id):
                body, item_rows = self.client.fetch_optional_rows(f"events/{item_id}", {})
                if item_rows:
                    name = f"{self.date}/agenda-{item_id}"
                    self._has_new_parent_item |= not self.response_store.find_latest_response(name)
                    self.response_store.save_response(name, body)

    def _store_speeches(self, name: int | str, body: bytes) -> None:
        self.response_store.save_response(f"{self.date}/speeches-{name}", body, is_forced=self._has_new_parent_item)

    @contextmanager
    def _isolate_failure(self, activity_id: str, *, is_failure_expected: bool = False) -> Iterator[None]:
        """Add `activity_id` to `failed_ids` if the block fails. An expected failure is retried only once."""
        should_fail_fast = is_failure_expected or self.has_failed_before or self._consecutive_failures > 0
        try:
            with self.client.override_retries(max_retries=1 if should_fail_fast else None):
                yield
            self._consecutive_failures = 0
        except PlenaryError as error:
            log.warning("%s: %s", activity_id, error)
            self.failed_ids.add(activity_id)
            self._consecutive_failures += 1
            if self._consecutive_failures >= MAX_CONSECUTIVE_FAILURES:
                message = f"{MAX_CONSECUTIVE_FAILURES} consecutive speech requests failed. {error}"
                raise web.ServiceUnavailableError(message) from error


def _parse_speeches(rows: list[Row]) -> list[Speech]:
    return [speech for speech in open_data.parse_valid_rows(rows, Speech) if speech.text.strip()]
