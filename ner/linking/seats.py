"""Set the subtype `mep` from the date of a mention."""

import datetime
from collections.abc import Iterable, Mapping, Sequence

from ner.kb.loading import REGISTRY_PERSON_SUBTYPE
from ner.kb.members import MEMBERS_DATE, find_member
from ner.kb.records import includes_date
from ner.linking.context import LinkContext
from ner.linking.person_registry import PersonRegistry
from ner.records import MEMBER_PREFIX, MEMBER_SUBTYPE, Entity, Membership, Mention, Person
from ner.speeches.memberships import PRINTED_SEAT_KIND, implies_seat
from ner.speeches.proceedings import get_term_date_range

# The periods of each person's seats, by id. A missing id means that no source has dates for that person.
Seats = Mapping[str, Sequence[Membership]]


def update_member_subtype(mention: Mention, context: LinkContext) -> Mention:
    """Set the subtype of `mention` from the seats in the registry and in the user's dictionaries."""
    registry, date = context.person_registry, context.speech.date
    return mention.with_entity(apply_member_subtype(mention.entity, date, registry, registry.dictionary_seats))


def apply_member_subtype(entity: Entity, date: datetime.date | None, registry: PersonRegistry, seats: Seats) -> Entity:
    """Return `entity` as a member if it holds a seat on `date`, and otherwise as a public figure.

    `seats` extend the bundled seats up to `MEMBERS_DATE`, and replace them after it. The result does not depend on
    which of these two subtypes `entity` has. Any other subtype is kept.
    """
    entity_id = entity.entity_id or ""
    if not entity_id.startswith(MEMBER_PREFIX) or entity.subtype not in (MEMBER_SUBTYPE, REGISTRY_PERSON_SUBTYPE):
        return entity
    periods = seats.get(entity_id)
    person = registry.find_by_id(entity_id)
    member = find_member(entity_id, None if person else entity.name)
    if member and date and (periods is None or date <= MEMBERS_DATE):
        # A list may span the years in which an office-holder had left the Parliament.
        is_member = includes_date(member.list_seats(), date) or (not person and includes_date(periods or (), date))
    elif date and periods is not None:
        is_member = includes_date(periods, date)
    else:
        is_member = person is None
    wikidata_id = entity.wikidata_id or (member.entity.wikidata_id if member else None)
    return entity._replace(subtype=MEMBER_SUBTYPE if is_member else REGISTRY_PERSON_SUBTYPE, wikidata_id=wikidata_id)


def collect_seats(
    people: Iterable[Person], speaker_terms: Mapping[str, Iterable[int]], dictionary_seats: Seats
) -> Seats:
    """Combine the seats of `people` and `dictionary_seats` with `speaker_terms`, the terms of each member who spoke.

    A speech implies a seat for the whole term, unless another period of that member overlaps the term.
    """
    seats = {person_id: list(periods) for person_id, periods in dictionary_seats.items()}
    for person in people:
        for period in person.memberships:
            if implies_seat(period) and period.kind != PRINTED_SEAT_KIND:
                seats.setdefault(person.person_id, []).append(period)
    for person_id, terms in speaker_terms.items():
        periods = seats.setdefault(person_id, [])
        term_periods = (Membership.from_dates(*dates, "seat") for dates in map(get_term_date_range, terms) if dates)
        periods += [term for term in term_periods if not any(_has_overlap(term, period) for period in periods)]
    return seats


def _has_overlap(left: Membership, right: Membership) -> bool:
    # A single shared day does not count, because some sources end a seat on the first day of the next term.
    return left.first < right.last and right.first < left.last
