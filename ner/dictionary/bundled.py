"""Dictionaries built from the knowledge base."""

from functools import cache

from ner import kb
from ner.dictionary.entries import Dictionary, Entry
from ner.kb.loading import read_generated_rows
from ner.kb.members import load_members
from ner.kb.records import EntityRecord
from ner.languages import ENGLISH, Language

CORE_SOURCE, REGISTRY_SOURCE = "core", "registry"
CORE_TYPES = ("LOC", "MISC", "ORG")


@cache
def load_core_entities() -> dict[str, Entry]:
    """Return an entry with the canonical name of each core entity, by id."""
    records = {entity_id: record for entity_id, record in kb.load_entities().items() if record.is_core}
    return {entity_id: _build_core_entry(str(record.entity.name), record) for entity_id, record in records.items()}


@cache
def load_core_entries(language: Language) -> tuple[list[Entry], list[Entry]]:
    """Return the entries of `load_core_dictionary` and of `load_linking_dictionary` for `language`."""
    searched, linked = ([_build_core_entry(*alias) for alias in aliases] for aliases in kb.load_core_aliases(language))
    return searched, linked


@cache
def load_core_dictionary(language: Language = ENGLISH) -> Dictionary:
    """Return the core aliases of `language` that the matcher searches for."""
    return Dictionary.from_entries(load_core_entries(language)[0])


@cache
def load_linking_dictionary(language: Language = ENGLISH) -> Dictionary:
    """Return the core aliases of `language` that are linked only in spans from the tagger."""
    return Dictionary.from_entries(load_core_entries(language)[1])


@cache
def load_entity_dictionary() -> Dictionary:
    """Return the names, act numbers, ids and former ids by which a correction or a query can refer to an entity."""
    records = kb.load_all_records()
    generated_ids = {entity_id: entity_id for entity_id, row in read_generated_rows().items() if row["name"]}
    ids = (build_registry_entry(name, records[key]) for name, key in (generated_ids | kb.load_former_ids()).items())
    names = (
        build_registry_entry(name, record)
        for record in kb.load_registry_entities()
        for name in (*record.names, record.act_id, record.act_id.replace(":", " "), record.celex_number)
        if name and "@" not in name
    )
    return Dictionary.from_entries((*names, *ids))


@cache
def load_person_dictionary() -> Dictionary:
    """Return the full names by which a correction or a query can refer to a bundled person."""
    entries = [
        build_registry_entry(f"{person.first_names[0]} {last_name}", person)
        for person in (*kb.load_registry_people(), *kb.load_leaders())
        for last_name in person.last_names
    ]
    registry_keys = {key for entry in entries for key in (entry.name, entry.entity_id)}
    members = (member for member in load_members().values() if registry_keys.isdisjoint((member.name, member.id)))
    entries += (build_registry_entry(member.name, EntityRecord(member.entity, ("PER",))) for member in members)
    return Dictionary.from_entries(entries)


def build_registry_entry(name: str, record: EntityRecord) -> Entry:
    """Return the dictionary entry for the registry alias `name` of `record`."""
    entity_id, entity_name, subtype, wikidata_id = record.entity
    return Entry(name, record.types[0], REGISTRY_SOURCE, subtype, entity_id, entity_name, wikidata_id)


def _build_core_entry(name: str, record: EntityRecord) -> Entry:
    entity_id, entity_name, subtype, wikidata_id = record.core_entity
    return Entry(name, record.types[0], CORE_SOURCE, subtype, entity_id, entity_name, wikidata_id)
