"""Drop the entries of a noisy dictionary that corpus statistics show not to be names, or to have the wrong type."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ner.dictionary.bundled import CORE_SOURCE, load_core_dictionary
from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.matcher import Matcher
from ner.languages import ENGLISH
from ner.text.normalization import is_all_stop_words
from ner.text.tokens import Indices, Tokens, batch_texts, has_unspaced_script, split_words, tokenize_texts

_MIN_CAPITALISED_COUNT = 3
_MIN_DOMINANT_RATIO = 0.8
_PROPER_NAME_TYPES = ("PER", "ORG", "LOC")

# The reason for dropping an entry, and the evidence. None keeps the entry.
type _DropReason = tuple[str, str] | None


class DroppedEntry(NamedTuple):
    """A row of the report that `plenary dictionary build` writes. The field names and reasons are public."""

    name: str
    type: str
    reason: str
    evidence: str


class _OccurrenceCounts(NamedTuple):
    # With a capital letter that is not at the start of a sentence.
    capitalised: int = 0
    lower_case: int = 0
    # Capitalised and adjacent to another capitalised word, and therefore part of a longer name.
    in_longer_name: int = 0
    after_title: int = 0

    def is_dominant(self, count: int) -> bool:
        return self.capitalised >= _MIN_CAPITALISED_COUNT and count >= _MIN_DOMINANT_RATIO * self.capitalised


def prune_dictionary(dictionary: Dictionary, sentences: Sequence[str]) -> tuple[Dictionary, list[DroppedEntry]]:
    """Split `dictionary` into kept and dropped entries. Untyped phrases and names absent from `sentences` are kept."""
    counts_by_key = _count_occurrences(dictionary, sentences)
    core_types = {entry.name: entry.type for entry in load_core_dictionary()}

    def check_entry(entry: Entry) -> DroppedEntry | None:
        if entry.type is None or entry.source == CORE_SOURCE:
            return None
        words, counts = split_words(entry.name), counts_by_key.get(_compute_key(entry.name), _OccurrenceCounts())
        reason = _check_name(entry.name, words, counts)
        # An entry with an id was curated, whereas a list without ids often consists of page titles.
        if not reason and not entry.entity_id and entry.type in _PROPER_NAME_TYPES:
            reason = _check_uncurated_name(words, entry.type, core_types.get(entry.name), counts)
        return DroppedEntry(entry.name, entry.type, *reason) if reason else None

    results = list(map(check_entry, dictionary))
    return dictionary.filter(np.array([result is None for result in results], bool)), sorted(set(filter(None, results)))


def _check_name(name: str, words: list[str], counts: _OccurrenceCounts) -> _DropReason:
    if not words or is_all_stop_words(words):
        return "stop words", "all its words are stop words"
    if words[-1] in ENGLISH.words.dangling:
        return "fragment", f"it ends in {words[-1]!r}"
    if len(name) == 1 and has_unspaced_script(name):
        return "fragment", "without spaces, a single character is found inside many longer words"
    is_title = len(words) < 3 and words[-1].istitle() and words[-1].lower() in ENGLISH.words.titles
    if is_title or name.lower() in ENGLISH.words.calendar:
        return "title or date", "it is a title or a calendar word"
    is_acronym = name.isupper() and len(name) > 1
    if name != name.lower() and not is_acronym and counts.lower_case > max(counts.capitalised, len(words) - 1):
        return "ordinary words", f"{counts.lower_case} times in lower case, {counts.capitalised} capitalised"
    if counts.is_dominant(counts.in_longer_name):
        return "fragment", f"part of a longer name {counts.in_longer_name} times of {counts.capitalised}"
    return None


def _check_uncurated_name(
    words: list[str], type_: str, core_type: str | None, counts: _OccurrenceCounts
) -> _DropReason:
    if words[0] == "The" or words[0].lower() in ENGLISH.words.titles:
        return "more than a name", f"it starts with {words[0]!r}"
    if words[-1] == "," or (words[-1].islower() and any(map(str.isupper, words[0]))):
        return "more than a name", f"it ends in {words[-1]!r}"
    if core_type and core_type != type_:
        return "wrong type", f"the core dictionary has it as {core_type}"
    if type_ != "PER" and counts.is_dominant(counts.after_title):
        return "wrong type", f"it follows a person's title {counts.after_title} times of {counts.capitalised}"
    return None


def _count_occurrences(dictionary: Dictionary, sentences: Sequence[str]) -> dict[str, _OccurrenceCounts]:
    matcher = Matcher(dictionary, should_ignore_case=True)
    totals: dict[str, np.ndarray] = {}
    for tokens in map(tokenize_texts, batch_texts(sentences)):
        starts, token_counts, key_indices, _ = matcher.find_matches(tokens)
        unique_indices, inverse = np.unique(key_indices, return_inverse=True)
        sums = np.zeros((len(unique_indices), len(_OccurrenceCounts._fields)), np.int64)
        np.add.at(sums, inverse, _classify_occurrences(tokens, starts, starts + token_counts))
        for key_index, row in zip(unique_indices.tolist(), sums, strict=True):
            key = _compute_key(matcher.get_entry_name(key_index))
            totals[key] = totals.get(key, 0) + row
    return {key: _OccurrenceCounts(*row.tolist()) for key, row in totals.items()}


def _classify_occurrences(tokens: Tokens, starts: Indices, ends: Indices) -> np.ndarray:
    """Return a boolean row with the fields of `_OccurrenceCounts` for each token range from `starts` to `ends`."""
    has_capital = tokens.compute_mask(lambda word: word != word.lower())
    is_title = tokens.compute_mask(lambda word: word.lower() in ENGLISH.words.titles)
    is_stop_word = tokens.compute_mask(lambda word: word.lower() in ENGLISH.words.stop)
    has_inner_capital, has_previous = has_capital & ~tokens.is_text_start, ~tokens.is_text_start[starts]
    inner_capital_sums, capital_sums = (np.append(0, mask.cumsum()) for mask in (has_inner_capital, has_capital))
    is_capitalised = inner_capital_sums[ends] > inner_capital_sums[starts]
    is_lower_case = (capital_sums[ends] == capital_sums[starts]) & ~tokens.is_caseless[starts]
    is_name_part = np.append(has_inner_capital & ~is_title & ~is_stop_word, False)
    is_in_longer_name = is_capitalised & (is_name_part[ends] | (is_name_part[starts - 1] & has_previous))
    is_after_title = is_capitalised & is_title[starts - 1] & has_previous
    return np.stack([is_capitalised, is_lower_case, is_in_longer_name, is_after_title], axis=1)


def _compute_key(name: str) -> str:
    return " ".join(split_words(name.casefold()))
