"""Complete the people of the input with the bundled ones."""

from collections.abc import Iterable
from functools import cache

from ner.kb.loading import get_data_date, load_leaders, load_registry_people
from ner.kb.members import find_member, load_members
from ner.records import Membership, Person
from ner.speeches.memberships import PRINTED_GROUP_KIND, intersect_memberships, overlay_memberships
from ner.text.normalization import compute_folded_slug

# Precedes the slug of a member's full name in `Person.aliases`.
NAME_KEY_PREFIX = "name:"


@cache
def load_bundled_people() -> dict[str, Person]:
    """Return the bundled members and other people by id."""
    entities = ((record.entity, record.gender) for record in (*load_registry_people(), *load_leaders()))
    people = [Person(str(entity.entity_id), entity.name, gender=gender) for entity, gender in entities]
    for member in load_members().values():
        aliases = sorted(NAME_KEY_PREFIX + compute_folded_slug(name) for name in member.list_names())
        people.append(member.to_person()._replace(aliases=tuple(aliases)))
    return {person.person_id: person._replace(is_bundled_only=True) for person in people}


def add_bundled_people(people: Iterable[Person]) -> list[Person]:
    """Return all bundled people and `people`, whose data takes precedence on the dates that it covers."""
    bundled_people = load_bundled_people()
    people_by_id = dict(bundled_people)
    for person in people:
        bundled = None if has_foreign_number(person.person_id, person.name) else bundled_people.get(person.person_id)
        people_by_id[person.person_id] = _merge_person(person, bundled or Person("", None))
    return list(people_by_id.values())


def has_foreign_number(person_id: str, name: str | None) -> bool:
    """Return whether the bundled member with `person_id` is another person than `name`."""
    return person_id in load_members() and not find_member(person_id, name)


def set_country(person: Person, country: str | None) -> Person:
    """Set `country` for all seats of `person`, unless it is already one of the countries that elected them."""
    if not country or any(entry.kind == "seat" and entry.body == country for entry in person.memberships):
        return person
    memberships = (entry._replace(body=country) if entry.kind == "seat" else entry for entry in person.memberships)
    return person._replace(country=country, memberships=tuple(memberships))


def _merge_person(person: Person, bundled: Person) -> Person:
    bundled = set_country(bundled, person.country)
    country, fallback = person.country or bundled.country, list(bundled.memberships)
    seats = [entry for entry in person.memberships if entry.kind == "seat"]
    if (last_day := max((seat.last for seat in seats), default="")) >= str(get_data_date()):
        # The input is newer than the bundled data, which assumes that a seat lasts until the end of the term.
        fallback = list(intersect_memberships(fallback, [Membership("0", last_day, None, "")]))
    printed_groups = (entry._replace(kind="group") for entry in person.memberships if entry.kind == PRINTED_GROUP_KIND)
    memberships = overlay_memberships(
        (entry for entry in person.memberships if entry.body or entry.kind != "seat"),
        intersect_memberships(printed_groups, [entry for entry in fallback if entry.kind == "seat"]),
        fallback,
        (seat._replace(body=country or "") for seat in seats if not seat.body),
    )
    aliases = tuple(sorted({*person.aliases, *bundled.aliases}))
    gender = person.gender or bundled.gender
    return Person(person.person_id, person.name or bundled.name, country, memberships, aliases, gender=gender)
