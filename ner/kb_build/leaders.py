"""Read the holders of offices, and merge them with the curated people and the members."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from ner.kb import load_registry_people
from ner.kb.members import Member
from ner.kb.records import SurnameLinkPolicy
from ner.kb_build.member_sources import Row, read_csv, read_json_lines
from ner.languages import ENGLISH
from ner.linking.person_names import is_full_name, split_name
from ner.linking.person_registry import PersonRegistry
from ner.records import PERSON_PREFIX, Speech
from ner.text.inflection import detect_script
from ner.text.normalization import compute_folded_slug

_SPEAKER_TITLE = "Speaker in the European Parliament"


class Office(NamedTuple):
    """`name` is known to have held the office `title` from `first_year` to `last_year`."""

    name: str
    title: str
    first_year: str
    last_year: str
    wikidata_id: str = ""
    # The id under which the Parliament's records have this person.
    person_id: str = ""


def read_offices(directory: Path, speeches: Iterable[Speech]) -> Iterator[Office]:
    """Yield the guests in `speeches`, then the offices in the lists under `directory`.

    An office that is open in a list ends in the year of that list, since nothing is known about later years.
    """
    for speech in speeches:
        for speaker_id, name in speech.speakers:
            if speech.date and name and speaker_id and speaker_id.startswith(PERSON_PREFIX):
                yield Office(name, _SPEAKER_TITLE, str(speech.date.year), str(speech.date.year), person_id=speaker_id)
    directory /= "gazetteers/people-ids"
    for file_name, columns in {
        "world_leaders.csv": ("officeholderLabel", "positionLabel", "start_year", "end_year", "officeholder"),
        "international_offices.csv": ("person", "position", "start", "end", "personID"),
    }.items():
        rows = [[row[column] for column in columns] for row in read_csv(directory / file_name)]
        list_year = max(start[:4] for _, _, start, _, _ in rows)
        for name, title, start, end, wikidata_id in rows:
            yield Office(name, title, start[:4] or list_year, end[:4] or list_year, wikidata_id)
    for row in read_json_lines(directory / "other_speakers.jsonl"):
        yield Office(row["name"], _SPEAKER_TITLE, "2019", "2024")
    for row in read_json_lines(directory / "meps.jsonl"):
        # Without a title, this only adds the Wikidata id of a Commissioner.
        yield Office(row["name"], "", "", "", row["wikidata"] or "", PERSON_PREFIX + row["mep_id"])


def merge_offices(offices: Iterable[Office], people: list[Row], members: list[Member]) -> list[Row]:
    """Add the Wikidata ids of `offices` and `members` to `people`. Return rows for the holders who are in neither."""
    rows_by_key: dict[object, Row] = {}
    for member in members:
        member_ids = PERSON_PREFIX + member.id.partition(":")[2], member.wikidata_id
        rows_by_key |= {key: {} for key in (*member_ids, *map(split_name, member.list_names()))}
    members_by_id = {member.id: member for member in members}
    for row in people:
        if row["id"] in members_by_id:
            member = members_by_id[row["id"]]
            row |= {"wikidata_id": row["wikidata_id"] or member.wikidata_id, "gender": member.gender or row["gender"]}
        parts = (f"{row[part]}|{row[f'other_{part}s']}".strip("|").split("|") for part in ("first_name", "last_name"))
        for first_name, last_name in product(*parts):
            rows_by_key |= dict.fromkeys(
                (row["id"], row["wikidata_id"], *_list_name_keys(f"{first_name} {last_name}")), row
            )
            rows_by_key[split_name(last_name)] = {}
    registry = PersonRegistry(load_registry_people())
    leaders, years = list[Row](), defaultdict[str, dict[str, set[str]]](lambda: defaultdict(set))
    for office in offices:
        keys = [key for key in (office.person_id, office.wikidata_id, *_list_name_keys(office.name)) if key]
        for name in (office.name, " ".join(office.name.split()[-2:])):
            if person := registry.find_by_full_name(name, ENGLISH):
                keys.append(str(person.entity.entity_id))
        if office.title == _SPEAKER_TITLE:
            # The records print a second family name.
            keys.append(split_name(office.name)[:2])
        if not (office.person_id or office.wikidata_id):
            # Without an id, another transliteration of a listed person is indistinguishable from a namesake.
            keys.append(split_name(office.name)[-1:])
        if not (matches := [rows_by_key[key] for key in keys if key in rows_by_key]):
            if (
                not office.title
                or not is_full_name(office.name)
                or "," in office.name
                or detect_script(office.name) != "LATIN"
            ):
                continue
            matches.append(dict.fromkeys(people[0], "") | _build_name_cells(office))
            leaders += matches
            rows_by_key |= dict.fromkeys(keys, matches[0])
        if row := matches[0]:
            row["wikidata_id"] = row["wikidata_id"] or office.wikidata_id
            years[row["id"]][office.title] |= {office.first_year, office.last_year}
    for row in leaders:
        periods = sorted(years[row["id"]].items())
        row["offices"] = "|".join(f"{title} {min(dates)}/{max(dates)}" for title, dates in periods if title)
    return sorted(leaders, key=lambda row: row["id"])


def _list_name_keys(name: str) -> list[tuple[str, ...]]:
    """Lists differ in middle names."""
    words = split_name(name)
    return [words, (words[0], words[-1])]


def _build_name_cells(office: Office) -> Row:
    first_name, last_name = office.name.split(maxsplit=1)
    return {
        "id": office.person_id or PERSON_PREFIX + compute_folded_slug(office.name),
        "first_name": first_name,
        "last_name": last_name,
        "last_name_suffices": SurnameLinkPolicy.WITH_TITLE,
    }
