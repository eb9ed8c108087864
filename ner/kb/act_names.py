"""The names by which acts, treaties, policies, programmes and funds are searched for, and their vocabulary."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from ner.kb.aliases import iterate_curated_aliases, load_core_aliases
from ner.kb.loading import DATA_DIRECTORY
from ner.languages.language import ENGLISH, Language, read_toml
from ner.text.normalization import strip_accents

ACT_NAME_DIRECTORY = DATA_DIRECTORY / "act_names"
ACT_SUBTYPES = ("legislation", "treaty", "programme", "fund")


class ActVocabulary(NamedTuple):
    """A table of vocabulary.toml. The fields are its keys, and it describes them."""

    heads: re.Pattern[str]
    european: re.Pattern[str]
    optional: re.Pattern[str]
    national: re.Pattern[str]
    generic: re.Pattern[str]
    links: frozenset[str]
    conjunctions: frozenset[str]
    genitives: frozenset[str]
    has_compounds: bool


class ActFacts(NamedTuple):
    """The content of facts.toml. The fields are its keys, and it describes them."""

    excluded_names: frozenset[str]
    generic_names: frozenset[str]
    partner_ids: frozenset[str]
    heads: Mapping[str, list[str]]


class ActName(NamedTuple):
    """A name of `target`, which is an entity id or a template such as "EU-{} Trade Agreement".

    If `is_subject`, `text` lacks the head noun, as "drinking water" does, and takes each head noun of `target`.
    """

    text: str
    target: str
    is_subject: bool = False


@cache
def load_act_facts() -> ActFacts:
    """Return the exceptions for individual names."""
    fields = read_toml(ACT_NAME_DIRECTORY / "facts.toml")
    fields |= {key: frozenset(value) for key, value in fields.items() if isinstance(value, list)}
    return ActFacts(**fields)


@cache
def load_act_vocabulary(language: Language) -> ActVocabulary:
    """Return the vocabulary of `language` without accents. For an unlisted language, no pattern matches."""
    table = _read_vocabularies().get(language.code, {})

    def compile_pattern(pattern: str) -> re.Pattern[str]:
        return re.compile(strip_accents(pattern) or "(?!)")

    heads = "|".join(f"(?P<{head}>{pattern})" for head, pattern in table.get("heads", {}).items())
    return ActVocabulary(
        heads=compile_pattern(heads and rf"(?:{heads})\Z"),
        **{key: compile_pattern(table.get(key, "")) for key in ("european", "optional", "national", "generic")},
        links=frozenset(strip_accents(table.get("links", "")).split()),
        conjunctions=frozenset((",", "&", *strip_accents(table.get("conjunctions", "")).split())),
        genitives=frozenset(table.get("genitives", "").split()),
        has_compounds=table.get("has_compounds", False),
    )


def iterate_act_names(language: Language, kinds: Iterable[str] = ("curated", "learned")) -> Iterator[ActName]:
    """Yield the names of `language` in the directories `kinds`. In English, they include the entities' aliases."""
    if language is ENGLISH:
        core_aliases = load_core_aliases(language)
        for text, record in (*core_aliases.searched, *core_aliases.linked, *iterate_curated_aliases(language)):
            entity_id, name, subtype, _ = record.entity
            # A name such as "EU-Israel Association Agreement" is found by its template.
            is_searched = " " in text and not text.startswith("EU-")
            if subtype in ACT_SUBTYPES and is_searched and load_act_facts().excluded_names.isdisjoint((text, name)):
                yield ActName(text, str(entity_id))
    for kind in kinds:
        path = ACT_NAME_DIRECTORY / kind / f"{language.code}.toml"
        for section, texts_by_target in (read_toml(path) if path.exists() else {}).items():
            for target, texts in texts_by_target.items():
                yield from (ActName(text, target, section == "subjects") for text in texts)


@cache
def _read_vocabularies() -> dict[str, Any]:
    return read_toml(ACT_NAME_DIRECTORY / "vocabulary.toml")
