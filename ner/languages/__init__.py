"""The grammar of each language: word lists and patterns, loaded into a frozen `Language`."""

from ner.languages.language import ENGLISH, OFFICIAL_LANGUAGES, Language, load_languages, load_word_factors

__all__ = ["ENGLISH", "OFFICIAL_LANGUAGES", "Language", "load_languages", "load_word_factors"]
