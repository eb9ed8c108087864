"""Distant labelling: resolve the matches of several dictionaries into non-overlapping labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from ner.dictionary.entries import Dictionary, get_synthetic_id_prefix
from ner.dictionary.matcher import Matcher, Matches, MatchPayload
from ner.languages import ENGLISH, Language
from ner.records import Label
from ner.text.tokens import Tokens, batch_texts, tokenize_texts


class NameMatcher(Protocol):
    """The interface of `Matcher` that a `Labeller` uses."""

    def find_matches(self, tokens: Tokens, language: Language) -> Matches: ...

    def get_payload(self, key_index: int) -> MatchPayload: ...


@dataclass(frozen=True)
class Labeller:
    """Select the leftmost longest matches. The earlier matcher wins a tie.

    Phrases of unknown type are matched only between names, so they never suppress a name.
    """

    name_matchers: tuple[NameMatcher, ...]
    phrase_matchers: tuple[Matcher, ...] = ()

    @classmethod
    def from_dictionaries(
        cls,
        *dictionaries: Dictionary,
        language: Language = ENGLISH,
        matcher_class: type[Matcher] = Matcher,
        should_ignore_case: bool = False,
    ) -> Self:
        """Compile `dictionaries`, in order of precedence, into instances of `matcher_class` for `language`."""

        def compile_matchers(parts: Iterable[Dictionary]) -> tuple[Matcher, ...]:
            return tuple(matcher_class(part, language, should_ignore_case=should_ignore_case) for part in parts if part)

        return cls(
            compile_matchers(dictionary.filter(dictionary.table["type"].is_valid()) for dictionary in dictionaries),
            compile_matchers(dictionary.filter(dictionary.table["type"].is_null()) for dictionary in dictionaries),
        )

    def __add__(self, other: Labeller) -> Labeller:
        return Labeller(self.name_matchers + other.name_matchers, self.phrase_matchers + other.phrase_matchers)

    def drop_phrase_matchers(self) -> Labeller:
        """Return a labeller that matches only names with a type."""
        return Labeller(self.name_matchers)

    def promote_phrase_matchers(self) -> Labeller:
        """Return a labeller in which a longer phrase suppresses a name, so that no partial span is a label."""
        return Labeller(self.name_matchers + self.phrase_matchers)

    def label(self, tokens: Tokens, language: Language = ENGLISH) -> list[list[Label]]:
        """Return the labels of each text in `tokens`, which are in `language`."""
        is_covered = bytearray(len(tokens))
        labels = _select_labels(self.name_matchers, tokens, is_covered, language)
        if self.phrase_matchers:
            labels = sorted(labels + _select_labels(self.phrase_matchers, tokens, is_covered, language))
        token_indices = np.array([token_index for token_index, _ in labels], np.int64)
        return tokens.group_by_text(token_indices, [label for _, label in labels])


def label_texts(labeller: Labeller, texts: Iterable[str]) -> Iterator[tuple[str, list[Label]]]:
    """Yield each of `texts` with its labels from `labeller`."""
    for batch in batch_texts(texts):
        yield from zip(batch, labeller.label(tokenize_texts(batch)), strict=True)


def count_matches(labeller: Labeller, texts: Iterable[str]) -> Counter[str]:
    """Count the strings that `labeller` labels in `texts`."""
    return Counter(text[label.start : label.end] for text, labels in label_texts(labeller, texts) for label in labels)


def _select_labels(
    matchers: Sequence[NameMatcher], tokens: Tokens, is_covered: bytearray, language: Language
) -> list[tuple[int, Label]]:
    """Return each label with the index of its first token, and mark its tokens in `is_covered`."""
    if not matchers:
        return []
    matches_per_matcher = [matcher.find_matches(tokens, language) for matcher in matchers]
    start_indices, token_counts, key_indices, inexact_mask = map(np.concatenate, zip(*matches_per_matcher, strict=True))
    ranks = np.repeat(np.arange(len(matchers)), [len(matches.start_indices) for matches in matches_per_matcher])
    order, end_indices = np.lexsort((ranks, -token_counts, start_indices)), start_indices + token_counts
    offsets = tokens.starts[start_indices], tokens.ends[end_indices - 1]
    columns = start_indices, end_indices, *offsets, key_indices, ranks, inexact_mask
    rows = zip(*(column[order].tolist() for column in columns), strict=True)

    labels: list[tuple[int, Label]] = []
    for start_index, end_index, start, end, key_index, rank, is_inexact in rows:
        if is_covered.find(1, start_index, end_index) >= 0:
            previous = labels[-1][1] if rank and labels else None
            if previous and previous.start == start and previous.end == end and not _has_explicit_id(previous):
                labels[-1] = start_index, _inherit_entity(previous, matchers[rank].get_payload(key_index))
            continue
        types, source, entity, title_token_count = matchers[rank].get_payload(key_index)
        is_doubtful = is_inexact and _count_content_words(tokens, start_index, end_index, language) < 2
        is_covered[start_index:end_index] = b"\1" * (end_index - start_index)
        name_start = int(tokens.starts[start_index + title_token_count]) if title_token_count else start
        labels.append((start_index, Label(name_start, end, types, source, entity, is_doubtful)))
    return labels


def _inherit_entity(label: Label, payload: MatchPayload) -> Label:
    """Replace a missing or synthetic id, so that a user's entry that repeats a core alias keeps the core entity."""
    return label._replace(entity=payload.entity) if label.types == payload.types and payload.entity.entity_id else label


def _has_explicit_id(label: Label) -> bool:
    entity_id = label.entity.entity_id
    return bool(entity_id and label.types and not entity_id.startswith(get_synthetic_id_prefix(label.types[0])))


def _count_content_words(tokens: Tokens, start_index: int, end_index: int, language: Language) -> int:
    words = (tokens.vocabulary[word_id].lower() for word_id in tokens.word_ids[start_index:end_index].tolist())
    return sum(word not in language.words.stop for word in words)
