import tracemalloc
from itertools import pairwise

import av
import numpy as np
import pytest

from ner.asr import segmentation
from ner.asr.audio_decoding import SAMPLE_RATE, read_sample_ranges
from ner.asr.segmentation import detect_speech_segments
from ner.errors import PlenaryError

ENCODING_OPTIONS_BY_FILE_NAME = {
    "a.wav": {"rate": 8000},
    "a_10:11:09.flac": {"codec": "flac", "rate": 96_000, "layout": "5.1"},
    "a.mp3": {"codec": "libmp3lame", "rate": 44_100, "layout": "stereo"},
    "a.ogg": {"codec": "libopus", "rate": 48_000},
    "a.m4a": {"codec": "aac", "rate": 22_050},
    "a.mp4": {"codec": "aac", "rate": 48_000, "layout": "stereo"},
}


def compute_energy(samples):
    return (samples**2).sum()


def compute_envelope(samples):
    return np.abs(samples[: len(samples) // 800 * 800]).reshape(-1, 800).mean(1)


def write_tracks(path, *tracks):
    """Write `tracks`, each a list of channels, to `path`."""
    with av.open(str(path), "w") as container:
        layouts = ["mono" if len(channels) == 1 else "stereo" for channels in tracks]
        streams = [container.add_stream("pcm_s16le", rate=SAMPLE_RATE, layout=layout) for layout in layouts]
        for stream, layout, channels in zip(streams, layouts, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.stack(channels), "fltp", layout)
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux(stream.encode(frame))
    return path


@pytest.mark.parametrize(("file_name", "options"), ENCODING_OPTIONS_BY_FILE_NAME.items())
def test_segment_times_are_correct_and_seeking_returns_the_same_samples(
    write_recording, audio_clips, file_name, options
):
    path = write_recording(file_name, 20, "en", 15, "fr", 2, **options)
    segments = list(detect_speech_segments(path))
    french_segment = next(segment for segment in segments if segment.start > 30)
    assert segments[0].start == pytest.approx(19.7, abs=0.3)
    assert french_segment.start == pytest.approx(34.7 + len(audio_clips["en"]) / SAMPLE_RATE, abs=0.3)
    [samples] = read_sample_ranges(path, [(french_segment.start, french_segment.end)])
    assert len(samples) == len(french_segment.samples)
    assert np.corrcoef(compute_envelope(samples), compute_envelope(french_segment.samples))[0, 1] > 0.98


def test_silence_music_and_noise_have_no_segments(write_recording):
    times = np.arange(10 * SAMPLE_RATE) / SAMPLE_RATE
    chords = sum(np.sin(2 * np.pi * pitch * (1 + times // 1 % 3 / 8) * times) for pitch in (262, 330, 392)) / 5
    noise = np.random.default_rng(0).normal(0, 0.1, 10 * SAMPLE_RATE)
    assert not list(detect_speech_segments(write_recording("a.wav", 30, chords, noise)))
    assert not list(detect_speech_segments(write_recording("no samples.wav")))


def test_continuous_speech_is_split_without_loss_at_buffer_boundaries(write_recording, audio_clips, monkeypatch):
    monkeypatch.setattr(segmentation, "_BUFFER_SECONDS", 40)
    segments = list(detect_speech_segments(write_recording("a.wav", *["de"] * 14)))
    assert max(segment.end - segment.start for segment in segments) <= 30
    assert all(left.end <= right.start + 1e-6 for left, right in pairwise(segments))
    energy = sum(compute_energy(segment.samples) for segment in segments)
    assert energy == pytest.approx(14 * compute_energy(audio_clips["de"]), rel=0.01)


def test_peak_memory_is_independent_of_duration(write_recording, monkeypatch):
    def measure_peak_memory(repetition_count):
        path = write_recording("a.wav", *["en", 8] * repetition_count, rate=8000)
        tracemalloc.start()
        try:
            assert sum(1 for _ in detect_speech_segments(path)) >= repetition_count
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    monkeypatch.setattr(segmentation, "_BUFFER_SECONDS", 30)
    # The first call loads the voice activity model.
    measure_peak_memory(1)
    assert measure_peak_memory(15) < 1.3 * measure_peak_memory(5)


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"ffconcat version 1.0\nfile other.wav\n"])
def test_non_audio_file_is_rejected(write_file, write_recording, content):
    write_recording("other.wav", "en")
    with pytest.raises(PlenaryError, match=r"a\.mp3 cannot be decoded"):
        list(detect_speech_segments(write_file("a.mp3", content)))


def test_channels_in_opposite_phase_do_not_cancel(tmp_path, audio_clips):
    [segment] = detect_speech_segments(write_tracks(tmp_path / "a.wav", [audio_clips["en"], -audio_clips["en"]]))
    assert compute_energy(segment.samples) == pytest.approx(compute_energy(audio_clips["en"]), rel=0.01)


def test_second_track_is_used_with_a_warning_if_the_first_is_silent(tmp_path, audio_clips):
    path, warnings = write_tracks(tmp_path / "a.mkv", [0 * audio_clips["en"]], [audio_clips["en"]]), []
    [segment] = detect_speech_segments(path, warnings)
    assert warnings == ["has no speech on audio track 1, so track 2 is transcribed"]
    assert next(read_sample_ranges(path, [(segment.start, segment.end)], segment.track_index)).any()


def test_decoding_continues_after_corrupt_packets(write_recording):
    path = write_recording("a.mp3", "en", 10, "fr", 2, **ENCODING_OPTIONS_BY_FILE_NAME["a.mp3"])
    expected, data, warnings = list(detect_speech_segments(path)), bytearray(path.read_bytes()), []
    data[len(data) // 2 : len(data) // 2 + 2000] = np.random.default_rng(0).bytes(2000)
    path.write_bytes(data)
    segments = list(detect_speech_segments(path, warnings))
    assert (segments[0].start, segments[-1].end) == pytest.approx((expected[0].start, expected[-1].end), abs=0.5)
    assert "is corrupt" in warnings[0]
