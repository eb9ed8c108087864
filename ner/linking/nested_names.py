"""The passes for the name of a place, a people or the Union that is part of a longer word or phrase."""

import re
from bisect import bisect_left
from functools import cache
from itertools import batched, pairwise
from operator import attrgetter

from ner import kb
from ner.kb.records import EUROPEAN_ID, UNION_ID
from ner.languages.language import Language, join_patterns
from ner.linking.alias_index import LinkCandidate
from ner.linking.context import LinkContext
from ner.records import Label, Mention

_MEMBER_STATES_ID = "institution:member-states"
_PLACE_PREFIXES = ("country:", "nationality:", "region:", UNION_ID)


def link_derived_word(mention: Mention, context: LinkContext) -> Mention:
    """Link an unlinked adjective or compound ("Ukrainekrieg"), a part of a country, and a genitive for "European"."""
    if not mention.entity_id:
        for label in _find_inner_labels(mention, context):
            if (label.start, label.end) == (mention.start, mention.end):
                return _convert_label(label, mention, context)
        if mention.type == "LOC" and (country := _find_country_after_direction(mention.text, context)):
            return country.update_mention(mention)
    elif context.patterns.attributive.match(context.text, mention.start) and mention.text.isalpha():
        return mention.with_entity(kb.load_entities()[EUROPEAN_ID].entity)
    return mention


def merge_union_bodies(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Merge the Union and one of its institutions, as in "EU-Kommission", into a mention of the institution."""
    results: list[Mention] = []
    for mention in mentions:
        is_body = mention.subtype == "institution" and mention.entity_id not in (UNION_ID, _MEMBER_STATES_ID)
        owner = results[-1] if is_body and results else None
        if owner and owner.entity_id == UNION_ID and context.text[owner.end : mention.start] in ("-", "‐", "‑"):
            mention = mention._replace(start=results.pop().start, text=context.text[owner.start : mention.end])
        results.append(mention)
    return results


def extract_nested_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Replace an unlinked description, such as "Chine continentale" or "deutsches Gesetz", with the places in it."""
    return [part for mention in mentions for part in _split_description(mention, context) or (mention,)]


def list_inner_places(mention: Mention, context: LinkContext) -> list[Mention]:
    """Return a mention for each place or people, or the Union, that a dictionary has found inside `mention`."""
    parts = (_convert_label(label, mention, context) for label in _find_inner_labels(mention, context))
    return [part for part in parts if str(part.entity_id).startswith(_PLACE_PREFIXES)]


def _find_country_after_direction(name: str, context: LinkContext) -> LinkCandidate | None:
    """Return the country of "Eastern Ukraine" or "Nordsyrien", which other languages call "the east of Ukraine"."""
    direction = _compile_direction_pattern(context.language).match(name)
    candidate = direction and context.find_bundled_entity(name[direction.end() :], "LOC", has_case=False)
    return candidate if candidate and candidate.entity.subtype == "country" else None


@cache
def _compile_direction_pattern(language: Language) -> re.Pattern[str]:
    words = sorted(" ".join(language.derivation.directions.values()).split(), key=len, reverse=True)
    return re.compile(f"(?:{join_patterns(words)}[ ‐‑–—-]?){{1,2}}", re.IGNORECASE)


def _split_description(mention: Mention, context: LinkContext) -> list[Mention]:
    # A capitalised organisation keeps its span, because many languages capitalise only the first word of its name.
    is_candidate = not mention.entity_id and (
        mention.type in ("LOC", "MISC") or (mention.type == "ORG" and mention.text.islower())
    )
    if not is_candidate or mention.subtype in ("language", "nationality") or not context.has_case:
        return []
    labels = _find_inner_labels(mention, context)
    if not labels or context.corrections.find_rule_key(mention.text, context.language):
        return []
    offsets = [mention.start, *(offset for label in labels for offset in (label.start, label.end)), mention.end]
    gaps = [context.text[start:end] for start, end in batched(offsets, 2, strict=True)]
    # "The United States of Europe" is neither.
    if any(map(context.patterns.genitive_connector.fullmatch, gaps[1:-1])):
        return []
    if not mention.text[0].islower() and any(gap != gap.lower() for gap in gaps):
        return []
    if _is_proper_name(mention, labels, context):
        return []
    return list_inner_places(mention, context)


def _is_proper_name(mention: Mention, labels: list[Label], context: LinkContext) -> bool:
    """Return True if `mention` names something else than the places and peoples in its `labels`."""
    ids = [str(label.entity.entity_id) for label in labels]
    # Many names of programmes and prizes have "European", or its genitive, and no further capital.
    is_attributive = context.patterns.attributive.match(context.text, labels[0].start)
    if EUROPEAN_ID in ids or (mention.type == "MISC" and is_attributive):
        return True
    if not all(entity_id.startswith("nationality:") for entity_id in ids) or not mention.text[0].isupper():
        return False
    if len(labels) > 1:
        # A community, such as "Bosnian Croats".
        return any(context.text[left.end : right.start] == " " for left, right in pairwise(labels))
    # Only a name capitalises an adjective that is otherwise in lower case: "Irské moře".
    is_capitalised_location = mention.type == "LOC" and not context.is_sentence_start(mention)
    return is_capitalised_location and not context.language.derivation.capitalises_adjectives


def _find_inner_labels(mention: Mention, context: LinkContext) -> list[Label]:
    first, last = (bisect_left(context.labels, at, key=attrgetter("start")) for at in (mention.start, mention.end))
    labels = context.labels[first:last]
    return [label for label in labels if label.types and label.entity.entity_id and not label.doubtful]


def _convert_label(label: Label, mention: Mention, context: LinkContext) -> Mention:
    part = mention._replace(start=label.start, end=label.end, text=context.text[label.start : label.end])
    return LinkCandidate(label.entity, label.types[0]).update_mention(part)
