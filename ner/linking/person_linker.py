"""The passes that link people: first by full name, then by family name or given name."""

import re
from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Literal

from ner.dictionary.entries import is_registry_id
from ner.kb.members import Member, find_member
from ner.kb.records import RegistryPerson
from ner.languages import Language
from ner.linking import person_names
from ner.linking.alias_index import select_unique_entity
from ner.linking.context import LinkContext
from ner.linking.member_index import find_members_by_full_name, find_seated_members
from ner.linking.patterns import get_patterns
from ner.linking.person_names import NameIndex, PersonReference, build_person_entity, compute_blocking_key
from ner.linking.person_registry import PersonRegistry
from ner.records import MEMBER_PREFIX, PERSON_PREFIX, Entity, Mention
from ner.text.normalization import normalize_name

# The number of characters before a mention that are searched for an apposition.
_APPOSITION_WINDOW = 70


def link_full_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Link each person's full name to a speaker, a member or a registry person, or else give it a `name:` id."""
    resolve_name = partial(_resolve_full_name, synthetic_people=NameIndex[Entity](), context=context)
    mentions = _merge_inverted_names(mentions, context)
    return [mention.with_entity(resolve_name(mention)) if mention.type == "PER" else mention for mention in mentions]


def link_partial_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Link each family name or given name, using the full names in the text, then the debate, then the sitting."""
    language = context.language
    names = {
        index: _strip_title(mention.text, language) for index, mention in enumerate(mentions) if mention.type == "PER"
    }
    # "Van Rompuy" has the form of a full name, but "Herman Van Rompuy" takes precedence over its `name:` id.
    pending_indices = [index for index in names if not is_registry_id(mentions[index].entity_id)]
    if not pending_indices:
        return mentions
    family_names, given_names, results = NameIndex[Entity](), NameIndex[Entity](), list(mentions)
    for name, entity in {(name, mentions[index].entity) for index, name in names.items() if mentions[index].entity_id}:
        name = " ".join(reversed(name.split(", ", 1)))
        family_names.add_names(person_names.list_family_names(name), entity)
        given_names.add_names(name.split()[:1], entity)
    for index in pending_indices:
        mention, name = mentions[index], names[index]
        matches = family_names.find_by_name(name, language)
        match = _select_unique_person(matches) if matches else _resolve_family_name(mention, name, context)
        is_unmatched = not (match or matches or mention.entity_id)
        # A name after a title is a family name. In Hungarian, that is the first word of a full name.
        if is_unmatched and (language.family_name_first or not context.has_title(mention)):
            match = _select_unique_person(given_names.find_by_name(name, language))
        if match:
            results[index] = mention.with_entity(match)
    return results


def compute_mention_lookup_key(name: str, language: str) -> str:
    """Return the blocking key under which the mention `name` in `language` is looked up among the members."""
    return compute_blocking_key(_strip_title(name, Language.from_code(language)))


def build_speaker_entity(person_id: str, name: str, person_registry: PersonRegistry) -> Entity:
    """Return the speaker's entity from `person_registry` or the members, or else one with `person_id` and `name`."""
    person = person_registry.find_speaker(person_id, name) or find_member(person_id, name)
    return person.entity if person else build_person_entity(person_id, name)


def _merge_inverted_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Merge a family name, a comma and a given name into one mention, if a listed person has that name."""
    results = list[Mention]()
    for mention in mentions:
        previous = results[-1] if results else mention
        if mention.type == previous.type == "PER" and context.text[previous.end : mention.start] == ", ":
            name = f"{mention.text} {previous.text}"
            entity = _resolve_full_name(Mention(0, 0, name, "PER", 1, ""), NameIndex[Entity](), context)
            if is_registry_id(entity.entity_id) and _is_inverted_name(previous.text, mention.text, str(entity.name)):
                text = context.text[previous.start : mention.end]
                results[-1] = previous._replace(end=mention.end, text=text).with_entity(entity)
                continue
        results.append(mention)
    return results


def _is_inverted_name(family_name: str, given_name: str, full_name: str) -> bool:
    """In a list such as "Merkel, Angela Merkel", or in the natural order, the words do not add up to `full_name`."""
    words, given_words = person_names.split_name(full_name), person_names.split_name(given_name)
    return words[: len(given_words)] == given_words and len(given_words) + len(family_name.split()) <= len(words)


def _resolve_full_name(mention: Mention, synthetic_people: NameIndex[Entity], context: LinkContext) -> Entity:
    """Return an entity without an id if `mention` is a partial or ambiguous name. Extends `synthetic_people`."""
    language, registry = context.language, context.person_registry
    if mention.entity_id:
        # An office-holder from a Wikidata dictionary may also be in the registry, under another id.
        person = registry.find_by_id(mention.entity_id) if mention.wikidata_id else None
        return person.entity if person else mention.entity
    name = _strip_title(mention.text, language)
    if not person_names.is_full_name(name):
        return Entity(None, name)
    person, attendees = registry.find_by_full_name(name, language), _find_attendees(name, context)
    # The two words after "Mr" may both belong to the family name.
    is_after_honorific = not person and context.has_prefix(mention, context.patterns.member_title)
    if is_after_honorific and (attendees or registry.find_by_name(name, language)):
        return Entity(None, name)
    # Charles de Gaulle is the president, although his grandson is a bundled member.
    if person and not _find_input_attendees(name, context):
        return person.entity
    if attendees:
        return _select_unique_speaker(attendees, context) or Entity(None, name)
    if members := _find_former_members(name, context):
        return _select_unique_person(member.entity for member in members) or Entity(None, name)
    # A person outside all lists keeps the spelling of the first mention in the text.
    matches = synthetic_people.find_by_name(name, language)
    entity = matches[0] if matches else Entity(person_names.build_synthetic_person_id(name, language), name)
    synthetic_people.add_names(person_names.generate_full_name_variants(name), entity)
    return entity


def _resolve_family_name(mention: Mention, name: str, context: LinkContext) -> Entity | None:
    """Return the registry person, speaker or member whom the family name `name` identifies."""
    speech, language, patterns = context.speech, context.language, context.patterns
    has_office_title = context.has_prefix(mention, patterns.office_title)
    if person := context.find_registry_person(name, has_title=has_office_title):
        referent = _compare_with_namesakes(person, mention, name, context, has_office_title=has_office_title)
        if referent != "namesake":
            return person.entity if referent == "registry_person" else None
    if speakers := speech.debate_speakers.find_by_name(name, language):
        guests = [(person_id, alias) for person_id, alias in speakers if not person_id.startswith(MEMBER_PREFIX)]
        return _select_unique_speaker(guests if guests and has_office_title else speakers, context)
    if has_office_title:
        return _select_unique_speaker(speech.sitting_speakers.find_by_name(name, language), context)
    if (attendees := _find_attendees(name, context)) and _has_member_cue(mention, patterns.member_title, context):
        return _select_unique_speaker(attendees, context)
    return None


def _compare_with_namesakes(
    person: RegistryPerson, mention: Mention, name: str, context: LinkContext, *, has_office_title: bool
) -> Literal["registry_person", "namesake", "ambiguous"]:
    """Decide whether `mention` denotes `person`, or a speaker or member with the same family name `name`."""
    registry, patterns = context.person_registry, context.patterns
    speakers = context.speech.debate_speakers.find_by_name(name, context.language)
    namesake_ids = [person_id for person_id, alias in speakers if registry.find_speaker(person_id, alias) != person]
    is_prominent, is_in_office = person.has_rare_surname, person.is_in_office(context.speech.date)
    is_colleague = _has_member_cue(mention, patterns.colleague_title, context)
    # An incumbent is named far more often than a namesake who is known only to have a seat.
    find_attendees = _find_input_attendees if is_in_office and not is_colleague else _find_attendees
    if not namesake_ids and not _has_namesake(person, name, find_attendees(name, context), registry):
        return "registry_person"
    if has_office_title or (is_prominent and context.has_prefix(mention, patterns.apposition, _APPOSITION_WINDOW)):
        has_guest_namesake = any(speaker_id.startswith(PERSON_PREFIX) for speaker_id in namesake_ids)
        return "registry_person" if (is_prominent or is_in_office) and not has_guest_namesake else "namesake"
    if namesake_ids or is_colleague:
        return "namesake"
    # Without `namesake_ids`, each of `speakers` is `person`.
    if speakers or (is_prominent and (is_in_office or not context.has_prefix(mention, patterns.member_title))):
        return "registry_person"
    return "ambiguous"


def _has_namesake(
    person: RegistryPerson, name: str, attendees: list[PersonReference], registry: PersonRegistry
) -> bool:
    # Outside the debate, only a match with the last word of a name counts as a namesake.
    return any(
        compute_blocking_key(attendee_name) == compute_blocking_key(name)
        and registry.find_speaker(attendee_id, attendee_name) != person
        for attendee_id, attendee_name in attendees
    )


def _find_attendees(name: str, context: LinkContext) -> list[PersonReference]:
    """Return the speakers of the sitting and the current members who match `name`."""
    speech = context.speech
    members = find_seated_members(name, context.language, speech.date) if speech.date and not speech.is_national else ()
    return _find_input_attendees(name, context) + [(member.id, member.name) for member in members]


def _find_input_attendees(name: str, context: LinkContext) -> list[PersonReference]:
    speech, language = context.speech, context.language
    return speech.sitting_speakers.find_by_name(name, language) + speech.current_members.find_by_name(name, language)


def _find_former_members(name: str, context: LinkContext) -> list[Member]:
    """Return the members of any term with the full `name`. A national parliament has too many of their namesakes."""
    speech = context.speech
    return [] if speech.is_national else find_members_by_full_name(name, context.language, speech.date)


def _select_unique_person(entities: Iterable[Entity]) -> Entity | None:
    # Sorting makes the choice among several spellings of one id deterministic.
    return select_unique_entity(sorted(set(entities), key=str))


def _select_unique_speaker(speakers: list[PersonReference], context: LinkContext) -> Entity | None:
    return _select_unique_person(build_speaker_entity(*speaker, context.person_registry) for speaker in speakers)


def _has_member_cue(mention: Mention, title_pattern: re.Pattern[str], context: LinkContext) -> bool:
    """Return True if `title_pattern` precedes `mention`, or a suffix follows it, as in "the Prodi report"."""
    suffix = context.patterns.member_suffix.match(context.text, mention.end)
    return bool(suffix) or context.has_prefix(mention, title_pattern)


@lru_cache(100_000)
def _strip_title(name: str, language: Language) -> str:
    """Return `name` normalised, without a leading title or a possessive ending that the tagger included."""
    title = get_patterns(language).leading_title.match(name)
    return normalize_name(name[title.end() :] if title else name, language)
