"""The table `name_index`, which maps a change to the names that it can affect, and to their evidence.

A node is a name, a listed person, or an unresolved person's name on one date. A variant is a node with one spelling,
type, language and entity. A row with a `mention_count` is a signed change in a variant's occurrences, and the sum of
those rows is the current state. Any other row has a variant's dependency keys. Rows are only appended, because a
superfluous key changes no result.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from math import ceil
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection
from xxhash import xxh32_intdigest

from ner.linking.corpus.context import NAMESAKE_WINDOW_DAYS
from ner.linking.corpus.dependencies import DependencyKeys
from ner.pipeline.stages.name_occurrences import INDEX_COLUMNS, NAME_COLUMNS
from ner.warehouse import writer
from ner.warehouse.store import Warehouse, read_table_files

TABLE_NAME = "name_index"
_KEY_ROWS_PER_FILE = 100_000
# The Python objects of a batch take about 300 MB, and its names fit the caches of the passes.
_NODES_PER_BATCH = 40_000

_KEY_COLUMNS = ("node", "is_listed", "date", *DependencyKeys._fields)
_VARIANT = f"hash_row(({NAME_COLUMNS}))"
_COUNTS_QUERY = f"""SELECT {INDEX_COLUMNS}, {_VARIANT} AS variant, sum(mention_count)::bigint AS mention_count
    FROM changes GROUP BY ALL HAVING sum(mention_count) <> 0"""
# The keys of an unlisted variant depend on its debate.
_NEW_KEYS_QUERY = f"""
    CREATE OR REPLACE TEMP TABLE known_variants AS
    SELECT variant FROM current_index WHERE variant IN (SELECT {_VARIANT} FROM changes)
    GROUP BY variant HAVING sum(mention_count) > 0;

    SELECT node, is_listed, key_date, ({NAME_COLUMNS}, key_date, key_debate)
    FROM (
        SELECT *, if(is_listed OR debate IS NULL, NULL, date) AS key_date,
            if(key_date IS NULL, NULL, debate) AS key_debate
        FROM changes
    )
    WHERE key_date IS NOT NULL OR {_VARIANT} NOT IN (FROM known_variants) GROUP BY ALL HAVING sum(mention_count) > 0
"""
_EDGES_QUERY = """
    CREATE TEMP TABLE shared AS SELECT node, unnest(shared) AS key, date FROM current_index;
    CREATE TEMP TABLE provided AS SELECT node, unnest(provided) AS key FROM current_index;
    CREATE TEMP TABLE required AS SELECT node, unnest(required) AS key, date FROM current_index
"""
# One more mention of a known entity matters only to the names that depend on the dates around it.
# But a correction with a scope can have excluded the earlier mentions of a text from the evidence.
_AFFECTED_QUERY = f"""
    CREATE TEMP TABLE changed_nodes AS
    SELECT DISTINCT node, date, is_listed AND mention_count > 0 AND {_VARIANT} IN (FROM known_variants)
        AND (date IS NOT NULL OR debate IS NULL) AND ({{lacks_scopes}} OR type = 'PER' OR type ^@ ':') AS is_local
    FROM changes;
    CREATE TEMP TABLE affected AS SELECT DISTINCT node FROM changed_nodes WHERE NOT is_local;
    DROP TABLE changes
"""
_TARGETS_QUERY = f"""
    CREATE TEMP TABLE targets AS
    WITH local_changes AS (FROM changed_nodes WHERE is_local AND date IS NOT NULL), nodes AS (
        FROM affected
        UNION SELECT node FROM required WHERE key IN (SELECT key FROM provided SEMI JOIN affected USING (node))
        UNION SELECT node FROM required WHERE key IN (SELECT key FROM provided SEMI JOIN local_changes USING (node))
            AND date >= (SELECT min(date) - {NAMESAKE_WINDOW_DAYS} FROM local_changes)
            AND date <= (SELECT max(date) + {NAMESAKE_WINDOW_DAYS} FROM local_changes)
    )
    -- This order keeps most debates and clusters in one batch.
    SELECT node, (row_number() OVER (ORDER BY min(date), min(list_min(shared)), node) - 1) // $batch_size AS batch
    FROM current_index SEMI JOIN nodes USING (node) WHERE shared IS NOT NULL AND NOT is_listed GROUP BY node
"""
_PROVIDERS_QUERY = """
    CREATE TEMP TABLE batch_keys AS SELECT DISTINCT batch, key, date FROM required JOIN targets USING (node);
    CREATE TEMP TABLE providers AS SELECT DISTINCT node, key FROM provided SEMI JOIN batch_keys USING (key);
    CREATE TEMP TABLE evidence AS SELECT node FROM targets UNION SELECT node FROM providers
"""
# A recurring name has keys for each of its debates. They are reduced once, so that no batch has to scan them.
_BATCH_EVIDENCE_QUERY = """
    CREATE TEMP TABLE links AS
    SELECT node, first_node, date FROM shared JOIN (
        SELECT key, min(node) AS first_node FROM shared SEMI JOIN evidence USING (node)
        GROUP BY key HAVING min(node) <> max(node)
    ) USING (key);

    CREATE TEMP TABLE edges AS
    SELECT node, first_node AS neighbour FROM links UNION SELECT first_node, node FROM links;

    CREATE TEMP TABLE batch_evidence AS
    WITH RECURSIVE nodes AS (
        (SELECT batch, node FROM targets
            UNION SELECT batch, node FROM providers JOIN (SELECT DISTINCT batch, key FROM batch_keys) USING (key))
        UNION SELECT batch, neighbour FROM nodes JOIN edges USING (node)
    )
    FROM nodes;

    CREATE TEMP TABLE shared_dates AS SELECT DISTINCT node, date FROM links WHERE date IS NOT NULL
    QUALIFY count(DISTINCT node) OVER (PARTITION BY first_node, date) > 1;

    DROP TABLE shared; DROP TABLE provided; DROP TABLE required; DROP TABLE links; DROP TABLE edges
"""
_NEIGHBOURS_QUERY = """
    CREATE OR REPLACE TEMP TABLE frontier AS
    SELECT DISTINCT node FROM shared WHERE key IN (SELECT key FROM shared SEMI JOIN {frontier} USING (node))
    EXCEPT FROM {nodes};
    INSERT INTO {nodes} FROM frontier
"""


def write_changes(
    warehouse: Warehouse,
    connection: DuckDBPyConnection,
    stored_paths: Sequence[Path],
    compute_keys: Callable[[Sequence[Any]], DependencyKeys],
) -> list[writer.DataFile]:
    """Write the rows for the table `changes` of `connection` to uncommitted files of the index.

    `stored_paths` are the index's valid files. The view `current_index` has those and the new ones afterwards.
    `compute_keys` takes a variant's `NAME_COLUMNS`, date and debate.
    """
    read_table_files(connection, TABLE_NAME, stored_paths).create_view("current_index")
    directory = warehouse.directory / TABLE_NAME
    files = writer.write_relation(warehouse, TABLE_NAME, connection.sql(_COUNTS_QUERY))
    connection.execute(_NEW_KEYS_QUERY)
    while rows := connection.fetchmany(_KEY_ROWS_PER_FILE):
        records = [(*values, *map(_hash_keys, compute_keys(fields))) for *values, fields in rows]
        keys = pa.table(list(zip(*records, strict=True)), _KEY_COLUMNS)
        files.append(writer.write_file(directory, writer.cast_to_schema(TABLE_NAME, keys)))
    paths = [*stored_paths, *(directory / file.name for file in files)]
    read_table_files(connection, TABLE_NAME, paths).create_view("current_index")
    return files


def select_targets(connection: DuckDBPyConnection, *, has_scopes: bool) -> int:
    """Create `targets`, the unlisted nodes whose links `changes` can affect, and return the number of their batches.

    `evidence` has the nodes that they need, and `batch_evidence` has them by batch. `batch_keys` has the keys that each
    batch requires, and `providers` their nodes. `shared_dates` has the dates that a node may share with its cluster.
    """
    connection.execute(_EDGES_QUERY).execute(_AFFECTED_QUERY.format(lacks_scopes=not has_scopes))
    _add_clusters(connection, "affected")
    [(target_count,)] = connection.execute(_TARGETS_QUERY, {"batch_size": _NODES_PER_BATCH}).fetchall()
    _add_clusters(connection.execute(_PROVIDERS_QUERY), "evidence")
    connection.execute(_BATCH_EVIDENCE_QUERY)
    return ceil(int(target_count) / _NODES_PER_BATCH)


def _add_clusters(connection: DuckDBPyConnection, table_name: str) -> None:
    """Add the nodes that share keys with those in `table_name`, transitively."""
    frontier = table_name
    while connection.execute(_NEIGHBOURS_QUERY.format(nodes=table_name, frontier=frontier)).fetchone() != (0,):
        frontier = "frontier"


def _hash_keys(keys: Iterable[Hashable]) -> list[int]:
    """A collision only adds a dependency, so 32 bits suffice."""
    return [xxh32_intdigest(repr(key).encode(errors="surrogatepass")) - 2**31 for key in keys]
