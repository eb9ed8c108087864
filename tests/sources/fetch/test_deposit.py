"""Tests of `plenary download`, against a mock Dataverse server."""

import hashlib
import json

import pytest

from ner.sources.fetch.deposit import DEFAULT_FILES

FILE_CONTENT = bytes(range(256)) * 40


@pytest.fixture
def run_download(start_server, run_plenary, tmp_path):
    def run_download(send_content, *options, **expectations):
        checksum = {"type": "SHA-1", "value": hashlib.sha1(FILE_CONTENT).hexdigest()}
        files = [
            {
                "directoryLabel": "../..",
                "dataFile": {"id": 1, "filename": name, "filesize": len(FILE_CONTENT), "checksum": checksum},
            }
            for name in (*DEFAULT_FILES, "German.ttl", "Slovenian.ttl", "French.ttl")
        ]

        def handle_request(request):
            if request.path.startswith("/api/datasets/:persistentId/versions/:latest/files?persistentId=doi"):
                return 200, json.dumps({"status": "OK", "data": files})
            return send_content(int(request.headers["Range"][6:-1]))

        return run_plenary(
            "download", tmp_path / "dump", "--server-url", start_server(handle_request), *options, **expectations
        )

    return run_download


def test_interrupted_download_resumes_at_its_offset(run_download, tmp_path):
    offsets = []

    def send_truncated_range(offset):
        offsets.append(offset)
        return 206, FILE_CONTENT[offset : offset + 2000], {"Content-Length": len(FILE_CONTENT) - offset}

    def send_full_range(offset):
        offsets.append(offset)
        return 206, FILE_CONTENT[offset:]

    assert "did not respond" in run_download(send_truncated_range, fails=True)
    assert not list((tmp_path / "dump").glob("[!.]*"))
    run_download(send_full_range)
    assert offsets == [0, 2000, 4000, 6000, 8000, 0, 0]
    contents = {path.name: path.read_bytes() for path in (tmp_path / "dump").iterdir()}
    assert contents == dict.fromkeys(DEFAULT_FILES, FILE_CONTENT)
    # Complete files are not requested again.
    run_download(lambda _: (500, ""))


def test_file_with_wrong_checksum_is_deleted(run_download, tmp_path):
    assert "checksum" in run_download(lambda _: (200, FILE_CONTENT[::-1]), fails=True)
    assert not list((tmp_path / "dump").iterdir())


def test_language_option_selects_files_by_code(run_download, tmp_path):
    assert "Available: de, en, fr, sl." in run_download(lambda _: (200, FILE_CONTENT), "--language", "ga", fails=True)
    run_download(lambda _: (200, FILE_CONTENT), "--language", "DE,sl")
    assert {path.name for path in (tmp_path / "dump").iterdir()} == {*DEFAULT_FILES, "German.ttl", "Slovenian.ttl"}
