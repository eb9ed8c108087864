"""Read the published lists of places and organisations into `SourceRecord`s. They get no bundled id here."""

import csv
import json
import lzma
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pycountry
import yaml

from ner.kb_build.corpora import read_cached_rows
from ner.languages import OFFICIAL_LANGUAGES

_WIKIDATA_ID_PATTERN = re.compile(r"Q\d+")
_PARLIAMENT_DIRECTORY = "ep-groups-committees-parties"
_FIRST_DATE = "1999-07-20"
_EUROVOC_BODY_GROUPS = ("1006", "7606", "7611", "7616", "7621", "7626")
_EUROVOC_REGION_GROUP, _EUROVOC_NATURE_GROUP = "7211", "5211"
_EUROVOC_AREA_GROUPS = ("7206", "7216", "7221", "7226")
# Shorter acronyms of rarely mentioned bodies mostly denote something else.
_MIN_BODY_ACRONYM_LENGTH = 5


class SourceRecord(NamedTuple):
    """What one source states about one entity."""

    subtype: str
    # The names that may equal the English name of a known entity. The first becomes the name of a new entity.
    names: tuple[str, ...]
    # The names to link. The suffix "@de" restricts one to a language.
    aliases: tuple[str, ...] = ()
    wikidata_id: str = ""
    # The ISO 3166-1 alpha-2 code.
    country: str = ""
    # If False, the record only adds to a known entity.
    may_be_new: bool = True


class PlaceRow(NamedTuple):
    """A city or an ISO 3166-2 region. `region` is the code of the region itself, or of the one around the city."""

    kind: str
    name: str
    country: str
    region: str
    position: tuple[float, float]
    wikidata_id: str


def read_csv_rows(path: Path) -> list[dict[str, str]]:
    """Return the rows of the UTF-8 CSV file `path`, which may be compressed with xz."""
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def read_parliament_list(directory: Path, name: str) -> list[dict[str, Any]]:
    """Return the rows of the Parliament's list `name` that were valid at any time since `_FIRST_DATE`."""
    rows = json.loads((directory / _PARLIAMENT_DIRECTORY / f"{name}.json").read_bytes())
    return [row for row in rows if (row.get("end_date") or "9999") >= _FIRST_DATE]


def convert_country_code(alpha_3: str | None) -> str:
    """Return the alpha-2 code for `alpha_3`, or "" for a former or unknown country."""
    country = pycountry.countries.get(alpha_3=alpha_3 or "")
    return str(country.alpha_2) if country else ""


def read_data_date(directory: Path) -> str:
    """Return the date on which the newest sitting member took their seat. The lists reach at least that date."""
    return max(row["since"] for path in directory.glob("meps/meps_2*.csv") for row in read_csv_rows(path))


def read_bodies(directory: Path) -> Iterator[SourceRecord]:
    """Yield the bodies of the Union and the international organisations."""
    for body in yaml.safe_load((directory / "eu-and-international-bodies/general_list.yaml").read_bytes()).values():
        names = tuple(filter(None, (body["Name_en"], body.get("Name_other_en"))))
        translations = [f"{name}@{code}" for code in OFFICIAL_LANGUAGES if (name := body.get(f"Name_{code}"))]
        acronym = str(body.get("Abbreviation_en") or "")
        acronyms = [acronym] if len(acronym) >= _MIN_BODY_ACRONYM_LENGTH else []
        wikidata_id = body["Wikidata_code"] if _WIKIDATA_ID_PATTERN.fullmatch(str(body.get("Wikidata_code"))) else ""
        subtype = "agency" if body["Country"] == "EU" else "organisation"
        aliases = (*names, *acronyms, *translations)
        yield SourceRecord(subtype, (*names, *acronyms), aliases, wikidata_id, may_be_new=bool(wikidata_id))
    for row in read_cached_rows(directory / "eu-authority-24/corporate-body.jsonl.xz"):
        names = tuple(row["names"]["en"])
        # The first list has all other bodies, sometimes under another name.
        yield SourceRecord("agency", names, _tag_languages(row["names"]), may_be_new="Joint Undertaking" in names[0])
    for row in _read_eurovoc(directory, *_EUROVOC_BODY_GROUPS):
        yield SourceRecord("organisation", tuple(row["names"]["en"]), _tag_languages(row["names"]), may_be_new=False)


def read_committees(directory: Path) -> Iterator[SourceRecord]:
    """Yield each committee of the Parliament, with the names that it has had. Delegations are left out."""
    labels_by_code = defaultdict(list)
    for row in read_parliament_list(directory, "committees"):
        if "delegation" not in row["official_label"].lower():
            # A former name has a code such as ENVI_2004_0, and a temporary committee one such as TC_CLIM.
            labels_by_code[re.sub(r"^TC_|_\d{4}_\d$", "", row["code"])].append(row["official_label"])
    for code, labels in labels_by_code.items():
        yield SourceRecord("committee", (*labels, code), (*labels, code, f"{code} Committee"))


def read_groups(path: Path) -> Iterator[SourceRecord]:
    """Yield the political groups in `path`, the result of a Wikidata query for members, the largest first."""
    groups = Counter((row["representedGroupLabel"], row["representedGroup"]) for row in read_csv_rows(path))
    for (name, uri), _ in groups.most_common():
        yield SourceRecord("group", (name, f"{name} Group"), (), uri.rpartition("/")[2], may_be_new=False)


def read_regions(directory: Path) -> Iterator[SourceRecord]:
    """Yield EuroVoc's seas, its parts of continents and the regions of the member states, in all languages."""
    concepts = {row["id"]: row for row in read_parliament_list(directory, "eurovoc")}

    def find_country(concept: Mapping[str, Any]) -> str:
        """Follow the broader concepts to one such as "regions of Spain", which is related to the country."""
        while broader_ids := [key for key in concept["broader_ids"] if key in concepts]:
            concept = concepts[broader_ids[0]]
        codes = (concepts[key]["geo_area_code"] for key in concept["related_ids"] if key in concepts)
        return convert_country_code(next(filter(None, codes), None))

    for row in _read_eurovoc(directory, _EUROVOC_REGION_GROUP, _EUROVOC_NATURE_GROUP, *_EUROVOC_AREA_GROUPS):
        name, concept = row["names"]["en"][0], concepts.get(row["code"])
        if concept and name[0].isupper() and not concept["geo_area_code"]:
            country = find_country(concept) if row["group"] == _EUROVOC_REGION_GROUP else ""
            # A longer name, such as "Vidin region", mostly describes a region that ISO 3166-2 has.
            may_be_new = (bool(country) and " " not in name) or name.endswith(" Sea")
            yield SourceRecord("region", (name,), _tag_languages(row["names"]), "", country, may_be_new)


def read_place_rows(directory: Path) -> list[PlaceRow]:
    """Return the regions, and the cities of at least 5,000 people, with their Wikidata ids."""
    places = []
    for row in read_csv_rows(directory / "place-ids/places.csv.xz"):
        position = float(row["latitude"] or "nan"), float(row["longitude"] or "nan")
        places.append(PlaceRow(row["kind"], row["name"], row["country"], row["region"], position, row["wikidata_id"]))
    return places


def read_areas_by_country(directory: Path) -> dict[str, tuple[str, str]]:
    """Return the subregion and the continent of each country, such as Western Africa and Africa."""
    return {country["cca2"]: (country["subregion"], country["region"]) for country in _read_countries(directory)}


def read_countries_by_capital(directory: Path) -> dict[str, str]:
    """Return the country of each capital."""
    return {capital: country["cca2"] for country in _read_countries(directory) for capital in country["capital"]}


def read_non_place_words(directory: Path) -> set[str]:
    """Return the words of EuroVoc's topics in all languages, and frequent first names and surnames."""
    rows = read_cached_rows(directory / "eu-authority-24/eurovoc.jsonl.xz")
    texts = [text for row in rows if not str(row["group"]).startswith("72") for text in _tag_languages(row["names"])]
    paths = sorted(directory.glob("illinois-wikipedia-lists/names/*name.5k"))
    return set(re.findall(r"\w+", " ".join([*texts, *(path.read_text(encoding="utf-8") for path in paths)]).lower()))


def _read_countries(directory: Path) -> list[dict[str, Any]]:
    return list(json.loads((directory / "countries/countries.json").read_bytes()))


def _read_eurovoc(directory: Path, *groups: str) -> Iterator[dict[str, Any]]:
    """Yield the concepts in `groups` that need no qualifier, unlike "Eurogroup (NATO)" and "Centre (France)"."""
    rows = read_cached_rows(directory / "eu-authority-24/eurovoc.jsonl.xz")
    return (row for row in rows if row["group"] in groups and "(" not in row["names"]["en"][0])


def _tag_languages(names_by_language: Mapping[str, list[str]]) -> tuple[str, ...]:
    return tuple(f"{name}@{code}" for code, names in sorted(names_by_language.items()) for name in names)
