"""Deterministic language detection, and parsing of language names."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import babel
import langdetect

from ner.errors import PlenaryError
from ner.io.index_cache import cache_as_json
from ner.languages import OFFICIAL_LANGUAGES, load_languages

UNDETERMINED = "und"

# In short texts, CLD2 misclassifies languages within each of these groups.
_CONFUSABLE_GROUPS = [
    codes.split()
    for codes in ("hr bs sr", "da no nn", "sv no nn", "cs sk", "es gl", "pt gl", "nl af fy", "bg mk sr", "ga gd")
]
_SHORT_TEXT_LENGTH, _SENTENCE_LENGTH, _PHRASE_LENGTH = 250, 100, 20
_PROFILES_DIRECTORY = Path(langdetect.detector_factory.PROFILES_DIRECTORY)
_MIN_STOP_WORD_RATIO = 0.2
_TRIAL_COUNT = 3
# langdetect has no profile for Irish or Maltese, and would always misclassify them.
_PROFILED_CODES = [code for code in OFFICIAL_LANGUAGES if code not in ("ga", "mt")]
_SOUTH_SLAVIC_CODES = ("bs", "mk", "sr")
_SERBIAN_OR_MACEDONIAN_PATTERN = re.compile("[ђјљњћџѓќѕ]")
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_LATIN_PATTERN, _CYRILLIC_PATTERN = re.compile("[a-zA-Z]"), re.compile("[а-я]")
_ISO_CODE_BY_LIBRARY_CODE = {"iw": "he", "jw": "jv", "un": "", "zxx": ""}
_CLD2_INVALID_PATTERN = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe-\U0010ffff]")
_SAMPLE_COUNT, _SAMPLE_LENGTH = 5, 80
# A longer text is classified by its samples, if this percentage of them is in one of these languages.
_MAX_UNSAMPLED_LENGTH, _MIN_SAMPLE_PERCENTAGE = 800, 98
_DISTINCTIVE_CODES = frozenset(OFFICIAL_LANGUAGES).difference(*_CONFUSABLE_GROUPS)
_MIN_RELIABLE_PROBABILITY = 0.3


def detect_language(text: str, hints: Sequence[str] = ()) -> str:
    """Return the ISO 639 code of `text`. `hints`, the codes that its source declares, resolve ambiguous cases."""
    if not _WORD_PATTERN.search(text):
        return UNDETERMINED
    code, is_short = _run_primary_detector(text), len(text) < _SHORT_TEXT_LENGTH
    # CLD2 defaults to English for some short texts, and reports that result as reliable.
    if code == "en" and is_short:
        code = _run_fallback_detector(text, ["en", *_find_alternatives_to_english(text)])
    if code in hints:
        return code
    confusable_codes = [member for group in _CONFUSABLE_GROUPS if code in group for member in group]
    matching_hint = next(filter(confusable_codes.__contains__, hints), None)
    if matching_hint and (is_short or code not in OFFICIAL_LANGUAGES):
        return matching_hint
    if code in OFFICIAL_LANGUAGES or code in _SOUTH_SLAVIC_CODES:
        return _correct_south_slavic_code(code, text)
    if is_short and confusable_codes:
        return _run_fallback_detector(text, list(filter(OFFICIAL_LANGUAGES.__contains__, confusable_codes)))
    return _resolve_unofficial_code(code, text, hints)


def detect_paragraph_language(paragraph: str, main_language: str) -> str | None:
    """Return the official language of `paragraph` if it clearly differs from `main_language`, and otherwise None."""
    start = max(len(paragraph) - _SENTENCE_LENGTH, 0) // 2
    # This test classifies most paragraphs in a fraction of a detector's time.
    if not _get_unique_stop_words(main_language).isdisjoint(paragraph[start : start + _SENTENCE_LENGTH].split()):
        return None
    code = _correct_south_slavic_code(_run_primary_detector(paragraph), paragraph)
    if code == main_language or code not in OFFICIAL_LANGUAGES:
        return None
    words = _WORD_PATTERN.findall(paragraph.lower())
    main_count = _count_stop_words(words, main_language)
    return code if _count_stop_words(words, code) > main_count else None


def parse_language_code(name_or_code: str) -> str:
    """Return the ISO 639 code for `name_or_code`, such as "de", "DE", "de-AT", "deu" or "German"."""
    normalized_name = name_or_code.strip().lower()
    code = re.split("[-_]", normalized_name)[0]
    if code in OFFICIAL_LANGUAGES:
        return code
    names_by_code = babel.Locale("en").languages
    if len(code) != 2 or code not in names_by_code:
        codes_by_name = {name.lower(): language_code for language_code, name in names_by_code.items()}
        code = codes_by_name.get(normalized_name) or str(babel.core.get_global("language_aliases").get(code, code))
    if code not in names_by_code:
        raise PlenaryError(f"{name_or_code!r} is not a language. Specify an ISO 639 code, such as de.")
    return code


def _run_primary_detector(text: str, *, is_best_effort: bool = False) -> str:
    """Run the default detector on `text`. It is 40 times faster than langdetect, which is only the fallback."""
    code, is_reliable = run_detector(text, is_best_effort=is_best_effort)
    return code if code and (is_reliable or is_best_effort) else UNDETERMINED


def _resolve_unofficial_code(code: str, text: str, hints: Sequence[str]) -> str:
    """Return `code`, which is unofficial or `UNDETERMINED`, if it is plausible for `text`, or else detect again."""
    is_short, is_latin = len(text) < _SHORT_TEXT_LENGTH, _LATIN_PATTERN.search(text)
    # CLD2 supports 160 languages, and can report Corsican or Guarani as reliable after a few words.
    min_length = _PHRASE_LENGTH if (_PROFILES_DIRECTORY / code).exists() else _SENTENCE_LENGTH
    if code != UNDETERMINED and (len(text) >= min_length or not is_latin):
        return code
    if is_short and hints:
        return _run_fallback_detector(text, hints)
    code = _run_primary_detector(text, is_best_effort=True)
    # Without `is_best_effort`, CLD2 returns no result for a long repetitive text.
    if (not is_short and code != UNDETERMINED) or not is_latin or _has_stop_word_support(code, text):
        return _correct_south_slavic_code(code, text)
    return _run_fallback_detector(text, _PROFILED_CODES)


def _correct_south_slavic_code(code: str, text: str) -> str:
    """Fix `code`: CLD2 labels a third of Croatian texts of any length as Bosnian, and short Bulgarian as Serbian."""
    if code not in _SOUTH_SLAVIC_CODES:
        return code
    if code != "bs" and (len(text) >= _SHORT_TEXT_LENGTH or _SERBIAN_OR_MACEDONIAN_PATTERN.search(text)):
        return code
    return "bg" if _CYRILLIC_PATTERN.search(text) else "hr"


def _has_stop_word_support(code: str, text: str) -> bool:
    words, stop_words = _WORD_PATTERN.findall(text.lower()), _get_unique_stop_words(code)
    return sum(word in stop_words for word in words) >= _MIN_STOP_WORD_RATIO * len(words)


def _find_alternatives_to_english(text: str) -> list[str]:
    """Return the codes of the languages that have more stop words in `text` than English has."""
    words = _WORD_PATTERN.findall(text.lower())
    english_count = _count_stop_words(words, "en")
    if english_count >= _MIN_STOP_WORD_RATIO * len(words) and text.isascii():
        return []
    # A single stop word may be part of a name.
    threshold = max(english_count, 1)
    codes = (code for code in _load_stop_words() if _count_stop_words(words, code) > threshold)
    return [code for code in codes if code in _PROFILED_CODES]


def _count_stop_words(words: list[str], code: str) -> int:
    return sum(map(_load_stop_words().get(code, frozenset()).__contains__, words))


@cache
def _get_unique_stop_words(code: str) -> frozenset[str]:
    """Return the stop words that only the language `code` has."""
    foreign_stop_words = (words for other_code, words in _load_stop_words().items() if other_code != code)
    return _load_stop_words().get(code, frozenset()).difference(*foreign_stop_words)


@cache
def _load_stop_words() -> dict[str, frozenset[str]]:
    return {code: frozenset(words) for code, words in _list_stop_words().items()}


@cache_as_json
def _list_stop_words() -> dict[str, list[str]]:
    """Return the stop words by language code. The cache saves parsing the grammars of all languages."""
    return {language.code: sorted(language.words.stop) for language in load_languages()}


def _run_fallback_detector(text: str, candidates: Sequence[str]) -> str:
    """Return the most probable of the language codes `candidates` for `text`."""
    if len(set(candidates)) == 1:
        return candidates[0]
    if unprofiled_codes := [code for code in candidates if code not in _PROFILED_CODES]:
        code = _run_primary_detector(text, is_best_effort=True)
        return code if code in candidates and _has_stop_word_support(code, text) else unprofiled_codes[0]
    detector = _load_detector_factory().create()
    detector.n_trial = _TRIAL_COUNT
    detector.set_prior_map(dict.fromkeys(candidates, 1.0))
    # langdetect ignores uppercase words.
    detector.append(text.lower())
    with suppress(langdetect.LangDetectException):
        if (code := detector.detect()) in candidates:
            return str(code)
    return "en" if "en" in candidates else candidates[0]


@cache
def _load_detector_factory() -> langdetect.DetectorFactory:
    factory = langdetect.DetectorFactory()
    factory.load_json_profile([(_PROFILES_DIRECTORY / code).read_text(encoding="utf-8") for code in _PROFILED_CODES])
    factory.set_seed(0)
    return factory


def detect_with_cld2(text: str, *, is_best_effort: bool) -> tuple[str, bool]:
    """Return the ISO 639 code of `text` or "", and whether it is reliable. `is_best_effort` allows very short input."""
    if len(text) > _MAX_UNSAMPLED_LENGTH:
        code, is_reliable, percentage = _run_cld2(_sample_text(text), is_best_effort=False)
        if is_reliable and percentage >= _MIN_SAMPLE_PERCENTAGE and code in _DISTINCTIVE_CODES:
            return code, True
    return _run_cld2(text, is_best_effort=is_best_effort)[:2]


def _run_cld2(text: str, *, is_best_effort: bool) -> tuple[str, bool, int]:
    """Return the result of `detect_with_cld2` for all of `text`, and the percentage of it in that language."""
    import pycld2

    try:
        is_reliable, _, results = pycld2.detect(text, isPlainText=True, bestEffort=is_best_effort)
    except pycld2.error, ValueError:
        valid_text = _CLD2_INVALID_PATTERN.sub(" ", text)
        is_reliable, _, results = pycld2.detect(valid_text, isPlainText=True, bestEffort=is_best_effort)
    _, code, percentage, _ = results[0]
    return _ISO_CODE_BY_LIBRARY_CODE.get(code, code.partition("-")[0]), is_reliable, percentage


def _sample_text(text: str) -> str:
    """Return `_SAMPLE_COUNT` evenly spaced excerpts of `text`, or all of a short one."""
    if (step := len(text) // _SAMPLE_COUNT) <= _SAMPLE_LENGTH:
        return text
    offsets = range((step - _SAMPLE_LENGTH) // 2, step * _SAMPLE_COUNT, step)
    return " ".join(text[offset : offset + _SAMPLE_LENGTH] for offset in offsets)


def detect_with_langid(text: str, *, is_best_effort: bool) -> tuple[str, bool]:
    """Like `detect_with_cld2`. langid always returns a code, so `is_best_effort` has no effect."""
    # langid scans text in Python, so its input is always limited to the samples.
    code, probability = _load_langid().classify(_sample_text(text))
    return _ISO_CODE_BY_LIBRARY_CODE.get(code, code), probability > _MIN_RELIABLE_PROBABILITY


@cache
def _load_langid() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


# CLD2 is faster, but has no wheel for Linux on Arm.
run_detector = detect_with_cld2 if find_spec("pycld2") else detect_with_langid
