"""The pass that drops common words, according to the statistics of letter case in each language's debates."""

import re
from bisect import bisect_left
from functools import cached_property
from operator import attrgetter

from ner.dictionary.bundled import CORE_TYPES
from ner.kb.senses import load_common_words
from ner.languages import ENGLISH, Language
from ner.linking.alias_linker import find_user_entities
from ner.linking.context import LinkContext
from ner.linking.nested_names import list_inner_places
from ner.linking.sense_features import WORD_SENSE, compute_sense_score, extract_word_features
from ner.records import Mention
from ner.text.inflection import stem_word
from ner.text.normalization import strip_accents

_WORD_PATTERN = re.compile(r"[^\W\d_]+")
# Inside a sentence, a span of common words with at least this score from the tagger is usually a name.
_MIN_NAME_SCORE = 0.75
# The log-odds that the list of common words contributes, for or against the sense `WORD_SENSE`.
_LIST_WEIGHT = 1.0
_MIN_COMPOUND_PART_LENGTH = 4
# Like locations and people, these have proper names. Common words may denote an institution, a law or a topic.
_PROPER_NAME_SUBTYPES = ("company", "party")


def drop_common_words(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Drop "Gremium", "prix du gaz" and the first word of "Mali rolnicy", unless a correction names it."""
    results, find_rule_key, evidence = [], context.corrections.find_rule_key, _NameEvidence(mentions, context)
    for mention in mentions:
        if not _is_common(mention, evidence, context) or find_rule_key(mention.text, context.language):
            results.append(mention)
        elif not mention.text.isalpha():
            # The adjective in "fonds européens" still counts.
            results += list_inner_places(mention, context)
    return results


def _is_common(mention: Mention, evidence: _NameEvidence, context: LinkContext) -> bool:
    text, language = mention.text, context.language
    if not mention.entity_id and mention.found_by == "tagger" and _has_only_common_words(mention, context):
        return True
    is_proper_name = mention.type in ("LOC", "PER") or mention.subtype in _PROPER_NAME_SUBTYPES or not mention.entity_id
    if not (is_proper_name and text.isalpha() and text.istitle() and context.is_sentence_start(mention)):
        return False
    score = _LIST_WEIGHT if text.lower() in load_common_words(language) else -_LIST_WEIGHT
    score += compute_sense_score(WORD_SENSE, extract_word_features(context.text, mention.start, mention.end, language))
    return score > 0 and not evidence.supports_name(mention)


def _has_only_common_words(mention: Mention, context: LinkContext) -> bool:
    text, language, is_doubtful = mention.text, context.language, mention.score < _MIN_NAME_SCORE
    common_words = load_common_words(language)
    if text.isalpha():
        if text in common_words:
            # A common noun may stand for a body, such as the "Bundesrat", or a people, but not for a location.
            is_lowercase = language is ENGLISH and context.has_case and mention.type in CORE_TYPES
            is_common = is_doubtful or mention.type == "LOC" or is_lowercase
        else:
            # Many surnames and acronyms are common words in lower case.
            is_capitalised_word = mention.type != "PER" and text.istitle() and text.lower() in common_words
            is_common = is_doubtful and not mention.subtype and (is_capitalised_word or _is_compound(text, language))
        return is_common and not context.has_title(mention)
    if not is_doubtful or (mention.type == "PER" and not text.islower()):
        return False
    words = set(_WORD_PATTERN.findall(text))
    for part in list_inner_places(mention, context):
        words -= set(_WORD_PATTERN.findall(part.text))
    # Many languages write the names of acts in lower case.
    return all(word in common_words for word in words) and not _has_head_noun(set(map(str.lower, words)), language)


def _is_compound(word: str, language: Language) -> bool:
    """Return True if `word` consists of two capitalised common words, which only German has: "Moor-wiese"."""
    common_words = load_common_words(language)
    return language.code == "de" and any(
        word[index:].title() in common_words
        and (word[:index] in common_words or word[:index].removesuffix("s") in common_words)
        for index in range(_MIN_COMPOUND_PART_LENGTH, len(word) - _MIN_COMPOUND_PART_LENGTH + 1)
    )


class _NameEvidence:
    """The evidence that a sentence-initial word is a name. `mentions` are those of `context.text`, in order."""

    def __init__(self, mentions: list[Mention], context: LinkContext) -> None:
        self._mentions, self._context = mentions, context

    def supports_name(self, mention: Mention) -> bool:
        """Return True if `mention` is a name in lower case too, is listed by the user, or recurs inside a sentence.

        A conjunction and a location after it are evidence too: "Mali i Niger".
        """
        word, context = mention.text.lower(), self._context
        if context.find_bundled_entity(word, "MISC", has_case=True) or context.has_title(mention):
            return True
        if mention.found_by != "tagger" and find_user_entities([word], context.user_labeller, context.language):
            return True
        index = bisect_left(self._mentions, mention.end, key=attrgetter("start"))
        next_locations = (other for other in self._mentions[index : index + 1] if other.type == "LOC")
        separators = {context.text[mention.end : location.start].strip() for location in next_locations}
        return mention.text in self._name_words or not separators.isdisjoint(context.language.words.conjunctions)

    @cached_property
    def _name_words(self) -> set[str]:
        """The words of all mentions, except the one-word mentions that start a sentence."""
        return {
            word
            for mention in self._mentions
            for word in mention.text.split()
            if word != mention.text or not self._context.is_sentence_start(mention)
        }


def _has_head_noun(words: set[str], language: Language) -> bool:
    """Return True if `words` has a form of "directive" or of another noun that heads the name of an act."""
    stems = tuple(stem_word(noun, language) for noun in language.words.bare_nouns)
    return any(strip_accents(word).startswith(stems) for word in words)
