"""Export of networks as GEXF, for Gephi: entities that share speeches, and who names whom."""

from collections.abc import Iterable, Mapping
from typing import Any, BinaryIO

from ner.analysis.export.selection import Selection
from ner.analysis.rendering import INVALID_XML_PATTERN

# An entity in fewer than `min_weight` speeches can have no edge.
_CREATE_TABLES_QUERY = """
    CREATE TABLE speech_entities AS SELECT dense_rank() OVER (ORDER BY speech_id)::integer AS speech_index, entity_key
    FROM {entities} SEMI JOIN {mentions} USING (speech_id) GROUP BY speech_id, entity_key;
    CREATE TABLE nodes AS SELECT row_number() OVER (ORDER BY entity_key)::integer AS node, entity_key
    FROM speech_entities GROUP BY entity_key HAVING count(*) >= {min_weight};
    CREATE TABLE incidence AS SELECT node, speech_index FROM speech_entities JOIN nodes USING (entity_key)
    ORDER BY node;
    CREATE TABLE edges (source INTEGER, target INTEGER, weight INTEGER)"""
# Node ranges with about a million pairs each, so that the pairs below the minimum weight never exhaust memory.
_NODE_RANGES_QUERY = """SELECT min(node), max(node) FROM (
        SELECT node, sum(sum(entity_count)) OVER (ORDER BY node) // 1000000 AS batch_index
        FROM (SELECT node, count(*) OVER (PARTITION BY speech_index) AS entity_count FROM incidence) GROUP BY node
    ) GROUP BY batch_index ORDER BY 1"""
_INSERT_EDGES_QUERY = """INSERT INTO edges
    SELECT a.node, b.node, count(*) AS weight FROM incidence a JOIN incidence b USING (speech_index)
    WHERE a.node BETWEEN ? AND ? AND a.node < b.node GROUP BY ALL HAVING weight >= ? ORDER BY ALL"""
_NODES_QUERY = """SELECT entity_key, min(entity), mode(type ORDER BY type),
        if(2 * count_if(subtype = 'mep') >= count(*), 'mep', coalesce(max(subtype), '')), count(*)
    FROM {entities} SEMI JOIN {mentions} USING (speech_id) JOIN nodes USING (entity_key)
    WHERE node IN (SELECT unnest([source, target]) FROM edges) GROUP BY node, entity_key ORDER BY node"""
_EDGES_QUERY = """SELECT a.entity_key, b.entity_key, weight
    FROM edges JOIN nodes a ON source = a.node JOIN nodes b ON target = b.node ORDER BY source, target"""
_ENTITY_ATTRIBUTE_TYPES = {"type": "string", "subtype": "string", "mentions": "long"}

_CREATE_NAMING_QUERY = """CREATE TABLE namings AS
    SELECT * EXCLUDE (sentence, other_columns) FROM person_mentions SEMI JOIN {mentions} USING (speech_id, start_char)
    WHERE speaker_id <> entity_key AND ({includes_chair} OR speaker_role IS DISTINCT FROM 'chair')
    QUALIFY count(DISTINCT speech_id) OVER (PARTITION BY speaker_id, entity_key) >= {min_weight}"""
# A person's attributes are the latest that are known, as a speaker or as a named person.
_PEOPLE_QUERY = """SELECT person_id, min(name), arg_max(COLUMNS('^known_'), (date, COLUMNS('^known_'))) FROM (
        SELECT speaker_id AS person_id, speaker_name AS name, date, gender AS known_gender,
            political_group AS known_group, party AS known_party, country AS known_country FROM namings
        UNION ALL SELECT entity_key, entity, date, named_gender, named_group, named_party, named_country FROM namings
    ) GROUP BY person_id ORDER BY person_id"""
_NAMING_EDGES_QUERY = "SELECT speaker_id, entity_key, count(DISTINCT speech_id) FROM namings GROUP BY ALL ORDER BY ALL"
_PERSON_ATTRIBUTE_TYPES = dict.fromkeys(("gender", "group", "party", "country"), "string")


def write_cooccurrence_graph(selection: Selection, stream: BinaryIO) -> None:
    """Write the graph to `stream`. An edge's weight counts the speeches in `selection` that mention both nodes."""
    connection = selection.connection
    entities = "(FROM _counted_mentions WHERE NOT is_shared)" if selection.includes_related else "keyed_mentions"
    sources = {"entities": entities, "mentions": selection.mentions_view}
    connection.execute(_CREATE_TABLES_QUERY.format(min_weight=selection.size, **sources))
    for first_node, last_node in connection.execute(_NODE_RANGES_QUERY).fetchall():
        connection.execute(_INSERT_EDGES_QUERY, [first_node, last_node, selection.size])
    nodes = list(selection.execute_query(_NODES_QUERY.format(**sources)).rows)
    _write_gexf(stream, "undirected", _ENTITY_ATTRIBUTE_TYPES, nodes, selection.execute_query(_EDGES_QUERY).rows)


def write_naming_graph(selection: Selection, stream: BinaryIO) -> None:
    """Write the graph to `stream`. An edge's weight counts the speeches of its source that name its target."""
    options = {"includes_chair": selection.includes_chair, "min_weight": selection.size}
    selection.connection.execute(_CREATE_NAMING_QUERY.format(mentions=selection.mentions_view, **options))
    nodes = list(selection.execute_query(_PEOPLE_QUERY).rows)
    _write_gexf(stream, "directed", _PERSON_ATTRIBUTE_TYPES, nodes, selection.execute_query(_NAMING_EDGES_QUERY).rows)


def _write_gexf(
    stream: BinaryIO,
    edge_type: str,
    attribute_types: Mapping[str, str],
    nodes: Iterable[tuple[Any, ...]],
    edges: Iterable[tuple[Any, ...]],
) -> None:
    """Write `nodes`, each an id, a label and its attributes, and `edges`, each a source, a target and a weight."""
    from lxml import etree

    def build_element(tag: str, *children: Any, **attributes: object) -> Any:
        element = etree.Element(tag, {key: INVALID_XML_PATTERN.sub("", str(attributes[key])) for key in attributes})
        element.extend(children)
        return element

    attributes = [build_element("attribute", id=key, title=key, type=type_) for key, type_ in attribute_types.items()]
    with etree.xmlfile(stream, encoding="UTF-8") as file:
        file.write_declaration()
        root_attributes = {"xmlns": "http://gexf.net/1.3", "version": "1.3"}
        with file.element("gexf", root_attributes), file.element("graph", defaultedgetype=edge_type):
            file.write("\n", build_element("attributes", *attributes, **{"class": "node"}), "\n")
            with file.element("nodes"):
                for key, label, *values in nodes:
                    pairs = (pair for pair in zip(attribute_types, values, strict=True) if pair[1] is not None)
                    children = (build_element("attvalue", **{"for": name}, value=value) for name, value in pairs)
                    file.write("\n", build_element("node", build_element("attvalues", *children), id=key, label=label))
            with file.element("edges"):
                for index, (source, target, weight) in enumerate(edges):
                    file.write("\n", build_element("edge", id=index, source=source, target=target, weight=weight))
