"""Audio and transcript helpers that the speech benchmarks share."""

import wave
from contextlib import contextmanager

import numpy as np

from ner.asr.audio_decoding import SAMPLE_RATE, stream_samples


def read_samples(path):
    """Decode the audio file at `path` to one array of float samples."""
    return np.concatenate(list(stream_samples(path)))


@contextmanager
def open_wav_writer(path):
    """Open `path` for mono 16-bit PCM at `SAMPLE_RATE`."""
    with wave.open(str(path), "wb") as writer:
        writer.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        yield writer


def encode_pcm(samples):
    """Convert float `samples` to 16-bit PCM bytes."""
    return (samples.clip(-1, 1) * 32767).astype("<i2").tobytes()


def join_words(segments):
    """Return the text of the transcript `segments`."""
    return " ".join(word.text for segment in segments for word in segment.words)
