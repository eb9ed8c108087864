"""Cluster speaker embeddings into turns, in two steps so that memory use does not grow with the recording.

Chunks of `CHUNK_SECONDS` are clustered independently, in parallel, and then merged by one embedding sum per speaker.
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage

from ner.asr.diarization.embedding import SpeakerEmbeddings, WindowEmbeddings, normalize_embeddings

CHUNK_SECONDS = 300
# Cosine similarity thresholds, tuned on synthetic meetings whose speakers are not in the benchmark.
_MIN_WINDOW_SIMILARITY, _MIN_SPEAKER_SIMILARITY = 0.38, 0.69
# The prior for the similarity between two windows of one speaker, which matters if a speaker has few windows.
_PRIOR_INTRA_SPEAKER_SIMILARITY = 0.55
_SPEAKER_CHANGE_COST, _SPEAKER_CHANGE_COST_AT_PAUSE = 0.3, 0.1
# The embedding of a smaller cluster, such as a cough or a speaker transition, is too noisy for merging.
_MIN_CLUSTER_WINDOWS = 4


class ChunkClusters(NamedTuple):
    """The speakers and turns of one chunk."""

    # One row per speaker: the sum of the window embeddings, and the window count in the last column.
    embedding_sums: SpeakerEmbeddings
    # Pairs of start time and row index in `embedding_sums`.
    turns: list[tuple[float, int]]


def cluster_chunk(segment_embeddings: Sequence[WindowEmbeddings]) -> ChunkClusters:
    """Cluster the windows of `segment_embeddings` by speaker, and smooth the labels with Viterbi decoding."""
    start_times, embeddings = map(np.concatenate, zip(*segment_embeddings, strict=True))
    labels = np.zeros(1, int)
    if len(embeddings) > 1:
        labels = fcluster(linkage(embeddings, "average", "cosine"), 1 - _MIN_WINDOW_SIMILARITY, "distance") - 1
    rows, sizes = np.column_stack([embeddings, np.ones(len(embeddings), np.float32)]), np.bincount(labels)
    sums, _ = _merge_speakers(_sum_by_label(rows, labels)[sizes >= min(_MIN_CLUSTER_WINDOWS, int(sizes.max()))])
    costs = []
    for windows in segment_embeddings:
        costs += [_SPEAKER_CHANGE_COST_AT_PAUSE] + [_SPEAKER_CHANGE_COST] * (len(windows.start_times) - 1)
    similarities = embeddings @ normalize_embeddings(sums[:, :-1]).T
    _, labels = np.unique(_decode_speaker_path(similarities, costs), return_inverse=True)
    change_indices = np.flatnonzero(np.diff(labels, prepend=-1))
    turns = [(round(float(start_times[index]), 2), int(labels[index])) for index in change_indices]
    return ChunkClusters(_sum_by_label(rows, labels), turns)


def merge_chunk_turns(chunks: Iterable[ChunkClusters]) -> list[tuple[float, int]]:
    """Return (start time, speaker number) for the turns of `chunks`. Numbers start at 1, in order of appearance."""
    sums: SpeakerEmbeddings | None = None
    turns: list[tuple[float, int]] = []
    for chunk_sums, chunk_turns in chunks:
        turns += [(start, speaker + (0 if sums is None else len(sums))) for start, speaker in chunk_turns]
        sums, new_indices = _merge_speakers(chunk_sums if sums is None else np.concatenate([sums, chunk_sums]))
        turns = [(start, int(new_indices[speaker])) for start, speaker in turns]
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speaker for _, speaker in turns), 1)}
    return [(next(group)[0], numbers[speaker]) for speaker, group in groupby(turns, itemgetter(1))]


def _sum_by_label(rows: SpeakerEmbeddings, labels: NDArray[np.intp]) -> SpeakerEmbeddings:
    return np.stack([rows[labels == label].sum(0) for label in range(labels.max() + 1)])


def _merge_speakers(sums: SpeakerEmbeddings) -> tuple[SpeakerEmbeddings, NDArray[np.intp]]:
    """Merge the rows of `sums` agglomeratively. Return the merged rows and the new index of every input row."""
    new_indices = np.arange(len(sums))
    while (similarities := np.triu(_estimate_similarities(sums), 1)).max() >= _MIN_SPEAKER_SIMILARITY:
        target, source = np.unravel_index(similarities.argmax(), similarities.shape)
        labels = np.arange(len(sums))
        labels[source:] -= 1
        labels[source] = target
        sums, new_indices = _sum_by_label(sums, labels), labels[new_indices]
    return sums, new_indices


def _estimate_similarities(sums: SpeakerEmbeddings) -> NDArray[np.float32]:
    """Return cosine similarities corrected for sampling noise, which lowers those of a speaker with few windows."""
    vectors, counts = sums[:, :-1], sums[:, -1]
    intra_similarities = ((vectors**2).sum(1) - counts + _PRIOR_INTRA_SPEAKER_SIMILARITY) / (counts * (counts - 1) + 1)
    scaled = vectors / (counts * np.sqrt(intra_similarities.clip(0.1)))[:, None]
    return np.asarray(scaled @ scaled.T)


def _decode_speaker_path(similarities: NDArray[np.float32], change_costs: list[float]) -> list[int]:
    """Return the Viterbi path over the windows (rows) and speakers (columns) of `similarities`."""
    scores, speakers, backpointers = np.zeros(similarities.shape[1]), np.arange(similarities.shape[1]), []
    for row, cost in zip(similarities, change_costs, strict=True):
        backpointers.append(np.where(scores >= scores.max() - cost, speakers, scores.argmax()))
        scores = np.maximum(scores, scores.max() - cost) + row
    path = [int(scores.argmax())]
    for previous_speakers in backpointers[:0:-1]:
        path.append(int(previous_speakers[path[-1]]))
    return path[::-1]
