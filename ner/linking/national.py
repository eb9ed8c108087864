"""The passes for the debates of other parliaments than the European one."""

import re
from bisect import bisect
from collections import defaultdict
from functools import cache, lru_cache
from operator import attrgetter

from ner import kb
from ner.kb import parliaments
from ner.kb.members import load_party_aliases
from ner.kb.records import PARLIAMENT_ID, Alias
from ner.languages import Language
from ner.languages.language import join_patterns
from ner.linking.context import LinkContext, normalize_cached_name
from ner.linking.person_registry import PersonRegistry
from ner.records import MEMBER_PREFIX, Entity, Mention
from ner.speeches.national import SpeakerLine, parse_speaker_line
from ner.text.inflection import stem_word
from ner.text.interjections import find_interjections
from ner.text.normalization import compute_folded_slug

_NATIONAL_SUBTYPES = ("party", "national body")
# The words of a slug that turn the name of a party into that of its parliamentary group.
_GROUP_WORD_PATTERN = re.compile(
    r"(?:bundestags|landtags)?fra[ck]t\w+|gro?u[p]+(?:[aeo]|en|ul)?|parl[ai]a?ment\w+|parlement\w+|[ck]lub\w*"
    r"|the|of|d[aeou]|de[lmnrs]|die|l[ae]|les"
)
# An acronym such as EVP, S&D, EuGH or ECON, which no national body of the same kind has.
_ACRONYM_PATTERN = re.compile(r"\b(?!DIE|THE|LES)(?:[A-ZА-ЯΑ-Ω][a-z&]?[A-ZА-ЯΑ-Ω]{1,3}|Renew)\b")
# National groups have shorter names than "Socialists and Democrats".
_MIN_EUROPEAN_GROUP_WORDS = 3
# The maximum gap in "the Committee on Budgets of the European Parliament".
_CONNECTOR_PATTERN = re.compile(r" (?:\w{1,4} ){1,2}")
_BARE_CHAIR_TITLE = SpeakerLine(is_chair=True)


def drop_procedural_mentions(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Drop the chair's title, and the mentions in interjections, which `plenary tag` leaves in the text."""
    if not context.speech.is_national:
        return mentions
    interjections = find_interjections(context.text, context.language)
    offsets = {offset for start, end, _ in interjections for offset in range(start, end)}
    titles = [item for item in mentions if item.type == "PER" and parse_speaker_line(item.text) == _BARE_CHAIR_TITLE]
    offsets.update(mention.start for mention in titles)
    return [mention for mention in mentions if mention.start not in offsets]


def find_national_aliases(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Add the curated aliases of the debate's country, which a tagger of European debates often misses or splits."""
    if not (country_code := parliaments.get_country_code(context.speech.parliament)):
        return mentions
    mentions = list(mentions)
    for match in _compile_alias_pattern(country_code).finditer(context.text):
        start, end = match.span()
        alias = Mention(start, end, match[0], "ORG", 1.0, "dictionary", entity_name=match[0])
        first = bisect(mentions, start, key=attrgetter("end"))
        overlaps = mentions[first : (last := bisect(mentions, end - 1, key=attrgetter("start")))]
        is_covered = any(item.start < start or item.end > end or item.text == alias.text for item in overlaps)
        # At the start of a sentence, "Labour" may be a common noun.
        if not is_covered and (overlaps or " " in alias.text or not context.is_sentence_start(alias)):
            mentions[first:last] = [alias]
    return mentions


def link_national_bodies(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Link a party to that of the debate's country, and unlink a European body that the text does not call European."""
    if not context.speech.is_national:
        return mentions
    country_code, results = parliaments.get_country_code(context.speech.parliament), list(mentions)
    entities = _index_national_entities(country_code, context.language) if country_code else {}
    for index, mention in enumerate(mentions):
        is_ambiguous = _has_national_namesakes(mention.entity)
        is_candidate = is_ambiguous or mention.subtype in _NATIONAL_SUBTYPES or not mention.entity_id
        if mention.type not in ("ORG", "MISC") or not is_candidate:
            continue
        if is_ambiguous and _is_called_european(mentions, index, context):
            continue
        name = normalize_cached_name(mention.text, context.language)
        entity = entities.get(key := _compute_party_key(name, context.language))
        is_full_group_name = mention.subtype == "group" and len(key) >= _MIN_EUROPEAN_GROUP_WORDS
        if entity and entity.entity_id:
            results[index] = mention._replace(type="ORG").with_entity(entity)
        elif entity or (is_ambiguous and not is_full_group_name and not _ACRONYM_PATTERN.search(name)):
            results[index] = mention.with_entity(Entity(None, name))
    return results


def is_european_only(entity: Entity, registry: PersonRegistry) -> bool:
    """Return True for a body with national namesakes, and for a member who is not in `registry`."""
    entity_id = entity.entity_id or ""
    return _has_national_namesakes(entity) or (
        entity_id.startswith(MEMBER_PREFIX) and not registry.find_by_id(entity_id)
    )


def _has_national_namesakes(entity: Entity) -> bool:
    """Return True if `entity` is a body of the Union whose usual name, without "European", a national one can have."""
    return entity.subtype in ("group", "committee") or entity.entity_id in kb.load_facts().national_namesake_ids


def _is_called_european(mentions: list[Mention], index: int, context: LinkContext) -> bool:
    """Return True if the name at `index` has "European" in it, or is attached to "the European Parliament"."""
    mention = mentions[index]
    if parliaments.is_european_name(mention.text):
        return True
    for other in (*mentions[max(index - 1, 0) : index], *mentions[index + 1 : index + 2]):
        gap = context.text[min(mention.end, other.end) : max(mention.start, other.start)]
        is_connector = _CONNECTOR_PATTERN.fullmatch(gap) and context.language.words.conjunctions.isdisjoint(gap.split())
        is_part = mention.subtype in ("group", "committee") and other.entity_id == PARLIAMENT_ID
        is_owner = is_part and is_connector and other.start > mention.start
        is_modifier = gap in (" ", "-", "'s ", "’s ") and other.subtype in ("nationality", "institution")
        if (is_owner or is_modifier) and parliaments.is_european_name(other.text):
            return True
    return False


@lru_cache(100_000)
def _compute_party_key(name: str, language: Language) -> tuple[str, ...]:
    words = compute_folded_slug(name).split("-")
    return tuple(stem_word(word, language) for word in words if not _GROUP_WORD_PATTERN.fullmatch(word))


@cache
def _compile_alias_pattern(country_code: str) -> re.Pattern[str]:
    """A hyphen or a capitalised word after an alias may continue another name, as in "Labour Court"."""
    aliases = (text for texts in parliaments.get_national_aliases(country_code).values() for text in texts)
    regex = join_patterns(map(re.escape, sorted(aliases, key=len, reverse=True)))
    return re.compile(rf"(?<![\w/-]){regex}(?![\w/-]| [A-ZÄÖÜ])")


@cache
def _index_national_entities(country_code: str, language: Language) -> dict[tuple[str, ...], Entity]:
    """Return the parties of `country_code`, and the entities in its curated aliases, by `_compute_party_key`."""
    records, ids_by_key = kb.load_entities(), defaultdict(set)
    names = (Alias(str(record.entity.name), record) for record in records.values())
    for text, record in (*names, *kb.iterate_curated_aliases(language), *kb.iterate_source_aliases(language)):
        if record.entity.subtype == "party" and record.parent_id == f"country:{country_code}":
            ids_by_key[_compute_party_key(text, language)].add(str(record.entity.entity_id))
    # The members' parties add abbreviations, such as PvdA.
    for (country, name), abbreviations in load_party_aliases().items():
        if country == country_code and (ids := ids_by_key.get(_compute_party_key(name, language))):
            for abbreviation in abbreviations:
                ids_by_key.setdefault(_compute_party_key(abbreviation, language), ids)
    for entity_id, texts in parliaments.get_national_aliases(country_code).items():
        ids_by_key |= {_compute_party_key(text, language): {entity_id} for text in texts}
    unique_ids = {key: min(ids) for key, ids in ids_by_key.items() if key and len(ids) == 1}
    return {key: records[entity_id].entity if entity_id else Entity() for key, entity_id in unique_ids.items()}
