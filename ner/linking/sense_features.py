"""The features and scores of the linear classifiers that select the sense of a name."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from anyascii import anyascii

from ner.kb.senses import WORD_WEIGHT_UNIT, load_sense_weights, load_senses, load_word_weights
from ner.languages import ENGLISH, Language
from ner.linking.patterns import get_patterns

# The sense of a name that is used as a common word: Polish "Mali" also means "small".
WORD_SENSE = "word"
_TOKEN_PATTERN = re.compile(r"\w+|[^\w\s]")
# The number of characters on each side of a name from which features are extracted.
_WINDOW, _WORD_WINDOW, _TOPIC_WINDOW, _TOPIC_PATTERN_WINDOW = 48, 70, 80, 500
_SENTENCE_BOUNDARY_PATTERN = re.compile(r"[.!?] |\n")
# The number of leading letters by which a word is identified, so that its inflected forms share their weights.
WORD_KEY_LENGTH = 7
# The positions that a word can have relative to a name. A word's feature is its position, "~" and its key.
WORD_POSITIONS = ("previous", "next", "left", "right", "close", "near", "locative")
_TOPIC_WORD_PATTERN = re.compile(r"\b\w{6,}")
_BOUNDARY = "."
# Cognates such as "bureaucrats", "Bürokraten" and "bürokraták" often share a prefix of this length.
_PREFIX_LENGTH = 5
# A shorter cue must be the whole word.
_MIN_CUE_PREFIX_LENGTH = 4
# "Brussels II" is an act.
_NUMERAL_PATTERN = re.compile(r"[ -]I+\b(?! [a-z])")


def compute_sense_score(sense: str, features: Iterable[str]) -> float:
    """Return the log-odds that a name with `features` has `sense`."""
    return sum(weights.get(sense, 0) for weights in filter(None, map(_find_weights, features)))


def extract_location_features(text: str, start: int, end: int, entity_id: str, language: Language) -> list[str]:
    """Return the features of the name of `entity_id` at `text[start:end]`.

    Those without a language code are shared, so that languages with few labels profit from the others.
    """
    location_id = index_location_ids()[entity_id]
    window_start, name, patterns = max(start - _WINDOW, 0), text[start:end].lower(), get_patterns(language)
    left = [_BOUNDARY] * 2 + _TOKEN_PATTERN.findall(text[window_start:start].lower())
    right = _list_next_tokens(text, end)
    is_locative = bool(patterns.locative_phrase.search(text[window_start:start] + name.replace(" ", "")))
    is_sentence_start = left[-1] in ".!?"
    has_name_before = any(word.istitle() for word in text[window_start:start].split()[-2:]) and not is_sentence_start
    has_name_after = any(token.istitle() for token in _TOKEN_PATTERN.findall(text, end, end + _WINDOW)[:2])
    follows_content_word = left[-1].isalpha() and left[-1] not in language.words.stop and len(left[-1]) > 3
    role = "locative" if is_locative else "subject" if is_sentence_start else "object" if follows_content_word else ""
    shared = ["bias", entity_id, f"role={role}", f"{entity_id} locative={is_locative}"]
    shared += [f"list={has_name_before},{has_name_after}", f"lowercase={text[start].islower()}"]
    shared += [f"left={left[-1]}", f"right={right[0]}"]
    if not language.words.led_bodies.isdisjoint((*left[-4:], right[0])):
        shared += ["authority", f"authority role={role}"]
    shared += _extract_neighbour_features(text, start, end, is_locative=is_locative)
    topic_words = _TOPIC_WORD_PATTERN.findall(text, max(start - _TOPIC_WINDOW, 0), end + _TOPIC_WINDOW)
    shared += [f"topic~{anyascii(word).lower()[:_PREFIX_LENGTH]}" for word in topic_words]
    if topic_pattern := load_senses().topic_pattern_by_id.get(location_id):
        passage = text[max(start - _TOPIC_PATTERN_WINDOW, 0) : end + _TOPIC_PATTERN_WINDOW].lower()
        # Other languages than English mostly have different names for the two senses, as "Amazon" and "Amazonie" are.
        shared += [f"{location_id} topic={bool(topic_pattern.search(passage))}", f"{entity_id} {language is ENGLISH}"]
    # The noun in "the streets of Brussels" or "Brussels streets".
    heads = [*[word for word in left[-3:] if len(word) > 3 or not word.isalpha()][-1:], right[0]]
    for side, words in (("head", heads), ("left", left[-3:]), ("right", right[:2]), ("near", left + right)):
        shared += [f"{side} cue={cue}" for word in words for cue in _find_cues(word)]
    shared += ["numeral"] if _NUMERAL_PATTERN.match(text, end) else []
    specific = [f"name={name}", f"ending={name[-1:]}", f"ending={name[-3:]}", f"left={left[-1]}"]
    specific += [f"left={left[-2]} {left[-1]}", f"right={right[0]}", f"right-ending={right[0][-2:]}"]
    return list(dict.fromkeys(shared + [f"{language.code} {feature}" for feature in specific]))


def extract_word_features(text: str, start: int, end: int, language: Language) -> list[str]:
    """Return the features of the word at `text[start:end]`. They use only what follows it, as at a sentence start."""
    first, second, *_ = _list_next_tokens(text, end)
    features = (f"next={first}", f"next={first} {second}", f"ending={first[-1:]}", f"ending={first[-2:]}")
    return [f"{language.code} {text[start:end].lower()} {feature}" for feature in features]


@cache
def index_location_ids() -> dict[str, str]:
    """Return the id of the location for each entity whose name is ambiguous. Only a company differs from its key."""
    ids_by_sense = load_senses().ids_by_sense
    location_ids = {location_id: location_id for ids in ids_by_sense.values() for location_id in ids}
    return location_ids | {company_id: location_id for location_id, company_id in ids_by_sense["company"].items()}


@lru_cache(100_000)
def _find_weights(feature: str) -> dict[str, float] | None:
    """Return the weights of `feature` by sense, or None if it has none."""
    position, separator, key = feature.partition("~")
    if not separator or position not in WORD_POSITIONS:
        return load_sense_weights().find_value(feature)
    units = (load_word_weights().find_value(key) or "").split()[WORD_POSITIONS.index(position) :: len(WORD_POSITIONS)]
    return {sense: int(unit) * WORD_WEIGHT_UNIT for sense, unit in zip(load_senses().ids_by_sense, units, strict=False)}


def _extract_neighbour_features(text: str, start: int, end: int, *, is_locative: bool) -> list[str]:
    """Return a feature for each of `WORD_POSITIONS` and each word of the sentence that has that position."""
    before = _SENTENCE_BOUNDARY_PATTERN.split(text[max(start - _WORD_WINDOW, 0) : start].lower())[-1]
    after = _SENTENCE_BOUNDARY_PATTERN.split(text[end : end + _WORD_WINDOW].lower())[0]
    tokens = _TOKEN_PATTERN.findall(before)[::-1], _TOKEN_PATTERN.findall(after)
    left, right = ([token for token in side if len(token) > 3] for side in tokens)
    groups = tokens[0][:1], tokens[1][:1], left[:1], right[:1], left[:2] + right[:1], left + right
    positions = zip(WORD_POSITIONS, (*groups, left[:3] + right[:2] if is_locative else ()), strict=True)
    return [f"{position}~{word[:WORD_KEY_LENGTH]}" for position, words in positions for word in words]


@lru_cache(20_000)
def _find_cues(word: str) -> list[str]:
    """Return the cues that have the longest listed start of `word`, so that "Schuld" (blame) is no "Schule"."""
    key = anyascii(word).lower()
    for start in (key, *(key[:length] for length in range(len(key) - 1, _MIN_CUE_PREFIX_LENGTH - 1, -1))):
        if cues := [cue for cue, starts in load_senses().word_starts_by_cue.items() if start in starts]:
            return cues
    return []


def _list_next_tokens(text: str, offset: int) -> list[str]:
    return _TOKEN_PATTERN.findall(text[offset : offset + _WINDOW].lower()) + [_BOUNDARY] * 2
