"""The Parakeet recogniser: a token-and-duration transducer (TDT), with the network from transformers."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
import transformers
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ner.asr.audio_decoding import SAMPLE_RATE
from ner.asr.gaps import find_gaps, insert_words
from ner.asr.name_rescoring import score_name_alternatives
from ner.asr.numerals import write_numerals
from ner.asr.quantization import quantize_linear_layers
from ner.asr.recognition import Recogniser, TimedToken, build_transcript, group_word_tokens
from ner.asr.segmentation import AudioSegment
from ner.languages import ENGLISH, OFFICIAL_LANGUAGES
from ner.records import TranscriptSegment
from ner.tagger.devices import AdaptiveBatchSize, select_dtype
from ner.tagger.transformer import load_pretrained_model
from ner.text.language_detection import UNDETERMINED, detect_language
from ner.transcripts.postprocessing import GAP_MARKER

# The padded duration of one batch of the encoder. On a CPU, a larger one exceeds the processor's cache.
_CPU_BATCH_SECONDS, _GPU_BATCH_SECONDS = 30, 600
# The model does not report a language, so it is detected in the text. That is unreliable below `_MIN_DETECTION_WORDS`.
_LANGUAGES, _MIN_DETECTION_WORDS = {*OFFICIAL_LANGUAGES, "ru", "uk"} - {"ga"}, 6
# The model spells any other language by sound, with a mean word confidence below this. Fewer words prove nothing.
_MIN_MEAN_CONFIDENCE, _MIN_REJECTED_WORDS = 0.65, 3
# The transcript of a gap is inserted only if it has at least this many words.
_MIN_GAP_WORDS = 3
# Probabilities are raised to this power, which calibrates them to Whisper's and so to the thresholds of name repair.
_CALIBRATION_EXPONENT = 2


class _Emission(NamedTuple):
    """A token that the decoder emitted at the frame `start`, after which it continued at the frame `end`."""

    token_id: int
    start: int
    end: int
    probability: float


class Parakeet(Recogniser):
    def __init__(self, model_directory: Path, device: str) -> None:
        dtype = torch.float32 if device == "cpu" else select_dtype(device)
        self._model = load_pretrained_model(transformers.ParakeetForTDT, model_directory, device, dtype)
        self._device, self._config = device, self._model.config
        self._extractor = transformers.ParakeetFeatureExtractor.from_pretrained(model_directory)
        self._tokenizer = Tokenizer.from_file(str(model_directory / "tokenizer.json"))
        self._frame_seconds = self._extractor.hop_length * self._config.encoder_config.subsampling_factor / SAMPLE_RATE
        self._durations = torch.tensor(self._config.durations)
        self._batch_seconds = AdaptiveBatchSize(_CPU_BATCH_SECONDS if device == "cpu" else _GPU_BATCH_SECONDS)
        self._model.encoder.subsampling.to(memory_format=torch.channels_last)
        if device == "cpu":
            quantize_linear_layers(self._model.encoder.layers)
            quantize_linear_layers(self._model.joint)

    def transcribe_segments(
        self, segments: Sequence[AudioSegment], prompt: str = "", user_names: tuple[str, ...] = ()
    ) -> list[TranscriptSegment]:
        user_names += tuple(filter(None, map(str.strip, prompt.rstrip(". ").split(","))))
        results = self._transcribe_batch(segments, user_names)
        # The model can skip a sentence, above all after a change of speaker, but recognises it in isolation.
        gaps = [(row, gap) for row, audio in enumerate(segments) for gap in find_gaps(audio, results[row])]
        for (row, _), part in zip(gaps, self._transcribe_batch([gap for _, gap in gaps], user_names), strict=True):
            if len(part.words) >= _MIN_GAP_WORDS:
                results[row] = insert_words(results[row], part)
        return results

    @torch.inference_mode()
    def _transcribe_batch(
        self, segments: Sequence[AudioSegment], user_names: tuple[str, ...]
    ) -> list[TranscriptSegment]:
        if not segments:
            return []
        encoded = self._batch_seconds.run_with_backoff(partial(self._encode_segments, segments))
        rows = zip(segments, encoded, self._decode_greedily(encoded), strict=True)
        return [self._build_segment(*row, user_names) for row in rows]

    def _encode_segments(self, segments: Sequence[AudioSegment], batch_seconds: int) -> list[Tensor]:
        """Return the encoder's frames for each of `segments`. Batches have similar lengths, to minimise padding."""
        pending = sorted(range(len(segments)), key=lambda index: -len(segments[index].samples))
        frames_by_index: dict[int, Tensor] = {}
        while pending:
            size = max(batch_seconds * SAMPLE_RATE // len(segments[pending[0]].samples), 1)
            batch, pending = pending[:size], pending[size:]
            samples = [segments[index].samples for index in batch]
            inputs = self._extractor(samples, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            output = self._model.get_audio_features(**inputs.to(self._device, self._model.dtype))
            rows = zip(batch, output.pooler_output, output.attention_mask.sum(1).tolist(), strict=True)
            frames_by_index |= {index: frames[:length] for index, frames, length in rows}
        return [frames_by_index[index] for index in range(len(segments))]

    def _decode_greedily(self, encoded: list[Tensor]) -> list[list[_Emission]]:
        """Unlike `generate` in transformers, this returns probabilities and skips the rows that have finished."""
        blank_id, vocabulary_size = self._config.blank_token_id, self._config.vocab_size
        emissions: list[list[_Emission]] = [[] for _ in encoded]
        positions, max_symbols = [0] * len(encoded), self._config.max_symbols_per_step
        predictions, (hidden, cell) = self._predict_tokens([[blank_id]] * len(encoded))
        while rows := [row for row, frames in enumerate(encoded) if positions[row] < len(frames)]:
            frames = torch.stack([encoded[row][positions[row]] for row in rows])
            logits = self._model.joint(predictions[rows, 0], frames).float()
            probabilities, token_ids = logits[:, :vocabulary_size].softmax(-1).max(-1)
            durations = self._durations[logits[:, vocabulary_size:].argmax(-1).cpu()]
            emitting_rows = []
            for row, token_id, duration, probability in zip(
                rows, token_ids.tolist(), durations.tolist(), probabilities.tolist(), strict=True
            ):
                start = positions[row]
                is_stalled = len(emissions[row]) >= max_symbols and emissions[row][-max_symbols].start == start
                positions[row] += max(duration, token_id == blank_id or is_stalled)
                if token_id != blank_id:
                    emissions[row].append(_Emission(token_id, start, positions[row], probability))
                    emitting_rows.append(row)
            if rows := emitting_rows:
                inputs, state = [[emissions[row][-1].token_id] for row in rows], (hidden[:, rows], cell[:, rows])
                predictions[rows], (hidden[:, rows], cell[:, rows]) = self._predict_tokens(inputs, state)
        return emissions

    def _predict_tokens(
        self, token_ids: list[list[int]], state: tuple[Tensor, ...] | None = None
    ) -> tuple[Tensor, tuple[Tensor, Tensor]]:
        """Run the prediction network from `state` over the rows of `token_ids`, which are padded at the end."""
        decoder, inputs = self._model.decoder, pad_sequence(list(map(torch.tensor, token_ids)), batch_first=True)
        outputs, next_state = decoder.lstm(decoder.embedding(inputs.to(self._device)), state)
        return decoder.decoder_projector(outputs), next_state

    def _build_segment(
        self, audio: AudioSegment, frames: Tensor, emissions: list[_Emission], user_names: tuple[str, ...]
    ) -> TranscriptSegment:
        tokens = [
            TimedToken(self._get_token_text(token_id), start * self._frame_seconds, end * self._frame_seconds, score)
            for token_id, start, end, score in emissions
        ]
        segment = build_transcript(audio, detect_language("".join(token.text for token in tokens)), tokens)
        if len(segment.words) >= _MIN_REJECTED_WORDS and fmean(segment.confidences) < _MIN_MEAN_CONFIDENCE:
            return build_transcript(audio, UNDETERMINED, [TimedToken(GAP_MARKER, 0, audio.end - audio.start, 0)])
        confidences = tuple(round(confidence**_CALIBRATION_EXPONENT, 3) for confidence in segment.confidences)
        segment = segment._replace(confidences=confidences)
        offsets = [*(indices.start for indices in group_word_tokens(tokens)), len(tokens)]

        def score_replacements(start: int, end: int, texts: list[str]) -> list[float]:
            before, after = emissions[: offsets[start]], emissions[offsets[end] :]
            first_frame = before[-1].end if before else 0
            window = frames[first_frame : max(after[0].start, first_frame + 1) if after else None]
            scores = self._score_texts(window, [emission.token_id for emission in before], texts)
            return [_CALIBRATION_EXPONENT * score for score in scores]

        alternatives = tuple(score_name_alternatives(segment, score_replacements, user_names))
        if segment.language == ENGLISH.code:
            segment = write_numerals(segment)
        # Post-processing detects a missing language together with the adjacent segments.
        is_reliable = segment.language in _LANGUAGES and len(segment.words) >= _MIN_DETECTION_WORDS
        return segment._replace(language=segment.language if is_reliable else None, alternatives=alternatives)

    def _get_token_text(self, token_id: int) -> str:
        return str(self._tokenizer.id_to_token(token_id)).replace("▁", " ")

    def _score_texts(self, frames: Tensor, prefix: list[int], texts: list[str]) -> Iterator[float]:
        """Yield the log probability that `frames` contain each of `texts`, after the tokens `prefix`."""
        blank_id, vocabulary_size = self._config.blank_token_id, self._config.vocab_size
        *context, last_id = blank_id, *prefix
        state = None
        if context:
            state = tuple(tensor.repeat(1, len(texts), 1) for tensor in self._predict_tokens([context])[1])
        sequences = [self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts]
        predictions, _ = self._predict_tokens([[last_id, *ids] for ids in sequences], state)
        for ids, prediction in zip(sequences, predictions, strict=True):
            logits = self._model.joint(prediction[: len(ids) + 1, None], frames).float()
            scores = logits[..., :vocabulary_size].log_softmax(-1)
            lattice = (
                scores[range(len(ids)), :, ids],
                scores[..., blank_id],
                logits[..., vocabulary_size:].log_softmax(-1),
            )
            yield sum_alignments(*(tensor.cpu().double().exp() for tensor in lattice), durations=self._durations)


def sum_alignments(tokens: Tensor, blanks: Tensor, jumps: Tensor, *, durations: Tensor) -> float:
    """Return the log of the total probability of all paths that emit every token and pass the last frame.

    The tensors are indexed by the count of emitted tokens and the frame. They hold the probabilities of the next token,
    of a blank, and of each of `durations`.
    """
    frame_count = blanks.shape[1]
    targets = (torch.arange(frame_count)[:, None] + durations).clamp(max=frame_count).expand_as(jumps)
    transitions = jumps.new_zeros(*blanks.shape, frame_count + 1).scatter_add(-1, targets, jumps)
    # The probability of each frame, and of having passed the last one.
    forward = torch.eye(frame_count + 1, dtype=jumps.dtype)[0]
    for index, transition in enumerate(transitions):
        for frame, row in enumerate((blanks[index, :, None] * transition).triu(1)):
            forward = forward + forward[frame] * row
        if index < len(tokens):
            forward = (forward[:-1] * tokens[index]) @ transition
    return float(forward[-1].clamp(min=1e-300).log())
