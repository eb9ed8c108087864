"""The pass that finds the registry's one-word names, such as "PiS" or "Twitter", where the tagger has no span."""

import re
from bisect import bisect
from collections.abc import Iterator
from operator import attrgetter

from ner import kb
from ner.io.index_cache import cache_as_json
from ner.kb.records import Alias
from ner.kb.senses import load_common_words
from ner.languages import ENGLISH, Language
from ner.linking.context import LinkContext
from ner.records import Mention

# A word from its first Latin, Greek or Cyrillic capital, if at least two characters follow.
_CAPITALISED_PATTERN = re.compile(r"[A-ZÀ-ÞĀ-žΆ-ΫЀ-Я]\w\w+")
_ACRONYM_PATTERN = re.compile(r".+[A-Z]")
# Of the other names, only the acronyms of these subtypes are searched for. "CO2" and "Christmas" name no one thing.
_ACRONYM_SUBTYPES = ("fund", "legislation", "product", "programme", "treaty")
# A common word is searched for as the name of these, as "Apple" and "Podemos" are, but not for "the West".
_COMMON_WORD_SUBTYPES = ("company", "fund", "group", "legislation", "party", "programme")
_WORD_WINDOW = 30


def find_missed_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Add a mention for each listed word that overlaps none of `mentions`."""
    text, types_by_name, results = context.text, _load_types_by_name(context.language), list(mentions)
    for name in types_by_name.keys() & _CAPITALISED_PATTERN.findall(text):
        for start, end in _find_word(text, name):
            index = bisect(results, start, key=attrgetter("end"))
            if index < len(results) and results[index].start < end:
                continue
            mention = Mention(start, end, name, types_by_name[name], 1.0, "dictionary")
            candidate = context.find_bundled_entity(name, mention.type, has_case=True)
            if candidate and not context.has_title(mention) and _is_name(mention, context):
                results.insert(index, candidate.update_mention(mention))
    return results


def _find_word(text: str, word: str) -> Iterator[tuple[int, int]]:
    """Yield the bounds of each whole `word` in `text`. Compiling a pattern per word would cost more than the search."""
    end = 0
    while (start := text.find(word, end)) >= 0:
        end = start + len(word)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum():
            yield start, end


def _is_name(mention: Mention, context: LinkContext) -> bool:
    """Return False for a common word, unless it is the only capitalised word there: "we in Renew say"."""
    if not _is_common_word(mention.text, context.language):
        return True
    previous_words = context.text[max(mention.start - _WORD_WINDOW, 0) : mention.start].split(" ")[-2:]
    next_word = context.text[mention.end : mention.end + _WORD_WINDOW].lstrip(" -")
    is_inner_word = previous_words[-1] == "" and previous_words[0].removesuffix(",").isalpha()
    # "The Guardian of the Treaties" is a title.
    is_title = next_word[:1].isupper() or context.patterns.genitive_connector.match(context.text, mention.end)
    return is_inner_word and previous_words[0].islower() and not is_title


def _is_common_word(name: str, language: Language) -> bool:
    # Speakers of all languages quote English phrases.
    return any(word in load_common_words(source) for source in (language, ENGLISH) for word in (name, name.lower()))


@cache_as_json
def _load_types_by_name(language: Language) -> dict[str, str]:
    core_names = {alias.text for alias in kb.load_core_aliases(language).searched}
    aliases = (alias for alias in kb.iterate_registry_aliases(language) if _is_distinctive(alias, language))
    return {text: record.types[0] for text, record in aliases if text not in core_names}


def _is_distinctive(alias: Alias, language: Language) -> bool:
    text, subtype = alias.text, alias.record.entity.subtype
    is_proper_name = alias.record.types[0] in ("LOC", "ORG") and subtype != "institution"
    is_acronym = subtype in _ACRONYM_SUBTYPES and bool(_ACRONYM_PATTERN.match(text))
    if not _CAPITALISED_PATTERN.fullmatch(text) or not (is_proper_name or is_acronym):
        return False
    if text in load_common_words(language):
        # The capital of a German noun is no evidence: "Spiegel" is mostly a mirror, but "die Grünen" are the group.
        return subtype == "group"
    return subtype in _COMMON_WORD_SUBTYPES or not _is_common_word(text, language)
