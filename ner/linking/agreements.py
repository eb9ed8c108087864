"""Agreements that are named after a partner. In "EU-Israel Association Agreement", each of the three is a mention."""

from collections.abc import Iterator
from itertools import pairwise

from ner import kb
from ner.io.index_cache import cache_as_mapping
from ner.kb.act_names import load_act_facts
from ner.kb.records import UNION_ID
from ner.linking.act_index import WORD_PATTERN, get_act_index
from ner.linking.context import LinkContext
from ner.records import Entity, Mention
from ner.text.normalization import strip_accents

_UNION_IDS = (UNION_ID, "institution:european-community")
_MAX_PARTNER_WORDS = 3
_MAX_GAP_WORDS = 3
_DASHES = frozenset("-‐‑–—")
_CLAUSE_PUNCTUATION = frozenset(".;:!?\n")


def extract_agreement_partners(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Split each of `mentions` that has the name of a country, and a word for "agreement" or a preceding "EU-"."""
    results = list[Mention]()
    for mention in mentions:
        parts = _split_agreement(mention, context)
        if not parts and not mention.entity_id and mention.type != "PER":
            parts = _split_joint_name(results[-1:], mention, context)
        results += parts or [mention]
    return results


def find_bilateral_agreement(
    templates: list[str], mention: Mention, before: list[Mention], after: list[Mention], context: LinkContext
) -> Entity | None:
    """Return the Union's agreement whose name is one of `templates`, filled with the partner next to `mention`.

    `before` and `after` are the nearest mentions on each side. An agreement between two other parties is not returned.
    """
    partners = list(_collect_partners(mention, before[::-1], context)) or list(
        _collect_partners(mention, after, context)
    )
    if len(partners) == 1:
        for template in templates:
            if entity_id := _index_agreements().get(template.format(partners[0].entity_name)):
                return kb.load_entities()[entity_id].entity
    return None


@cache_as_mapping
def _index_agreements() -> dict[str, str | None]:
    records = kb.load_registry_entities()
    return {name: record.entity.entity_id for record in records for name in record.names if "EU-" in name}


def _collect_partners(mention: Mention, neighbours: list[Mention], context: LinkContext) -> Iterator[Mention]:
    """Yield the partners at the start of `neighbours`, which are in order of increasing distance from `mention`."""
    function_words, previous = get_act_index(context.language).function_words - {","}, mention
    for other in neighbours:
        gap = context.text[min(previous.end, other.end) : max(previous.start, other.start)]
        if not _CLAUSE_PUNCTUATION.isdisjoint(gap):
            return
        words = WORD_PATTERN.findall(strip_accents(gap.lower()))
        # Only a partner that follows the agreement has a preposition: "with Chile", "between the EU and Chile".
        max_words = _MAX_GAP_WORDS if other.start > mention.start else 0
        if len(words) > max_words or not function_words.issuperset(words):
            return
        if _is_partner(other.entity):
            yield other
        elif other.entity_id not in _UNION_IDS:
            return
        previous = other


def _is_partner(entity: Entity) -> bool:
    return entity.subtype == "country" or entity.entity_id in load_act_facts().partner_ids


def _split_agreement(mention: Mention, context: LinkContext) -> list[Mention]:
    """Return the parties in `mention` and the words around its head noun, or an empty list if it names no partner."""
    if mention.type == "PER" or (mention.entity_id and mention.subtype != "treaty"):
        return []
    index = get_act_index(context.language)
    if "agreement" not in map(index.classify_head, WORD_PATTERN.findall(mention.text)):
        return []
    words = list(WORD_PATTERN.finditer(context.text, mention.start, mention.end))
    parties = list(_find_parties([word.span() for word in words], mention, context))
    if not any(_is_partner(party.entity) for party in parties):
        return []
    head = next(word for word in words if index.classify_head(word[0]) == "agreement")
    lower_bound = max((party.end for party in parties if party.end <= head.start()), default=0)
    upper_bound = min((party.start for party in parties if party.start >= head.end()), default=mention.end)
    words = [word for word in words if lower_bound <= word.start() < upper_bound]
    words = [word for word in words if strip_accents(word[0].lower()) not in index.function_words]
    if len(words) == 1 and not mention.entity_id:
        return parties
    start, end = words[0].start(), words[-1].end()
    return sorted([*parties, mention._replace(start=start, end=end, text=context.text[start:end])])


def _split_joint_name(previous: list[Mention], mention: Mention, context: LinkContext) -> list[Mention]:
    """Return the parties and the remainder of "EU-Israel Association Council". "EU" may be the `previous` mention."""
    text = context.text
    # The dash precedes `mention`, or follows its first two letters.
    if _DASHES.isdisjoint(text[mention.start - 1 : mention.start] + mention.text[2:3]):
        return []
    spans = [word.span() for word in WORD_PATTERN.finditer(text, mention.start, mention.end)]
    for union, partner in pairwise(previous + list(_find_parties(spans, mention, context))):
        is_joint = union.entity_id in _UNION_IDS and text[union.end : partner.start] in _DASHES
        starts = [start for start, _ in spans if start > partner.end]
        if is_joint and union.start <= mention.start and starts:
            remainder = text[starts[0] : mention.end]
            parties = [partner] if union in previous else [union, partner]
            return [*parties, mention._replace(start=starts[0], text=remainder, entity_name=remainder)]
    return []


def _find_parties(spans: list[tuple[int, int]], mention: Mention, context: LinkContext) -> Iterator[Mention]:
    """Yield the leftmost longest names of a partner or of the Union that consist of the words at `spans`."""
    offset = 0
    for index, (start, _) in enumerate(spans):
        for _, end in reversed(spans[index : index + _MAX_PARTNER_WORDS]) if start >= offset else ():
            name = context.text[start:end]
            candidate = context.find_bundled_entity(name, "LOC", has_case=context.has_case)
            if candidate and (_is_partner(candidate.entity) or candidate.entity.entity_id in _UNION_IDS):
                yield candidate.update_mention(mention._replace(start=start, end=end, text=name))
                offset = end
                break
