"""Look up a bundled entity by its name alone."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property, lru_cache, partial
from itertools import chain, filterfalse, starmap
from typing import Any, Literal, NamedTuple

from babel.core import get_global
from babel.languages import get_official_languages

from ner import kb
from ner.io.index_cache import cache_as_json, cache_as_mapping
from ner.kb.records import Alias, EntityRecord
from ner.languages import ENGLISH, Language
from ner.records import Entity, Mention
from ner.text.inflection import MIN_STEM_LENGTH, stem_lines, stem_word
from ner.text.normalization import canonicalize_spelling, strip_accents

# A shorter name must match in case too: "über" is not Uber, and "Cap" is not the CAP.
_MIN_CASELESS_LENGTH = 5
_MAX_ENDING_LENGTH = 3
_CACHE_SIZE = 100_000
_FREQUENT_SUBTYPES = ("country", "nationality", "institution")
# Debates rarely refer to a person by an alias of these subtypes alone. Companies are often named after people.
_NON_SURNAME_SUBTYPES = ("armed group", "city", "event", "group", "national body", "party", "region", "site")
_WORD_PATTERN = re.compile(r"[^\W_]+|[+&]")
# The subtypes whose aliases may take each head noun, as in "PEGA Committee" and "Galileo Programme".
_SUBTYPES_BY_HEAD_NOUN: dict[str, tuple[str, ...]] = (
    {noun: (noun,) for noun in ("agency", "committee", "fund", "party", "programme")}
    | dict.fromkeys(("facility", "initiative", "package", "plan", "strategy"), ("programme",))
    | dict.fromkeys(("directive", "regulation"), ("legislation",))
    | {"mission": ("agency",), "group": ("group", "company")}
)

Words = tuple[str, ...]
_AliasTableName = Literal["all", "core", "source"]
_VariantTableName = Literal["stems", "prefixes", "content-stems"]


class LinkCandidate(NamedTuple):
    """An entity and the type that a mention of it gets."""

    entity: Entity
    type: str

    def update_mention(self, mention: Mention) -> Mention:
        start, end, text = mention.start, mention.end, mention.text
        return Mention(start, end, text, self.type, mention.score, mention.found_by, *self.entity)


class AliasIndex:
    """The aliases of `language`. In order of precedence: core, registry, places, and those of published lists."""

    def __init__(self, language: Language) -> None:
        self._language = language
        self.find_entity = lru_cache(_CACHE_SIZE)(self._find_entity)

    def _find_entity(self, name: str, type_: str, year: int | None, has_case: bool) -> LinkCandidate | None:
        """Return the entity of `name` in `year`. `type_` selects among homonyms; an unambiguous name overrides it."""
        words = _split_alias(name)
        if not words:
            return None

        def filter_records(aliases: list[Alias]) -> list[EntityRecord]:
            aliases = [alias for alias in aliases if year is None or year in alias.record.valid_years]
            return [record for text, record in aliases if not has_case or _is_case_compatible(name, text)]

        exact_aliases = self._find_aliases("all", words)
        exact_matches = filter_records(exact_aliases)
        if type_ == "PER":
            return _select_by_type(exact_matches, type_) or _select_non_surname(exact_matches, name)
        for aliases in chain([exact_aliases], self._find_typed_candidates(name, words)):
            if candidate := _select_by_type(filter_records(aliases), type_):
                return candidate
        is_adjective = all(alias.text.islower() for alias in exact_aliases)
        # Spanish "Gales" is a location, and does not match the adjective "galés".
        if type_ == "LOC" and is_adjective and not name.islower():
            exact_matches = []
        elif exact_matches and (len(name) >= _MIN_CASELESS_LENGTH or _is_upper_or_camel_case(name)):
            candidate = _select_unambiguous(exact_matches)
            # A lowercase single-word alias, such as "uniós" or "comunitario", is an adjective and keeps the type MISC.
            if candidate and type_ == "MISC" and is_adjective and all(alias.text.isalpha() for alias in exact_aliases):
                return LinkCandidate(candidate.entity, type_)
            return candidate
        for aliases in self._find_fuzzy_candidates(words):
            if candidate := _select_unambiguous(filter_records(aliases)):
                return candidate if (candidate.type == "LOC") == (type_ == "LOC") else None
        if exact_matches or (has_case and name.islower()):
            return None
        location = kb.find_place(name, self._language) if type_ == "LOC" else None
        if location:
            return LinkCandidate(location, type_)
        candidate = _select_by_type(filter_records(self._find_source_aliases(name, words)), type_)
        return candidate or (self._find_alternated_location(name) if type_ == "LOC" else None)

    def _find_alternated_location(self, name: str) -> LinkCandidate | None:
        """Return the location whose stem has changed in `name`, as that of "Katar" has in "Katarze"."""
        pairs = (alternation.split(":") for alternation in sorted(self._language.words.alternations))
        for base_form in (name.removesuffix(ending) + base for ending, base in pairs if name.endswith(ending)):
            aliases = self._find_aliases("all", _split_alias(base_form))
            if candidate := _select_by_type([record for text, record in aliases if text == base_form], "LOC"):
                return candidate
            if location := kb.find_place(base_form, ENGLISH):
                return LinkCandidate(location, "LOC")
        return None

    def _find_source_aliases(self, name: str, words: Words) -> list[Alias]:
        """Return the aliases from published lists that equal `name`, or else those that it is an inflection of."""
        aliases = self._find_aliases("source", _get_prefixes(words))
        # Czech "Sociální demokraté" is a translation, and not a form of the Slovenian party "Socialni demokrati".
        aliases = [
            alias for alias in aliases if alias.text.lower() == name.lower() or not self._is_foreign_party(alias)
        ]
        return [alias for alias in aliases if _split_alias(alias.text) == words] or [
            alias
            for alias in aliases
            if self._stem_words(_split_alias(alias.text)) == self._stem_words(words)
            # Slovak "Prahe" has the stem of "Prahova".
            and len(name) >= len(alias.text) - 1
            and _is_possible_inflection(name, alias)
        ]

    def _is_foreign_party(self, alias: Alias) -> bool:
        """Return True if `alias` names a party from a country where the language is not official."""
        record = kb.load_entities()[str(alias.record.entity.entity_id)]
        country = str(record.parent_id).removeprefix("country:")
        return record.entity.subtype == "party" and country not in _list_official_countries(self._language)

    def _find_typed_candidates(self, name: str, words: Words) -> Iterator[list[Alias]]:
        """Yield the aliases with the same stems as `name`, then the English core aliases that equal it."""
        if self._language.words.endings:
            aliases = self._find_variants("stems", self._stem_words(words))
            yield [alias for alias in aliases if _is_possible_inflection(name, alias)]
        if self._language is not ENGLISH:
            yield get_alias_index(ENGLISH)._find_aliases("core", words)

    def _find_fuzzy_candidates(self, words: Words) -> Iterator[list[Alias]]:
        """Yield aliases with other endings, word order ("Directive on Consumer Rights") or head ("Frontex Agency")."""
        if len(words) == 1:
            return
        if self._language.words.endings:
            aliases = self._find_variants("prefixes", _get_prefixes(words))
            yield [alias for alias in aliases if all(map(_has_same_root, words, _split_alias(alias.text), strict=True))]
        stems = _get_content_stems(words, self._language, self._stem_word)
        yield self._find_variants("content-stems", sorted(stems)) if len(stems) > 1 else []
        for owner_stems, subtypes in self._owners:
            if owner_stems < stems and len(stems - owner_stems) > 1:
                yield _filter_by_subtype(self._find_variants("content-stems", sorted(stems - owner_stems)), subtypes)
        for head_noun, modifiers in ((words[-1], words[:-1]), (words[0], words[1:])):
            if head_noun in _SUBTYPES_BY_HEAD_NOUN:
                yield _filter_by_subtype(self._find_aliases("all", modifiers), _SUBTYPES_BY_HEAD_NOUN[head_noun])

    def _find_aliases(self, table_name: _AliasTableName, words: Iterable[str]) -> list[Alias]:
        return list(
            starmap(_decode_alias, _index_aliases(self._language, table_name).find_value(" ".join(words)) or ())
        )

    def _find_variants(self, table_name: _VariantTableName, words: Iterable[str]) -> list[Alias]:
        keys = _index_variants(self._language, table_name).find_value(" ".join(words)) or ()
        return [alias for key in keys for alias in self._find_aliases("all", [key])]

    @cached_property
    def _owners(self) -> list[tuple[frozenset[str], tuple[str, ...]]]:
        return [(frozenset(stems), tuple(subtypes)) for stems, subtypes in _list_owners(self._language)]

    def _stem_word(self, word: str) -> str:
        return stem_word(word, self._language)

    def _stem_words(self, words: Words) -> Words:
        return tuple(map(self._stem_word, words))


get_alias_index = cache(AliasIndex)


def select_unique_entity(entities: Iterable[Entity]) -> Entity | None:
    """Return the last of `entities` if they all have the same id, and otherwise None."""
    entities_by_id = {entity.entity_id: entity for entity in entities}
    return entities_by_id.popitem()[1] if len(entities_by_id) == 1 and None not in entities_by_id else None


# Most aliases occur in the index of every language.
@lru_cache(_CACHE_SIZE)
def _split_alias(name: str) -> Words:
    return tuple(_WORD_PATTERN.findall(strip_accents(canonicalize_spelling(name).lower())))


def _get_prefixes(words: Words) -> Words:
    return tuple([word[:MIN_STEM_LENGTH] for word in words])


def _get_content_stems(words: Words, language: Language, get_stem: Callable[[str], str]) -> frozenset[str]:
    content_words = filterfalse(language.words.stop.__contains__, words)
    if language is ENGLISH:
        return frozenset(word.replace("ization", "isation").removesuffix("s") for word in content_words)
    return frozenset(map(get_stem, content_words))


@cache_as_mapping
def _index_aliases(language: Language, table_name: _AliasTableName) -> dict[str, list[Any]]:
    """Return the encoded aliases of `language` by their words, or for published lists by their prefixes."""
    if table_name == "source":
        return _encode_aliases(_index_by_words(kb.iterate_source_aliases(language), _get_prefixes))
    return _encode_aliases(_group_aliases(language) if table_name == "all" else _group_core_aliases(language))


@cache_as_mapping
def _index_variants(language: Language, table_name: _VariantTableName) -> dict[str, list[str]]:
    """Return the keys of the table "all" by a looser key."""
    # One call for the whole vocabulary is several times faster than `stem_word`.
    vocabulary = list(set(chain.from_iterable(_group_aliases(language))))
    stem_by_word = dict(zip(vocabulary, stem_lines("\n".join(vocabulary), language).split("\n"), strict=True))
    key_functions: dict[str, Callable[[Words], Iterable[str]]] = {
        "stems": partial(map, stem_by_word.__getitem__),
        "prefixes": _get_prefixes,
        "content-stems": lambda words: sorted(_get_content_stems(words, language, stem_by_word.__getitem__)),
    }
    index = defaultdict(list)
    for words in _group_aliases(language):
        index[" ".join(key_functions[table_name](words))].append(" ".join(words))
    return index


@cache_as_json
def _list_owners(language: Language) -> list[tuple[Words, tuple[str, ...]]]:
    """Return the content stems of each alias of an owner in facts.toml, with the subtypes that it may own."""
    facts, aliases = kb.load_facts(), kb.load_core_aliases(language).searched
    get_stem = partial(stem_word, language=language)
    pairs = (
        (tuple(sorted(_get_content_stems(_split_alias(text), language, get_stem))), owner.subtypes)
        for owner in facts.owners
        for text, record in aliases
        if record.entity.entity_id in owner.entity_ids and text not in facts.generic_owner_aliases
    )
    return list(dict.fromkeys(pairs))


@cache_as_json
def _list_official_countries(language: Language) -> list[str]:
    countries = get_global("territory_languages")
    return [country for country in countries if language.code in get_official_languages(country)]


def _group_core_aliases(language: Language) -> dict[Words, list[Alias]]:
    # A core alias has only the default type of its entity, and is valid in all years.
    aliases = chain.from_iterable(kb.load_core_aliases(language))
    return _index_by_words(Alias(text, EntityRecord(record.entity, record.types[:1])) for text, record in aliases)


@lru_cache(1)
def _group_aliases(language: Language) -> dict[Words, list[Alias]]:
    index = _index_by_words(kb.iterate_registry_aliases(language))
    for words, core_aliases in _group_core_aliases(language).items():
        # A registry alias may add types to a core entity, or add a homonym of another type.
        ids = {record.entity.entity_id for _, record in core_aliases}
        types = {record.types[0] for _, record in core_aliases}
        index[words] = core_aliases + [
            alias
            for alias in index.get(words, ())
            if alias.record.entity.entity_id in ids or types.isdisjoint(alias.record.types)
        ]
    return index


def _index_by_words(
    aliases: Iterable[Alias], compute_key: Callable[[Words], Words] = tuple
) -> dict[Words, list[Alias]]:
    index = defaultdict(list)
    for alias in aliases:
        index[compute_key(_split_alias(alias.text))].append(alias)
    return dict(index)


def _encode_aliases(aliases_by_words: dict[Words, list[Alias]]) -> dict[str, list[Any]]:
    """Replace each alias with the arguments of `_decode_alias`."""

    def encode_alias(text: str, record: EntityRecord) -> tuple[object, ...]:
        years = record.valid_years
        return text, record.entity.entity_id, record.entity.subtype, record.types, years.start, years.stop

    return {" ".join(words): list(starmap(encode_alias, aliases)) for words, aliases in aliases_by_words.items()}


def _decode_alias(text: str, entity_id: str | None, subtype: str, types: list[str], *years: int) -> Alias:
    _, name, _, wikidata_id = kb.load_entities()[entity_id].entity if entity_id else Entity()
    entity = Entity(entity_id, name, subtype, wikidata_id)
    return Alias(text, EntityRecord(entity, tuple(types), valid_years=range(*years)))


def _filter_by_subtype(aliases: list[Alias], subtypes: tuple[str, ...]) -> list[Alias]:
    return [alias for alias in aliases if alias.record.entity.subtype in subtypes]


def _has_same_root(word: str, alias_word: str) -> bool:
    # Some endings change the stem ("Radzie", "Republici"). In a multi-word name, ignoring the last letters is safe.
    if not alias_word.isalpha():
        return word == alias_word
    root_length = max(len(word), len(alias_word), _MAX_ENDING_LENGTH) - _MAX_ENDING_LENGTH
    return word[:root_length] == alias_word[:root_length]


def _is_case_compatible(name: str, alias: str) -> bool:
    if name == alias or " " in name:
        return True
    # In French, lowercase "commission" is a committee.
    if name.islower():
        return alias.islower()
    return len(alias) >= _MIN_CASELESS_LENGTH or name.isupper() or name.startswith(alias) or not alias.isupper()


def _is_possible_inflection(name: str, alias: Alias) -> bool:
    if name.isupper() and not alias.text.isupper():
        return " " in name
    # A short alias shares its stem with too many other words, unless its entity is frequent.
    is_frequent = alias.record.entity.subtype in _FREQUENT_SUBTYPES
    return len(alias.text) > _MIN_CASELESS_LENGTH or name.startswith(alias.text) or is_frequent


def _is_upper_or_camel_case(name: str) -> bool:
    return name.isupper() or (bool(re.search(r"[a-z][A-Z]", name)) and not name.startswith(("Mc", "Mac")))


def _select_non_surname(records: list[EntityRecord], name: str) -> LinkCandidate | None:
    """Return the entity that overrides the type PER. If `name` has the form of a surname, few subtypes do."""
    if not name.isalpha() or _is_upper_or_camel_case(name):
        return _select_unambiguous(records)
    if name in kb.load_facts().person_name_aliases:
        return None
    return _select_unambiguous([record for record in records if record.entity.subtype in _NON_SURNAME_SUBTYPES])


def _select_by_type(records: list[EntityRecord], type_: str) -> LinkCandidate | None:
    entity = select_unique_entity(record.entity for record in records if type_ in record.types)
    return LinkCandidate(entity, type_) if entity else None


def _select_unambiguous(records: list[EntityRecord]) -> LinkCandidate | None:
    """Return the entity with its default type if all `records` have the same id."""
    is_unambiguous = len({record.entity.entity_id for record in records}) == 1
    return _select_by_type(records, records[0].types[0]) if is_unambiguous else None
