"""The `plenary evaluate` subcommand."""

import argparse
import heapq
import json
import logging
import sys
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import ner
from ner.analysis.rendering import write_table
from ner.cli import options
from ner.records import Mention, Sentence, Span

if TYPE_CHECKING:
    from ner.annotation.annotator import Annotator

log = logging.getLogger(__name__)

_LABELS_HELP = "JSON (Plenary's, doccano's, Label Studio's or Prodigy's), columns of IO, BIO or BIOES tags, or .ck"
_ACTIONS = ("score", "convert", "sample", "agreement", "transcripts")


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "score a model, convert labels, sample sentences, or compare annotators"
    actions = options.add_subcommand(subparsers, "evaluate", summary).add_subparsers(required=True, metavar="ACTION")

    summary = "score a model or its predictions (the default action)"
    score = options.add_subcommand(actions, "score", summary, _score_predictions)
    score.add_argument("gold", type=Path, metavar="GOLD", help=_LABELS_HELP)
    score.add_argument("predictions", nargs="?", type=Path, metavar="PREDICTIONS", help="instead of running a model")
    score.add_argument("--model", help="a model directory or a Hugging Face name (default: the bundled model)")
    options.add_dictionary_options(score)
    options.add_device_option(score)
    score.add_argument("--language", metavar="CODE", help="the language of the texts (default: detected per text)")
    score.add_argument("--only", choices=("model", "dictionary"), help="score only this component")
    score.add_argument("--unified", action="store_true", help="ignore types")
    score.add_argument("--errors", type=int, default=15, metavar="N", help="list the N most frequent errors")
    score.add_argument("--format", choices=("table", "json"), default="table")

    convert = options.add_subcommand(actions, "convert", "print a labelled file in another format", _convert_labels)
    convert.add_argument("file", type=Path, metavar="FILE", help=_LABELS_HELP)
    convert.add_argument("--to", required=True, choices=("io", "bio", "bioes", "ck", "doccano", "jsonl"))

    sample = options.add_subcommand(actions, "sample", "print random sentences for doccano", _sample_sentences)
    sample.add_argument("inputs", nargs="+", metavar="INPUT", help="warehouses or text files")
    sample.add_argument("--size", type=int, default=200, metavar="N")
    sample.add_argument("--language", default="en")
    sample.add_argument("--seed", type=int, default=0)

    agreement = options.add_subcommand(actions, "agreement", "measure two annotators' agreement", _measure_agreement)
    agreement.add_argument("files", nargs=2, type=Path, metavar="FILE", help=_LABELS_HELP)

    summary = "measure a recogniser's error rates and its names"
    transcripts = options.add_subcommand(actions, "transcripts", summary, _score_transcripts)
    transcripts.add_argument("reference", type=Path, metavar="REFERENCE", help="JSON lines with id, text and names")
    transcripts.add_argument("hypothesis", type=Path, metavar="HYPOTHESIS", help="JSON lines with id and text")
    for action_parser in (convert, sample, agreement, transcripts):
        options.add_encoding_option(action_parser)


def insert_default_action(argv: list[str]) -> list[str]:
    """Expand `argv` from `evaluate GOLD` to `evaluate score GOLD`."""
    match argv:
        case ["evaluate", argument, *other_arguments] if argument not in (*_ACTIONS, "-h", "--help"):
            return ["evaluate", "score", argument, *other_arguments]
    return argv


def _score_predictions(arguments: argparse.Namespace) -> None:
    from ner.evaluation import error_analysis, scores, type_names

    gold = _read_annotations(arguments.gold)
    predicted = _get_predictions(arguments, gold)
    if arguments.unified:
        gold, predicted = scores.unify_types(gold), scores.unify_types(predicted)
    else:
        gold, predicted = type_names.reconcile_types(gold, predicted)
    results, matrix = scores.compute_scores(gold, predicted), error_analysis.compute_confusion_matrix(gold, predicted)
    error_counts = error_analysis.find_most_common_errors(gold, predicted, arguments.errors)
    error_columns = ("count", *error_analysis.TaggingError._fields)
    error_rows = [(count, *error) for error, count in error_counts]
    if arguments.format == "json":
        report = {
            "scores": {name: score._asdict() for name, score in results.items()},
            "confusion": matrix,
            "errors": [dict(zip(error_columns, row, strict=True)) for row in error_rows],
        }
        print(json.dumps(report, ensure_ascii=False))
        return
    rows = [(name, *map("{:.3f}".format, metrics), support) for name, (*metrics, support) in results.items()]
    write_table(("type", *scores.Score._fields), rows, sys.stdout)
    print()
    write_table(("expected \\ found", *matrix), [(name, *row.values()) for name, row in matrix.items()], sys.stdout)
    if error_rows:
        print()
        write_table(error_columns, error_rows, sys.stdout)


def _read_annotations(path: Path) -> list[Sentence]:
    from ner.evaluation import offsets, readers

    sentences = readers.read_labelled_sentences(path)
    offsets.validate_word_boundaries(sentences, path)
    return sentences


def _get_predictions(arguments: argparse.Namespace, gold: list[Sentence]) -> list[Sentence]:
    from ner.evaluation import readers, scores

    if arguments.predictions:
        if arguments.model or arguments.dictionaries or arguments.only:
            raise ner.PlenaryError("PREDICTIONS cannot be combined with --model, --dictionary or --only.")
        return scores.align_by_text(gold, readers.read_labelled_sentences(arguments.predictions))
    annotator = ner.load(arguments.model, dictionaries=arguments.dictionaries, device=arguments.device, stance=False)
    if arguments.only:
        return scores.predict_labels(partial(_tag_with_component, annotator, arguments.only, arguments.language), gold)
    return scores.predict_labels(partial(annotator.tag, language=arguments.language), gold)


def _tag_with_component(
    annotator: Annotator, component: str, declared_language: str | None, texts: list[str]
) -> list[Sequence[Span | Mention]]:
    texts_by_language = defaultdict(list)
    for text in texts:
        texts_by_language[annotator.resolve_language(text, declared_language)].append(text)
    spans_by_text: dict[str, Sequence[Span | Mention]] = {}
    for language in filter(annotator.select_model, texts_by_language):
        batch = texts_by_language[language]
        if component == "model":
            spans_by_text |= zip(batch, annotator.get_tagger(language).tag(batch), strict=True)
        else:
            spans_by_text |= zip(batch, annotator.tag_without_model(batch, language), strict=True)
    return [spans_by_text.get(text, ()) for text in texts]


def _convert_labels(arguments: argparse.Namespace) -> None:
    from ner.evaluation import readers, writers

    print(*writers.format_labelled_lines(readers.read_labelled_sentences(arguments.file), arguments.to), sep="\n")


def _sample_sentences(arguments: argparse.Namespace) -> None:
    from ner.evaluation.writers import format_labelled_lines
    from ner.training.corpus import Corpus
    from ner.training.sampling import hash_to_unit_interval

    texts = Corpus.find(arguments.inputs, language=arguments.language, seed=arguments.seed).read_sentences()
    sample = heapq.nsmallest(arguments.size, texts, key=lambda text: hash_to_unit_interval(text, arguments.seed))
    print(*format_labelled_lines(map(Sentence, sample), "doccano"), sep="\n")


def _measure_agreement(arguments: argparse.Namespace) -> None:
    from ner.evaluation import agreement, scores, type_names

    first, second = map(_read_annotations, arguments.files)
    shared_first, shared_second = scores.intersect_by_text(first, second)
    if not shared_first:
        raise ner.PlenaryError("{} and {} have no text in common.".format(*arguments.files))
    if unshared_count := len(first) + len(second) - 2 * len(shared_first):
        message = "Scoring the %d texts that both files contain, and skipping %d that only one file contains."
        log.warning(message, len(shared_first), unshared_count)
    _print_metrics(agreement.compute_agreement(*type_names.reconcile_types(shared_first, shared_second))._asdict())


def _score_transcripts(arguments: argparse.Namespace) -> None:
    from ner.evaluation.transcripts import score_transcript_files

    _print_metrics(score_transcript_files(arguments.reference, arguments.hypothesis)._asdict())


def _print_metrics(metrics: dict[str, float | None]) -> None:
    rows = [(name, "undefined" if value is None else f"{value:.3f}") for name, value in metrics.items()]
    write_table(("measure", "value"), rows, sys.stdout)
