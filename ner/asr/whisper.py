"""The Whisper recogniser, which runs in faster-whisper: in 8 bits on a CPU and in half precision on a GPU."""

import ctypes
import math
from collections.abc import Sequence
from functools import partial
from importlib.metadata import distributions
from itertools import accumulate, batched, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import ctranslate2
import numpy as np
from faster_whisper import WhisperModel
from faster_whisper.tokenizer import Tokenizer
from faster_whisper.transcribe import get_compression_ratio

from ner.asr.audio_decoding import SAMPLE_RATE
from ner.asr.name_rescoring import score_name_alternatives
from ner.asr.recognition import Recogniser, TimedToken, build_transcript
from ner.asr.segmentation import AudioSegment
from ner.errors import PlenaryError
from ner.records import TranscriptSegment
from ner.tagger.runtime import get_thread_count
from ner.text.language_detection import detect_language

_CUBLAS_LIBRARY = "libcublas.so.12"
_BATCH_SIZE = 8
# Padding dominates the cost of a short segment, so a shorter window is tried first.
_MIN_WINDOW_SECONDS, _FULL_WINDOW_SECONDS, _MARGIN_SECONDS = 10, 30, 2
_MIN_TOKENS_PER_SECOND, _MAX_TOKENS_PER_SECOND = 1.6, 12
_MIN_WORDS_PER_SECOND, _TOLERANCE_SECONDS = 1.0, 4
_MAX_PROMPT_TOKENS = 80
# The reference implementation's limits and thresholds for a failed hypothesis.
_MAX_TOKENS, _MAX_COMPRESSION_RATIO, _MIN_MEAN_LOG_PROBABILITY, _NO_SPEECH_THRESHOLD = 224, 2.4, -1.0, 0.6
# With at least this probability, English is decoded in addition to the most probable language.
_MIN_ENGLISH_PROBABILITY = 0.02


class Hypothesis(NamedTuple):
    """Hypotheses compare by quality. `is_complete` is false if `tokens` loop, or are too few for the duration."""

    is_complete: bool
    mean_log_probability: float
    no_speech_probability: float
    language: str
    tokens: list[int]


class Whisper(Recogniser):
    """`converted_directory` is a model in CTranslate2's format. `encoded` has one encoder output per row."""

    def __init__(self, converted_directory: Path, device: str) -> None:
        kind, _, index = device.partition(":")
        if kind == "cuda":
            _load_cublas()
        compute_type = "int8" if kind == "cpu" else "float16"
        self._model = WhisperModel(str(converted_directory), kind, int(index or 0), compute_type, get_thread_count())
        self._network = self._model.model
        self._create_tokenizer = partial(
            Tokenizer, self._model.hf_tokenizer, self._network.is_multilingual, "transcribe"
        )

    def transcribe_segments(
        self, segments: Sequence[AudioSegment], prompt: str = "", user_names: tuple[str, ...] = ()
    ) -> list[TranscriptSegment]:
        results: dict[int, TranscriptSegment] = {}
        for is_retry in (False, True):
            pending = sorted(set(range(len(segments))) - results.keys(), key=lambda row: -len(segments[row].samples))
            for rows in batched(pending, _BATCH_SIZE, strict=False):
                seconds = math.ceil(len(segments[rows[0]].samples) / SAMPLE_RATE) + _MARGIN_SECONDS
                window = _FULL_WINDOW_SECONDS if is_retry else max(seconds, _MIN_WINDOW_SECONDS)
                batch = self._transcribe_batch([segments[row] for row in rows], window, prompt, user_names)
                results |= {row: result for row, result in zip(rows, batch, strict=True) if result}
        return [self._retry_in_halves(audio, results[row], prompt, user_names) for row, audio in enumerate(segments)]

    def _retry_in_halves(
        self, audio: AudioSegment, result: TranscriptSegment, prompt: str, user_names: tuple[str, ...]
    ) -> TranscriptSegment:
        """If decoding stops early even with the full window, it usually succeeds on the two halves."""
        if not 0 < len(result.words) < _MIN_WORDS_PER_SECOND * (audio.end - audio.start - _TOLERANCE_SECONDS):
            return result
        halves = self.transcribe_segments(audio.split_in_half(), prompt, user_names)
        fields: dict[str, Any] = {
            name: tuple(value for half in halves if half.language == result.language for value in getattr(half, name))
            for name in ("words", "confidences", "alternatives")
        }
        return result._replace(**fields) if len(fields["words"]) > len(result.words) else result

    def _transcribe_batch(
        self, segments: list[AudioSegment], window: int, prompt: str, user_names: tuple[str, ...]
    ) -> list[TranscriptSegment | None]:
        """Transcribe `segments` padded to `window` seconds. None means that a segment needs the full window."""
        padded = (np.pad(audio.samples, (0, window * SAMPLE_RATE - len(audio.samples))) for audio in segments)
        frame_count = min(window, _FULL_WINDOW_SECONDS) * self._model.frames_per_second
        features = np.stack([self._model.feature_extractor(samples)[:, :frame_count] for samples in padded])
        encoded = np.array(self._network.encode(_to_storage(features), to_cpu=True))
        results: list[TranscriptSegment | None] = []
        for row, hypothesis in enumerate(self._select_hypotheses(segments, encoded, prompt)):
            audio, is_uncertain = segments[row], hypothesis.mean_log_probability < _MIN_MEAN_LOG_PROBABILITY
            if window < _FULL_WINDOW_SECONDS and (is_uncertain or not hypothesis.is_complete):
                results.append(None)
            elif not hypothesis.tokens or (is_uncertain and hypothesis.no_speech_probability > _NO_SPEECH_THRESHOLD):
                results.append(build_transcript(audio, hypothesis.language, ()))
            else:
                results.append(self._build_segment(audio, encoded[[row]], hypothesis, user_names))
        return results

    def _select_hypotheses(self, segments: list[AudioSegment], encoded: np.ndarray, prompt: str) -> list[Hypothesis]:
        """Decode each of `segments` in its spoken language, and never as a translation."""
        probabilities, best_by_row = self._detect_languages(encoded), dict[int, Hypothesis]()
        languages = [max(scores, key=scores.__getitem__) for scores in probabilities]

        def decode_rows(language: str, rows: list[int]) -> dict[int, Hypothesis]:
            hypotheses = self._decode_rows([segments[row] for row in rows], encoded[rows], language, prompt)
            return dict(zip(rows, hypotheses, strict=True))

        for language in set(languages):
            best_by_row |= decode_rows(language, [row for row, code in enumerate(languages) if code == language])
        # Accented English is often detected as the speaker's native language, and decoding then fails.
        rows = [
            row
            for row, (is_complete, _, _, language, _) in best_by_row.items()
            if language != "en" and (probabilities[row]["en"] >= _MIN_ENGLISH_PROBABILITY or not is_complete)
        ]
        for row, english in (decode_rows("en", rows) if rows else {}).items():
            # Whisper large-v3-turbo outputs the spoken language even if the language token is English.
            if detect_language(self._model.hf_tokenizer.decode(english.tokens), ["en"]) != languages[row]:
                best_by_row[row] = max(best_by_row[row], english)
        return [best_by_row[row] for row in range(len(segments))]

    def _detect_languages(self, encoded: np.ndarray) -> list[dict[str, float]]:
        if not self._network.is_multilingual:
            return [{"en": 1.0}] * len(encoded)
        rows = self._network.detect_language(_to_storage(encoded))
        return [{token.strip("<|>"): probability for token, probability in row} for row in rows]

    def _decode_rows(
        self, segments: list[AudioSegment], encoded: np.ndarray, language: str, prompt: str
    ) -> list[Hypothesis]:
        tokenizer = self._create_tokenizer(language)
        prompt_ids = tokenizer.encode(f" {prompt}")[:_MAX_PROMPT_TOKENS] if prompt and language == "en" else []
        start_ids = self._model.get_prompt(tokenizer, prompt_ids, without_timestamps=True)
        max_tokens = min(_MAX_TOKENS_PER_SECOND * encoded.shape[1] // self._model.tokens_per_second, _MAX_TOKENS)
        # CTranslate2 generates at most half of `max_length` tokens.
        options = {"max_length": 2 * max_tokens, "beam_size": 1, "return_scores": True, "return_no_speech_prob": True}
        results, hypotheses = self._network.generate(_to_storage(encoded), [start_ids] * len(encoded), **options), []
        for audio, result in zip(segments, results, strict=True):
            [tokens], [score] = result.sequences_ids, result.scores
            is_looping = len(tokens) >= max_tokens - 1
            is_looping |= get_compression_ratio(tokenizer.decode(tokens)) > _MAX_COMPRESSION_RATIO
            is_complete = not is_looping and len(tokens) >= _MIN_TOKENS_PER_SECOND * (audio.end - audio.start - 1)
            tokens = remove_repetition_loops(tokens) if is_looping else tokens
            hypotheses.append(Hypothesis(is_complete, score, result.no_speech_prob, language, tokens))
        return hypotheses

    def _build_segment(
        self, audio: AudioSegment, encoded: np.ndarray, hypothesis: Hypothesis, user_names: tuple[str, ...]
    ) -> TranscriptSegment:
        tokenizer = self._create_tokenizer(hypothesis.language)
        frame_count = max(int((audio.end - audio.start) * self._model.frames_per_second), 2)

        def align_tokens(sequences: list[list[int]]) -> Any:
            rows = _to_storage(encoded.repeat(len(sequences), 0))
            return self._network.align(rows, tokenizer.sot_sequence, sequences, frame_count)

        [alignment] = align_tokens([hypothesis.tokens])
        times = {index: state / self._model.tokens_per_second for index, state in reversed(alignment.alignments)}
        texts, groups = tokenizer.split_tokens_on_unicode(hypothesis.tokens)
        tokens = [
            TimedToken(text, times[start], times[end], min(alignment.text_token_probs[start:end]))
            for text, (start, end) in zip(texts, pairwise(accumulate(map(len, groups), initial=0)), strict=True)
        ]
        segment = build_transcript(audio, hypothesis.language, tokens)

        def score_replacements(start: int, _: int, texts: list[str]) -> list[float]:
            prefix = tokenizer.encode("".join(f" {word.text}" for word in segment.words[:start]))
            results = align_tokens([prefix + tokenizer.encode(f" {text}") for text in texts])
            return [float(np.log(np.add(result.text_token_probs[len(prefix) :], 1e-30)).sum()) for result in results]

        return segment._replace(alternatives=tuple(score_name_alternatives(segment, score_replacements, user_names)))


def remove_repetition_loops(tokens: list[int]) -> list[int]:
    """Reduce a phrase that repeats at the end of `tokens` to one occurrence, so that its names are counted once."""
    for period in range(1, len(tokens) // 2 + 1):
        end = len(tokens)
        while end > period and tokens[end - 1] == tokens[end - 1 - period]:
            end -= 1
        if len(tokens) - end >= max(2 * period, 8):
            return tokens[:end]
    return tokens


def _to_storage(array: np.ndarray) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(array))


def _load_cublas() -> None:
    """Load the version of cuBLAS that CTranslate2 needs from its Python package, or else from the system."""
    packages = distributions(name="nvidia-cublas-cu12")
    paths = (package.locate_file(f"nvidia/cublas/lib/{_CUBLAS_LIBRARY}") for package in packages)
    try:
        ctypes.CDLL(str(next(paths, _CUBLAS_LIBRARY)))
    except OSError as error:
        hint = "In Plenary's source directory, run: pip install '.[whisper-gpu]'"
        raise PlenaryError(f"Whisper on a GPU requires {_CUBLAS_LIBRARY}. {hint}") from error
