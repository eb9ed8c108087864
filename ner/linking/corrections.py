"""The rules of a user's corrections file: links, aliases, blocked names and entity sets."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import repeat
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from ner.dictionary.entries import NAME_PREFIX, Dictionary, Entry, build_name_id
from ner.errors import PlenaryError
from ner.languages import Language, load_languages
from ner.linking.correction_rows import CorrectionRow, RuleScope, read_correction_rows, strip_article
from ner.linking.person_names import build_person_entity
from ner.records import MEMBER_PREFIX, Entity, Person
from ner.text.inflection import (
    MIN_STEM_LENGTH,
    compute_phonetic_key,
    compute_phonetic_stems,
    compute_possible_stems,
    detect_script,
    generate_base_forms,
    is_same_name,
)
from ner.text.normalization import compute_lowercase_key, normalize_name
from ner.text.tokens import split_words

_CORRECTIONS_SOURCE = "links"
_ENTITY_ID_PATTERN = re.compile(r"[a-z]+:\S+")

# The target's type and entity. An entity without an id unlinks the name, and the rule None drops its mentions.
CorrectionRule = tuple[str | None, Entity] | None


@dataclass(frozen=True)
class Corrections:
    """The parsed content of a corrections file."""

    # Keyed by the lowercase name. The scopes are in file order.
    rules_by_name: dict[str, dict[RuleScope, CorrectionRule]] = field(default_factory=dict)
    aliases: tuple[Entry, ...] = ()
    # Pairs of a set name and the name or id of a set member.
    set_memberships: tuple[tuple[str, str], ...] = ()

    @classmethod
    def from_file(cls, path: Path, dictionaries: Sequence[Dictionary], people: Iterable[Person] = ()) -> Corrections:
        """Read `path`, and look up the target of each row in `dictionaries` and then in `people`."""
        valid_types = {type_ for dictionary in dictionaries for type_ in dictionary.table["type"].unique().to_pylist()}
        rows = list(read_correction_rows(path, valid_types))
        person_entries = (_build_person_entry(person.person_id, person.name) for person in people if person.name)
        entries_by_target = _index_targets(rows, [*dictionaries, person_entries])
        rules_by_name: dict[str, dict[RuleScope, CorrectionRule]] = {}
        aliases, set_memberships = [], []
        for row in rows:
            if row.action == "set":
                set_memberships.append((row.target, row.name))
                continue
            rule = None
            if row.action != "block":
                entry = _resolve_target(row, entries_by_target)._replace(name=row.name, source=_CORRECTIONS_SOURCE)
                entity = Entity(entry.entity_id, entry.entity_name or row.name, entry.subtype, entry.wikidata_id)
                rule = entry.type, entity
                if row.action == "alias":
                    aliases.append(entry._replace(type=entry.type or "MISC"))
            rules = rules_by_name.setdefault(compute_lowercase_key(normalize_name(row.name)), {})
            if rules.setdefault(row.scope, rule) != rule:
                raise PlenaryError(f"{row.location}: an earlier line has a different rule for the name {row.name!r}.")
        return cls(rules_by_name, tuple(aliases), tuple(set_memberships))

    @property
    def version(self) -> str:
        content = (
            sorted((key, "\n".join(sorted(lines))) for key, lines in self.lines_by_prefix.items()),
            sorted(self.set_memberships),
        )
        return xxh3_64_hexdigest(repr(content).encode())[:12]

    def find_rules(
        self, name: str, language: Language, speech_id: str | None, date: datetime.date | None
    ) -> list[CorrectionRule]:
        """Return the rules for `name` whose scope includes `language`, `speech_id` and `date`, scoped rules first."""
        rules = self.rules_by_name.get(self.find_rule_key(name, language) or "", {})
        scopes = (scope for scope in rules if scope.includes_speech(speech_id, language.code, date))
        return [rules[scope] for scope in sorted(scopes, key=lambda scope: not any(scope))]

    def find_rule_key(self, name: str, language: Language) -> str | None:
        """Return the key of `rules_by_name` that `name` equals, or else inflects in `language`, or transliterates."""
        name_key = compute_lowercase_key(name)
        if name_key in self.rules_by_name:
            return name_key
        if name.islower() or not self.rules_by_name:
            return None
        words = name.split()
        forms = [set(map(compute_lowercase_key, (word, *generate_base_forms(word, language)))) for word in words]
        for key in self._find_keys(forms[-1] if forms else (), len(words)):
            if all(word in word_forms for word, word_forms in zip(key.split(), forms, strict=True)):
                return key
        script = detect_script(name_key)
        if not words or self._scripts == {script}:
            return None
        for key in self._find_keys(compute_phonetic_stems(name_key.split()[-1], language), len(words)):
            is_other_script = detect_script(key) != script
            if is_other_script and all(map(_is_transliteration, name_key.split(), key.split(), repeat(language))):
                return key
        return None

    def _find_keys(self, last_words: Iterable[str], word_count: int) -> list[str]:
        return sorted({key for word in last_words for key in self._keys_by_last_word.get((word, word_count), ())})

    @cached_property
    def _keys_by_last_word(self) -> dict[tuple[str, int], list[str]]:
        """The keys of `rules_by_name` by their last word or a phonetic stem of it, and by their word count."""
        index = defaultdict(list)
        for key in self.rules_by_name:
            if words := key.split():
                for word in {words[-1], *compute_possible_stems(words[-1])}:
                    index[word, len(words)].append(key)
        return dict(index)

    @cached_property
    def _scripts(self) -> set[str]:
        return set(map(detect_script, self.rules_by_name))

    def list_alias_prefixes(self) -> set[str]:
        """Return the keys of `lines_by_prefix` that have an alias. No other rule affects the labels."""
        return set(map(_compute_alias_prefix, self.aliases))

    def serialize_rules(self, prefix: str, speech_id: str, date: datetime.date | None) -> str:
        """Return the lines of `prefix` whose scope includes `speech_id` and `date`, in a passage of any language."""
        scopes = self.lines_by_prefix[prefix]
        lines = (line for line, scope in scopes.items() if scope.includes_speech(speech_id, scope.language, date))
        return "\n".join(sorted(lines))

    @cached_property
    def lines_by_prefix(self) -> dict[str, dict[str, RuleScope]]:
        """The serialised rules with their scopes, keyed by a prefix that a token has in any text that they affect.

        Compare a prefix with the token's `lower_key`, or across scripts with its phonetic key. Sets affect no text.
        """
        lines_by_prefix = defaultdict[str, dict[str, RuleScope]](dict)
        for name, rules in self.rules_by_name.items():
            for index, (scope, rule) in enumerate(rules.items()):
                target = (rule[0], *rule[1]) if rule else None
                scope_fields = (index, *scope) if any(scope) else ()
                lines_by_prefix[_compute_prefix(name)][repr((name, target, *scope_fields))] = scope
        for alias in self.aliases:
            lines_by_prefix[_compute_alias_prefix(alias)][repr(tuple(alias))] = RuleScope()
        return dict(lines_by_prefix)


def _compute_alias_prefix(alias: Entry) -> str:
    return _compute_prefix(compute_lowercase_key(normalize_name(alias.name)))


def _compute_prefix(name: str) -> str:
    """Return the longest word of `name`, without an ending that inflection may replace."""
    word = max(split_words(name), key=len, default="")
    roots = (word.removesuffix(ending) for ending in _load_base_endings())
    return min((root for root in roots if len(root) >= MIN_STEM_LENGTH), default=word)


@cache
def _load_base_endings() -> set[str]:
    return {compute_lowercase_key(ending) for language in load_languages() for ending in language.words.base_endings}


def _is_transliteration(word: str, rule_word: str, language: Language) -> bool:
    has_prefix = compute_phonetic_key(word).startswith(compute_phonetic_key(_compute_prefix(rule_word)))
    return has_prefix and is_same_name(word, rule_word, language)


def _build_person_entry(person_id: str, name: str | None) -> Entry:
    return Entry(name or person_id, "PER", "people", build_person_entity(person_id, name).subtype, person_id, name)


def _index_targets(rows: list[CorrectionRow], sources: list[Iterable[Entry]]) -> dict[str, list[Entry]]:
    """Map each lowercase target in `rows` to its entries in the first of `sources` that has it as a name or id."""
    targets = {strip_article(row.target).lower() for row in rows}
    entries_by_target: dict[str, list[Entry]] = {}
    for source in sources:
        for entry in source:
            if entry.entity_id:
                for target in targets.intersection((entry.name.lower(), entry.entity_id.lower())):
                    entries_by_target.setdefault(target, []).append(entry)
        targets -= entries_by_target.keys()
    return entries_by_target


def _resolve_target(row: CorrectionRow, entries_by_target: dict[str, list[Entry]]) -> Entry:
    if not row.target:
        return Entry(row.name, None, _CORRECTIONS_SOURCE)
    target = strip_article(row.target)
    if entries := entries_by_target.get(target.lower()):
        ids = sorted({str(entry.entity_id) for entry in entries})
        if len(ids) > 1:
            raise PlenaryError(f"{row.location}: the target {target!r} matches {' and '.join(ids)}. Use one id.")
        return entries[0]._replace(type=row.type or entries[0].type)
    if target.startswith(NAME_PREFIX):
        target = target.removeprefix(NAME_PREFIX).title()
    elif _ENTITY_ID_PATTERN.fullmatch(target):
        if not target.startswith(MEMBER_PREFIX):
            raise PlenaryError(f"{row.location}: no dictionary has the id {target}. For a new entity, use a name.")
        return _build_person_entry(target, None)
    return Entry(target, row.type, _CORRECTIONS_SOURCE, None, build_name_id(target), target)
