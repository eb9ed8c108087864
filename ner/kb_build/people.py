"""`plenary kb people`: generate the bundled members and leaders, and add Wikidata ids to people.csv."""

import csv
import datetime
import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path

from ner.kb.loading import DATA_DIRECTORY, LEADERS_FILE, PEOPLE_FILE, parse_offices
from ner.kb.members import MEMBERS_FILE, PARTY_ALIASES_FILE, Member
from ner.kb_build.leaders import merge_offices, read_offices
from ner.kb_build.member_records import MemberFacts, Period, build_member, select_observations
from ner.kb_build.member_sources import Row, read_csv, read_member_facts
from ner.records import PrintedGroup, Record, Speech
from ner.sources import verbatim
from ner.speeches.proceedings import get_term
from ner.text.normalization import compute_folded_slug

log = logging.getLogger(__name__)

# The term that began in 1999. An earlier member is bundled only if people.csv has them.
_FIRST_TERM = 5


def build_people(source_directory: Path, output_directory: Path = DATA_DIRECTORY) -> None:
    """Read the lists and verbatim reports under `source_directory`, and write four files to `output_directory`."""
    records = _read_reports(source_directory)
    people = read_csv(PEOPLE_FILE)
    curated_ids = {row["id"] for row in people}
    facts, aliases = read_member_facts(source_directory, (item for item in records if isinstance(item, PrintedGroup)))
    facts = [
        member
        for member in sorted(facts, key=lambda member: (len(member.member_id), member.member_id))
        if member.seats and (member.member_id in curated_ids or (get_term(member.seats[-1].last) or 0) >= _FIRST_TERM)
    ]
    party_rows = _unify_parties(facts, aliases)
    _end_commissioners_seats(facts, people)
    _add_missing_groups(facts)
    genders = _learn_genders(facts)
    for member in facts:
        member.gender = member.gender or genders.get(member.names[0].split()[0], "")
    members = list(map(build_member, facts))
    offices = read_offices(source_directory, (item for item in records if isinstance(item, Speech)))
    leaders = merge_offices(offices, people, members)
    for row in leaders:
        row["gender"] = genders.get(row["first_name"], "")
    _write_csv(output_directory / MEMBERS_FILE.name, Member._fields, members)
    _write_csv(output_directory / PARTY_ALIASES_FILE.name, ("country", "name", "aliases"), party_rows)
    for path, rows in ((PEOPLE_FILE, people), (LEADERS_FILE, leaders)):
        _write_csv(output_directory / path.name, list(people[0]), (row.values() for row in rows))
    log.info("Wrote %d members and %d leaders to %s.", len(members), len(leaders), output_directory)


def _read_reports(source_directory: Path) -> list[Record]:
    paths = sorted(source_directory.glob("corpora/ep-cre*/CRE-*.xml*"))
    return [record for path in paths for record in verbatim.read_records(path)]


def _end_commissioners_seats(facts: list[MemberFacts], people: list[Row]) -> None:
    """A Commissioner cannot be a member, which bounds an estimated last day by the year of the appointment."""
    offices_by_id = {row["id"]: parse_offices(row["offices"]) for row in people}
    for member in facts:
        for office in offices_by_id.get(member.member_id, ()):
            seat, year_end = member.seats[-1], datetime.date(max(int(office.first[:4]), 1), 12, 31)
            if office.body == "European Commissioner" and seat.first < year_end < seat.last and office.last > "9999":
                member.seats[-1] = seat._replace(last=year_end)


def _add_missing_groups(facts: list[MemberFacts]) -> None:
    """Give a seat with no observed group the group of the member's party in that term, if it had only one."""

    def get_party_key(member: MemberFacts, seat: Period) -> tuple[object, ...]:
        parties = select_observations(member.parties, seat, should_use_nearest=True)
        return seat.value, get_term(seat.last), *{party.value for party in parties[-1:]}

    groups_by_party = defaultdict[object, set[str]](set)
    seats = [(member, seat, select_observations(member.groups, seat)) for member in facts for seat in member.seats]
    for member, seat, groups in seats:
        groups_by_party[get_party_key(member, seat)].update(group.value for group in groups)
    for member, seat, groups in seats:
        if not groups and len(party_groups := groups_by_party[get_party_key(member, seat)]) == 1:
            member.groups.append(seat._replace(value=min(party_groups)))


def _learn_genders(facts: list[MemberFacts]) -> dict[str, str]:
    """Return the gender of each given name that at least three members have, all with the same gender."""
    genders_by_name = defaultdict(list)
    for member in filter(attrgetter("gender"), facts):
        genders_by_name[member.names[0].split()[0]].append(member.gender)
    return {name: genders[0] for name, genders in genders_by_name.items() if genders[2:] and len(set(genders)) == 1}


def _unify_parties(facts: list[MemberFacts], aliases: dict[tuple[str, str], set[str]]) -> list[tuple[str, str, str]]:
    """Give each party in `facts` its most frequent spelling. Return the country, name and `aliases` of each party."""
    spellings = defaultdict[tuple[str, str], Counter[str]](Counter)
    aliases_by_key = defaultdict[tuple[str, str], set[str]](set)
    for (country, name), party_aliases in aliases.items():
        aliases_by_key[country, compute_folded_slug(name)] |= set(filter(compute_folded_slug, party_aliases))

    def get_party_key(member: MemberFacts, party: Period) -> tuple[str, str]:
        country = next((seat.value for seat in member.seats if party.first <= seat.last), member.seats[-1].value)
        return country, compute_folded_slug(party.value)

    for member in facts:
        for party in member.parties:
            spellings[get_party_key(member, party)][party.value] += 1
    names = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    for member in facts:
        member.parties = [party._replace(value=names[get_party_key(member, party)]) for party in member.parties]
    rows = ((key[0], name, "|".join(sorted(aliases_by_key[key] - {name}))) for key, name in sorted(names.items()))
    return [row for row in rows if row[2]]


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])
