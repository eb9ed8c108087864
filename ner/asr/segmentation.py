"""Voice activity detection: split a recording at pauses into segments that fit a recogniser's input."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from ner.asr.audio_decoding import SAMPLE_RATE, Samples, count_audio_tracks, stream_samples

# Whisper's input is limited to 30 seconds.
_MAX_SEGMENT_SECONDS = 28
# A pause of this length may be a change of speaker, and therefore of language.
_MAX_PAUSE_SECONDS = 0.7
_BUFFER_SECONDS = 180
_VAD_OPTIONS = VadOptions(
    min_speech_duration_ms=200,
    max_speech_duration_s=_MAX_SEGMENT_SECONDS,
    min_silence_duration_ms=300,
    speech_pad_ms=300,
)


class AudioSegment(NamedTuple):
    """The `samples` of audio track `track_index` from `start` seconds."""

    start: float
    samples: Samples
    track_index: int = 0

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / SAMPLE_RATE

    def split_in_half(self) -> list[AudioSegment]:
        """Split at the 100 ms with the lowest amplitude in the middle third."""
        samples, step, third = self.samples, SAMPLE_RATE // 10, len(self.samples) // 3
        index = min(range(third, 2 * third, step), key=lambda offset: np.abs(samples[offset : offset + step]).sum())
        index += step // 2
        second_start = self.start + index / SAMPLE_RATE
        return [self._replace(samples=samples[:index]), self._replace(start=second_start, samples=samples[index:])]


def detect_speech_segments(path: Path, warnings: list[str] | None = None) -> Iterator[AudioSegment]:
    """Yield the segments of the first track of `path` that has speech, and append messages to `warnings`.

    Silence, music and noise are excluded, because a recogniser would hallucinate words and names for them.
    The text of the messages is stored in the column `recordings.remarks`.
    """
    warnings = [] if warnings is None else warnings
    error_times, has_speech = list[float](), False
    for track_index in range(count_audio_tracks(path)):
        for offset, samples in _split_stream(stream_samples(path, 0.0, track_index, error_times)):
            has_speech = True
            yield AudioSegment(offset / SAMPLE_RATE, samples, track_index)
        if has_speech:
            if track_index > 0:
                warnings.append(f"has no speech on audio track 1, so track {track_index + 1} is transcribed")
            break
    if error_times:
        warnings.append(f"is corrupt, first at {error_times[0]:.0f} seconds, so only decodable audio is transcribed")


def _split_stream(blocks: Iterable[Samples]) -> Iterator[tuple[int, Samples]]:
    """Yield the sample offset and the samples of every speech segment in `blocks`."""
    buffer: list[Samples] = []
    size = offset = 0
    for block in blocks:
        buffer.append(block)
        size += len(block)
        if size >= _BUFFER_SECONDS * SAMPLE_RATE:
            samples = np.concatenate(buffer)
            ranges, consumed_count = _detect_speech_ranges(samples), size - SAMPLE_RATE
            if ranges and ranges[-1][1] > consumed_count:
                # The last segment may continue in the next block, so it stays in the buffer.
                consumed_count, _ = ranges.pop()
            yield from ((offset + start, samples[start:end].copy()) for start, end in ranges)
            buffer, size, offset = [samples[consumed_count:]], size - consumed_count, offset + consumed_count
    if size:
        samples = np.concatenate(buffer)
        yield from ((offset + start, samples[start:end]) for start, end in _detect_speech_ranges(samples))


def _detect_speech_ranges(samples: Samples) -> list[tuple[int, int]]:
    ranges: list[tuple[int, int]] = []
    for timestamps in get_speech_timestamps(samples, _VAD_OPTIONS):
        start, end = timestamps["start"], timestamps["end"]
        is_adjacent = ranges and start - ranges[-1][1] < _MAX_PAUSE_SECONDS * SAMPLE_RATE
        if is_adjacent and end - ranges[-1][0] <= _MAX_SEGMENT_SECONDS * SAMPLE_RATE:
            start, _ = ranges.pop()
        ranges.append((start, end))
    return ranges
