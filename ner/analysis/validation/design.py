"""The sampling design, and its encoding in the column `key` of a sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import parse_qsl, urlencode

from xxhash import xxh32_hexdigest

from ner.analysis.sql_text import format_string_or_list, quote_literal

# The kinds of unit. Only a MENTION is linked to the target; the others are likely misses.
MENTION, SAME_STEM, SIMILAR = "mention", "same_stem", "similar"
ALL = "all"
STRATUM_COLUMNS = ["target", "language", "kind"]
UNIT_COLUMNS = ["target", "speech_id", "start_char"]
_FILTER_PREFIX = "filter_"


@dataclass(frozen=True, kw_only=True)
class Design:
    """What all rows of a sample share. `run` is empty for `plenary export`, whose sample measures only precision."""

    run: str = ""
    is_related: bool = True
    # Arguments of `rates`.
    filters: Mapping[str, str] = field(default_factory=dict)

    def format_arguments(self, **arguments: str | None) -> str:
        """Return `filters`, and the `arguments` that are not None, as the named arguments of a SQL function."""
        items = {**arguments, **self.filters}.items()
        return ", ".join(f"{name} => {quote_literal(value)}" for name, value in items if value is not None)

    def format_targets(self, targets: Sequence[str]) -> str:
        """Return the arguments `target` and `related` of a SQL function."""
        return f"{format_string_or_list(targets)}, related => {self.is_related}"


class SampledUnit(NamedTuple):
    """A span that was drawn from a stratum of `stratum_size` spans. `id` is its number in the sheet."""

    id: int
    target: str
    language: str
    kind: str
    stratum_size: int
    speech_id: str
    start_char: int
    seed: int = 0


def encode_key(design: Design, unit: SampledUnit) -> str:
    """Return `design` and `unit` as ASCII text, which no spreadsheet converts and no encoding or separator alters."""
    fields = unit._asdict() | {"run": design.run, "related": int(design.is_related)}
    query = urlencode(fields | {_FILTER_PREFIX + name: value for name, value in design.filters.items()}, safe="/@:")
    return f"{query}&checksum={xxh32_hexdigest(query.encode())}"


def decode_key(key: str) -> tuple[Design, SampledUnit] | None:
    """Invert `encode_key`. Return None if `key` was altered."""
    query, _, checksum = key.rpartition("&checksum=")
    if checksum != xxh32_hexdigest(query.encode()):
        return None
    fields = dict(parse_qsl(query, keep_blank_values=True))
    filters = {name.removeprefix(_FILTER_PREFIX): fields[name] for name in fields if name.startswith(_FILTER_PREFIX)}
    design = Design(run=fields["run"], is_related=fields["related"] == "1", filters=filters)
    return design, SampledUnit._make(type_(fields[name]) for name, type_ in SampledUnit.__annotations__.items())
