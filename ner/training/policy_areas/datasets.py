"""Read the labelled titles, debates and thesaurus terms for the classifier of policy areas."""

import csv
import datetime
import json
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from ner.records import Record, Speech
from ner.sources import europarl, verbatim
from ner.speeches import proceedings
from ner.speeches.debates import Debate, DebateSpeech, group_debates
from ner.speeches.policy_areas import NO_AREA
from ner.speeches.policy_areas.features import split_words, strip_title
from ner.training.multilingual_corpus import read_xz_lines

_LABELS_FILE = Path(__file__).with_name("labels.csv")
_FIRST_TEST_YEAR, _HELD_OUT_DAY_MODULUS = 2023, 4
# The EuroVoc domains (two digits) and microthesauri (four digits) that belong to one committee.
_EUROVOC_GROUPS = {
    "AFCO": "0411 0416 0421 0426 1006",
    "AFET": "0806 0816 0821 7216 7221 7226",
    "AGRI": "56 6006 6011 6021",
    "BUDG": "1021 2441",
    "CULT": "2831 3206 3211 3216 3611",
    "DEVE": "0811",
    "ECON": "1606 1626 24 4031",
    "EMPL": "2836 44",
    "ENVI": "2841 52 6036 6811",
    "IMCO": "2026 2031 2036",
    "INTA": "2006 2011 2021",
    "ITRE": "3236 6411 6416 66 6806 6816",
    "JURI": "1206 1211 1226 4016 4026",
    "LIBE": "0431 1216 1221 1236 2811",
    "PECH": "5641",
    "REGI": "1616",
    "TRAN": "48",
}


def is_training_date(date: datetime.date | None) -> bool:
    """Return whether the sitting of `date` may be trained on. The others are held out for the benchmark."""
    return date is not None and date.year < _FIRST_TEST_YEAR and date.day % _HELD_OUT_DAY_MODULUS != 0


def normalize_title(title: str) -> str:
    return " ".join(split_words(strip_title(title)))


def hash_title(title: str) -> str:
    return xxh3_64_hexdigest(normalize_title(title).encode())[:12]


def find_title_label(title: str) -> str | None:
    """Return the model-labelled area of the English `title`, `NO_AREA` if it is procedural, or None if unknown."""
    if proceedings.classify_debate_type(strip_title(title), "oral") not in ("debate", "question_time"):
        return NO_AREA
    return _read_labels().get(hash_title(title))


def find_record_label(debate: Debate) -> str | None:
    """Return the area of the committee that the record names for `debate`, if it names exactly one."""
    areas = debate.find_record_areas()
    return areas.pop() if len(areas) == 1 and find_title_label(debate.title) != NO_AREA else None


def read_voted_titles(data_directory: Path, split: str) -> list[tuple[str, str]]:
    """Return the titles of voted texts in `split`, oldest first, each with its responsible committee."""
    with (data_directory / "gold" / "policy-areas" / f"{split}.csv").open(encoding="utf-8") as file:
        return [(row["title"], row["committee"]) for row in csv.DictReader(file)]


def read_parallel_titles(data_directory: Path) -> Iterator[tuple[datetime.date, dict[str, str]]]:
    """Yield the date of each agenda item, and its titles by language."""
    for row in _read_json_lines(data_directory / "corpora" / "ep-titles-parallel" / "titles.jsonl.xz"):
        if "en" in row["titles"]:
            yield datetime.date.fromisoformat(row["id"][:10]), row["titles"]


def read_thesaurus(data_directory: Path) -> Iterator[tuple[str | None, dict[str, str]]]:
    """Yield the area of each EuroVoc concept's group, if it has one, and the concept's terms by language."""
    areas = {group: area for area, groups in _EUROVOC_GROUPS.items() for group in groups.split()}
    for row in _read_json_lines(data_directory / "gazetteers" / "eu-authority-24" / "eurovoc.jsonl.xz"):
        # The places in Europe are named in debates on every subject.
        if (group := row["group"]) and group not in ("7206", "7211") and row["names"].get("en"):
            terms = {language: names[0] for language, names in row["names"].items() if names}
            yield areas.get(group) or areas.get(group[:2]), terms


def read_debates(data_directory: Path) -> Iterator[Debate]:
    """Yield the debates of the verbatim reports of 2021 to 2023, and of Europarl's English text."""
    corpora = data_directory / "corpora"
    for path in sorted(corpora.glob("ep-cre-2021-2023/*.xml.gz")):
        yield from _group_records(verbatim.read_records(path))
    for directory in sorted(corpora.glob("europarl-en/*/")):
        paths = sorted(directory.iterdir())
        yield from _group_records(record for path in paths for record in europarl.read_records(path))


def _group_records(records: Iterable[Record]) -> Iterator[Debate]:
    speeches = [
        DebateSpeech(
            speech_id=speech.speech_id,
            intervention_id=speech.speech_id.rpartition("@")[0],
            is_primary=True,
            date=speech.date,
            source=speech.source,
            agenda_title=speech.agenda_title,
            debate_type=proceedings.classify_debate_type(speech.agenda_title, "oral", speech.parent_title),
            speaker_role=speech.role,
            language=speech.stated_language or speech.original_language or "en",
            notes=speech.notes,
            other_columns=(),
            text=speech.text,
        )
        for speech in records
        if isinstance(speech, Speech)
    ]
    return group_debates(speeches)


@cache
def _read_labels() -> dict[str, str]:
    with _LABELS_FILE.open(encoding="utf-8") as file:
        return {row["title_hash"]: row["policy_area"] for row in csv.DictReader(file)}


def _read_json_lines(path: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, read_xz_lines(path))
