"""Building blocks for SQL text: templates, literals and clauses."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from ner.errors import PlenaryError


def render_sql(name: str, /, **placeholders: object) -> str:
    """Return this package's template `name`.sql with `placeholders` filled in."""
    return Path(__file__).with_name(f"{name}.sql").read_text(encoding="utf-8").format(**placeholders)


def quote_literal(text: str) -> str:
    if "\0" in text:
        raise PlenaryError(f"The value {text!r} contains the character NUL, which SQL does not allow.")
    return "'" + text.replace("'", "''") + "'"


def format_string_or_list(texts: Sequence[str]) -> str:
    """Return `texts` as a DuckDB list literal, or as a string literal if it has one element."""
    return quote_literal(texts[0]) if len(texts) == 1 else f"[{', '.join(map(quote_literal, texts))}]"


def build_where_clause(conditions: Sequence[str]) -> str:
    return "\nWHERE " + "\n  AND ".join(conditions) if conditions else ""


def build_case_expression(operand: str, expressions_by_value: Mapping[str, str], default: str) -> str:
    branches = " ".join(f"WHEN '{value}' THEN {expression}" for value, expression in expressions_by_value.items())
    return f"CASE {operand} {branches} ELSE {default} END"
