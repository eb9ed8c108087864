"""The passes that revise a link from its context: the neighbouring words and mentions, and the speech's date."""

import re
from functools import cache, lru_cache

from babel import Locale

from ner import kb
from ner.io.index_cache import cache_as_json
from ner.kb.records import PARLIAMENT_ID, GroupNames
from ner.languages import ENGLISH, OFFICIAL_LANGUAGES, Language
from ner.linking.alias_index import get_alias_index
from ner.linking.context import LinkContext, is_preceded_by
from ner.linking.patterns import NEXT_WORD_PATTERN, get_patterns
from ner.records import Entity, Mention
from ner.text.inflection import stem_word

_US_STATE = "US state"
# The number of characters before a mention that are searched for a cue phrase.
_CUE_WINDOW = 32
_CLAUSE_END_PATTERN = re.compile(r"[.;:!?)]|\Z")
_LIST_SEPARATOR_PATTERN = re.compile(r",? \w{1,4} |, ")
_US_STATE_CUE_PATTERN = re.compile(r"\b(?:US|U\.S\.|American) state of \Z", re.IGNORECASE)


def merge_adjacent_mentions(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Merge two mentions that form one alias, such as "Stability Pact" and "for South Eastern Europe"."""
    text, connector_pattern, results = context.text, context.patterns.name_connector, mentions[:1]
    for mention in mentions[1:]:
        previous = results[-1]
        is_near = mention.start - previous.end < _CUE_WINDOW and previous.type not in ("LOC", "PER")
        if is_near and connector_pattern.fullmatch(text, previous.end, mention.start):
            name = text[previous.start : mention.end]
            candidate = get_alias_index(context.language).find_entity(name, previous.type, year=None, has_case=True)
            if candidate and candidate.entity.entity_id != previous.entity_id:
                results[-1] = previous._replace(end=mention.end, text=name).with_entity(candidate.entity)
                continue
        results.append(mention)
    return results


def apply_context_rules(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Relink or unlink the institutions, locations and languages that denote something else in this text."""
    mentions = list(mentions)
    # One left-to-right loop, because a rule reads neighbours that an earlier iteration has changed.
    for index, mention in enumerate(mentions):
        previous = mentions[index - 1] if index else None
        following = mentions[index + 1] if index + 1 < len(mentions) else None
        if mention.subtype == "institution":
            if _is_national_body(previous, mention, following, context):
                mentions[index] = mention.with_entity(Entity(None, mention.text))
        elif mention.type == "LOC" and following and (pair := _link_town_and_region(mention, following, context.text)):
            mentions[index : index + 2] = pair
        elif mention.entity_id and (entity := _disambiguate_entity(previous, mention, following, context)):
            mentions[index] = mention.with_entity(entity)
    return mentions


def resolve_group_by_date(mention: Mention, context: LinkContext) -> Mention:
    """Link "Socialist Group" to S&D from its founding, and "The Left" to the group that took that name in 2021."""
    if context.speech.is_national:
        return mention
    date, successions = context.speech.date, _index_successions()
    if not mention.entity_id and (group := _index_renamed_groups().get(mention.text)):
        is_match = not date or (group.renamed and date >= group.renamed)
    elif date and mention.entity_id and mention.entity_id in successions:
        predecessor, group = successions[mention.entity_id]
        # The predecessor's acronym always denotes the predecessor.
        has_acronym = any(name in mention.text for name in predecessor.names)
        is_match = group.founded and date >= group.founded and not has_acronym
    else:
        return mention
    return mention.with_entity(kb.load_entities()[str(group.entity_id)].core_entity) if is_match else mention


def _disambiguate_entity(
    previous: Mention | None, mention: Mention, following: Mention | None, context: LinkContext
) -> Entity | None:
    """Return the entity that replaces that of `mention`, or None to keep it."""
    if mention.subtype == "language":
        if _has_language_cue(previous, mention, context):
            return None
        people_id = _index_peoples_by_alias().get(str(mention.entity_name))
        return kb.load_entities()[people_id].entity if people_id else Entity(None, mention.text)
    if mention.subtype == "nationality":
        if _is_negated(mention, context):
            return Entity(None, f"non-{mention.entity_name}", mention.subtype)
        return _find_language(mention, context)
    if mention.subtype == "city" and context.has_prefix(mention, context.patterns.agreement_prefix, _CUE_WINDOW):
        return Entity(None, mention.text)
    entity_id, facts = str(mention.entity_id), kb.load_facts()
    if entity_id in facts.us_state_id_by_country_id and _has_us_state_cue(previous, mention, following, context.text):
        return _get_us_state_homonym(mention)
    if entity_id in facts.ambiguous_name_by_id and mention.text.isalpha():
        return Entity(None, facts.ambiguous_name_by_id[entity_id], "region")
    return None


@lru_cache(10_000)
def _is_generic_name(name: str, language: Language) -> bool:
    return bool(get_patterns(language).generic_institution.fullmatch(name))


def _is_national_body(previous: Mention | None, body: Mention, following: Mention | None, context: LinkContext) -> bool:
    """Return True in a national debate, and for "UK Parliament", "Parlement polonais" or "Parliament of Georgia"."""
    text, language, is_parliament = context.text, context.language, body.entity_id == PARLIAMENT_ID
    if not _is_generic_name(body.text, language):
        return False
    if context.speech.is_national:
        return True
    european_ids = kb.load_facts().european_ids
    location = following if following and following.type == "LOC" and following.entity_id not in european_ids else None
    if is_parliament and location and context.patterns.genitive_connector.fullmatch(text, body.end, location.start):
        return True
    modifier = following if language.adjective_follows else previous
    if not modifier or text[min(body.end, modifier.end) : max(body.start, modifier.start)] != " ":
        return False
    if modifier.subtype == "nationality":
        return modifier.entity_id not in european_ids
    is_unknown_demonym = language is ENGLISH and modifier.type == "MISC" and not modifier.entity_id
    return is_parliament and (modifier.subtype in ("country", "people", "language") or is_unknown_demonym)


def _link_town_and_region(town: Mention, region: Mention, text: str) -> tuple[Mention, Mention] | None:
    """Link both names in "Athens, Georgia" or "Tripoli, Lebanon", and unlink an unknown town such as "Paris, Idaho"."""
    if region.subtype not in ("country", _US_STATE) or town.subtype in ("country", _US_STATE):
        return None
    if text[town.end : region.start] != ", ":
        return None
    region_entity = _get_us_state_homonym(region) or region.entity
    if town_entity := kb.find_town_in_region(town.text, str(region_entity.entity_id)):
        return town.with_entity(town_entity), region.with_entity(region_entity)
    is_state_name = town.entity_id in kb.load_facts().us_state_homonym_city_ids
    if region.subtype == _US_STATE and town.subtype == "city" and not is_state_name:
        return town.with_entity(Entity(None, text[town.start : region.end])), region
    return None


def _has_us_state_cue(previous: Mention | None, mention: Mention, following: Mention | None, text: str) -> bool:
    if previous and previous.subtype == _US_STATE and _is_list_pair(previous, mention, text):
        return True
    if following and following.subtype == _US_STATE and _is_list_pair(mention, following, text):
        return True
    return is_preceded_by(_US_STATE_CUE_PATTERN, text, mention.start, _CUE_WINDOW)


def _has_language_cue(previous: Mention | None, mention: Mention, context: LinkContext) -> bool:
    text, patterns = context.text, context.patterns
    if patterns.language_suffix.match(text, mention.end):
        return True
    next_word = NEXT_WORD_PATTERN.match(text, mention.end)
    if context.language is ENGLISH and next_word and next_word[1] not in ENGLISH.words.stop:
        return False
    if previous and previous.subtype == "language" and _is_list_pair(previous, mention, text):
        return True
    return context.has_prefix(mention, patterns.language_prefix, _CUE_WINDOW)


def _is_negated(mention: Mention, context: LinkContext) -> bool:
    """Return True for "außereuropäisch", and for the adjective in "non-European"."""
    return bool(context.patterns.closed_negation.match(mention.text)) or (
        context.text[mention.start - 1] == "-" and context.has_prefix(mention, context.patterns.negation)
    )


def _find_language(mention: Mention, context: LinkContext) -> Entity | None:
    """Return the language that a nationality denotes in "the German version" or "på tysk.", and no country counts."""
    word, language, patterns = mention.text.lower(), context.language, context.patterns
    if patterns.language_suffix.match(context.text, mention.end):
        keys = [word, stem_word(word, language), word[:-1], word[:-2]]
    elif _CLAUSE_END_PATTERN.match(context.text, mention.end) and context.has_prefix(mention, patterns.language_prefix):
        # A preposition is a weak cue, so the word must not be inflected: "from Russians."
        keys = [word]
    elif context.has_prefix(mention, patterns.spoken_language_prefix):
        keys = [word]
    else:
        return None
    name = next(filter(None, map(_index_language_names(language).get, keys)), None)
    return Entity(None, f"{name} language", "language") if name else None


@cache_as_json
def _index_language_names(language: Language) -> dict[str, str]:
    """Return the English name of each ISO 639-1 language by its lower-case name in `language`, and by its stem."""
    local_names = Locale(language.code).languages if language.code in OFFICIAL_LANGUAGES else {}
    names = {name.lower(): Locale("en").languages[code] for code, name in local_names.items() if len(code) == 2}
    return {stem_word(local_name, language): name for local_name, name in names.items()} | names


def _is_list_pair(left: Mention, right: Mention, text: str) -> bool:
    return bool(_LIST_SEPARATOR_PATTERN.fullmatch(text, left.end, right.start))


def _get_us_state_homonym(country: Mention) -> Entity | None:
    state_id = kb.load_facts().us_state_id_by_country_id.get(str(country.entity_id))
    return kb.load_entities()[state_id].entity if state_id else None


@cache_as_json
def _index_peoples_by_alias() -> dict[str, str | None]:
    records = (record for record in kb.load_registry_entities() if record.entity.subtype == "people")
    return {name: record.entity.entity_id for record in records for name in record.names}


@cache
def _index_renamed_groups() -> dict[str, GroupNames]:
    return {group.acronym: group for group in kb.load_political_groups() if group.renamed}


@cache
def _index_successions() -> dict[str | None, tuple[GroupNames, GroupNames]]:
    """Return each replaced group and its successor, by the id of the replaced group."""
    groups = kb.load_political_groups()
    return {old.entity_id: (old, new) for new in groups for old in groups if old.acronym == new.replaces}
