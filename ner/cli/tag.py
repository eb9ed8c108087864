"""The `plenary tag` subcommand."""

import argparse
import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from itertools import batched, chain, groupby, islice, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any

import ner
from ner.cli import options
from ner.extras import require_extra
from ner.io import documents, encodings
from ner.io.discovery import find_files
from ner.io.files import translate_decoding_errors
from ner.records import POSTPROCESSING_STEPS, TranscriptSegment
from ner.sources import recordings, subtitles, texts
from ner.sources.file_types import FileType, detect_file_type
from ner.warehouse.settings import get_stance_choice

if TYPE_CHECKING:
    from ner.asr.recognition import Recogniser
    from ner.transcripts.tagging import TranscriptTagger

log = logging.getLogger(__name__)

_STANDARD_INPUT = Path("-")
_ENTITY_BATCH_SIZE = 1000
_FILES_HELP = '.jsonl with "id", "text", "language" and "date", a table, document, recording, directory, or - (stdin)'
_encode_json = json.JSONEncoder(ensure_ascii=False).encode


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "find the names in texts and recordings, without Spark"
    parser = options.add_subcommand(subparsers, "tag", summary, _tag_files)
    parser.add_argument("files", nargs="+", metavar="FILE", help=_FILES_HELP)
    parser.add_argument("--language", metavar="CODE", help="the language of the texts (default: detected per text)")
    options.add_input_options(parser)
    options.add_annotator_options(parser, "all texts")
    options.add_transcription_options(parser)


def _tag_files(arguments: argparse.Namespace) -> None:
    suffixes = (*texts.SUFFIXES, *recordings.SUFFIXES, *subtitles.SUFFIXES)
    paths = []
    for pattern in arguments.files:
        matches = [_STANDARD_INPUT] if pattern == "-" else find_files([pattern], suffixes)
        paths += [path for path in matches if not path.name.lower().endswith(recordings.SIDECAR_SUFFIXES)]
    if any(detect_file_type(path, FileType.RECORDING) for path in paths):
        require_extra("recordings", "A recording")
    tagger = _FileTagger(arguments)
    handlers = {FileType.RECORDING: tagger.tag_audio_files, FileType.TRANSCRIPT: tagger.tag_transcript_files}
    for file_type, group in groupby(paths, lambda path: detect_file_type(path, *handlers)):
        tag_files = handlers[file_type] if file_type else tagger.tag_text_files
        for record in tag_files(list(group)):
            _print_record(record)
    if tagger.failure_count:
        raise ner.PlenaryError(f"{tagger.failure_count} of {len(paths)} files could not be decoded.")


def _print_record(record: dict[str, Any]) -> None:
    """Print `record` as one line of JSON. Its entities are serialized in batches, to bound memory for long texts."""
    entities, separator = record.pop("entities"), ""
    sys.stdout.write(_encode_json(record).removesuffix("}") + ', "entities": [')
    for batch in batched(entities, _ENTITY_BATCH_SIZE, strict=False):
        sys.stdout.write(separator + _encode_json(batch)[1:-1])
        separator = ", "
    sys.stdout.write("]}\n")


class _FileTagger:
    """Converts input files to output records, and loads the models for recordings on first use."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        from ner.annotation.annotator import FALLBACK_LANGUAGE_KEY

        self._arguments = arguments
        models = options.parse_model_options(arguments.models, lambda _: [FALLBACK_LANGUAGE_KEY])
        stance = get_stance_choice(arguments.without, arguments.stance_model)
        self._annotator = ner.load(
            models, dictionaries=arguments.dictionaries, links=arguments.links, device=arguments.device, stance=stance
        )
        self.failure_count = 0

    def tag_text_files(self, paths: Iterable[Path]) -> Iterator[dict[str, Any]]:
        from ner.text.tokens import TAGGING_BATCH_CHARACTERS, batch_texts

        read_texts = partial(
            texts.read_texts, speech_path=self._arguments.speech_path, parliament=self._arguments.parliament
        )
        sources = (_read_standard_input() if path == _STANDARD_INPUT else read_texts(path) for path in paths)
        lookahead_documents, pending_documents = tee(chain.from_iterable(sources))
        for text_batch in batch_texts((document.text for document in lookahead_documents), TAGGING_BATCH_CHARACTERS):
            batch = list(islice(pending_documents, len(text_batch)))
            languages = [self._arguments.language or document.language for document in batch]
            parliaments = [document.parliament or self._arguments.parliament for document in batch]
            mention_lists = self._annotator.tag(
                text_batch, languages, [document.date for document in batch], parliaments
            )
            for document, mentions in zip(batch, mention_lists, strict=True):
                entities = map(ner.Mention._asdict, mentions)
                yield {"id": document.id, "text": document.text, "language": mentions.language, "entities": entities}

    def tag_audio_files(self, paths: list[Path]) -> Iterator[dict[str, Any]]:
        from tqdm import tqdm

        # Loading the model verifies that the audio libraries are installed, so it precedes the import.
        recogniser = self._recogniser
        from ner.asr.transcription import transcribe_files

        should_diarize = "speakers" not in self._arguments.without
        results = transcribe_files(
            recogniser, paths, self._arguments.prompt, self._user_names, should_diarize=should_diarize
        )
        for path, result in zip(paths, tqdm(results, total=len(paths), unit="file", disable=None), strict=True):
            if isinstance(result, ner.PlenaryError):
                log.error("%s", result)
                self.failure_count += 1
            else:
                yield self._tag_segments(path, result)

    def tag_transcript_files(self, paths: list[Path]) -> Iterator[dict[str, Any]]:
        from ner.transcripts.column_selection import read_least_noisy_column

        for path in paths:
            warnings: list[str] = []
            _, segments = read_least_noisy_column(path, None, warnings)
            for warning in warnings:
                log.warning("%s %s.", path, warning)
            yield self._tag_segments(path, segments)

    def _tag_segments(self, path: Path, segments: list[TranscriptSegment]) -> dict[str, Any]:
        if not any(segment.words for segment in segments):
            log.warning("No speech was detected in %s.", path)
        metadata = recordings.read_recording_metadata(path)
        return {"id": path.stem} | self._transcript_tagger.tag_recording(segments, metadata=metadata)

    @cached_property
    def _recogniser(self) -> Recogniser:
        from ner.asr.models import SpeechModel

        return SpeechModel.find(self._arguments.recogniser).load(self._arguments.device)

    @cached_property
    def _user_names(self) -> tuple[str, ...]:
        from ner.dictionary.sources.loading import read_dictionaries
        from ner.transcripts.postprocessing import collect_typed_names

        return collect_typed_names(read_dictionaries(self._arguments.dictionaries))

    @cached_property
    def _transcript_tagger(self) -> TranscriptTagger:
        from ner.transcripts.postprocessing import TranscriptPostprocessor
        from ner.transcripts.tagging import TranscriptTagger

        steps = [step for step in POSTPROCESSING_STEPS if step not in self._arguments.without]
        return TranscriptTagger(
            TranscriptPostprocessor(self._user_names, steps), self._annotator, self._arguments.parliament
        )


def _read_standard_input() -> Iterator[documents.Document]:
    """Yield the JSON lines of standard input if it starts with "{", and otherwise one document."""
    encoding = encodings.get_declared_encoding(_STANDARD_INPUT) or encodings.UTF_8
    with translate_decoding_errors("Standard input"):
        stream = io.TextIOWrapper(sys.stdin.buffer, encoding, newline="")
        first_line = stream.readline()
        if first_line.lstrip().startswith("{"):
            yield from documents.parse_json_documents(chain([first_line], stream), "Standard input")
        else:
            yield documents.Document("-", first_line + stream.read())
