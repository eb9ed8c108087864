"""Read entities' names from Unicode CLDR, and from the EU Publications Office's authority tables and EuroVoc."""

import re
from collections.abc import Iterable
from pathlib import Path

import babel

from ner.dictionary.bundled import load_core_entities, load_core_entries
from ner.dictionary.entries import Entry
from ner.kb_build.alias_files import AliasMap
from ner.kb_build.corpora import read_cached_rows
from ner.languages import ENGLISH, Language
from ner.text.normalization import normalize_name

_CLDR_QUALIFIER_PATTERN = re.compile(r" ?[(\[].*[)\]]")
# In other languages, CLDR's name for the Americas is what speakers call the United States.
_AMERICAS_CODE, _AMERICAS_LANGUAGES = "019", ("da", "es", "ga", "pt", "sv")
_AUTHORITY_TABLES = ("eurovoc", "eu-programme", "corporate-body")
_AUTHORITY_QUALIFIER_PATTERN = re.compile(r" ?\(.*")
# CLDR covers these subtypes better, and a EuroVoc label such as "Council" or "Chad" may denote another entity.
_NON_AUTHORITY_SUBTYPES = ("country", "nationality", "language", "city")


def read_cldr_names(language: Language) -> AliasMap:
    """Return the names of countries, regions, capitals and languages in `language`.

    The name of a language is mostly a nationality adjective too, and then gets the id of the nationality.
    """
    english_locale, locale = babel.Locale("en"), babel.Locale(language.code)
    searched, linked = load_core_entries(ENGLISH)
    ids_by_name = {entry.name: entry.entity_id or "" for entry in (*linked, *searched)}
    pairs = [
        (ids_by_name.get(english_locale.territories[code], "") if code.isdigit() else f"country:{code}", name)
        for code, name in locale.territories.items()
        if code != _AMERICAS_CODE or language.code in _AMERICAS_LANGUAGES
    ]
    for code, name in locale.languages.items():
        pairs.append((ids_by_name.get(english_locale.languages.get(code, ""), ""), name))
    for zone, names in locale.time_zones.items():
        english_name = english_locale.time_zones.get(zone, {}).get("city") or zone.rpartition("/")[2].replace("_", " ")
        entity_id = ids_by_name.get(english_name, "")
        # In Spanish, "Túnez" denotes the country far more often than its capital.
        if entity_id.startswith("city:") and "city" in names and names["city"] not in locale.territories.values():
            pairs.append((entity_id, names["city"]))
    return {
        normalize_name(_CLDR_QUALIFIER_PATTERN.sub("", name), language): entity_id
        for entity_id, name in pairs
        if entity_id in load_core_entities()
    }


def read_authority_names(directory: Path, english_entries: Iterable[Entry], language: Language) -> AliasMap:
    """Return the names in `language` of the rows in `directory` whose English name is in `english_entries`."""
    ids_by_name = {
        entry.name.lower(): entry.entity_id
        for entry in english_entries
        if entry.subtype not in _NON_AUTHORITY_SUBTYPES and (" " in entry.name or entry.name == entry.entity_name)
    }
    aliases = {}
    for table in _AUTHORITY_TABLES:
        for row in read_cached_rows(directory / f"{table}.jsonl.xz"):
            labels = ((row["names"].get(code) or [""])[0] for code in ("en", language.code))
            english_name, name = (_AUTHORITY_QUALIFIER_PATTERN.sub("", label) for label in labels)
            entity_id = ids_by_name.get(english_name.lower())
            if entity_id and name not in ("", english_name):
                aliases[normalize_name(name, language)] = entity_id
    return aliases
