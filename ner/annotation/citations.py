"""Find citations of numbered acts, such as "Regulation (EC) No 1049/2001", which no dictionary can enumerate."""

import re
from functools import cache

from ner.languages import ENGLISH, Language
from ner.records import Entity, Label

CITATION_SOURCE = "citation"
_ACT_TYPES = ("regulation", "directive", "decision")
_NUMBER_SLASH_PATTERN = re.compile(r"/(?<=\d/)\d")
_LIST_SEPARATOR_PATTERN = re.compile(r"(?:,|,? \w{1,4}) ")
_ACT_TYPE_WINDOW = 40


class _CitationPatterns:
    def __init__(self, language: Language) -> None:
        words = language.citations
        act_type = "|".join(f"(?P<{name}>{getattr(words, name)})" for name in _ACT_TYPES)
        communities, digits = rf"{words.community}(?:,\s?{words.community})?", r"(?P<number>\d{1,4}/\d{1,4})"
        number = rf"(?:\(?{communities}\)?\s)?(?:{words.number_sign}\s?)?{digits}(?:/{words.community})?"
        separator = rf"\s(?:{words.between}\s){{0,2}}"
        if language.number_before_act:
            citation = rf"{number}{separator}(?:{act_type})"
        else:
            citation = rf"{words.before_act}?(?:{act_type}){separator}{number}"
        self.citation = re.compile(rf"(?<![\w/]){citation}(?![\w/])", re.IGNORECASE)
        bracketed, sign = rf"\({communities}\)", rf"(?:(?:{words.number_sign}|n[°º])\s?)?"
        # A number with a marker such as "/EC" or "(EU)" on either side.
        self.marked_number = re.compile(
            rf"(?P<bracket>{bracketed}\s?)?{sign}(?<![\d/]){digits}"
            rf"(?:/{words.community}\b|\s{bracketed}(?!\s?{sign}\d)|(?(bracket)(?![\w/])|(?!)))"
        )
        # Up to two extra letters match a plural.
        self.preceding_act_type = re.compile(rf"\b(?:{act_type})\w{{0,2}}[\s,(\[]+{sign}\Z", re.IGNORECASE)


_get_patterns = cache(_CitationPatterns)


def find_citations(text: str, language: Language = ENGLISH) -> list[Label]:
    """Return a label for each citation in `text`, in ascending order."""
    # Few texts contain an act number, and this check is much cheaper than the full patterns.
    if not _NUMBER_SLASH_PATTERN.search(text):
        return []
    patterns = _get_patterns(language)
    citations = [_build_label(match, _get_act_type(match)) for match in patterns.citation.finditer(text)]
    return _add_standalone_numbers(text, citations, patterns)


def _add_standalone_numbers(text: str, citations: list[Label], patterns: _CitationPatterns) -> list[Label]:
    """Add the numbers in "Directives 2004/17/EC and 2004/18/EC" and "the Directive (92/43/EEC)" to `citations`.

    A number of unknown act type gets a label without an id, so that its "EC" is not linked to the European Community.
    """
    labels, pending_citations = list[Label](), citations[::-1]
    for match in patterns.marked_number.finditer(text):
        start, end = match.span()
        while pending_citations and pending_citations[-1].start < end:
            labels.append(pending_citations.pop())
        if labels and labels[-1].end > start:
            labels[-1] = labels[-1]._replace(end=max(labels[-1].end, end))
            continue
        act_type = None
        if type_match := patterns.preceding_act_type.search(text, max(start - _ACT_TYPE_WINDOW, 0), start):
            act_type = _get_act_type(type_match)
        elif labels and _LIST_SEPARATOR_PATTERN.fullmatch(text, labels[-1].end, start):
            act_type = (labels[-1].entity.entity_id or "").partition(":")[0]
        labels.append(_build_label(match, act_type))
    return labels + pending_citations[::-1]


def _get_act_type(match: re.Match[str]) -> str:
    return next(act_type for act_type in _ACT_TYPES if match[act_type])


def _build_label(match: re.Match[str], act_type: str | None) -> Label:
    entity = Entity(None, match[0], "legislation")
    if act_type:
        entity = Entity(f"{act_type}:{match['number']}", f"{act_type.title()} {match['number']}", "legislation")
    return Label(*match.span(), ("MISC",), CITATION_SOURCE, entity)
