"""The known names against which transcripts are corrected."""

import datetime
import re
from collections.abc import Iterable
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import jellyfish

from ner.dictionary.bundled import load_core_dictionary
from ner.kb import iterate_registry_aliases, load_registry_people
from ner.kb.members import load_members
from ner.languages import ENGLISH, Language
from ner.tagger.restoration import get_restorer
from ner.text.inflection import compute_phonetic_key, compute_phonetic_stems, stem_word
from ner.text.normalization import canonicalize_spelling, list_family_name_candidates
from ner.transcripts.phonetic_index import PhoneticIndex

LOW_CONFIDENCE_THRESHOLD = 0.6
MAX_SPAN_WORDS = 6
_WORD_PARTS_PATTERN = re.compile(r"(\W*)(.*?)((?:['’]s)?\W*)\Z", re.DOTALL)
# Whisper uses American spelling, and the EU's names use British spelling.
_BRITISH_SUBSTITUTIONS = {
    "iz(?=ation)": "is",
    "program$": "programme",
    "ense$": "ence",
    "center": "centre",
    "(?<=[bn])or(?=hood|$)": "our",
}


class WordParts(NamedTuple):
    """A word with its leading punctuation, and its trailing punctuation or possessive."""

    prefix: str
    word: str
    suffix: str


def split_punctuation(text: str) -> WordParts:
    """Separate the punctuation and the possessive around the word in `text`."""
    return WordParts(*_WORD_PARTS_PATTERN.findall(text)[0])


@lru_cache(100_000)
def to_british_spelling(word: str) -> str:
    """Return a lower-case comparison key for `word`. The key need not be a valid word."""
    word = word.lower()
    for pattern, replacement in _BRITISH_SUBSTITUTIONS.items():
        word = re.sub(pattern, replacement, word)
    return word


class NameVocabulary:
    """`user_names` and the bundled names of `language`. In English, the lexicon's proper nouns are included."""

    def __init__(self, user_names: Iterable[str], language: Language) -> None:
        self.language = language
        core_names = [entry.name for entry in load_core_dictionary(language) if entry.type]
        proper_nouns = get_restorer().lexicon.proper_nouns if language is ENGLISH else []
        self._dictionary_names = sorted({*user_names, *core_names})
        self._registry_names = [name for name, _ in iterate_registry_aliases(language)]
        self._frequent_names = [*(noun for noun in proper_nouns if not noun.endswith("'s")), *self._dictionary_names]
        self.phonetic_index = PhoneticIndex(self._frequent_names)

    @cached_property
    def extended_phonetic_index(self) -> PhoneticIndex:
        """Includes the registry, whose many rare names would also match correct text."""
        return PhoneticIndex([*self._dictionary_names, *self._registry_names])

    @property
    def all_names(self) -> list[str]:
        people = (name for person in load_registry_people() for name in (str(person.entity.name), *person.last_names))
        return [*self._frequent_names, *self._registry_names, *people]

    @cached_property
    def words(self) -> set[str]:
        last_names = (name for person in load_registry_people() for name in person.last_names)
        names = (*self._dictionary_names, *self._registry_names, *last_names)
        return {word for name in names for word in canonicalize_spelling(name).lower().replace("-", " ").split()}

    @cached_property
    def stems(self) -> set[str]:
        return {stem_word(word, self.language) for word in self.words}

    @cached_property
    def acronyms(self) -> dict[str, str]:
        return {name.lower(): name for name in self._frequent_names if name.isupper() and name.isalpha()}

    @cached_property
    def phrases(self) -> dict[tuple[str, ...], list[str]]:
        """The words of multi-word names, by their `to_british_spelling` keys."""
        names = (name.split() for name in (*self._registry_names, *self._dictionary_names))
        return {tuple(map(to_british_spelling, words)): words for words in names if len(words) > 1}

    def is_known_word(self, word: str) -> bool:
        """Return whether the lower-case `word` is part of a name or in the English lexicon."""
        return word in self.words or get_restorer().is_known_word(word)


class ExpectedPeople:
    """The `full_names` of the people who are likely to be mentioned in a recording, and their family names."""

    def __init__(self, full_names: Iterable[str], date: datetime.date | None = None) -> None:
        self._date, names = date, []
        for full_name in full_names:
            if family_names := list_family_name_candidates(full_name):
                names += [full_name, *family_names]
        self.phonetic_index = PhoneticIndex(names)
        self.words = {word for name in names for word in _split_name(name)}
        self.get_phonetic_stems = lru_cache(24)(
            lambda language: {stem for word in self.words for stem in compute_phonetic_stems(word, language)}
        )
        self._phonetic_keys = set(map(compute_phonetic_key, self.words))

    def includes_rescored_name(self, name: str) -> bool:
        """The members of the date count too. They are so many that similarity alone, without the audio, is unsafe."""
        return any(words.issuperset(_split_name(name)) for words in (self.words, self._member_words))

    @cached_property
    def _member_words(self) -> set[str]:
        return {word for name in list_sitting_members(self._date) for word in _split_name(name)}

    def is_misspelling(self, word: str, vocabulary: NameVocabulary) -> bool:
        """Return whether `word` has the phonetic key of an expected name, but a spelling that is in no known name."""
        lowercase_word = canonicalize_spelling(word).lower()
        is_homophone = word.istitle() and compute_phonetic_key(lowercase_word) in self._phonetic_keys
        return is_homophone and lowercase_word not in self.words and lowercase_word not in vocabulary.words


@cache
def get_bundled_name_vocabulary() -> NameVocabulary:
    """Return the English vocabulary without user names."""
    return NameVocabulary((), ENGLISH)


@cache
def get_full_phonetic_index() -> PhoneticIndex:
    """Return an index that includes rare names and acronyms, whose matches must be verified against the audio."""
    restorer = get_restorer()
    forms = restorer.lexicon.capitalised_forms.items()
    rare_names = (form for word, form in forms if not (restorer.is_in_tokenizer_vocabulary(word) or "'s" in word))
    return build_rescoring_index([*get_bundled_name_vocabulary().all_names, *rare_names])


@cache
def get_member_phonetic_index() -> PhoneticIndex:
    """Return an index of the full and family names of the members of all terms."""
    full_names = (member.name for member in load_members().values())
    names = (name for full_name in full_names for name in (full_name, *list_family_name_candidates(full_name)))
    return build_rescoring_index(names)


def build_rescoring_index(names: Iterable[str]) -> PhoneticIndex:
    return PhoneticIndex(names, min_length=3, encode=_encode_name)


def list_sitting_members(date: datetime.date | None) -> list[str]:
    """Return the names of the bundled members who have a seat on `date`."""
    members, day = load_members().values(), str(date)
    return [member.name for member in members if any(seat.first <= day <= seat.last for seat in member.list_seats())]


def _split_name(name: str) -> list[str]:
    return re.split("[ -]", name.lower())


def _encode_name(letters: str) -> str:
    # The initial vowel of an acronym is recognised unreliably.
    return re.sub("^[AEIOU]", "A", jellyfish.metaphone(letters))
