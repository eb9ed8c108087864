"""Reader for a user's table about members, parties, groups or countries, with optional dates."""

import calendar
import re
from collections.abc import Container, Iterator
from itertools import islice
from pathlib import Path

from ner.errors import PlenaryError
from ner.io.dates import DateFormat, parse_date, parse_partial_date
from ner.io.tables import Row, Table
from ner.records import ATTRIBUTE_PREFIX, MEMBER_PREFIX, SPEAKER_PREFIX, AttributeRow, Membership
from ner.sources.cells import drop_missing_cells, extract_other_columns, find_column, to_country_code
from ner.sources.fields import FIELD_HEADERS
from ner.speeches.gender import GENDER_COLUMNS, normalize_gender
from ner.speeches.proceedings import get_term_date_range
from ner.text.normalization import recase_uppercase_name

MAX_ROW_COUNT = 100_000
_USER_ID_COLUMNS = ("speakerid", "personid")
# The normalized column names of each field, in order of precedence.
_COLUMNS_BY_FIELD = {
    "id": ("mepid", "epid", "mepidentifier", "memberid", *_USER_ID_COLUMNS),
    "name": ("fullname", "mepname", "membername", "speakername", "name", "mep", "member", "speaker"),
    "first_name": ("firstname", "givenname", "mepgivenname"),
    "last_name": ("lastname", "familyname", "surname", "mepfamilyname"),
    "party": ("speakerparty", "nationalparty", "nationalpoliticalgroup", "party", "partyname", "politicalparty"),
    "group": (*FIELD_HEADERS["group"], "eugroup", "groupfamily"),
    "country": (*FIELD_HEADERS["country"], "countrycode", "memberstate"),
    "gender": GENDER_COLUMNS,
    "committee": ("committee", "committees"),
    "start": ("start", "from", "startdate", "validfrom", "datefrom", "fromdate", "since", "begin", "startyear"),
    "end": ("end", "to", "enddate", "validto", "dateto", "todate", "until", "endyear"),
    "year": ("year",),
    "term": ("term", "epterm"),
}
_DATE_FIELDS = ("start", "end", "year", "term")
# These mark a dictionary, a file of corrections, a manifest, or speeches whose text column has an unusual name.
_OTHER_FORMAT_COLUMNS = {"type", "entityid", "file", "path", "date", "speechid"}
_MAX_CELL_LENGTH, _SAMPLE_ROW_COUNT = 300, 50


def find_table(path: Path) -> Table | None:
    """Return the table at `path` if it has a key column, another column, and no cell as long as a speech."""
    table = Table.from_file(path, _is_attribute_header)
    rows = islice(table.read_rows(), _SAMPLE_ROW_COUNT) if table else ()
    return None if any(len(cell) > _MAX_CELL_LENGTH for _, row in rows for cell in row.values()) else table


def describe_table(table: Table) -> str:
    """Return a message that names the key, the fields and the attributes of `table`."""
    (key_kind, fields), headers = _match_columns(table.columns), table.headers_by_column
    mapping = ", ".join(f"{field} from {headers[column]!r}" for field, column in fields.items())
    attributes = [header.lower() for column, header in headers.items() if column and column not in fields.values()]
    return f"a table by {key_kind}, with {mapping}. Speakers' attributes: {', '.join(attributes) or 'no others'}"


def read_attribute_rows(table: Table, ignored_columns: Container[str] = ()) -> Iterator[tuple[Row, AttributeRow]]:
    """Yield each row of `table` that has a key, with its record. The values in `ignored_columns` are left out."""
    rows = list(islice(table.read_rows(), MAX_ROW_COUNT + 1))
    if len(rows) > MAX_ROW_COUNT:
        raise PlenaryError(f"{table.path} has no text column, and exceeds {MAX_ROW_COUNT:,} rows of attributes.")
    key_kind, fields = _match_columns(table.columns)
    date_cells = (row[fields[field]] for _, row in rows for field in ("start", "end") if field in fields)
    date_format = DateFormat.from_cells([(cell, "") for cell in date_cells])
    for line_number, row in rows:
        cells = {column: cell for column, cell in drop_missing_cells(row).items() if column not in ignored_columns}
        values = {field: cells[column] for field, column in fields.items() if column in cells}
        dates = _parse_dates(values, f"{table.path}, line {line_number}", date_format)
        other_cells = extract_other_columns(cells, table.headers_by_column, fields.values())
        entries = [(ATTRIBUTE_PREFIX + header, _normalize_decimal(cell, table)) for header, cell in other_cells]
        country, name = to_country_code(values.get("country")), None
        if key_kind == "person":
            key, name = _parse_person_id(values.get("id", ""), fields.get("id")), _parse_name(values)
            entries += ((kind, values[kind]) for kind in ("party", "group") if kind in values)
            entries += (("committee", code) for code in _split_committees(values.get("committee", "")))
        else:
            # As a group, NA stands for the non-attached members.
            key, country = (country or "", None) if key_kind == "country" else (row[fields[key_kind]], country)
        memberships = tuple(Membership.from_dates(*dates, kind, body) for kind, body in entries)
        if key or name:
            yield row, AttributeRow(key_kind, key, name, country, normalize_gender(values.get("gender")), memberships)


def _is_attribute_header(columns: list[str]) -> bool:
    key_kind, _ = _match_columns(columns)
    return bool(key_kind) and sum(map(bool, columns)) > 1 and _OTHER_FORMAT_COLUMNS.isdisjoint(columns)


def _match_columns(columns: Container[str]) -> tuple[str, dict[str, str]]:
    """Return what the rows are about, or an empty string, and the column of each field that has one."""
    fields = {field: column for field, names in _COLUMNS_BY_FIELD.items() if (column := find_column(columns, names))}
    if find_column(fields, ("id", "name", "last_name")):
        return "person", fields
    if key_kind := find_column(fields, ("party", "group", "country")):
        return key_kind, {field: fields[field] for field in (key_kind, "country", *_DATE_FIELDS) if field in fields}
    # A bare `id` is a member's number only if nothing else can be the key.
    return "person" if "id" in columns else "", fields | {"id": "id"}


def _normalize_decimal(cell: str, table: Table) -> str:
    """A spreadsheet that separates columns with semicolons writes 5.9 as 5,9."""
    return cell.replace(",", ".") if table.separator == ";" and re.fullmatch(r"-?\d+,\d+", cell) else cell


def _parse_person_id(cell: str, column: str | None) -> str:
    if not cell or ":" in cell:
        return cell
    return (SPEAKER_PREFIX if column in _USER_ID_COLUMNS else MEMBER_PREFIX) + cell.removesuffix(".0")


def _parse_name(values: Row) -> str | None:
    parts = (values[field] for field in ("first_name", "last_name") if field in values)
    return recase_uppercase_name(values.get("name") or " ".join(parts)) or None


def _split_committees(cell: str) -> list[str]:
    """A comma separates codes, but also occurs in the full name of a committee."""
    names = re.split(r"\s*[|;]\s*|(?<=\b[A-Za-z0-9]{4})\s*[,/]\s*(?=[A-Za-z0-9]{4}\s*(?:[,/]|$))", cell)
    return [name if " " in name else name.upper() for name in names if name]


def _parse_dates(values: Row, location: str, date_format: DateFormat) -> tuple[object, object]:
    """Return the first and last day from `start` and `end`, else from `year`, else from `term`."""
    start, end = values.get("start", ""), values.get("end", "")
    if not (start or end):
        start = end = values.get("year", "")
    if not (start or end) and "term" in values:
        number = re.search(r"\d+", values["term"])
        if not (term_dates := get_term_date_range(int(number[0]) if number else 0)):
            raise PlenaryError(f"{location}: the term {values['term']!r} is invalid; expected a number such as 9.")
        return term_dates
    first, last = _parse_day_range(start, location, date_format)[0], _parse_day_range(end, location, date_format)[1]
    if first and last and last < first:
        raise PlenaryError(f"{location}: the end {last} is before the start {first}.")
    return first, last


def _parse_day_range(cell: str, location: str, date_format: DateFormat) -> tuple[str, str]:
    if partial_date := parse_partial_date(cell.removesuffix(".0")):
        year, _, month = partial_date.partition("-")
        day_count = calendar.monthrange(int(year), int(month or 12))[1]
        return f"{year}-{month or '01'}-01", f"{year}-{month or 12}-{day_count}"
    day = str(parse_date(cell, location, date_format) or "")
    return day, day
