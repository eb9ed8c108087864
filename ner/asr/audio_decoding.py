"""Decode audio and video files to a stream of mono samples, with the FFmpeg that PyAV bundles."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from ner.errors import PlenaryError

Samples = NDArray[np.float32]

SAMPLE_RATE = 16_000
# The first frames that a decoder outputs after a seek are inaccurate.
_PREROLL_SECONDS = 1.0
_MIN_GAP_SECONDS, _MAX_GAP_HOURS = 0.1, 48
# Two channels are in opposite phase if their difference has this many times the energy of their sum.
_OPPOSITE_PHASE_ENERGY_RATIO = 4


def count_audio_tracks(path: Path) -> int:
    with _open_container(path) as container:
        return len(container.streams.audio)


def stream_samples(
    path: Path, start_seconds: float = 0.0, track_index: int = 0, decode_error_times: list[float] | None = None
) -> Iterator[Samples]:
    """Yield track `track_index` of `path` from `start_seconds` in small blocks, so that memory use is constant.

    An undecodable packet is replaced with silence, and its time is appended to `decode_error_times`.
    """
    with _open_container(path) as container:
        track = container.streams.audio[track_index]
        assert track.time_base, "an input track has a time base"
        start_time = float((track.start_time or 0) * track.time_base) + start_seconds
        if start_seconds > _PREROLL_SECONDS:
            container.seek(int((start_time - _PREROLL_SECONDS) / track.time_base), stream=track)
        frames = _decode_packets(container.demux(track), [] if decode_error_times is None else decode_error_times)
        yield from _align_to_timestamps(_resample_frames(frames), start_time, path)


def read_sample_ranges(path: Path, time_ranges: list[tuple[float, float]], track_index: int = 0) -> Iterator[Samples]:
    """Yield the samples of the sorted, disjoint `time_ranges` from track `track_index` of `path`, in one pass."""
    blocks = stream_samples(path, time_ranges[0][0], track_index)
    block, offset = np.empty(0, np.float32), round(time_ranges[0][0] * SAMPLE_RATE)
    for start_seconds, end_seconds in time_ranges:
        start, end, parts = round(start_seconds * SAMPLE_RATE), round(end_seconds * SAMPLE_RATE), []
        while offset + len(block) < end and (next_block := next(blocks, None)) is not None:
            parts.append(block[max(start - offset, 0) :].copy())
            block, offset = next_block, offset + len(block)
        yield np.concatenate([*parts, block[max(start - offset, 0) : max(end - offset, 0)]])


@contextmanager
def _open_container(path: Path) -> Iterator[Any]:
    # Playlist formats are excluded: under any file name, they could make FFmpeg open other files or hosts.
    options = {"format_whitelist": "wav,w64,flac,mp3,ogg,mov,matroska,aac,asf,mpegts"}
    try:
        with path.open("rb") as file, av.open(file, "r", container_options=options) as container:
            if not container.streams.audio:
                raise PlenaryError(f"{path} has no audio track.")
            yield container
    except (av.FFmpegError, OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PlenaryError(f"{path} cannot be decoded as audio: {cause}.") from error


def _decode_packets(packets: Iterator[Any], error_times: list[float]) -> Iterator[av.AudioFrame]:
    """Append the times of decoding errors to `error_times`, and raise one only if no frame can be decoded."""
    frame_time, last_error = None, None
    try:
        for packet in packets:
            try:
                for frame in packet.decode():
                    frame_time = frame.time or 0.0
                    yield frame
            except av.FFmpegError as error:
                last_error = error
                error_times.append(frame_time or 0.0)
    except av.InvalidDataError as error:
        # The container is truncated or corrupt.
        last_error = error
        error_times.append(frame_time or 0.0)
    if last_error and frame_time is None:
        raise last_error


def _resample_frames(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    # A broadcast may change its sample rate or channel layout mid-stream.
    get_frame_format = attrgetter("layout.nb_channels", "layout.name", "sample_rate", "format.name")
    for (channel_count, *_), group in groupby(frames, get_frame_format):
        resampler = av.AudioResampler("fltp", "stereo" if channel_count == 2 else "mono", SAMPLE_RATE)
        for frame in group:
            yield from resampler.resample(frame)
        yield from resampler.resample(None)


def _downmix_channels(channels: Samples) -> Samples:
    if len(channels) == 1:
        return np.asarray(channels[0])
    mid, side = (channels[0] + channels[1]) / 2, (channels[0] - channels[1]) / 2
    # A miswired microphone puts the channels in opposite phase, so that their sum is silent.
    return np.asarray(side if side @ side > _OPPOSITE_PHASE_ENERGY_RATIO * (mid @ mid) else mid)


def _align_to_timestamps(frames: Iterable[av.AudioFrame], time: float, path: Path) -> Iterator[Samples]:
    """Drop the samples before `time` and fill gaps with silence, so that sample offsets equal playback times."""
    has_started = False
    for frame in frames:
        samples = _downmix_channels(frame.to_ndarray().astype(np.float32, copy=False))
        gap_seconds = frame.time - time if frame.time is not None else 0.0
        if gap_seconds > _MAX_GAP_HOURS * 3600:
            raise PlenaryError(f"{path} is corrupt: its timestamps have a gap of more than {_MAX_GAP_HOURS} hours.")
        if gap_seconds < 0 and not has_started:
            samples = samples[round(-gap_seconds * SAMPLE_RATE) :]
        elif gap_seconds > _MIN_GAP_SECONDS:
            for remaining_count in range(round(gap_seconds * SAMPLE_RATE), 0, -SAMPLE_RATE):
                yield np.zeros(min(SAMPLE_RATE, remaining_count), np.float32)
            time += gap_seconds
        if len(samples):
            has_started, time = True, time + len(samples) / SAMPLE_RATE
            yield samples
