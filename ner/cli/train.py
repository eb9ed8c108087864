"""The `plenary train` subcommand."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ner.analysis.rendering import write_table
from ner.cli import options
from ner.extras import require_extra
from ner.records import Span
from ner.training.methods import METHODS, STANCE_METHODS

if TYPE_CHECKING:
    from ner.tagger.loading import Model
    from ner.training.recipe import Recipe

# A smaller corpus is tagged faster without starting Spark.
_MIN_SPARK_CHARACTERS = 5_000_000


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "train a model from text and dictionaries, or from labels"
    parser = options.add_subcommand(subparsers, "train", summary, _train_model)
    add_argument = parser.add_argument
    assignment_options: dict[str, Any] = options.REPEATABLE | {"type": _parse_assignment}
    add_argument("inputs", nargs="*", metavar="INPUT", help="warehouses and text files, or a method's labelled files")
    add_argument("--out", required=True, type=options.parse_local_path, metavar="DIR", help="the model directory")
    add_argument("--method", choices=(*METHODS, *STANCE_METHODS), help="default: distill")
    options.add_dictionary_options(parser)
    add_argument("--no-core", dest="core", action="store_false", default=None, help="omit the core dictionary")
    add_argument("--no-tailor", dest="tailor", action="store_false", default=None, help="use every dictionary name")
    add_argument("--language", help="default: en; for projection, a comma-separated list")
    add_argument("--corpus-words", type=int, metavar="N", help="sample a larger corpus to this (default: 20 million)")
    add_argument("--seed", type=int)
    add_argument("--dev", action="append", metavar="FILE", help="labelled validation sentences; repeatable")
    add_argument("--set", dest="settings", metavar="NAME=VALUE", help="a setting of the method", **assignment_options)
    add_argument("--search", metavar="NAME=A,B|LOW:HIGH", help="the search space of a setting", **assignment_options)
    add_argument("--trials", type=int, metavar="N", help="run N random trials (default: a full grid search)")
    add_argument("--recipe", type=Path, metavar="FILE", help="a TOML file of these options, which they override")
    add_argument("--data", type=Path, metavar="DIR", help="the value of {data} in the recipe")
    add_argument("--workspace", type=Path, metavar="DIR", help="for checkpoints and teacher output (default: OUT.work)")


def _parse_assignment(argument: str) -> tuple[str, str]:
    name, separator, value = argument.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, not {argument}")
    return name, value


def _tag_corpus(model: Model, sentences: list[str]) -> list[list[Span]]:
    from ner.training.task import tag_locally

    if sum(map(len, sentences)) < _MIN_SPARK_CHARACTERS:
        return tag_locally(model, sentences)
    from ner.pipeline.training_corpus import tag_sentences

    return tag_sentences(model, sentences)


def _train_model(arguments: argparse.Namespace) -> None:
    from ner.training.recipe import Recipe, apply_overrides

    require_extra("training", "Training")
    recipe = Recipe.read(arguments.recipe, arguments.data) if arguments.recipe else Recipe()
    overrides = {field.name: getattr(arguments, field.name, None) for field in fields(Recipe)}
    overrides |= {name: getattr(recipe, name) | dict(getattr(arguments, name)) for name in ("settings", "search")}
    recipe = apply_overrides(recipe, {name: value for name, value in overrides.items() if value not in (None, [])})
    output_directory = arguments.out.resolve()
    workspace = arguments.workspace or output_directory.with_name(f"{output_directory.name}.work")
    train_model = _train_stance_model if recipe.method in STANCE_METHODS else _train_tagger
    train_model(recipe, output_directory, workspace)
    print(f"Wrote the model to {arguments.out}.")


def _train_tagger(recipe: Recipe, output_directory: Path, workspace: Path) -> None:
    from ner.training.trainer import run_recipe

    if scores := run_recipe(recipe, output_directory, workspace, options.sample_on_spark, _tag_corpus):
        metrics = ("precision", "recall", "f1")
        rows = [(*key, *(f"{getattr(score, name):.3f}" for name in metrics)) for key, score in scores.items()]
        write_table(("set", "found by", *metrics), rows, sys.stdout)


def _train_stance_model(recipe: Recipe, output_directory: Path, workspace: Path) -> None:
    from ner.training.stance.methods import run_stance_recipe

    if scores := run_stance_recipe(recipe, output_directory, workspace):
        write_table(("set", "macro-f1"), [(name, f"{score:.3f}") for name, score in scores.items()], sys.stdout)
