"""Mock servers for DANS's Dataverse, Wikidata, and the Parliament's API and daily reports, with their failure modes."""

import hashlib
import json
import re
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import builders
import pyoxigraph

from ner.cli import update

_REPORT_PATH, _REDIRECT_PATH = "/distribution/reds_iPlCre_Sit/", "/RedmapFront/media/reds_iPlCre_Sit/"
_MAX_PAGE_SIZE = 100
_WIKIDATA_PREFIXES = {
    "wd": "http://www.wikidata.org/entity/",
    "wdt": "http://www.wikidata.org/prop/direct/",
    "p": "http://www.wikidata.org/prop/",
    "ps": "http://www.wikidata.org/prop/statement/",
    "pq": "http://www.wikidata.org/prop/qualifier/",
    "wikibase": "http://wikiba.se/ontology#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}


@contextmanager
def start_http_server(handle_request):
    """Yield the URL of a loopback server. `handle_request(request)` returns a status, a body and optional headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body, *headers = handle_request(self)
            body = body if isinstance(body, bytes) else body.encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for header in ({"Content-Length": len(body)} | dict(*headers)).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def build_dataverse_handler(files):
    """Return a request handler that lists and serves `files` (content by name) in Dataverse's format."""
    entries = []
    for file_id, (name, content) in enumerate(files.items()):
        checksum = {"type": "SHA-1", "value": hashlib.sha1(content).hexdigest()}
        entries.append({"dataFile": {"id": file_id, "filename": name, "filesize": len(content), "checksum": checksum}})

    def handle_request(request):
        if request.path.startswith("/api/access/datafile/"):
            return 200, list(files.values())[int(request.path.rpartition("/")[2])]
        return 200, json.dumps({"status": "OK", "data": entries})

    return handle_request


class MockWikidata:
    """A request handler that runs SPARQL queries on a graph in Wikidata's data model."""

    def __init__(self):
        self.store, self.user_agents = pyoxigraph.Store(), set()
        # By query substring, a response that replaces the result.
        self.response_overrides = {}

    def add_triples(self, triples):
        self.store.update(f"INSERT DATA {{ {triples} }}", prefixes=_WIKIDATA_PREFIXES)

    def add_office_holder(self, item, name, office, start_date, end_date=None):
        """Add the person `item`, who holds the item `office` from `start_date` to `end_date`."""
        dates = {"P580": start_date, "P582": end_date}
        qualifiers = "".join(f'; pq:{key} "{date}T00:00:00Z"^^xsd:dateTime' for key, date in dates.items() if date)
        self.add_triples(
            f'wd:{item} wdt:P31 wd:Q5 ; rdfs:label "{name}"@en ; p:P39 [ ps:P39 wd:{office} {qualifiers} ]'
        )

    def __call__(self, request):
        self.user_agents.add(request.headers["User-Agent"])
        query = dict(parse_qsl(urlsplit(request.path).query))["query"]
        for substring, response in self.response_overrides.items():
            if substring in query:
                return response
        # Replace the label service, which is not standard SPARQL.
        labels = " ".join(f"?{name} rdfs:label ?{name}Label ." for name in re.findall(r"\?(\w+)Label", query))
        result = self.store.query(re.sub(r"SERVICE .*?}", labels, query), prefixes=_WIKIDATA_PREFIXES)
        return 200, result.serialize(format=pyoxigraph.QueryResultsFormat.JSON)


class MockParliamentApi:
    """A request handler for the Open Data API and the daily reports."""

    def __init__(self):
        self.sitting_dates, self.speeches, self.agenda_items, self.reports = [], [], [], {}
        # Ids of speeches that a search lists only as hits, and of speeches whose text causes status 500.
        self.hits_without_row, self.failing_text_ids = set(), set()
        # The rows of the listed members and of their bodies, by number.
        self.members, self.bodies = {}, {}
        # By URL substring, an iterator of responses that replace the normal response until it is exhausted.
        self.response_overrides = {}
        # The monotonic time and the URL of each request.
        self.request_log = []

    def set_base_url(self, url):
        """Derive the API URL and the report URL template from the server's `url`."""
        self.url, self.api_url = url, f"{url}/api/v2"
        self.report_url_template = update.DAILY_REPORT_URL_TEMPLATE.replace("https://data.europarl.europa.eu", url)
        assert self.report_url_template.startswith(url)

    def add_sitting(self, date, *, report=None, file_suffix="REV", speeches=()):
        """Add a sitting on `date`, with the API rows `speeches` and a file with the interventions in `report`."""
        self.sitting_dates.append(date)
        self.speeches += speeches
        if report:
            name = f"CRE-{8 if date < '2019-07' else 9}-{date}"
            self.reports[f"{_REDIRECT_PATH}{name}/{name}-{file_suffix}.xml"] = builders.build_report_xml(date, report)

    def find_requests(self, url_substring):
        """Return the requested URLs that contain `url_substring`."""
        return [url for _, url in self.request_log if url_substring in url]

    def __call__(self, request):
        self.request_log.append((time.monotonic(), request.path))
        for url_substring, responses in self.response_overrides.items():
            if url_substring in request.path and (response := next(responses, None)):
                return response
        path, query = urlsplit(request.path).path, dict(parse_qsl(urlsplit(request.path).query))
        if path.startswith(_REPORT_PATH):
            return 302, "", {"Location": request.path.replace(_REPORT_PATH, _REDIRECT_PATH)}
        if path in self.reports:
            return 200, self.reports[path]
        if query.get("format") != "application/ld+json":
            return 404, ""
        return self._handle_api_request(path.removeprefix("/api/v2/"), query)

    def _handle_api_request(self, path, query):
        match path.split("/"):
            case ["meetings"]:
                dates = [date for date in self.sitting_dates if date.startswith(query["year"])]
                return self._build_page(list(map(builders.build_api_sitting, dates)), query)
            case ["speeches"]:
                return self._search_speeches(query)
            case ["speeches", activity_id] if activity_id in self.hits_without_row | self.failing_text_ids:
                return 500, ""
            case ["speeches", activity_id] if rows := _select_by_id(self.speeches, activity_id):
                return 200, builders.build_api_response(*(_filter_fragments(row, query) for row in rows), total=1)
            case ["events", activity_id] if rows := _select_by_id(self.agenda_items, activity_id):
                return 200, builders.build_api_response(*rows)
            case ["meps"] | ["meps", "show-current"]:
                keys = ("id", "type", "identifier", "label", "givenName", "familyName")
                return self._build_page([{key: row[key] for key in keys} for row in self.members.values()], query)
            case ["meps", number] if number in self.members:
                return 200, builders.build_api_response(self.members[number])
            case ["corporate-bodies", number] if number in self.bodies:
                return 200, builders.build_api_response(self.bodies[number])
            case ["meps", "900001" | "900002" as member_id]:
                return 200, builders.build_api_response(builders.build_api_member(member_id))
            case ["corporate-bodies", "5"]:
                return 200, builders.build_api_response(builders.API_PARTY)
            case ["corporate-bodies", "6"]:
                return 200, builders.build_api_response(builders.API_COMMITTEE)
        return 404, ""

    def _search_speeches(self, query):
        start, end = query["sitting-date"], query["sitting-date-end"]
        rows = [_filter_fragments(row, query) for row in self.speeches if start <= row["activity_date"] <= end]
        # Without `sort-by`, the order of the rows varies between requests.
        if "sort-by" not in query and len(self.request_log) % 2 == 0:
            rows.reverse()
        return self._build_page(rows, query, total=len(rows))

    def _build_page(self, rows, query, total=None):
        offset, limit = int(query["offset"]), int(query["limit"])
        page = rows[offset : offset + limit]
        is_failing = "include-output" in query and any(row["activity_id"] in self.failing_text_ids for row in page)
        if limit > _MAX_PAGE_SIZE or is_failing:
            return 500, ""
        if not page:
            return 204, ""
        return 200, builders.build_api_response(*page, total=total, hits_without_row=self.hits_without_row)


def _select_by_id(rows, activity_id):
    return [row for row in rows if row["activity_id"] == activity_id]


def _filter_fragments(row, query):
    """Return a copy of `row` with only the fragments that `query` requests. There is no fallback language."""
    [record] = map(dict, row["recorded_in_a_realization_of"])
    fragments = record.pop("api:xmlFragment", {})
    fragments = {language: xml for language, xml in fragments.items() if query.get("language", language) == language}
    if fragments and query.get("include-output") == "xml_fragment":
        record["api:xmlFragment"] = fragments
    return row | {"recorded_in_a_realization_of": [record]}
