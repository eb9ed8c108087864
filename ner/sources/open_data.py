"""Reader for responses of the Parliament's Open Data API: speeches, sittings, members and their groups."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from babel.core import get_global

from ner.errors import PlenaryError
from ner.io.files import get_stat_signature, read_record
from ner.records import MAX_RAW_LENGTH, MEMBER_PREFIX, PERSON_PREFIX, Body, Membership, Person, Record, Reject, Sitting
from ner.sources import open_data_rows
from ner.sources.open_data_rows import SITTING_ID_PATTERN, JsonObject, Row, get_english_label, get_last_segment, to_list
from ner.sources.open_data_speeches import read_speeches
from ner.speeches.gender import normalize_gender
from ner.text.normalization import recase_uppercase_name

# The exceptions that `parse_row` raises for a malformed row.
MALFORMED_ROW_ERRORS = (PlenaryError, KeyError, TypeError, ValueError, AttributeError)
_BODY_KINDS = {"EU_POLITICAL_GROUP": "group", "NATIONAL_CHAMBER": "party", "NATIONAL_POLITICAL_GROUP": "party"}
_BODY_KINDS |= {f"COMMITTEE_PARLIAMENTARY_{name}": "committee" for name in ("STANDING", "SUB", "SPECIAL", "TEMPORARY")}
# Matches the id of the Parliament in one term.
_TERM_BODY_PATTERN = re.compile(r"org/ep-\d+")


def read_records(path: Path) -> Iterator[Record]:
    """Yield the records of the response stored at `path`, and a `Reject` for each malformed row."""
    rows = open_data_rows.parse_response(read_record(path), str(path))
    item_titles = _load_item_titles(path, rows)
    for index, row in enumerate(rows, 1):
        try:
            yield from list(parse_row(row, item_titles.get(row.find_item_id(is_sub_item=True) or "")))
        except MALFORMED_ROW_ERRORS as error:
            reason = str(error) if isinstance(error, PlenaryError) else f"malformed row ({error!r})"
            yield Reject(str(path), f"row {index}", reason, json.dumps(row)[:MAX_RAW_LENGTH])


def parse_row(row: Row, parent_title: str | None = None) -> Iterator[Record]:
    """Yield the records in `row`. `parent_title` is the title of the parent of its agenda item."""
    if row.get("type") == "Person":
        yield _parse_person(row)
    elif row.get("type") == "Organization":
        if kind := _BODY_KINDS.get(get_last_segment(row.get("classification"))):
            full_name = get_english_label(row.get("prefLabel")) if kind == "party" else None
            yield Body(row["id"], kind, full_name or row["label"])
    elif "PLENARY_SITTING" in row.activity_types or SITTING_ID_PATTERN.fullmatch(get_last_segment(row.get("id"))):
        yield Sitting(row.date)
    else:
        yield from read_speeches(row, parent_title)


def parse_valid_rows[R: Record](rows: list[Row], record_type: type[R]) -> list[R]:
    """Return the records of `record_type` in `rows`. Malformed rows are skipped here; `read_records` rejects them."""
    records: list[R] = []
    for row in rows:
        with suppress(*MALFORMED_ROW_ERRORS):
            records += [record for record in parse_row(row) if isinstance(record, record_type)]
    return records


def _load_item_titles(path: Path, rows: list[Row]) -> dict[str, str]:
    """Return the titles in `rows`, plus those in the other responses of that date if `plenary update` stored `path`."""
    titles = open_data_rows.collect_item_titles(rows)
    parent_ids = {row.find_item_id(is_sub_item=True) for row in rows if row.date_string == path.parent.name}
    if parent_ids <= {None, *titles}:
        return titles
    siblings = tuple((sibling, get_stat_signature(sibling)) for sibling in sorted(path.parent.glob("*.jsonld")))
    return _read_item_titles(siblings) | titles


@lru_cache(4)
def _read_item_titles(paths_with_signatures: tuple[tuple[Path, str], ...]) -> dict[str, str]:
    """The stat signatures are part of the cache key. A corrupt file is reported when it is read as input itself."""
    titles: dict[str, str] = {}
    for path, _ in paths_with_signatures:
        with suppress(PlenaryError):
            titles |= open_data_rows.collect_item_titles(open_data_rows.parse_response(read_record(path), str(path)))
    return titles


def _parse_person(row: Row) -> Person:
    entries = to_list(row.get("hasMembership"))
    seats = _select_seats(entries)
    memberships = [_parse_membership(seat, "seat", _parse_country(seat.get("represents")) or "") for seat in seats]
    for entry in entries:
        kind = _BODY_KINDS.get(get_last_segment(entry.get("membershipClassification")))
        if kind and get_last_segment(entry.get("role")) != "MEMBER_SUBSTITUTE":
            memberships.append(_parse_membership(entry, kind, entry["organization"]))
    name = f"{row.get('givenName', '')} {row.get('familyName', '')}".strip()
    name = name or recase_uppercase_name(row.get("label", ""))
    person_id = (MEMBER_PREFIX if memberships else PERSON_PREFIX) + get_last_segment(row["id"])
    is_country_of_election = any(seat.get("represents") for seat in seats)
    country, gender = _find_country(row, seats), normalize_gender(get_last_segment(row.get("hasGender")))
    return Person(person_id, name or None, country, tuple(memberships), (), is_country_of_election, gender)


def _select_seats(entries: list[JsonObject]) -> list[JsonObject]:
    """A term without a MEMBER_PARLIAMENT entry is covered by any other membership of that term's Parliament."""
    mandates = [entry for entry in entries if get_last_segment(entry.get("role")) == "MEMBER_PARLIAMENT"]
    covered_bodies = {mandate.get("organization") for mandate in mandates}
    term_entries = (entry for entry in entries if _TERM_BODY_PATTERN.fullmatch(str(entry.get("organization"))))
    return mandates + [entry for entry in term_entries if entry["organization"] not in covered_bodies]


def _parse_membership(entry: JsonObject, kind: str, body: str) -> Membership:
    period = entry.get("memberDuring", {})
    return Membership.from_dates(period.get("startDate"), period.get("endDate"), kind, body)


def _find_country(row: Row, seats: list[JsonObject]) -> str | None:
    """Return the country of the latest seat that names one, else a member's only citizenship."""
    latest_first = sorted(seats, key=lambda seat: _parse_membership(seat, "seat", ""), reverse=True)
    uris = [uri for seat in latest_first for uri in to_list(seat.get("represents"))]
    if seats and len(citizenships := to_list(row.get("citizenship"))) == 1:
        uris += citizenships
    return _parse_country(uris)


def _parse_country(uris: object) -> str | None:
    # CLDR's territory aliases map three-letter ISO codes to two-letter codes.
    codes = get_global("territory_aliases").get(get_last_segment(next(iter(to_list(uris)), None)))
    return codes[0] if codes else None
