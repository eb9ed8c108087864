"""Collect one language's alias candidates, and classify them as searched, link-only or rejected."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from ner.dictionary.abbreviations import find_definitions
from ner.dictionary.bundled import load_core_dictionary, load_core_entities, load_linking_dictionary
from ner.dictionary.entries import Dictionary
from ner.dictionary.labelling import Labeller, count_matches, label_texts
from ner.kb import load_facts
from ner.kb_build.alias_files import AliasMap
from ner.kb_build.alias_mining import EnglishNameIndex, MentionCounts
from ner.kb_build.official_names import read_cldr_names
from ner.kb_build.translation_extraction import Translation
from ner.languages import Language
from ner.records import Mention
from ner.text.inflection import generate_base_forms, stem_word
from ner.text.normalization import strip_accents
from ner.text.tokens import split_words

_ADJECTIVE_PREFIXES = ("nationality:", "language:")
_ACRONYM_PREFIXES = ("institution:", "agency:", "organisation:", "fund:")
# Above this ratio of lower-case to capitalised occurrences, a word is a common word.
_MAX_LOWER_CASE_RATIO = 0.2
_MIN_INFLECTED_STEM_LENGTH, _MIN_UNCONFIRMED_STEM_LENGTH = 4, 6
_MIN_ACRONYM_COUNT = 3
_MAX_MINED_NAMES = 700
# Precision is the fraction of an alias's matches that are confirmed: the English segment mentions its entity.
_MIN_SEARCH_PRECISION, _MIN_LOWER_CASE_SEARCH_PRECISION, _MIN_LINK_PRECISION = 0.45, 0.6, 0.15


class AliasSelector:
    """`texts` are translated segments, `mentions` those of their English sides, and `speeches` monolingual text."""

    def __init__(
        self, texts: list[str], mentions: list[list[Mention]], speeches: list[str], language: Language
    ) -> None:
        self._texts, self._speeches, self._all_texts, self._language = texts, speeches, (*texts, *speeches), language
        self._english_ids = [{mention.entity_id for mention in segment_mentions} for segment_mentions in mentions]
        self._word_counts = Counter(word for text in self._all_texts for word in split_words(text))
        self._cldr_names = read_cldr_names(language)
        locations = {name: id_ for name, id_ in self._cldr_names.items() if not id_.startswith(_ADJECTIVE_PREFIXES)}
        inflections = self._find_inflections(locations)
        self._locations = locations | {form: id_ for form, id_ in inflections.items() if not self._is_common_word(form)}

    def select_aliases(
        self, translations: Iterable[Translation], english_index: EnglishNameIndex, name_counts: MentionCounts
    ) -> tuple[AliasMap, AliasMap]:
        """Return the searched and the link-only aliases among `translations` and the tagged names in `name_counts`."""
        aliases = self._find_loanwords() | self._cldr_names | _resolve_by_vote(translations) | self._locations
        mined_aliases = english_index.match_translations(name_counts, aliases, _MAX_MINED_NAMES)
        # A mined name that extends an alias of its entity may be a boundary error, so it is link-only.
        extensions = {name: id_ for name, id_ in mined_aliases.items() if _extends_alias(name, id_, aliases)}
        aliases = {name: id_ for name, id_ in mined_aliases.items() if name not in extensions} | aliases
        searched, linked = self._classify_aliases(self._find_defined_acronyms(aliases) | aliases)
        aliases = self._select_inflections(searched) | searched | linked
        searched, linked = self._classify_aliases(aliases | self._find_capitalised_adjectives(aliases))
        linked = extensions | self._find_undefined_acronyms(searched) | linked
        return searched, {form: entity_id for form, entity_id in linked.items() if form not in searched}

    def _classify_aliases(self, aliases: AliasMap) -> tuple[AliasMap, AliasMap]:
        match_counts, confirmed_counts = self._count_matches(aliases)
        searchable_ids = {entry.entity_id for entry in load_core_dictionary()}
        # Swedish writes "kommissionen". If an entity is mostly capitalised, a lower-case alias is its adjective.
        lower_case_margins = Counter[str]()
        for form, entity_id in aliases.items():
            lower_case_margins[entity_id] += confirmed_counts[form] if form.islower() else -confirmed_counts[form]
        lower_case_ids = (+lower_case_margins).keys() - load_facts().adjective_translated_ids
        searched, linked = {}, {}
        for form, entity_id in sorted(aliases.items()):
            counts = match_counts[form], confirmed_counts[form]
            is_searchable = self._is_searchable(form, entity_id, *counts, entity_id in lower_case_ids)
            if is_searchable and entity_id in searchable_ids:
                searched[form] = entity_id
            elif self._is_linkable(form, entity_id, _compute_precision(*counts)):
                linked[form] = entity_id
        return searched, linked

    def _is_searchable(
        self, form: str, entity_id: str, match_count: int, confirmed_count: int, is_lower_case_entity: bool
    ) -> bool:
        precision = _compute_precision(match_count, confirmed_count)
        is_precise = precision >= _MIN_SEARCH_PRECISION
        if form in self._locations:
            return not self._is_common_word(form) or (match_count > 2 and is_precise)
        if entity_id.startswith("language:"):
            # "Breton" and "Romani" denote people more often than languages.
            return is_precise and confirmed_count > 1
        if entity_id.startswith("nationality:"):
            # A short stem collides with common words: Finnish "puolelta" does not mean "Polish".
            has_long_stem = len(stem_word(form, self._language)) >= _MIN_UNCONFIRMED_STEM_LENGTH
            is_distinctive = has_long_stem and form not in self._cldr_names
            return is_precise and (2 * confirmed_count >= max(match_count, 1) or is_distinctive)
        if form.islower():
            is_noun = " " in form or (confirmed_count > 3 and is_lower_case_entity)
            return precision >= _MIN_LOWER_CASE_SEARCH_PRECISION and confirmed_count > 0 and is_noun
        if sum(word[0].isupper() for word in form.split()) > 1:
            # Inside a longer name it is unconfirmed, but there the tagger's span takes precedence.
            return precision >= _MIN_LINK_PRECISION
        return is_precise and (confirmed_count > 2 or not self._is_common_word(form))

    def _is_linkable(self, form: str, entity_id: str, precision: float) -> bool:
        if form in self._cldr_names or form in self._locations:
            return True
        is_common_word = form.isalpha() and self._is_common_word(form) and not entity_id.startswith(_ADJECTIVE_PREFIXES)
        return precision >= (_MIN_SEARCH_PRECISION if is_common_word else _MIN_LINK_PRECISION)

    def _find_capitalised_adjectives(self, aliases: AliasMap) -> AliasMap:
        """Reassign the nationalities that were misclassified as their countries because they start a sentence."""
        return {
            form: aliases[form.lower()]
            for form, entity_id in aliases.items()
            if entity_id.startswith("country:") and aliases.get(form.lower(), "").startswith(_ADJECTIVE_PREFIXES)
            if self._locations.keys().isdisjoint((form, *generate_base_forms(form, self._language)))
        }

    def _find_loanwords(self) -> AliasMap:
        """Return the English aliases that the speeches use untranslated, such as "Frontex" or "Green Deal"."""
        aliases = {
            entry.name: entry.entity_id
            for entry in (*load_core_dictionary(), *load_linking_dictionary())
            if entry.entity_id and entry.subtype not in ("nationality", "language", "country")
        }
        counts = count_matches(self._build_labeller(aliases), self._speeches)
        return {name: aliases[name] for name in counts if name in aliases and counts[name] > 1 and len(name) > 3}

    def _find_defined_acronyms(self, aliases: AliasMap) -> AliasMap:
        """Return the acronyms from definitions such as "Internationaler Währungsfonds (IWF)"."""
        ids_by_acronym = defaultdict(set)
        for acronym, label in find_definitions(self._all_texts, self._build_labeller(aliases)):
            if acronym.isupper() and len(acronym) > 2:
                ids_by_acronym[acronym].add(str(label.entity.entity_id))
        return _select_unambiguous(ids_by_acronym)

    def _find_undefined_acronyms(self, aliases: AliasMap) -> AliasMap:
        """Return the initials of `aliases` that occur in the corpus, such as "BCE" for "Banque centrale européenne"."""
        ids_by_acronym, stop_words = defaultdict(set), self._language.words.stop
        for form, entity_id in aliases.items():
            words = (word for word in split_words(form) if word.isalpha() and word.lower() not in stop_words)
            ids_by_acronym[strip_accents("".join(word[0] for word in words)).upper()].add(entity_id)
        return {
            acronym: entity_id
            for acronym, entity_id in _select_unambiguous(ids_by_acronym).items()
            if self._word_counts[acronym] >= _MIN_ACRONYM_COUNT and _is_plausible_acronym(acronym, entity_id)
        }

    def _select_inflections(self, searched: AliasMap) -> AliasMap:
        nationalities = {name: id_ for name, id_ in self._cldr_names.items() if id_.startswith("nationality:")}
        inflections = self._find_inflections(searched | nationalities)
        _, confirmed_counts = self._count_matches(inflections | searched)
        # Inflection can change the referent of an institution's name, as in the plural of "Parlament".
        stable_ids = {id_ for id_ in inflections.values() if _is_location(id_) or id_.startswith(_ADJECTIVE_PREFIXES)}
        return {form: id_ for form, id_ in inflections.items() if confirmed_counts[form] > 2 or id_ in stable_ids}

    def _find_inflections(self, aliases: AliasMap) -> AliasMap:
        """Return the corpus's words that share their stem with single-word aliases of exactly one entity."""
        language, forms_by_stem, ids_by_word = self._language, defaultdict(list), defaultdict(set)
        for form in filter(str.isalpha, aliases):
            forms_by_stem[stem_word(form, language)].append(form)
        for word, count in self._word_counts.items():
            stem = stem_word(word, language)
            if count > 1 and not word.isupper() and len(stem) >= _MIN_INFLECTED_STEM_LENGTH:
                for form in forms_by_stem.get(stem, ()):
                    # By stem alone, "Bruno" would be a form of "Brunei".
                    if word.islower() or form in generate_base_forms(word, language):
                        ids_by_word[word].add(aliases[form])
        return _select_unambiguous(ids_by_word)

    def _count_matches(self, aliases: AliasMap) -> tuple[Counter[str], Counter[str]]:
        """Count how often each alias is the longest match in the parallel text, and how often it is confirmed."""
        match_counts, confirmed_counts = Counter[str](), Counter[str]()
        labelled_texts = label_texts(self._build_labeller(aliases), self._texts)
        for (text, labels), english_ids in zip(labelled_texts, self._english_ids, strict=True):
            for label in labels:
                form = text[label.start : label.end]
                match_counts[form] += 1
                if label.entity.entity_id in english_ids:
                    confirmed_counts[form] += 1
        return match_counts, confirmed_counts

    def _build_labeller(self, aliases: AliasMap) -> Labeller:
        entries = (load_core_entities()[entity_id]._replace(name=form) for form, entity_id in aliases.items())
        return Labeller.from_dictionaries(Dictionary.from_entries(entries), language=self._language)

    def _is_common_word(self, form: str) -> bool:
        return self._word_counts[form.lower()] > _MAX_LOWER_CASE_RATIO * self._word_counts[form]


def _resolve_by_vote(translations: Iterable[Translation]) -> AliasMap:
    """Assign a form that translates several names to the entity with which it co-occurs most often."""
    votes_by_form: dict[str, dict[str, tuple[int, float]]] = defaultdict(dict)
    for entity_id, form_counts, similarity in translations:
        for form, count in form_counts.items():
            if not (form.islower() and _is_location(entity_id)):
                votes_by_form[form][entity_id] = max((count, similarity), votes_by_form[form].get(entity_id, (0, 0)))
    return {form: max(sorted(votes), key=votes.__getitem__) for form, votes in votes_by_form.items()}


def _is_location(entity_id: str) -> bool:
    return load_core_entities()[entity_id].type == "LOC"


def _extends_alias(name: str, entity_id: str, aliases: AliasMap) -> bool:
    return any(f"{form} " in name for form in aliases if aliases[form] == entity_id)


def _select_unambiguous(ids_by_form: dict[str, set[str]]) -> AliasMap:
    return {form: min(entity_ids) for form, entity_ids in ids_by_form.items() if len(entity_ids) == 1}


def _compute_precision(match_count: int, confirmed_count: int) -> float:
    """Return `confirmed_count` / `match_count`, add-one smoothed so that one free translation rejects no alias."""
    return (confirmed_count + 1) / (match_count + 1)


def _is_plausible_acronym(acronym: str, entity_id: str) -> bool:
    if len(acronym) == 2:
        return entity_id in load_facts().two_letter_acronym_ids
    return len(acronym) > 2 and entity_id.startswith(_ACRONYM_PREFIXES)
