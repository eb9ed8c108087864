"""The bundled members of the European Parliament, which `plenary kb people` generates."""

import csv
import datetime
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ner.io.index_cache import CachedMapping, cache_as_mapping
from ner.records import MEMBER_SUBTYPE, Entity, Membership, Person
from ner.text.inflection import compute_phonetic_key

MEMBERS_FILE = Path(__file__).with_name("data") / "members.csv"
PARTY_ALIASES_FILE = MEMBERS_FILE.with_name("member_parties.csv")
# The date of the latest source. The periods that are open on this date extend to the end of the term.
MEMBERS_DATE = datetime.date(2026, 12, 31)
_WORD_KEY_LENGTH = 4


class Member(NamedTuple):
    """A row of members.csv. The last four fields are lists, separated by "|", that are parsed on demand."""

    id: str
    name: str
    gender: str
    wikidata_id: str
    other_names: str
    # Periods such as "FR 2019-07-02/2024-07-15". The body of a seat is the country of election.
    seats: str
    parties: str
    groups: str

    @property
    def entity(self) -> Entity:
        return Entity(self.id, self.name, MEMBER_SUBTYPE, self.wikidata_id or None)

    def list_names(self) -> list[str]:
        return [self.name, *filter(None, self.other_names.split("|"))]

    def list_seats(self) -> list[Membership]:
        return _parse_periods(self.seats, "seat")

    def to_person(self) -> Person:
        """Return the record for the table `people`. Its `country` is that of the latest seat."""
        seats = self.list_seats()
        periods = (*seats, *_parse_periods(self.parties, "party"), *_parse_periods(self.groups, "group"))
        return Person(self.id, self.name, seats[-1].body, tuple(sorted(periods)), gender=self.gender or None)


@cache
def load_members() -> dict[str, Member]:
    """Return the bundled members by id."""
    return {row[0]: Member(*row) for row in _read_rows(MEMBERS_FILE)}


@cache
def load_member_index() -> CachedMapping[Member]:
    """Like `load_members`, but a member is parsed only on lookup."""
    return _index_member_rows().map_values(Member._make)


def find_member(member_id: str, name: str | None) -> Member | None:
    """Return the member with `member_id`, unless the full `name` does not match: data sets may use other numbers."""
    member = load_member_index().find_value(member_id)
    if not member or not name or name == member.name or " " not in name:
        return member
    return None if _list_word_keys(name).isdisjoint(_list_word_keys(" ".join(member.list_names()))) else member


@cache
def load_party_aliases() -> dict[tuple[str, str], list[str]]:
    """Return the abbreviations and English names of the members' national parties, by country and name."""
    return {(country, name): aliases.split("|") for country, name, aliases in _read_rows(PARTY_ALIASES_FILE)}


@cache_as_mapping
def _index_member_rows() -> dict[str, Member]:
    return load_members()


def _list_word_keys(name: str) -> set[str]:
    return {compute_phonetic_key(word)[:_WORD_KEY_LENGTH] for word in name.replace("-", " ").split()}


def _parse_periods(cell: str, kind: str) -> list[Membership]:
    periods = (period.rpartition(" ") for period in cell.split("|") if period)
    return [Membership(dates[:10], dates[11:], kind, body) for body, _, dates in periods]


def _read_rows(path: Path) -> list[list[str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))[1:]
