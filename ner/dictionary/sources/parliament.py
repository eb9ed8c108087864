"""Parse the rows of published lists of members, parties and titles of acts."""

import re
from collections.abc import Callable, Iterator

from ner.dictionary.entries import Entry, expand_aliases
from ner.io.tables import Row
from ner.records import MEMBER_SUBTYPE, SEAT_TITLE
from ner.sources import members
from ner.text.normalization import compute_slug_with_symbols, recase_uppercase_name

_PARENTHESES_PATTERN = re.compile(r" ?\(([^()]*)\)")
_YEAR_RANGE_PATTERN = r"(?:19|20)\d\d(?: ?[-–/] ?\d{2,4})?"
_YEAR_PHRASE_PATTERN = re.compile(
    rf",? ?(?:\b(?:for|in|of) )?(?:the (?:period|years?) )?(?<![\w/]){_YEAR_RANGE_PATTERN}(?![\w/])"
)
# "EEC" and "ECSC" are part of an act's number, as in "Regulation (EEC) No 1408/71".
_SHORT_NAME_PATTERN = re.compile(r"(?!(?:EEC|ECSC)\Z)(?=(?:.*[A-Z]){2})[A-Z][\w+&-]{2,}(?: [A-Z\d+]{1,4})?")


def build_title_entries(title: str, source: str) -> Iterator[Entry]:
    """Yield `title`, its variants without parentheses and without years, and the short names in its parentheses."""
    name = _PARENTHESES_PATTERN.sub("", title).strip()
    slug = compute_slug_with_symbols(name)
    aliases = [title, *filter(_SHORT_NAME_PATTERN.fullmatch, _PARENTHESES_PATTERN.findall(title))]
    name_without_years = _YEAR_PHRASE_PATTERN.sub("", name).strip(" ,:-–")
    if " " in name_without_years:
        aliases.append(name_without_years)
    if slug:
        yield from expand_aliases(Entry(name, "MISC", source, "legislation", f"legislation:{slug}"), aliases)


def _parse_member_row(row: Row, source: str) -> Iterator[Entry]:
    """Yield full names only, because the referent of "Mr Martin" depends on the date."""
    member_id, name = members.parse_id_and_name(row)
    if not name:
        return
    official_name = f"{row.get('mepofficialgivenname', '')} {row.get('mepofficialfamilyname', '')}".strip()
    aliases = [recase_uppercase_name(official_name)] if " " in official_name and "?" not in official_name else []
    start_date, end_date = members.parse_seat_dates(row, source, f"{source}, {name}")
    seat = f"{SEAT_TITLE} {start_date}/{end_date or ''}" if start_date else None
    yield from expand_aliases(Entry(name, "PER", source, MEMBER_SUBTYPE, member_id, offices=seat), aliases)


def _parse_party_row(row: Row, source: str) -> Iterator[Entry]:
    """Skip Party Facts' technical rows, such as "independents", and its acronyms, which collide across countries."""
    names = [name for name in f"{row['nameenglish']} / {row['name']}".split(" / ") if name.strip()]
    if names and not row.get("technical"):
        yield from expand_aliases(Entry(names[0], "ORG", source, "party", f"party:{row['partyfactsid']}"), names)


ROW_PARSERS_BY_COLUMNS: dict[tuple[str, ...], Callable[[Row, str], Iterator[Entry]]] = {
    **dict.fromkeys(members.COLUMN_LAYOUTS, _parse_member_row),
    ("partyfactsid", "name", "nameenglish"): _parse_party_row,
    ("celex", "title"): lambda row, source: build_title_entries(row["title"], source),
    ("procedurereference", "title"): lambda row, source: build_title_entries(row["title"], source),
}
