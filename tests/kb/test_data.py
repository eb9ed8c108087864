"""Validate the bundled data files of the knowledge base."""

import gzip
import re
import tomllib
from collections import Counter
from pathlib import Path

import pytest

import ner
from ner import kb
from ner.kb.loading import DATA_DIRECTORY, read_entity_rows
from ner.kb.places import PLACES_FILE
from ner.kb.records import COMMISSION_ID, PARLIAMENT_ID
from ner.languages import OFFICIAL_LANGUAGES, Language, load_languages

PACKAGE_DIRECTORY = Path(ner.__file__).parent
MEMBER_STATES = "AT BE BG CY CZ DE DK EE ES FI FR GR HR HU IE IT LT LV MT NL PL PT RO SE SI SK".split()


@pytest.fixture(scope="module")
def entity_rows():
    return read_entity_rows()


@pytest.fixture(scope="module")
def gazetteer_lines():
    return gzip.decompress(PLACES_FILE.read_bytes()).splitlines()


def find_duplicates(values):
    return [value for value, occurrence_count in Counter(filter(None, values)).items() if occurrence_count > 1]


def test_ids_are_unique(entity_rows):
    people = [person.entity for person in kb.load_registry_people()]
    assert find_duplicates([*(row["id"] for row in entity_rows), *(person.entity_id for person in people)]) == []
    assert find_duplicates(row["act"] for row in entity_rows) == []
    assert find_duplicates(person.wikidata_id for person in people) == []


def test_entity_rows_are_well_formed(entity_rows):
    language_codes = {language.code for language in load_languages()}
    for row in entity_rows:
        assert re.fullmatch(r"[a-z]+:\S+", row["id"]) and row["name"] and row["subtype"], row
        assert row["tiers"] in ("core", "registry", "core|registry"), row
        assert set(row["types"].split("|")) <= {"PER", "ORG", "LOC", "MISC"}, row
        assert re.fullmatch(r"(Q\d+)?", row["wikidata_id"]), row
        assert set(re.findall(r"@([^|]*)", row["aliases"])) <= language_codes, row
        # Outside the registry tier, these columns would be ignored.
        assert "registry" in row["tiers"] or not (row["aliases"] or row["act"] or row["celex"] or row["years"]), row


def test_related_ids_exist_and_are_not_chained():
    entities = kb.load_entities()
    related_ids = {record.related_id for record in entities.values() if record.related_id}
    assert "country:RU" in related_ids and not any(entities[entity_id].related_id for entity_id in related_ids)


def test_every_released_id_exists_or_has_a_successor(gazetteer_lines):
    released_ids = gzip.decompress(Path(__file__).with_name("released_ids.txt.gz").read_bytes()).decode().split()
    records, successor_ids = kb.load_all_records(), kb.load_former_ids()
    entity_ids = {*records, *(line.decode().split("\t")[1] for line in gazetteer_lines)}
    assert set(released_ids) - entity_ids - successor_ids.keys() == set(), "Add these ids to former_ids.csv."
    assert entity_ids.isdisjoint(successor_ids) and set(successor_ids.values()) <= records.keys()


def test_people_have_unique_ids_and_valid_offices():
    people = kb.load_registry_people() + kb.load_leaders()
    assert len({person.entity.entity_id for person in people}) == len(people)
    for person in people:
        assert person.offices and all(period.first < period.last for period in person.offices), person


@pytest.mark.parametrize("directory_name", ["curated", "learned"])
def test_alias_files_refer_to_existing_languages_and_entities(directory_name):
    entities, paths = kb.load_entities(), list((DATA_DIRECTORY / "aliases" / directory_name).iterdir())
    assert paths and {path.name for path in paths} <= {f"{language.code}.toml" for language in load_languages()}
    for path in paths:
        sections = tomllib.loads(path.read_text(encoding="utf-8"))
        assert sections.keys() <= {"searched", "linked", "registry", "ambiguous"}, path
        assert sections.get("registry", {}).keys() <= entities.keys(), path
        assert all(entities[entity_id].is_core for entity_id in sections["searched"] | sections["linked"]), path


def test_facts_refer_to_existing_entities_and_aliases(gazetteer_lines):
    entity_ids = {*kb.load_entities(), *(line.decode().split("\t")[1] for line in gazetteer_lines)}
    facts_text = (DATA_DIRECTORY / "facts.toml").read_text(encoding="utf-8")
    fact_ids = re.findall(r'"([a-z]+:[^"]+)"', facts_text)
    assert fact_ids and set(fact_ids) - entity_ids == set()
    facts, english = kb.load_facts(), Language.from_code("en")
    searched_aliases, linked_aliases = kb.load_core_aliases(english)
    aliases = {alias.text for alias in (*searched_aliases, *linked_aliases, *kb.iterate_registry_aliases(english))}
    assert facts.generic_owner_aliases <= aliases
    assert [text for text in facts.person_name_aliases - aliases if not kb.find_place(text, english)] == []


def test_areas_refer_to_existing_entities():
    assert {entity_id for pair in kb.list_area_parts() for entity_id in pair} <= kb.load_entities().keys()


def test_groups_refer_to_existing_entities_and_groups():
    groups = kb.load_political_groups()
    assert find_duplicates(group.acronym for group in groups) == []
    assert all(kb.load_entities()[group.entity_id].is_core for group in groups if group.entity_id)
    assert {group.replaces for group in groups if group.replaces} <= {group.acronym for group in groups}


def test_gazetteer_is_sorted_for_binary_search(gazetteer_lines):
    assert gazetteer_lines == sorted(gazetteer_lines)


@pytest.mark.parametrize("code", OFFICIAL_LANGUAGES)
def test_official_language_has_aliases_for_main_entities_and_member_state_nationalities(code):
    sections = kb.load_core_aliases(Language.from_code(code))
    searched_ids, linked_ids = ({alias.record.entity.entity_id for alias in aliases} for aliases in sections)
    assert linked_ids and {"country:UA", COMMISSION_ID, PARLIAMENT_ID} <= searched_ids
    assert {f"nationality:{state}" for state in MEMBER_STATES} <= searched_ids | linked_ids
    # Some languages have one word for Luxembourg's people and its language.
    assert {"nationality:LU", "language:lb"} & (searched_ids | linked_ids)


def test_package_data_patterns_cover_all_data_files():
    configuration = tomllib.loads((PACKAGE_DIRECTORY.parent / "pyproject.toml").read_text(encoding="utf-8"))
    patterns = configuration["tool"]["setuptools"]["package-data"]["ner"]
    packaged_paths = {path for pattern in patterns for path in PACKAGE_DIRECTORY.glob(pattern)}
    paths = (path for name in ("kb", "kb_build", "languages") for path in (PACKAGE_DIRECTORY / name).rglob("*.*"))
    assert {path for path in paths if path.suffix not in (".py", ".pyc")} <= packaged_paths
