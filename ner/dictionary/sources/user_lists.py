"""Read a user's lists: tables, name and type pairs (as in AutoNER), plain name lists and gazetteer directories."""

import logging
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from ner.dictionary.entries import Entry, expand_aliases, get_synthetic_id_prefix
from ner.errors import PlenaryError
from ner.io.discovery import walk_files
from ner.io.files import open_text, read_file_head
from ner.io.tables import SEPARATORS, Row, Table, read_cells
from ner.text.normalization import compute_slug_with_symbols

log = logging.getLogger(__name__)

UNKNOWN_TYPE = "unknown"
_NAME_COLUMNS = ("name", "names", "entityname", "entity", "term", "surface", "phrase", "text")
_TYPE_COLUMNS = ("type", "types", "entitytype", "category", "label", "tag", "class")
_ID_COLUMNS, _ALIAS_COLUMNS = ("entityid", "id"), ("aliases", "alias")
_STANDARD_TYPES = {
    **dict.fromkeys(("per", "person", "people"), "PER"),
    **dict.fromkeys(("org", "organisation", "organization"), "ORG"),
    **dict.fromkeys(("loc", "location", "place"), "LOC"),
    **dict.fromkeys(("misc", "miscellaneous"), "MISC"),
}
_TYPE_CELL_PATTERN = re.compile(r"[^\W\d][\w.-]*(?:[,|][\w.-]+)*")

# The file names of the Illinois (UIUC) gazetteers in Table 9 of Sun (2021), and common directory names.
_FILE_NAME_PATTERNS = {
    "LOC": r"locations|parks\b|paths\b|places\b",
    "PER": r"people",
    "ORG": r"organi[sz]ations|politicalpari?ties|government",
    "MISC": r"(?:languages|nationalities|criminalacts|films|tv\.programs)\b|weapons",
}
_NON_ARTICLE_PATTERN = re.compile(r"(?:Category|Image|File|Template|Wikipedia|Portal|Talk|User):|Lists? of ")
_DISAMBIGUATION_PATTERN = re.compile(r" \([^()]*\)$")


def normalize_entity_type(type_: str) -> str:
    """Map a spelling of a standard type, such as "person", to its tag. Any other `type_` keeps its spelling."""
    type_ = unicodedata.normalize("NFKC", type_).strip(" .")
    return _STANDARD_TYPES.get(type_.lower(), UNKNOWN_TYPE if type_.lower() == UNKNOWN_TYPE else type_)


def is_header(columns: list[str]) -> bool:
    """Return whether the normalised `columns` are the header of a user's table."""
    has_attributes = any(name in columns for name in (*_TYPE_COLUMNS, *_ID_COLUMNS, *_ALIAS_COLUMNS))
    return any(name in columns for name in _NAME_COLUMNS) and (len(columns) == 1 or has_attributes)


def read_table_entries(table: Table, type_override: str | None) -> Iterator[Entry]:
    """Yield the names and aliases in `table`, with `type_override` or the types in its type column."""
    type_spellings: dict[str, str] = {}
    for line_number, row in table.read_rows():
        name, type_cell = _get_cell(row, _NAME_COLUMNS), type_override or _get_cell(row, _TYPE_COLUMNS)
        if not name:
            raise PlenaryError(f"{table.path}, line {line_number}: the name is missing.")
        if not type_cell:
            raise PlenaryError(
                f"{table.path}, line {line_number}: {name!r} has no type. "
                f"Add a column called type, or set the type of all names, as in ORG={table.path}."
            )
        aliases = re.split("[|;]", _get_cell(row, _ALIAS_COLUMNS))
        subtype, wikidata_id = row.get("subtype") or None, _get_cell(row, ("wikidataid", "wikidata")) or None
        for type_ in _parse_types(type_cell, type_spellings):
            entity_id = _get_cell(row, _ID_COLUMNS) or _build_synthetic_id(name, type_)
            entry = Entry(name, type_, table.path.name, subtype, entity_id, wikidata_id=wikidata_id)
            yield from expand_aliases(entry, aliases)


def read_name_type_pairs(path: Path) -> Iterator[Entry]:
    """Yield the entries of `path`, which has a name column and a type column in either order, and no header."""
    first_line = next((line for line in read_file_head(path).splitlines() if line.strip(SEPARATORS + " ")), "")
    separator = next((character for character in SEPARATORS if character in first_line), "\t")
    rows = [(line_number, list(filter(None, cells))) for line_number, cells in read_cells(path, separator)]
    if not rows:
        return
    if all(len(cells) == 1 for _, cells in rows):
        raise PlenaryError(
            f"{path} has no type column. Set the type of all names, as in ORG={path}, or unknown={path}."
        )
    for line_number, cells in rows:
        if len(cells) != 2:
            raise PlenaryError(f"{path}, line {line_number}: expected a name and a type, or the header name,type.")
    names, type_cells = sorted(zip(*(cells for _, cells in rows), strict=True), key=_score_type_column)
    if _score_type_column(names) == _score_type_column(type_cells) or not _has_type_syntax(type_cells):
        raise PlenaryError(f"{path}: the type column is ambiguous. Add a header such as name,type.")
    type_spellings: dict[str, str] = {}
    for name, type_cell in zip(names, type_cells, strict=True):
        for type_ in _parse_types(type_cell, type_spellings):
            yield from expand_aliases(Entry(name, type_, path.name, entity_id=_build_synthetic_id(name, type_)), ())


def read_name_list(path: Path, type_: str) -> Iterator[Entry]:
    for line_number, cells in read_cells(path, "\t"):
        if any(cells[1:]):
            raise PlenaryError(f"{path}, line {line_number}: expected one name per line, or the header name,type.")
        yield Entry(cells[0], None if type_ == UNKNOWN_TYPE else type_, path.name)


def read_gazetteer_directory(directory: Path, type_override: str | None) -> Iterator[Entry]:
    """Yield the name on each line of the files under `directory`, with `type_override` or the type in the path."""
    for path in walk_files(directory):
        if path.stem.upper() in ("README", "LICENSE", "SOURCE"):
            continue
        type_ = type_override or _infer_entity_type(path)
        if not type_:
            log.warning("Skipping %s: its file name maps to no entity type.", path)
            continue
        with open_text(path) as file:
            for line in file:
                name = _DISAMBIGUATION_PATTERN.sub("", " ".join(line.split()))
                if name and not _NON_ARTICLE_PATTERN.match(name):
                    yield Entry(name, type_, path.name)


def _build_synthetic_id(name: str, type_: str | None) -> str | None:
    """Return an id under which `name` and its aliases are counted together, or None if `type_` is unknown."""
    return get_synthetic_id_prefix(type_) + compute_slug_with_symbols(name) if type_ else None


def _has_type_syntax(column: tuple[str, ...]) -> bool:
    return all(map(_TYPE_CELL_PATTERN.fullmatch, set(column)))


def _score_type_column(column: tuple[str, ...]) -> tuple[bool, bool, int]:
    """Rank columns by syntax, then by the presence of a standard type, then by fewer distinct values."""
    values = set(column)
    return _has_type_syntax(column), any(value.lower() in _STANDARD_TYPES for value in values), -len(values)


def _parse_types(cell: str, type_spellings: dict[str, str]) -> list[str | None]:
    """Return the types in `cell`, each in its first spelling in the file, which `type_spellings` records."""
    types = (normalize_entity_type(type_) for type_ in re.split("[,|;]", cell) if type_.strip())
    return [None if type_ == UNKNOWN_TYPE else type_spellings.setdefault(type_.lower(), type_) for type_ in types]


def _get_cell(row: Row, column_names: tuple[str, ...]) -> str:
    return next((row[name] for name in column_names if name in row), "")


def _infer_entity_type(path: Path) -> str | None:
    for name in (path.name, path.absolute().parent.name):
        for type_, pattern in _FILE_NAME_PATTERNS.items():
            if re.match(rf"(?:wiki)?(?:{pattern})", name, re.IGNORECASE):
                return type_
    return None
