"""The passes that link a mention by its text: aliases, abbreviations that the text defines, and corrections."""

import re
from collections.abc import Iterable

from ner import kb
from ner.dictionary.abbreviations import ABBREVIATION_DEFINITION_PATTERN, is_abbreviation_of
from ner.dictionary.entries import NAME_PREFIX, build_name_id, get_synthetic_id_prefix, is_registry_id
from ner.dictionary.labelling import Labeller
from ner.kb.celex import compute_celex_number
from ner.kb.records import COARSE_SUBTYPES, PARLIAMENT_ID
from ner.languages import ENGLISH, Language
from ner.linking.alias_index import LinkCandidate
from ner.linking.context import LinkContext, UserEntities, normalize_cached_name
from ner.linking.person_names import build_synthetic_person_id
from ner.records import Entity, Mention
from ner.text.tokens import tokenize_texts

_DETERMINER_WINDOW = 10
_NUMBER_PATTERN = re.compile(r"[^\S\n]\d\d?\b")


def find_user_entities(names: Iterable[str], labeller: Labeller, language: Language) -> UserEntities:
    """Return the entities that `labeller` matches with the whole of one of `names`, ignoring case."""
    if not labeller.name_matchers:
        return {}
    keys = list({normalize_cached_name(name, language).lower() for name in names})
    return {
        (key, type_): label.entity
        for key, labels in zip(keys, labeller.label(tokenize_texts(keys), language), strict=True)
        for label in labels
        if (label.start, label.end) == (0, len(key)) and label.entity.entity_id
        for type_ in label.types
    }


def refine_from_registry(mention: Mention, context: LinkContext) -> Mention:
    """Replace a coarse subtype with the registry's, and the id of an act's number with the id of its short name."""
    if mention.found_by == "citation" and (celex_number := compute_celex_number(mention.entity_id or "")):
        # A refreshed knowledge base has each act's CELEX number as an alias.
        for entity in find_user_entities([celex_number], context.user_labeller, ENGLISH).values():
            if not str(entity.entity_id).startswith(get_synthetic_id_prefix("MISC")):
                mention = mention.with_entity(entity)
    if mention.subtype in COARSE_SUBTYPES and mention.entity_id:
        return mention.with_entity(kb.add_registry_attributes(mention.entity))
    return mention


def link_alias(mention: Mention, context: LinkContext) -> Mention:
    """Link a non-person `mention` that has no id, or else give it a normalised name."""
    if mention.entity_id or mention.type == "PER":
        return mention
    name, patterns = normalize_cached_name(mention.text, context.language), context.patterns
    if mention.type == "ORG" and patterns.house.fullmatch(name) and _is_european_house(mention, context):
        return mention.with_entity(kb.load_entities()[PARLIAMENT_ID].core_entity)
    candidate = _find_candidate(name, mention.type, context)
    if not candidate and name.isupper() and (number := _NUMBER_PATTERN.match(context.text, mention.end)):
        # The tagger often leaves out the number of "COP 27".
        text = context.text[mention.start : number.end()]
        if candidate := _find_candidate(text, mention.type, context):
            return candidate.update_mention(mention._replace(end=number.end(), text=text))
    is_possible_location = not candidate or candidate.entity.subtype in ("city", "region")
    if is_possible_location and (suffix := patterns.agreement_suffix.match(context.text, mention.end)):
        # "Lisbon" in "Lisbon Treaty" denotes the treaty.
        title = name + suffix[0].lower()
        user_entities = find_user_entities([title], context.user_labeller, context.language)
        if agreement := _find_candidate(title, "MISC", context._replace(user_entities=user_entities, has_case=False)):
            return mention.with_entity(agreement.entity)
        if not candidate or candidate.entity.subtype == "city":
            return mention.with_entity(Entity(None, title if mention.type == "LOC" else name, mention.subtype))
    return candidate.update_mention(mention) if candidate else mention.with_entity(Entity(None, name, mention.subtype))


def link_person_alias(mention: Mention, context: LinkContext) -> Mention:
    """Link a person `mention` without a registry id if it is a bundled alias, such as a mistyped company or party."""
    # A single word with a `name:` id is already linked to a full name in the same text.
    if is_registry_id(mention.entity_id) or (mention.entity_id and " " not in mention.text):
        return mention
    name = normalize_cached_name(mention.text, context.language)
    candidate = context.find_bundled_entity(name, "PER", has_case=context.has_case)
    if candidate and (candidate.type == "PER" or not context.has_title(mention)):
        return candidate.update_mention(mention)
    return mention


def link_abbreviations(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Give both names in "Global Fisheries Forum (GFF)" one id in the whole text, overriding any dictionary."""
    if "(" not in context.text:
        return mentions
    links: dict[str, Entity] = {}
    for mention in mentions:
        definition = ABBREVIATION_DEFINITION_PATTERN.match(context.text, mention.end) if " " in mention.text else None
        if definition and is_abbreviation_of(definition[1], mention.text):
            entity_id = mention.entity_id or build_name_id(mention.entity_name or mention.text)
            acronym = definition[1].removesuffix("s")
            links[mention.text] = links[acronym] = links[f"{acronym}s"] = mention.entity._replace(entity_id=entity_id)
    return [mention.with_entity(links[mention.text]) if mention.text in links else mention for mention in mentions]


def apply_corrections(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Relink or drop each of `mentions` for which `context.corrections` has a rule."""
    if not context.corrections.rules_by_name:
        return mentions
    person_ids = {mention.entity_id for mention in mentions if mention.type == "PER" and mention.entity_id}
    results = []
    for mention in mentions:
        name = normalize_cached_name(mention.text, context.language)
        rules = context.corrections.find_rules(name, context.language, context.speech.speech_id, context.speech.date)
        if not rules:
            results.append(mention)
        elif rule := rules[0]:
            results.append(_resolve_correction_target(*rule, mention.type, person_ids, context).update_mention(mention))
    return results


def _is_european_house(mention: Mention, context: LinkContext) -> bool:
    """Return True for "this House" outside a national debate."""
    if context.speech.is_national or not context.has_bundled_aliases:
        return False
    phrase = context.patterns.house_phrase.search(context.text, max(mention.start - _DETERMINER_WINDOW, 0), mention.end)
    return bool(phrase) and not context.patterns.other_house_suffix.match(context.text, mention.end)


def _find_candidate(name: str, type_: str, context: LinkContext) -> LinkCandidate | None:
    """Return the user's entity for `name`, which must have `type_`, or else the bundled entity."""
    candidate = context.find_bundled_entity(name, type_, has_case=context.has_case)
    user_entity = context.user_entities.get((name.lower(), type_))
    # A user's entry with a synthetic id must not separate a bundled name from its other aliases.
    if not user_entity or (candidate and str(user_entity.entity_id).startswith(get_synthetic_id_prefix(type_))):
        return candidate
    return LinkCandidate(user_entity, type_)


def _resolve_correction_target(
    rule_type: str | None, entity: Entity, mention_type: str, person_ids: set[str], context: LinkContext
) -> LinkCandidate:
    """Give a target `entity` with a `name:` id the id that a person mention of that name would get.

    Without a `rule_type`, the target is a person if `mention_type` is PER, or it is in the registry or `person_ids`.
    """
    type_ = rule_type or mention_type
    if rule_type not in (None, "PER") or not str(entity.entity_id).startswith(NAME_PREFIX):
        return LinkCandidate(kb.add_registry_attributes(entity) if entity.subtype in COARSE_SUBTYPES else entity, type_)
    name = str(entity.name)
    if person := context.person_registry.find_by_full_name(name, ENGLISH):
        return LinkCandidate(person.entity, "PER")
    person_id = build_synthetic_person_id(name, context.language)
    if type_ == "PER" or person_id in person_ids:
        type_ = "PER"
    else:
        person_id = build_synthetic_person_id(name, ENGLISH)
    return LinkCandidate(entity._replace(entity_id=person_id or entity.entity_id), type_)
