"""Resolve the acronyms and names that the sources use for the political groups."""

import datetime
import re
from typing import NamedTuple

from ner.kb import load_political_groups

_IGNORED_TEXT_PATTERN = re.compile(
    r"^(?:confederal )?group of (?:the )?| group\b| in the european parliament|[\W_]", re.IGNORECASE
)


class Group(NamedTuple):
    acronym: str
    # Shared by a group and its successors.
    family: str


def _compute_group_key(name: str) -> str:
    return _IGNORED_TEXT_PATTERN.sub("", name).upper()


_GROUPS_BY_KEY = {
    _compute_group_key(name): Group(group.acronym, group.family)
    for group in load_political_groups()
    for name in (group.acronym, *group.names, *group.ambiguous_names, *group.codes, *group.full_names)
}
_FOUNDING_DATES_BY_ACRONYM = {group.acronym: group.founded for group in load_political_groups()}


def find_group(acronym: str) -> Group | None:
    """Return the group that `acronym`, or a code or full name, denotes."""
    return _GROUPS_BY_KEY.get(_compute_group_key(acronym))


def resolve_group(name: str) -> Group:
    """Return the group that `name` denotes. An unrecognised `name` becomes its own acronym and family."""
    return find_group(name) or Group(name, name)


def get_founding_date(name: str) -> datetime.date | None:
    """Return the first day of the month in which the group `name` was formed, if groups.toml has it."""
    return _FOUNDING_DATES_BY_ACRONYM.get(resolve_group(name).acronym)
