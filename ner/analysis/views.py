"""The queries of the views, and the statements that define them and the functions in DuckDB."""

import re
from functools import cache

import duckdb

from ner.analysis.dialects import DUCKDB
from ner.analysis.dimensions import SPEECH_ATTRIBUTES
from ner.analysis.functions import INTERNAL_FUNCTIONS, SCALAR_MACROS, build_table_functions, build_word_match_sql
from ner.analysis.read_only import ReadOnlyWarehouse
from ner.analysis.sql_text import quote_literal, render_sql
from ner.kb import load_political_groups
from ner.warehouse.schema import SQL_KEY_FUNCTIONS, TABLES
from ner.warehouse.store import Warehouse

_VIEW_PATTERN = re.compile(r"^CREATE OR REPLACE TEMPORARY VIEW (\w+) AS\s(.*?);\n", re.MULTILINE | re.DOTALL)
# A query with such a word may list the catalog.
_CATALOG_WORD_PATTERN = re.compile(r"show|describe|information_schema|(duckdb|pg|pragma|sqlite)_\w+")


def connect_with_views(
    warehouse: Warehouse, run: str | None = None, settings_sql: str = "", *, query: str | None = None
) -> duckdb.DuckDBPyConnection:
    """Return a connection to `warehouse` as of `run` that has the views and functions and cannot write to a file.

    With `query`, it has only the tables, views and functions that `query` needs, since all take longer than a query.
    """
    statements = _build_duckdb_statements()
    names = {*TABLES, *statements} if query is None else _find_dependencies(query)
    read_only_warehouse = ReadOnlyWarehouse(**vars(warehouse), settings_sql=settings_sql)
    connection = read_only_warehouse.connect_to_run_snapshot(run, [name for name in TABLES if name in names])
    for name, statement in statements.items():
        if name in names:
            connection.execute(statement)
    return connection


@cache
def _build_duckdb_statements() -> dict[str, str]:
    """Return the statements that create the views and functions by name, in dependency order."""
    macros = {**DUCKDB.macros, **SQL_KEY_FUNCTIONS, **SCALAR_MACROS}
    statements = {name: f"CREATE MACRO {name}({', '.join(keys)}) AS {body}" for name, (keys, body) in macros.items()}
    queries = render_view_queries()
    templates = {name: f"CREATE VIEW {name} WITH (defer_binding) AS {query}" for name, query in queries.items()}
    templates["_matches_of"] = f"CREATE MACRO _matches_of(word) AS TABLE {build_word_match_sql(DUCKDB)}"
    for name, parameters, body in [*(function for function, _ in INTERNAL_FUNCTIONS), *build_table_functions(DUCKDB)]:
        signature = ", ".join(f"{key} := {default}" if default else key for key, (_, default) in parameters.items())
        templates[name] = f"CREATE MACRO {name}({signature}) AS TABLE {body}"
    return statements | {name: DUCKDB.translate_sql(template) for name, template in templates.items()}


def _find_dependencies(query: str) -> set[str]:
    """Return a superset of the tables, views and functions that `query` names, directly or through others."""
    statements, words = _build_duckdb_statements(), set(re.findall(r"\w+", query.lower()))
    if any(map(_CATALOG_WORD_PATTERN.fullmatch, words)):
        return {*TABLES, *statements}
    for name in reversed(statements):
        if name in words:
            words.update(re.findall(r"\w+", statements[name]))
    return words


def render_view_queries() -> dict[str, str]:
    """Return the queries of the views by name, in dependency order."""
    branches = (
        f"WHEN membership.body IN ({', '.join(map(quote_literal, names))}) THEN {quote_literal(group.family)}"
        for group in load_political_groups()
        for names in [(group.acronym, *group.names, *group.ambiguous_names, *group.codes, *group.full_names)]
    )
    group_family = f"CASE {' '.join(branches)} ELSE membership.body END"
    sql = render_sql("views", speech_attributes=SPEECH_ATTRIBUTES) + render_sql("people", group_family=group_family)
    return dict(_VIEW_PATTERN.findall(sql))
