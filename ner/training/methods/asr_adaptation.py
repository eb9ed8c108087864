"""Adaptation of a tagger to ASR errors, by retraining on its labels of written text and on labelled transcripts."""

import json
from collections.abc import Callable, Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import torch
from tqdm import tqdm

from ner.annotation.merging import TaggerWithDictionaries
from ner.asr.models import SpeechModel
from ner.asr.transcription import transcribe_files
from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.labelling import Labeller
from ner.errors import PlenaryError
from ner.io.atomic import open_atomic_writer
from ner.io.documents import parse_json_records
from ner.io.files import compute_content_hash, read_lines
from ner.records import Mention, Sentence, TranscriptSegment, Word
from ner.sources.file_types import FileType, detect_file_type
from ner.tagger.base import Tagger
from ner.tagger.baselines.encoder_crf import EncoderCrf
from ner.tagger.devices import select_device
from ner.tagger.loading import Model
from ner.tagger.serialization import SerializableTagger
from ner.tagger.student_network import TorchStudent
from ner.text.sentences import split_sentences
from ner.text.tokens import tokenize_texts
from ner.training.examples import Example, build_examples_from_labels
from ner.training.methods.baselines.encoder_crf import EncoderTuningSettings, cache_encoder_vectors, fit_encoder_crf
from ner.training.predictions import label_with_student
from ner.training.recipe import PositiveFloat, PositiveInt, Ratio
from ner.training.student_training import fit_student, load_base_student
from ner.training.task import Task
from ner.transcripts.postprocessing import TranscriptPostprocessor

type _TranscriptLabeller = Callable[[Tagger, list[TranscriptPair]], list[Example]]
# A model and its id.
type _BaseModel = tuple[TorchStudent | EncoderCrf, str]


# The field names are the public keys of `--set` and of recipe files.
@dataclass(frozen=True, kw_only=True)
class Settings(EncoderTuningSettings):
    # JSON lines with "id", "text" and either the ASR output as "heard" or a clip named by the id in the same directory.
    pairs: str = ""
    recogniser: str = "facebook/wav2vec2-base-960h"
    # Also train on each transcript after post-processing, which is what the tagger gets by default.
    postprocessed: bool = False
    base: str = ""
    written_words: PositiveInt = 150_000
    # The labelled training files of a supervised base model, used instead of its predictions on written text.
    labelled: tuple[str, ...] = ()
    rounds: PositiveInt = 2
    # The number of copies of every transcript per epoch.
    repeats: PositiveInt = 3
    epochs: PositiveInt = 1
    caseless: Ratio = 0.35
    dropout: Ratio = 0.1
    learning_rate: PositiveFloat = 0.0005
    batch_words: PositiveInt = 1500


class TranscriptPair(NamedTuple):
    reference: str
    hypothesis: str


def self_train_on_hypotheses(task: Task, settings: Settings) -> SerializableTagger:
    """Self-train on ASR hypotheses, so that the training text has the same errors as the input at inference."""

    def label_transcripts(tagger: Tagger, pairs: list[TranscriptPair]) -> list[Example]:
        return label_with_student(tagger, [pair.hypothesis for pair in pairs], task)

    return _adapt_tagger(task, settings, "asr", label_transcripts)


def self_train_on_references(task: Task, settings: Settings) -> SerializableTagger:
    """Self-train on reference transcripts, the baseline of Pasad et al. (2022)."""

    def label_transcripts(tagger: Tagger, pairs: list[TranscriptPair]) -> list[Example]:
        return label_with_student(tagger, [pair.reference for pair in pairs], task)

    return _adapt_tagger(task, settings, "gold", label_transcripts)


def train_on_mapped_labels(task: Task, settings: Settings, base: _BaseModel | None = None) -> SerializableTagger:
    """Mapping and distilling: entities tagged in a reference transcript label the same words in its hypothesis."""
    examples: list[Example] = []

    def label_transcripts(tagger: Tagger, pairs: list[TranscriptPair]) -> list[Example]:
        # The labels are computed in the first round only, so the teacher is the model before adaptation.
        if not examples:
            predictions = TaggerWithDictionaries(tagger, task.labeller).tag(pair.reference for pair in pairs)
            sentences = [
                map_mentions(task.corrector.filter_mentions(mentions, reference, tagger.types), hypothesis)
                for mentions, (reference, hypothesis) in zip(predictions, pairs, strict=True)
                if hypothesis.strip()
            ]
            examples.extend(build_examples_from_labels(sentences, tagger.types))
        return examples

    return _adapt_tagger(task, settings, "mdistilling", label_transcripts, base)


def map_mentions(silver_mentions: Sequence[Mention], transcript: str) -> Sentence:
    """Label `transcript` by case-insensitive longest match of `silver_mentions`. Misrecognised names get no label."""
    names = Dictionary.from_entries(Entry(mention.text, mention.type, "silver") for mention in silver_mentions)
    [labels] = Labeller.from_dictionaries(names, should_ignore_case=True).label(tokenize_texts([transcript]))
    return Sentence(transcript, tuple(labels))


def _adapt_tagger(
    task: Task, settings: Settings, stage: str, label_transcripts: _TranscriptLabeller, base: _BaseModel | None = None
) -> SerializableTagger:
    """Retrain `base` or `settings.base`, calling `label_transcripts` with it in every round."""
    pairs = _exclude_held_out_pairs(_read_pairs(settings, task.workspace), task.held_out_sentences)
    if settings.postprocessed:
        pairs = list(_add_postprocessed_pairs(pairs))
    torch.manual_seed(task.seed)
    tagger, base_id = base or _load_base_model(settings.base, task.language)
    gold = task.read_labelled_files(map(Path, settings.labelled))
    if unknown_types := {label.types[0] for sentence in gold for label in sentence.labels} - set(tagger.types):
        raise PlenaryError(f"--set labelled: the base model does not support the type {min(unknown_types)}.")
    texts = [sentence.text for sentence in gold] or task.sample_texts(settings.written_words)
    if isinstance(tagger, EncoderCrf) and not settings.tuned_layers:
        cache_encoder_vectors(tagger.encoder, [*texts, *chain.from_iterable(pairs)], task)
    text_examples = build_examples_from_labels(gold, tagger.types) if gold else label_with_student(tagger, texts, task)
    for index in range(settings.rounds):
        examples = text_examples + label_transcripts(tagger, pairs) * settings.repeats
        schedule = task.build_schedule(f"{stage}-{index + 1}", settings, base_id, pairs)
        schedule = replace(schedule, seed=task.seed + index)
        if isinstance(tagger, EncoderCrf):
            tagger.head.dropout.p = settings.dropout
            fit_encoder_crf(tagger, examples, task, schedule, settings)
        else:
            fit_student(tagger, lambda _: examples, schedule, settings.caseless, settings.dropout)  # noqa: B023
    return tagger


def _add_postprocessed_pairs(pairs: list[TranscriptPair]) -> Iterator[TranscriptPair]:
    postprocessor = TranscriptPostprocessor(())
    for pair in pairs:
        words = tuple(Word(text, 0, 0) for text in pair.hypothesis.split())
        turns = postprocessor.build_speaker_turns([TranscriptSegment(0, 0, None, words)])
        yield from (pair, pair._replace(hypothesis=" ".join(turn.text for turn in turns)))


def _exclude_held_out_pairs(pairs: list[TranscriptPair], held_out_sentences: Set[str]) -> list[TranscriptPair]:
    """Drop the `pairs` with a side or a sentence in `held_out_sentences`, ignoring case and punctuation."""

    def normalize_text(text: str) -> str:
        return "".join(filter(str.isalnum, text.casefold()))

    keys = set(map(normalize_text, held_out_sentences)) - {""}
    pairs = [pair for pair in pairs if keys.isdisjoint(map(normalize_text, (*pair, *split_sentences(pair.reference))))]
    if not pairs:
        raise PlenaryError("--set pairs: the file has no record outside the development sets (--dev).")
    return pairs


def _load_base_model(name: str, language: str) -> _BaseModel:
    model = Model.find(name or None)
    if model.manifest and model.manifest.kind == EncoderCrf.kind:
        return EncoderCrf.load(model.directory, model.manifest, select_device()), model.id
    return load_base_student(name, language)


def _read_pairs(settings: Settings, workspace: Path) -> list[TranscriptPair]:
    if not settings.pairs:
        raise PlenaryError("This method requires transcripts with their clips. Pass --set pairs=FILE.jsonl.")
    path = Path(settings.pairs)
    records = [record for _, record in parse_json_records(read_lines(path), str(path))]
    clips = {clip.stem: clip for clip in path.parent.iterdir() if detect_file_type(clip, FileType.RECORDING)}
    clip_ids = [str(record.get("id")) for record in records if "heard" not in record]
    if missing_ids := [id_ for id_ in clip_ids if id_ not in clips]:
        raise PlenaryError(f'{path}: record {missing_ids[0]} has no "heard" and no clip of that name in {path.parent}.')
    texts = _transcribe_clips([clips[id_] for id_ in clip_ids], settings.recogniser, workspace) if clip_ids else {}
    return [
        TranscriptPair(record["text"], record["heard"] if "heard" in record else texts[str(record["id"])])
        for record in records
    ]


def _transcribe_clips(clips: list[Path], recogniser: str, workspace: Path) -> dict[str, str]:
    """Return the transcripts of `clips` by file stem, cached in `workspace`."""
    model = SpeechModel.find(recogniser)
    cache_directory = workspace / model.id.replace(":", "-")
    cache_paths = {clip: cache_directory / f"{compute_content_hash(clip)}.json" for clip in clips}
    if new_clips := [clip for clip in clips if not cache_paths[clip].exists()]:
        results = transcribe_files(model.load(select_device()), new_clips)
        for clip, segments in zip(new_clips, tqdm(results, "recognise", len(new_clips), mininterval=2), strict=True):
            if isinstance(segments, PlenaryError):
                raise segments
            with open_atomic_writer(cache_paths[clip]) as file:
                file.write(json.dumps(" ".join(word.text for segment in segments for word in segment.words)).encode())
    return {clip.stem: json.loads(cache_paths[clip].read_text()) for clip in clips}
