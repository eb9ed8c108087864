"""Resolve each member's country from sources that may disagree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from ner.records import MEMBER_PREFIX

# The Parliament's numbers of all members and observers that Estonia sent from 2003 to 2026.
_ESTONIAN_MEMBER_IDS = frozenset(
    MEMBER_PREFIX + number
    for number in """23859 23860 23861 23862 23863 23864 26829 28421 28424 28980 37200 97025 97136 97230 97308 124696
    124697 124698 124700 129073 188096 193879 197131 197491 197493 197497 204449""".split()
)
_SWAPPED_CODES = {"EE": "ES", "ES": "EE"}


class SourceRank(IntEnum):
    """The reliability of a source for the country of election. A lower value takes precedence."""

    OPEN_DATA = 0
    TALK_OF_EUROPE = 1
    MEMBER_LIST = 2
    SPEECH_TABLE = 3
    BUNDLED = 4
    # The Parliament's export lists citizenship. Lists stored by an earlier release also have this rank, since their
    # statements do not record the column.
    CITIZENSHIP = 5
    SWAPPED_CITIZENSHIP = 6


class CountryClaim(NamedTuple):
    """The country that the file at `path` states for one person."""

    person_id: str
    country: str
    rank: SourceRank
    path: str


class CountryConflict(NamedTuple):
    """The conflicting `claims` about `person_id`, and the selected `country`."""

    person_id: str
    # None if equally reliable sources disagree.
    country: str | None
    claims: list[CountryClaim]


class CountryResolution(NamedTuple):
    """The result of `resolve_countries`. `countries` is keyed by person id."""

    countries: dict[str, str | None]
    conflicts: list[CountryConflict]
    # The number of corrected members, by the path of each list that swaps Spain and Estonia.
    swap_counts: dict[str, int]


def resolve_countries(claims: Iterable[CountryClaim]) -> CountryResolution:
    """Choose one country per person: by `rank`, then by the number of files. The order of `claims` is irrelevant."""
    claims_by_person, swap_counts = defaultdict(list), {}
    file_key = attrgetter("rank", "path")
    for (rank, path), group in groupby(sorted(set(claims), key=attrgetter("rank", "path", "country")), file_key):
        file_claims = list(group)
        is_swapped = rank == SourceRank.CITIZENSHIP and _has_swapped_codes(file_claims)
        if is_swapped:
            swap_counts[path] = sum(claim.country in _SWAPPED_CODES for claim in file_claims)
        for claim in file_claims:
            if is_swapped:
                country = _SWAPPED_CODES.get(claim.country, claim.country)
                claim = claim._replace(country=country, rank=SourceRank.SWAPPED_CITIZENSHIP)
            claims_by_person[claim.person_id].append(claim)
    countries = {person_id: _select_country(person_claims) for person_id, person_claims in claims_by_person.items()}
    conflicts = [
        CountryConflict(person_id, countries[person_id], sorted(person_claims, key=file_key))
        for person_id, person_claims in sorted(claims_by_person.items())
        if len({claim.country for claim in person_claims}) > 1
    ]
    return CountryResolution(countries, conflicts, swap_counts)


def _has_swapped_codes(file_claims: Sequence[CountryClaim]) -> bool:
    """Return whether `file_claims` label most of `_ESTONIAN_MEMBER_IDS` as ES or, without those ids, more EE than ES.

    A file without those ids and with at least as many ES as EE is correct: its Estonian members were elected later.
    """
    if counts := Counter(claim.country for claim in file_claims if claim.person_id in _ESTONIAN_MEMBER_IDS):
        return counts["ES"] > counts["EE"]
    counts = Counter(claim.country for claim in file_claims)
    return counts["EE"] > counts["ES"]


def _select_country(claims: Sequence[CountryClaim]) -> str | None:
    """Narrow the candidates rank by rank, so that a less reliable source only breaks a tie."""
    candidates = {claim.country for claim in claims}
    for rank in SourceRank:
        file_counts = Counter(claim.country for claim in claims if claim.rank == rank)
        max_count = max(file_counts[country] for country in candidates)
        candidates = {country for country in candidates if file_counts[country] == max_count}
    return candidates.pop() if len(candidates) == 1 else None
