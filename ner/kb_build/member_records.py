"""Build the record of a member from dated observations, whichever source they come from."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from ner.kb import load_political_groups
from ner.kb.members import Member
from ner.text.normalization import compute_folded_slug

ONE_DAY = datetime.timedelta(1)


class Period(NamedTuple):
    """`value` holds from `first` to `last` inclusive."""

    first: datetime.date
    last: datetime.date
    value: str


@dataclass
class MemberFacts:
    """What the sources state about one member. `names[0]` is the preferred name, and `seats` lie within one term each.

    An item of `parties` or `groups` is an observation: its value is certain on its dates, and is extended beyond them.
    """

    member_id: str
    names: list[str] = field(default_factory=list)
    gender: str = ""
    wikidata_id: str = ""
    seats: list[Period] = field(default_factory=list)
    parties: list[Period] = field(default_factory=list)
    groups: list[Period] = field(default_factory=list)


def build_member(facts: MemberFacts) -> Member:
    """Return the record in which each day of a seat has the party and the group of the nearest observation."""
    groups, parties = list[Period](), list[Period]()
    for seat in sorted(facts.seats):
        observed_groups = select_observations(facts.groups, seat)
        acronyms = {group.value for group in observed_groups}
        founding_dates = (
            group.founded or group.renamed for group in load_political_groups() if group.acronym in acronyms
        )
        seat_groups = list(_extend_observations(observed_groups, seat, filter(None, founding_dates)))
        observed_parties = select_observations(facts.parties, seat, should_use_nearest=True)
        # A member who leaves both a party and a group mostly does so at once.
        parties += _extend_observations(observed_parties, seat, (group.first for group in seat_groups[1:]))
        groups += seat_groups
    names_by_slug = {compute_folded_slug(name): name for name in reversed(facts.names)}
    del names_by_slug[compute_folded_slug(facts.names[0])]
    # Title case may be a conversion from upper case, which loses "McNamara" and "von der Leyen".
    name = min((name for name in facts.names if name.casefold() == facts.names[0].casefold()), key=str.istitle)
    cells = map(_format_periods, (sorted(facts.seats), parties, groups))
    other_names = "|".join(sorted(names_by_slug.values()))
    return Member(facts.member_id, name, facts.gender, facts.wikidata_id, other_names, *cells)


def select_observations(observations: list[Period], seat: Period, *, should_use_nearest: bool = False) -> list[Period]:
    """Return the `observations` during `seat` in order or, if there is none and `should_use_nearest`, the nearest."""
    matches = sorted(period for period in observations if period.first <= seat.last and seat.first <= period.last)
    if matches or not should_use_nearest:
        return matches
    return sorted(observations, key=lambda period: max(period.first - seat.last, seat.first - period.last))[:1]


def _extend_observations(
    observations: list[Period], seat: Period, likely_change_dates: Iterable[datetime.date]
) -> Iterator[Period]:
    """Cover `seat` with `observations`. A value changes on one of `likely_change_dates`, or else halfway."""
    first, change_dates = seat.first, sorted(likely_change_dates)
    for earlier, later in pairwise(observations):
        if earlier.value != later.value:
            midpoint = later.first - max(later.first - earlier.last, ONE_DAY) // 2
            change_date = next((date for date in change_dates if earlier.last < date <= later.first), midpoint)
            if first < change_date:
                yield Period(first, change_date - ONE_DAY, earlier.value)
                first = change_date
    if observations:
        yield Period(first, seat.last, observations[-1].value)


def _format_periods(periods: Iterable[Period]) -> str:
    merged: list[Period] = []
    for period in periods:
        if merged and merged[-1].value == period.value and period.first <= merged[-1].last + ONE_DAY:
            merged[-1] = merged[-1]._replace(last=max(merged[-1].last, period.last))
        else:
            merged.append(period)
    return "|".join(f"{value} {first}/{last}" for first, last, value in merged)
