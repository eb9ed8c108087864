"""Replace anonymous speaker labels with names from the user's mapping or from the chair's announcements."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise, takewhile
from typing import NamedTuple

from ner.languages import Language
from ner.languages.language import LANGUAGES_DIRECTORY, NO_MATCH_PATTERN, read_toml
from ner.sources.recordings import Turn
from ner.text.inflection import is_same_name
from ner.text.normalization import compute_folded_slug
from ner.transcripts.postprocessing import SpeakerTurn

_LABEL_PATTERN = re.compile(r"(?:speaker|spk|voice|s)?[ _-]*(\d+|(?<![a-z])[a-z])", re.IGNORECASE)
_WORD_AND_SUFFIX_PATTERN = re.compile(r"\W*(.*?)(\W*)$")
_MAX_ANNOUNCEMENT_WORDS, _MAX_NAME_WORDS = 40, 4
# Maximum distances in words from a name to a phrase that gives the floor, and to a preceding phrase of thanks.
_MAX_FLOOR_CUE_DISTANCE, _MAX_THANKS_CUE_DISTANCE = 5, 4
# A shorter turn may be an interjection, or words of the chair that diarization assigned to another speaker.
_MIN_TURN_WORDS = 4
_MIN_CHAIR_ANNOUNCEMENTS = 2


class _CuePatterns(NamedTuple):
    floor_pattern: re.Pattern[str]
    thanks_pattern: re.Pattern[str]
    postfix_titles: frozenset[str]


def label_speaker_turns(turns: Iterable[tuple[float, int]]) -> list[Turn]:
    """Convert `turns`, pairs of start time and speaker number, to turns with labels such as "Speaker 2"."""
    return [Turn(start, f"Speaker {number}") for start, number in turns]


def is_anonymous_speaker_label(speaker: str) -> bool:
    """Return whether `speaker` is a label that is local to its recording, such as "Speaker 2", "SPEAKER_01" or "B"."""
    return bool(_LABEL_PATTERN.fullmatch(speaker))


def assign_speaker_names(
    speaker_turns: Sequence[SpeakerTurn], expected_names: Sequence[str], user_speaker_names: Sequence[tuple[str, str]]
) -> list[SpeakerTurn]:
    """Set `speaker` and `is_chair` in `speaker_turns`. The (label, name) pairs of `user_speaker_names` have priority.

    Announced names are matched against `expected_names`. A label gets a name in all its turns only if all of its
    announcements are consistent. Otherwise, as for an interpreter, a name applies only to the announced turn.
    """
    groups = [list(group) for _, group in groupby(speaker_turns, lambda turn: turn.speaker)]
    name_by_index: dict[int, str] = {}
    names_by_label: defaultdict[str | None, set[str]] = defaultdict(set)
    announcement_counts: Counter[str | None] = Counter()
    for index, (previous_group, group) in enumerate(pairwise(groups), 1):
        word_count = sum(len(turn.words) for turn in group)
        if word_count >= _MIN_TURN_WORDS and (name := _find_announced_speaker(previous_group[-1], expected_names)):
            name_by_index[index] = name
            names_by_label[group[0].speaker].add(name)
            announcement_counts[previous_group[0].speaker] += 1
    user_names = {_normalize_label(label): name for label, name in user_speaker_names}
    named_turns: list[SpeakerTurn] = []
    for index, group in enumerate(groups):
        label = speaker = group[0].speaker
        is_chair = False
        if label:
            if is_anonymous_speaker_label(label):
                speaker = _find_consistent_name(names_by_label[label]) or name_by_index.get(index, label)
            speaker = user_names.get(_normalize_label(label), speaker)
            # The chair makes more announcements than it receives.
            is_chair = announcement_counts[label] >= max(_MIN_CHAIR_ANNOUNCEMENTS, 1 + len(names_by_label[label]))
        named_turns += (replace(turn, speaker=speaker, is_chair=is_chair) for turn in group)
    return named_turns


def _normalize_label(label: str) -> str:
    # A spreadsheet may store 2 as 2.0.
    match = _LABEL_PATTERN.fullmatch(label.removesuffix(".0"))
    return (match[1].lstrip("0") if match else label).lower()


def _find_consistent_name(names: set[str]) -> str:
    """Return the longest of `names` if it ends with all of them, as a full name does with a family name, else ""."""
    longest_name = max(sorted(names), key=len, default="")
    slug = f"-{compute_folded_slug(longest_name)}"
    return longest_name if all(slug.endswith(f"-{compute_folded_slug(name)}") for name in names) else ""


def _find_announced_speaker(turn: SpeakerTurn, expected_names: Sequence[str]) -> str | None:
    words, codes = [word.text for word in turn.words[-_MAX_ANNOUNCEMENT_WORDS:]], [turn.language]
    if len(words) < _MAX_ANNOUNCEMENT_WORDS:
        # The detected language of a short turn that contains a foreign name is unreliable.
        text = " ".join(words).lower()
        codes += [code for code, cues in _load_cues().items() if cues.floor_pattern.search(text)]
    names = (_AnnouncementParser(code, expected_names).parse_name(words) for code in dict.fromkeys(codes))
    return next(filter(None, names), None)


class _AnnouncementParser:
    """Parses the chair's announcements in the language `language_code`, and matches them to `expected_names`."""

    def __init__(self, language_code: str, expected_names: Sequence[str]) -> None:
        self._language, self._expected_names = Language.from_code(language_code), expected_names
        self._cues = _load_cues().get(self._language.code) or _compile_cues({})

    def parse_name(self, words: list[str]) -> str | None:
        """Return the name of the person who is given the floor in the last two sentences of `words`."""
        cues, sentences = self._cues, self._split_sentences(words)
        for sentence in reversed(sentences[-2:]):
            text = " ".join(sentence).lower()
            matches = cues.floor_pattern.finditer(text)
            cue_spans = [(text.count(" ", 0, match.start()), text.count(" ", 0, match.end()) + 1) for match in matches]
            candidates = []
            for start, end, name in self._find_name_spans(sentence):
                left_context = " ".join(sentence[max(start - _MAX_THANKS_CUE_DISTANCE, 0) : start]).lower()
                if cues.thanks_pattern.search(left_context) and all(cue_start >= start for cue_start, _ in cue_spans):
                    continue
                # An announcement may consist of the name alone.
                if sentence is sentences[-1] and (start, end) == (0, len(sentence)):
                    return name
                candidates += [(max(start - cue_end, cue_start - end), name) for cue_start, cue_end in cue_spans]
            if candidates and min(candidates)[0] <= _MAX_FLOOR_CUE_DISTANCE:
                return min(candidates)[1]
            if cue_spans and len(sentence) > _MIN_TURN_WORDS:
                # The floor was given to an unnamed speaker, such as the Commission.
                return None
        return None

    def _split_sentences(self, words: list[str]) -> list[list[str]]:
        sentences: list[list[str]] = [[]]
        for word in words:
            sentences[-1].append(word)
            if word[-1] in ".?!" and len(word) > 2 and word[:-1].lower() not in self._language.words.addresses:
                sentences.append([])
        return list(filter(None, sentences))

    def _find_name_spans(self, sentence: list[str]) -> Iterator[tuple[int, int, str]]:
        """Yield (start, end, name) for capitalised words with a title or an expected name. Spans include titles."""
        words, suffixes = zip(*(_WORD_AND_SUFFIX_PATTERN.findall(word)[0] for word in sentence), strict=True)
        titles = self._language.words.titles | self._language.words.addresses | self._cues.postfix_titles
        is_title = [word.lower() in titles for word in words] + [False]
        start = 0
        while start < len(words):
            # The candidate is the longest span that has no title and no inner punctuation.
            end, max_end = start, min(start + _MAX_NAME_WORDS, len(words))
            while end < max_end and not is_title[end] and (end == start or not suffixes[end - 1]):
                end += 1
            is_after_punctuation = start > 0 and suffixes[start - 1].strip(".")
            title_count = 0 if is_after_punctuation else sum(takewhile(bool, reversed(is_title[:start])))
            length, name = self._match_name(words[start:end], has_title=title_count > 0)
            if not name and is_title[end] and words[end].lower() in self._cues.postfix_titles:
                length, name = self._match_name(words[start:end], has_title=True)
            end = start + length
            if name and not words[end - 1].endswith(("'s", "’s")):
                yield start - title_count, end + 1 if is_title[end] else end, name
            start += length or 1

    def _match_name(self, words: Sequence[str], *, has_title: bool) -> tuple[int, str]:
        """Return the word count and full form of the name that starts `words`. Without a title, two must match."""
        for length in range(len(words), 0 if has_title else 1, -1):
            if words[length - 1][:1].isupper():
                matches = {name for name in self._expected_names if self._is_variant(words[:length], name.split())}
                if len(matches) == 1:
                    return length, matches.pop()
        stop_words = self._language.words.stop
        name_words = list(takewhile(lambda word: word.istitle() and word.lower() not in stop_words, words))
        return (len(name_words), " ".join(name_words)) if has_title else (0, "")

    def _is_variant(self, words: Sequence[str], full_name: list[str]) -> bool:
        """Return whether `words` are a suffix of `full_name`, or its first and last word (reversed in Hungarian)."""
        variants = (full_name[-len(words) :], [full_name[0], full_name[-1]], [full_name[-1], full_name[0]])
        return len(full_name) > 1 and any(
            all(is_same_name(*pair, self._language) for pair in zip(words, variant, strict=True))
            for variant in variants
            if len(variant) == len(words)
        )


@cache
def _load_cues() -> dict[str, _CuePatterns]:
    return {code: _compile_cues(table) for code, table in read_toml(LANGUAGES_DIRECTORY / "floor.toml").items()}


def _compile_cues(table: dict[str, str]) -> _CuePatterns:
    floor, thanks = (re.compile(rf"\b(?:{table.get(key, NO_MATCH_PATTERN)})(?!\w)") for key in ("floor", "thanks"))
    return _CuePatterns(floor, thanks, frozenset(table.get("after_name", "").split()))
