"""The HTTP client for the Parliament's services, with pagination, rate limits and a circuit breaker per service."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io import web
from ner.sources.fetch.pending_dates import NOT_REQUESTED_PREFIX
from ner.sources.open_data_rows import Row, parse_response, to_list

# The limit is 500 requests in 5 minutes for each endpoint.
REQUEST_INTERVAL_SECONDS = 0.61
# One more than the number of days in a part-session, whose records may all fail for the same reason.
MAX_CONSECUTIVE_FAILURES = 5
Query = dict[str, object]

# The largest page size that other clients request together with text.
PAGE_SIZE = 100
INCLUDE_TEXT_QUERY: Query = {"include-output": "xml_fragment"}
_MEDIA_TYPE = "application/ld+json"


class Page(NamedTuple):
    offset: int
    body: bytes
    rows: list[Row]
    # The ids of the search hits, which offsets count. A hit can lack its row.
    hit_ids: list[str]
    # True if the page failed with its text, and was fetched without it.
    is_text_omitted: bool
    total_count: int | None


class ParliamentClient:
    def __init__(self, api_url: str) -> None:
        self._api_url = api_url
        self._next_request_times: dict[str, float] = {}
        self._consecutive_failures: Counter[str] = Counter()
        self._max_retries: int | None = None

    def fetch_bytes(self, endpoint: str, url: str, *, accept: str) -> bytes | None:
        """Wait for the rate limit of `endpoint`, then request `url` with the header `accept`."""
        time.sleep(max(0.0, self._next_request_times.get(endpoint, 0.0) - time.monotonic()))
        self._next_request_times[endpoint] = time.monotonic() + REQUEST_INTERVAL_SECONDS
        return web.fetch_bytes(url, accept=accept, max_retries=self._max_retries)

    @contextmanager
    def override_retries(self, max_retries: int | None) -> Iterator[None]:
        """Use `max_retries` for the requests in the block. None selects all of `web.RETRY_DELAYS_SECONDS`."""
        previous, self._max_retries = self._max_retries, max_retries
        try:
            yield
        finally:
            self._max_retries = previous

    @contextmanager
    def track_failures(self, service: str, *, has_failed_before: bool = False) -> Iterator[None]:
        """Wrap the requests to `service` for one date, year or member. After any failure, retry only once."""
        failure_count = self._consecutive_failures[service]
        if failure_count >= MAX_CONSECUTIVE_FAILURES:
            raise PlenaryError(
                f"{NOT_REQUESTED_PREFIX} the {service} service failed {failure_count} consecutive times."
            )
        self._max_retries = 1 if failure_count or has_failed_before else None
        try:
            yield
        except web.ServiceUnavailableError:
            self._consecutive_failures[service] += 1
            raise
        self._consecutive_failures[service] = 0

    def fetch_rows(self, path: str, query: Query) -> tuple[bytes, list[Row]]:
        url = web.extend_url(self._api_url, path, query | {"format": _MEDIA_TYPE})
        body = self.fetch_bytes(path.partition("/")[0], url, accept=_MEDIA_TYPE)
        if body == b"":
            raise PlenaryError(f"{self.format_url(path)} returned an empty page; expected rows or status 204.")
        return body or b"", parse_response(body, f"The response of {self.format_url(path)}") if body else []

    def fetch_optional_rows(self, path: str, query: Query) -> tuple[bytes, list[Row]]:
        """Like `fetch_rows`, but return no rows for status 404."""
        try:
            return self.fetch_rows(path, query)
        except web.NotFoundError:
            return b"", []

    def fetch_pages(self, endpoint: str, query: Query) -> Iterator[Page]:
        offset, seen_ids = 0, set[str]()
        while True:
            page = self._fetch_page(endpoint, query, offset)
            if not page.hit_ids:
                return
            if seen_ids.issuperset(page.hit_ids):
                raise PlenaryError(f"{self.format_url(endpoint)} returned duplicate rows for offset {offset}.")
            yield page
            offset += len(page.hit_ids)
            seen_ids.update(page.hit_ids)
            if page.total_count is not None and offset >= page.total_count:
                return

    def format_url(self, path: str) -> str:
        return web.redact_url(web.extend_url(self._api_url, path))

    def _fetch_page(self, endpoint: str, query: Query, offset: int) -> Page:
        query, is_text_omitted = query | {"offset": offset, "limit": PAGE_SIZE}, False
        try:
            body, rows = self.fetch_rows(endpoint, query)
        except web.InternalServerError:
            if not INCLUDE_TEXT_QUERY.keys() <= query.keys():
                raise
            # The text of one speech may cause status 500 for the whole page.
            query = {key: value for key, value in query.items() if key not in INCLUDE_TEXT_QUERY}
            with self.override_retries(max_retries=1):
                body, rows = self.fetch_rows(endpoint, query)
            is_text_omitted = True
        try:
            envelope = json.loads(body or "{}")
            hit_ids = [str(hit.get("id")) for hit in to_list(envelope.get("searchResults", {}).get("hits")) or rows]
            total_count = envelope.get("meta", {}).get("total")
            return Page(offset, body, rows, hit_ids, is_text_omitted, None if total_count is None else int(total_count))
        except (AttributeError, TypeError, ValueError) as error:
            raise PlenaryError(f"{self.format_url(endpoint)} returned a malformed page ({error!r}).") from error
