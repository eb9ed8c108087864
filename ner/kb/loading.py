"""Parse the data files of the knowledge base, and hash their content."""

import csv
import datetime
import re
from collections import defaultdict
from functools import cache, lru_cache
from pathlib import Path

import pycountry
from xxhash import xxh3_64_hexdigest

from ner.io.index_cache import CachedMapping, cache_as_mapping
from ner.kb.celex import compute_celex_number
from ner.kb.records import EntityFacts, EntityRecord, GroupNames, Owner, RegistryPerson, SurnameLinkPolicy
from ner.languages.language import hash_content, load_languages, read_toml
from ner.records import Entity, Membership

DATA_DIRECTORY = Path(__file__).with_name("data")
ENTITY_DIRECTORY, GENERATED_DIRECTORY = DATA_DIRECTORY / "entities", DATA_DIRECTORY / "generated"
PEOPLE_FILE, LEADERS_FILE = DATA_DIRECTORY / "people.csv", DATA_DIRECTORY / "leaders.csv"
REGISTRY_PERSON_SUBTYPE = "public figure"
_OFFICE_PATTERN = re.compile(r"([^|]+) ([\d-]+)/([\d-]*)")


@cache
def load_entities() -> CachedMapping[EntityRecord]:
    """Return the curated entities in file order, then the generated ones, by id. A curated value takes precedence."""
    return _merge_entity_rows().map_values(lambda row: _parse_entity(defaultdict(str, row)))


@cache
def read_generated_rows() -> dict[str, dict[str, str]]:
    """Return the rows that `plenary kb entities` wrote, by id. One without a name only adds to a curated row."""
    return {row["id"]: row for row in _read_csv(GENERATED_DIRECTORY / "entities.csv")}


def read_entity_rows() -> list[dict[str, str]]:
    """Return the rows of all files in `ENTITY_DIRECTORY`, ordered by file name."""
    return [row for path in sorted(ENTITY_DIRECTORY.glob("*.csv")) for row in _read_csv(path)]


@cache
def load_registry_entities() -> tuple[EntityRecord, ...]:
    """Return the entities of the registry tier, in file order."""
    return tuple(record for record in load_entities().values() if record.names)


@cache
def load_registry_people() -> tuple[RegistryPerson, ...]:
    """Return the curated people, in file order."""
    return tuple(map(_parse_person, _read_csv(PEOPLE_FILE)))


@cache
def load_leaders() -> tuple[RegistryPerson, ...]:
    """Return the holders of offices who are neither curated people nor members."""
    return tuple(map(_parse_person, _read_csv(LEADERS_FILE)))


@cache
def load_people_by_id() -> CachedMapping[RegistryPerson]:
    """Return the leaders and the curated people, by id and by Wikidata id."""
    return _index_person_rows().map_values(_parse_person)


@cache
def get_data_date() -> datetime.date:
    """Return the date that the sources of the generated entities reach."""
    date: datetime.date = read_toml(GENERATED_DIRECTORY / "manifest.toml")["date"]
    return date


def load_all_records() -> dict[str, EntityRecord]:
    """Return the entities and the people by id."""
    return {**load_entities(), **{str(person.entity.entity_id): person for person in load_registry_people()}}


@cache
def load_former_ids() -> dict[str, str]:
    """Return the successor of each id that an earlier release had and that was merged or renamed."""
    return {row["former_id"]: row["successor_id"] for row in _read_csv(DATA_DIRECTORY / "former_ids.csv")}


@cache
def load_political_groups() -> list[GroupNames]:
    """Return the political groups, in file order."""
    return [GroupNames(**fields) for fields in read_toml(DATA_DIRECTORY / "groups.toml")["group"]]


@cache
def load_facts() -> EntityFacts:
    """Return the ids and aliases that linking rules depend on."""
    fields = read_toml(DATA_DIRECTORY / "facts.toml")
    fields["owners"] = tuple(Owner(frozenset(row["entity_ids"]), tuple(row["subtypes"])) for row in fields["owners"])
    fields |= {name: frozenset(value) for name, value in fields.items() if isinstance(value, list)}
    return EntityFacts(**fields)


@lru_cache(50_000)
def add_registry_attributes(entity: Entity) -> Entity:
    """Return `entity` with the registry's name and subtype. A cited act gets the id of its short name."""
    registry_id = _index_registry_ids().get(entity.entity_id or "")
    record = load_entities()[registry_id] if registry_id else None
    return record.entity._replace(wikidata_id=entity.wikidata_id or record.entity.wikidata_id) if record else entity


@cache
def compute_kb_version(directory: Path = DATA_DIRECTORY) -> str:
    """Hash the parsed files under `directory`, and the grammars and ISO 3166 names from which aliases are derived."""
    parsers = {".csv": _read_csv, ".toml": read_toml, ".gz": _hash_file}
    paths = sorted(path for path in directory.rglob("[!.]*") if path.suffix in parsers)
    content = {path.relative_to(directory).as_posix(): parsers[path.suffix](path) for path in paths}
    return hash_content([content, [language.version for language in load_languages()], pycountry.__version__])


def parse_offices(text: str) -> tuple[Membership, ...]:
    """Parse `text` such as "Chancellor of Germany 2005/2021|Minister 1991/1998" into periods, sorted by start."""
    periods = _OFFICE_PATTERN.findall(text)
    return tuple(sorted(Membership.from_dates(start, end, "office", title) for title, start, end in periods))


def _hash_file(path: Path) -> str:
    return xxh3_64_hexdigest(path.read_bytes())


def _read_csv(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@cache_as_mapping
def _index_registry_ids() -> dict[str, str]:
    """Return the id of each registry entity, by itself and by the id of a citation of its act."""
    ids = ((record.entity.entity_id, record.act_id) for record in load_registry_entities())
    return {key: str(entity_id) for entity_id, act_id in ids for key in (entity_id, act_id) if key}


@cache_as_mapping
def _index_person_rows() -> dict[str, dict[str, str]]:
    rows = _read_csv(LEADERS_FILE) + _read_csv(PEOPLE_FILE)
    return {row[column]: row for column in ("id", "wikidata_id") for row in rows if row[column]}


@cache_as_mapping
def _merge_entity_rows() -> dict[str, dict[str, str]]:
    """Return the non-empty cells of each entity by id."""
    rows = {row["id"]: _drop_empty_cells(row) for row in read_entity_rows()}
    for entity_id, generated_row in read_generated_rows().items():
        rows[entity_id] = _drop_empty_cells(generated_row) | rows.get(entity_id, {})
    return {entity_id: row for entity_id, row in rows.items() if "name" in row}


def _drop_empty_cells(row: dict[str, str]) -> dict[str, str]:
    return {column: value for column, value in row.items() if value}


def _split_cells(*cells: str) -> tuple[str, ...]:
    return tuple(filter(None, "|".join(cells).split("|")))


def _parse_entity(row: dict[str, str]) -> EntityRecord:
    first_year, _, last_year = row["years"].partition("/")
    return EntityRecord(
        Entity(row["id"], row["name"], row["subtype"], row["wikidata_id"] or None),
        types=_split_cells(row["types"]),
        names=_split_cells(row["name"], row["aliases"]) if "registry" in row["tiers"] else (),
        is_core="core" in row["tiers"],
        related_id=row["related_id"] or None,
        parent_id=row["parent_id"] or None,
        act_id=row["act"],
        celex_number=row["celex"] or compute_celex_number(row["act"]) or "",
        valid_years=range(int(first_year or 0), int(last_year or 9999) + 1),
    )


def _parse_person(row: dict[str, str]) -> RegistryPerson:
    name = f"{row['first_name']} {row['last_name']}"
    return RegistryPerson(
        Entity(row["id"], name, REGISTRY_PERSON_SUBTYPE, row["wikidata_id"] or None),
        types=("PER",),
        first_names=_split_cells(row["first_name"], row["other_first_names"]),
        last_names=_split_cells(row["last_name"], row["other_last_names"]),
        surname_link_policy=SurnameLinkPolicy(row["last_name_suffices"]),
        offices=parse_offices(row["offices"]),
        gender=row["gender"] or None,
    )
