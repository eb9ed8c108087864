"""The passes that correct the tagger: they retype or split spans with a person's name, and drop common words."""

import re
from functools import cache

from ner.dictionary.bundled import CORE_TYPES
from ner.kb.records import COMMISSION_ID
from ner.kb.senses import load_common_words
from ner.languages.language import ENGLISH, NO_MATCH_PATTERN, Language
from ner.linking.alias_index import LinkCandidate
from ner.linking.context import LinkContext
from ner.records import Entity, Mention

_CABINET_PATTERN = re.compile(r"(?P<name>\w+)[ -](?:I{1,3}|IV|V)")
# A person's name and one noun, in either order.
_COMPOUND_PATTERNS = (re.compile(r"(?P<name>.+)[ -](?P<noun>\w+)"), re.compile(r"(?P<noun>\w+) (?P<name>.+)"))
_MIN_COMPOUND_PART_LENGTH = 5
_MIN_SENTENCE_START_SCORE = 0.75
_SENTENCE_START_PATTERN = re.compile(r"(?:^|[.!?]\s+)\Z")
# The languages that speakers most often switch to.
_CODE_SWITCHING_LANGUAGES = ("de", "en", "fr")


def strip_cabinet_numeral(mention: Mention, context: LinkContext) -> Mention:
    """Shorten "Rutte IV" to the family name. The numeral of a king or a pope follows a given name, and is kept."""
    match = _CABINET_PATTERN.fullmatch(mention.text)
    if match and not mention.entity_id and context.find_registry_person(match["name"], has_title=False):
        return _slice_mention(mention, *match.span("name"))
    return mention


def retype_titled_person(mention: Mention, context: LinkContext) -> Mention:
    """Change the type to PER if the tagger or a dictionary classified a name as a language: "Commissioner Breton"."""
    is_eligible = not mention.entity_id or mention.subtype == "language"
    if is_eligible and context.find_registry_person(mention.text, has_title=True) and context.has_title(mention):
        return LinkCandidate(Entity(), "PER").update_mention(mention)
    return mention


def extract_people(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Retype each unlinked non-person that is a person's name, and split compounds such as "Barroso Commission"."""
    registry, date, results = context.person_registry, context.speech.date, list[Mention]()
    for mention in mentions:
        if not mention.entity_id and (person := _find_compound_person(mention, context)):
            results.append(person)
        elif mention.entity_id or mention.type not in CORE_TYPES:
            results.append(mention)
        elif registry.find_misclassified_person(mention.entity_name or mention.text, context.language, date):
            results.append(mention._replace(type="PER", entity_name=None))
        else:
            results += [mention] if mention.type == "LOC" else _split_person_compound(mention, context)
    return results


def drop_common_word(mention: Mention, context: LinkContext) -> Mention | None:
    """Drop a lowercase word, or a sentence-initial word that has a low score or is a foreign stop word.

    Most languages write nationalities in lower case, so their tagger also predicts other lowercase words. It tags some
    rare sentence-initial verbs too ("Zamykam debatę"), and every tagger tags "Je" or "Und" after a language switch.
    """
    word, language = mention.text, context.language
    if mention.entity_id or mention.found_by != "tagger" or not (context.has_case and word.isalpha()):
        return mention
    if word.islower():
        is_common = language is not ENGLISH
    else:
        is_foreign_stop_word = mention.type != "PER" and word.lower() in _load_foreign_stop_words()
        has_low_score = language is not ENGLISH and mention.score < _MIN_SENTENCE_START_SCORE
        is_common = word.istitle() and (is_foreign_stop_word or has_low_score) and _is_sentence_start(mention, context)
    return None if is_common and not context.corrections.find_rule_key(word, language) else mention


def _find_compound_person(mention: Mention, context: LinkContext) -> Mention | None:
    """Return the well-known person whose surname and a common word form `mention`: "Putinregimen"."""
    word, language = mention.text, context.language
    if language.derivation.compound_head == NO_MATCH_PATTERN or not word.isalpha():
        return None
    common_words = load_common_words(language)
    for length in range(_MIN_COMPOUND_PART_LENGTH, len(word) - _MIN_COMPOUND_PART_LENGTH + 1):
        name, head = word[:length], word[length:]
        if head in common_words or head.title() in common_words:
            person = context.find_registry_person(name, has_title=False)
            if person and person.has_rare_surname and person.has_surname_spelling(name):
                return LinkCandidate(person.entity, "PER").update_mention(_slice_mention(mention, 0, length))
    return None


def _split_person_compound(mention: Mention, context: LinkContext) -> list[Mention]:
    """Return the person in "das Putin-Regime", the person and the Commission in "Barroso Commission", or `mention`."""
    for match in filter(None, (pattern.fullmatch(mention.text) for pattern in _COMPOUND_PATTERNS)):
        name, noun = match["name"], match["noun"]
        if noun.lower() not in context.language.words.led_bodies or not name[-1].isalpha():
            continue
        body = context.find_bundled_entity(noun.title(), "ORG", has_case=True)
        is_commission = body is not None and body.entity.entity_id == COMMISSION_ID
        person = context.find_registry_person(name, has_title=is_commission)
        if not person or not person.has_surname_spelling(name):
            continue
        if person.has_rare_surname or person.is_in_office(context.speech.date):
            parts = [LinkCandidate(person.entity, "PER").update_mention(_slice_mention(mention, *match.span("name")))]
            if body and is_commission:
                parts.append(body.update_mention(_slice_mention(mention, *match.span("noun"))))
            return sorted(parts)
    return [mention]


def _slice_mention(mention: Mention, start: int, end: int) -> Mention:
    return mention._replace(start=mention.start + start, end=mention.start + end, text=mention.text[start:end])


def _is_sentence_start(mention: Mention, context: LinkContext) -> bool:
    # The full stop of a title, as in "Mr.", is not a sentence boundary.
    return context.has_prefix(mention, _SENTENCE_START_PATTERN, window=10) and not context.has_title(mention)


@cache
def _load_foreign_stop_words() -> frozenset[str]:
    return frozenset(word for code in _CODE_SWITCHING_LANGUAGES for word in Language.from_code(code).words.stop)
