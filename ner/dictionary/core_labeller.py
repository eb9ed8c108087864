"""The labeller of the core dictionary, whose compiled matchers are kept in the index cache."""

from functools import cache

from ner.dictionary.bundled import load_core_dictionary, load_core_entries
from ner.dictionary.derivation import DerivationMatcher
from ner.dictionary.entries import Dictionary
from ner.dictionary.inflection_matchers import StemMatcher
from ner.dictionary.labelling import Labeller
from ner.dictionary.matcher import Matcher
from ner.io.index_cache import cache_as_bytes
from ner.languages import Language
from ner.text.normalization import latinize_homoglyphs


@cache
def load_core_labeller(language: Language) -> Labeller:
    """Return the labeller for the core aliases of `language`: exact forms, then derived words, then stems."""
    matchers = Matcher.from_bytes(_compile_exact_matcher(language), language), DerivationMatcher(language)
    if language.words.endings:
        return Labeller((*matchers, StemMatcher.from_bytes(_compile_stem_matcher(language), language)))
    return Labeller(matchers)


@cache_as_bytes
def _compile_stem_matcher(language: Language) -> bytes:
    return StemMatcher(load_core_dictionary(language), language).to_bytes()


@cache_as_bytes
def _compile_exact_matcher(language: Language) -> bytes:
    searched_entries, _ = load_core_entries(language)
    # In Greek and Bulgarian, an acronym is often typed in Latin letters of the same shape: "EE" for "ΕΕ".
    acronyms = (entry for entry in searched_entries if entry.name.isupper() and not entry.name.isascii())
    variants = (entry._replace(name=latinize_homoglyphs(entry.name)) for entry in acronyms)
    homoglyphs = [entry for entry in variants if entry.name.isascii()]
    return Matcher(Dictionary.from_entries((*searched_entries, *homoglyphs)), language).to_bytes()
