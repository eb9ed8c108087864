"""Resolve a dictionary argument to a reader, and read its entries."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from ner.dictionary.bundled import CORE_SOURCE, load_core_dictionary
from ner.dictionary.entries import SCHEMA, Dictionary, Entry
from ner.dictionary.kb_refresh import KbRefresh, read_refresh_metadata
from ner.dictionary.sources import parliament, user_lists, wikidata
from ner.errors import PlenaryError
from ner.io import table_formats
from ner.io.files import get_format_suffix, open_text
from ner.io.paths import parse_path
from ner.io.tables import Table, normalize_column_name

_WIKIDATA_PREFIX = "wikidata:"
_TYPED_SOURCE_PATTERN = re.compile(r"([\w.-]+)=(.+)")
_AUTONER_PHRASE_FILE_NAME = "dict_full.txt"


def read_dictionaries(sources: Sequence[str | Path]) -> list[Dictionary]:
    """Apply `read_dictionary` to each of `sources`."""
    if isinstance(sources, str | Path):
        raise TypeError("expected a list of dictionaries; for one, pass [path]")
    return list(map(read_dictionary, sources))


def read_dictionary(source: str | Path) -> Dictionary:
    """Read `source`: a path, "core" or "wikidata:QUERY". The prefix "TYPE=" sets the type of all entries."""
    name, type_ = str(source), None
    match = _TYPED_SOURCE_PATTERN.fullmatch(name)
    if match and not Path(name).exists():
        type_, name = user_lists.normalize_entity_type(match[1]), match[2]
    path = parse_path(name) if "://" in name else Path(name).expanduser()
    if name == CORE_SOURCE:
        dictionary = load_core_dictionary()
    elif name.startswith(_WIKIDATA_PREFIX):
        rows = wikidata.fetch_rows(name.removeprefix(_WIKIDATA_PREFIX))
        dictionary = Dictionary.from_entries(wikidata.build_entries(rows, name, type_))
    elif not path.exists():
        raise PlenaryError(f"The dictionary {path} does not exist.")
    elif path.suffix == ".parquet" and read_refresh_metadata(path):
        # It is empty if nothing has changed since the date of the bundled data.
        return KbRefresh.load(path).dictionary
    elif path.suffix == ".parquet" and not _is_user_table(path):
        dictionary = Dictionary.load(path)
    else:
        dictionary = Dictionary.from_entries(_read_entries(path, type_))
    if not len(dictionary):
        raise PlenaryError(f"The dictionary {name} contains no names.")
    return dictionary.replace_type(None if type_ == user_lists.UNKNOWN_TYPE else type_) if type_ else dictionary


def _is_user_table(path: Path) -> bool:
    """Distinguish a user's Parquet table from a built dictionary, which has all columns of format 1."""
    try:
        with path.open("rb") as file:
            columns = pq.read_schema(file).names
    except pa.ArrowException:
        return False
    is_built_dictionary = set(SCHEMA.names) <= {*columns, "offices"}
    return not is_built_dictionary and user_lists.is_header(list(map(normalize_column_name, columns)))


def _read_entries(path: Path, type_: str | None) -> Iterable[Entry]:
    if path.is_dir():
        return user_lists.read_gazetteer_directory(path, type_)
    suffix = get_format_suffix(path)
    if suffix in (".xls", ".ods"):
        raise PlenaryError(f"{path}: the workbook format {suffix} is not supported. Save it as .xlsx or CSV.")
    if suffix in (".json", ".srj") and table_formats.detect_table_format(path) != table_formats.JSON_ARRAY:
        with open_text(path) as file:
            return wikidata.build_entries(wikidata.parse_json_rows(file.read(), str(path)), path.name, type_)
    for columns, parse_row in parliament.ROW_PARSERS_BY_COLUMNS.items():
        if table := Table.from_file(path, set(columns).issubset):
            return (entry for _, row in table.read_rows() for entry in parse_row(row, path.name))
    if table := Table.from_file(path, wikidata.is_header):
        return wikidata.build_entries((row for _, row in table.read_rows()), path.name, type_)
    table = Table.from_file(path, user_lists.is_header)
    # In a single-column list, "Name" is a header only on the first line.
    if table and (len(table.columns) > 1 or table.header_line == 1):
        return user_lists.read_table_entries(table, type_)
    if type_ or path.name == _AUTONER_PHRASE_FILE_NAME:
        return user_lists.read_name_list(path, type_ or user_lists.UNKNOWN_TYPE)
    return user_lists.read_name_type_pairs(path)
