"""Normal forms and keys for comparing words and names."""

import re
import unicodedata
from functools import cache

from ner.languages import ENGLISH, Language

ACCENT_RANGE = "\u0300-\u036f"
_ACCENT_PATTERN = re.compile(f"[{ACCENT_RANGE}]")
_STROKE_REMOVAL_TABLE = str.maketrans("łøđħı", "lodhi")
_ASCII_BY_CHARACTER = dict.fromkeys("’‘`´ʼ", "'") | dict.fromkeys("‐‑–—", "-") | {"\u00ad": ""}
_ASCII_BY_CHARACTER |= {ligature: unicodedata.normalize("NFKC", ligature) for ligature in "ﬀﬁﬂﬃﬄﬅﬆĲĳ"}
_VARIANT_CHARACTER_PATTERN = re.compile(f"[{''.join(_ASCII_BY_CHARACTER)}]")
_GREEK_BY_LATIN = str.maketrans("ABEZHIKMNOPTYXov", "ΑΒΕΖΗΙΚΜΝΟΡΤΥΧον")
_CYRILLIC_BY_LATIN = str.maketrans("ABEKMHOPCTXaeopcyx", "АВЕКМНОРСТХаеорсух")
_LATIN_BY_HOMOGLYPH = {code: latin for table in (_GREEK_BY_LATIN, _CYRILLIC_BY_LATIN) for latin, code in table.items()}
_GREEK_OR_CYRILLIC_PATTERN = re.compile("[Ά-ӿ]")
_SCRIPT_CHANGE_PATTERN = re.compile("[Ά-ӿ](?:[A-Za-z]|(?<=[A-Za-z].))")
_MIXED_SCRIPT_WORD_PATTERN = re.compile(r"\b(?=\w*?(?:[A-Za-z][Ά-ӿ]|[Ά-ӿ][A-Za-z]))\w+")


def canonicalize_spelling(word: str) -> str:
    """Return `word` in Unicode NFC, with ASCII apostrophes and hyphens, in one script, and without ligatures."""
    if word.isascii() and "`" not in word:
        return word
    word = unicodedata.normalize("NFC", word)
    word = _VARIANT_CHARACTER_PATTERN.sub(lambda match: _ASCII_BY_CHARACTER[match[0]], word)
    if _SCRIPT_CHANGE_PATTERN.search(word):
        return _MIXED_SCRIPT_WORD_PATTERN.sub(_unify_script, word)
    return word


def latinize_homoglyphs(word: str) -> str:
    """Replace the Greek and Cyrillic letters of `word` that have the shape of a Latin letter."""
    return word.translate(_LATIN_BY_HOMOGLYPH)


def recase_uppercase_name(name: str) -> str:
    """Convert the uppercase words of `name` to title case: "Linda McAVAN" becomes "Linda McAvan"."""

    def recase_word(match: re.Match[str]) -> str:
        prefix, stem = match.groups()
        return prefix + stem.title() if stem.replace("ß", "").isupper() else match[0]

    return re.sub(r"(Ma?c|)([^\W\d_]{2,})", recase_word, name)


def strip_accents(word: str) -> str:
    """Return `word` in Unicode NFD, without combining accents."""
    return word if word.isascii() else _ACCENT_PATTERN.sub("", unicodedata.normalize("NFD", word))


def compute_folded_slug(name: str) -> str:
    """Return the slug of `name` without accents, which sources write inconsistently."""
    decomposed_name = unicodedata.normalize("NFKD", name.casefold().translate(_STROKE_REMOVAL_TABLE))
    return compute_slug(_ACCENT_PATTERN.sub("", decomposed_name))


def compute_slug(name: str) -> str:
    """Return the alphanumeric tokens of `name` in lower case, joined by hyphens."""
    return "-".join(re.findall(r"[^\W_]+", canonicalize_spelling(name).replace("'", "").lower()))


def compute_slug_with_symbols(name: str) -> str:
    """Return a slug of `name` that retains symbols and combining marks, so that "Canal+" differs from "Canal"."""
    normalized = canonicalize_spelling(name).replace("'", "").lower()
    return "-".join("".join(character if _is_slug_character(character) else " " for character in normalized).split())


def compute_lowercase_key(name: str) -> str:
    """Lowercase `name` without context-dependent mappings, so that Python, DuckDB and Spark compute the same key."""
    return name.replace("İ", "i").lower().replace("ς", "σ")


def list_family_name_candidates(name: str) -> list[str]:
    """Return the proper word suffixes of `name`: "Van Rompuy" and "Rompuy" for "Herman Van Rompuy"."""
    words = name.split()
    return [" ".join(words[start:]) for start in range(1, len(words))]


def normalize_name(name: str, language: Language = ENGLISH) -> str:
    """Return `name` with canonical spacing and punctuation, and without an article or possessive of `language`."""
    return _compile_affix_pattern(language).sub("", " ".join(canonicalize_spelling(name).split())) or name


def is_all_stop_words(words: list[str], language: Language = ENGLISH) -> bool:
    """Return whether `words` are stop words of `language`, like "Will" and "The Who" but not "US" and "WHO"."""
    words = [word for word in words if not word.isnumeric() and word[0].isalnum()]
    is_acronym = len(words) == 1 and len(words[0]) > 1 and words[0].isupper()
    return not is_acronym and all(word.lower() in language.words.stop for word in words)


def _unify_script(match: re.Match[str]) -> str:
    """Replace the homoglyphs of the matched word if that leaves a single script, as for "Tουρκία" with a Latin T."""
    word = match[0]
    table = _GREEK_BY_LATIN if max(word) < "Ѐ" else _CYRILLIC_BY_LATIN
    if not re.search("[A-Za-z]", native_word := word.translate(table)):
        return native_word
    latin_word = latinize_homoglyphs(word)
    return word if _GREEK_OR_CYRILLIC_PATTERN.search(latin_word) else latin_word


def _is_slug_character(character: str) -> bool:
    return character.isalnum() or character in "#*%@" or unicodedata.category(character)[0] in "SM"


@cache
def _compile_affix_pattern(language: Language) -> re.Pattern[str]:
    return re.compile(f"^{language.context.article}|{language.context.possessive}$")
