"""Read the published lists of members and a Wikidata extract into `MemberFacts`.

The list of all members has only each member's first and last day, and the last country, party and group. The lists of
the terms show the gaps in a career, Wikidata has the earlier seats, and two snapshots cover the current term.
"""

import csv
import json
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from pathlib import Path

from ner.kb import load_political_groups
from ner.kb.members import MEMBERS_DATE
from ner.kb_build.member_records import ONE_DAY, MemberFacts, Period
from ner.records import MEMBER_PREFIX, PrintedGroup
from ner.sources.cells import to_country_code
from ner.speeches.gender import normalize_gender
from ner.speeches.groups import find_group, get_founding_date
from ner.speeches.proceedings import get_term, get_term_date_range
from ner.text.normalization import compute_folded_slug, recase_uppercase_name

type Row = dict[str, str]
type FactsById = dict[str, MemberFacts]

# The dates of the list of all members, and of the later snapshots by file name.
_CAREERS_DATE = date(2024, 9, 27)
_SNAPSHOT_DATES = {"meps_term_10.csv": date(2025, 8, 1), "meps_2026-12.csv": MEMBERS_DATE.replace(day=1)}
_SNAPSHOT_COLUMNS = {"id": "epid", "politicalGroup": "eugroup", "nationalPoliticalGroup": "party"}
_WIKIDATA_COLUMNS = {"country": "electedInDistrict", "party": "representedParty", "eugroup": "representedGroup"}
_NO_PARTY_SLUGS = """bezpartyjna independent independente independiente indipendente independant parteilos sans-parti
    sans-etiquette no-party sem-partido independent-politician losgænger""".split()
_NO_PARTY_NAME = "Independent"


def read_csv(path: Path) -> list[Row]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_json_lines(path: Path) -> list[dict[str, str]]:
    return list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))


def read_member_facts(
    directory: Path, printed_groups: Iterable[PrintedGroup]
) -> tuple[list[MemberFacts], dict[tuple[str, str], set[str]]]:
    """Return the facts under `directory` and in `printed_groups`, and the parties' aliases by country and name."""
    careers = {row["epid"]: row for row in read_csv(directory / "gazetteers/meps/meps_all_utf8.csv")}
    facts, terms = dict[str, MemberFacts](), defaultdict[str, set[int | None]](set)
    for number, row in careers.items():
        last_day = date.fromisoformat(row["end"]) if row["end"] else _CAREERS_DATE
        row |= {"country": _parse_country(row["country"]), "term": row["term"] or str(get_term(last_day))}
        facts[number] = MemberFacts(MEMBER_PREFIX + number, [_parse_name(row["firstname"], row["lastname"])])
        terms[number] = {get_term(date.fromisoformat(row["start"])), int(row["term"])}
        _add_observation(facts[number], row, last_day)
    for term in range(1, 10):
        for row in read_csv(directory / f"gazetteers/meps/meps_term_{term}.csv"):
            if member := facts.get(row["mep_identifier"]):
                terms[row["mep_identifier"]].add(term)
                member.gender = {"Mr": "male", "Ms": "female"}.get(row["mep_honorific_prefix"], member.gender)
                if "?" not in (name := _parse_name(row["mep_given_name"], row["mep_family_name"])):
                    member.names.append(name)
    for person_id, day, group in printed_groups:
        if member := facts.get(number := person_id.removeprefix(MEMBER_PREFIX)):
            terms[number].add(get_term(day))
            _add_observation(member, {"eugroup": group}, day)
    snapshots = {day: _read_snapshot(directory / "gazetteers/meps" / name) for name, day in _SNAPSHOT_DATES.items()}
    for day, rows in snapshots.items():
        for number, row in rows.items():
            member = facts.setdefault(number, MemberFacts(MEMBER_PREFIX + number))
            member.names.append(row["name"])
            member.gender = normalize_gender(row.get("gender")) or member.gender
            _add_observation(member, row, day)
    _add_wikidata_ids(directory, facts)
    statements = _match_statements(read_csv(directory / "corpora/wikidata-meps/MEPS.csv"), facts, terms)
    aliases = _translate_statements(statements, careers)
    for number, row in careers.items():
        facts[number].seats += _build_seats(row, terms[number], statements[number])
        for statement in statements[number]:
            _add_observation(facts[number], statement, date.fromisoformat(statement["startDate"][:10]))
    _update_current_seats(facts, snapshots)
    for party in json.loads((directory / "gazetteers/ep-groups-committees-parties/national_parties.json").read_bytes()):
        aliases[_parse_country(party["country_code"]), party["label"]].add(party["short_label"])
    return list(facts.values()), aliases


def _parse_name(*parts: str) -> str:
    return recase_uppercase_name(" ".join(" ".join(parts).split()))


def _parse_country(cell: str) -> str:
    return to_country_code(cell) or ""


def _parse_party(cell: str) -> str:
    return _NO_PARTY_NAME if compute_folded_slug(cell) in ("", *_NO_PARTY_SLUGS) else " ".join(cell.split())


def _add_observation(member: MemberFacts, row: Row, day: date) -> None:
    if row.get("party"):
        member.parties.append(Period(day, day, _parse_party(row["party"])))
    if (group := find_group(row.get("eugroup", ""))) and (get_founding_date(group.acronym) or day) <= day:
        # The lists do not follow a group's change of name.
        successors = (
            names.acronym
            for names in load_political_groups()
            if names.family == group.family and names.renamed and names.renamed <= day
        )
        member.groups.append(Period(day, day, next(successors, group.acronym)))


def _read_snapshot(path: Path) -> dict[str, Row]:
    rows = [{_SNAPSHOT_COLUMNS.get(column, column): cell for column, cell in row.items()} for row in read_csv(path)]
    for row in rows:
        row["name"] = _parse_name(*(row.get(column, "") for column in ("fullName", "first_name", "last_name")))
        row["country"] = _parse_country(row["country"])
    return {row["epid"]: row for row in rows}


def _add_wikidata_ids(directory: Path, facts: FactsById) -> None:
    for row in read_json_lines(directory / "gazetteers/people-ids/meps.jsonl"):
        if member := facts.get(row["mep_id"]):
            member.wikidata_id = row["wikidata"] or ""
            member.names += (_parse_name(name) for name in (row["name"], *row["aliases"]) if " " in name)
    for row in read_csv(directory / "corpora/wikidata-meps/term9_qid_to_ep_id.csv"):
        if member := facts.get(row["id"]):
            member.wikidata_id = row["item"]


def _match_statements(rows: list[Row], facts: FactsById, terms: dict[str, set[int | None]]) -> dict[str, list[Row]]:
    """Return the dated `rows` by member number. The extract has no numbers, so the rest is matched by name and term."""
    rows_by_item, numbers_by_word = defaultdict(list), defaultdict(set)
    for row in rows:
        if row["startDate"][:1].isdigit() and row["parliamentaryTerm"]:
            rows_by_item[row["human"].rpartition("/")[2]].append(row)
    for number, member in facts.items():
        for word in compute_folded_slug(" ".join(member.names)).split("-"):
            numbers_by_word[word].add(number)
    known_items, items_by_number = {member.wikidata_id for member in facts.values()}, defaultdict(list)
    for item, item_rows in rows_by_item.items():
        words = compute_folded_slug(item_rows[0]["humanLabel"]).split("-")
        item_terms = set(map(_get_statement_term, item_rows))
        # Each word of the label is in the member's name, or at least the first and the last one are.
        for required_words in (words, (words[0], words[-1])):
            numbers = set.intersection(*(numbers_by_word[word] for word in required_words))
            numbers = {number for number in numbers if terms[number] & item_terms}
            if len(numbers) == 1 and len(words) > 1 and item not in known_items:
                items_by_number[numbers.pop()].append(item)
                break
    for number, (item, *other_items) in items_by_number.items():
        if not other_items and not facts[number].wikidata_id:
            facts[number].wikidata_id = item
            facts[number].names.append(rows_by_item[item][0]["humanLabel"])
    return {
        number: sorted(rows_by_item.get(member.wikidata_id, ()), key=lambda row: row["startDate"])
        for number, member in facts.items()
    }


def _get_statement_term(statement: Row) -> int:
    return get_term(date.fromisoformat(statement["startDate"][:10])) or 0


def _translate_statements(statements: dict[str, list[Row]], careers: dict[str, Row]) -> dict[tuple[str, str], set[str]]:
    """Add the Parliament's country, party and group to `statements`, and return the parties' English names."""
    for column, item_column in _WIKIDATA_COLUMNS.items():
        # A party mostly outlasts a term, and the extract predates the current one.
        max_term_gap = 1 if column == "party" else 0
        votes = Counter(
            (statement[item_column], career[column], _get_statement_term(statement))
            for number, career in careers.items()
            for statement in statements[number][-1:]
            if statement[item_column] and int(career["term"]) - _get_statement_term(statement) <= max_term_gap
            # The item for independents would be translated to a party that one of them joined later.
            if column != "party" or _parse_party(statement["representedPartyLabel"]) != _NO_PARTY_NAME
        )
        translate_item = _learn_translation(votes, is_one_to_many=column != "country")
        for number, career in careers.items():
            for statement in statements[number]:
                default = career[column] if column == "country" else statement[f"{item_column}Label"]
                statement[column] = translate_item(statement[item_column], _get_statement_term(statement)) or default
    aliases = defaultdict(set)
    for statement in (statement for rows in statements.values() for statement in rows):
        aliases[statement["country"], statement["party"]].add(statement["representedPartyLabel"])
    return aliases


def _learn_translation(votes: Counter[tuple[str, str, int]], *, is_one_to_many: bool) -> Callable[[str, int], str]:
    """Return a function from a Wikidata item and a term to a name. `votes` counts the careers that end with all three.

    Members change parties, so if `is_one_to_many`, an item prefers the names for which it has more votes than others.
    """
    totals, options = Counter[tuple[str, str]](), defaultdict(list)
    for (item, name, _), count in votes.items():
        totals[item, name] += count
    items_by_name = {name: item for (item, name), _ in reversed(totals.most_common())}
    for (item, name, term), count in votes.items():
        total, is_foreign = totals[item, name], is_one_to_many and items_by_name[name] != item
        if (total > 1 or not is_foreign) and _parse_party(name) != _NO_PARTY_NAME:
            options[item].append(((total == 1, is_foreign), term, (-count, -total), name))

    def translate_item(item: str, term: int) -> str:
        ranks = [(penalty, abs(other - term), rank, name) for penalty, other, rank, name in options[item]]
        return min(ranks)[-1] if ranks else ""

    return translate_item


def _build_seats(career: Row, terms: set[int | None], statements: list[Row]) -> Iterator[Period]:
    """Yield one seat per term. Wikidata dates only those ends of a seat that are not the ends of `career`."""
    start, end = date.fromisoformat(career["start"]), date.fromisoformat(career["end"] or "9999-12-31")
    for term in sorted(filter(None, {*terms, *map(_get_statement_term, statements)})):
        first, last = get_term_date_range(term) or (date.max, date.min)
        country, is_last_term = career["country"], term == int(career["term"])
        if rows := [statement for statement in statements if _get_statement_term(statement) == term]:
            if start < first:
                first = date.fromisoformat(rows[0]["startDate"][:10])
            if not is_last_term:
                country = rows[0]["country"]
            if (end_cell := rows[-1]["endDate"])[:1].isdigit() and not (is_last_term and career["end"]):
                last = min(last, date.fromisoformat(end_cell[:10]))
        # A seat that ends on its first day was never taken.
        if max(first, start) < min(last, end):
            yield Period(max(first, start), min(last, end), country)


def _update_current_seats(facts: FactsById, snapshots: dict[date, dict[str, Row]]) -> None:
    """Add the seats of new members, and end a missing member's seat at the latest start of a possible successor.

    If a day is unknown, the seat gets the longest period that `snapshots` allow, so that every speech falls within it.
    """
    previous_date = _CAREERS_DATE
    first_days = {number: row["since"] for rows in snapshots.values() for number, row in rows.items() if "since" in row}
    _, term_end = get_term_date_range(get_term(MEMBERS_DATE) or 0) or (None, MEMBERS_DATE)
    for snapshot_date, rows in snapshots.items():
        seated = {number for number, member in facts.items() if any(seat.last == term_end for seat in member.seats)}
        new_members = [facts[number] for number in rows.keys() - seated]
        for number in rows.keys() - seated:
            first = date.fromisoformat(first_days.get(number) or str(date.min))
            # The first day of a former member is that of an earlier seat.
            is_known = first >= previous_date or (first > date.min and not facts[number].seats)
            first = first if is_known else previous_date + ONE_DAY
            facts[number].seats.append(Period(min(first, snapshot_date), term_end, rows[number]["country"]))
        for member in (facts[number] for number in seated - rows.keys()):
            seat, party = member.seats[-1], _get_party(member, snapshot_date)
            successors = [other for other in new_members if other.seats[-1].value == seat.value]
            successors = [other for other in successors if _get_party(other, snapshot_date) == party] or successors
            start_dates = (other.seats[-1].first for other in successors)
            successor_date = max(set(start_dates) - {previous_date + ONE_DAY}, default=snapshot_date)
            member.seats[-1] = seat._replace(last=max(successor_date - ONE_DAY, previous_date))
        previous_date = snapshot_date


def _get_party(member: MemberFacts, day: date) -> str | None:
    return next((party.value for party in sorted(member.parties, reverse=True) if party.first <= day), None)
