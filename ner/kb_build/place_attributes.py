"""Give the curated places and those of the gazetteer a Wikidata id and a parent, and add Europe's small towns."""

import gzip
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import pycountry

from ner.kb.places import PLACES_FILE
from ner.kb_build.entity_rows import EntityRowBuilder
from ner.kb_build.gazetteer import Location
from ner.kb_build.source_lists import PlaceRow, SourceRecord
from ner.text.normalization import compute_folded_slug

# About 20 km. Two lists put the centre of a large city at different points. A row further away is often a district.
_MAX_DISTANCE_DEGREES = 0.2
# A shorter name of a small town is too often another word.
_MIN_TOWN_NAME_LENGTH = 6
_CITY_TYPES = ("City", "Capital city", "Autonomous city", "Special city", "Capital")
_REGION_NOUN_PATTERN = re.compile("^(autonomous-)?(republic|region|province|state)-of-|-(region|province|state)$")


class PlaceAttributes(NamedTuple):
    """A line of `PLACE_ATTRIBUTES_FILE`. `town_name` is set for a place that only this file lists."""

    wikidata_id: str = ""
    parent_id: str = ""
    town_name: str = ""


class PlaceResolver:
    """Matches bundled places to `rows`: a city by its name and position, and a region by its ISO 3166-2 code."""

    def __init__(
        self,
        rows: list[PlaceRow],
        locations: Mapping[str, Location],
        countries_by_capital: Mapping[str, str],
        builder: EntityRowBuilder,
    ) -> None:
        self._countries_by_capital, self._builder = countries_by_capital, builder
        lines = (line.split("\t") for line in gzip.decompress(PLACES_FILE.read_bytes()).decode().splitlines())
        self._gazetteer = {key: (entity_id, name) for key, entity_id, name in lines}
        self._locations = locations
        self._region_rows = {row.region: row for row in rows if row.kind == "region"}
        self._rows_by_name = defaultdict[tuple[str, str], list[PlaceRow]](list)
        for row in rows:
            # A bilingual place has both its names in one cell: "Alicante/Alacant".
            for key in dict.fromkeys(map(_compute_key, (row.name, *re.split(r"\b/\b", row.name)))):
                self._rows_by_name[row.kind, key].append(row)
        self._names = dict(self._gazetteer.values())
        self._names |= {key: row["name"] for key, row in builder.curated_rows.items() if row["types"][:3] == "LOC"}
        regions = ((self._find_region_code(key), key) for key in sorted(self._names) if key.startswith("region:"))
        self._region_codes = {entity_id: code for code, entity_id in regions if code}
        # Where two ids have one code, the curated id is the parent.
        entity_ids = sorted(self._region_codes, key=builder.curated_rows.__contains__)
        self._ids_by_code = {self._region_codes[entity_id]: entity_id for entity_id in entity_ids}

    def resolve_places(self, town_countries: set[str], excluded_words: set[str]) -> dict[str, PlaceAttributes]:
        """Return the attributes by id. It adds the towns of `town_countries` whose name is no other name or word."""
        places = {entity_id: self._resolve_place(entity_id) for entity_id in self._names}
        for key, (entity_id, _) in self._gazetteer.items():
            # The key of a town with a better-known homonym ends in its state or country.
            if "," in key and not places[entity_id].parent_id:
                places[entity_id] = PlaceAttributes(parent_id=key.partition(",")[2])
        used_ids = {attributes.wikidata_id for attributes in places.values()}
        reserved_keys = {*self._gazetteer, *self._locations, *(key for key, _ in self._builder.curated_ids_by_alias)}
        for (kind, key), (row, *homonyms) in self._rows_by_name.items():
            is_unique = not homonyms and key not in reserved_keys and key not in excluded_words
            is_town = kind == "city" and row.country in town_countries and row.wikidata_id not in used_ids
            if is_town and is_unique and len(key) >= _MIN_TOWN_NAME_LENGTH and key == compute_folded_slug(row.name):
                parent_id = self._find_container(row.region, row.country)
                places.setdefault(f"city:{key}", PlaceAttributes(row.wikidata_id, parent_id, row.name))
        return _drop_shared_wikidata_ids(places, self._builder.curated_rows)

    def add_regions(self, records: Iterable[SourceRecord], places: Mapping[str, PlaceAttributes]) -> None:
        """Add `records` to the builder, each under the id of the place that has its names in the same country."""

        def find_country(entity_id: str) -> str:
            curated_row = self._builder.curated_rows.get(entity_id, {})
            parent_id = curated_row.get("parent_id") or places.get(entity_id, PlaceAttributes()).parent_id
            return parent_id[-2:] if not parent_id or parent_id.startswith("country:") else find_country(parent_id)

        for record in records:
            keys = [compute_folded_slug(alias.partition("@")[0]) for alias in record.aliases]
            entity_ids = Counter(self._gazetteer[key][0] for key in keys if key in self._gazetteer)
            matches = [key for key, _ in entity_ids.most_common() if find_country(key) == record.country != ""]
            if curated_ids := self._builder.find_ids(record):
                if not record.country or find_country(min(curated_ids)) in ("", record.country):
                    self._builder.add_record(record)
            elif matches and matches[0].startswith("region:"):
                self._builder.add_record(record._replace(names=(self._names[matches[0]],)), matches[0])
            # The gazetteer has left out a name of ISO 3166-2 only if it is ambiguous.
            elif not entity_ids and ("region", _compute_key(record.names[0])) not in self._rows_by_name:
                self._builder.add_record(record)

    def _resolve_place(self, entity_id: str) -> PlaceAttributes:
        if code := self._region_codes.get(entity_id):
            row, region = self._region_rows.get(code), pycountry.subdivisions.get(code=code)
            parent_id = self._find_container(region and region.parent_code, code[:2])
            return PlaceAttributes(row.wikidata_id if row else "", parent_id)
        return self._resolve_city(entity_id) if entity_id.startswith("city:") else PlaceAttributes()

    def _resolve_city(self, entity_id: str) -> PlaceAttributes:
        name, location = self._names[entity_id], self._find_location(entity_id)
        country = self._find_curated_country(entity_id)
        if location and country in ("", location.country):
            country, position = location.country, location.position
            rows = self._find_rows("city", (name, *location.primary_names, *location.alternate_names), country)
            rows = [row for row in rows if math.dist(position, row.position) <= _MAX_DISTANCE_DEGREES]
        else:
            country = country or self._countries_by_capital.get(name, "")
            rows = self._find_rows("city", [name], country)
            rows = rows if len(rows) == 1 else []
        # A city that is a region by itself, such as Kyiv, may be listed only as that region.
        for row in self._find_rows("region", [name], country):
            rows += [row] if getattr(pycountry.subdivisions.get(code=row.region), "type", "") in _CITY_TYPES else []
        if not rows:
            return PlaceAttributes(parent_id=country and f"country:{country}")
        return PlaceAttributes(rows[0].wikidata_id, self._find_container(rows[0].region, country))

    def _find_rows(self, kind: str, names: Iterable[str], country: str) -> list[PlaceRow]:
        rows = (row for name in names for row in self._rows_by_name.get((kind, _compute_key(name)), ()))
        return [row for row in rows if row.country == country]

    def _find_curated_country(self, entity_id: str) -> str:
        while entity_id in self._builder.curated_rows and not entity_id.startswith("country:"):
            entity_id = self._builder.curated_rows[entity_id]["parent_id"]
        return entity_id.removeprefix("country:") if entity_id.startswith("country:") else ""

    def _find_location(self, entity_id: str) -> Location | None:
        """Return the dominant location with the name of `entity_id`, if it has the subtype that the id states."""
        location = self._locations.get(compute_folded_slug(self._names[entity_id]))
        return location if location and entity_id.startswith(location.subtype) else None

    def _find_region_code(self, entity_id: str) -> str | None:
        location = self._find_location(entity_id)
        if entity_id not in self._builder.curated_rows:
            return location.region_code if location else None
        # "Sahel" and "West" are also provinces, so a curated region is matched only within its own country.
        country = self._find_curated_country(entity_id)
        name = self._names[entity_id]
        aliases = (alias.partition("@")[0] for alias in self._builder.curated_rows[entity_id]["aliases"].split("|"))
        # A part of the name denotes another region: "Lachin" in "Lachin corridor".
        rows = self._find_rows("region", [name, *(alias for alias in aliases if alias not in name)], country)
        return rows[0].region if rows else location.region_code if location and location.country == country else None

    def _find_container(self, region_code: str | None, country: str) -> str:
        """Return the id of the region `region_code`, or else of the smallest listed place that contains it."""
        if region_code in self._ids_by_code:
            return self._ids_by_code[region_code]
        region = pycountry.subdivisions.get(code=region_code) if region_code else None
        return self._find_container(region.parent_code, country) if region else f"country:{country}"


def _compute_key(name: str) -> str:
    return _REGION_NOUN_PATTERN.sub("", compute_folded_slug(name))


def _drop_shared_wikidata_ids(
    places: Mapping[str, PlaceAttributes], curated_ids: Iterable[str]
) -> dict[str, PlaceAttributes]:
    """Keep a Wikidata id that several places have only for the one curated place among them."""
    counts = Counter(attributes.wikidata_id for attributes in places.values())
    curated_places = {entity_id: places[entity_id].wikidata_id for entity_id in curated_ids if entity_id in places}
    curated_counts = Counter(curated_places.values())
    return {
        entity_id: attributes._replace(wikidata_id="")
        if (curated_counts if entity_id in curated_places else counts)[attributes.wikidata_id] > 1
        else attributes
        for entity_id, attributes in places.items()
    }
