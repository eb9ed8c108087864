"""Speaker embeddings of short windows of speech, from the bundled CAM++ network."""

from functools import cache
from math import ceil
from pathlib import Path
from typing import Any, NamedTuple

import kaldi_native_fbank as kaldi
import numpy as np
from numpy.typing import NDArray

from ner.asr.audio_decoding import SAMPLE_RATE, Samples
from ner.asr.segmentation import AudioSegment
from ner.tagger.runtime import create_onnx_session, get_thread_count

SpeakerEmbeddings = NDArray[np.float32]

_FRAMES_PER_SECOND, _MEL_BIN_COUNT = 100, 80
_WINDOW_FRAMES, _MAX_STRIDE_FRAMES = 148, 100


class WindowEmbeddings(NamedTuple):
    """The unit-length embeddings of one segment. An embedding applies from its start time to the next one."""

    start_times: NDArray[np.float64]
    embeddings: SpeakerEmbeddings


def embed_windows(segment: AudioSegment) -> WindowEmbeddings:
    """Compute the embeddings of evenly spaced, overlapping windows of `segment`."""
    features = _compute_filterbank_features(segment.samples)
    max_offset = max(len(features) - _WINDOW_FRAMES, 0)
    offsets = np.linspace(0, max_offset, 1 + ceil(max_offset / _MAX_STRIDE_FRAMES)).round().astype(int)
    windows = (features[offset : offset + _WINDOW_FRAMES] for offset in offsets)
    # np.resize repeats the features of a short segment to fill the window.
    inputs = (np.resize(window - window.mean(0), (1, _WINDOW_FRAMES, _MEL_BIN_COUNT)) for window in windows)
    embeddings = np.stack([_get_session().run(None, {"features": array})[0][0] for array in inputs])
    boundary_times = (offsets[:-1] + offsets[1:] + _WINDOW_FRAMES) / 2 / _FRAMES_PER_SECOND
    return WindowEmbeddings(segment.start + np.append(0, boundary_times), normalize_embeddings(embeddings))


def normalize_embeddings(embeddings: SpeakerEmbeddings) -> SpeakerEmbeddings:
    return np.asarray(embeddings / np.linalg.norm(embeddings, axis=-1, keepdims=True).clip(1e-9), np.float32)


def _compute_filterbank_features(samples: Samples) -> NDArray[np.float32]:
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, _MEL_BIN_COUNT
    filterbank = kaldi.OnlineFbank(options)
    filterbank.accept_waveform(SAMPLE_RATE, np.pad(samples, (0, max(SAMPLE_RATE // 10 - len(samples), 0))).tolist())
    return np.stack([filterbank.get_frame(index) for index in range(filterbank.num_frames_ready)])


@cache
def _get_session() -> Any:
    return create_onnx_session(Path(__file__).with_name("network.onnx"), get_thread_count())
