"""Look up cities (GeoNames) and regions (ISO 3166-2) by their unambiguous names."""

import gzip
import re
from itertools import chain, islice, product
from pathlib import Path

from ner.io.index_cache import cache_as_mapping
from ner.kb.loading import DATA_DIRECTORY, GENERATED_DIRECTORY, load_entities
from ner.languages import Language
from ner.languages.language import read_toml
from ner.records import Entity
from ner.text.inflection import generate_base_forms
from ner.text.normalization import compute_folded_slug, compute_slug

# Sorted lines of key, id and name.
PLACES_FILE = DATA_DIRECTORY / "places.tsv.gz"
# Sorted lines of id, Wikidata id, parent id, and the name of a small town that `PLACES_FILE` lacks.
PLACE_ATTRIBUTES_FILE = GENERATED_DIRECTORY / "places.tsv.gz"
# A shorter base form too often equals an unrelated word.
_MIN_BASE_FORM_LENGTH = 5
_MAX_BASE_FORMS = 400


def find_place(name: str, language: Language) -> Entity | None:
    """Return the city or region that `name`, or one of its base forms in `language`, denotes."""
    location = _find_by_name(name) or _find_small_town(name)
    if location or len(name) < _MIN_BASE_FORM_LENGTH:
        return location
    forms_per_word = [(word, *generate_base_forms(word, language)) for word in name.split()]
    # Irish "Bhaile Átha Cliath" is "Baile Átha Cliath".
    unmutated_name = re.sub(language.context.mutation, "", name, count=1)
    base_forms = chain([unmutated_name], map(" ".join, islice(product(*forms_per_word), 1, _MAX_BASE_FORMS)))
    return next(filter(None, (_find_by_name(form) for form in base_forms if len(form) >= _MIN_BASE_FORM_LENGTH)), None)


def find_town_in_region(name: str, region_id: str) -> Entity | None:
    """Return the town called `name` in the country or US state `region_id`, as in "Athens, Georgia"."""
    return _find_by_key(build_town_key(name, region_id))


def load_place_parents() -> dict[str, str | None]:
    """Return the parent id of each city and region that `load_entities` lacks."""
    return {key: parent_id or None for key, (_, parent_id, _) in _read_fields_by_key(PLACE_ATTRIBUTES_FILE).items()}


def list_area_parts() -> list[tuple[str, str]]:
    """Return the ids of each place and of an area that contains it without being its parent, such as the Sahel."""
    return [
        (f"country:{part}" if part.isupper() else f"region:{part}", area_id)
        for area_id, parts in read_toml(DATA_DIRECTORY / "areas.toml")["parts"].items()
        for part in parts.split()
    ]


def build_town_key(name: str, region_id: str) -> str:
    """Return the key in `PLACES_FILE` of the town `name` in `region_id`."""
    return f"{compute_folded_slug(name)},{region_id}"


def _find_by_name(name: str) -> Entity | None:
    """Look up `name`. It may omit accents, but not add any to an alternative name: "Zölle" does not match "Zolle"."""
    key = compute_folded_slug(name)
    location = _find_by_key(key)
    if location and not name.isascii() and key not in (compute_slug(name), compute_folded_slug(str(location.name))):
        return _find_by_key(compute_slug(name))
    return location


def _find_by_key(key: str) -> Entity | None:
    if not (fields := _index_places().find_value(key)):
        return None
    entity_id, name = fields
    record = load_entities().get(entity_id)
    wikidata_id = record.entity.wikidata_id if record else _index_attributes().get(entity_id, [""])[0]
    return Entity(entity_id, name, entity_id.partition(":")[0], wikidata_id or None)


def _find_small_town(name: str) -> Entity | None:
    """Return the town that is spelled exactly `name`. An inflected form would too often be another word."""
    entity_id = f"city:{compute_folded_slug(name)}"
    wikidata_id, _, town_name = _index_attributes().find_value(entity_id) or ("", "", "")
    return Entity(entity_id, name, "city", wikidata_id or None) if name == town_name else None


@cache_as_mapping
def _index_places() -> dict[str, list[str]]:
    return _read_fields_by_key(PLACES_FILE)


@cache_as_mapping
def _index_attributes() -> dict[str, list[str]]:
    return _read_fields_by_key(PLACE_ATTRIBUTES_FILE)


def _read_fields_by_key(path: Path) -> dict[str, list[str]]:
    rows = (line.decode().split("\t") for line in gzip.decompress(path.read_bytes()).splitlines())
    return {key: fields for key, *fields in rows}
