"""Merge `SourceRecord`s with the curated entities into generated rows. No function here reads a source."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product

from ner import kb
from ner.kb.loading import read_entity_rows
from ner.kb_build.source_lists import SourceRecord
from ner.languages import OFFICIAL_LANGUAGES, Language
from ner.text.normalization import compute_folded_slug, normalize_name

GENERATED_COLUMNS = ("id", "types", "subtype", "name", "wikidata_id", "parent_id", "source_aliases")
_ID_PREFIX_BY_SUBTYPE = {"party": "organisation"}
_QUALIFIER_PATTERN = re.compile(r"\s*\(.*?\)")

# The kind of entity, the country of a party, and the key of a name.
type _MatchKey = tuple[str, str, str]


@dataclass
class GeneratedRow:
    """The values that the sources give an entity. A curated entity has no `name`, since it keeps its own."""

    name: str = ""
    subtype: str = ""
    wikidata_id: str = ""
    parent_id: str = ""
    aliases: list[str] = field(default_factory=list)


class EntityRowBuilder:
    """Collects records. A record joins the entity with its Wikidata id or its name, or else makes a new entity."""

    def __init__(self) -> None:
        self.curated_rows = {row["id"]: row for row in read_entity_rows()}
        self.rows = {key: GeneratedRow(wikidata_id=row["wikidata_id"]) for key, row in self.curated_rows.items()}
        self._ids_by_wikidata_id = {row.wikidata_id: key for key, row in self.rows.items() if row.wikidata_id}
        self._ids_by_match_key = defaultdict[_MatchKey, set[str]](set)
        self.curated_ids_by_alias = defaultdict[tuple[str, str], set[str]](set)
        for code in OFFICIAL_LANGUAGES:
            language = Language.from_code(code)
            searched, linked = kb.load_core_aliases(language)
            for text, record in (*searched, *linked, *kb.iterate_registry_aliases(language)):
                self._index_curated_alias(text, code, str(record.entity.entity_id))

    def find_ids(self, record: SourceRecord) -> set[str]:
        """Return the entities that have the first of the names of `record` that any entity of its kind has."""
        if record.wikidata_id in self._ids_by_wikidata_id:
            return {self._ids_by_wikidata_id[record.wikidata_id]}
        keys = (_build_match_key(record.subtype, record.country, name) for name in record.names)
        return next(filter(None, map(self._ids_by_match_key.get, keys)), set())

    def add_records(self, records: Iterable[SourceRecord]) -> None:
        """Add `records`, first those with the name of a curated entity: "Podemos" precedes "Unidas Podemos"."""
        keys = {(row["subtype"], row["name"]) for row in self.curated_rows.values()}
        for record in sorted(records, key=lambda record: keys.isdisjoint(product([record.subtype], record.names))):
            self.add_record(record)

    def add_record(self, record: SourceRecord, entity_id: str | None = None) -> None:
        """Add `record` to `entity_id`, or by default to the entity that it matches. An ambiguous record is ignored."""
        entity_ids = {entity_id} if entity_id else self.find_ids(record)
        if len(entity_ids) > 1 or not (entity_ids or record.may_be_new):
            return
        entity_id = min(entity_ids) if entity_ids else self._build_id(record)
        parent_id = record.country and f"country:{record.country}"
        row = self.rows.setdefault(entity_id, GeneratedRow(record.names[0], record.subtype, parent_id=parent_id))
        if record.wikidata_id and row.wikidata_id not in ("", record.wikidata_id):
            return
        if record.wikidata_id:
            row.wikidata_id, self._ids_by_wikidata_id[record.wikidata_id] = record.wikidata_id, entity_id
        row.aliases += record.aliases
        for name in record.names:
            self._ids_by_match_key.setdefault(_build_match_key(record.subtype, record.country, name), {entity_id})

    def build_rows(self) -> Iterator[tuple[str, ...]]:
        """Yield the values of `GENERATED_COLUMNS`, by id. A curated value or an ambiguous alias is left out."""
        aliases_by_id = {entity_id: list(_expand_aliases(row.aliases)) for entity_id, row in self.rows.items()}
        ids_by_alias = defaultdict(set)
        for entity_id, aliases in aliases_by_id.items():
            for text, code in aliases:
                ids_by_alias[compute_folded_slug(text), code].add(entity_id)
        for entity_id, row in sorted(self.rows.items()):
            codes_by_text = defaultdict(list)
            for text, code in dict.fromkeys(aliases_by_id[entity_id]):
                key = compute_folded_slug(text), code
                if ids_by_alias.pop(key, None) == {entity_id} and key not in self.curated_ids_by_alias:
                    codes_by_text[text].append(code)
            curated_row = self.curated_rows.get(entity_id, {})
            values = (
                row.subtype and ("LOC" if row.subtype == "region" else "ORG"),
                row.subtype,
                row.name,
                "" if curated_row.get("wikidata_id") else row.wikidata_id,
                "" if curated_row.get("parent_id") else row.parent_id,
                "|".join(alias for item in codes_by_text.items() for alias in _format_aliases(*item)),
            )
            if any(values):
                yield entity_id, *values

    def _index_curated_alias(self, text: str, code: str, entity_id: str) -> None:
        self.curated_ids_by_alias[compute_folded_slug(text), code].add(entity_id)
        row = self.curated_rows.get(entity_id)
        # Only a party is matched by its names in other languages, since its country rules out homonyms.
        if row and (row["subtype"] == "party" or (code == "en" and row["types"].startswith(("ORG", "LOC")))):
            subtype = "region" if row["types"].startswith("LOC") else row["subtype"]
            self._ids_by_match_key[_build_match_key(subtype, row["parent_id"][-2:], text)].add(entity_id)

    def _build_id(self, record: SourceRecord) -> str:
        """Return an unused id. A party's id has its country, because many names occur in several countries."""
        country = record.country.lower() if record.subtype == "party" else ""
        prefix = _ID_PREFIX_BY_SUBTYPE.get(record.subtype, record.subtype)
        entity_id = f"{prefix}:{compute_folded_slug(f'{record.names[0]} {country}')}"
        return entity_id if entity_id not in self.rows else f"{entity_id}-{record.country.lower() or record.subtype}"


def _build_match_key(subtype: str, country: str, name: str) -> _MatchKey:
    key = (
        compute_folded_slug(name.replace("' ", "'"))
        .replace("ization", "isation")
        .replace("co-operation", "cooperation")
    )
    if subtype != "party":
        return subtype if subtype in ("region", "committee", "group") else "body", "", key.removeprefix("the-")
    # Within its country, the "British Labour Party" is "Labour".
    return subtype, country, "-".join(word for word in key.split("-") if word not in _list_filler_words(country))


@cache
def _list_filler_words(country: str) -> set[str]:
    records = (kb.load_entities().get(f"{prefix}:{country}") for prefix in ("country", "nationality"))
    names = " ".join(str(record.entity.name) for record in records if record)
    return set(compute_folded_slug(f"the party of in {names}").split("-"))


def _expand_aliases(aliases: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the normalised text and the code of each language in which each of `aliases` applies."""
    for alias in aliases:
        text, _, alias_code = _QUALIFIER_PATTERN.sub("", alias).partition("@")
        for code in [alias_code] if alias_code else OFFICIAL_LANGUAGES:
            if text.strip() and "|" not in text:
                yield normalize_name(text, Language.from_code(code)), code


def _format_aliases(text: str, codes: list[str]) -> list[str]:
    return [text] if len(codes) == len(OFFICIAL_LANGUAGES) else [f"{text}@{' '.join(sorted(codes))}"]
