"""Resolve a speaker who is in the registry to the entity id of that person's mentions."""

import datetime

from xxhash import xxh3_64_hexdigest

from ner.kb.loading import LEADERS_FILE, PEOPLE_FILE
from ner.kb.members import MEMBERS_FILE, PARTY_ALIASES_FILE
from ner.languages import ENGLISH
from ner.linking.person_registry import get_person_registry
from ner.records import MEMBER_PREFIX, PERSON_PREFIX, SPEAKER_PREFIX, Person
from ner.text.normalization import compute_folded_slug


def resolve_speaker_id(person: Person, date: datetime.date | None, is_office_holder: bool) -> str:
    """Return the registry id of the speaker `person` on `date`, or else `person.person_id`.

    An id from the user's table is never replaced, because the user's other tables may refer to it.
    """
    registry, name, match = get_person_registry(), person.name, None
    if name and person.person_id.startswith((MEMBER_PREFIX, PERSON_PREFIX)):
        match = registry.find_speaker(person.person_id, name)
    elif name and person.person_id == SPEAKER_PREFIX + compute_folded_slug(name):
        if namesake := registry.find_speaker(person.person_id, name):
            match = namesake if namesake.is_linkable_by_surname(date, has_title=True) else None
        elif is_office_holder:
            # Older reports print only the family name before "Member of the Commission".
            namesake = registry.find_by_last_name(name, ENGLISH, date, has_title=True)
            match = namesake if namesake and namesake.is_in_office(date) else None
    return str(match.entity.entity_id) if match else person.person_id


def compute_person_registry_version() -> str:
    """Return a hash of the bundled people, on which the speakers' ids and attributes depend."""
    paths = PEOPLE_FILE, LEADERS_FILE, MEMBERS_FILE, PARTY_ALIASES_FILE
    return xxh3_64_hexdigest(b"".join(path.read_bytes() for path in paths))[:12]
