"""Find the entity keys that a run merged or renamed, so that stored queries and links keep working."""

from duckdb import DuckDBPyConnection

from ner.warehouse.store import Warehouse, read_table_files

# Reads `new_mentions`, `previous_mentions`, and the `names`, `mention_counts` and `attributes` of entities.py.
_SUCCESSORS_QUERY = """
    CREATE TABLE successors AS
    WITH RECURSIVE current_keys AS (
        SELECT DISTINCT entity_key FROM mention_counts
    ), moves AS (
        SELECT key_of(old.entity_id, coalesce(old.entity_name, old.text)) AS former_key,
            key_of(new.entity_id, coalesce(new.entity_name, new.text)) AS entity_key, count(*) AS frequency,
            -- A listed id keeps its meaning, unless a correction links its own name to an entity of the same kind.
            bool_or(
                former_key NOT IN (SELECT entity_id FROM attributes) AND former_key NOT LIKE 'mep:%'
                OR new.linked_by = 'correction' AND lower_key(old.text) = lower_key(old.entity_name)
                    AND old.type = new.type AND (old.type <> 'LOC' OR old.subtype = new.subtype)
            ) AS is_merged
        FROM previous_mentions old JOIN new_mentions new USING (speech_id, start_char, text)
        WHERE former_key NOT IN (FROM current_keys) GROUP BY ALL
    ), steps AS (
        SELECT lower_key(former_key) AS name, entity_key FROM moves
        QUALIFY is_merged AND frequency >= 0.8 * sum(frequency) OVER (PARTITION BY former_key)
        UNION SELECT name, entity_key FROM names
        WHERE is_former_id AND name NOT IN (SELECT lower_key(entity_key) FROM current_keys)
    ), chains AS (
        FROM steps
        UNION SELECT chains.name, steps.entity_key FROM chains JOIN steps ON lower_key(chains.entity_key) = steps.name
    )
    FROM chains SEMI JOIN current_keys USING (entity_key)
"""


def create_successor_table(warehouse: Warehouse, connection: DuckDBPyConnection) -> None:
    """Create `successors(name, entity_key)`: the keys without mentions whose mentions now have `entity_key`.

    It compares `mentions` with the last finished run, and keeps the successors that earlier runs found.
    """
    last_run = warehouse.find_last_run()
    previous_paths = set(warehouse.list_baseline_files("mentions", last_run["table_versions"] if last_run else {}))
    current_paths = set(warehouse.list_files("mentions"))
    # A file that is still current has no key that disappeared. Delta's VACUUM may have deleted a replaced file.
    replaced_paths = [path for path in previous_paths - current_paths if path.exists()]
    read_table_files(connection, "mentions", replaced_paths).create_view("previous_mentions")
    read_table_files(connection, "mentions", list(current_paths - previous_paths)).create_view("new_mentions")
    connection.execute(_SUCCESSORS_QUERY)
