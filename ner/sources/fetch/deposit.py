"""Download the Talk of Europe deposit from a Dataverse server."""

import hashlib
import http.client
import json
import shutil
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from babel import Locale
from tqdm import tqdm

from ner.errors import PlenaryError
from ner.io import web

DOI = "doi:10.17026/dans-x62-ew3m"
# The files that the English text and its speakers require.
DEFAULT_FILES = ("English.ttl", "Events_and_structure.ttl", "MembersOfParliament_background.ttl")


class DepositFile(NamedTuple):
    file_id: int
    name: str
    size: int
    algorithm: str
    checksum: str


def list_files(server_url: str) -> list[DepositFile]:
    """Return the files in the latest version of the deposit at `server_url`."""
    url = web.extend_url(server_url, "api/datasets/:persistentId/versions/:latest/files", {"persistentId": DOI})
    body = web.fetch_bytes(url, accept="application/json")
    try:
        return list(map(_parse_entry, json.loads(body or "")["data"]))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        message = f"{web.redact_url(url)} returned no file listing. It may be an error page or a bot challenge."
        raise PlenaryError(message) from error


def _parse_entry(entry: dict[str, Any]) -> DepositFile:
    file = entry["dataFile"]
    checksum = file.get("checksum") or {"type": "MD5", "value": file["md5"]}
    # The server controls the name, so segments such as ".." are dropped to prevent path traversal.
    segments = f"{entry.get('directoryLabel', '')}/{file['filename']}".replace("\\", "/").split("/")
    name = "/".join(segment for segment in segments if segment.strip("."))
    algorithm = checksum["type"].lower().replace("-", "")
    return DepositFile(int(file["id"]), name, int(file["filesize"]), algorithm, checksum["value"].lower())


def get_language_filename(files: Sequence[DepositFile], language_code: str) -> str:
    """Return the name among `files` for `language_code`. Files have English language names, such as German.ttl."""
    names = {Path(file.name).name for file in files}
    filenames_by_code = {code: f"{name}.ttl" for code, name in Locale("en").languages.items() if f"{name}.ttl" in names}
    if language_code.lower() not in filenames_by_code:
        codes = ", ".join(sorted(filenames_by_code))
        raise PlenaryError(f"The deposit has no text in the language {language_code}. Available: {codes}.")
    return filenames_by_code[language_code.lower()]


def select_files(files: Sequence[DepositFile], patterns: Sequence[str]) -> list[DepositFile]:
    """Return the `files` whose names match the glob `patterns`. Raise PlenaryError for a pattern without a match."""
    selected_files = []
    for pattern in patterns:
        if not (matches := [file for file in files if fnmatchcase(Path(file.name).name, pattern)]):
            raise PlenaryError(
                f"The deposit has no file matching {pattern}. `plenary download --list` shows its files."
            )
        selected_files += matches
    return list(dict.fromkeys(selected_files))


def download_file(server_url: str, file: DepositFile, output_directory: Path) -> Path:
    """Download `file` from `server_url` to `output_directory`, via a hidden partial file that a later call resumes."""
    path = output_directory / file.name
    if path.exists():
        if not _has_valid_checksum(path, file):
            raise PlenaryError(f"{path} exists, but its checksum does not match. Move it, then retry the download.")
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    partial_path = path.with_name(f".{path.name}.partial")
    partial_path.touch()
    url = web.extend_url(server_url, f"api/access/datafile/{file.file_id}")

    def write_response(response: http.client.HTTPResponse) -> None:
        if response.status not in (http.HTTPStatus.OK, http.HTTPStatus.PARTIAL_CONTENT):
            raise PlenaryError(f"{web.redact_url(url)} responded with status {response.status} and no file.")
        with partial_path.open("ab" if response.status == http.HTTPStatus.PARTIAL_CONTENT else "wb") as output:
            bar_options = {"total": file.size, "initial": output.tell(), "desc": file.name, "disable": None}
            with tqdm.wrapattr(output, "write", **bar_options) as writer:  # type: ignore[call-overload]
                shutil.copyfileobj(response, writer)
        if response.length:
            raise http.client.IncompleteRead(b"", response.length)

    if partial_path.stat().st_size < file.size:
        web.request_with_retries(url, lambda: {"Range": f"bytes={partial_path.stat().st_size}-"}, write_response)
    if not _has_valid_checksum(partial_path, file):
        partial_path.unlink()
        raise PlenaryError(f"{file.name}: {file.algorithm} checksum mismatch. The download was deleted; retry it.")
    return partial_path.rename(path)


def _has_valid_checksum(path: Path, file: DepositFile) -> bool:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, file.algorithm).hexdigest() == file.checksum
