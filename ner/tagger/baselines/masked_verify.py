"""Masked BiLSTM-CRF (Gao et al. 2021): patterns propose candidates for long names, and a verifier classifies them."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import batched
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ner.languages import ENGLISH
from ner.records import Span
from ner.tagger.baselines.encoder_crf import Encoder, EncoderCrf
from ner.tagger.scheme import BEGIN_COLUMNS, Probabilities, count_tags, encode_spans
from ner.tagger.serialization import Manifest, SerializableTagger
from ner.text.sentences import find_sentence_bounds
from ner.text.tokens import Tokens, tokenize_texts

_PATTERNS_FILE = "patterns.json"
_CONTEXT_TOKENS = 10
# A candidate can contain a stop word or punctuation mark only if its frequency per pattern exceeds this.
_MIN_CONNECTOR_FREQUENCY = 0.01


class Candidate(NamedTuple):
    """A span that is similar to the pattern `pattern_index`."""

    sentence_index: int
    start: int
    end: int
    # The span in its context with the inner words removed, and the index of its first token in that text.
    masked_text: str
    token_index: int
    pattern_index: int


def extract_keywords(words: Sequence[str]) -> list[str]:
    """Return the content `words` in lower case. The paper uses nouns, which need a POS tagger per language."""
    return [word.lower() for word in words if word[0].isalnum() and word.lower() not in ENGLISH.words.stop]


def build_masked_candidate(
    tokens: Tokens, text_index: int, first_index: int, last_index: int, kept_word_count: int, pattern_index: int = -1
) -> Candidate:
    """Mask `tokens` from `first_index` to `last_index`, except the first one and the last `kept_word_count`."""
    rows, text = tokens.get_text_slice(text_index), tokens.texts[text_index]
    start, end = int(tokens.starts[first_index]), int(tokens.ends[last_index])
    left_index = max(rows.start, first_index - _CONTEXT_TOKENS)
    right_index = min(rows.stop - 1, last_index + _CONTEXT_TOKENS)
    tail_index = max(last_index + 1 - kept_word_count, first_index + 1)
    tail = text[tokens.starts[tail_index] : end] if last_index > first_index else ""
    masked_text = f"{text[tokens.starts[left_index] : tokens.ends[first_index]]} {tail}".rstrip()
    if kept_word_count > 1:
        # The number of unmasked words varies, so the verifier needs a marker for the end of the candidate.
        masked_text += " |"
    masked_text += text[end : tokens.ends[right_index]]
    return Candidate(text_index, start, end, masked_text, first_index - left_index, pattern_index)


class PatternIndex:
    """Exact similarity search over the keywords of `patterns`, the known names. Parameter names are stored keys."""

    def __init__(
        self, encoder: Encoder, patterns: list[list[str]], *, window: int, similarity: float, kept_words: int = 1
    ) -> None:
        self.patterns, self.window, self.similarity, self.kept_words = patterns, window, similarity, kept_words
        self._encoder, self.layers = encoder, encoder.layer_count
        counts = Counter(word.lower() for pattern in patterns for word in pattern)
        self._connectors = {word for word, count in counts.items() if count > len(patterns) * _MIN_CONNECTOR_FREQUENCY}
        pattern_keywords = list(map(extract_keywords, patterns))
        vocabulary = sorted({word for keywords in pattern_keywords for word in keywords})
        word_ids = {word: index for index, word in enumerate(vocabulary)}
        vectors = self._embed_words(vocabulary)
        self._mean_vector = vectors.mean(0)
        self._vectors = self._normalize_vectors(vectors)
        self._first_keyword_ids = np.array([word_ids[keywords[0]] for keywords in pattern_keywords])
        self._incidence_matrix = np.zeros((len(patterns), len(vocabulary)), np.float32)
        for row, keywords in zip(self._incidence_matrix, pattern_keywords, strict=True):
            row[[word_ids[word] for word in keywords]] = 1

    def find_candidates(self, tokens: Tokens) -> Iterator[Candidate]:
        """Yield the spans of up to `window` `tokens` that start with a word similar to a pattern's first keyword."""
        if not len(tokens):
            return
        is_keyword = tokens.compute_mask(lambda word: extract_keywords([word]))
        is_allowed = is_keyword | tokens.compute_mask(lambda word: word.lower() in self._connectors)
        vectors = self._normalize_vectors(self._embed_words([word.lower() for word in tokens.vocabulary]))
        is_similar = (vectors @ self._vectors.T > self.similarity).astype(np.float32)
        is_pattern_start = is_similar[:, self._first_keyword_ids]
        for start in np.flatnonzero(is_pattern_start.any(1)[tokens.word_ids] & is_keyword).tolist():
            text_index = int(tokens.text_ids[start])
            pattern_indices = np.flatnonzero(is_pattern_start[tokens.word_ids[start]])
            max_end = min(start + self.window, tokens.get_text_slice(text_index).stop)
            rows = slice(start, start + int(np.logical_and.accumulate(is_allowed[start:max_end]).sum()))
            keyword_matches = np.where(is_keyword[rows, None], is_similar[tokens.word_ids[rows]], 0)
            is_in_pattern = keyword_matches @ self._incidence_matrix[pattern_indices].T > 0
            best_patterns = pattern_indices[is_in_pattern.cumsum(0).argmax(1)].tolist()
            # Any keyword can end a candidate, because unseen names end in unseen words.
            for offset in np.flatnonzero(is_keyword[rows]).tolist():
                last_index, pattern_index = start + offset, best_patterns[offset]
                yield build_masked_candidate(tokens, text_index, start, last_index, self.kept_words, pattern_index)

    def _embed_words(self, words: list[str]) -> np.ndarray:
        return np.stack([vectors.mean(0, dtype=np.float32) for vectors in self._encoder.embed_texts(words)])

    def _normalize_vectors(self, vectors: np.ndarray) -> np.ndarray:
        centred_vectors = vectors - self._mean_vector
        return np.asarray(centred_vectors / (np.linalg.norm(centred_vectors, axis=1, keepdims=True) + 1e-9))


class MaskedVerifier(SerializableTagger):
    """Tags the candidates of `index` that `verifier` accepts."""

    kind = "masked-verify"

    def __init__(self, verifier: EncoderCrf, index: PatternIndex) -> None:
        self.types, self._verifier, self.index = verifier.types, verifier, index

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, device: str) -> MaskedVerifier:
        verifier = EncoderCrf.load(directory, manifest, device)
        fields = json.loads((directory / _PATTERNS_FILE).read_bytes())
        # In model format 1, the index uses as many encoder layers as the verifier.
        layer_count = fields.pop("layers", verifier.encoder.layer_count)
        return cls(verifier, PatternIndex(Encoder(directory, layer_count, device), **fields))

    def write_files(self, directory: Path) -> dict[str, Any]:
        fields = {key: getattr(self.index, key) for key in ("patterns", "window", "similarity", "kept_words", "layers")}
        (directory / _PATTERNS_FILE).write_text(json.dumps(fields), encoding="utf-8")
        return self._verifier.write_files(directory)

    def verify_candidates(self, sentences: Sequence[str]) -> list[list[tuple[Span, Candidate]]]:
        """Return the accepted candidates per sentence of `sentences`. Overlaps are resolved by the highest score."""
        accepted, candidates = [], self.index.find_candidates(tokenize_texts(sentences))
        for batch in batched(candidates, 2000, strict=False):
            tokens = tokenize_texts([candidate.masked_text for candidate in batch])
            rows = tokens.bounds[:-1] + np.array([candidate.token_index for candidate in batch], np.int64)
            probabilities = self._verifier.compute_marginals(tokens.texts)[rows][:, BEGIN_COLUMNS]
            accepted += [
                (Span(candidate.start, candidate.end, self.types[scores.argmax()], float(scores.max())), candidate)
                for candidate, scores in zip(batch, probabilities, strict=True)
                if scores.max() > 0.5
            ]
        results: list[list[tuple[Span, Candidate]]] = [[] for _ in sentences]
        for span, candidate in sorted(accepted, key=lambda pair: -pair[0].score):
            selected_matches = results[candidate.sentence_index]
            if all(span.end <= existing.start or existing.end <= span.start for existing, _ in selected_matches):
                selected_matches.append((span, candidate))
        return list(map(sorted, results))

    def find_spans(self, tokens: Tokens) -> list[list[Span]]:
        ranges = [(index, *bounds) for index, text in enumerate(tokens.texts) for bounds in find_sentence_bounds(text)]
        results = self.verify_candidates([tokens.texts[index][start:end] for index, start, end in ranges])
        spans: list[list[Span]] = [[] for _ in tokens.texts]
        for (index, offset, _), accepted in zip(ranges, results, strict=True):
            for span, _ in accepted:
                spans[index].append(Span(offset + span.start, offset + span.end, span.type, round(span.score, 3)))
        return spans

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        tags = encode_spans(self.find_spans(tokens), tokens, self.types)
        return np.eye(count_tags(self.types), dtype=np.float32)[tags]
