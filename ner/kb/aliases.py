"""The aliases of the bundled entities, loaded per language."""

import csv
import gettext
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from typing import NamedTuple

import pycountry

from ner.kb.loading import (
    DATA_DIRECTORY,
    load_entities,
    load_political_groups,
    load_registry_entities,
    read_generated_rows,
)
from ner.kb.records import Alias, EntityRecord
from ner.languages.language import Language, read_toml
from ner.records import Entity

CURATED_ALIAS_DIRECTORY = DATA_DIRECTORY / "aliases" / "curated"
LEARNED_ALIAS_DIRECTORY = DATA_DIRECTORY / "aliases" / "learned"
# Curated, with one row per entity and one column per language.
TRANSLATIONS_FILE = DATA_DIRECTORY / "aliases" / "translations.csv"


class CoreAliases(NamedTuple):
    # The matcher searches for these in every text.
    searched: list[Alias]
    # Too ambiguous to search for: they are linked only in spans from the tagger.
    linked: list[Alias]


@cache
def load_core_aliases(language: Language) -> CoreAliases:
    """Return the aliases of the core entities in `language`, curated before learned."""
    searched, linked = (
        [alias for key, texts in _read_section(section, language) for alias in _expand_aliases(key, texts, language)]
        for section in CoreAliases._fields
    )
    for group in load_political_groups():
        if group.entity_id:
            acronyms = (*group.names, *group.ambiguous_names)
            full_names = (template.format(acronym) for template in language.group_names for acronym in acronyms)
            searched += _expand_aliases(group.entity_id, (*group.names, *full_names), language)
    for key, texts in _read_section("ambiguous", language):
        type_, subtype = key.split()
        searched += (Alias(text, EntityRecord(Entity(subtype=subtype), (type_,))) for text in texts)
    return CoreAliases(searched, linked)


def iterate_registry_aliases(language: Language) -> Iterator[Alias]:
    """Yield the registry aliases of `language`, curated before learned. Some are rare aliases of core entities."""
    yield from iterate_curated_aliases(language)
    for entity_id, texts in _read_section("registry", language):
        yield from (Alias(text, load_entities()[entity_id]) for text in texts)


def iterate_source_aliases(language: Language) -> Iterator[Alias]:
    """Yield the aliases of `language` from published lists. They are unreviewed, so they rank below all others."""
    entities = load_entities()
    for entity_id, row in read_generated_rows().items():
        for alias in filter(None, row["source_aliases"].split("|")):
            text, _, language_codes = alias.partition("@")
            if (not language_codes or language.code in language_codes.split()) and entity_id in entities:
                yield Alias(text, entities[entity_id])


def iterate_curated_aliases(language: Language) -> Iterator[Alias]:
    """Yield the aliases of `language` from entities/, then the ISO 3166 names such as "Republic of Poland"."""
    for record in load_registry_entities():
        for name in record.names:
            text, _, language_code = name.partition("@")
            if language_code in ("", language.code):
                yield Alias(text, record)
    translations = gettext.translation("iso3166-1", pycountry.LOCALES_DIR, [language.code], fallback=True)
    for country in pycountry.countries:
        country_record = load_entities().get(f"country:{country.alpha_2}")
        official_name = getattr(country, "official_name", None)
        if country_record and country_record.is_core and official_name:
            record = EntityRecord(country_record.core_entity, ("LOC",))
            yield Alias(official_name.removeprefix("the "), record)
            yield Alias(translations.gettext(official_name), record)


def iterate_curated_core_aliases(language: Language) -> Iterator[tuple[str, str]]:
    """Yield the text and the entity id of each core alias of `language` that was not learned."""
    for sections in _read_alias_files(language)[:-1]:
        for section in CoreAliases._fields:
            yield from ((text, key) for key, texts in sections.get(section, {}).items() for text in texts)


@cache
def _read_alias_files(language: Language) -> list[dict[str, dict[str, list[str]]]]:
    paths = (directory / f"{language.code}.toml" for directory in (CURATED_ALIAS_DIRECTORY, LEARNED_ALIAS_DIRECTORY))
    translations: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for row in _read_translations():
        translations[row["section"]][row["id"]] = [text for text in row.get(language.code, "").split("|") if text]
    return [translations, *(read_toml(path) if path.exists() else {} for path in paths)]


@cache
def _read_translations() -> list[dict[str, str]]:
    return list(csv.DictReader(TRANSLATIONS_FILE.read_text(encoding="utf-8").splitlines()))


def _read_section(section: str, language: Language) -> Iterator[tuple[str, list[str]]]:
    for sections in _read_alias_files(language):
        yield from sections.get(section, {}).items()


def _expand_aliases(entity_id: str, texts: Iterable[str], language: Language) -> Iterator[Alias]:
    """Yield an alias for each of `texts`, and variants with a lower-case head noun, as in "Services directive"."""
    record = load_entities()[entity_id]
    for text in texts:
        yield Alias(text, record)
        modifier, _, head = text.rpartition(" ")
        if modifier and head.lower() in language.words.common_heads:
            yield Alias(f"{modifier} {head.lower()}", record)
