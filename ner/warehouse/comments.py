"""The comments on the public tables and their columns, which are read from the manual and stored in Delta.

`tables.md` is a symbolic link to docs/tables.md, which a build replaces with a copy. A heading that is a table's name
starts its section. The first paragraph describes the table, and a row of a Markdown table describes columns.
"""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

INTERNAL_COLUMN_COMMENT = "Plenary's own bookkeeping, which may change"
_SECTION_PATTERN = re.compile(r"^## (\w+)\n\n(.*?)\n\n(.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_ROW_PATTERN = re.compile(r"^\| (`.*?`) \| (.*) \|$", re.MULTILINE)
_LINK_PATTERN = re.compile(r"\[([^]]*)\]\([^)]*\)")


class TableComments(NamedTuple):
    table: str
    columns: dict[str, str]


@cache
def read_table_comments() -> dict[str, TableComments]:
    """Return the comments of each table that the manual describes, with one for every column in its schema."""
    text = _LINK_PATTERN.sub(r"\1", Path(__file__).with_name("tables.md").read_text(encoding="utf-8"))
    comments = {}
    for table_name, summary, body in _SECTION_PATTERN.findall(text):
        columns = dict.fromkeys(TABLES[table_name].names, INTERNAL_COLUMN_COMMENT)
        for names, comment in _ROW_PATTERN.findall(body):
            column_names = re.findall(r"\w+", names)
            columns |= dict.fromkeys(column_names, f"{names}: {comment}" if len(column_names) > 1 else comment)
        comments[table_name] = TableComments(" ".join(summary.split()), columns)
    return comments


def write_comments(warehouse: Warehouse, table_name: str) -> None:
    """Commit each comment of `table_name` that differs from the stored one. Catalogs read them from the Delta log."""
    table, comments = warehouse.open_table(table_name), read_table_comments()[table_name]
    assert table, "the caller selects existing tables"
    for field in table.schema().fields:
        if (comment := comments.columns.get(field.name)) and comment != field.metadata.get("comment"):
            warehouse.require_write_lock()
            table.alter.set_column_metadata(field.name, {"comment": comment})
    if comments.table != table.metadata().description:
        warehouse.require_write_lock()
        table.alter.set_table_description(comments.table)
