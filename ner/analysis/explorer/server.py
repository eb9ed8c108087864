"""The loopback HTTP server for the page and its API. It requires same-origin requests and the access token."""

import io
import mimetypes
import secrets
import socket
from collections.abc import Iterator
from itertools import batched, chain
from pathlib import Path

from werkzeug import Request, Response
from werkzeug.exceptions import Forbidden, MethodNotAllowed, NotFound
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server
from werkzeug.utils import send_file

from ner.analysis.explorer.document import read_chart_library, render_document
from ner.analysis.explorer.handlers import ViewHandler, encode_json
from ner.analysis.explorer.occurrences import build_sentences_sql
from ner.analysis.explorer.request import ViewRequest
from ner.analysis.query import execute_query, translate_duckdb_errors
from ner.analysis.rendering import Rows, write_csv
from ner.errors import PlenaryError

LOOPBACK_HOST = "127.0.0.1"
_RESPONSE_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# These serve only the page's code. A bookmark has no token, so the page must load before it can send the stored one.
_PUBLIC_PATHS = ("/", "/chart-library.js")
_TOKEN_MESSAGE = "The token is missing or invalid. Open the full URL that “plenary explore” printed in its terminal."
_STALE_RUN_MESSAGE = "The explorer now serves another run. Reload the page."


class _SilentHandler(WSGIRequestHandler):
    """Logs no request line, since it contains the token."""

    def log_request(self, *_: object) -> None:
        pass

    def log_error(self, *_: object) -> None:
        pass


def create_server(view_handler: ViewHandler, listener: socket.socket, token: str) -> BaseWSGIServer:
    """Return a server on `listener` that passes requests with `token` to `view_handler`."""

    @Request.application
    def serve_request(request: Request) -> Response:
        _require_same_origin(request)
        has_token = secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        try:
            if not has_token and request.path not in _PUBLIC_PATHS:
                response = _build_error_response(_TOKEN_MESSAGE, 403)
            elif request.args.get("run_id", view_handler.run_id) != view_handler.run_id:
                response = _build_error_response(_STALE_RUN_MESSAGE, 409)
            else:
                response = _route_request(view_handler, request)
        except PlenaryError as error:
            response = _build_error_response(str(error), 400)
        response.headers.update(_RESPONSE_HEADERS)
        return response

    return make_server(
        LOOPBACK_HOST, 0, serve_request, threaded=True, request_handler=_SilentHandler, fd=listener.fileno()
    )


def _build_error_response(message: str, status: int) -> Response:
    return Response(encode_json({"error": message}), status, mimetype="application/json")


def _require_same_origin(request: Request) -> None:
    """Reject cross-site requests, DNS rebinding, and methods other than GET and HEAD."""
    host = request.headers.get("Host", "")
    if host.partition(":")[0] not in (LOOPBACK_HOST, "localhost"):
        raise Forbidden(f"The Host header must be {LOOPBACK_HOST} or localhost, not {host!r}.")
    is_navigation = request.path == "/" and request.headers.get("Sec-Fetch-Dest") == "document"
    is_cross_site = request.headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin") and not is_navigation
    if is_cross_site or request.origin not in (None, f"http://{host}"):
        raise Forbidden(f"The explorer accepts only requests from the origin http://{host}.")
    if request.method not in ("GET", "HEAD"):
        raise MethodNotAllowed(["GET", "HEAD"])


def _route_request(handler: ViewHandler, request: Request) -> Response:
    parameters = tuple(pair for pair in request.args.items(multi=True) if pair[0] not in ("token", "run_id"))
    view_request = ViewRequest.from_query_parameters(parameters)
    match request.path.split("/")[1:]:
        case [""]:
            return Response(render_document(), mimetype="text/html")
        case ["chart-library.js"]:
            return Response(read_chart_library(), mimetype="text/javascript")
        case ["api", view] if view in handler:
            return Response(handler.get_json_response(view, parameters), mimetype="application/json")
        case ["sentences.csv"]:
            return Response(_stream_sentences_csv(handler, view_request), mimetype="text/csv")
        case ["recording"]:
            path = Path(handler.handle_request("speech", view_request)["path"] or "")
            if (mimetypes.guess_type(path)[0] or "").startswith(("audio/", "video/")) and path.is_file():
                return send_file(path, request.environ)
    raise NotFound


def _stream_sentences_csv(handler: ViewHandler, request: ViewRequest) -> Iterator[str]:
    """Execute the query before streaming starts, so that an error can still set the response status."""
    with translate_duckdb_errors():
        columns, rows = execute_query(handler.table_cache.create_cursor(request.words), build_sentences_sql(request))
    citation = request.parameters.get("cite_as", "")
    lines = chain([(*columns, "cite_as")], ((*row, citation) for row in rows))
    return chain(["\ufeff"], map(_format_csv, batched(lines, n=5000, strict=False)))


def _format_csv(rows: Rows) -> str:
    buffer = io.StringIO()
    write_csv(None, rows, buffer)
    return buffer.getvalue()
