"""Export of mentions as linked data in Turtle."""

from collections.abc import Iterator
from functools import cache
from typing import BinaryIO
from urllib.parse import quote

from ner.analysis.export.selection import Selection
from ner.records import MEMBER_PREFIX

_NAMESPACES = {
    "oa": "http://www.w3.org/ns/oa#",
    "schema": "http://schema.org/",
    "owl": "http://www.w3.org/2002/07/owl#",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "plenary": "urn:plenary:property:",
}
_CONTEXT_LENGTH = 30


def write_rdf(selection: Selection, stream: BinaryIO) -> None:
    """Write `selection` to `stream` as Web Annotations with quotes, since offsets are valid only in cleaned text."""
    from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, serialize

    query = f"""SELECT uri, speech_id, entity_key, entity, wikidata_id, stance, stance_label, text,
            right(left(sentence, start_char - sentence_start), {_CONTEXT_LENGTH}),
            substring(sentence, end_char - sentence_start + 1, {_CONTEXT_LENGTH})
        FROM {selection.mentions_view} ORDER BY date, speech_id, start_char"""

    @cache
    def get_term(prefix: str, name: str) -> NamedNode:
        return NamedNode(_NAMESPACES[prefix] + name)

    def generate_triples() -> Iterator[Triple]:
        seen_keys, rows = set(), selection.execute_query(query).rows
        for index, row in enumerate(rows):
            uri, speech_id, key, name, wikidata_id, stance, stance_label, text, prefix, suffix = row
            speech = NamedNode(uri if uri and uri.startswith("http") else f"urn:plenary:speech:{quote(speech_id)}")
            entity = NamedNode(_build_entity_uri(key))
            annotation, target, selector = BlankNode(f"a{index}"), BlankNode(f"t{index}"), BlankNode(f"s{index}")
            yield Triple(speech, get_term("schema", "mentions"), entity)
            yield Triple(annotation, get_term("rdf", "type"), get_term("oa", "Annotation"))
            yield Triple(annotation, get_term("oa", "hasBody"), entity)
            yield Triple(annotation, get_term("oa", "hasTarget"), target)
            yield Triple(target, get_term("oa", "hasSource"), speech)
            yield Triple(target, get_term("oa", "hasSelector"), selector)
            yield Triple(selector, get_term("rdf", "type"), get_term("oa", "TextQuoteSelector"))
            yield Triple(selector, get_term("oa", "exact"), Literal(text))
            yield Triple(selector, get_term("oa", "prefix"), Literal(prefix))
            yield Triple(selector, get_term("oa", "suffix"), Literal(suffix))
            if stance is not None:
                yield Triple(annotation, get_term("plenary", "stance"), Literal(stance))
                yield Triple(annotation, get_term("plenary", "stanceLabel"), Literal(stance_label))
            if key not in seen_keys:
                seen_keys.add(key)
                yield Triple(entity, get_term("rdfs", "label"), Literal(name))
                if wikidata_id:
                    wikidata_item = NamedNode(f"http://www.wikidata.org/entity/{quote(wikidata_id)}")
                    yield Triple(entity, get_term("owl", "sameAs"), wikidata_item)

    serialize(generate_triples(), stream, RdfFormat.TURTLE, prefixes=_NAMESPACES)


def _build_entity_uri(entity_key: str) -> str:
    if entity_key.startswith(MEMBER_PREFIX):
        return f"http://purl.org/linkedpolitics/EUmember_{quote(entity_key.removeprefix(MEMBER_PREFIX))}"
    return f"urn:plenary:{quote(entity_key, ':')}"
