import numpy as np
import pytest

from ner.asr.audio_decoding import SAMPLE_RATE
from ner.asr.diarization.clustering import cluster_chunk, merge_chunk_turns
from ner.asr.diarization.embedding import embed_windows
from ner.asr.segmentation import AudioSegment


@pytest.fixture(scope="module")
def speaker_clips(audio_clips):
    """The English clip, and a copy at 1.4 times the speed, whose higher pitch simulates a second speaker."""
    clip = audio_clips["en"]
    return clip, np.interp(np.arange(0, len(clip), 1.4), np.arange(len(clip)), clip).astype(np.float32)


def diarize_chunks(*chunks):
    return merge_chunk_turns(cluster_chunk(list(map(embed_windows, segments))) for segments in chunks)


def test_speaker_numbers_are_consistent_across_chunks(speaker_clips):
    low_pitch, high_pitch = speaker_clips
    first_chunk = [AudioSegment(0, low_pitch), AudioSegment(20, high_pitch)]
    second_chunk = [AudioSegment(300, high_pitch), AudioSegment(320, low_pitch)]
    assert diarize_chunks(first_chunk, second_chunk) == [(0, 1), (20, 2), (320, 1)]


def test_speaker_change_is_detected_without_a_pause(speaker_clips):
    change_time = pytest.approx(len(speaker_clips[0]) / SAMPLE_RATE, abs=1)
    assert diarize_chunks([AudioSegment(0, np.concatenate(speaker_clips))]) == [(0, 1), (change_time, 2)]


def test_segment_shorter_than_a_window_gets_a_speaker(audio_clips):
    assert diarize_chunks([AudioSegment(5, audio_clips["en"][: SAMPLE_RATE // 4])]) == [(5, 1)]
