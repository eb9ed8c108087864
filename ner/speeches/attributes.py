"""Apply the rows of the user's tables about people, parties, groups and countries."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from ner.kb.members import load_party_aliases
from ner.records import ATTRIBUTE_PREFIX, MEMBER_PREFIX, SPEAKER_PREFIX, AttributeRow, Membership, Person, Speaker
from ner.speeches.bundled_people import NAME_KEY_PREFIX, has_foreign_number, set_country
from ner.speeches.groups import Group, resolve_group
from ner.speeches.memberships import ALL_DATES, intersect_memberships, overlay_memberships
from ner.speeches.roster import Roster
from ner.text.normalization import compute_folded_slug

# The keys of a group and a party are built for each speech.
_compute_body_slug = lru_cache(10_000)(compute_folded_slug)
# In the key of a party, this matches every country.
_ANY_COUNTRY = "*"


class RowProblem(NamedTuple):
    """The row `label` of the file `path` is ignored for `reason`, unless a speech has one of the lookup `keys`."""

    path: str
    reason: str
    label: str
    keys: frozenset[str] = frozenset()


class AttributedPeople(NamedTuple):
    """The result of `apply_attribute_rows`."""

    # For the table `people`: each person also has the attributes of their parties, groups and countries.
    people: list[Person]
    # For a `Roster`: each person, party, group and country has only its own attributes, under its lookup key.
    roster_entries: list[Person]
    problems: list[RowProblem]


def list_body_keys(country: str | None, group: Group | None, party: str | None) -> list[str]:
    """Return the lookup keys of a speaker's `country`, `group` and `party`, in ascending precedence."""
    keys = [f"country:{country}"] if country else []
    keys += (f"group:{_compute_body_slug(name)}" for name in reversed(group or ()))
    return keys + [_build_party_key(code, party) for code in (_ANY_COUNTRY, country) if party]


def apply_attribute_rows(people: list[Person], rows: Sequence[tuple[str, AttributeRow]]) -> AttributedPeople:
    """Add `rows`, which are pairs of a path and a row, to `people`. An earlier path takes precedence."""
    if not rows:
        return AttributedPeople(people, people, [])
    matcher, entries, problems = _KeyMatcher(people), {person.person_id: person for person in people}, []
    listed_ids, rows_by_key = set(entries), defaultdict[str, list[tuple[str, AttributeRow]]](list)
    for path, row in rows:
        keys, reason = matcher.find_keys(row)
        if reason:
            problems.append(RowProblem(path, reason, _get_label(row), frozenset(keys)))
        elif row.key_kind == "person":
            listed_ids.add(keys[0])
        for key in keys:
            rows_by_key[key].append((path, row))
    for key, key_rows in rows_by_key.items():
        layers = []
        for path, path_rows in groupby(key_rows, lambda pair: pair[0]):
            file_rows = [row for _, row in path_rows]
            layer, has_conflict = _combine_rows(file_rows)
            layers.append(layer)
            if has_conflict:
                problems.append(
                    RowProblem(path, "has two values in one column for the same date", _get_label(file_rows[0]))
                )
        entry = entries.get(key) or _build_entry(key, key_rows[0][1], is_listed=key in listed_ids)
        entries[key] = _update_entry(entry, [row for _, row in key_rows], overlay_memberships(*layers))
    stored_people = [_inherit_attributes(entry, entries) for key, entry in entries.items() if key in listed_ids]
    return AttributedPeople(stored_people, list(entries.values()), problems)


class _KeyMatcher:
    """Finds the lookup keys that a row is about."""

    def __init__(self, people: list[Person]) -> None:
        self._roster, self._people_by_words = Roster(people), defaultdict[str, set[Person]](set)
        parties, groups = set(), set()
        for person in people:
            names = [alias.removeprefix(NAME_KEY_PREFIX) for alias in person.aliases]
            for name in (person.name or "", *names):
                self._people_by_words[_sort_words(name)].add(person)
            parties |= {(person.country, entry.body) for entry in person.memberships if entry.kind == "party"}
            groups |= {(person.country, entry.body) for entry in person.memberships if entry.kind == "group"}
        self._body_keys = {
            key for country, name in groups for key in list_body_keys(country, resolve_group(name), None)
        }
        # The countries and all names of the parties that have one name or abbreviation.
        self._parties_by_slug = defaultdict[str, dict[str | None, set[str]]](lambda: defaultdict(set))
        for country, party in parties:
            names = [party, *load_party_aliases().get((str(country), party), ())]
            for name in names:
                self._parties_by_slug[compute_folded_slug(name)][country].update(names)

    def find_keys(self, row: AttributeRow) -> tuple[list[str], str | None]:
        """Return the keys of `row` and, if no listed person or party certainly has them, the reason."""
        if row.key_kind == "person":
            return self._find_person_keys(row)
        if row.key_kind == "party":
            return self._find_party_keys(row)
        if row.key_kind == "group":
            keys = list_body_keys(None, resolve_group(row.key), None)[-1:]
        else:
            keys = list_body_keys(row.key, None, None)
        return keys, None if self._body_keys.issuperset(keys) else f"matches no speaker's {row.key_kind}"

    def _find_person_keys(self, row: AttributeRow) -> tuple[list[str], str | None]:
        if not row.key:
            return self._find_name_keys(row)
        if row.name and row.key.startswith(MEMBER_PREFIX):
            return self._find_member_keys(row)
        person_id = self._roster.find_person(Speaker(row.key, row.name), None, can_be_member=True).person_id
        return [person_id], None if self._roster.get_entry(person_id) else "matches no member or speaker"

    def _find_member_keys(self, row: AttributeRow) -> tuple[list[str], str | None]:
        """Use the name if the number is unknown or another member's, because some data sets have their own numbers."""
        entry = self._roster.get_entry(row.key)
        if entry and (not has_foreign_number(row.key, row.name) or has_foreign_number(row.key, entry.name)):
            return [entry.person_id], None
        keys, reason = self._find_name_keys(row)
        if entry:
            return keys, reason and "has the number of another member (put your own numbers in speaker_id)"
        return [row.key] if reason else [*keys, row.key], None

    def _find_name_keys(self, row: AttributeRow) -> tuple[list[str], str | None]:
        candidates = list(self._people_by_words.get(_sort_words(row.name or ""), ()))
        if len(candidates) > 1:
            candidates = [person for person in candidates if _is_compatible(person, row)] or candidates
        if len(candidates) > 1:
            return [], "is the name of several people (add their ids, countries or dates)"
        # A speaker in another assembly may be a member's namesake.
        keys = [*(person.person_id for person in candidates), SPEAKER_PREFIX + compute_folded_slug(row.name or "")]
        return keys, None if candidates else "matches no member or speaker"

    def _find_party_keys(self, row: AttributeRow) -> tuple[list[str], str | None]:
        names_by_country = self._parties_by_slug.get(compute_folded_slug(row.key), {})
        countries = [country for country in names_by_country if row.country in (None, country)]
        if len(countries) > 1:
            # The row still applies to speeches without a country, such as those of one national parliament.
            return [_build_party_key(None, row.key)], "is a party in several countries (add a column named country)"
        keys = {_build_party_key(country, name) for country in countries for name in names_by_country[country]}
        keys.add(_build_party_key(row.country or _ANY_COUNTRY, row.key))
        return sorted(keys), None if countries else "matches no speaker's party"


def _build_party_key(country: str | None, party: str) -> str:
    return f"party:{country or ''}:{_compute_body_slug(party)}"


def _sort_words(name: str) -> str:
    """Return a key that "Ann Lee" and "LEE, Ann" share."""
    return " ".join(sorted(compute_folded_slug(name).split("-")))


def _get_label(row: AttributeRow) -> str:
    return row.key.removeprefix(SPEAKER_PREFIX) or str(row.name)


def _list_seats(person: Person) -> list[Membership]:
    return [entry for entry in person.memberships if entry.kind == "seat"]


def _is_country_code(value: str) -> bool:
    return len(value) == 2 and value.isascii() and value.isupper()


def _is_compatible(person: Person, row: AttributeRow) -> bool:
    has_seat = any(intersect_memberships(row.memberships or [ALL_DATES], _list_seats(person)))
    return has_seat and row.country in (None, person.country)


def _combine_rows(rows: list[AttributeRow]) -> tuple[tuple[Membership, ...], bool]:
    """Where the rows of one file overlap, the later start wins. Return also whether two with one start disagree."""
    entries_by_start = defaultdict(list)
    for entry in sorted({entry for row in rows for entry in row.memberships}, reverse=True):
        # A member can sit on several committees at once.
        entries_by_start[entry.kind, entry.kind != "committee" and entry.first].append(entry)
    layers = [
        entries
        for (kind, _), entries in entries_by_start.items()
        if kind == "committee" or len({entry.body for entry in entries}) == 1
    ]
    return overlay_memberships(*layers), len(layers) < len(entries_by_start)


def _build_entry(key: str, row: AttributeRow, *, is_listed: bool) -> Person:
    is_member = is_listed and key.startswith(MEMBER_PREFIX) and row.name
    return Person(key, row.name, aliases=(NAME_KEY_PREFIX + compute_folded_slug(str(row.name)),) if is_member else ())


def _update_entry(entry: Person, rows: list[AttributeRow], memberships: Iterable[Membership]) -> Person:
    # A party, group or committee implies a seat, so an undated one must not extend the known seats.
    seats, parts = _list_seats(entry) or [ALL_DATES], list[Membership]()
    for membership in memberships:
        is_unbounded = membership.first == ALL_DATES.first or membership.last == ALL_DATES.last
        should_clip = is_unbounded and not str(membership.kind).startswith(ATTRIBUTE_PREFIX)
        parts += intersect_memberships([membership], seats if should_clip else [ALL_DATES])
    gender = next(filter(None, (row.gender for row in rows)), entry.gender)
    entry = entry._replace(memberships=overlay_memberships(parts, entry.memberships), gender=gender)
    # A value that is not a code, such as "Frankreich" or 6, would split a country's members into two cells.
    countries = (row.country for row in rows if row.country and (not entry.country or _is_country_code(row.country)))
    return set_country(entry._replace(is_bundled_only=False), next(countries, None))


def _inherit_attributes(person: Person, entries: Mapping[str, Person]) -> Person:
    layers = list(_iter_inherited_layers(person, entries))
    return person._replace(memberships=overlay_memberships(person.memberships, *layers)) if layers else person


def _iter_inherited_layers(person: Person, entries: Mapping[str, Person]) -> Iterator[Iterator[Membership]]:
    """Yield the attributes of each party, group and country of `person`, in descending precedence."""
    seats = _list_seats(person)
    for kind in ("party", "group", "seat"):
        for membership in (entry for entry in person.memberships if entry.kind == kind):
            if kind == "party":
                country = next((seat.body for seat in intersect_memberships(seats, [membership])), person.country)
                keys = [_build_party_key(code, membership.body) for code in (_ANY_COUNTRY, country)]
            elif kind == "group":
                keys = list_body_keys(None, resolve_group(membership.body), None)
            else:
                keys = list_body_keys(membership.body, None, None)
            for key in filter(entries.__contains__, reversed(keys)):
                yield intersect_memberships(entries[key].memberships, [membership])
