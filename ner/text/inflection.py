"""Stems and phonetic keys that match the forms of a name: "Rosja" and "Rosji", or "Weber", "Webera" and "Вебер"."""

import re
import unicodedata
from functools import cache, lru_cache

from anyascii import anyascii

from ner.languages import Language, load_languages
from ner.languages.language import join_patterns
from ner.text.normalization import canonicalize_spelling, strip_accents

MIN_STEM_LENGTH = 3
_CACHE_SIZE = 200_000
# The graphemes that transliteration and the Baltic languages produce. Earlier keys take precedence.
_PHONEME_BY_GRAPHEME = {
    "mp": "b", "nt": "d", "gk": "g", "ph": "f", "th": "t", "sch": "s", "kh": "h", "ch": "h", "sh": "s", "zh": "z",
    "sz": "s", "cz": "h", "ts": "k", "ou": "u", "ck": "k", "x": "ks",
}  # fmt: skip
_GRAPHEME_PATTERN = re.compile("|".join(_PHONEME_BY_GRAPHEME))
_PHONEME_BY_LETTER = bytes.maketrans(b"cqwyj", b"kkvii")
_NON_LETTER_PATTERN = re.compile("[^a-z]")
_PHONEME_BY_GREEK_DIGRAPH = {"μπ": "b", "ντ": "d", "ου": "u", "ού": "u"}
_GREEK_DIGRAPH_PATTERN = re.compile("|".join(_PHONEME_BY_GREEK_DIGRAPH))
_FLEETING_VOWEL_PATTERN = re.compile("(?<=..[^aeiou])e(?=[klnr]$)")
_REPEATED_LETTER_PATTERN = re.compile(r"(.)(?=\1)")


def stem_lines(lines: str, language: Language) -> str:
    """Strip accents and, repeatedly, the endings of `language` from `lines`, which has one word per line.

    Letter case is preserved. One call handles a whole vocabulary, since a Python loop would cost more than matching.
    """
    unaccented_lines = strip_accents(_compile_mutation_pattern(language).sub("", lines)).replace("ß", "ss")
    reversed_stems = _compile_ending_pattern(language).sub("\n", "\n" + unaccented_lines[::-1])
    return reversed_stems[:0:-1]


@lru_cache(_CACHE_SIZE)
def stem_word(word: str, language: Language) -> str:
    """Return `word` without accents and without the endings of `language`."""
    return stem_lines(canonicalize_spelling(word), language)


@lru_cache(_CACHE_SIZE)
def generate_base_forms(word: str, language: Language) -> tuple[str, ...]:
    """Return the possible lemmas of `word` as an inflected name in `language`, the most probable first."""
    endings = language.words.name_endings
    stems = [word[:end] for end in range(len(word) - 1, MIN_STEM_LENGTH - 1, -1) if word[end:] in endings]
    # Finnish and Hungarian may insert a linking vowel between the name and its ending.
    stems += [stem[:-1] for stem in stems if len(stem) > MIN_STEM_LENGTH and stem[-1] in endings]
    return tuple(stem + ending for ending in ("", *sorted(language.words.base_endings)) for stem in stems)


@lru_cache(_CACHE_SIZE)
def compute_phonetic_key(word: str) -> str:
    """Return an approximate pronunciation of `word` in ASCII letters, which is independent of its script."""
    key = anyascii(_GREEK_DIGRAPH_PATTERN.sub(lambda match: _PHONEME_BY_GREEK_DIGRAPH[match[0]], word.lower()))
    key = _GRAPHEME_PATTERN.sub(lambda match: _PHONEME_BY_GRAPHEME[match[0]], _NON_LETTER_PATTERN.sub("", key.lower()))
    return _REPEATED_LETTER_PATTERN.sub("", key.encode().translate(_PHONEME_BY_LETTER).decode())


def detect_script(name: str) -> str:
    """Return the Unicode script of the first letter of `name`, such as LATIN, GREEK or CYRILLIC."""
    return unicodedata.name(next(filter(str.isalpha, name), "a"), "").partition(" ")[0]


def is_same_name(word: str, other_word: str, language: Language) -> bool:
    """Return whether `word` and `other_word` differ only in script and in the endings of `language`."""
    return not compute_phonetic_stems(word, language).isdisjoint(compute_phonetic_stems(other_word, language))


@lru_cache(_CACHE_SIZE)
def compute_phonetic_stems(word: str, language: Language) -> frozenset[str]:
    """Return the phonetic key of `word`, and its variants without a name ending of `language`."""
    key, endings = compute_phonetic_key(word), _compute_phonetic_endings(language)
    stems = {key[:end] for end in range(MIN_STEM_LENGTH, len(key)) if key[end:] in endings}
    return frozenset({key or word, *stems, remove_fleeting_vowel(key) if language.has_fleeting_vowel else key} - {""})


@lru_cache(_CACHE_SIZE)
def compute_possible_stems(word: str) -> frozenset[str]:
    """Return the union of `compute_phonetic_stems` over all languages, which includes `word` if it has no letters."""
    key, endings = compute_phonetic_key(word), _compute_all_phonetic_endings()
    stems = {key[:end] for end in range(MIN_STEM_LENGTH, len(key)) if key[end:] in endings}
    return frozenset({key or word, remove_fleeting_vowel(key) or word, *stems})


def remove_fleeting_vowel(name: str) -> str:
    """Return `name` without the final-syllable "e" that Slavic inflection drops, as in "Havel" and "Havla"."""
    return _FLEETING_VOWEL_PATTERN.sub("", name)


@cache
def _compute_phonetic_endings(language: Language) -> frozenset[str]:
    endings = frozenset(map(compute_phonetic_key, language.words.name_endings))
    return endings | {vowel + ending for vowel in endings & set("aeiou") for ending in endings}


@cache
def _compute_all_phonetic_endings() -> frozenset[str]:
    return frozenset().union(*map(_compute_phonetic_endings, load_languages()))


@cache
def _compile_ending_pattern(language: Language) -> re.Pattern[str]:
    """Return a pattern for the endings of `language` at the start of a reversed line. Longer endings match first."""
    reversed_endings = {strip_accents(ending)[::-1] for ending in language.words.endings}
    alternation = join_patterns(sorted(reversed_endings, key=lambda ending: (-len(ending), ending)))
    return re.compile(rf"\n(?:{alternation}(?=.{{{MIN_STEM_LENGTH}}}))++")


@cache
def _compile_mutation_pattern(language: Language) -> re.Pattern[str]:
    return re.compile(language.context.mutation, re.MULTILINE)
