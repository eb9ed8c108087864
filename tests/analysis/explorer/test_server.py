"""The explorer's HTTP API: access control, and the consistency of its responses."""

import csv
import http.client
import io
import json
import socket
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from browser_actions import start_explorer


@pytest.fixture
def send_request(explorer_url):
    """A function that sends a request with the token, and returns the status and the body, parsed if it is JSON."""

    def send_request(path, headers=(), method="GET", **parameters):
        parameters = dict(parse_qsl(urlsplit(explorer_url).query)) | parameters
        connection = http.client.HTTPConnection(urlsplit(explorer_url).netloc)
        connection.request(method, f"/{path}?{urlencode(parameters, doseq=True)}", headers=dict(headers))
        with connection.getresponse() as response:
            body = response.read()
        return response.status, json.loads(body) if body.startswith((b"{", b"[")) else body

    return send_request


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.invalid"},
        {"Host": "localhost.elsewhere.invalid:8765"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_cross_origin_request_is_forbidden(send_request, headers):
    assert send_request("api/about", headers)[0] == 403


@pytest.mark.parametrize("path", ["api/about", "api/speech", "sentences.csv", "recording"])
@pytest.mark.parametrize("token", [[], "", "0" * 48, "é"])
def test_data_endpoint_requires_token(send_request, path, token):
    status, body = send_request(path, token=token, speech="s8")
    assert (status, body["error"].startswith("The token is missing or invalid.")) == (403, True)


def test_sigint_during_request_exits_without_output(debates_warehouse):
    """`start_explorer` asserts the exit status and the empty output."""
    with socket.socket() as client, start_explorer("explore", "--warehouse", debates_warehouse) as url:
        url_parts = urlsplit(url)
        client.connect((url_parts.hostname, url_parts.port))
        client.sendall(f"GET /api/rates?target=Russia&{url_parts.query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        connection = http.client.HTTPConnection(url_parts.netloc)
        connection.request("GET", f"/api/most_named?{url_parts.query}")
        with connection.getresponse() as response:
            assert response.status == 200


def test_routes_allow_navigation_and_reject_other_methods_and_paths(send_request):
    assert send_request("", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})[0] == 200
    assert send_request("api/about", method="POST")[0] == 405
    assert [send_request(path)[0] for path in ("api/sql", "page/main.js")] == [404, 404]
    assert send_request("recording", speech="s0")[0] == 404
    assert send_request("recording", {"Range": "bytes=0-3"}, speech="s8") == (206, b"RIFF")


@pytest.mark.parametrize("name", ["target", "per", "across", "groups", "since", "spoken_by", "sort", "page"])
def test_parameter_value_is_not_parsed_as_sql(send_request, name):
    status, body = send_request("api/sentences", **{"target": "country:RU", "cell": "all", name: "x') OR true --"})
    assert (status, "Parser" in body["error"]) == (400, False)


@pytest.mark.parametrize(
    "view", ["rates", "forms", "nearby", "together", "most_named", "distinctive", "coverage", "shares"]
)
@pytest.mark.parametrize("target", ["country:RU", "word:gas|against"])
def test_sql_in_response_reproduces_its_rows(send_request, run_query, view, target):
    _, body = send_request(f"api/{view}", target=target, since="2022", across="group")
    rows = json.loads(json.dumps(run_query(body["sql"]), default=str))
    assert body["rows"] == rows != []


@pytest.mark.parametrize("target", ["east", "word:gas|against"])
def test_each_count_equals_total_of_its_sentences(send_request, injection_text, target):
    parameters = {
        "target": target,
        "groups": f"Socialists,Odd, {injection_text}",
        "per": "month",
        "across": "group,gender",
    }
    drill_down_columns_by_view = {
        "rates": {"period": "period", "cell": "cell"},
        "forms": {"form": "form"},
        "nearby": {"near": "word"},
        "together": {"with": "entity_key"},
    }
    for view, columns in drill_down_columns_by_view.items():
        _, body = send_request(f"api/{view}", **parameters, scope="speech")
        assert body["rows"]
        for values in body["rows"][:3]:
            row = dict(zip(body["columns"], values, strict=True))
            drill_down = {name: row[column] for name, column in columns.items()}
            _, sentences = send_request("api/sentences", **parameters, **drill_down, scope="speech")
            assert sentences["total"] == row["mentions"]


def test_csv_download_contains_all_sentences(send_request):
    _, body = send_request("sentences.csv", target="country:RU")
    rows = list(csv.DictReader(io.StringIO(body.decode("utf-8-sig"))))
    assert (len(rows), rows[0]["sentence"]) == (27, "😀 We buy gas from Russia.")
    assert "nearest names" in send_request("sentences.csv", target="Rusia")[1]["error"]


def test_name_search_ignores_accents(send_request):
    _, [(_, entity_name, *_), *_] = send_request("api/rare_names", text="mr sefcovic")
    assert entity_name == "Maroš Šefčovič"
