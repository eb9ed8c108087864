"""Fetch the records of members from the Parliament's API, with those of their groups, parties and committees."""

import datetime
import re
from collections.abc import Callable, Iterable

from ner.errors import PlenaryError
from ner.io import web
from ner.records import MEMBER_PREFIX, Body, Person
from ner.sources import open_data
from ner.sources.fetch.client import ParliamentClient, Query
from ner.sources.open_data_rows import Row
from ner.speeches.proceedings import get_term
from ner.speeches.roster import merge_people


def fetch_member(number: str, fetch_rows: Callable[[str], list[Row]], body_rows: dict[str, list[Row]]) -> list[Person]:
    """Return the member `number` from `fetch_rows`, which takes a path. Add the bodies that `body_rows` lacks to it."""
    people = open_data.parse_valid_rows(fetch_rows(f"meps/{number}"), Person)
    for body_id in sorted({membership.body for person in people for membership in person.memberships}):
        if re.fullmatch(r"org/\d+", body_id) and body_id not in body_rows:
            body_rows[body_id] = fetch_rows(f"corporate-bodies/{body_id.removeprefix('org/')}")
    return people


class CurrentMemberFetcher:
    """Fetches all recent members from `api_url`, without a cache."""

    def __init__(self, api_url: str) -> None:
        # Raises PlenaryError if `api_url` is invalid.
        web.redact_url(api_url)
        self._client, self._rows_by_body = ParliamentClient(api_url), dict[str, list[Row]]()

    @property
    def body_rows(self) -> list[Row]:
        """The rows of the bodies of all members fetched so far."""
        return [row for rows in self._rows_by_body.values() for row in rows]

    def fetch_member_numbers(self, since: datetime.date) -> list[str]:
        """Return the numbers of the sitting members, and of all members of the terms of `since` and of today."""
        terms = sorted(filter(None, {get_term(since), get_term(datetime.date.today())}))
        requests: list[tuple[str, Query]] = [("meps", {"parliamentary-term": term}) for term in terms]
        numbers = set()
        for path, query in (*requests, ("meps/show-current", {})):
            rows = (row for page in self._client.fetch_pages(path, query) for row in page.rows)
            if not (
                matches := [match[1] for row in rows if (match := re.fullmatch(r"person/(\d+)", str(row.get("id"))))]
            ):
                raise PlenaryError(f"{self._client.format_url(path)} returned no members.")
            numbers.update(matches)
        return sorted(numbers)

    def fetch_people(self, numbers: Iterable[str]) -> tuple[list[Person], list[PlenaryError]]:
        """Return the members with `numbers`, with the names of their bodies, and an error for each one that failed."""
        people, errors = [], []
        for number in numbers:
            try:
                with self._client.track_failures("member"):
                    people.append(self._fetch_person(number))
            except PlenaryError as error:
                errors.append(error)
        return merge_people(people, open_data.parse_valid_rows(self.body_rows, Body)), errors

    def _fetch_person(self, number: str) -> Person:
        for person in fetch_member(number, self._fetch_rows, self._rows_by_body):
            has_seat = any(membership.kind == "seat" for membership in person.memberships)
            if person.person_id == MEMBER_PREFIX + number and person.name and has_seat:
                return person
        raise PlenaryError(f"{self._client.format_url(f'meps/{number}')} returned no member with a name and a seat.")

    def _fetch_rows(self, path: str) -> list[Row]:
        if rows := self._client.fetch_rows(path, {})[1]:
            return rows
        raise PlenaryError(f"{self._client.format_url(path)} returned no record.")
