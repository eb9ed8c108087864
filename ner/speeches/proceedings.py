"""Classify speeches by their headings, speaker lines and agenda titles.

These strings may be in another language than the speech, so they are matched against the patterns of all languages.
"""

import bisect
import datetime
import re
from functools import cache, lru_cache

from ner.languages import load_languages
from ner.languages.language import join_patterns
from ner.speeches.groups import Group, find_group
from ner.text.normalization import canonicalize_spelling, compute_folded_slug

# The strings that describe a speaker: the heading, the speaker line and other notes.
Captions = tuple[str, ...]

# Speakers and titles repeat across speeches.
_CACHE_SIZE = 20_000
# A speech's number within its day, as in 2-046 or 1-118-0000.
OFFICIAL_NUMBER_PATTERN = re.compile(r"\d-\d+(?:-\d+)?")

_TERM_START_DATES = [
    datetime.date.fromisoformat(date)
    for date in """1979-07-17 1984-07-24 1989-07-25 1994-07-19 1999-07-20 2004-07-20 2009-07-14 2014-07-01 2019-07-02
    2024-07-16 2029-07-01""".split()
]

_SPEAKER_LINE_PATTERN = re.compile(r"[^(].*\(([^()]{2,12})\)")
# A role's pattern is matched at the start of a caption or after a comma in it.
_CAPTION_TEMPLATE = "(?:^|, ){}"
# The roles that captions can state. The first match applies, here and in `_DEBATE_TYPES`.
_CAPTION_ROLES = ("commission", "council", "rapporteur", "group_speaker", "member")
ROLES = ("chair", *_CAPTION_ROLES, "guest")
_DEBATE_TYPES = ("explanation_of_vote", "question_time", "one_minute", "debate", "procedure")
# Sub-items inherit these types from their parent agenda item, regardless of their titles.
_INHERITED_TYPES = ("explanation_of_vote", "question_time", "one_minute")
_NUMBERED_TITLE_PATTERN = re.compile(r"(\d[\d.]*)\.\s+(.*)", re.DOTALL)
# As in "Voting time (continuation)".
_TITLE_SUFFIX_PATTERN = re.compile(r"\([^()]*\)$")


def get_term(date: datetime.date | None) -> int | None:
    """Return the number of the parliamentary term that contains `date`."""
    term = bisect.bisect(_TERM_START_DATES, date) if date else 0
    return term if 0 < term < len(_TERM_START_DATES) else None


def get_term_date_range(term: int) -> tuple[datetime.date, datetime.date] | None:
    """Return the first and last date of `term`, or None if it is out of range."""
    if not 0 < term < len(_TERM_START_DATES):
        return None
    return _TERM_START_DATES[term - 1], _TERM_START_DATES[term] - datetime.timedelta(1)


def append_ordinal(base_id: str, ordinal: int) -> str:
    """Return `base_id` for its first occurrence, and `base_id~ordinal` for later ones."""
    return f"{base_id}~{ordinal}" if ordinal > 1 else base_id


@lru_cache(_CACHE_SIZE)
def extract_captions(heading: str | None, notes: tuple[str, ...]) -> Captions:
    """Return `heading` and `notes` in normal form, without parenthesised notes, which are stage directions."""
    captions = (canonicalize_spelling(" ".join(text.split())).strip(" .,-−") for text in (heading or "", *notes))
    return tuple(caption for caption in captions if caption and not caption.startswith("("))


@lru_cache(_CACHE_SIZE)
def classify_role(captions: Captions, *, is_member: bool, has_heading: bool) -> str:
    """Return the role that `captions` state, or else the default that `is_member` and `has_heading` imply."""
    if any(map(is_chair, captions)):
        return "chair"
    for role in _CAPTION_ROLES:
        field = "on_behalf" if role == "group_speaker" else role
        if any(map(_compile_pattern(field, _CAPTION_TEMPLATE).search, captions)):
            return role
    if is_member or _is_in_writing(captions):
        return "member"
    return "guest" if has_heading else "unknown"


def is_chair(speaker_line: str) -> bool:
    """Return whether `speaker_line` is only the chair's title, in any official language."""
    return bool(_compile_pattern("chair").fullmatch(compute_folded_slug(speaker_line)))


@lru_cache(_CACHE_SIZE)
def extract_group(captions: Captions) -> Group | None:
    """Return the group in `captions`: from a speaker line such as "Soares (PSE)", or else from a heading."""
    matches = (*map(_SPEAKER_LINE_PATTERN.fullmatch, captions), *map(_compile_pattern("on_behalf").search, captions))
    return next(filter(None, (find_group(match[match.lastindex or 0]) for match in matches if match)), None)


def classify_delivery(captions: Captions, *, was_spoken: bool) -> str:
    if _is_in_writing(captions):
        return "written"
    return "oral" if was_spoken else "unknown"


def split_item_title(title: str) -> tuple[str, str]:
    """Split "13.1. Fisheries" into "13.1" and "Fisheries". The number is empty if `title` has none."""
    match = _NUMBERED_TITLE_PATTERN.fullmatch(title)
    return (match[1], match[2]) if match else ("", title)


@lru_cache(_CACHE_SIZE)
def classify_debate_type(title: str | None, delivery: str, parent_title: str | None = None) -> str | None:
    """Return the debate type for `title` and `delivery`. A sub-item, often named after a report, has `parent_title`."""
    item_type, parent_type = (_match_debate_type(text, delivery) if text else None for text in (title, parent_title))
    if parent_title and _match_debate_type(parent_title, "oral") in _INHERITED_TYPES:
        return parent_type
    return item_type or parent_type or ("debate" if title else None)


def _match_debate_type(title: str, delivery: str) -> str | None:
    is_vote = any(map(_compile_pattern("vote").search, (title, _TITLE_SUFFIX_PATTERN.sub("", title).rstrip())))
    # Older reports print written explanations under the vote itself.
    if delivery == "written" and is_vote:
        return "explanation_of_vote"
    matching_types = (name for name in _DEBATE_TYPES if _compile_pattern(name).search(title))
    return next(matching_types, "procedure" if is_vote else None)


@lru_cache(_CACHE_SIZE)
def _is_in_writing(captions: Captions) -> bool:
    return any(map(_compile_pattern("in_writing", _CAPTION_TEMPLATE + r"\b").search, captions))


@cache
def _compile_pattern(field: str, template: str = "{}") -> re.Pattern[str]:
    alternatives = join_patterns(getattr(language.report, field) for language in load_languages())
    return re.compile(template.format(alternatives), re.IGNORECASE)
