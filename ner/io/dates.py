"""Parsing of the date formats that occur in users' tables."""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from ner.errors import PlenaryError

_YEAR_FIRST_PATTERN = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(0[1-9]|1[0-2])\2([0-3]\d)")
_YEAR_LAST_PATTERN = re.compile(r"(?P<first>\d\d?)(?P<sep>[./-]) ?(?P<second>\d\d?)\2 ?(?P<year>\d{4}|\d\d)(?!\d)")
_UNPADDED_PATTERN = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)(?!\d)")
# Ordinal suffixes, a weekday, "of", and the "t" of "Sept".
_IGNORED_TEXT_PATTERN = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b|^\w+day\b|\bof\b|(?<=Sep)t\b", re.IGNORECASE)
_MONTH_NAME_FORMATS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%d%b%Y", "%d%b%y")
# Stata's 03may2019 may be followed by a time of day.
_TIME_PATTERN = re.compile(r"[ :]\d\d?:\d\d.*")
_PARTIAL_DATE_PATTERN = re.compile(r"(?P<year>1[6-9]\d\d|20\d\d)(?:\.0|(?:[-/m]|(?=\d\d))(?P<month>0?[1-9]|1[0-2]))?")
_YEAR_MONTH_FORMATS = ("%B %Y", "%b %Y", "%b-%Y", "%m/%Y", "%m.%Y", "%m-%Y")
# Excel serial dates from 1982 onward. A smaller number could be a day count of Stata or R, whose epochs differ.
_EXCEL_SERIAL_PATTERN = re.compile(r"([3-5]\d{4})(?:[.,]\d+)?")
_DAY_COUNT_PATTERN = re.compile(r"([12]?\d{4})(?:\.0)?")
# pandas writes dates to JSON as Unix time in milliseconds.
_MILLISECONDS_PATTERN = re.compile(r"(?:1\d|[3-9])\d{11}")
_EXCEL_EPOCH, _UNIX_EPOCH = datetime.date(1899, 12, 30), datetime.date(1970, 1, 1)
_EPOCH_BY_PROGRAM = {"Stata": datetime.date(1960, 1, 1), "R": _UNIX_EPOCH}


class DateFormat(NamedTuple):
    """The field order and the epoch of a date column, which resolve its ambiguous cells. None means unknown."""

    is_day_first: bool | None = None
    epoch: datetime.date | None = None

    @classmethod
    def from_cells(cls, dates_and_years: Iterable[tuple[str, str]], program: str | None = None) -> DateFormat:
        """Infer the format from `dates_and_years`, pairs of date cell and year cell (or ""), saved by `program`."""
        pairs = list(dates_and_years)
        day_counts = [(day_count, year[:4]) for cell, year in pairs if (day_count := _parse_day_count(cell))]

        def is_plausible(epoch: datetime.date) -> bool:
            days = ((epoch + datetime.timedelta(day_count), year) for day_count, year in day_counts)
            return all(year == str(day.year) if year.isdigit() else day <= datetime.date.today() for day, year in days)

        epochs = list(filter(is_plausible, _EPOCH_BY_PROGRAM.values()))
        epoch = _EPOCH_BY_PROGRAM.get(program or "") if len(epochs) > 1 else next(iter(epochs), None)
        return cls(_infer_day_first(cell for cell, _ in pairs), epoch)


def find_iso_date(text: str) -> datetime.date | None:
    """Return the first valid date in `text` that has the order year, month, day."""
    for year, _, month, day in _YEAR_FIRST_PATTERN.findall(text):
        with suppress(ValueError):
            return datetime.date(int(year), int(month), int(day))
    return None


@lru_cache(10_000)
def parse_partial_date(cell: str) -> str | None:
    """Return "2019" or "2019-05" if `cell` specifies only a year or a month, and otherwise None."""
    if match := _PARTIAL_DATE_PATTERN.fullmatch(cell):
        return f"{match['year']}-{match['month']:0>2}" if match["month"] else match["year"]
    date = _parse_with_formats(cell, _YEAR_MONTH_FORMATS)
    return f"{date:%Y-%m}" if date else None


def parse_date(cell: str, location: str, date_format: DateFormat | None = None) -> datetime.date | None:
    """Parse `cell` with `date_format`. Return None if it is empty; raise an error with `location` if it is invalid."""
    date = _try_parse_date(cell, *(date_format or DateFormat.from_cells([(cell, "")])))
    if date or not cell:
        return date
    hint = "Write it as year-month-day, as in 2014-07-01."
    if day_count := _parse_day_count(cell):
        dates = (f"{epoch + datetime.timedelta(day_count)} in {name}" for name, epoch in _EPOCH_BY_PROGRAM.items())
        hint = f"As a day count it is {' and '.join(dates)}. Add a column named year, or write it as year-month-day."
    elif (day_first := _try_parse_date(cell, True)) and (month_first := _try_parse_date(cell, False)):
        hint = f"It may be {day_first} or {month_first}. {hint}"
    raise PlenaryError(f"{location}: the date {cell[:40]!r} is invalid or ambiguous. {hint}")


def _infer_day_first(cells: Iterable[str]) -> bool | None:
    """Return the field order of the unambiguous `cells`, such as 25/03/2020. None if they conflict or are absent."""
    fields = ((int(match["first"]), int(match["second"])) for match in map(_YEAR_LAST_PATTERN.match, cells) if match)
    orders = {first > 12 for first, second in fields if max(first, second) > 12}
    return orders.pop() if len(orders) == 1 else None


def _parse_day_count(cell: str) -> int | None:
    match = _DAY_COUNT_PATTERN.fullmatch(cell)
    return int(match[1]) if match and not _PARTIAL_DATE_PATTERN.fullmatch(cell) else None


@lru_cache(10_000)
def _try_parse_date(cell: str, is_day_first: bool | None, epoch: datetime.date | None = None) -> datetime.date | None:
    if day_count := _parse_day_count(cell):
        return epoch + datetime.timedelta(day_count) if epoch else None
    if match := _EXCEL_SERIAL_PATTERN.fullmatch(cell):
        return _EXCEL_EPOCH + datetime.timedelta(int(match[1]))
    if _MILLISECONDS_PATTERN.fullmatch(cell):
        return _UNIX_EPOCH + datetime.timedelta(milliseconds=int(cell))
    if match := _UNPADDED_PATTERN.match(cell):
        with suppress(ValueError):
            return datetime.date(*map(int, match.groups()))
    if (match := _YEAR_LAST_PATTERN.match(cell)) and (date := _parse_year_last_date(match, is_day_first)):
        return date
    words = re.findall(r"\w+", _IGNORED_TEXT_PATTERN.sub("", _TIME_PATTERN.sub("", cell)))
    return _parse_with_formats(" ".join(words), _MONTH_NAME_FORMATS) or find_iso_date(cell)


def _parse_year_last_date(match: re.Match[str], is_day_first: bool | None) -> datetime.date | None:
    first, second, separator, year = int(match["first"]), int(match["second"]), match["sep"], match["year"]
    # Dots imply day-first order. With other separators, 01/02 is ambiguous.
    if separator == "." or first == second or max(first, second) > 12:
        is_day_first = separator == "." or second <= 12
    # 12-03-14 could also start with the year.
    if is_day_first is None or (len(year) == 2 and separator == "-"):
        return None
    day, month = (first, second) if is_day_first else (second, first)
    return _parse_with_formats(f"{day} {month} {year}", ["%d %m %Y" if len(year) == 4 else "%d %m %y"])


def _parse_with_formats(text: str, formats: Iterable[str]) -> datetime.date | None:
    for date_format in formats:
        with suppress(ValueError):
            return datetime.datetime.strptime(text, date_format).date()
    return None
