"""Match names against the bundled members. The indexes are in the index cache, and are parsed by key."""

import datetime
from collections import defaultdict
from functools import lru_cache
from typing import Literal

from ner.io.index_cache import cache_as_mapping
from ner.kb.members import MEMBERS_DATE, Member, load_member_index, load_members
from ner.kb.records import includes_date
from ner.languages import Language
from ner.linking import person_names
from ner.linking.person_names import compute_blocking_key, compute_consonant_key, match_name_words, split_name
from ner.text.inflection import detect_script

_CACHE_SIZE = 50_000


def find_seated_members(name: str, language: Language, date: datetime.date | None) -> list[Member]:
    """Return the members with a seat on `date` who have `name` as a full, shortened or family name."""
    members = _find_members(name, language, is_complete=False)
    return [member for member in members if includes_date(member.list_seats(), date)]


def find_members_by_full_name(name: str, language: Language, date: datetime.date | None) -> list[Member]:
    """Return the members of any term who have the full `name`. Without `date`, a recent member's may be shortened."""
    members = list(_find_members(name, language, is_complete=True))
    if not members and not date:
        members = find_seated_members(name, language, MEMBERS_DATE)
    if not members and detect_script(name) != "LATIN" and (key := compute_consonant_key(name)):
        # A transcription by sound may change the first letters, and thus the blocking key.
        namesakes = (load_member_index()[member_id] for member_id in _index_by_consonant_key().get(key, ()))
        members = [member for member in namesakes if includes_date(member.list_seats(), date or MEMBERS_DATE)]
    return members


@lru_cache(_CACHE_SIZE)
def _find_members(name: str, language: Language, *, is_complete: bool) -> tuple[Member, ...]:
    rows = _index_names("complete" if is_complete else "partial").find_value(compute_blocking_key(name)) or ()
    member_ids = match_name_words(name, [(tuple(words), member_id) for member_id, *words in rows], language)
    return tuple(load_member_index()[member_id] for member_id in dict.fromkeys(member_ids))


@cache_as_mapping
def _index_names(kind: Literal["complete", "partial"]) -> dict[str, list[tuple[str, ...]]]:
    """Return the member's id and the words of each form of a member's name, by blocking key."""
    list_forms = person_names.list_name_orders if kind == "complete" else person_names.list_name_forms
    index = defaultdict(list)
    for member in load_members().values():
        for name in member.list_names():
            for form in list_forms(name):
                index[compute_blocking_key(form)].append((member.id, *split_name(form)))
    return index


@cache_as_mapping
def _index_by_consonant_key() -> dict[str, list[str]]:
    index = defaultdict(list)
    for member in load_members().values():
        if key := compute_consonant_key(member.name):
            index[key].append(member.id)
    return index
