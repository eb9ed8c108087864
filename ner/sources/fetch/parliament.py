"""Fetch the Parliament's records for a set of dates, and store each response unmodified."""

import datetime
import logging
import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from ner.errors import PlenaryError, summarize_items
from ner.io import web
from ner.io.atomic import open_atomic_writer
from ner.records import Sitting, Speaker
from ner.sources import open_data, verbatim
from ner.sources.fetch.client import ParliamentClient
from ner.sources.fetch.members import fetch_member
from ner.sources.fetch.pending_dates import INCOMPLETE_PREFIX, NO_TEXT_REASON, NOT_REQUESTED_PREFIX, PendingDates
from ner.sources.fetch.response_store import ResponseStore
from ner.sources.fetch.speeches import SpeechFetcher
from ner.sources.open_data_rows import Row, parse_response
from ner.speeches import proceedings

log = logging.getLogger(__name__)

# Reports exist until at least 30 June 2021, and API speeches from 6 July at the latest. In between, both are requested.
FIRST_API_DATE = datetime.date(2021, 7, 1)
LAST_REPORT_DATE = datetime.date(2021, 7, 5)
# File name suffixes of reports, in order of preference: final in English, revised, provisional.
_REVISIONS = ("FNL_en", "REV", "PRV")
_MAX_CACHE_AGE_SECONDS = 30 * 86_400


@dataclass
class Fetcher:
    """Fetches from `api_url` and from `report_url_template`, which has {date} and optionally {term} and {revision}."""

    response_store: ResponseStore
    api_url: str
    report_url_template: str
    # The numbers of the speakers whose member records have not been fetched yet.
    pending_speaker_ids: set[str] = field(default_factory=set)
    # The numbers for which the API has no member record.
    unknown_speaker_ids: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        # Raises PlenaryError if `api_url` is invalid.
        web.redact_url(self.api_url)
        self._client, self._rows_by_body = ParliamentClient(self.api_url), dict[str, list[Row]]()
        if "{date}" not in self.report_url_template:
            raise PlenaryError(f"--day-files-url {web.redact_url(self.report_url_template)} must contain {{date}}.")

    def fetch_dates(self, dates: Collection[datetime.date], previously_pending: PendingDates) -> PendingDates:
        """Fetch the sittings among `dates`, failures in `previously_pending` last. Return the pending dates."""
        sittings, unverified_dates, reasons_by_date = self._classify_dates(dates)
        non_failures = (NOT_REQUESTED_PREFIX, NO_TEXT_REASON)
        failed_dates = {date for date, reason in previously_pending.items() if not reason.startswith(non_failures)}
        # Dates that always fail would otherwise open the circuit breaker before the others are requested.
        for date in sorted(sittings | unverified_dates, key=lambda date: (date in failed_dates, date)):
            try:
                has_text, failed_ids = self._fetch_date(date, has_failed_before=date in failed_dates)
            except PlenaryError as error:
                reasons_by_date[date] = str(error)
                if not reasons_by_date[date].startswith(NOT_REQUESTED_PREFIX):
                    log.warning("%s: %s", date, error)
                continue
            if failed_ids:
                reasons_by_date[date] = f"{INCOMPLETE_PREFIX} {summarize_items(sorted(failed_ids))}."
            elif has_text:
                log.info("%s: fetched", date)
            elif date in sittings:
                log.info("%s: no text", date)
                reasons_by_date[date] = NO_TEXT_REASON
        return reasons_by_date

    def fetch_speakers(self) -> None:
        """Fetch the seats, parties, groups and committees of `pending_speaker_ids`. Ids that fail stay pending."""
        errors = []
        for number in sorted(self.pending_speaker_ids):
            try:
                with self._client.track_failures("member"):
                    if not fetch_member(number, self._fetch_cached_rows, self._rows_by_body):
                        self.unknown_speaker_ids.add(number)
                self.pending_speaker_ids.remove(number)
            except PlenaryError as error:
                errors.append(error)
        if errors:
            log.warning("%s The next update retries the records of %d speakers.", errors[0], len(errors))

    def _classify_dates(
        self, dates: Collection[datetime.date]
    ) -> tuple[set[datetime.date], set[datetime.date], PendingDates]:
        """Return the sitting dates, the dates in years without a calendar, and those whose calendar request failed."""
        sittings, unverified_dates, reasons_by_date = set(), set(), PendingDates()
        for year in sorted({date.year for date in dates}):
            requested_dates = {date for date in dates if date.year == year}
            try:
                with self._client.track_failures("calendar"):
                    calendar = self._fetch_calendar(year)
            except PlenaryError as error:
                prefix = "" if str(error).startswith(NOT_REQUESTED_PREFIX) else f"{NOT_REQUESTED_PREFIX} no calendar. "
                reasons_by_date |= dict.fromkeys(requested_dates, f"{prefix}{error}")
                continue
            sittings |= requested_dates & calendar
            if not calendar:
                log.info("%d has no calendar, so every date is requested.", year)
                unverified_dates |= requested_dates
        return sittings, unverified_dates, reasons_by_date

    def _fetch_calendar(self, year: int) -> set[datetime.date]:
        dates = set()
        with suppress(web.NotFoundError):
            for page in list(self._client.fetch_pages("meetings", {"year": year})):
                try:
                    records = [record for row in page.rows for record in open_data.parse_row(row)]
                except open_data.MALFORMED_ROW_ERRORS as error:
                    raise PlenaryError(f"The calendar of {year} has a malformed row ({error!r}).") from error
                dates |= {record.date for record in records if isinstance(record, Sitting)}
                self.response_store.save_response(f"meetings/{year}-{page.offset}", page.body)
        return dates

    def _fetch_date(self, date: datetime.date, *, has_failed_before: bool) -> tuple[bool, set[str]]:
        """Return whether any text of `date` is published, and the ids of the records that could not be fetched."""
        if date >= FIRST_API_DATE:
            fetcher = SpeechFetcher(self._client, self.response_store, date, has_failed_before)
            try:
                with self._client.track_failures("speech", has_failed_before=has_failed_before):
                    fetcher.fetch_speeches()
            finally:
                self._add_pending_speakers(speaker for speech in fetcher.speeches for speaker in speech.speakers)
            if fetcher.speeches or fetcher.failed_ids:
                return bool(fetcher.speeches), fetcher.failed_ids
        if date <= LAST_REPORT_DATE:
            with self._client.track_failures("daily report", has_failed_before=has_failed_before):
                return self._fetch_report(date), set()
        return False, set()

    def _fetch_report(self, date: datetime.date) -> bool:
        """Store the latest revision of the report of `date`. Return False if none exists."""
        term = proceedings.get_term(date)
        template = self.report_url_template.replace("{term}", str(term)).replace("{date}", str(date))
        for url in dict.fromkeys(template.replace("{revision}", revision) for revision in _REVISIONS):
            with suppress(web.NotFoundError):
                body = self._client.fetch_bytes("reports", url, accept="application/xml, */*") or b""
                self._add_pending_speakers(verbatim.extract_speakers(body, f"The response of {web.redact_url(url)}"))
                suffix = verbatim.extract_filename_suffix(web.redact_url(url))
                self.response_store.save_response(f"{date}/CRE-{term}-{date}{suffix}", body, "xml")
                return True
        return False

    def _add_pending_speakers(self, speakers: Iterable[Speaker]) -> None:
        self.pending_speaker_ids |= {speaker_id.partition(":")[2] for speaker_id, _ in speakers if speaker_id}

    def _fetch_cached_rows(self, path: str) -> list[Row]:
        cached_path = self.response_store.find_latest_response(path)
        if cached_path and time.time() - cached_path.stat().st_mtime < _MAX_CACHE_AGE_SECONDS:
            return parse_response(cached_path.read_bytes(), str(cached_path))
        body, rows = self._client.fetch_optional_rows(path, {})
        if rows and self.response_store.save_response(path, body) == cached_path:
            # Rewrite the unchanged file, because its mtime is the time of the last validation.
            with open_atomic_writer(cached_path) as file:
                file.write(body)
        return rows
