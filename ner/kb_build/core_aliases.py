"""Learn each language's core aliases and word factor from parallel text."""

import logging
from pathlib import Path

import ner
from ner.dictionary.bundled import load_core_dictionary, load_linking_dictionary
from ner.errors import PlenaryError
from ner.kb_build.alias_files import GENERATED_FILE_HEADER, write_learned_aliases
from ner.kb_build.alias_filters import drop_misaligned_aliases
from ner.kb_build.alias_mining import EnglishNameIndex, count_tagged_names
from ner.kb_build.alias_selection import AliasSelector
from ner.kb_build.corpora import Corpora
from ner.kb_build.phrase_embeddings import PhraseEmbedder
from ner.kb_build.translation_extraction import TranslationExtractor
from ner.languages.language import ENGLISH, OFFICIAL_LANGUAGES, WORD_FACTORS_FILE, Language, load_languages, read_toml
from ner.records import Mention
from ner.text.tokens import count_words

log = logging.getLogger(__name__)

# A sample of the English speeches suffices to estimate which names are frequent.
_ENGLISH_SAMPLE_STRIDE = 4
# Apart from titles, only these sources are parallel in all 24 languages.
_NEWS_SOURCES = ("ntrex", "flores")


def build_core_aliases(corpora_directory: Path, language_codes: list[str] | None, embedder: PhraseEmbedder) -> None:
    """Rewrite the core aliases and word factors of `language_codes` (default: all) from `corpora_directory`."""
    language_codes = language_codes or [code for code in OFFICIAL_LANGUAGES if code != "en"]
    for code in language_codes:
        if Language.from_code(code) not in load_languages():
            raise PlenaryError(f"--languages {code}: the grammar file ner/languages/{code}/language.toml is missing.")
    corpora, annotator, mentions_by_text = (
        Corpora(corpora_directory),
        ner.load(stance=False),
        dict[str, list[Mention]](),
    )
    english_counts = count_tagged_names(annotator, corpora.read_speeches("en")[::_ENGLISH_SAMPLE_STRIDE], ENGLISH)
    english_index = EnglishNameIndex((*load_linking_dictionary(), *load_core_dictionary()), english_counts, embedder)
    word_factors = read_toml(WORD_FACTORS_FILE)
    for code in language_codes:
        language, pairs = Language.from_code(code), corpora.read_segment_pairs(code)
        if not pairs:
            raise PlenaryError(f"{corpora_directory} has no parallel text for the language {code!r}.")
        untagged_texts = sorted({pair.english for pair in pairs} - mentions_by_text.keys())
        mentions_by_text |= zip(untagged_texts, annotator.tag(untagged_texts, "en"), strict=True)
        texts, mentions = [pair.translation for pair in pairs], [mentions_by_text[pair.english] for pair in pairs]
        translations = TranslationExtractor(texts, mentions, language).extract_translations(embedder)
        speeches = corpora.read_speeches(code)
        name_counts = count_tagged_names(annotator, (*texts, *speeches), language)
        selector = AliasSelector(texts, mentions, speeches, language)
        sections = selector.select_aliases(translations, english_index, name_counts)
        searched, linked = (drop_misaligned_aliases(aliases, language) for aliases in sections)
        word_factors[code] = _compute_word_factor(corpora, code)
        write_learned_aliases(code, searched=searched, linked=linked)
        log.info("%s: %d searched aliases and %d link-only aliases.", code, len(searched), len(linked))
    embedder.save_cache()
    lines = (f"{code} = {factor}\n" for code, factor in sorted(word_factors.items()))
    WORD_FACTORS_FILE.write_text(GENERATED_FILE_HEADER + "".join(lines), encoding="utf-8")


def _compute_word_factor(corpora: Corpora, language_code: str) -> float:
    pairs = corpora.read_speech_pairs(language_code) or corpora.read_news_pairs(language_code, _NEWS_SOURCES)
    english_count, translation_count = (sum(map(count_words, texts)) for texts in zip(*pairs, strict=True))
    return round(english_count / translation_count, 2)
