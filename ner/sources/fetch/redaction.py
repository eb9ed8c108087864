"""Delete erased speeches from the responses that `plenary update` has stored."""

import datetime
import json
from collections.abc import Set
from contextlib import suppress
from pathlib import Path

from lxml import etree

from ner.io.atomic import open_atomic_writer
from ner.records import Speech
from ner.sources import open_data, verbatim
from ner.sources.fetch.response_store import ResponseStore
from ner.sources.open_data_rows import Row, parse_response


def redact_responses(response_store: ResponseStore, date: datetime.date, speech_ids: Set[str]) -> None:
    """Rewrite the files in `response_store` for the sitting on `date` that contain one of `speech_ids`."""
    for path in response_store.list_responses(date):
        redact = _redact_report if path.suffix == ".xml" else _redact_api_response
        if content := redact(path, speech_ids):
            with open_atomic_writer(path) as file:
                file.write(content)


def _redact_api_response(path: Path, speech_ids: Set[str]) -> bytes | None:
    def is_erased(row: Row) -> bool:
        # Parsing is lazy, so a speech before a malformed part of `row` still matches.
        with suppress(*open_data.MALFORMED_ROW_ERRORS):
            return any(isinstance(item, Speech) and item.speech_id in speech_ids for item in open_data.parse_row(row))
        return False

    rows = parse_response(path.read_bytes(), str(path))
    kept_rows = [row for row in rows if not is_erased(row)]
    return json.dumps({"data": kept_rows}).encode() if len(kept_rows) < len(rows) else None


def _redact_report(path: Path, speech_ids: Set[str]) -> bytes | None:
    """An erased intervention stays as an empty element, because the ids of later ones can depend on its position."""
    speeches = [record for record in verbatim.read_records(path) if isinstance(record, Speech)]
    report = etree.fromstring(path.read_bytes(), etree.XMLParser(resolve_entities=False))
    pairs = zip(report.iter("{*}INTERVENTION"), speeches, strict=True)
    erased_elements = [element for element, speech in pairs if speech.speech_id in speech_ids and len(element)]
    for element in erased_elements:
        element.clear(keep_tail=True)
    return etree.tostring(report, encoding="utf-8") if erased_elements else None
