"""Read the speeches from which the senses of names and the lists of common words are learned."""

import datetime
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import ner
from ner.records import Speech
from ner.sources import europarl
from ner.training.multilingual_corpus import read_xz_lines

_WAREHOUSE_QUERY = """
    SELECT speech_id, date, language, text FROM speeches WHERE speech_id IN (SELECT speech_id FROM mentions)
"""


class SpeechText(NamedTuple):
    speech_id: str
    date: datetime.date
    language: str
    text: str

    @property
    def is_held_out(self) -> bool:
        return self.date.day % 4 == 0


def read_speech_texts(warehouse: Path, corpora_directory: Path) -> Iterator[SpeechText]:
    """Yield the speeches of `warehouse`, and of ep-spoken-languages, europarl-parallel and europarl-en."""
    yield from map(SpeechText._make, ner.sql(_WAREHOUSE_QUERY, warehouse).itertuples(index=False))
    for corpus in ("ep-spoken-languages", "europarl-parallel"):
        for path in sorted((corpora_directory / corpus).glob("*.jsonl.xz")):
            language = path.name.partition(".")[0]
            for row in map(json.loads, read_xz_lines(path)):
                if not row.get("translated"):
                    date, text = datetime.date.fromisoformat(row["date"]), "\n".join(row["paragraphs"])
                    yield SpeechText(f"{corpus}/{language}/{row['id']}", date, language, text)
    for path in sorted(corpora_directory.glob("europarl-en/*/*.txt")):
        for record in europarl.read_records(path):
            if isinstance(record, Speech) and record.date:
                yield SpeechText(record.speech_id, record.date, "en", record.text)
