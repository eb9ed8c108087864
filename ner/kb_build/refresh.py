"""`plenary kb refresh`: fetch what has changed since the date of the bundled data, and store it in a warehouse."""

import datetime
import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial

from ner.dictionary.entries import Entry
from ner.dictionary.kb_refresh import ACTS_PART, MEMBERS_PART, OFFICES_PART, PARTS, KbRefresh, MemberRecord
from ner.dictionary.sources import wikidata
from ner.errors import PlenaryError, summarize_items
from ner.kb import get_data_date
from ner.kb.members import load_members
from ner.kb.records import includes_date
from ner.kb_build.refresh_entries import (
    build_act_entries,
    build_body_entries,
    build_member_entries,
    build_office_holder_entries,
)
from ner.records import MEMBER_PREFIX, Person
from ner.sources.fetch.members import CurrentMemberFetcher
from ner.sources.open_data import MALFORMED_ROW_ERRORS
from ner.sources.statements import to_statement
from ner.warehouse.locking import acquire_write_lock
from ner.warehouse.store import KB_REFRESH_FILENAME, Warehouse

log = logging.getLogger(__name__)


def refresh_knowledge_base(warehouse: Warehouse, api_url: str) -> tuple[KbRefresh, list[str]]:
    """Refresh `warehouse` from `api_url` and Wikidata. Return the stored result, and a message for each failure.

    A part that fails keeps its entries and its date, and does not stop the other parts.
    """
    fetcher, path = CurrentMemberFetcher(api_url), warehouse.directory / KB_REFRESH_FILENAME
    # The failure record belongs to the runs, and a successful refresh must not clear it.
    with acquire_write_lock(warehouse, should_record_failure=False):
        previous = KbRefresh.load(path)
        builder = _RefreshBuilder(list(previous.entries), {record.subject: record for record in previous.members})
        dates, messages, today = dict(previous.dates), list[str](), datetime.date.today()
        # The office-holders follow the members, so that a new member who takes office has one id.
        updates: list[Callable[[], None]] = [
            partial(builder.update_members, fetcher),
            builder.update_office_holders,
            builder.update_acts,
        ]
        for part, update_part in zip(PARTS, updates, strict=True):
            log.info("Fetching the %s.", part)
            builder.errors.clear()
            try:
                update_part()
            except PlenaryError as error:
                builder.errors.append(str(error))
            except MALFORMED_ROW_ERRORS as error:
                builder.errors.append(f"A response has a malformed row ({error!r}).")
            messages += (f"The {part} are not up to date: {error}" for error in builder.errors)
            if not builder.errors:
                dates[part] = max(today, dates[part])
        result = KbRefresh(builder.entries, list(builder.members.values()), dates)
        warehouse.require_write_lock()
        result.save(path)
    return result, messages


@dataclass
class _RefreshBuilder:
    """Updates the previous `entries` and `members`. An entity that a response lacks keeps its data."""

    entries: list[Entry]
    members: dict[str, MemberRecord]
    # The failures that did not stop the current part.
    errors: list[str] = field(default_factory=list)

    def update_members(self, fetcher: CurrentMemberFetcher) -> None:
        since = get_data_date()
        numbers = fetcher.fetch_member_numbers(since)
        seated_ids = {member.id for member in load_members().values() if includes_date(member.list_seats(), since)}
        if missing_ids := sorted(seated_ids - {MEMBER_PREFIX + number for number in numbers}):
            self.errors.append(f"The Parliament's list of members lacks {summarize_items(missing_ids)}.")
        log.info("The Parliament lists %d members. Their records take about a second each.", len(numbers))
        fetched_at = datetime.datetime.now(datetime.UTC).timestamp()
        people, errors = fetcher.fetch_people(numbers)
        if errors:
            self.errors.append(f"{len(errors)} of {len(numbers)} records were not fetched. {errors[0]}")
        for person in people:
            self.members[person.person_id] = MemberRecord(person.person_id, to_statement(person).value, fetched_at)
        entries = [
            *build_member_entries(people, self._fetch_wikidata_ids()),
            *build_body_entries(fetcher.body_rows, people),
        ]
        self._replace_entries(MEMBERS_PART, entries, people)

    def update_office_holders(self) -> None:
        entries = wikidata.build_entries(wikidata.fetch_rows("office-holders"), OFFICES_PART, None)
        members = [entry for entry in self.entries if entry.source == MEMBERS_PART and entry.offices]
        self._replace_entries(OFFICES_PART, list(build_office_holder_entries(entries, members)))

    def update_acts(self) -> None:
        # Wikidata often gets an act's short title long after its adoption.
        rows = wikidata.fetch_act_rows(first_year=get_data_date().year - 1)
        self._replace_entries(ACTS_PART, list(build_act_entries(rows)))

    def _fetch_wikidata_ids(self) -> dict[str | None, str | None]:
        """Return the members' Wikidata ids by entity id. After a failure, return those of the previous refresh."""
        entries = self.entries
        try:
            entries = [*entries, *sorted(wikidata.build_entries(wikidata.fetch_rows("meps"), MEMBERS_PART, None))]
        except PlenaryError as error:
            self.errors.append(str(error))
        return {entry.entity_id: entry.wikidata_id for entry in entries if entry.wikidata_id}

    def _replace_entries(self, part: str, entries: list[Entry], people: Iterable[Person] = ()) -> None:
        """Replace the entries of `part` that have the id of one of `entries` or `people`."""
        ids = {entry.entity_id for entry in entries} | {person.person_id for person in people}
        # An office-holder's id changes if Wikidata adds the number of a member.
        ids |= {f"wikidata:{entry.wikidata_id}" for entry in entries}
        self.entries = [entry for entry in self.entries if entry.source != part or entry.entity_id not in ids] + entries
