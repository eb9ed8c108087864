"""Reader for lists of the Parliament's members."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path

from ner.errors import PlenaryError
from ner.io import markup
from ner.io.dates import parse_date
from ner.io.table_formats import TableRow
from ner.io.tables import Row, Table
from ner.kb.members import MEMBERS_DATE
from ner.records import MEMBER_PREFIX, AttributeRow, Membership, Person
from ner.sources import attribute_tables
from ner.sources.cells import to_country_code
from ner.speeches import proceedings
from ner.speeches.memberships import implies_seat, intersect_memberships
from ner.text.normalization import recase_uppercase_name

# The columns that identify each layout: the id column, then the name columns.
COLUMN_LAYOUTS = (
    ("mepidentifier", "mepgivenname", "mepfamilyname"),
    ("epid", "firstname", "lastname"),
    ("id", "fullname", "politicalgroup"),
)
# Published lists give one group for a member's whole career, so these columns are ignored.
_PUBLISHED_GROUP_COLUMNS = frozenset({"eugroup", "politicalgroup"})
_TERM_PATTERN = re.compile(r"(?:term|meps)[-_ ]?(\d\d?)(?!\d)", re.IGNORECASE)


def find_table(path: Path) -> Table | None:
    return Table.from_file(path, lambda columns: any(set(layout) <= set(columns) for layout in COLUMN_LAYOUTS))


def parse_id_and_name(row: Row) -> tuple[str, str | None]:
    """Return the member id and the name in `row`. The name is None if it is corrupt."""
    id_column, *name_columns = next(layout for layout in COLUMN_LAYOUTS if set(layout) <= row.keys())
    name = recase_uppercase_name(" ".join(row[column] for column in name_columns if column != "politicalgroup"))
    # The Parliament's export replaces each letter outside Windows-1252 by a question mark.
    return MEMBER_PREFIX + row[id_column], None if "?" in name else name


def read_members(path: Path) -> Iterator[Person | AttributeRow]:
    """Yield the records of the list of members, or of the user's table of attributes, at `path`."""
    if table := find_table(path):
        yield from _read_list(table)
    elif table := attribute_tables.find_table(path):
        yield from (record for _, record in attribute_tables.read_attribute_rows(table))


def read_xml_list(path: Path) -> Iterator[Person | AttributeRow]:
    """Yield the members in the Parliament's XML list at `path`, which has one element per column."""
    rows = [
        dict.fromkeys(("id", "fullName", "politicalGroup"), "")
        | {markup.get_local_name(child): markup.extract_text(child) for child in element}
        for element in markup.read_elements(path, "mep")
    ]
    header = list(dict.fromkeys(name for row in rows for name in row))
    table_rows = [TableRow(number, f"member {number}", row) for number, row in enumerate(rows, 1)]
    return _read_list(Table(path, header, lambda _: iter(table_rows)))


def _read_list(table: Table) -> Iterator[Person | AttributeRow]:
    """A published list has a member's last party and committees, so they apply to the last term only."""
    is_published = not _PUBLISHED_GROUP_COLUMNS.isdisjoint(table.columns)
    ignored_columns = _PUBLISHED_GROUP_COLUMNS | {"id", "mepcitizenship"}
    for row, record in attribute_tables.read_attribute_rows(table, ignored_columns):
        person_id, name = parse_id_and_name(row)
        if person_id == MEMBER_PREFIX:
            raise PlenaryError(f"{table.path}: the member {record.name} has no id.")
        start, end = parse_seat_dates(row, table.path.name, f"{table.path}, {record.name}")
        memberships = [Membership.from_dates(start, end, "seat")] if start else []
        if is_published:
            bodies = list(filter(implies_seat, record.memberships))
            memberships += intersect_memberships(bodies, [_get_last_term(row, end)])
        else:
            bodies = [entry for entry in record.memberships if start and entry.kind == "group"]
            memberships += [Membership.from_dates(start, end, "group", entry.body) for entry in bodies]
        cell, is_country_of_election = row.get("country") or row.get("mepcitizenship", ""), bool(row.get("country"))
        code = to_country_code(cell.upper() if len(cell) == 2 else cell)
        country = code if code and len(code) == 2 else None
        yield Person(person_id, name, country, tuple(memberships), (), is_country_of_election, record.gender)
        if other_entries := tuple(entry for entry in record.memberships if entry not in bodies):
            yield AttributeRow("person", person_id, name, None, None, other_entries)


def _get_last_term(row: Row, end: datetime.date | None) -> Membership:
    term = int(row["term"]) if row.get("term", "").isdigit() else proceedings.get_term(end or MEMBERS_DATE)
    return Membership.from_dates(*(proceedings.get_term_date_range(term or 0) or (end, end)), "seat")


def parse_seat_dates(row: Row, file_name: str, location: str) -> tuple[datetime.date | None, datetime.date | None]:
    """Return `start` and `end` of `row`, or else the date range of the term in `file_name`. Errors name `location`."""
    start, end = (parse_date(row.get(column, ""), location) for column in ("start", "end"))
    if not start and (match := _TERM_PATTERN.search(file_name)):
        return proceedings.get_term_date_range(int(match[1])) or (None, None)
    return start, end
