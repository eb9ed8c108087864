"""The rows to export, translated from the command's options to SQL."""

import datetime
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count

from anyascii import anyascii
from duckdb import DuckDBPyConnection

from ner.analysis.query import QueryResult, execute_query, translate_duckdb_errors
from ner.analysis.sql_text import format_string_or_list, quote_literal
from ner.errors import PlenaryError

_SPEECH_COLUMNS = """speech_id date year term speaker_id speaker_name speaker_role political_group party country
    agenda_title debate_type delivery text_kind language source word_count english_words
    gender policy_area procedure_reference document_reference""".split()
_COMMITTEES_COLUMN = "array_to_string(speaker_committees, ', ')"
# Stata allows 32 characters, and a duplicate name needs a numeric suffix.
_MAX_COLUMN_STEM_LENGTH = 28


@dataclass(frozen=True, kw_only=True)
class Selection:
    """The rows of `connection`, which is from `connect_with_views`, that an export writes."""

    connection: DuckDBPyConnection
    # Entity names, ids or set names. Empty selects all.
    entities: Sequence[str] = ()
    # Patterns in the syntax of `uses_of`.
    words: Sequence[str] = ()
    # Types or subtypes, case-insensitive. Empty selects all.
    types: Sequence[str] = ()
    since: datetime.date | None = None
    until: datetime.date | None = None
    is_per_speech: bool = False
    # Whether an entity or type includes its related entities, such as a country's adjective.
    includes_related: bool = True
    # Whether the network of who names whom includes the chair's speeches.
    includes_chair: bool = False
    # The option --size: the mentions per entity in a sample, or the minimum edge weight in a graph.
    size: int = 10
    # A query whose rows a table format exports instead of the mentions.
    query: str | None = None

    def execute_query(self, query: str) -> QueryResult:
        return execute_query(self.connection, query)

    @cached_property
    def mentions_view(self) -> str:
        """The name of a view of the selected rows of `entity_mentions`."""
        conditions = f"{self._date_condition} AND {self._type_condition}"
        if self.entities:
            keys = f"SELECT DISTINCT entity_key FROM {self._build_mentions_call(self.entities)}"
            with translate_duckdb_errors():
                self.connection.execute(f"CREATE TABLE selected_keys AS {keys}")
            conditions += " AND entity_key IN (FROM selected_keys)"
        self.connection.execute(f"CREATE VIEW selected_mentions AS FROM entity_mentions WHERE {conditions}")
        return "selected_mentions"

    @cached_property
    def table_sql(self) -> str:
        if self.query:
            return self.query
        if self.is_per_speech:
            return self._build_per_speech_sql()
        source = f"uses_of({format_string_or_list(self.words)})" if self.words else self.mentions_view
        attributes = self._build_map_columns("speaker_attributes", "attribute_headers", "member")
        columns = "".join(f", {expression} AS {name}" for name, expression in attributes.items())
        return f"""SELECT * EXCLUDE (speaker_attributes) REPLACE ({_COMMITTEES_COLUMN} AS speaker_committees){columns}
            FROM {source} WHERE {self._date_condition} ORDER BY date, speech_id, start_char"""

    @property
    def column_labels(self) -> dict[str, str]:
        return {name: label for name, (label, _) in self._count_columns.items()} if self.is_per_speech else {}

    def _build_mentions_call(self, targets: Sequence[str]) -> str:
        return f"mentions_of({format_string_or_list(targets)}, related => {self.includes_related})"

    def _build_map_columns(self, map_column: str, headers_column: str, prefix: str) -> dict[str, str]:
        """Map a column name that starts with `prefix` to the SQL for its value, for each key of `map_column`."""
        headers_query = f"SELECT list_sort(list_distinct(coalesce({headers_column}, []))) FROM _known_values"
        [(headers,)] = self.execute_query(headers_query).rows
        expressions: dict[str, str] = {}
        for header in headers:
            expressions[_build_column_name(f"{prefix} {header}", expressions)] = (
                f"{map_column}[{quote_literal(header)}]"
            )
        return expressions

    def _build_per_speech_sql(self) -> str:
        expressions = {name: name for name in _SPEECH_COLUMNS} | {"speaker_committees": _COMMITTEES_COLUMN}
        expressions |= self._build_map_columns("speaker_attributes", "attribute_headers", "member")
        expressions |= self._build_map_columns("other_columns", "headers", "own")
        joins = ""
        for name, (_, source) in self._count_columns.items():
            expressions[name] = f"coalesce({name}.hit_count, 0)::integer"
            counts = f"SELECT speech_id, count(*) AS hit_count FROM {source} GROUP BY speech_id"
            joins += f" LEFT JOIN ({counts}) {name} USING (speech_id)"
        return f"""SELECT {", ".join(f"{expression} AS {name}" for name, expression in expressions.items())}
            FROM counted_speeches{joins} WHERE is_tagged AND {self._date_condition} ORDER BY date, speech_id"""

    @cached_property
    def _count_columns(self) -> dict[str, tuple[str, str]]:
        """The label and the FROM item of each count column. `types` get columns only if `entities` is empty."""
        type_condition = self._type_condition
        sources = {name: f"{self._build_mentions_call([name])} WHERE {type_condition}" for name in self.entities}
        if not sources:
            sources = {name: f"mentions WHERE {self._build_type_condition([name])}" for name in self.types}
        columns: dict[str, tuple[str, str]] = {}
        for name, source in sources.items():
            columns[_build_column_name(f"n {name}", columns)] = f"Mentions of {name}", source
        for word in dict.fromkeys(self.words):
            columns[_build_column_name(f"w {word}", columns)] = f"Uses of {word}", f"uses_of({quote_literal(word)})"
        if not columns:
            raise PlenaryError("--per speech requires a target to count: pass --entity, --word or --type.")
        return columns

    @property
    def _date_condition(self) -> str:
        bounds = {">=": self.since, "<=": self.until}
        return " AND ".join(["true", *(f"date {operator} '{date}'" for operator, date in bounds.items() if date)])

    @cached_property
    def _type_condition(self) -> str:
        if not self.types:
            return "true"
        query = "SELECT lower(unnest([type, subtype])) FROM (SELECT DISTINCT type, subtype FROM mentions)"
        valid_types = sorted(
            {name for (name,) in self.execute_query(query).rows if name} | {"per", "org", "loc", "misc"}
        )
        for name in self.types:
            if name.lower() not in valid_types:
                raise PlenaryError(f"No mention has the type {name}. --type takes: {', '.join(valid_types)}.")
        return self._build_type_condition(self.types)

    def _build_type_condition(self, types: Sequence[str]) -> str:
        literals = ", ".join(quote_literal(name.lower()) for name in types)
        has_type, has_main_type = (
            f"lower({prefix}type) IN ({literals}) OR lower({prefix}subtype) IN ({literals})" for prefix in ("", "main_")
        )
        related_keys = f"SELECT related_key FROM _related_entities WHERE {has_main_type}"
        return f"({has_type} OR {self.includes_related} AND entity_id IN ({related_keys}))"


def _build_column_name(text: str, existing_names: Container[str]) -> str:
    """Derive from `text` an identifier that is valid in Stata, R and SQL and is not in `existing_names`."""
    stem = "_".join(re.findall("[a-z0-9]+", anyascii(text).lower()))[:_MAX_COLUMN_STEM_LENGTH]
    candidates = chain([stem], (f"{stem}_{suffix}" for suffix in count(2)))
    return next(name for name in candidates if name not in existing_names)
