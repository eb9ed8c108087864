"""Convert fetched records to dictionary entries that extend the bundled data, and never change its ids or names."""

import datetime
import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache

from ner import kb
from ner.annotation.annotator import Annotator
from ner.annotation.config import AnnotatorConfig
from ner.dictionary.entries import Entry, is_registry_id
from ner.dictionary.kb_refresh import ACTS_PART, MEMBERS_PART
from ner.io.tables import Row
from ner.kb.celex import parse_celex_number
from ner.kb.loading import REGISTRY_PERSON_SUBTYPE, parse_offices
from ner.kb.members import load_members
from ner.linking.context import SpeakerContext
from ner.linking.person_registry import get_person_registry
from ner.records import MEMBER_SUBTYPE, SEAT_TITLE, Body, Entity, Membership, Person, Span
from ner.sources import open_data, open_data_rows
from ner.speeches.memberships import intersect_memberships
from ner.text.normalization import compute_folded_slug
from ner.text.tokens import tokenize_texts

log = logging.getLogger(__name__)

_ID_PREFIXES_BY_KIND = {"group": "group", "committee": "committee", "party": "organisation"}
# A longer name is an official title, which the rules for citations find.
_MAX_TITLE_WORDS = 8
# A single word is a short title if it is a compound, such as "Datenverordnung". An acronym is too ambiguous.
_MIN_COMPOUND_LENGTH = 12
_ACT_NUMBER_PATTERN = re.compile(r"\d/\d")


def build_member_entries(people: Iterable[Person], wikidata_ids: Mapping[str | None, str | None]) -> Iterator[Entry]:
    """Yield an entry for each of `people` who is not bundled, has other seats, or has gained one of `wikidata_ids`."""
    interval = [Membership.from_dates(kb.get_data_date(), datetime.date.today(), None)]

    def list_recent_dates(seats: Iterable[Membership]) -> set[tuple[str, str]]:
        return {(seat.first, seat.last) for seat in intersect_memberships(seats, interval)}

    for person in people:
        member, seats = (
            load_members().get(person.person_id),
            [seat for seat in person.memberships if seat.kind == "seat"],
        )
        wikidata_id = (member and member.wikidata_id) or wikidata_ids.get(person.person_id)
        has_same_seats = member and list_recent_dates(member.list_seats()) == list_recent_dates(seats)
        if member and has_same_seats and member.entity.wikidata_id == wikidata_id:
            continue
        name = member.name if member else str(person.name)
        offices = "|".join(f"{SEAT_TITLE} {seat.first}/{'' if seat.last > '9999' else seat.last}" for seat in seats)
        # An entry without a type is not searched for, so a namesake or a bundled alias keeps its link.
        type_ = "PER" if _find_linked_entity(name, "PER").entity_id in (None, person.person_id) else None
        yield Entry(name, type_, MEMBERS_PART, MEMBER_SUBTYPE, person.person_id, name, wikidata_id, offices)


def build_body_entries(rows: Iterable[open_data_rows.Row], people: Sequence[Person]) -> Iterator[Entry]:
    """Yield the names of the groups, committees and parties of `people` in `rows` that are newer than the bundle."""
    countries = {entry.body: person.country for person in people for entry in person.memberships}
    for row in rows:
        is_new = str(row.get("temporal", {}).get("startDate", "")) >= str(kb.get_data_date())
        for _, kind, body_name in open_data.parse_valid_rows([row], Body) if is_new else ():
            labels = [*row.get("prefLabel", {}).items(), *row.get("altLabel", {}).items()]
            name = open_data_rows.get_english_label(row.get("prefLabel")) or body_name
            entity_id = f"{_ID_PREFIXES_BY_KIND[kind]}:{compute_folded_slug(name)}"
            if kind == "party":
                entity_id += f"-{countries.get(body_name) or ''}".lower().rstrip("-")
            else:
                labels.append(("en", f"{body_name} {kind.title()}"))
            record = kb.load_entities().get(entity_id)
            entity = record.entity if record else _find_linked_entity(name, "ORG")
            # A new party may have the name of a party in another country.
            if not entity.entity_id or (kind == "party" and not record):
                entity = Entity(entity_id, name, kind)
            # A single word, such as "Independent" or "Together", is mostly an ordinary word.
            yield from _build_entries(entity, "ORG", MEMBERS_PART, (label for label in labels if " " in label[1]))


def build_office_holder_entries(entries: Iterable[Entry], members: Iterable[Entry]) -> Iterator[Entry]:
    """Select the recent office-holders in `entries`, with the ids that they have in the bundle or in `members`."""
    registry, min_date = get_person_registry(), str(kb.get_data_date().year - 1)
    member_entities = [member.entity for member in load_members().values()]
    member_entities += (Entity(entry.entity_id, entry.name, entry.subtype, entry.wikidata_id) for entry in members)
    entities_by_key = {
        key: entity for entity in member_entities for key in (entity.entity_id, entity.wikidata_id) if key
    }
    new_members_by_name = {entity.name: entity for entity in member_entities if entity.entity_id not in load_members()}
    for entry in entries:
        if entry.name != entry.entity_name or all(
            office.last < min_date for office in parse_offices(entry.offices or "")
        ):
            continue
        person = registry.find_by_id(entry.wikidata_id) or registry.find_by_id(entry.entity_id)
        entity = person.entity if person else entities_by_key.get(str(entry.wikidata_id))
        entity = entity or entities_by_key.get(str(entry.entity_id))
        if not entity:
            entity = new_members_by_name.get(entry.name) or _find_linked_entity(entry.name, "PER")
            if entity.wikidata_id or (
                entity.entity_id and entity.subtype not in (MEMBER_SUBTYPE, REGISTRY_PERSON_SUBTYPE)
            ):
                log.info("%s (%s) is left out, as that name denotes %s.", entry.name, entry.wikidata_id, entity[0])
                continue
        if entity.entity_id:
            # The entry adds only dates and the Wikidata id. Without a type, it is not searched for.
            yield entry._replace(type=None, entity_id=entity.entity_id, entity_name=entity.name)
        else:
            yield entry if " " in entry.name else entry._replace(type=None)


def build_act_entries(rows: Iterable[Row]) -> Iterator[Entry]:
    """Yield the short titles and the CELEX number of each act in `rows`, the result of `fetch_act_rows`."""
    titles_by_act, celex_numbers_by_title = defaultdict(list), defaultdict(set)
    # The first title of an act is its name: an English one if there is any, and a label before an alias.
    for row in sorted(rows, key=lambda row: (row["language"] != "en", row["title"] != row["label"], row["title"])):
        title, word_count = row["title"], len(row["title"].split())
        is_short = word_count <= _MAX_TITLE_WORDS and not _ACT_NUMBER_PATTERN.search(title)
        if is_short and (word_count > 1 or (len(title) >= _MIN_COMPOUND_LENGTH and not title.isupper())):
            titles_by_act[row["celex"], open_data_rows.get_last_segment(row["act"])].append((row["language"], title))
            celex_numbers_by_title[title].add(row["celex"])
    for (celex_number, wikidata_id), titles in titles_by_act.items():
        titles = [(language, title) for language, title in titles if len(celex_numbers_by_title[title]) == 1]
        if not titles or not (act_id := parse_celex_number(celex_number)):
            continue
        language, name = titles[0]
        # The id of a citation is the act's id, unless the bundle has the act, or has its name from the proposal.
        entity = kb.add_registry_attributes(Entity(act_id, name, "legislation", wikidata_id))
        proposal = kb.load_entities().get(str(_find_linked_entity(name, "MISC", language).entity_id))
        is_proposal = proposal and proposal.entity.subtype == "legislation" and not proposal.celex_number
        if proposal and is_proposal and entity.entity_id == act_id:
            entity = proposal.entity._replace(wikidata_id=proposal.entity.wikidata_id or wikidata_id)
        yield from _build_entries(entity, "MISC", ACTS_PART, titles)
        yield _build_entry(celex_number, "MISC", ACTS_PART, entity)


def _build_entries(entity: Entity, type_: str, part: str, labels: Iterable[tuple[str, str]]) -> Iterator[Entry]:
    """Yield the names in `labels`, pairs of a language code and a name, that the bundled data does not link."""
    languages_by_name = defaultdict(set)
    for language, name in labels:
        languages_by_name[" ".join(name.split())].add(language)
    for name, languages in languages_by_name.items():
        if not any(_find_linked_entity(name, type_, language).entity_id for language in {"en", *languages}):
            yield _build_entry(name, type_, part, entity)


def _build_entry(name: str, type_: str, part: str, entity: Entity) -> Entry:
    return Entry(name, type_, part, entity.subtype, entity.entity_id, entity.name, entity.wikidata_id)


def _find_linked_entity(name: str, type_: str, language: str = "en") -> Entity:
    """Return the listed entity that the bundled data gives to the whole of `name` today, or else an empty one."""
    annotator, tokens = _get_annotator(), tokenize_texts([name])
    language = language if annotator.select_model(language) else "en"
    spans, labels = [[Span(0, len(name), type_)]], annotator.find_labels(tokens, language)
    [mentions] = annotator.build_mentions(tokens, language, spans, labels, [SpeakerContext(date=datetime.date.today())])
    entities = (mention.entity for mention in mentions if mention.text == name and is_registry_id(mention.entity_id))
    return next(entities, Entity())


@cache
def _get_annotator() -> Annotator:
    return AnnotatorConfig().build_annotator()
