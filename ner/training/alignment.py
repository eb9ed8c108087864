"""Projection of entity spans from an English sentence onto its translation, using word alignment."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import babel
import numpy as np

from ner.records import Span
from ner.text.tokens import find_token_bounds

# Above this layer, the vectors of a multilingual BERT encode more of the sentence and less of the word.
ALIGNMENT_LAYER = 8
# A case suffix after punctuation, as in "EU:n", "EU-ban" and "UE-ul", is part of the word.
_CASE_SUFFIX_PATTERN = re.compile(r"[-:'’]([^\W\d_]{1,3})(?![\w'’-])")
# Words up to this length are mostly articles and prepositions, whose alignment is unreliable.
_MAX_FUNCTION_WORD_LENGTH = 3
_MAX_CASE_SUFFIX_LENGTH = 2
# Breaks ties between two occurrences of a word in favour of the closer relative position.
_POSITION_PENALTY = 0.05
# Like a country, the EU has adjectival forms: "comunitario" and "uniós".
_EU_NAMES = frozenset(["Community", "EU", "European Union", "Union"])


class EmbeddedSentence(NamedTuple):
    text: str
    # One unit vector per token.
    vectors: np.ndarray


def project_spans(
    source_spans: Sequence[Span], english: EmbeddedSentence, translation: EmbeddedSentence, language: str
) -> list[Span] | None:
    """Project `source_spans` from `english` onto `translation`, which is in `language`.

    Return None if any span has no unambiguous projection, because the sentence would contain a false negative.
    """
    source_bounds, bounds = find_token_bounds(english.text), find_token_bounds(translation.text)
    source_words = [english.text[start:end] for start, end in source_bounds]
    words = [translation.text[start:end] for start, end in bounds]
    distance = np.abs(np.linspace(0, 1, len(source_words))[:, None] - np.linspace(0, 1, len(words)))
    similarity = english.vectors.astype(np.float32) @ translation.vectors.T - _POSITION_PENALTY * distance
    forward, backward = similarity.argmax(axis=1), similarity.argmax(axis=0)
    is_mutual = forward[backward] == np.arange(len(words))
    is_word = np.array([word[0].isalnum() for word in words])
    is_capitalised = np.array([not word.islower() for word in words]) & is_word
    # A sentence-initial function word, such as "La" in "La Bolivie", is capitalised only by position.
    is_capitalised[is_word.argmax()] &= len(words[is_word.argmax()]) > _MAX_FUNCTION_WORD_LENGTH
    is_content_word = np.array([len(word) > _MAX_FUNCTION_WORD_LENGTH for word in source_words])
    # Punctuation and function words such as "of" do not indicate the position of a name.
    is_informative = np.array([word[0].isalnum() and not _is_function_word(word) for word in source_words])

    spans = []
    for source_span in source_spans:
        is_in_span = np.array([source_span.start <= start < source_span.end for start, _ in source_bounds])
        is_keyword = is_in_span & is_informative
        anchors = np.flatnonzero(is_mutual & is_keyword[backward] & is_word)
        if not len(anchors):
            return None
        is_linked = is_in_span[backward] | (np.isin(np.arange(len(words)), forward[is_keyword]) & ~is_mutual)
        first_index = _extend_boundary(int(anchors[0]), -1, is_linked & is_capitalised, words)
        last_index = _extend_boundary(int(anchors[-1]), 1, is_linked & is_capitalised, words)
        is_aligned_outside = is_mutual & (is_content_word & ~is_in_span)[backward]
        if is_aligned_outside[first_index : last_index + 1].any() or last_index - first_index > 2 * is_in_span.sum():
            return None
        start, end = bounds[first_index][0], _skip_case_suffix(translation.text, bounds[last_index][1])
        spans.append(Span(start, end, _infer_type(translation.text[start:end], source_span, english.text, language)))
    spans.sort()
    return None if any(right.start < left.end for left, right in pairwise(spans)) else spans


def _extend_boundary(index: int, step: int, is_name_part: np.ndarray, words: Sequence[str]) -> int:
    """Advance `index` by `step` while `is_name_part` holds, since one word can align to several: UK to Royaume-Uni."""
    while True:
        candidate = index + step
        if 0 <= candidate < len(words) and (words[candidate] == "-" or _is_function_word(words[candidate])):
            candidate += step
        if not (0 <= candidate < len(words) and is_name_part[candidate]):
            return index
        index = candidate


def _is_function_word(word: str) -> bool:
    return word.islower() and len(word) <= _MAX_FUNCTION_WORD_LENGTH


def _skip_case_suffix(text: str, offset: int) -> int:
    suffix = _CASE_SUFFIX_PATTERN.match(text, offset)
    return suffix.end() if suffix and suffix[1].islower() else offset


def _infer_type(name: str, source_span: Span, source_text: str, language: str) -> str:
    """Return the type of the projected `name`, which differs from that of `source_span` if its part of speech does."""
    # Noun to adjective: "US troops" becomes "troupes américaines".
    has_adjective = source_span.type == "LOC" or source_text[source_span.start : source_span.end] in _EU_NAMES
    if has_adjective and name.islower() and " " not in name:
        return "MISC"
    # Adjective to noun: "Finnish law" becomes "Suomen laki" (Finland's law).
    stems = {name[: len(name) - length] for length in range(_MAX_CASE_SUFFIX_LENGTH + 1)}
    return "LOC" if source_span.type == "MISC" and stems & _load_territory_stems(language) else source_span.type


@cache
def _load_territory_stems(language: str) -> frozenset[str]:
    territories = babel.Locale(language).territories if babel.localedata.exists(language) else {}
    names = (name for code, name in territories.items() if code not in ("EU", "EZ", "UN"))
    return frozenset(stem for name in names if len(name) > _MAX_FUNCTION_WORD_LENGTH + 1 for stem in (name, name[:-1]))
