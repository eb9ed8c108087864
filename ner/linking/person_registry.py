"""Match names against the bundled people and the office-holders in the user's dictionaries."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any, Literal

from ner.dictionary.entries import Entry
from ner.io.index_cache import cache_as_mapping
from ner.kb.loading import (
    REGISTRY_PERSON_SUBTYPE,
    get_data_date,
    load_leaders,
    load_people_by_id,
    load_registry_people,
    parse_offices,
)
from ner.kb.records import RegistryPerson, SurnameLinkPolicy
from ner.languages import ENGLISH, Language
from ner.linking.person_names import compute_consonant_key, split_name
from ner.records import MAX_NAME_WORDS, MEMBER_PREFIX, PERSON_PREFIX, SEAT_TITLE, Entity, Membership
from ner.text import inflection
from ner.text.inflection import MIN_STEM_LENGTH, compute_phonetic_key, detect_script, remove_fleeting_vowel
from ner.text.normalization import compute_folded_slug, list_family_name_candidates

# Shorter names have too many homophones: "Kok" and "Cook", "Bush" and "Busch".
_MIN_PHONETIC_MATCH_LENGTH = 5
_NAME_CACHE_SIZE = 50_000
_VOWEL_PATTERN = re.compile("[aeiou]")
# The possessive and feminine suffixes of Czech and related languages: "Putinova", "Putinův", "Leyenová".
_SLAVIC_SUFFIX_PATTERN = re.compile(r"(?<=.{3})[oeu]v(?:[aeiou]\w{0,2})?$")


class PersonRegistry:
    """The bundled `people`, extended by the offices and seats in the dictionary entries `office_holders`."""

    def __init__(self, people: Sequence[RegistryPerson], office_holders: Iterable[Entry] = ()) -> None:
        people_by_id = {str(person.entity.entity_id): person for person in people}
        people_by_id |= {person.entity.wikidata_id: person for person in people if person.entity.wikidata_id}
        self.dictionary_seats: dict[str, list[Membership]] = {}
        entries_by_id = {}
        for entry in office_holders:
            if entry.entity_id and str(entry.offices).startswith(f"{SEAT_TITLE} "):
                self.dictionary_seats.setdefault(entry.entity_id, []).extend(parse_offices(str(entry.offices)))
            else:
                entries_by_id[entry.entity_id] = entry
        for entry_id, entry in sorted(entries_by_id.items()):
            person = _build_office_holder(entry)
            people_by_id[str(entry_id)] = people_by_id[str(person.entity.entity_id)] = person
        self._people_by_id: Mapping[str, RegistryPerson] = people_by_id
        self.find_by_full_name = lru_cache(_NAME_CACHE_SIZE)(self._find_by_full_name)
        self.find_by_name = lru_cache(_NAME_CACHE_SIZE)(self._find_by_name)

    def find_by_id(self, entity_id: str | None) -> RegistryPerson | None:
        """Return the person whose id or Wikidata id is `entity_id`."""
        return self._people_by_id.get(entity_id or "")

    def find_by_last_name(
        self, name: str, language: Language, date: datetime.date | None, has_title: bool
    ) -> RegistryPerson | None:
        """Return the person whom the surname `name` identifies on `date`.

        Among namesakes, prefer the one in office, then the one whose policy is `ALWAYS`.
        """
        namesakes = self.find_by_name(name, language)
        candidates = [person for person in namesakes if person.is_linkable_by_surname(date, has_title)]
        if len(namesakes) > 1:
            incumbents = [person for person in candidates if person.is_in_office(date)]
            candidates = incumbents or [person for person in candidates if person.has_rare_surname]
        return candidates[0] if len(candidates) == 1 else None

    def find_misclassified_person(
        self, name: str, language: Language, date: datetime.date | None
    ) -> RegistryPerson | None:
        """Return the person whom `name` denotes although the tagger predicted another type.

        The person must be in office on `date`, because prizes and streets are named after former office-holders.
        """
        if not name[0].isupper() or name.isupper():
            return None
        if " " in name:
            person = self.find_by_full_name(name, language)
            is_complete = person and len(split_name(name)) == len(split_name(str(person.entity.name)))
            return person if person and is_complete and (not date or person.is_in_office(date)) else None
        person = self.find_by_last_name(name, language, date, has_title=False)
        if not person or not person.has_rare_surname or len(name) < _MIN_PHONETIC_MATCH_LENGTH:
            return None
        return person if person.is_in_office(date) and person.has_surname_spelling(name) else None

    def find_speaker(self, speaker_id: str, name: str) -> RegistryPerson | None:
        """Find a speaker by the member or guest number in `speaker_id`, or by `name` if the speaker is not a member."""
        if speaker_id.startswith((MEMBER_PREFIX, PERSON_PREFIX)):
            number = speaker_id.partition(":")[2]
            person = self.find_by_id(MEMBER_PREFIX + number) or self.find_by_id(PERSON_PREFIX + number)
            if person or speaker_id.startswith(MEMBER_PREFIX):
                return person
        return self.find_by_full_name(name, ENGLISH)

    def _find_by_full_name(self, name: str, language: Language) -> RegistryPerson | None:
        """Return the only person whose first name and surname match `name`."""
        words = name.split()
        if len(words) > MAX_NAME_WORDS:
            return None
        splits = [(words[0], " ".join(words[index:])) for index in range(1, len(words))]
        if len(words) == 2:
            # Hungarian puts the surname first.
            splits.append((words[1], words[0]))
        matches = {
            person
            for first_name, surname in splits
            for person in self.find_by_name(surname, language)
            if _is_first_name(first_name, person, language)
        }
        if not matches and len(words) == 2:
            first_name, surname = words
            if detect_script(name) != "LATIN":
                ids = self._ids_by_consonant_key.get(compute_consonant_key(name) or "", ())
                matches = {self._people_by_id[person_id] for person_id in ids}
            elif language.has_fleeting_vowel and (root := _SLAVIC_SUFFIX_PATTERN.sub("", compute_folded_slug(surname))):
                # If `first_name` matches, even a short or frequent surname may have a Slavic suffix.
                namesakes = self.find_by_name(root.title(), ENGLISH)
                matches = {person for person in namesakes if _is_first_name(first_name, person, language)}
        return next(iter(matches)) if len(matches) == 1 else None

    @cached_property
    def _ids_by_consonant_key(self) -> Mapping[str, list[str]]:
        return _index_by_consonant_key(self._people_by_id)

    def _find_by_name(self, name: str, language: Language) -> tuple[RegistryPerson, ...]:
        """Return the people whose surname matches the longest possible stem of `name`."""
        if language is ENGLISH:
            keys = [compute_phonetic_key(name)]
        else:
            keys = sorted(inflection.compute_phonetic_stems(name, language), key=len, reverse=True)
        if language.has_fleeting_vowel and detect_script(name) == "LATIN":
            root = _SLAVIC_SUFFIX_PATTERN.sub("", compute_phonetic_key(name))
            if len(root) > MIN_STEM_LENGTH:
                keys.append(root)
        for key in keys:
            matches = [
                person
                for surname, person_id in self._surnames_by_initials.get(key[:MIN_STEM_LENGTH], ())
                if key in _list_surname_keys(surname, language)
                and _is_surname_variant(name, surname, person := self._people_by_id[person_id], language)
            ]
            if matches:
                return tuple(dict.fromkeys(matches))
        return ()

    @cached_property
    def _surnames_by_initials(self) -> Mapping[str, list[tuple[str, str]]]:
        return _index_by_initials(self._people_by_id)


class _BundledRegistry(PersonRegistry):
    """The registry without office-holders. It reads the index cache, and parses only the people who match."""

    def __init__(self) -> None:
        super().__init__(())
        self._people_by_id = load_people_by_id()
        self._surnames_by_initials = _load_bundled_index("initials")
        self._ids_by_consonant_key = _load_bundled_index("consonants")


@lru_cache(4)
def get_person_registry(office_holders: tuple[Entry, ...] = ()) -> PersonRegistry:
    """Return the cached registry for the dictionary entries `office_holders`."""
    if not office_holders:
        return _BundledRegistry()
    return PersonRegistry(load_leaders() + load_registry_people(), office_holders)


@cache_as_mapping
def _load_bundled_index(key_kind: Literal["initials", "consonants"]) -> Mapping[str, list[Any]]:
    return (_index_by_initials if key_kind == "initials" else _index_by_consonant_key)(load_people_by_id())


def _index_by_initials(people_by_id: Mapping[str, RegistryPerson]) -> dict[str, list[tuple[str, str]]]:
    """Return each surname with the id of its person, by the first letters of its phonetic key."""
    index = defaultdict(list)
    for key, person in people_by_id.items():
        for surname in person.last_names if key == person.entity.entity_id else ():
            index[compute_phonetic_key(surname)[:MIN_STEM_LENGTH]].append((surname, key))
    return index


def _index_by_consonant_key(people_by_id: Mapping[str, RegistryPerson]) -> dict[str, list[str]]:
    index = defaultdict(list)
    for key, person in people_by_id.items():
        if key == person.entity.entity_id and (consonant_key := compute_consonant_key(str(person.entity.name))):
            index[consonant_key].append(key)
    return index


def _build_office_holder(entry: Entry) -> RegistryPerson:
    """Merge `entry` into its bundled person, or else use the strictest policy, as surname frequency is unknown."""
    registry, name, offices = get_person_registry(), entry.entity_name or entry.name, parse_offices(entry.offices or "")
    person = registry.find_by_id(entry.wikidata_id) or registry.find_by_id(entry.entity_id)
    namesake = None if person else registry.find_by_full_name(name, ENGLISH)
    if namesake and not namesake.entity.wikidata_id and any(map(namesake.is_in_office_during, offices)):
        person = namesake
    if person:
        entity = person.entity._replace(wikidata_id=entry.wikidata_id)
        return replace(person, entity=entity, offices=_merge_offices(person.offices, offices))
    return RegistryPerson(
        Entity(entry.entity_id, name, REGISTRY_PERSON_SUBTYPE, entry.wikidata_id),
        types=("PER",),
        first_names=(name.split()[0],),
        last_names=tuple(surname for surname in list_family_name_candidates(name) if not surname.isupper()),
        surname_link_policy=SurnameLinkPolicy.WITH_TITLE,
        offices=offices,
    )


def _merge_offices(bundled: Sequence[Membership], offices: Sequence[Membership]) -> tuple[Membership, ...]:
    """Add `offices` to `bundled`, and end an open bundled office with the last of them if one starts in its year.

    The titles of the two sources differ. An end long before the bundled data's date shows that `offices` is incomplete.
    """
    last, start_years = max((office.last for office in offices), default=""), {office.first[:4] for office in offices}
    if last >= str(get_data_date().year - 1):
        bundled = [
            office._replace(last=last) if office.last > "9999" and office.first[:4] in start_years else office
            for office in bundled
        ]
    return tuple(sorted((*bundled, *offices)))


@lru_cache(_NAME_CACHE_SIZE)
def _list_surname_keys(surname: str, language: Language) -> set[str]:
    """Return the phonetic key of `surname`, with and without each base ending: "Lukashenko", "Lukashenk"."""
    full_key = compute_phonetic_key(surname)
    keys = {full_key.removesuffix(compute_phonetic_key(ending)) for ending in language.words.base_endings}
    if language.has_fleeting_vowel:
        keys.add(remove_fleeting_vowel(full_key))
    return {full_key, *(key for key in keys if len(key) >= MIN_STEM_LENGTH)}


def _is_surname_variant(name: str, surname: str, person: RegistryPerson, language: Language) -> bool:
    """A phonetic match `name` must also be spelled like `surname`, unless `surname` is rare or in another script."""
    name_slug, surname_slug = compute_folded_slug(name), compute_folded_slug(surname)
    if name_slug == surname_slug:
        return True
    surname_key = compute_phonetic_key(surname)
    if name_slug.isascii() != surname_slug.isascii():
        return compute_phonetic_key(name) == surname_key or len(surname_key) > MIN_STEM_LENGTH
    if person.has_rare_surname and len(surname_key) >= _MIN_PHONETIC_MATCH_LENGTH:
        return True
    if not language.words.name_endings:
        return False
    has_reduced_stem = language.has_fleeting_vowel and name_slug.startswith(remove_fleeting_vowel(surname_slug))
    return has_reduced_stem or name_slug.startswith(surname_slug[:-1])


def _is_first_name(word: str, person: RegistryPerson, language: Language) -> bool:
    """With a rare surname, an initial or the first consonants suffice: "Aliaksandr" matches "Alexander"."""
    if not word[0].isupper():
        return False
    word_key = compute_phonetic_key(word)
    for first_name in (part for name in person.first_names for part in (*name.split(), name.partition("-")[0])):
        key = compute_phonetic_key(first_name)
        if word_key == key or (language is not ENGLISH and inflection.is_same_name(word, first_name, language)):
            return True
        consonants = _VOWEL_PATTERN.sub("", key)[:MIN_STEM_LENGTH]
        has_same_consonants = len(consonants) > 1 and _VOWEL_PATTERN.sub("", word_key).startswith(consonants)
        if person.has_rare_surname and (word == f"{first_name[0]}." or has_same_consonants):
            return True
    return False
