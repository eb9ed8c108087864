"""Reader for the JSON output of Whisper, faster-whisper's tools and WhisperX, with optional word timestamps."""

import json
import re
from pathlib import Path
from typing import Any

from ner.errors import PlenaryError
from ner.io.files import get_format_suffix, open_text, read_file_head, read_record
from ner.records import TranscriptSegment, Word
from ner.sources.recordings import MAX_TIMESTAMP_SECONDS

_FIRST_KEY_PATTERN = re.compile(r'\{\s*"(?:text|segments|language|task|duration)"\s*:')
_SEGMENTS_PATTERN = re.compile(r'"segments"\s*:\s*\[\s*(?:\]|\{[^{}]*"start"\s*:)')
# Whisper writes the full text before the segments. For a long sitting, that text is about 1 MB.
_MAX_SEARCH_CHARACTERS = 1 << 23


def is_transcript(path: Path) -> bool:
    if get_format_suffix(path) != ".json" or not _FIRST_KEY_PATTERN.match(read_file_head(path)):
        return False
    with open_text(path) as file:
        return bool(_SEGMENTS_PATTERN.search(file.read(_MAX_SEARCH_CHARACTERS)))


def read_segments(path: Path) -> list[TranscriptSegment]:
    """Return the segments at `path`. The key `language` is ignored, because it covers only the first 30 seconds."""
    try:
        return list(map(_parse_segment, json.loads(read_record(path))["segments"]))
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError) as error:
        cause = error if isinstance(error, json.JSONDecodeError) else "each segment requires start, end and text"
        raise PlenaryError(f"{path} is not a valid JSON transcript: {cause}.") from error


def _parse_segment(segment: dict[str, Any]) -> TranscriptSegment:
    start, end, tokens = _parse_seconds(segment["start"]), _parse_seconds(segment["end"]), segment["text"].split()
    subwords: list[Word] = []
    for entry in segment.get("words") or ():
        # WhisperX omits the timestamps of a word that it could not align, such as a number.
        previous_end = subwords[-1].end if subwords else start
        times = [previous_end if entry.get(key) is None else _parse_seconds(entry[key]) for key in ("start", "end")]
        subwords += (Word(text, *times) for text in entry.get("word", entry.get("text", "")).split())
    # Alignment fails if a user has corrected `text` but not `words`.
    words = _align_subwords(tokens, subwords) or [Word(token, start, end) for token in tokens]
    speaker = segment.get("speaker")
    return TranscriptSegment(start, end, None, tuple(words), None if speaker is None else str(speaker))


def _align_subwords(tokens: list[str], subwords: list[Word]) -> list[Word] | None:
    """Join `subwords` to one word per token, or return None. Whisper splits a word such as "anti-fraud" in two."""
    words, remaining_subwords = [], iter(subwords)
    for token in tokens:
        word = next(remaining_subwords, None)
        while word and len(word.text) < len(token) and (subword := next(remaining_subwords, None)):
            word = Word(word.text + subword.text, word.start, subword.end)
        if not word or word.text != token:
            return None
        words.append(word)
    return words


def _parse_seconds(value: float) -> float:
    if not 0 <= float(value) < MAX_TIMESTAMP_SECONDS:
        raise ValueError(value)
    return float(value)
