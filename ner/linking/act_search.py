"""Search texts for the names in an `ActIndex`."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ner.linking.act_index import (
    CONJUNCTION_PREFIX,
    EUROPEAN,
    FUNCTION_PREFIXES,
    HEAD_PREFIX,
    LINK_PREFIX,
    MAX_NAME_WORDS,
    ROLE_PATTERN,
    SEPARATORS,
    WORD_PATTERN,
    ActIndex,
    Symbols,
    find_head,
)
from ner.text.tokens import Tokens

# A short word such as "no" occurs in some name, but rarely continues one.
_MAX_PARTICLE_LENGTH = 3
_GAP = rf"[{SEPARATORS} \u00a0\u202f]{{0,4}}(?<! [-–—] )"
_NEXT_WORD_PATTERN = re.compile(_GAP + WORD_PATTERN.pattern)
_PREVIOUS_WORD_PATTERN = re.compile(rf"(?<!\w){WORD_PATTERN.pattern}{_GAP}\Z")
# The number of characters before a name in which the previous word is searched for.
_PREVIOUS_WORD_WINDOW = 60
_OPEN_QUOTATION_PATTERN = re.compile(r'[^"«„“]*["«„“][^"»“”]*["»“”]')
_LAW_HEADS = (":directive", ":regulation", ":law")


class NameMatch(NamedTuple):
    """The text from `start` to `end` names one of `targets`. `head` is the symbol of its head noun."""

    start: int
    end: int
    targets: list[str]
    head: str | None


def find_act_names(tokens: Tokens, index: ActIndex) -> list[list[NameMatch]]:
    """Return the leftmost longest names of `index` in each text of `tokens`."""
    word_roles = np.frombuffer("".join(map(index.classify_role, tokens.vocabulary)).encode(), np.uint8)
    matches = ROLE_PATTERN.finditer(word_roles[tokens.word_ids].tobytes().decode())
    token_indices = np.fromiter((match.start() for match in matches), np.int64)
    starts_per_text = tokens.group_by_text(token_indices, tokens.starts[token_indices].tolist())
    return [
        list(_TextSearch(text, index).find_matches(starts))
        for text, starts in zip(tokens.texts, starts_per_text, strict=True)
    ]


class _TextSearch:
    def __init__(self, text: str, index: ActIndex) -> None:
        self._text, self._index = text, index

    def find_matches(self, starts: Iterable[int]) -> Iterator[NameMatch]:
        """Yield the leftmost longest names that begin at one of the ascending offsets `starts`."""
        text, next_start = self._text, 0
        for start in starts:
            if start < next_start:
                continue
            for end, name in reversed(self._list_candidates(start)):
                if (targets := self._index.find_targets(name)) and self._is_well_formed(name):
                    if not self._is_part_of_longer_name(start, end, name):
                        has_closing_quote = bool(_OPEN_QUOTATION_PATTERN.fullmatch(text, start, end + 1))
                        yield NameMatch(start, end + has_closing_quote, targets, find_head(name))
                        next_start = end
                    break

    def _list_candidates(self, start: int) -> list[tuple[int, Symbols]]:
        """Return the end offset and the symbols of each phrase that starts with the word at offset `start`."""
        word = WORD_PATTERN.match(self._text, start)
        if not word or not (symbols := self._index.analyze_word(word[1])):
            return []
        partners = self._index.get_partners(symbols[0])
        candidates = [(word.end(), symbols)] if len(symbols) > 1 or self._index.has_key(symbols) else []
        for _ in range(MAX_NAME_WORDS - 1):
            word = _NEXT_WORD_PATTERN.match(self._text, word.end())
            if not word or (word_symbols := self._index.analyze_word(word[1])) is None:
                break
            symbols += word_symbols
            if word_symbols and word_symbols[0][0] not in FUNCTION_PREFIXES:
                if word_symbols[0] not in partners:
                    break
                candidates.append((word.end(), symbols))
        return candidates

    def _is_well_formed(self, symbols: Symbols) -> bool:
        """Return False for "data in the regulation" and "the directive and services", whose keys are those of names."""
        if not find_head(symbols):
            return True
        shape = "".join(symbol[0] if not symbol[0].isalnum() else "r" for symbol in symbols).replace(EUROPEAN[0], "")
        before, _, after = shape.partition(HEAD_PREFIX)
        # A comma is inside a name only in a list that ends in "and".
        has_open_list = shape.count(CONJUNCTION_PREFIX) == symbols.count(f"{CONJUNCTION_PREFIX},") > 0
        is_reversed = self._index.language.adjective_follows and before and find_head(symbols) in _LAW_HEADS
        is_detached = (
            before.endswith(tuple(FUNCTION_PREFIXES))
            or CONJUNCTION_PREFIX + HEAD_PREFIX in shape.replace(LINK_PREFIX, "")
            or after.lstrip(LINK_PREFIX).startswith(CONJUNCTION_PREFIX)
            or (before.startswith(tuple(FUNCTION_PREFIXES)) and symbols[1] != f"{LINK_PREFIX}s")
        )
        return not (has_open_list or is_reversed or is_detached)

    def _is_part_of_longer_name(self, start: int, end: int, symbols: Symbols) -> bool:
        """Return True if a law's subject of one word continues, as in "directive on services of general interest"."""
        if find_head(symbols) not in _LAW_HEADS or sum(symbol[0].isalnum() for symbol in symbols) != 1:
            return False
        if WORD_PATTERN.fullmatch(self._text, start, end):
            return False
        if symbols[-1] in _LAW_HEADS:
            word = _PREVIOUS_WORD_PATTERN.search(self._text, max(start - _PREVIOUS_WORD_WINDOW, 0), start)
        elif (word := _NEXT_WORD_PATTERN.match(self._text, end)) and word[1] in self._index.vocabulary.genitives:
            word = _NEXT_WORD_PATTERN.match(self._text, word.end())
        return word is not None and self._has_root(word[1])

    def _has_root(self, word: str) -> bool:
        symbols = self._index.analyze_word(word) or ()
        return len(word) > _MAX_PARTICLE_LENGTH and any(symbol[0].isalpha() for symbol in symbols)
