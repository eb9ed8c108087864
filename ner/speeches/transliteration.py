"""Find the member whose name a report prints in Greek or Cyrillic letters."""

import datetime
import re
from functools import cache

from ner.kb.members import load_members
from ner.text.inflection import compute_phonetic_key
from ner.text.normalization import compute_folded_slug

_NON_LATIN_PATTERN = re.compile("[Ά-ӿ]")
_COUNTRY_CODES = ("BG", "CY", "GR")
# Given names have variants, such as Georgios and Giorgos, so they may differ more than family names.
_MIN_FAMILY_NAME_RATIO, _MIN_GIVEN_NAME_RATIO = 80, 50


@cache
def transliterate_member_name(name: str, date: datetime.date) -> str:
    """Return the Latin spelling of `name` if it denotes a member who was elected by `date`, and otherwise `name`."""
    if not _NON_LATIN_PATTERN.search(name):
        return name
    from rapidfuzz.fuzz import ratio

    *given_keys, family_key = map(compute_phonetic_key, name.split())
    candidates = []
    for member in load_members().values():
        if not member.seats.startswith(_COUNTRY_CODES) or member.list_seats()[0].first > str(date):
            continue
        if compute_folded_slug(name) in map(compute_folded_slug, member.list_names()):
            return member.name
        given_name, *_, family_name = member.name.split()
        family_ratio = ratio(family_key, compute_phonetic_key(family_name))
        given_ratio = ratio(given_keys[0], compute_phonetic_key(given_name)) if given_keys else 100
        if family_ratio >= _MIN_FAMILY_NAME_RATIO and given_ratio >= _MIN_GIVEN_NAME_RATIO:
            candidates.append((family_ratio + given_ratio, member.name if given_keys else family_name))
    return max(candidates, default=(0, name))[1]
