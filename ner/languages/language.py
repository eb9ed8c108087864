"""Load a language's word lists and patterns from its language.toml. The field names are the file's keys.

A word list is one space-separated string. A pattern is a list of alternative regular expressions. An omitted key
yields an empty list, or a pattern that never matches.
"""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

OFFICIAL_LANGUAGES = tuple("bg cs da de el en es et fi fr ga hr hu it lt lv mt nl pl pt ro sk sl sv".split())
LANGUAGES_DIRECTORY = Path(__file__).parent
WORD_FACTORS_FILE = LANGUAGES_DIRECTORY / "word_factors.toml"
NO_MATCH_PATTERN = "(?!)"


@dataclass(frozen=True, kw_only=True)
class WordLists:
    """Closed word classes, in lower case. The field names are stored keys."""

    stop: frozenset[str] = frozenset()
    # Titles, which precede the name of a person and are not part of it.
    titles: frozenset[str] = frozenset()
    # Forms of address that precede a family name.
    addresses: frozenset[str] = frozenset()
    # Capitalised words that are not names.
    calendar: frozenset[str] = frozenset()
    # Coordinating conjunctions, which may join two names that share a word.
    conjunctions: frozenset[str] = frozenset()
    # A name that ends in one of these, as in "Council of", is truncated.
    dangling: frozenset[str] = frozenset()
    # Prefixes that are not part of a name, as in "anti-European".
    prefixes: frozenset[str] = frozenset()
    # Head nouns that end a name in either case: "Services Directive", "Services directive".
    common_heads: frozenset[str] = frozenset()
    # Capitalised nouns that are not names in isolation: "the Treaty", "Article".
    bare_nouns: frozenset[str] = frozenset()
    # Nouns that form a compound in which the leader is a mention: "the Barroso Commission", "das Putin-Regime".
    led_bodies: frozenset[str] = frozenset()
    # Case-sensitive, unlike the other lists: the head nouns of the long titles of laws and treaties.
    laws: frozenset[str] = frozenset()
    treaties: frozenset[str] = frozenset()
    # The inflectional endings of nouns and adjectives.
    endings: frozenset[str] = frozenset()
    # The endings of proper names. The default is `endings`.
    name_endings: frozenset[str] = frozenset()
    # Endings of a base form that inflection replaces: the "a" of "Rosja" and "Rosji".
    base_endings: frozenset[str] = frozenset()
    # Endings that change the stem's last consonant, each with the end of the base form: "dze:ga" for "w Pradze".
    alternations: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True)
class Report:
    """Patterns for the headings and stage directions of the verbatim report. The `repr` is part of a stored hash."""

    # The chair's title, in lower case, without accents, and with hyphens for spaces.
    chair: str = NO_MATCH_PATTERN
    # The heading of each speaker role. `on_behalf` captures a group's acronym.
    commission: str = NO_MATCH_PATTERN
    council: str = NO_MATCH_PATTERN
    rapporteur: str = NO_MATCH_PATTERN
    on_behalf: str = NO_MATCH_PATTERN
    member: str = NO_MATCH_PATTERN
    in_writing: str = NO_MATCH_PATTERN
    # Standard headings, which are recognised without a trailing dash.
    plain_heading: str = NO_MATCH_PATTERN
    # A capitalised heading contains a `role_word`, and its lower-case words all match `heading_word`.
    role_word: str = NO_MATCH_PATTERN
    heading_word: str = NO_MATCH_PATTERN
    # These match the start of a speech, and never that of a heading.
    greeting: str = NO_MATCH_PATTERN
    address_to_chair: str = NO_MATCH_PATTERN
    first_person: str = NO_MATCH_PATTERN
    # A reaction of the audience, as in "(Applause)".
    reaction: str = NO_MATCH_PATTERN
    # After an opening parenthesis, marks a stage direction anywhere in a paragraph. "{reaction}" expands to `reaction`.
    direction_opening: str = NO_MATCH_PATTERN
    # Marks a stage direction only if the parentheses span the whole line.
    direction_word: str = NO_MATCH_PATTERN
    # The agenda titles of each type of debate.
    explanation_of_vote: str = NO_MATCH_PATTERN
    question_time: str = NO_MATCH_PATTERN
    one_minute: str = NO_MATCH_PATTERN
    debate: str = NO_MATCH_PATTERN
    vote: str = NO_MATCH_PATTERN
    procedure: str = NO_MATCH_PATTERN


@dataclass(frozen=True, kw_only=True)
class ContextPatterns:
    """Patterns for the context words that disambiguate a name. The field names are stored keys."""

    # A leading article and a possessive suffix, which are not part of a name.
    article: str = NO_MATCH_PATTERN
    possessive: str = NO_MATCH_PATTERN
    # Initial mutation or consonant gradation, as in Irish "na hÚcráine" and Finnish "Eurooppa, Euroopan".
    mutation: str = NO_MATCH_PATTERN
    # Any name after this has the type PER: "Mr France".
    person_title: str = NO_MATCH_PATTERN
    # Only a name after `member_title` is matched against members, unlike "President Bush" or a bare "Churchill".
    member_title: str = NO_MATCH_PATTERN
    office_title: str = NO_MATCH_PATTERN
    # After a member's name: "the Martin report".
    after_member: str = NO_MATCH_PATTERN
    # After a city, a noun for an agreement or event named after it: "the Copenhagen summit".
    agreed_there: str = NO_MATCH_PATTERN
    # The same noun before the city: "le sommet de Copenhague".
    agreed_before: str = NO_MATCH_PATTERN
    # A name with the preposition or ending that marks it as a location: "in Lisbon", "Lissabonissa".
    in_place: str = NO_MATCH_PATTERN
    # Between a parliament and its country: "the Parliament of Georgia".
    of_place: str = NO_MATCH_PATTERN
    # Context in which a name denotes the language and not the people: "in Catalan", "Catalan version".
    before_language: str = NO_MATCH_PATTERN
    after_language: str = NO_MATCH_PATTERN
    # Unlike `before_language`, this needs no end of the clause after the name: "switch to German now".
    before_spoken_language: str = NO_MATCH_PATTERN
    # Generic names that denote the Union's bodies unless the context indicates another body.
    generic_body: str = NO_MATCH_PATTERN
    # `house` denotes the Parliament after `house_determiner`, except before `other_house` ("House of Commons").
    house: str = NO_MATCH_PATTERN
    house_determiner: str = NO_MATCH_PATTERN
    other_house: str = NO_MATCH_PATTERN


@dataclass(frozen=True, kw_only=True)
class CitationPatterns:
    """Patterns for the parts of "Council Implementing Regulation (EC) No 1049/2001". The fields are stored keys."""

    regulation: str = NO_MATCH_PATTERN
    directive: str = NO_MATCH_PATTERN
    decision: str = NO_MATCH_PATTERN
    before_act: str = NO_MATCH_PATTERN
    # Between the act and its number, as in "rozporządzenie Rady (WE) nr 1/2003".
    between: str = NO_MATCH_PATTERN
    community: str = NO_MATCH_PATTERN
    number_sign: str = NO_MATCH_PATTERN


@dataclass(frozen=True, kw_only=True)
class TitlePatterns:
    """Patterns for the boundaries of a title such as "the directive on toy safety". The fields are stored keys."""

    # The connector between the head noun and the subject.
    link: str = NO_MATCH_PATTERN
    # "More regulation on banks" names no act. An `uncountable` noun starts a title only after `countable`.
    uncountable: str = NO_MATCH_PATTERN
    countable: str = NO_MATCH_PATTERN
    # The remaining patterns are matched at each word of the subject. A subject cannot start with this.
    no_subject: str = NO_MATCH_PATTERN
    # A subject ends before this.
    after: str = NO_MATCH_PATTERN
    # A subject cannot end with this.
    loose: str = NO_MATCH_PATTERN
    # A subject is complete without this and the following name.
    aside: str = NO_MATCH_PATTERN


@dataclass(frozen=True, kw_only=True)
class Derivation:
    """How words derive from a place's name. The fields are the keys of derivation.toml. Case is ignored.

    An adjective is a root, a `suffix` and an `inflection`: "Ukrain-isch-en". A root is a name without `name_ending`.
    """

    name_ending: str = NO_MATCH_PATTERN
    suffix: str = NO_MATCH_PATTERN
    inflection: str = NO_MATCH_PATTERN
    # Directly after the root of a capitalised word, the endings of a noun for the people: "Rumän-en".
    people: str = NO_MATCH_PATTERN
    # What follows the name in a closed compound: "Russland-politik".
    compound_head: str = NO_MATCH_PATTERN
    # Common words and names, in lower case, that have the form of a derived word.
    exception: str = NO_MATCH_PATTERN
    # The genitive of "Europe" where other languages have the adjective: "Euroopan talous".
    attributive: str = NO_MATCH_PATTERN
    # False if the accents of a short root distinguish words: Czech "ruští" and "růst".
    ignores_accents: bool = False
    # True if the adjective of a place has a capital in ordinary phrases too: "Irish farmers".
    capitalises_adjectives: bool = False
    # Prefixes that do not change the referent: "anti-russo".
    prefixes: frozenset[str] = frozenset()
    # Prefixes that do, by their English word: "North" for "nord-coréen".
    directions: Mapping[str, str] = field(default_factory=dict)
    # Prefixes that exclude the referent: "non-European". One that needs no hyphen is also in `prefixes`.
    negations: frozenset[str] = frozenset()


@dataclass(frozen=True, kw_only=True, eq=False)
class Language:
    """A grammar. There is one instance per code, so it can be a cache key. The field names are stored keys."""

    code: str
    words: WordLists = WordLists()
    report: Report = Report()
    context: ContextPatterns = ContextPatterns()
    citations: CitationPatterns = CitationPatterns()
    titles: TitlePatterns = TitlePatterns()
    derivation: Derivation = Derivation()
    # Templates for the name of a political group, given its acronym, as in "{} Group".
    group_names: tuple[str, ...] = ()
    # The connector in the canonical name under which all variants of a long title are counted.
    title_link: str = ""
    # True if an adjective follows its noun: "le Parlement polonais".
    adjective_follows: bool = False
    # True if the number precedes the act type: "a 2006/123/EK irányelv".
    number_before_act: bool = False
    # True if the family name precedes the given name: "Orbán Viktor".
    family_name_first: bool = False
    # The last "e" of a name may be elided before an ending: "Buzek", "Buzka".
    has_fleeting_vowel: bool = False
    # A hash of the parsed files.
    version: str = ""

    @staticmethod
    @cache
    def from_code(code: str) -> Language:
        """Load the language `code`. Without a language.toml, it has no words and no patterns."""
        path = _find_grammar_files().get(code)
        fields = read_toml(path) if path else {}
        if path and (derivation_path := path.with_name("derivation.toml")).exists():
            fields["derivation"] = read_toml(derivation_path)
        version = hash_content(fields)
        words = {name: frozenset(text.split()) for name, text in fields.get("words", {}).items()}
        fields["words"] = WordLists(**{"name_endings": words.get("endings", frozenset())} | words)
        fields["group_names"] = tuple(fields.get("group_names", ()))
        for section in ("report", "context", "citations", "titles", "derivation"):
            patterns = {name: _parse_value(value) for name, value in fields.get(section, {}).items()}
            fields[section] = replace(getattr(Language, section), **patterns)
        return Language(code=code, version=version, **fields)

    def __reduce__(self) -> tuple[object, ...]:
        return Language.from_code, (self.code,)


def load_languages() -> list[Language]:
    """Return every language that has a language.toml."""
    return list(map(Language.from_code, _find_grammar_files()))


@cache
def load_word_factors() -> dict[str, float]:
    """Return the mean number of English words per word, by language code, as measured on parallel text."""
    return read_toml(WORD_FACTORS_FILE)


def join_patterns(patterns: Iterable[str]) -> str:
    """Join `patterns` into one non-capturing group of alternatives."""
    alternatives = [pattern for pattern in dict.fromkeys(patterns) if pattern != NO_MATCH_PATTERN]
    return f"(?:{'|'.join(alternatives)})" if alternatives else NO_MATCH_PATTERN


def read_toml(path: Path) -> dict[str, Any]:
    """Parse the UTF-8 TOML file at `path`."""
    return tomllib.loads(path.read_text(encoding="utf-8"))


def hash_content(content: object) -> str:
    """Hash the JSON form of the parsed `content`, which does not depend on a file's comments or layout."""
    return xxh3_64(json.dumps(content, default=str).encode()).hexdigest()[:12]


def _parse_value(value: object) -> Any:
    if isinstance(value, str):
        return frozenset(value.split())
    return join_patterns(value) if isinstance(value, list) else value


@cache
def _find_grammar_files() -> dict[str, Path]:
    return {path.parent.name: path for path in sorted(LANGUAGES_DIRECTORY.glob("*/language.toml"))}


ENGLISH = Language.from_code("en")
