"""Learn each language's registry aliases. They are linked only in spans from the tagger, so need no parallel text."""

import logging
from collections import Counter, defaultdict
from pathlib import Path

import ner
from ner.dictionary.bundled import build_registry_entry, load_core_entries
from ner.dictionary.entries import Entry
from ner.kb import iterate_curated_aliases
from ner.kb_build.alias_files import AliasMap, write_learned_aliases
from ner.kb_build.alias_filters import drop_misaligned_aliases
from ner.kb_build.alias_mining import EnglishNameIndex, MentionCounts
from ner.kb_build.gazetteer import write_gazetteer
from ner.kb_build.official_names import read_authority_names
from ner.kb_build.phrase_embeddings import PhraseEmbedder
from ner.languages.language import ENGLISH, OFFICIAL_LANGUAGES, Language, read_toml
from ner.text.inflection import generate_base_forms
from ner.text.normalization import normalize_name

log = logging.getLogger(__name__)

# Every sixteenth sitting is held out for evaluation.
HELD_OUT_DATES_SQL = (
    "SELECT date FROM counted_speeches GROUP BY date QUALIFY row_number() OVER (ORDER BY date) % 16 = 10"
)
_MENTION_COUNT_QUERY = f"""
    SELECT language, m.text, type, count(*) AS mention_count FROM mentions m JOIN speeches USING (speech_id)
    WHERE found_by = 'tagger' AND type <> 'PER' AND m.text <> upper(m.text) AND m.date NOT IN ({HELD_OUT_DATES_SQL})
    GROUP BY ALL ORDER BY mention_count DESC, m.text, type
"""
_WORD_COUNT_QUERY = r"""
    SELECT word, count(*) FROM (SELECT unnest(regexp_extract_all(text, '\pL+')) AS word FROM speeches) GROUP BY word
"""
# These have the same name in every language, or are linked by other rules.
_UNTRANSLATED_SUBTYPES = ("company", "product", "public figure", "US state", "language")


def build_registry_aliases(warehouse: Path, authority_directory: Path, embedder: PhraseEmbedder) -> None:
    """Rewrite the registry aliases and the gazetteer from `warehouse` and the tables in `authority_directory`."""
    counts_by_language = defaultdict[str, MentionCounts](MentionCounts)
    for code, text, type_, count in ner.sql(_MENTION_COUNT_QUERY, warehouse).itertuples(index=False):
        counts_by_language[code][normalize_name(text, Language.from_code(code)), type_] += count
    english_index = EnglishNameIndex(_list_english_entries(), counts_by_language[ENGLISH.code], embedder)
    for code in sorted(set(OFFICIAL_LANGUAGES) - {ENGLISH.code}):
        aliases = learn_aliases(Language.from_code(code), counts_by_language[code], english_index, authority_directory)
        write_learned_aliases(code, registry=drop_misaligned_aliases(aliases, Language.from_code(code)))
        embedder.save_cache()
        log.info("%s: %d registry aliases.", code, len(aliases))
    word_counts = Counter[str](dict(ner.sql(_WORD_COUNT_QUERY, warehouse).itertuples(index=False)))
    log.info("The gazetteer has %d locations.", write_gazetteer(word_counts))


def learn_aliases(
    language: Language, mention_counts: MentionCounts, english_index: EnglishNameIndex, authority_directory: Path
) -> AliasMap:
    """Return new aliases in `language`: official names, and the names in `mention_counts` that match an English one."""
    existing_aliases = {entry.name: entry.entity_id or "" for entry in _list_entries(language)}
    official_names = read_authority_names(authority_directory, _list_english_entries(), language)
    candidates = english_index.match_translations(mention_counts, official_names | existing_aliases) | official_names
    rejections = read_toml(Path(__file__).with_name("rejected.toml"))
    blocklist = {*rejections["entities"], *rejections["forms"].get(language.code, ())}
    return {
        alias: entity_id
        for alias, entity_id in candidates.items()
        if alias not in existing_aliases and blocklist.isdisjoint((alias, entity_id))
        # "Armeniens" is as similar to "Armenian" as to "Armenia".
        if not (entity_id.startswith("nationality:") and _is_inflected_location(alias, existing_aliases, language))
    }


def _is_inflected_location(text: str, aliases: AliasMap, language: Language) -> bool:
    base_forms = generate_base_forms(text, language)
    return any(aliases.get(form, "").startswith(("country:", "region:")) for form in base_forms)


def _list_english_entries() -> list[Entry]:
    """Return the English entries, with `entity_id` None for untranslated entities, which are only distractors."""
    entries = _list_entries(ENGLISH)
    return [entry._replace(entity_id=None) if entry.subtype in _UNTRANSLATED_SUBTYPES else entry for entry in entries]


def _list_entries(language: Language) -> list[Entry]:
    """Return the curated registry entries and the core entries of `language`, in increasing precedence."""
    searched, linked = load_core_entries(language)
    return [*(build_registry_entry(*alias) for alias in iterate_curated_aliases(language)), *linked, *searched]
