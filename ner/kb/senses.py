"""Load the data that distinguishes the senses of a name, and names from common words."""

import gzip
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ner.io.index_cache import cache_as_mapping
from ner.kb.loading import DATA_DIRECTORY
from ner.languages.language import Language, read_toml

# Lines of a sense, a feature and its weight.
SENSE_WEIGHTS_FILE = DATA_DIRECTORY / "sense_weights.tsv.gz"
# Lines of a word's key and its weights, as multiples of `WORD_WEIGHT_UNIT`, for each sense and each of its positions.
WORD_WEIGHTS_FILE, WORD_WEIGHT_UNIT = DATA_DIRECTORY / "sense_word_weights.tsv.gz", 0.1
_COMMON_WORDS_DIRECTORY = DATA_DIRECTORY / "common_words"
GOVERNMENT_SENSE = "government"


class Senses(NamedTuple):
    """The content of senses.toml."""

    # By sense, in order of precedence: the id that replaces the id of a location. It is empty for an unlisted entity.
    ids_by_sense: dict[str, dict[str, str]]
    id_by_stem: dict[str, str]
    word_starts_by_cue: dict[str, frozenset[str]]
    topic_pattern_by_id: dict[str, re.Pattern[str]]


@cache
def load_senses() -> Senses:
    """Return the locations that have other senses, the stems of their names, and the cues in their context."""
    tables = dict(read_toml(DATA_DIRECTORY / "senses.toml"))
    id_by_stem = {stem: entity_id for entity_id, stems in tables.pop("stems").items() for stem in stems.split()}
    cues = {cue: frozenset(starts.split()) for cue, starts in tables.pop("cues").items()}
    topics = {entity_id: re.compile("|".join(parts.split())) for entity_id, parts in tables.pop("topics").items()}
    return Senses(tables, id_by_stem, cues, topics)


@cache_as_mapping
def load_sense_weights() -> dict[str, dict[str, float]]:
    """Return the weights of each feature in the linear classifiers, by sense."""
    weights: dict[str, dict[str, float]] = {}
    for line in _read_lines(SENSE_WEIGHTS_FILE):
        sense, feature, weight = line.split("\t")
        weights.setdefault(feature, {})[sense] = float(weight)
    return weights


@cache_as_mapping
def load_word_weights() -> dict[str, str]:
    """Return the weights of the words around a location's name, separated by spaces, by the key of the word."""
    return dict(line.split("\t") for line in _read_lines(WORD_WEIGHTS_FILE))


@cache_as_mapping
def load_common_words(language: Language) -> dict[str, str]:
    """Return, as keys, the word forms of `language` that are rarely names, in their letter case inside a sentence."""
    path = get_common_words_path(language.code)
    return dict.fromkeys(_read_lines(path), "") if path.exists() else {}


def get_common_words_path(language_code: str) -> Path:
    return _COMMON_WORDS_DIRECTORY / f"{language_code}.txt.gz"


def _read_lines(path: Path) -> list[str]:
    return gzip.decompress(path.read_bytes()).decode().splitlines()
