"""Tests that no telemetry is stored and that no credentials appear in messages."""

import base64
import os
import subprocess
import sys

import pytest

from ner.cli.main import main
from ner.errors import PlenaryError, redact_secrets
from ner.io import web
from ner.warehouse.locking import FAILURE_FILENAME, acquire_write_lock
from ner.warehouse.store import Warehouse

TAG_PROGRAM = "from ner.cli.main import main; main(['tag', '-'])"
# On an executor, faster-whisper runs voice activity detection with ONNX Runtime.
VAD_PROGRAM = "import numpy, ner.asr.segmentation as s; s.get_speech_timestamps(numpy.zeros(16000, 'f'))"


@pytest.mark.parametrize("program", [TAG_PROGRAM, VAD_PROGRAM], ids=["tagging", "voice activity detection"])
def test_only_the_index_cache_is_written_to_the_home_directory(tmp_path, program):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))}
    environment["HOME"] = str(tmp_path)
    subprocess.run([sys.executable, "-c", program], input=b"Frontex has left.", env=environment, check=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file() and not path.match("plenary/indexes/*/*")] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("See https://ann:p@ss@example.org/a?token=1&b=2.", "See https://***@example.org/a?***."),
        ("No file: 'https:/token@example.org/a#key=1'", "No file: 'https:/***@example.org/a#***'"),
        ("s3a://key:se/cr+et@bucket/a", "s3a://***@bucket/a"),
        ("http://example.org:80/?mail=a@b.org&token=1", "http://example.org:80/?***"),
        ("Max retries with url: /a?token=1 (x)", "Max retries with url: /a?*** (x)"),
        ("Is it http://example.org:80/a@en, C:/a@b or <http://example.org/a#b>",) * 2,
    ],
)
def test_only_credentials_and_queries_are_redacted(text, expected):
    assert redact_secrets(text) == str(PlenaryError(text)) == expected


def test_credentials_are_not_forwarded_to_another_host(start_server):
    requests = []

    def handle_request(request):
        requests.append((request.path, request.headers["Authorization"]))
        redirects = {"/a/b?token=1&c=2": f"{origin_url}/moved", "/moved": f"{second_url}/external"}
        return (302, "", {"Location": redirects[request.path]}) if request.path in redirects else (200, "body")

    origin_url, second_url = start_server(handle_request), start_server(handle_request)
    url = web.extend_url(origin_url.replace("//", "//ann:p%40ss@") + "/a/?token=1", "b", {"c": 2})
    assert web.fetch_bytes(url, accept="*/*") == b"body"
    authorization = f"Basic {base64.b64encode(b'ann:p@ss').decode()}"
    assert requests == [("/a/b?token=1&c=2", authorization), ("/moved", authorization), ("/external", None)]


@pytest.mark.parametrize(
    "arguments",
    [
        "download|--list|--server-url|http://ann:SECRET@{server}/unavailable?key=SECRET",
        "download|--list|--server-url|http://ann:SECRET@{server}/redirect",
        "download|--list|--server-url|http://ann:SECRET/x@{server}",
        "download|--list|--server-url|ann:SECRET@{server}",
        "download|--list|--server|http://{server}/é?key=a SECRET",
        "download|http://ann:a SECRET@{server}",
        "status|--warehouse|s3://key:SEC/SECRET@bucket/w",
        "status|--warehouse|w|--no-such=http://{server}?key=SECRET",
        "tag|-|--dictionary|wikidata:meps",
        "tag|-|--dictionary|ORG=http://SECRET@{server}/a.csv",
    ],
)
def test_no_message_contains_a_secret(start_server, monkeypatch, capsys, arguments):
    def handle_request(request):
        headers = {"Location": f"http://ann:SECRET@{server}/?key=SECRET"}
        return (302, "", headers) if "redirect" in request.path else (503, "")

    server = start_server(handle_request).removeprefix("http://")
    monkeypatch.setenv("PLENARY_WIKIDATA_URL", f"http://ann:SECRET@{server}/sparql?key=SECRET")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{server}")
    with pytest.raises(SystemExit, match=r"[12]"):
        sys.exit(main(arguments.format(server=server).split("|")))
    stderr = capsys.readouterr().err
    assert "plenary" in stderr and "SECRET" not in stderr.replace("AWS_SECRET", "")


def test_stored_failure_message_is_redacted(tmp_path):
    with pytest.raises(OSError), acquire_write_lock(Warehouse(tmp_path)):
        raise OSError("Cannot reach https://ann:SECRET@example.org/?key=SECRET")
    assert (tmp_path / FAILURE_FILENAME).read_text() == "Cannot reach https://***@example.org/?***"
