"""The speaker columns of the `speeches` table."""

import datetime
from collections.abc import Iterable
from typing import Any

from ner.io.tables import normalize_column_name
from ner.kb.members import MEMBERS_DATE, find_member
from ner.kb.parliaments import get_country_code
from ner.records import ATTRIBUTE_PREFIX, MEMBER_PREFIX, SPEAKER_PREFIX, Membership, Person, Source, Speech
from ner.speeches import proceedings
from ner.speeches.attributes import list_body_keys
from ner.speeches.gender import GENDER_COLUMNS, normalize_gender
from ner.speeches.groups import Group, find_group, resolve_group
from ner.speeches.memberships import PRINTED_GROUP_KIND, find_body_on_date, has_seat_on_date, list_memberships_on_date
from ner.speeches.national import get_parliament_name, is_chair_title
from ner.speeches.offices import find_union_role, find_visitor_role
from ner.speeches.proceedings import Captions
from ner.speeches.roster import Roster, get_lookup_keys
from ner.text.normalization import compute_folded_slug

_NON_MEMBER_ROLES = ("commission", "council", "guest")
# These sources print a member's group, except for rapporteurs, authors and the chair.
_GROUP_PRINTING_SOURCES = (Source.VERBATIM, Source.OPEN_DATA, Source.EUROPARL)


def build_speaker_columns(
    person: Person, date: datetime.date | None, *, speaker_id: str | None, role: str, group: Group | None
) -> dict[str, Any]:
    """Return `speaker_id`, `role`, `group`, and the name and attributes of `person` on `date`, by column name."""
    memberships = list_memberships_on_date(person, date)
    bodies = {entry.kind: entry.body for entry in memberships}
    # A Commissioner who once was a member does not speak for that country.
    is_former_member = role == "unknown" and any(entry.kind == "seat" for entry in person.memberships)
    default_country = None if is_former_member or role in _NON_MEMBER_ROLES else person.country
    return {
        "speaker_id": speaker_id,
        "speaker_name": person.name,
        "speaker_role": role,
        "speaker_group": group.acronym if group else None,
        "group_family": group.family if group else None,
        "speaker_party": bodies.get("party"),
        "speaker_country": bodies.get("seat") or default_country,
        "speaker_gender": person.gender,
        "speaker_committees": sorted({entry.body for entry in memberships if entry.kind == "committee"}) or None,
        "speaker_attributes": _collect_attributes(memberships),
    }


def find_group_on_date(person: Person, date: datetime.date | None) -> Group | None:
    """Return the group of `person` on `date`: from a membership, else as printed on the nearest date."""
    name = find_body_on_date(person, date, "group") or find_body_on_date(person, date, PRINTED_GROUP_KIND)
    return resolve_group(name) if name else None


def resolve_speakers(
    speech: Speech, captions: Captions, roster: Roster, *, has_heading: bool, parliament: str | None
) -> dict[str, object]:
    """Return the speaker and author columns of `speech`, from `roster`. `parliament` is None for the European one."""
    date, role = speech.date, speech.role
    if parliament:
        # The captions of the European Parliament, such as "Council" and "on behalf of the Green Group", do not apply.
        role, captions = role or ("chair" if any(map(is_chair_title, captions)) else None), ()
    stated_role = role or proceedings.classify_role(captions, is_member=True, has_heading=has_heading)
    can_be_member = stated_role not in _NON_MEMBER_ROLES
    is_plenary = speech.source != Source.USER_TABLE or bool(speech.number or find_group(speech.speaker_group or ""))
    authors = [
        roster.find_national_speaker(speaker, date)
        if parliament
        else roster.find_person(speaker, date, can_be_member=can_be_member, is_plenary=is_plenary)
        for speaker in speech.speakers
    ]
    person = authors[0] if authors else Person("", None)
    group = _find_national_group(speech, person) if parliament else _find_speaker_group(speech, captions, person)
    # Former members keep their ids. A missing seat counts if the speaker has a heading, or if all seats are known.
    has_known_seats = date is not None and date <= MEMBERS_DATE and find_member(person.person_id, person.name)
    is_former_member = (has_heading or has_known_seats) and date is not None and not has_seat_on_date(person, date)
    is_member = bool(group) or (person.person_id.startswith(MEMBER_PREFIX) and not is_former_member)
    role = role or proceedings.classify_role(captions, is_member=is_member, has_heading=has_heading)
    if speech.source == Source.USER_TABLE and not (parliament or speech.role) and role in ("member", "unknown"):
        role = _find_office_role(speech, person, roster) or role
    is_office_holder = role in _NON_MEMBER_ROLES
    author_ids = [roster.get_person_id(author, date, is_office_holder=is_office_holder) for author in authors]
    lookup_keys = [key for speaker in speech.speakers for key in get_lookup_keys(speaker)]
    if speech.source in _GROUP_PRINTING_SOURCES and not speech.speaker_group:
        lookup_keys.append(f"{PRINTED_GROUP_KIND}:{person.person_id}")
    speaker_id, group = next(iter(author_ids), None), None if is_office_holder else group
    columns = build_speaker_columns(person, date, speaker_id=speaker_id, role=role, group=group)
    party = speech.speaker_party or columns["speaker_party"]
    country = speech.speaker_country or get_country_code(parliament) or columns["speaker_country"]
    # The registry may have an office-holder under another id than the source does.
    attribute_keys = [
        *list_body_keys(country, group, party),
        *(key for key in author_ids[:1] if key != person.person_id),
    ]
    entries = [*map(roster.get_entry, attribute_keys), person]
    genders = (_get_stated_gender(speech), *(entry.gender for entry in reversed(entries) if entry))
    memberships = (item for entry in entries if entry for item in list_memberships_on_date(entry, date))
    return {
        **columns,
        "speaker_party": party,
        "speaker_country": country,
        "speaker_gender": next(filter(None, genders), None),
        "speaker_attributes": _collect_attributes(memberships),
        "author_ids": author_ids,
        "author_names": [author.name for author in authors],
        "speaker_keys": list(dict.fromkeys(lookup_keys + attribute_keys)),
    }


def _find_national_group(speech: Speech, person: Person) -> Group | None:
    """A national group may have the name or the acronym of a European one."""
    name = find_body_on_date(person, speech.date, "group") or speech.speaker_group
    return Group(name, name) if name else None


def _find_office_role(speech: Speech, person: Person, roster: Roster) -> str | None:
    """Return the role that an office gives `person` on the date of `speech`, unless they have a seat on that date."""
    if not speech.date or not person.name or has_seat_on_date(person, speech.date):
        return None
    has_official_id = not person.person_id.startswith(SPEAKER_PREFIX) and speech.speakers[0].speaker_id
    if not has_official_id:
        person = Person(SPEAKER_PREFIX + compute_folded_slug(person.name), person.name)
    person_id = roster.get_person_id(person, speech.date, is_office_holder=False)
    # A table that names no parliament may be national, where a minister or a future Commissioner speaks for a party.
    is_plenary = bool(speech.number or has_official_id or get_parliament_name(speech))
    has_affiliation = bool(speech.speaker_party or speech.speaker_group)
    may_be_national = has_affiliation and not is_plenary and not find_group(speech.speaker_group or "")
    role = find_union_role(person_id, speech.date, should_skip_boundary_years=may_be_national)
    if not role and is_plenary and not speech.speaker_group:
        return find_visitor_role(person_id, speech.date, speech.speaker_country)
    return role


def _find_speaker_group(speech: Speech, captions: Captions, person: Person) -> Group | None:
    """Precedence: the group in `speech`, in `captions`, in a membership, then as printed on the nearest date."""
    if speech.speaker_group:
        return resolve_group(speech.speaker_group)
    if caption_group := proceedings.extract_group(captions):
        return caption_group
    if speech.source in _GROUP_PRINTING_SOURCES:
        return find_group_on_date(person, speech.date)
    member_group = find_body_on_date(person, speech.date, "group")
    return resolve_group(member_group) if member_group else None


def _collect_attributes(memberships: Iterable[Membership]) -> list[tuple[str, str]] | None:
    """Return the headers and values of the attributes in `memberships`. A later one takes precedence."""
    values = {str(item.kind): item.body for item in memberships if str(item.kind).startswith(ATTRIBUTE_PREFIX)}
    return sorted((kind.removeprefix(ATTRIBUTE_PREFIX), value) for kind, value in values.items()) or None


def _get_stated_gender(speech: Speech) -> str | None:
    cells = {normalize_column_name(header): cell for header, cell in speech.other_columns}
    return normalize_gender(next(filter(None, map(cells.get, GENDER_COLUMNS)), None))
