"""Group the segments of a transcript into runs of words with one speaker and one language."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ner.records import TranscriptSegment, Word
from ner.sources.recordings import Turn
from ner.text.language_detection import detect_language

_MAX_SILENCE_SECONDS = 30
# Without this limit, a long meeting with no speaker turns would be a single speech.
_MAX_RUN_WORDS = 2000
# The approximate error of the time of a diarized speaker change.
_DIARIZATION_ERROR_SECONDS = 0.8
# A speaker change this close to the start or end of a segment does not split it.
_SEGMENT_MARGIN_SECONDS = 0.02
# Language detection is unreliable on shorter passages.
_MIN_PASSAGE_WORDS = 20


class WordRun(NamedTuple):
    """Consecutive words with one speaker and one language, grouped by segment."""

    speaker: str | None
    language: str
    segments: list[list[Word]]


def collect_words(segments: Iterable[TranscriptSegment]) -> list[Word]:
    return [word for segment in segments for word in segment.words]


def is_unformatted(words: Iterable[Word]) -> bool:
    """Return whether `words` have no title case and no punctuation, as in the output of Wav2Vec2."""
    texts = [word.text for word in words]
    # Upper-case words do not count, because hot words may keep their capitals.
    has_formatting = any((len(text) > 1 and text.istitle()) or not {*text}.isdisjoint(",.?") for text in texts)
    return not has_formatting and any(map(str.isalpha, texts))


def detect_transcript_language(segments: Iterable[TranscriptSegment], hints: Sequence[str] = ()) -> str:
    return detect_language(" ".join(word.text for word in collect_words(segments)).lower(), hints)


def split_at_speaker_changes(
    segments: Iterable[TranscriptSegment], turns: Sequence[Turn]
) -> Iterator[TranscriptSegment]:
    """Split `segments` at the most probable word boundary near the start of each of `turns`, and set the speakers."""
    start_times = [turn.start for turn in turns]
    for segment in segments:
        if not (turns and segment.words):
            yield segment
            continue
        next_turn_index = max(bisect(start_times, segment.start + _SEGMENT_MARGIN_SECONDS), 1)
        start, speaker = 0, turns[next_turn_index - 1].speaker
        for turn in turns[next_turn_index : bisect(start_times, segment.end - _SEGMENT_MARGIN_SECONDS)]:
            if (end := _find_word_boundary(segment.words, turn.start)) > start:
                yield segment.slice_words(start, end, speaker)
                start = end
            speaker = turn.speaker
        yield segment.slice_words(start, None, speaker)


def group_word_runs(
    segments: Sequence[TranscriptSegment], turns: Sequence[Turn], breaks: Sequence[float]
) -> Iterator[WordRun]:
    """Yield the runs of `segments`. `turns` override their speakers. No run spans a time in the sorted `breaks`."""
    start_times = [turn.start for turn in turns]

    def get_group_key(segment: TranscriptSegment, word: Word) -> tuple[int, str | None]:
        turn_count = bisect(start_times, (word.start + word.end) / 2)
        return bisect(breaks, word.start), turns[turn_count - 1].speaker if turn_count else segment.speaker

    run: WordRun | None = None
    run_key, word_count = None, 0
    for segment in _assign_languages(segments):
        for (break_count, speaker), group in groupby(segment.words, partial(get_group_key, segment)):
            words, key = list(group), (break_count, speaker, segment.language)
            silence_seconds = words[0].start - run.segments[-1][-1].end if run else 0
            if run is None or key != run_key or silence_seconds > _MAX_SILENCE_SECONDS or word_count >= _MAX_RUN_WORDS:
                if run:
                    yield run
                run, run_key, word_count = WordRun(speaker, segment.language or "", []), key, 0
            run.segments.append(words)
            word_count += len(words)
    if run:
        yield run


def _assign_languages(segments: Sequence[TranscriptSegment]) -> Iterator[TranscriptSegment]:
    if all(segment.language for segment in segments):
        yield from segments
        return
    main_language = detect_transcript_language(segments)
    # A recogniser with unformatted output is monolingual, and its errors would be detected as other languages.
    passages = [list(segments)] if is_unformatted(collect_words(segments)) else _split_into_passages(segments)
    for passage in passages:
        language = detect_transcript_language(passage, [main_language]) if len(passages) > 1 else main_language
        yield from (segment._replace(language=segment.language or language) for segment in passage)


def _split_into_passages(segments: Sequence[TranscriptSegment]) -> list[list[TranscriptSegment]]:
    """Group `segments` into passages that consist of complete sentences by one speaker."""
    passages: list[list[TranscriptSegment]] = []
    for _, turn in groupby((segment for segment in segments if segment.words), lambda segment: segment.speaker):
        turn_start, word_count = len(passages), 0
        passages.append([])
        for segment in turn:
            if word_count >= _MIN_PASSAGE_WORDS and passages[-1][-1].words[-1].text[-1] in ".?!":
                passages.append([])
                word_count = 0
            passages[-1].append(segment)
            word_count += len(segment.words)
        if word_count < _MIN_PASSAGE_WORDS / 2 and len(passages) - turn_start > 1:
            passages[-2:] = [passages[-2] + passages[-1]]
    return passages


def _find_word_boundary(words: Sequence[Word], time: float) -> int:
    """Return the index of the word boundary that best matches `time`. A sentence end has priority over a pause."""
    boundary_times = [*(word.start for word in words), words[-1].end]

    def score_boundary(index: int) -> tuple[bool, float]:
        pause = boundary_times[index] - words[index - 1].end if index else 0
        distance = max(boundary_times[index] - pause - time, time - boundary_times[index], 0)
        is_sentence_end = index in (0, len(words)) or words[index - 1].text[-1] in ".?!"
        is_within_error = distance <= _DIARIZATION_ERROR_SECONDS
        return is_sentence_end and is_within_error, min(pause, _DIARIZATION_ERROR_SECONDS) - distance

    return max(range(len(boundary_times)), key=score_boundary)
