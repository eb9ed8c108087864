"""Replace misrecognised names with phonetically similar known names.

In English, a span is a candidate if it contains an out-of-vocabulary word. In any language, it is a candidate if it is
capitalised and no form of a known name. Low recogniser confidence lowers the required similarity and makes common
words candidates too. Names that the recogniser rescored are selected by their log odds.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ner.records import Alternative, TranscriptSegment, Word
from ner.tagger.lexicon import WORD_PATTERN
from ner.text.inflection import compute_phonetic_stems, stem_word
from ner.text.normalization import canonicalize_spelling
from ner.transcripts.name_vocabulary import (
    LOW_CONFIDENCE_THRESHOLD,
    MAX_SPAN_WORDS,
    ExpectedPeople,
    NameVocabulary,
    WordParts,
    get_full_phonetic_index,
    get_member_phonetic_index,
    split_punctuation,
)
from ner.transcripts.phonetic_index import PhoneticIndex, to_ascii_letters

# Thresholds on the similarity of `PhoneticIndex`. The lenient one applies after a title, where an expected person is
# probable. The strict one applies where only similarity separates a name from a noun, as without a lexicon.
_LENIENT_THRESHOLD, _DEFAULT_THRESHOLD, _STRICT_THRESHOLD = 0.76, 0.87, 0.93
# Many word fragments are phonetically similar to a name of up to this many characters.
_MAX_SHORT_NAME_LENGTH = 6
# Terms that are added to the log odds of a rescored name. It is accepted if the sum is positive.
_SIMILARITY_WEIGHT, _NEUTRAL_SIMILARITY, _EXPECTED_PERSON_BONUS, _ABSENT_MEMBER_PENALTY = 20, 0.62, 2, 5
# Below this confidence, most unknown names are recognition errors.
_MIN_RELIABLE_CONFIDENCE = 0.45
_NO_DIGIT_PATTERN = re.compile(r"\D+")
# The similarity, the start and end word indices, and the name.
_Replacement = tuple[float, int, int, str]


class _SpanFeatures(NamedTuple):
    is_multiword: bool
    has_title: bool
    # The title precedes the span without a comma.
    has_adjacent_title: bool
    is_unknown_name: bool
    # None if the language has no lexicon.
    has_unknown_word: bool | None
    has_low_confidence: bool


class LowConfidenceWords:
    """The words of `segments` with low recogniser confidence, and their rescored alternatives by time and text."""

    def __init__(self, segments: Sequence[TranscriptSegment] = ()) -> None:
        pairs = [pair for segment in segments for pair in zip(segment.words, segment.confidences, strict=False)]
        self.words = {word for word, confidence in pairs if confidence < LOW_CONFIDENCE_THRESHOLD}
        self.unreliable_words = frozenset(
            word
            for word, confidence in pairs
            if confidence < _MIN_RELIABLE_CONFIDENCE and to_ascii_letters(word.text) not in get_full_phonetic_index()
        )
        self.alternatives: dict[tuple[float, str], set[Alternative]] = {}
        for segment in segments:
            for alternative in segment.alternatives:
                self.alternatives.setdefault((alternative.start, alternative.heard), set()).add(alternative)


@dataclass(frozen=True)
class NameRepairer:
    """Repairs names with candidates from `vocabulary` and `people`. `is_known_word` is None if there is no lexicon."""

    vocabulary: NameVocabulary
    people: ExpectedPeople
    is_known_word: Callable[[str], bool] | None

    def repair_words(self, words: list[Word], low_confidence: LowConfidenceWords) -> list[Word]:
        titles = self.vocabulary.language.words.titles | self.vocabulary.language.words.addresses
        parts = [split_punctuation(word.text) for word in words]
        bare_words = [part.word for part in parts]
        texts = [canonicalize_spelling(word).lower() for word in bare_words]
        is_uncertain = [word in low_confidence.words for word in words]
        is_unknown = list(map(self._is_unknown_name, bare_words, is_uncertain, strict=True))
        is_known = None
        if self.is_known_word:
            is_known = [all(map(self.is_known_word, WORD_PATTERN.findall(text))) for text in texts]
        replacements: list[_Replacement] = []
        for start, end in _iterate_spans(texts, parts, self.vocabulary.language.words.stop, titles):
            alternatives = low_confidence.alternatives.get((words[start].start, " ".join(bare_words[start:end])))
            if alternatives:
                score, best = max((self._score_alternative(alternative), alternative) for alternative in alternatives)
                if score > 0:
                    replacements.append((best.likeness, start, end, best.name))
            has_title = start > 0 and texts[start - 1] in titles
            is_capitalised = bare_words[start][:1].isupper() and bare_words[end - 1][:1].isupper()
            features = _SpanFeatures(
                is_multiword=end - start > 1,
                has_title=has_title,
                has_adjacent_title=has_title and parts[start - 1].suffix in ("", "."),
                is_unknown_name=is_capitalised and any(is_unknown[start:end]),
                has_unknown_word=None if is_known is None else not all(is_known[start:end]),
                has_low_confidence=any(is_uncertain[start:end]),
            )
            matches = self._find_similar_names("".join(texts[start:end]), features)
            replacements += [(similarity, start, end, name) for similarity, name in matches]
        return _apply_replacements(replacements, words, parts)

    def _score_alternative(self, alternative: Alternative) -> float:
        score = alternative.log_odds + _SIMILARITY_WEIGHT * (alternative.likeness - _NEUTRAL_SIMILARITY)
        if self.people.includes_rescored_name(alternative.name):
            return score + _EXPECTED_PERSON_BONUS
        # The recogniser has no access to the date, so it scores the members of all terms.
        letters = to_ascii_letters(alternative.name)
        is_absent_member = letters in get_member_phonetic_index() and letters not in get_full_phonetic_index()
        return score - _ABSENT_MEMBER_PENALTY if is_absent_member else score

    def _is_unknown_name(self, word: str, is_uncertain: bool) -> bool:
        if is_uncertain and self.people.is_misspelling(word, self.vocabulary):
            return True
        if not word[:1].isupper() or word.isupper():
            return False
        language = self.vocabulary.language
        return not all(
            stem_word(part, language) in self.vocabulary.stems
            or compute_phonetic_stems(part, language) & self.people.get_phonetic_stems(language)
            for part in re.split("[-']", canonicalize_spelling(word).lower())
        )

    def _find_similar_names(self, text: str, span: _SpanFeatures) -> Iterator[tuple[float, str]]:
        for index, threshold in self._select_indexes(span):
            similarity, name = index.find_nearest(to_ascii_letters(text))
            if len(name) <= _MAX_SHORT_NAME_LENGTH and not span.has_title:
                threshold = _STRICT_THRESHOLD
            if similarity >= threshold and _is_greek_or_cyrillic(name) == _is_greek_or_cyrillic(text):
                yield similarity, name

    def _select_indexes(self, span: _SpanFeatures) -> Iterator[tuple[PhoneticIndex, float]]:
        vocabulary, has_lexicon = self.vocabulary, span.has_unknown_word is not None
        if span.has_unknown_word:
            yield vocabulary.phonetic_index, _DEFAULT_THRESHOLD
        elif not has_lexicon and span.is_unknown_name:
            yield vocabulary.phonetic_index, _STRICT_THRESHOLD
        if span.has_low_confidence and span.is_multiword and (span.is_unknown_name or has_lexicon):
            yield vocabulary.extended_phonetic_index, _DEFAULT_THRESHOLD if span.is_unknown_name else _STRICT_THRESHOLD
        if threshold := min(_iterate_person_thresholds(span), default=None):
            yield self.people.phonetic_index, threshold


def _iterate_spans(
    texts: list[str], parts: list[WordParts], stop_words: frozenset[str], titles: frozenset[str]
) -> Iterator[tuple[int, int]]:
    """Yield (start, end) of the spans that have no inner punctuation and no stop word at either end."""
    for start, first_text in enumerate(texts):
        if first_text in stop_words or first_text in titles:
            continue
        for index in range(start, min(start + MAX_SPAN_WORDS, len(texts))):
            # Only letters are compared, so a replacement would delete a number or a dash.
            if not _NO_DIGIT_PATTERN.fullmatch(texts[index]):
                break
            if texts[index] not in stop_words:
                yield start, index + 1
            if parts[index].suffix:
                break


def _iterate_person_thresholds(span: _SpanFeatures) -> Iterator[float]:
    if span.has_unknown_word:
        yield _LENIENT_THRESHOLD if span.has_title else _DEFAULT_THRESHOLD
    elif span.has_unknown_word is not None and span.has_title and span.is_multiword:
        yield _DEFAULT_THRESHOLD
    if span.is_unknown_name and span.has_adjacent_title:
        yield _LENIENT_THRESHOLD if span.has_low_confidence else _DEFAULT_THRESHOLD
    elif span.is_unknown_name and span.is_multiword:
        yield _DEFAULT_THRESHOLD if span.has_low_confidence else _STRICT_THRESHOLD


def _apply_replacements(replacements: list[_Replacement], words: list[Word], parts: list[WordParts]) -> list[Word]:
    """Apply the non-overlapping `replacements` in descending order of similarity."""
    words_by_index: dict[int, list[Word]] = {}
    for _, start, end, name in sorted(replacements, reverse=True):
        if words_by_index.keys().isdisjoint(range(start, end)):
            words_by_index |= {index: [] for index in range(start, end)}
            # Preserve the title case of a transcript word, even if it is lower-case in the dictionary.
            capitalised_forms = {part.word.lower(): part.word for part in parts[start:end] if part.word.istitle()}
            name = " ".join(capitalised_forms.get(word, word) for word in name.split())
            texts = (parts[start].prefix + name + parts[end - 1].suffix).split()
            words_by_index[start] = [Word(text, words[start].start, words[end - 1].end) for text in texts]
    return [new_word for index, word in enumerate(words) for new_word in words_by_index.get(index, [word])]


def _is_greek_or_cyrillic(text: str) -> bool:
    return bool(re.search("[\u0370-\u04ff]", text))
