"""Derive two tables from `mentions`: `entities`, and `names`, which maps a query's target to entity keys.

The table `name_counts` has the number of mentions of each spelling and entity, as signed changes. With a baseline, a
run counts only the changed dates. It then recomputes the rows of the names on those dates and of the listed entities.
"""

from collections.abc import Sequence
from functools import cache

import pyarrow as pa
from duckdb import DuckDBPyConnection

from ner import kb
from ner.dictionary.bundled import load_core_dictionary, load_entity_dictionary, load_person_dictionary
from ner.dictionary.entries import Dictionary, Entry
from ner.kb.celex import compute_celex_number, parse_celex_number
from ner.pipeline.stages.successors import create_successor_table
from ner.warehouse import changes, writer
from ner.warehouse.schema import SQL_KEY_FUNCTIONS
from ner.warehouse.store import Warehouse, define_macros

_SET_MEMBER_TYPE = pa.struct({"set_name": pa.string(), "member": pa.string()})
_AREA_PART_TYPE = pa.struct({"part_id": pa.string(), "area_id": pa.string()})
_ATTRIBUTE_COLUMNS = ("entity_id", "listed_type", "listed_subtype", "related_id", "parent_id", "celex")
_ATTRIBUTE_TYPE = pa.struct(dict.fromkeys(_ATTRIBUTE_COLUMNS, pa.string()))
_COUNT_COLUMNS = "spelling, name, entity_key, entity_id, entity_name, type, subtype, wikidata_id"
# In a row without a spelling, `name` is a procedure, and the entity is an act that the titles of its debates name.
_COUNTS_QUERY = """
    SELECT lower_key(text) AS spelling, lower_key(coalesce(entity_name, text)) AS name,
        key_of(entity_id, coalesce(entity_name, text)) AS entity_key, * EXCLUDE (text)
    FROM (
        SELECT text, entity_id, entity_name, type, subtype, wikidata_id, {sign} * count(*) AS frequency
        FROM {side}_mentions GROUP BY ALL
    )
    UNION ALL BY NAME
    SELECT lower_key(procedure_reference) AS name, entity_id AS entity_key, subtype, {sign} * count(*) AS frequency
    FROM {side}_mentions
    JOIN (SELECT speech_id, procedure_reference, agenda_title FROM {side}_speeches) USING (speech_id)
    WHERE procedure_reference NOT LIKE '%,%' AND subtype IN ('legislation', 'treaty', 'fund', 'programme')
        AND entity_id IS NOT NULL AND contains(lower_key(agenda_title), lower_key(entity_name))
    GROUP BY ALL
"""
_CHANGES_QUERY = f"""
    CREATE TABLE count_changes AS SELECT {_COUNT_COLUMNS}, sum(frequency)::bigint AS frequency
    FROM (({_COUNTS_QUERY.format(side="old", sign=-1)}) UNION ALL ({_COUNTS_QUERY.format(side="current", sign=1)}))
    GROUP BY ALL
"""
_ROW_NAMES = "unnest([spelling, name, lower_key(entity_key)])"
# The rows in `names` of any other name depend only on its own unchanged counts.
_SCOPE_QUERY = f"""
    CREATE TABLE scope_names AS
    SELECT DISTINCT name FROM (
        SELECT {_ROW_NAMES} AS name FROM count_changes
        UNION ALL SELECT {_ROW_NAMES} FROM name_counts WHERE NOT entity_key ^@ 'name:' OR subtype IS NOT NULL
        UNION ALL SELECT lower_key(name) FROM bundled_names
        UNION ALL SELECT unnest([lower_key(set_name), lower_key(member)]) FROM sets
        UNION ALL SELECT unnest([name, lower_key(entity_key)]) FROM names WHERE is_former_id
    )
    WHERE name IS NOT NULL;

    CREATE TABLE scope_keys AS
    SELECT entity_key FROM count_changes UNION SELECT entity_key FROM name_counts
    WHERE spelling IN (FROM scope_names) OR name IN (FROM scope_names) OR lower_key(entity_key) IN (FROM scope_names)
"""
_SCOPE_CONDITIONS = {
    "entities": "entity_id IN (FROM scope_keys)",
    "names": "NOT entity_key ^@ 'name:' OR name ^@ 'subtype:' OR name IN (FROM scope_names)",
}
_STORED_COUNTS_QUERY = f"""
    SELECT {_COUNT_COLUMNS}, sum(frequency) AS frequency
    FROM (FROM name_counts SEMI JOIN scope_keys USING (entity_key) UNION ALL FROM count_changes)
    GROUP BY ALL HAVING sum(frequency) > 0
"""
# If the mentions of an entity have different names, the most frequent name is used.
_ENTITIES_QUERY = """
    CREATE TABLE entities AS
    SELECT entity_id, entity_name AS name, type, subtype, max(wikidata_id) OVER (PARTITION BY entity_id) AS wikidata_id,
        related_id, parent_id, coalesce(celex, (SELECT number FROM cited_acts WHERE act_id = entity_id)) AS celex
    FROM (SELECT * EXCLUDE (spelling, name, frequency), sum(frequency) AS frequency FROM mention_counts GROUP BY ALL)
    LEFT JOIN attributes USING (entity_id) WHERE entity_id IS NOT NULL
    QUALIFY row_number() OVER (PARTITION BY entity_id ORDER BY frequency DESC, entity_name, type, subtype) = 1
"""
_NAMES_QUERY = """
    WITH RECURSIVE spellings AS (
        SELECT spelling, name, entity_key, subtype, sum(frequency) AS frequency FROM mention_counts GROUP BY ALL
    ), candidates AS (
        SELECT lower_key(entity_key) AS name, entity_key, 1 AS rank FROM spellings
        UNION SELECT name, entity_key, 1 FROM successors
        UNION SELECT lower_key(celex), entity_id, 2 FROM entities WHERE celex IS NOT NULL
        UNION SELECT name, entity_key, if(entity_key LIKE 'name:%', 3, 2) FROM spellings
        UNION SELECT lower_key(bundled_names.name), coalesce(entity_key, entity_id), 2
        FROM bundled_names LEFT JOIN successors ON lower_key(entity_id) = successors.name
        -- A spelling denotes an entity if at least 80% of its mentions are linked to that entity.
        UNION SELECT spelling, entity_key, 2 FROM spellings GROUP BY spelling, entity_key
        QUALIFY sum(frequency) >= 0.8 * sum(sum(frequency)) OVER (PARTITION BY spelling)
    ), targets AS (
        SELECT name, entity_key FROM candidates QUALIFY rank = min(rank) OVER (PARTITION BY name)
    ), subtypes AS (
        SELECT arg_max(subtype, (frequency, subtype)) AS subtype, entity_key
        FROM (SELECT entity_key, subtype, sum(frequency) AS frequency FROM spellings GROUP BY ALL) GROUP BY entity_key
    ), containment AS (
        -- Each place that is a target, with itself and with each place that contains it.
        SELECT entity_id, entity_id AS container_id FROM attributes
        WHERE listed_type = 'LOC' AND entity_id IN (SELECT entity_key FROM targets)
        UNION SELECT entity_id, area_id FROM containment
        JOIN (FROM area_parts UNION ALL SELECT entity_id, parent_id FROM attributes WHERE parent_id IS NOT NULL)
            ON container_id = part_id
    ), place_names AS (
        -- Every spelling of a continent would repeat all its places, so `in:` takes only English names and ids.
        FROM targets
        WHERE name IN (SELECT lower_key(name) FROM bundled_names UNION SELECT lower_key(name) FROM entities)
        UNION SELECT lower_key(container_id), container_id FROM containment
    ), procedure_acts AS (
        -- A procedure denotes the act that its debates name most, among those that the debates' titles name.
        SELECT name, arg_min(entity_key, (-frequency, entity_key)) AS entity_key FROM (
            SELECT name, entity_key, sum(frequency) AS frequency FROM counts WHERE spelling IS NULL GROUP BY ALL
        )
        GROUP BY name
    ), direct_names AS (
        SELECT lower_key(set_name) AS name, entity_key FROM sets JOIN targets ON lower_key(member) = targets.name
        UNION FROM targets WHERE name NOT IN (SELECT lower_key(set_name) FROM sets)
        UNION FROM procedure_acts
        UNION SELECT 'subtype:' || lower_key(subtype), entity_key FROM subtypes WHERE subtype IS NOT NULL
        -- One listed entity of each subtype without mentions, so that the subtype is a valid target.
        UNION SELECT 'subtype:' || lower_key(listed_subtype), min(entity_id) FROM attributes
        ANTI JOIN subtypes ON listed_subtype = subtype WHERE entity_id NOT IN (SELECT entity_key FROM subtypes)
            AND listed_subtype IS NOT NULL GROUP BY listed_subtype
        UNION SELECT 'in:' || name, entity_id FROM place_names JOIN containment ON entity_key = container_id
        WHERE entity_id = container_id OR entity_id IN (SELECT entity_id FROM entities)
            OR entity_id IN (SELECT related_id FROM entities)
    )
    SELECT name, entity_key, bool_and(is_related) AS is_related,
        (name, entity_key) IN (SELECT (name, entity_key) FROM successors) AS is_former_id
    FROM (
        SELECT *, false AS is_related FROM direct_names
        UNION ALL SELECT direct_names.name, entity_id, true FROM direct_names JOIN entities ON entity_key = related_id
        -- "European" counts with the Union, and also with the continent.
        UNION ALL SELECT direct_names.name, entity_id, true FROM direct_names
        JOIN entities ON entity_key = parent_id AND subtype = 'nationality'
    )
    GROUP BY name, entity_key
"""


def write_entity_tables(
    warehouse: Warehouse,
    entity_sets: Sequence[tuple[str, str]],
    refreshed_entries: Sequence[Entry] = (),
    baseline: changes.Baseline | None = None,
) -> None:
    """Update `entities` and `names` in `warehouse`. `entity_sets` has pairs of a set name and a set member.

    `names` also gets the bundled names and `refreshed_entries` that no speech contains, for use in queries.
    """
    refreshed = Dictionary.from_entries(entry for entry in refreshed_entries if entry.type)
    dictionaries = load_core_dictionary(), load_person_dictionary(), load_entity_dictionary(), refreshed
    bundled_names = pa.concat_tables(dictionary.table for dictionary in dictionaries).select(["name", "entity_id"])
    with warehouse.connect_to_current_tables("names", "name_counts") as connection:
        define_macros(connection, SQL_KEY_FUNCTIONS)
        connection.register("attributes", _build_attribute_table())
        connection.register("area_parts", pa.Table.from_struct_array(pa.array(kb.list_area_parts(), _AREA_PART_TYPE)))
        connection.register("bundled_names", bundled_names.drop_null())
        connection.register("sets", pa.Table.from_struct_array(pa.array(entity_sets, _SET_MEMBER_TYPE)))
        _create_count_tables(warehouse, connection, baseline)
        connection.register("cited_acts", _build_cited_act_table(connection, refreshed)).execute(_ENTITIES_QUERY)
        create_successor_table(warehouse, connection)
        for name, query in {"entities": "FROM entities", "names": _NAMES_QUERY}.items():
            writer.synchronize_rows(warehouse, connection, name, query, _SCOPE_CONDITIONS[name] if baseline else "true")
        files = writer.write_relation(
            warehouse, "name_counts", connection.sql("FROM count_changes WHERE frequency <> 0")
        )
        writer.commit_files(warehouse, "name_counts", files, [] if baseline else warehouse.list_files("name_counts"))


def _create_count_tables(
    warehouse: Warehouse, connection: DuckDBPyConnection, baseline: changes.Baseline | None
) -> None:
    """Create `count_changes`, and the current `counts` and `mention_counts` of the keys that must be recomputed."""
    table_names = "speeches", "mentions"
    dates = changes.find_changed_dates(warehouse, baseline, *table_names) if baseline else None
    for name in table_names:
        changes.read_dates(warehouse, connection, name, dates).create_view(f"current_{name}")
        changes.read_dates(warehouse, connection, name, dates or (), baseline or {}).create_view(f"old_{name}")
    connection.execute(_CHANGES_QUERY)
    if baseline:
        connection.execute(f"{_SCOPE_QUERY}; CREATE TABLE counts AS {_STORED_COUNTS_QUERY}")
    else:
        connection.execute("CREATE VIEW counts AS FROM count_changes")
    connection.execute("CREATE VIEW mention_counts AS FROM counts WHERE spelling IS NOT NULL")


@cache
def _build_attribute_table() -> pa.Table:
    """Return a row of `_ATTRIBUTE_COLUMNS` for each bundled entity."""
    rows = [
        (key, record.types[0], record.entity.subtype, record.related_id, record.parent_id, record.celex_number or None)
        for key, record in kb.load_all_records().items()
    ]
    rows += [(key, "LOC", None, None, parent_id, None) for key, parent_id in kb.load_place_parents().items()]
    return pa.Table.from_struct_array(pa.array(rows, _ATTRIBUTE_TYPE))


def _build_cited_act_table(connection: DuckDBPyConnection, refreshed: Dictionary) -> pa.Table:
    """Return the CELEX numbers of the ids in `mentions` such as "directive:2006/1", and of the acts in `refreshed`."""
    rows = connection.sql("SELECT DISTINCT entity_id FROM mention_counts WHERE entity_id LIKE '%/%'").fetchall()
    numbers = {act_id: compute_celex_number(act_id) for (act_id,) in rows}
    numbers |= {entry.entity_id: entry.name for entry in refreshed if parse_celex_number(entry.name)}
    return pa.table(
        {"act_id": pa.array(numbers.keys(), pa.string()), "number": pa.array(numbers.values(), pa.string())}
    )
