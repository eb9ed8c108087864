"""The `Dictionary` type: a table of names, stored as one Parquet file."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import NamedTuple, Self

import pyarrow as pa

from ner.errors import PlenaryError
from ner.io.arrow_arrays import build_string_array
from ner.io.atomic import open_atomic_writer
from ner.text.normalization import compute_lowercase_key

# Format 2 added the column `offices`. A dictionary without offices is still written as format 1.
FORMAT_VERSION = 2
# The id prefix of an entity that is in no dictionary or registry.
NAME_PREFIX = "name:"
_FORMAT_VERSION_KEY = b"plenary.dictionary.format_version"
_BATCH_SIZE = 50_000


class Entry(NamedTuple):
    """One surface form of a name. Aliases share an `entity_id`. The field names are stored columns."""

    name: str
    # None for a phrase of unknown type, as in the full dictionary of AutoNER.
    type: str | None
    source: str
    subtype: str | None = None
    entity_id: str | None = None
    entity_name: str | None = None
    wikidata_id: str | None = None
    # Periods such as "Chancellor of Germany 2005-11-22/2021-12-08", separated by "|". A seat has `SEAT_TITLE`.
    offices: str | None = None


SCHEMA = pa.schema([(field, pa.string()) for field in Entry._fields])


def get_synthetic_id_prefix(type_: str) -> str:
    """Return the prefix of the ids that are generated for entries of `type_` whose source has no id."""
    return f"{type_.lower()}:"


def build_name_id(name: str) -> str:
    """Return the id of an entity that has only a `name`. The views group unlinked mentions by the same key."""
    return NAME_PREFIX + compute_lowercase_key(name)


def is_registry_id(entity_id: str | None) -> bool:
    """Return True if `entity_id` is from a dictionary, the registry or a speaker list, and not built from a name."""
    return not (entity_id or NAME_PREFIX).startswith(NAME_PREFIX)


def expand_aliases(entry: Entry, aliases: Iterable[str]) -> Iterator[Entry]:
    """Yield `entry` and a copy for each of `aliases`, with normalised whitespace and the same `entity_name`."""
    names = list(dict.fromkeys(" ".join(name.split()) for name in (entry.name, *aliases)))
    return (entry._replace(name=name, entity_name=entry.entity_name or names[0]) for name in names if name)


@dataclass(frozen=True)
class Dictionary:
    """An Arrow table with one row per `Entry`."""

    table: pa.Table

    @classmethod
    def from_entries(cls, entries: Iterable[Entry]) -> Self:
        """Build a dictionary from the distinct `entries`, in order."""
        batches = (
            pa.record_batch(list(map(build_string_array, zip(*rows, strict=True))), schema=SCHEMA)
            for rows in batched(dict.fromkeys(entries), _BATCH_SIZE, strict=False)
        )
        return cls(pa.Table.from_batches(batches, SCHEMA))

    @classmethod
    def merge(cls, dictionaries: Sequence[Self]) -> Self:
        """Concatenate `dictionaries` and drop duplicate entries."""
        if len(dictionaries) == 1:
            return dictionaries[0]
        return cls.from_entries(entry for dictionary in dictionaries for entry in dictionary)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read the file that `save` wrote to `path`, in any format up to `FORMAT_VERSION`."""
        import pyarrow.parquet as pq

        try:
            with path.open("rb") as file:
                table = pq.ParquetFile(file).read()
        except pa.ArrowException as error:
            raise PlenaryError(f"{path} is not a readable dictionary: {error}") from error
        version = (table.schema.metadata or {}).get(_FORMAT_VERSION_KEY)
        if version is None:
            raise PlenaryError(f"{path} has no format version: it was not created by `plenary dictionary build`.")
        if int(version) > FORMAT_VERSION:
            raise PlenaryError(f"{path} has dictionary format {int(version)}; upgrade Plenary to read it.")
        if "offices" not in table.column_names:
            table = table.append_column("offices", pa.nulls(len(table), pa.string()))
        return cls(table.replace_schema_metadata())

    def save(self, path: Path, metadata: Mapping[bytes, str] | None = None) -> None:
        """Write the dictionary and `metadata` to `path` atomically, in the lowest format that holds its columns."""
        import pyarrow.parquet as pq

        table = self._drop_empty_offices()
        version = FORMAT_VERSION if "offices" in table.column_names else 1
        table = table.replace_schema_metadata({**(metadata or {}), _FORMAT_VERSION_KEY: str(version)})
        with open_atomic_writer(path) as file:
            pq.write_table(table, file, compression="zstd")

    def replace_type(self, type_: str | None) -> Self:
        column = pa.repeat(pa.scalar(type_, pa.string()), len(self))
        return type(self)(self.table.set_column(SCHEMA.get_field_index("type"), "type", column))

    def filter(self, mask: object) -> Self:
        """Return the entries for which the Arrow or NumPy array `mask` is true."""
        return type(self)(self.table.filter(mask))

    def __len__(self) -> int:
        return len(self.table)

    def __iter__(self) -> Iterator[Entry]:
        for batch in self.table.to_batches(_BATCH_SIZE):
            yield from map(Entry, *batch.to_pydict().values(), strict=True)

    @cached_property
    def types(self) -> tuple[str, ...]:
        return tuple(sorted(self.table["type"].unique().drop_null().to_pylist()))

    @cached_property
    def version(self) -> str:
        """A hash of the entries that does not depend on their order."""
        digest, table = hashlib.sha256(), self._drop_empty_offices()
        for column in table.sort_by([(name, "ascending") for name in table.column_names]).columns:
            digest.update("\x1f".join(column.fill_null("").to_pylist()).encode())
        return digest.hexdigest()[:12]

    def _drop_empty_offices(self) -> pa.Table:
        return self.table.drop_columns("offices") if self.table["offices"].null_count == len(self) else self.table
