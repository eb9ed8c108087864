"""The pass that finds listed acts, treaties, policies, programmes and funds, which the tagger misses in lower case."""

import re
from bisect import bisect
from operator import attrgetter

from ner import kb
from ner.dictionary.entries import is_registry_id
from ner.kb.act_names import load_act_facts
from ner.linking.act_index import EUROPEAN, WORD_PATTERN, get_act_index, select_valid_entity
from ner.linking.act_search import NameMatch
from ner.linking.agreements import find_bilateral_agreement
from ner.linking.context import LinkContext, is_preceded_by
from ner.linking.coordination import link_coordinated_names
from ner.linking.patterns import NEXT_WORD_PATTERN
from ner.records import Mention
from ner.text.normalization import strip_accents

# A country has no instrument of these classes under the same name as the Union's.
_INTERNATIONAL_HEADS = (":directive", ":treaty", ":agreement", ":convention")
# Words that leave the sense of a name unchanged, as in "the new EU Social Climate Fund Regulation".
_NEUTRAL_SYMBOLS = ((), (EUROPEAN,), (":regulation",), (":package",))
_SUBTYPE_BY_HEAD = (
    dict.fromkeys(("directive", "regulation"), "legislation")
    | dict.fromkeys(("treaty", "agreement", "convention"), "treaty")
    | dict.fromkeys(("programme", "strategy", "plan"), "programme")
    | {"fund": "fund"}
)
_COUNTRY_ID_PATTERN = re.compile("(?:country|nationality):[A-Z]{2}")
_PREVIOUS_WORD_PATTERN = re.compile(r"\b(\w+) \Z")
# The number of characters in which the word next to a name is looked for.
_WORD_WINDOW = 20
# "Between the EU and Chile" has two mentions, and a third shows whether another party follows.
_MAX_NEIGHBOURS = 3


def link_act_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Add a mention for each listed name in the text, replacing the `mentions` that it overlaps."""
    results, has_conjunct = list(mentions), False
    for match in context.act_names:
        entity = select_valid_entity(match.targets, context.speech.date)
        if entity and str(entity.name).startswith("European "):
            match = _include_european_word(match, context)
        first = last = bisect(results, match.start, key=attrgetter("end"))
        while last < len(results) and results[last].start < match.end:
            last += 1
        mention = Mention(match.start, match.end, context.text[match.start : match.end], "MISC", 1.0, "dictionary")
        neighbours = results[max(first - _MAX_NEIGHBOURS, 0) : first], results[last : last + _MAX_NEIGHBOURS]
        if entity := entity or find_bilateral_agreement(match.targets, mention, *neighbours, context):
            mention = mention.with_entity(entity)
            is_other_referent = _is_generic(mention, context) or _is_national(mention, match, *neighbours, context)
            if not is_other_referent and not any(
                _takes_precedence(old, mention, context) for old in results[first:last]
            ):
                results[first:last] = [mention]
                has_conjunct |= not context.language.words.conjunctions.isdisjoint(
                    _list_adjacent_words(mention, context.text)
                )
    # A new name may share its head noun with another: "directives Oiseaux et Habitats".
    return link_coordinated_names(results, context) if has_conjunct else results


def assign_act_subtype(mention: Mention, context: LinkContext) -> Mention:
    """Give an unlisted name, such as "Altautoverordnung", the subtype that its head noun implies."""
    if mention.entity_id or mention.subtype:
        return mention
    index, words = get_act_index(context.language), WORD_PATTERN.findall(mention.text)
    for word in words[-1:] + words[:1]:
        is_bare_noun = len(words) == 1 and index.vocabulary.heads.match(strip_accents(word.lower()))
        if not is_bare_noun and (head := index.classify_head(word)) in _SUBTYPE_BY_HEAD:
            return mention._replace(subtype=_SUBTYPE_BY_HEAD[head])
    return mention


def _include_european_word(match: NameMatch, context: LinkContext) -> NameMatch:
    """Extend `match` over the adjective in "Europejski Fundusz Obronny", which would else count for the Union."""
    text, analyze_word = context.text, get_act_index(context.language).analyze_word
    if context.language.adjective_follows:
        word = NEXT_WORD_PATTERN.match(text, match.end)
    else:
        word = _PREVIOUS_WORD_PATTERN.search(text, max(match.start - _WORD_WINDOW, 0), match.start)
    if word and not word[1].isupper() and analyze_word(word[1]) == (EUROPEAN,):
        return match._replace(start=min(match.start, word.start(1)), end=max(match.end, word.end(1)))
    return match


def _is_generic(mention: Mention, context: LinkContext) -> bool:
    """Return True for an ordinary phrase, such as "more AI regulation" or "a listing act"."""
    if get_act_index(context.language).vocabulary.generic.search(mention.text):
        return True
    if mention.entity_name in load_act_facts().generic_names:
        is_capitalised = mention.text[0].isupper() and " " in mention.text
        return not is_capitalised and not _is_european(mention, context)
    is_uncountable = any(map(context.patterns.uncountable_noun.fullmatch, filter(str.islower, mention.text.split())))
    return is_uncountable and not is_preceded_by(context.patterns.determiner, context.text, mention.start, window=60)


def _list_adjacent_words(mention: Mention, text: str) -> list[str]:
    before = WORD_PATTERN.findall(text, max(mention.start - _WORD_WINDOW, 0), mention.start)
    return before[-1:] + WORD_PATTERN.findall(text, mention.end, mention.end + _WORD_WINDOW)[:1]


def _is_european(mention: Mention, context: LinkContext) -> bool:
    """Return True if a word in `mention` or next to it is "European" or "EU"."""
    words = WORD_PATTERN.findall(mention.text) + _list_adjacent_words(mention, context.text)
    return (EUROPEAN,) in map(get_act_index(context.language).analyze_word, words)


def _is_national(
    mention: Mention, match: NameMatch, before: list[Mention], after: list[Mention], context: LinkContext
) -> bool:
    """Return True for "the German climate law", and for "the climate law" in a national debate."""
    if match.head in _INTERNATIONAL_HEADS or _is_european(mention, context):
        return False
    text, pattern = context.text, get_act_index(context.language).vocabulary.national
    if any(pattern.match(strip_accents(word.lower())) for word in _list_adjacent_words(mention, text)):
        return True
    owners = [other for other in before[-1:] if text[other.end : mention.start] in (" ", "'s ", "’s ")]
    if context.language.adjective_follows:
        owners = [other for other in after[:1] if text[mention.end : other.start] == " "]
    has_country = any(_COUNTRY_ID_PATTERN.fullmatch(other.entity_id or "") for other in owners)
    return has_country or (context.speech.is_national and match.head in (":law", ":plan", ":strategy", ":fund"))


def _takes_precedence(other: Mention, mention: Mention, context: LinkContext) -> bool:
    """Return True if the existing mention `other` is at least as specific as the overlapping new `mention`."""
    # A citation or a match in a user's dictionary is never replaced.
    if other.found_by == "citation" or (other.found_by != "tagger" and other.entity_id not in kb.load_entities()):
        return True
    before, after = context.text[other.start : mention.start], context.text[mention.end : other.end]
    if not before and not after:
        return other.text == mention.text and is_registry_id(other.entity_id)
    index = get_act_index(context.language)
    is_caseless_organization = other.type == "ORG" and not context.has_case
    # The tagger's span is another name if it has a further capitalised word: "Nordic Energy Union".
    return is_registry_id(other.entity_id) or any(
        (is_caseless_organization or not word.islower())
        and word.lower() not in index.function_words
        and index.analyze_word(word) not in _NEUTRAL_SYMBOLS
        for word in WORD_PATTERN.findall(f"{before} {after}")
    )
