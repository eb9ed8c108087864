"""Correct the boundaries of a tagger's spans with rules for titles, initials, particles and punctuation."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from ner.languages import Language
from ner.languages.language import join_patterns
from ner.linking.person_names import LEADING_PARTICLES
from ner.records import Span
from ner.text.inflection import stem_word

_LINE_PATTERN = re.compile(r"\S(?:[^\n\r]*\S)?")
# An opening quotation mark is kept if the name contains the closing one.
_LEADING_PUNCTUATION_PATTERN = re.compile(r"(?:[-–,./’]|['\"„“«](?!.*['\"“”»]))\s*")
_UNCLOSED_QUOTE_PATTERN = re.compile(r"\s[„“«][^„“«”»]+\Z")
_CLOSING_QUOTES = tuple("“”»")
# Matches the number in "COP-26" or "F-35".
_ACRONYM_NUMBER_PATTERN = re.compile(r"(?<=[A-Z])[-‐‑]\d{1,3}\b")
_IRISH_PARTICLES = "Mac|Mhic|Ní|Nic|Ó|Uí"
# The number of characters before a name that are searched for initials, particles and a title.
_PREFIX_WINDOW = 30


class _BoundaryPatterns:
    def __init__(self, language: Language) -> None:
        words = language.words
        titles, connectors = join_patterns(sorted(words.titles)), join_patterns(sorted(words.dangling))
        self.leading_titles = re.compile(rf"(?:{titles}\.?\s+)+", re.IGNORECASE)
        self.leading_connectors = re.compile(rf"(?:{connectors}\s+)+")
        self.trailing_connectors = re.compile(rf"(?:\s{connectors}['’]?|\s?[-–—,/]|\s[„“«(]){{1,6}}\Z")
        self.generic_noun_stems = {stem_word(noun, language) for noun in words.bare_nouns}
        # This is matched against the reversed text before a name, so that it is anchored at a single offset.
        reversed_honorifics = join_patterns(sorted(honorific[::-1] for honorific in words.addresses))
        self.reversed_prefix = re.compile(
            r"(?P<initials>(?:[ -]?\.[^\W\d_])+)(?![\w.])"
            r"| (?:red no|[rn]ed na)[Vv]\b"
            rf"|-l[aeAE]\b| (?:{_IRISH_PARTICLES[::-1]})\b"
            rf"|(?: (?:{'|'.join(LEADING_PARTICLES)[::-1]}))+(?= \.?(?i:{reversed_honorifics})\b)"
        )


_get_patterns = cache(_BoundaryPatterns)


def adjust_span_boundaries(text: str, spans: list[Span], language: Language) -> list[Span]:
    """Trim and extend `spans`, so that "Lee-Smith", "George W. Bush" and "COP-26" in `text` are one span each."""
    results: list[Span] = []
    for start, end, type_, score in _split_at_line_breaks(text, spans):
        bounds = _trim_name(text[start:end], type_ == "PER", text.startswith("-", end), language)
        if not bounds:
            continue
        start, end = start + bounds[0], start + bounds[1]
        if type_ == "PER":
            prefix_start = _find_prefix_start(text, start, language)
            if results and _is_same_person(text, results[-1], prefix_start, start):
                prefix_start = min(prefix_start, results.pop().start)
            if not results or results[-1].end <= prefix_start:
                start = prefix_start
        elif type_ == "MISC" and (number := _ACRONYM_NUMBER_PATTERN.match(text, end)):
            end = number.end()
        if text.startswith(_CLOSING_QUOTES, end) and _UNCLOSED_QUOTE_PATTERN.search(text, start, end):
            end += 1
        if not results or results[-1].end <= start:
            results.append(Span(start, end, type_, score))
    return results


def _split_at_line_breaks(text: str, spans: list[Span]) -> Iterator[Span]:
    # Headings and list items have no full stop, so the tagger may join names across lines.
    for span in spans:
        if text.find("\n", span.start, span.end) < 0:
            yield span
        else:
            for line in _LINE_PATTERN.finditer(text, span.start, span.end):
                yield Span(*line.span(), span.type, span.score)


@lru_cache(50_000)
def _trim_name(name: str, is_person: bool, has_hyphen_after: bool, language: Language) -> tuple[int, int] | None:
    """Return the bounds of `name` without the titles, punctuation and connectors such as "of" at its ends.

    Return None if the remainder is a single letter, a title, a word prefix or a generic noun such as "Treaty".
    """
    patterns, words = _get_patterns(language), language.words
    start, end = 0, len(name)
    if match := patterns.trailing_connectors.search(name):
        end = match.start()
    leading_words = patterns.leading_titles if is_person else patterns.leading_connectors
    for pattern in (_LEADING_PUNCTUATION_PATTERN, leading_words):
        if match := pattern.match(name, start, end):
            start = match.end()
    name = name[start:end]
    lowercase = name.lower()
    if (len(name) == 1 and name.isascii()) or not any(map(str.isalnum, name)):
        return None
    if lowercase.removesuffix(".") in words.titles or name in words.dangling:
        return None
    if has_hyphen_after and lowercase in words.prefixes:
        return None
    stem = stem_word(lowercase, language) if words.endings and name.isalpha() else lowercase
    return None if name.isalpha() and stem in patterns.generic_noun_stems else (start, end)


def _find_prefix_start(text: str, start: int, language: Language) -> int:
    """Return the offset of the initials or the particle ("Mrs de Palacio", "al-Sisi") before `start`, or `start`."""
    match = _get_patterns(language).reversed_prefix.match(text[max(start - _PREFIX_WINDOW, 0) : start][::-1])
    if not match:
        return start
    initials = match["initials"]
    # In French, "M." is a title.
    if initials and (not initials.isupper() or initials.strip(". ").lower() in language.words.titles):
        return start
    return start - match.end()


def _is_same_person(text: str, previous: Span, prefix_start: int, start: int) -> bool:
    # A hyphen or a prefix must join the two names: adjacent names may be subject and object in German.
    is_joined_by_prefix = prefix_start < start and text[previous.end : prefix_start] in ("", " ")
    return previous.type == "PER" and (is_joined_by_prefix or text[previous.end : start] == "-")
