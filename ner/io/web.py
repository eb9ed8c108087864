"""HTTP GET requests with retries. Error messages never contain the credentials or the query of a URL."""

import http.client
import logging
import string
import urllib.error
import urllib.request
from collections.abc import Callable, Mapping
from contextlib import suppress
from http import HTTPStatus
from typing import Any
from urllib.parse import SplitResult, quote, unquote, urlencode, urlsplit

import tenacity

from ner.errors import PlenaryError
from ner.io.files import MAX_RECORD_SIZE, check_record_size
from ner.version import VERSION

log = logging.getLogger(__name__)

# Wikidata's query service has a server-side timeout of 60 seconds.
TIMEOUT_SECONDS = 90.0
# Their sum exceeds the five-minute window of the Parliament's rate limit.
RETRY_DELAYS_SECONDS = (2.0, 6.0, 20.0, 60.0, 240.0)
_MAX_RETRY_AFTER_SECONDS = 600
_USER_AGENT = f"plenary-prd-{VERSION}"
_RETRYABLE_STATUSES = (408, 429, 500, 502, 503, 504)


class NotFoundError(PlenaryError):
    """Status 404."""


class ServiceUnavailableError(PlenaryError):
    """A connection error or a retryable status. `retry_after` is the value of the Retry-After header."""

    def __init__(self, message: str, retry_after: str = "") -> None:
        super().__init__(message)
        self.retry_after_seconds = int(retry_after) if retry_after.isdecimal() else 0


class InternalServerError(ServiceUnavailableError):
    """Status 500, which one requested record can cause while the service is otherwise available."""


def extend_url(url: str, path: str = "", query: Mapping[str, object] | None = None) -> str:
    """Append `path` and `query` to `url`. Its existing query, which may contain a token, is preserved."""
    parts = _split_url(url)
    path = f"{parts.path.rstrip('/')}/{path}" if path else parts.path
    return parts._replace(path=path, query="&".join(filter(None, (parts.query, urlencode(query or {}))))).geturl()


def redact_url(url: str) -> str:
    """Return `url` without its credentials, query and fragment."""
    parts = _split_url(url)
    return f"{parts.scheme}://{_get_host(parts)}{parts.path}"


def fetch_bytes(
    url: str, *, accept: str, user_agent: str = _USER_AGENT, max_retries: int | None = None
) -> bytes | None:
    """Return the body of `url` for the media type `accept`, or None for status 204, with up to `max_retries`."""

    def read_body(response: http.client.HTTPResponse) -> bytes | None:
        if response.status == HTTPStatus.NO_CONTENT:
            return None
        if response.status != HTTPStatus.OK:
            message = f"{redact_url(url)} returned status {response.status} and no data. It may be a bot challenge."
            raise PlenaryError(message)
        body = response.read(MAX_RECORD_SIZE + 1)
        check_record_size(len(body), f"The response from {redact_url(url)}")
        if response.length:
            raise http.client.IncompleteRead(body, response.length)
        return body

    headers = {"Accept": accept, "User-Agent": user_agent}
    return request_with_retries(url, lambda: headers, read_body, max_retries=max_retries)


def request_with_retries[T](
    url: str,
    build_headers: Callable[[], dict[str, str]],
    read_response: Callable[[http.client.HTTPResponse], T],
    *,
    max_retries: int | None = None,
) -> T:
    """Send a GET request to `url` with the result of `build_headers`, and return the result of `read_response`.

    Retry on `ServiceUnavailableError` up to `max_retries` times, by default once per entry of `RETRY_DELAYS_SECONDS`.
    """
    delays = RETRY_DELAYS_SECONDS[:max_retries]
    get_default_delay = tenacity.wait_chain(*map(tenacity.wait_fixed, delays))
    retry_controller = tenacity.Retrying(
        retry=tenacity.retry_if_exception(_is_retryable),
        stop=tenacity.stop_after_attempt(1 + len(delays)),
        wait=lambda state: _get_error(state).retry_after_seconds or get_default_delay(state),
        before_sleep=lambda state: log.warning("%s Retrying in %g s.", _get_error(state), state.upcoming_sleep),
        reraise=True,
    )
    return retry_controller(lambda: _send_request(url, build_headers(), read_response))


def _is_retryable(error: BaseException) -> bool:
    return isinstance(error, ServiceUnavailableError) and error.retry_after_seconds <= _MAX_RETRY_AFTER_SECONDS


def _get_error(state: tenacity.RetryCallState) -> ServiceUnavailableError:
    error = state.outcome and state.outcome.exception()
    assert isinstance(error, ServiceUnavailableError), "no other error is retried"
    return error


def _send_request[T](url: str, headers: dict[str, str], read_response: Callable[[http.client.HTTPResponse], T]) -> T:
    parts, redacted_url = _split_url(url), redact_url(url)
    headers = {"User-Agent": _USER_AGENT} | headers
    # urllib's exceptions may contain the complete URL, so they are not chained.
    try:
        request = urllib.request.Request(_build_request_url(parts), headers=headers)
        with _build_opener(parts).open(request, timeout=TIMEOUT_SECONDS) as response:
            return read_response(response)
    except urllib.error.HTTPError as error:
        message = f"{redacted_url} returned status {error.code} ({http.client.responses.get(error.code, 'unknown')})."
        if error.code in _RETRYABLE_STATUSES:
            error_type = InternalServerError if error.code == 500 else ServiceUnavailableError
            raise error_type(message, error.headers.get("Retry-After", "")) from None
        raise (NotFoundError if error.code == 404 else PlenaryError)(message) from None
    except http.client.InvalidURL, ValueError:
        raise PlenaryError(f"{redacted_url}, its proxy or its redirect target is not a valid URL.") from None
    except (urllib.error.URLError, ConnectionError, TimeoutError, http.client.HTTPException) as error:
        raise ServiceUnavailableError(f"{redacted_url} did not respond: {error}.") from None


class _RedirectHandler(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *arguments: Any) -> urllib.request.Request | None:
        """Strip credentials from the target URL, because urllib would treat them as part of the host name."""
        request, response, code, message, headers, url = arguments
        return super().redirect_request(request, response, code, message, headers, _build_request_url(_split_url(url)))


def _build_request_url(parts: SplitResult) -> str:
    path, query = quote(parts.path, safe=string.punctuation), quote(parts.query, safe=string.punctuation)
    return parts._replace(netloc=_get_host(parts), path=path, query=query).geturl()


def _build_opener(parts: SplitResult) -> urllib.request.OpenerDirector:
    """Return an opener that sends the credentials in `parts` only to the original host, even after a redirect."""
    passwords = urllib.request.HTTPPasswordMgrWithPriorAuth()
    if parts.username is not None:
        credentials = unquote(parts.username), unquote(parts.password or "")
        passwords.add_password(None, f"{parts.scheme}://{_get_host(parts)}/", *credentials, is_authenticated=True)
    return urllib.request.build_opener(_RedirectHandler, urllib.request.HTTPBasicAuthHandler(passwords))


def _get_host(parts: SplitResult) -> str:
    return parts.netloc.rpartition("@")[2]


def _split_url(url: str) -> SplitResult:
    """Parse `url`. The error message omits an invalid URL, because its secret parts cannot be identified."""
    with suppress(ValueError):
        parts = urlsplit(url)
        # An unescaped "/" or "#" in a password terminates the authority before the "@".
        is_truncated = ":" in parts.netloc and "@" not in parts.netloc and "@" in parts.path + parts.fragment
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not is_truncated:
            return parts
    raise PlenaryError(
        "A service URL is invalid. It must start with http or https and contain a host name. "
        "In a password, write / as %2F, ? as %3F and # as %23."
    )
