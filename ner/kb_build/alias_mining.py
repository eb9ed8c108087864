"""Mine aliases from the tagger's spans in monolingual speeches, by embedding similarity to English aliases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ner.annotation.annotator import Annotator
from ner.annotation.merging import merge_spans_and_labels
from ner.dictionary.entries import Entry
from ner.kb_build.alias_files import AliasMap
from ner.kb_build.phrase_embeddings import PhraseEmbedder
from ner.languages import Language
from ner.text.normalization import normalize_name
from ner.text.tokens import batch_texts, tokenize_texts

_MAX_DISTRACTORS = 2500
# The minimum similarity to an English alias, and the minimum margin over other entities and distractors.
_MIN_SIMILARITY, _MIN_MARGIN = 0.86, 0.03
# The maximum similarity gap to the entity's best alias, among the new ones and its shortest existing ones.
_MAX_SIMILARITY_GAP, _MAX_COMPARED_ALIASES = 0.07, 4
_QUOTE_OR_PARENTHESIS_PATTERN = re.compile(r"[\"„“”«»()]")
_NUMBER_PATTERN = re.compile(r"\d+|\b[IVX]+\b")

# The number of the tagger's spans for each name and type.
MentionCounts = Counter[tuple[str, str]]


class _AliasMatch(NamedTuple):
    name: str
    entity_id: str
    english_name: str
    similarity: float


class EnglishNameIndex:
    """The names of `entries`. The most frequent other names in `mention_counts` are distractors without an id."""

    def __init__(self, entries: Iterable[Entry], mention_counts: MentionCounts, embedder: PhraseEmbedder) -> None:
        self._embedder, entries_by_name = embedder, {entry.name: entry for entry in entries}
        lower_case_names = set(map(str.lower, entries_by_name))
        distractors = [name for (name, _), _ in mention_counts.most_common() if name.lower() not in lower_case_names]
        self._names = [name for name in (*entries_by_name, *distractors[:_MAX_DISTRACTORS]) if not name.isupper()]
        rows = [entries_by_name.get(name, Entry(name, None, "")) for name in self._names]
        self._ids = np.array([entry.entity_id or "" for entry in rows])
        self._is_location = np.array([entry.type == "LOC" for entry in rows])

    def match_translations(
        self, mention_counts: MentionCounts, existing_aliases: AliasMap, max_names: int | None = None
    ) -> AliasMap:
        """Match the `max_names` most frequent names in `mention_counts` that are not in `existing_aliases`."""
        candidates = [
            (name, type_)
            for (name, type_), _ in mention_counts.most_common()
            if name not in existing_aliases and not _QUOTE_OR_PARENTHESIS_PATTERN.search(name)
        ]
        matches = self._find_nearest(dict(reversed(candidates[:max_names]))) if candidates else []
        aliases_by_id = defaultdict(list)
        for alias in sorted(existing_aliases, key=len):
            aliases_by_id[existing_aliases[alias]].append(alias)
        pairs = [
            (match.english_name, alias)
            for match in matches
            for alias in (match.name, *aliases_by_id[match.entity_id][:_MAX_COMPARED_ALIASES])
            if alias != match.english_name
        ]
        max_similarities: dict[str, float] = defaultdict(float)
        for (english_name, _), similarity in zip(pairs, self._embedder.compute_similarities(pairs), strict=True):
            max_similarities[english_name] = max(max_similarities[english_name], similarity)
        return {
            match.name: match.entity_id
            for match in matches
            if match.similarity >= max_similarities[match.english_name] - _MAX_SIMILARITY_GAP
        }

    def _find_nearest(self, types_by_name: dict[str, str]) -> list[_AliasMatch]:
        names, matches = sorted(types_by_name), []
        similarities = self._embedder.embed_phrases(names) @ self._embedder.embed_phrases(self._names).T
        for name, row in zip(names, similarities, strict=True):
            if row.max() < _MIN_SIMILARITY:
                continue
            # The embeddings of "Russia" and "Russian" are too similar, so the tagger's type distinguishes them.
            row[(self._ids != "") & (self._is_location != (types_by_name[name] == "LOC"))] = 0
            entity_id, english_name = str(self._ids[row.argmax()]), self._names[row.argmax()]
            if not entity_id or row.max() < max(_MIN_SIMILARITY, row[self._ids != entity_id].max() + _MIN_MARGIN):
                continue
            if _NUMBER_PATTERN.findall(name) == _NUMBER_PATTERN.findall(english_name):
                matches.append(_AliasMatch(name, entity_id, english_name, row.max()))
        return matches


def count_tagged_names(annotator: Annotator, texts: Iterable[str], language: Language) -> MentionCounts:
    """Count the names in `texts` without dictionaries, so that the result does not depend on learned aliases."""
    counts = MentionCounts()
    for tokens in map(tokenize_texts, batch_texts(texts)):
        for text, spans in zip(tokens.texts, annotator.find_spans(tokens, language.code), strict=True):
            for mention in merge_spans_and_labels(text, spans, [], (), language):
                if mention.type != "PER" and mention.found_by == "tagger" and not mention.text.isupper():
                    counts[normalize_name(mention.text, language), mention.type] += 1
    return counts
