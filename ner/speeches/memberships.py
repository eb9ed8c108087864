"""Query and combine dated memberships."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from ner.records import ATTRIBUTE_PREFIX, Membership, Person

# The kinds that are inferred from the groups printed in reports. The kind "group" takes precedence over the first,
# which implies no seat. With a colon, it also prefixes the lookup key of a person whose printed group is used.
PRINTED_GROUP_KIND, PRINTED_SEAT_KIND = "printed group", "printed seat"
ALL_DATES = Membership.from_dates(None, None, None)


def implies_seat(membership: Membership) -> bool:
    return membership.kind != PRINTED_GROUP_KIND and not str(membership.kind).startswith(ATTRIBUTE_PREFIX)


def list_memberships_on_date(person: Person, date: datetime.date | None) -> list[Membership]:
    """Return the memberships of `person` on `date`, the latest last. Without a date, return the undated ones."""
    first, last = (date.isoformat(),) * 2 if date else ALL_DATES[:2]
    return sorted([entry for entry in person.memberships if entry.first <= first and last <= entry.last])


def has_seat_on_date(person: Person, date: datetime.date | None) -> bool:
    day = str(date)
    return any(entry.first <= day <= entry.last and implies_seat(entry) for entry in person.memberships)


def find_body_on_date(person: Person, date: datetime.date | None, kind: str) -> str | None:
    """Return the body of the latest membership of `kind` that `person` has on `date`."""
    return {entry.kind: entry.body for entry in list_memberships_on_date(person, date)}.get(kind)


def intersect_memberships(entries: Iterable[Membership], periods: Sequence[Membership]) -> Iterator[Membership]:
    """Yield the parts of `entries` that lie within `periods`."""
    for entry in entries:
        for period in periods:
            if (first := max(entry.first, period.first)) <= (last := min(entry.last, period.last)):
                yield entry._replace(first=first, last=last)


def overlay_memberships(*layers: Iterable[Membership]) -> tuple[Membership, ...]:
    """Combine `layers`. An entry keeps only the dates on which no earlier layer has an entry of its kind."""
    entries_by_kind = defaultdict[str | None, list[Membership]](list)
    for layer in layers:
        for part in [part for entry in layer for part in _subtract_periods(entry, entries_by_kind[entry.kind])]:
            entries_by_kind[part.kind].append(part)
    return tuple(sorted({entry for entries in entries_by_kind.values() for entry in entries}))


def _subtract_periods(entry: Membership, periods: list[Membership]) -> Iterator[Membership]:
    for period in sorted(periods):
        if period.first <= entry.last and entry.first <= period.last:
            if entry.first < period.first:
                yield entry._replace(last=_add_days(period.first, -1))
            if entry.last <= period.last:
                return
            entry = entry._replace(first=_add_days(period.last, 1))
    yield entry


def _add_days(iso_date: str, day_count: int) -> str:
    try:
        return str(datetime.date.fromisoformat(iso_date) + datetime.timedelta(day_count))
    except ValueError, OverflowError:
        # A partial date sorts between two days, so it bounds the period on either side.
        return iso_date
