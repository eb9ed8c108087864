"""A scheduled run: fetch the new sittings, then process the responses that the warehouse stores."""

import datetime
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.pipeline.run import PipelineRun
from ner.records import MEMBER_PREFIX, Source
from ner.sources.fetch import pending_dates
from ner.sources.fetch.parliament import Fetcher
from ner.sources.fetch.response_store import ResponseStore
from ner.speeches.proceedings import get_term
from ner.warehouse.locking import acquire_write_lock
from ner.warehouse.settings import Settings
from ner.warehouse.store import RAW_DIRECTORY_NAME, Warehouse

# Translations and corrections are published late, so recent dates are fetched again.
REFETCH_WINDOW = datetime.timedelta(21)
_ONE_DAY = datetime.timedelta(1)
# Keys in `runs.stage_inputs`.
_NEXT_DATE_KEY, _PENDING_SPEAKERS_KEY, _UNKNOWN_SPEAKERS_KEY = "first_due", "speakers_due", "speakers_unknown"


class UpdateResult(NamedTuple):
    counts: dict[str, int]
    # The requested dates that could not be fetched completely, with the reasons.
    failed_dates: pending_dates.PendingDates
    # Whether a date lacks different speeches than it did after the previous update.
    has_new_gaps: bool


def update_warehouse(settings: Settings, *, api_url: str, report_url_template: str) -> UpdateResult:
    """Fetch the dates from `settings.since` to `settings.until` from `api_url` and `report_url_template`, and run."""
    warehouse, today = Warehouse(settings.warehouse), datetime.date.today()
    if not settings.since and not warehouse.find_last_run():
        raise PlenaryError(f"{warehouse.directory} has no previous run to resume. Set the start date with --since.")
    fetcher = Fetcher(ResponseStore(warehouse.directory / RAW_DIRECTORY_NAME), api_url, report_url_template)
    with acquire_write_lock(warehouse):
        last_run = warehouse.find_last_run()
        state = last_run["stage_inputs"] if last_run else {}
        next_date, pending = _get_next_date(warehouse, state), _read_pending_dates(warehouse, state)
        since, until = settings.since or next_date or today + _ONE_DAY, min(settings.until or today, today)
        dates = {since + offset * _ONE_DAY for offset in range((until - since).days + 1)}
        dates |= {date for date in pending if (settings.since or datetime.date.min) <= date <= until}
        if not dates:
            raise PlenaryError(f"The date range up to {until} is empty. Set an earlier start date with --since.")
        # A missing text within `REFETCH_WINDOW` is not overdue, and is requested again in any case.
        failed_dates = {
            date: reason
            for date, reason in fetcher.fetch_dates(dates, pending).items()
            if reason != pending_dates.NO_TEXT_REASON or date < today - REFETCH_WINDOW
        }
        fetcher.pending_speaker_ids |= set(state.get(_PENDING_SPEAKERS_KEY, "").split())
        fetcher.unknown_speaker_ids |= set(state.get(_UNKNOWN_SPEAKERS_KEY, "").split())
        fetcher.pending_speaker_ids |= _find_members_to_refresh(warehouse, today) - fetcher.unknown_speaker_ids
        fetcher.fetch_speakers()
        # A later range with --until leaves the dates before it pending. One that extends to today does not.
        if next_date is None or since <= next_date or not settings.until:
            next_date = max(next_date or since, min(until + _ONE_DAY, today - REFETCH_WINDOW))
        remaining_dates = {date: reason for date, reason in pending.items() if date not in dates} | failed_dates
        new_state = {
            _NEXT_DATE_KEY: str(next_date),
            pending_dates.STAGE_INPUTS_KEY: pending_dates.to_json(remaining_dates),
            _PENDING_SPEAKERS_KEY: " ".join(sorted(fetcher.pending_speaker_ids)),
            _UNKNOWN_SPEAKERS_KEY: " ".join(sorted(fetcher.unknown_speaker_ids)),
        }
        run_settings = replace(settings, inputs=fetcher.response_store.list_glob_patterns(), since=None, until=None)
        counts = PipelineRun(run_settings).execute_stages(**new_state)
    new_failures = failed_dates.items() - pending.items()
    has_new_gaps = any(reason.startswith(pending_dates.INCOMPLETE_PREFIX) for _, reason in new_failures)
    # Stored responses are never corrected, so an old reject must not be reported by every later update.
    return UpdateResult(counts | {"rejected_of_input": counts["newly_rejected"]}, failed_dates, has_new_gaps)


def _read_pending_dates(warehouse: Warehouse, state: dict[str, str]) -> pending_dates.PendingDates:
    """Return the pending dates in `state`, except those whose verbatim report the user has since added."""
    if not (pending := pending_dates.from_stage_inputs(state)):
        return pending
    with warehouse.connect_to_current_tables("speeches") as connection:
        rows = connection.execute("SELECT DISTINCT date FROM speeches WHERE source = ?", [Source.VERBATIM]).fetchall()
    return {date: pending[date] for date in pending.keys() - {date for (date,) in rows}}


def _find_members_to_refresh(warehouse: Warehouse, date: datetime.date) -> set[str]:
    """Return the numbers of the members who spoke in the term of `date`, or whose committees were never fetched."""
    query = f"""SELECT DISTINCT split_part(speaker_id, ':', 2) FROM speeches
        WHERE speaker_id SIMILAR TO '{MEMBER_PREFIX}[0-9]+' AND (term = ? OR speaker_id NOT IN (
            SELECT person_id FROM people WHERE list_contains([entry.kind FOR entry IN memberships], 'committee')
        ))"""
    with warehouse.connect_to_current_tables("speeches", "people") as connection:
        return {number for (number,) in connection.execute(query, [get_term(date)]).fetchall()}


def _get_next_date(warehouse: Warehouse, state: Mapping[str, str]) -> datetime.date | None:
    if _NEXT_DATE_KEY in state:
        return datetime.date.fromisoformat(state[_NEXT_DATE_KEY])
    excluded_sources = (Source.PARLAMINT, Source.USER_TABLE, Source.RECORDING)
    query = f"SELECT max(date) FROM speeches WHERE source NOT IN {excluded_sources}"
    with warehouse.connect_to_current_tables("speeches") as connection:
        [(max_date,)] = connection.execute(query).fetchall()
    return min(max_date + _ONE_DAY, datetime.date.today() - REFETCH_WINDOW) if max_date else None
