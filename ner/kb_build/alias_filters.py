"""Reject the learned aliases that are artefacts of word alignment.

Where English has an adjective, a translation often has a genitive and its neighbours. These co-occur with the English
word as reliably as a true translation does, so Polish "Rosji na Ukrainę" is a candidate for "Russian".
"""

from functools import cache

from ner import kb
from ner.dictionary.derivation import DerivationMatcher
from ner.kb.aliases import iterate_curated_core_aliases
from ner.kb_build.alias_files import AliasMap
from ner.kb_build.official_names import read_cldr_names
from ner.languages import Language
from ner.text.inflection import stem_word
from ner.text.tokens import split_words

_get_matcher = cache(DerivationMatcher)


def drop_misaligned_aliases(aliases: AliasMap, language: Language) -> AliasMap:
    """Return the `aliases` of `language` that are neither misaligned nor curated aliases of another entity."""
    curated_ids = dict(iterate_curated_core_aliases(language))
    return {
        alias: entity_id
        for alias, entity_id in aliases.items()
        if curated_ids.get(alias, entity_id) == entity_id and not is_misaligned_alias(alias, entity_id, language)
    }


def is_misaligned_alias(alias: str, entity_id: str, language: Language) -> bool:
    """Return whether `alias` has words that are not part of the name of `entity_id`, or is only an adjective."""
    record, words = kb.load_entities().get(entity_id), split_words(alias)
    official_stems = _index_official_stems(language).get(entity_id, set())
    if not record:
        return False
    if _is_shared_fragment(alias, entity_id, language):
        return True
    if all(stem_word(word, language) in official_stems for word in words):
        return False
    if entity_id.startswith("nationality:"):
        return " " in alias and str(record.entity.name).isalpha()
    if " " not in alias:
        # An inflected name of a place may look like its people, but the stem of the people is longer.
        is_longer = len(stem_word(alias, language)) > max(map(len, official_stems), default=len(alias)) + 1
        if record.types[0] == "ORG":
            return _get_matcher(language).is_demonym(alias.lower())
        return is_longer and entity_id.startswith("region:") and _get_matcher(language).is_demonym(alias)
    if entity_id.startswith("country:") and not language.words.conjunctions.isdisjoint(words):
        return " and " not in str(record.entity.name)
    return words[-1] in language.words.dangling | language.words.stop


def _is_shared_fragment(alias: str, entity_id: str, language: Language) -> bool:
    """Return whether `alias` is one word of the names of several countries, such as "United" or "States"."""
    stem, stems_by_id = stem_word(alias, language), _index_official_stems(language)
    ids = {id_ for id_, stems in stems_by_id.items() if stem in stems and len(stems) > 1 and id_.startswith("country:")}
    return len(ids) > 1 and entity_id in ids and entity_id not in kb.load_facts().ambiguous_name_by_id


@cache
def _index_official_stems(language: Language) -> dict[str, set[str]]:
    stems_by_id: dict[str, set[str]] = {}
    for name, entity_id in read_cldr_names(language).items():
        stems_by_id.setdefault(entity_id, set()).update(stem_word(word, language) for word in split_words(name))
    return stems_by_id
