"""Detect the words of a transcript that do not transcribe speech.

For applause, an unsupported language or a distant speaker, a recogniser outputs word fragments, its hot words, a
repeated phrase or subtitle credits from its training data. Names in this output are false positives.
"""

import re
from collections.abc import Sequence
from itertools import chain, pairwise

from ner.languages import ENGLISH
from ner.records import Word
from ner.tagger.restoration import get_restorer
from ner.transcripts.turn_segmentation import WordRun, is_unformatted

_WORD_PATTERN = re.compile(r"[^\W_]+(?:['’-][^\W_]+)*")
_CREDIT_PATTERN = re.compile(
    r"amara\.org|untertitel(?:ung)? (?:im auftrag )?des zdf|sous-titrage (?:st'? ?501|société radio-canada)"
    r"|sottotitoli (?:e revisione )?a cura di qtss|transcri\w+ by (?:castingwords|eso\b|https://otter)",
    re.IGNORECASE,
)
_MAX_CREDIT_WORDS = 14
# Repetition loops in any language: window size, maximum of distinct words, and maximum word length if limited.
_LOOP_RULES = ((6, 2, None), (9, 3, None), (18, 6, None), (6, 3, 3))
# Noise scores of a bigram. A span is noise if the sum of its scores exceeds the cost of its two state transitions.
_KNOWN_BIGRAM_SCORE, _KNOWN_WORDS_SCORE, _UNKNOWN_WORD_SCORE, _FRAGMENT_SCORE = -0.7, 0.0, 0.7, 2.0
# With a lower cost, a few misrecognised words cause their whole clause to be removed.
_REMOVAL_TRANSITION_COST = 8.0
# A comparison removes nothing, so short sequences of fragments count too.
_COMPARISON_TRANSITION_COST = 2.0


def flag_noise_words(run: WordRun) -> list[bool]:
    """Return a flag per word of `run` that is true in subtitle credits, repetition loops and improbable bigrams."""
    credit_flags: list[bool] = []
    for words in run.segments:
        is_credit = len(words) <= _MAX_CREDIT_WORDS and _CREDIT_PATTERN.search(" ".join(word.text for word in words))
        credit_flags += [bool(is_credit)] * len(words)
    flags = _flag_improbable_words(list(chain.from_iterable(run.segments)), run.language, _REMOVAL_TRANSITION_COST)
    return list(map(any, zip(credit_flags, flags, strict=True)))


def compute_noise_ratio(words: Sequence[Word], language: str) -> float:
    """Return the fraction of `words` that are noise, for comparing versions of a transcript in `language`."""
    return sum(_flag_improbable_words(words, language, _COMPARISON_TRANSITION_COST)) / (len(words) or 1)


def _flag_improbable_words(words: Sequence[Word], language: str, transition_cost: float) -> list[bool]:
    """Return a noise flag per word: for repetition loops, and in unformatted English also for improbable bigrams."""
    texts = [match[0].lower() if (match := _WORD_PATTERN.search(word.text)) else word.text for word in words]
    flags = [False] * len(texts)
    if language == "en" and is_unformatted(words):
        flags = _decode_noise_states(texts, transition_cost)
    for window_size, max_distinct_words, max_word_length in _LOOP_RULES:
        for start in range(len(texts) - window_size + 1):
            window = texts[start : start + window_size]
            if len(set(window)) > max_distinct_words or not all(map(str.isalpha, window)):
                continue
            if max_word_length is None or max(map(len, window)) <= max_word_length:
                # Unrepeated words at either end of the window are not part of the loop.
                repeated = [index for index, word in enumerate(window, start) if window.count(word) > 1]
                flags[repeated[0] : repeated[-1] + 1] = [True] * (repeated[-1] + 1 - repeated[0])
    return flags


def _decode_noise_states(words: list[str], transition_cost: float) -> list[bool]:
    """Return the Viterbi path over the two states speech (False) and noise (True)."""
    bigram_scores = [_score_bigram(left, right) for left, right in pairwise(words)] or [0.0]
    padded_scores = [bigram_scores[0], *bigram_scores, bigram_scores[-1]]
    word_scores = [(left + right) / 2 for left, right in pairwise(padded_scores)][: len(words)]
    speech, noise, backpointers = 0.0, -transition_cost / 2, []
    for score in word_scores:
        backpointers.append((noise - transition_cost > speech, noise > speech - transition_cost))
        speech, noise = max(speech, noise - transition_cost), max(noise, speech - transition_cost) + score
    states = [noise - transition_cost / 2 > speech]
    for previous_states in backpointers[:0:-1]:
        states.append(previous_states[states[-1]])
    return states[::-1]


def _score_bigram(left: str, right: str) -> float:
    lexicon = get_restorer().lexicon
    is_fragment = [
        len(word) <= 2 and word.isalpha() and word not in ENGLISH.words.stop and word not in ENGLISH.words.titles
        for word in (left, right)
    ]
    if f"{left} {right}" in lexicon.bigram_counts and not all(is_fragment):
        return _KNOWN_BIGRAM_SCORE
    if any(is_fragment):
        return _FRAGMENT_SCORE
    return _KNOWN_WORDS_SCORE if left in lexicon.word_counts and right in lexicon.word_counts else _UNKNOWN_WORD_SCORE
