"""Extract the translations of English aliases from parallel text.

A target phrase is a candidate if it co-occurs with the alias. Counts alone cannot determine phrase boundaries, so the
candidate with the most similar embedding is selected. The search is then repeated on the segments without that phrase,
which yields short forms and forms with another stem.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz import fuzz

from ner.dictionary.bundled import load_core_entities
from ner.kb import load_core_aliases
from ner.kb_build.phrase_embeddings import PhraseEmbedder
from ner.languages import ENGLISH, Language
from ner.records import Mention
from ner.text.inflection import compute_phonetic_key, stem_word
from ner.text.tokens import find_token_bounds, split_words

_MIN_COUNT_PER_ITERATION = (1, 2, 2, 2)
_MAX_SAMPLED_SEGMENTS = 40
# An alias is rare if it occurs in fewer segments.
_MIN_FREQUENT_COUNT = 3
_SHORTLIST_SIZE, _RARE_SHORTLIST_SIZE = 5, 9
_MIN_PRECISION, _MAX_SCORE_GAP = 0.25, 0.4
_NAME_PUNCTUATION = frozenset("-–'’/&+")

_get_token_bounds = lru_cache(50_000)(find_token_bounds)

type _Stems = tuple[str, ...]


class Translation(NamedTuple):
    entity_id: str
    # The surface forms in the segments whose English side mentions the entity.
    form_counts: Counter[str]
    similarity: float


@dataclass
class _TranslationSearch:
    entity_id: str
    alias: str
    # The segments that contain `alias` and no translation that was extracted so far.
    pending_segments: set[int] = field(default_factory=set)
    # The segments, with or without `alias`, that contain an extracted translation.
    covered_segments: set[int] = field(default_factory=set)
    phrases: set[_Stems] = field(default_factory=set)


class _Candidate(NamedTuple):
    stems: _Stems
    text: str
    cooccurrence_count: int
    precision: float
    recall: float

    @property
    def f1(self) -> float:
        return 2 * self.precision * self.recall / (self.precision + self.recall)


class TranslationExtractor:
    """`texts` are segments in `language`, and `english_mentions` are the mentions in their English sides."""

    def __init__(self, texts: Sequence[str], english_mentions: Sequence[list[Mention]], language: Language) -> None:
        self._texts, self._language = texts, language
        self._words = list(map(split_words, texts))
        self._stems = [tuple(stem_word(word.lower(), language) for word in words) for words in self._words]
        self._segments_by_id: dict[str, set[int]] = defaultdict(set)
        english_aliases = {alias.text for aliases in load_core_aliases(ENGLISH) for alias in aliases}
        searches: dict[tuple[str, str], _TranslationSearch] = {}
        for segment, mentions in enumerate(english_mentions):
            for mention in mentions:
                if mention.text in english_aliases and mention.entity_id in load_core_entities():
                    key = mention.entity_id, mention.text
                    self._segments_by_id[mention.entity_id].add(segment)
                    searches.setdefault(key, _TranslationSearch(*key)).pending_segments.add(segment)
        self._searches = list(searches.values())
        for search in self._searches:
            search.phrases = self._find_frequent_phrases(search)
        self._postings = self._index_phrases({stems for search in self._searches for stems in search.phrases})

    def extract_translations(self, embedder: PhraseEmbedder) -> Iterator[Translation]:
        """Yield the translations of each English alias. `embedder` selects among the candidates."""
        searches = self._searches
        for min_count in _MIN_COUNT_PER_ITERATION:
            shortlists = [(search, self._build_shortlist(search, min_count)) for search in searches]
            pairs = [(search.alias, candidate.text) for search, shortlist in shortlists for candidate in shortlist]
            similarities = dict(zip(pairs, embedder.compute_similarities(pairs), strict=True))
            searches = []
            for search, shortlist in shortlists:
                scores = {candidate: similarities[search.alias, candidate.text] for candidate in shortlist}
                accepted = [candidate for candidate in scores if _is_acceptable(candidate, scores[candidate], search)]
                if accepted:
                    best_candidate = max(accepted, key=lambda candidate: scores[candidate] + candidate.f1 / 4)
                    segments = self._postings[best_candidate.stems].keys()
                    entity_segments = self._segments_by_id[search.entity_id] & segments
                    form_counts = Counter(self._get_text(best_candidate.stems, segment) for segment in entity_segments)
                    yield Translation(search.entity_id, form_counts, scores[best_candidate])
                    search.covered_segments |= segments
                    search.pending_segments -= search.covered_segments
                    searches.append(search)

    def _find_frequent_phrases(self, search: _TranslationSearch) -> set[_Stems]:
        sample = sorted(search.pending_segments)[:: len(search.pending_segments) // _MAX_SAMPLED_SEGMENTS + 1]
        words = split_words(search.alias)
        max_content_words = 1 + sum(word.isalnum() and word.lower() not in ENGLISH.words.stop for word in words)
        punctuation = _NAME_PUNCTUATION | set(search.alias)
        counts = Counter[_Stems]()
        for segment in sample:
            counts.update(set(self._iterate_phrases(segment, max_content_words, punctuation)))
        min_count = 1 if len(sample) < 2 * _MIN_FREQUENT_COUNT else 2
        return {stems for stems, count in counts.items() if count >= min_count}

    def _iterate_phrases(self, segment: int, max_content_words: int, punctuation: frozenset[str]) -> Iterator[_Stems]:
        """Yield the phrases that start and end with a content word, and contain no other marks than `punctuation`."""
        starts: list[int] = []
        for index, word in enumerate(self._words[segment]):
            if not word[0].isalnum():
                starts = starts if word in punctuation else []
            elif word.lower() not in self._language.words.stop or (word.isupper() and len(word) > 1):
                starts = [*starts[1 - max_content_words :], index]
                yield from (self._get_stems(segment, start, index + 1) for start in starts)

    def _get_stems(self, segment: int, start: int, end: int) -> _Stems:
        """Return the stems from `start` to `end`. A unigram keeps its case, to distinguish country from adjective."""
        stems = self._stems[segment][start:end]
        return (stems[0].title(),) if len(stems) == 1 and self._words[segment][start][0].isupper() else stems

    def _index_phrases(self, phrases: set[_Stems]) -> dict[_Stems, dict[int, int]]:
        """Map each of `phrases` to the segments that contain it, and those to the index of its first word."""
        prefixes = {phrase[:length] for phrase in phrases for length in range(2, len(phrase) + 1)}
        postings: dict[_Stems, dict[int, int]] = defaultdict(dict)
        for segment, stems in enumerate(self._stems):
            for start in range(len(stems)):
                if (unigram := self._get_stems(segment, start, start + 1)) in phrases:
                    postings[unigram][segment] = start
                end = start + 2
                while end <= len(stems) and stems[start:end] in prefixes:
                    postings[stems[start:end]][segment] = start
                    end += 1
        return postings

    def _build_shortlist(self, search: _TranslationSearch, min_count: int) -> list[_Candidate]:
        english_key, scored_candidates = compute_phonetic_key(search.alias), []
        for candidate in self._iterate_candidates(search, min_count):
            similarity = fuzz.ratio(english_key, compute_phonetic_key(candidate.text)) / 100
            capital_bonus = 0.1 if candidate.text[0].isupper() else 0
            scored_candidates.append((candidate.f1 + similarity / 2 + capital_bonus, candidate))
        is_rare = len(search.pending_segments) < _MIN_FREQUENT_COUNT and " " in search.alias
        ranking = sorted(scored_candidates, reverse=True)[: _RARE_SHORTLIST_SIZE if is_rare else _SHORTLIST_SIZE]
        return [candidate for score, candidate in ranking if score >= ranking[0][0] - _MAX_SCORE_GAP]

    def _iterate_candidates(self, search: _TranslationSearch, min_count: int) -> Iterator[_Candidate]:
        for stems in search.phrases:
            shared_segments = search.pending_segments & self._postings[stems].keys()
            if len(shared_segments) < min_count:
                continue
            segments = self._postings[stems].keys() - search.covered_segments
            precision = len(self._segments_by_id[search.entity_id] & segments) / (len(segments) + 0.5)
            if precision >= _MIN_PRECISION:
                text, shared_count = self._get_text(stems, min(shared_segments)), len(shared_segments)
                if text.count("(") == text.count(")"):
                    yield _Candidate(stems, text, shared_count, precision, shared_count / len(search.pending_segments))

    def _get_text(self, stems: _Stems, segment: int) -> str:
        bounds, index = _get_token_bounds(self._texts[segment]), self._postings[stems][segment]
        (start, _), (_, end) = bounds[index], bounds[index + len(stems) - 1]
        return " ".join(self._texts[segment][start:end].split())


def _is_acceptable(candidate: _Candidate, similarity: float, search: _TranslationSearch) -> bool:
    """Test `similarity` against a threshold that is lower for stronger co-occurrence, and for acronyms."""
    cooccurrence_count = candidate.cooccurrence_count
    if cooccurrence_count >= 10 and candidate.precision >= 0.7 and candidate.recall >= 0.6:
        return True
    if cooccurrence_count >= 3 and candidate.precision >= 0.6 and candidate.recall >= 0.3:
        return similarity >= (0.3 if search.alias.isupper() and candidate.text.isupper() else 0.6)
    return similarity >= (0.75 if cooccurrence_count > 1 else 0.82) and candidate.recall >= 0.1
