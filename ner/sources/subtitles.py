"""Reader for SubRip and WebVTT subtitles, including their speaker labels."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.files import check_record_size, read_lines
from ner.io.tables import normalize_cell
from ner.sources.recordings import parse_timestamp

SUFFIXES = (".srt", ".vtt")
SIGNATURE_PATTERN = re.compile(r"WEBVTT|\d+\s*\n\d+:\d\d:\d\d[,.]\d+ *--> ")

_TIME_REGEX = r"(?:\d{1,4}:)?\d\d?:\d\d(?:[,.]\d+)?"
_TIMING_LINE_PATTERN = re.compile(rf"\s*({_TIME_REGEX})\s*-->\s*({_TIME_REGEX})(?!\S).*\s*")
_VOICE_TAG_PATTERN = re.compile(r"<v(?:\.[^\s<>]*)?\s+([^<>]+)>")
# WhisperX writes "[SPEAKER_00]: ", and Zoom "Ann Lee: ".
_BRACKETED_LABEL_PATTERN = re.compile(r"\[([^\[\]]{1,60})\]:\s*")
_NAME_LABEL_PATTERN = re.compile(r"([^\W\d_][^:,!?<>]{0,50}):\s+")
_MARKUP_PATTERN = re.compile(r"</?[a-zA-Z][^<>]*>|<[\d:.]+>|\{\\[^{}]*\}|^\s*(?:>>|&gt;&gt;)")
# Name labels are treated as speakers only if at least this fraction of the cues starts with one.
_MIN_LABELLED_FRACTION = 0.8


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str | None = None


def read_cues(path: Path) -> list[Cue]:
    """Return the cues of the file at `path`, split by speaker and without markup."""
    cues = [cue for raw_cue in _read_raw_cues(path) for cue in _split_by_voice(raw_cue)]
    labels = [_NAME_LABEL_PATTERN.match(cue.text) for cue in cues]
    if len(cues) < 2 or sum(map(bool, labels)) < _MIN_LABELLED_FRACTION * len(cues):
        return cues
    return [
        cue._replace(speaker=label[1], text=cue.text[label.end() :]) if label and not cue.speaker else cue
        for cue, label in zip(cues, labels, strict=True)
    ]


def _read_raw_cues(path: Path) -> Iterator[Cue]:
    previous_end, previous_line = None, None
    for start, end, lines in _read_timed_lines(path):
        # In roll-up captions, each cue repeats the last line of the previous cue.
        is_repeat = start == previous_end and _MARKUP_PATTERN.sub("", lines[0]) == previous_line
        is_roll_up = is_repeat and (len(lines) > 1 or end - start < 0.1)
        yield Cue(start, end, " ".join(lines[1:] if is_roll_up else lines))
        previous_end, previous_line = end, _MARKUP_PATTERN.sub("", lines[-1])


def _read_timed_lines(path: Path) -> Iterator[tuple[float, float, list[str]]]:
    """Empty lines separate blocks. Lines before a block's timing line are a cue identifier or a comment."""
    character_count = 0
    for is_separator, block in groupby(enumerate(read_lines(path), 1), lambda item: item[1] == "\n"):
        cues, lines = [], list[str]()
        for number, line in () if is_separator else block:
            character_count += len(line)
            check_record_size(character_count, path)
            if timing := _TIMING_LINE_PATTERN.fullmatch(line):
                # If the empty line is missing, the number of this cue was appended to the previous cue.
                while lines and lines[-1].isdigit():
                    lines.pop()
                lines = []
                cues.append((parse_timestamp(timing[1]), parse_timestamp(timing[2]), lines))
            elif "-->" in line:
                raise PlenaryError(f"{path}, line {number}: expected times such as 00:01:02,500 --> 00:01:04,000.")
            elif line.strip():
                lines.append(line.strip())
        yield from ((start, end, cue_lines) for start, end, cue_lines in cues if cue_lines)


def _split_by_voice(cue: Cue) -> Iterator[Cue]:
    untagged_text, *parts = _VOICE_TAG_PATTERN.split(cue.text)
    for speaker, text in ((None, untagged_text), *zip(parts[::2], parts[1::2], strict=True)):
        text = html.unescape(_MARKUP_PATTERN.sub("", text)).strip()
        if label := _BRACKETED_LABEL_PATTERN.match(text):
            speaker, text = label[1], text[label.end() :]
        if text:
            yield Cue(cue.start, cue.end, text, normalize_cell(html.unescape(speaker)) if speaker else None)
