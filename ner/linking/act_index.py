"""Index the names of acts and policies by keys that ignore case, inflection, word order and compounding.

A word is reduced to symbols: the roots of its parts, the class of a head noun, or `EUROPEAN`. The key of a name with a
head noun is the sorted list of its symbols without function words. "Migrationspakt", "Pakt zur Migration" and
"migration pact" thus have keys of one form. Any other name keeps its order and its function words.
"""

import datetime
import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from itertools import dropwhile
from operator import methodcaller
from typing import Any, Self

from ner import kb
from ner.io.index_cache import cache_as_json
from ner.kb.act_names import ActName, iterate_act_names, load_act_facts, load_act_vocabulary
from ner.languages import ENGLISH, Language
from ner.languages.language import NO_MATCH_PATTERN
from ner.records import Entity
from ner.text.inflection import MIN_STEM_LENGTH, stem_lines
from ner.text.normalization import ACCENT_RANGE, strip_accents

# The first character of a symbol that is not a root, as in ":directive", "-of" and "+and".
HEAD_PREFIX, LINK_PREFIX, CONJUNCTION_PREFIX = ":", "-", "+"
FUNCTION_PREFIXES = LINK_PREFIX + CONJUNCTION_PREFIX
EUROPEAN = "*european"
WORD_PATTERN = re.compile(rf"([\w{ACCENT_RANGE}]++|[,&])")
MAX_NAME_WORDS = 14
# The characters that may separate the words of a name: "règlement «Restauration de la nature»", "Asyl- und Migration".
SEPARATORS = "-‐‑–—'’‘\"«»„“”‚"
# Matches the role of each token at which a name may start. The roles are: "h", a head noun; "c", a compound that has
# one; "f", a function word, an optional word or a separator; "m", a modifier; "s", a modifier that starts a name
# without a head noun; "n", possibly all of such a name; and a space for a token that is in no name.
ROLE_PATTERN = re.compile(
    rf"[chnsm](?:(?<=[cn])|(?<=[hs])(?=f*+[chnsm])|(?=(?:f*+[nsm]){{0,{MAX_NAME_WORDS}}}+f*+[ch]))"
)
_CACHE_SIZE = 200_000
_MAX_COMPOUND_LENGTH = 50
_MAX_LINKING_LETTERS = 3
# From these lengths, two stems have the same root if they differ only in the last letter, or in the last two.
_MIN_LENGTHS_FOR_TOLERANCE = (6, 9)
_MIN_SHARED_LENGTH = _MIN_LENGTHS_FOR_TOLERANCE[0] - 1

Symbols = tuple[str, ...]


class ActIndex:
    """The keys of `names` in `language`. If two names have the same key, the earlier one takes precedence."""

    def __init__(self, language: Language, names: Sequence[ActName]) -> None:
        self.language, self.vocabulary = language, load_act_vocabulary(language)
        self.function_words = self.vocabulary.links | self.vocabulary.conjunctions
        self._roots_by_prefix: dict[str, list[str]] = defaultdict(list)
        self._add_roots({_fold_word(word) for name in names for word in WORD_PATTERN.findall(name.text)})
        self.analyze_word = lru_cache(_CACHE_SIZE)(self._analyze_word)
        self.classify_role = lru_cache(_CACHE_SIZE)(self._classify_role)
        self.find_targets = lru_cache(_CACHE_SIZE)(self._find_targets)
        self.classify_head = lru_cache(_CACHE_SIZE)(self._classify_head)
        self._get_starts = cache(self._list_starts)
        self.get_partners = cache(lambda symbol: frozenset(self._partners_by_symbol.get(symbol, "").split()))
        # A key is its symbols, joined by spaces.
        self._targets_by_key: dict[str, list[str]] = {}
        for name in names:
            self._add_name(name)
        keys = [tuple(key.split()) for key in self._targets_by_key]
        # The first symbols of the names that have no head noun.
        self._headless_starts = {key[0] for key in keys if key and not find_head(key)}
        # For each symbol, the symbols that share a name with it, joined by spaces. A search stops at any other.
        self._partners_by_symbol = _join_partners(keys)

    @classmethod
    def from_json(cls, language: Language, content: Sequence[Any]) -> Self:
        """Restore the index of `language` whose `to_json` returned `content`."""
        index = cls(language, ())
        index._roots_by_prefix, index._targets_by_key, index._partners_by_symbol, headless_starts = content
        index._headless_starts = set(headless_starts)
        return index

    def to_json(self) -> Sequence[Any]:
        return self._roots_by_prefix, self._targets_by_key, self._partners_by_symbol, sorted(self._headless_starts)

    def analyze_text(self, text: str) -> Symbols | None:
        """Return the symbols of `text`, or None if one of its words occurs in no name."""
        words = list(map(self.analyze_word, WORD_PATTERN.findall(text)))
        return None if None in words else tuple(symbol for symbols in words for symbol in symbols or ())

    def _find_targets(self, symbols: Symbols) -> list[str]:
        """Return the targets of the name with `symbols`. A name may have "European" between its words."""
        targets = self._targets_by_key.get(_compute_key(symbols))
        if not targets and EUROPEAN in symbols[1:-1]:
            targets = self._targets_by_key.get(_compute_key(tuple(filter(EUROPEAN.__ne__, symbols))))
        return targets or []

    def has_key(self, symbols: Symbols) -> bool:
        return " ".join(symbols) in self._targets_by_key

    def find_entity(self, name: str, date: datetime.date | None) -> Entity | None:
        """Return the entity that has the `name` on `date`."""
        return select_valid_entity(self.find_targets(self.analyze_text(name) or ()), date)

    def _classify_role(self, token: str) -> str:
        """Return one letter for the role that `token` can have in a name. `ROLE_PATTERN` describes them."""
        symbols = () if token in SEPARATORS else self.analyze_word(token)
        if symbols is None:
            return " "
        is_complete = len(symbols) > 1 or self.has_key(symbols)
        if find_head(symbols):
            return "c" if is_complete else "h"
        if not symbols or symbols[0][0] in FUNCTION_PREFIXES:
            return "f"
        if symbols[0] not in self._headless_starts:
            return "m"
        return "n" if is_complete else "s"

    def _classify_head(self, word: str) -> str | None:
        """Return the class of the head noun that `word` is or, as a compound, ends in."""
        word = strip_accents(word.lower())
        head = self.vocabulary.heads.match(word) or self._find_compound_head(word)
        return head.lastgroup if head else None

    def _add_name(self, name: ActName) -> None:
        symbols = tuple(dropwhile(lambda symbol: symbol[0] in FUNCTION_PREFIXES, self.analyze_text(name.text) or ()))
        if name.text and not symbols:
            return
        if name.is_subject:
            variants = [(*symbols, head) for head in list_heads(name.target)]
        else:
            variants = [symbols] if len(symbols) > 1 or self.vocabulary.has_compounds else []
            if self.language is ENGLISH and (head := find_head(symbols)) in list_heads(name.target):
                variants += [
                    tuple(other if symbol == head else symbol for symbol in symbols)
                    for other in list_heads(name.target)
                ]
        for variant in variants:
            keys = [_compute_key(variant)]
            if self.vocabulary.has_compounds and find_head(variant) in (":directive", ":regulation"):
                # "EU-Verpackungsgesetz" is one act, whereas "EU packaging law" is a field of law.
                keys.append(
                    _compute_key((*(symbol for symbol in variant if symbol[0] != HEAD_PREFIX), ":law", EUROPEAN))
                )
            for key in keys:
                if name.target not in (targets := self._targets_by_key.setdefault(key, [])):
                    targets.append(name.target)

    def _add_roots(self, words: Iterable[str]) -> None:
        modifiers = (self._strip_head(word) for word in words if self._classify_word(word) is None)
        for stem in sorted(set(map(self._stem_word, modifiers)), key=lambda stem: (len(stem), stem)):
            if not self._find_root(stem):
                self._roots_by_prefix[stem[:MIN_STEM_LENGTH]].append(stem)

    def _find_compound_head(self, word: str) -> re.Match[str] | None:
        head = self.vocabulary.heads.search(word, MIN_STEM_LENGTH) if self.vocabulary.has_compounds else None
        # The English "act" is borrowed only as a separate word, and ends many others: "contract", "impact".
        return head if head and head[0] != "act" else None

    def _strip_head(self, word: str) -> str:
        head = self._find_compound_head(word)
        return word[: head.start()] if head else word

    def _stem_word(self, word: str) -> str:
        if self.language is ENGLISH:
            return word.replace("iz", "is").replace("ies", "y").removesuffix("s") if len(word) > 3 else word
        stem = stem_lines(word, self.language)
        # French "jeunesse" is not a form of "jeu", although all its further letters are endings.
        return word[: MIN_STEM_LENGTH + 2] if len(stem) <= MIN_STEM_LENGTH < len(word) - 4 else stem

    def _find_root(self, stem: str) -> str | None:
        """Return the root that equals `stem`, or that differs from it as "polityk" does from "polityc"."""
        roots = self._roots_by_prefix.get(stem[:MIN_STEM_LENGTH], ())
        if stem in roots:
            return stem
        if self.language is not ENGLISH and stem.isalpha():
            for root in filter(methodcaller("startswith", stem[:_MIN_SHARED_LENGTH]), roots):
                length = max(len(root), len(stem))
                prefix_length = length - bisect(_MIN_LENGTHS_FOR_TOLERANCE, length)
                if root[:prefix_length] == stem[:prefix_length]:
                    return root
        return None

    def _classify_word(self, word: str) -> Symbols | None:
        """Return the symbols of a `word` from the vocabulary, or None for any other word."""
        if word in self.function_words:
            return ((LINK_PREFIX if word in self.vocabulary.links else CONJUNCTION_PREFIX) + word,)
        if head := self.vocabulary.heads.match(word):
            return (f"{HEAD_PREFIX}{head.lastgroup}",)
        if self.vocabulary.european.fullmatch(word):
            return (EUROPEAN,)
        return () if self.vocabulary.optional.fullmatch(word) else None

    def _analyze_word(self, word: str) -> Symbols | None:
        """Return the symbols of `word`, or None if it occurs in no name. An optional word has no symbols."""
        word = _fold_word(word)
        if (symbols := self._classify_word(word)) is not None:
            return symbols
        prefix = word[:MIN_STEM_LENGTH]
        if prefix not in self._roots_by_prefix or not word.startswith(self._get_starts(prefix)):
            return None
        if self.vocabulary.has_compounds and (symbols := self._split_compound(word)):
            return symbols
        root = self._find_root(self._stem_word(word))
        return (root,) if root else None

    def _list_starts(self, prefix: str) -> tuple[str, ...]:
        """Return the first letters that a word needs to have a root with `prefix`. They exclude most words cheaply."""
        if self.language is ENGLISH or self.language.context.mutation != NO_MATCH_PATTERN:
            # Their stems may differ from the word in any letter.
            return ("",)
        roots = (root[:-1] if self.vocabulary.has_compounds else root for root in self._roots_by_prefix[prefix])
        return tuple({root[:_MIN_SHARED_LENGTH] for root in roots})

    def _split_compound(self, word: str) -> Symbols | None:
        if len(word) > _MAX_COMPOUND_LENGTH:
            return None
        for root in self._roots_by_prefix.get(word[:MIN_STEM_LENGTH], ()):
            if not word.startswith(root[:-1]):
                continue
            last_offset = min(len(root) + _MAX_LINKING_LETTERS, len(word) - MIN_STEM_LENGTH)
            for offset in range(len(root), last_offset + 1):
                tail = self.analyze_word(word[offset:])
                if tail and tail[0][0] not in FUNCTION_PREFIXES and (modifier := self.analyze_word(word[:offset])):
                    return modifier + tail
        return None


@cache
def get_act_index(language: Language) -> ActIndex:
    """Return the index of the bundled names of `language`."""
    return ActIndex.from_json(language, _index_act_names(language))


def select_valid_entity(targets: Iterable[str], date: datetime.date | None) -> Entity | None:
    """Return the first of `targets` that is an entity which exists on `date`."""
    records = filter(None, map(kb.load_entities().find_value, targets))
    return next((record.entity for record in records if not date or date.year in record.valid_years), None)


def find_head(symbols: Symbols) -> str | None:
    """Return the last head noun in `symbols`, if there is one."""
    for symbol in reversed(symbols):
        if symbol[0] == HEAD_PREFIX:
            return symbol
    return None


@cache_as_json
def _index_act_names(language: Language) -> Sequence[Any]:
    return ActIndex(language, list(iterate_act_names(language))).to_json()


def _fold_word(word: str) -> str:
    # A stem has "ss" for "ß", and must have the same first letters as its word.
    return strip_accents(word.lower()).replace("ß", "ss")


def _compute_key(symbols: Symbols) -> str:
    if not find_head(symbols):
        return " ".join(symbols)
    return " ".join(sorted([symbol for symbol in symbols if symbol[0] not in FUNCTION_PREFIXES]))


def _join_partners(keys: list[Symbols]) -> dict[str, str]:
    partners_by_symbol = defaultdict[str, set[str]](lambda: {EUROPEAN})
    for key in keys:
        for symbol in key:
            partners_by_symbol[symbol].update(key)
    return {symbol: " ".join(sorted(partners)) for symbol, partners in partners_by_symbol.items()}


@cache
def list_heads(target: str) -> Symbols:
    """Return the head nouns that a subject of `target` takes. By default, they follow from its English name."""
    record, heads = kb.load_entities().get(target), load_act_facts().heads.get(target)
    if heads is None:
        words = (str(record.entity.name) if record else target).lower().split()
        pattern = load_act_vocabulary(ENGLISH).heads
        # The head noun is the last word, or else the first one before a preposition.
        matches = (pattern.match(word) for word in (words[-1], *words))
        heads = next(([str(match.lastgroup)] for match in matches if match), [])
        if words[-1] in ("act", "law"):
            heads = ["regulation", "law"]
    return tuple(HEAD_PREFIX + head for head in heads)
