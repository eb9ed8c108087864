"""The model card: a Markdown record of a model's training data, settings and scores."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ner.evaluation.scores import Score
from ner.text.tokens import count_words
from ner.training.hyperparameter_search import Trial
from ner.training.recipe import Recipe
from ner.training.task import Task


def render_model_card(
    recipe: Recipe, task: Task, settings: Any, scores: Mapping[tuple[str, str], Score], trials: Sequence[Trial]
) -> str:
    """Return the card of a model trained with `recipe`. Paths are reduced to file names because models are shared."""
    texts = [text for sentences in task.sentences_by_language.values() for text in sentences] or task.texts
    summary = f"{len(texts):,} sentences, {sum(map(count_words, texts)):,} words, version `{task.corpus_version}`"
    dictionary_rows = [
        (Path(name).name, f"{len(dictionary):,}", f"`{dictionary.version}`")
        for name, dictionary in zip([*recipe.dictionaries, "core"], task.dictionaries, strict=False)
    ]
    score_rows = [
        (*key, f"{precision:.3f}", f"{recall:.3f}", f"{f1:.3f}", f"{low:.3f} to {high:.3f}")
        for key, (precision, recall, f1, low, high, _) in scores.items()
    ]
    data_sections = [
        f"{', '.join(Path(name).name for name in recipe.inputs)} ({', '.join(recipe.languages)}): {summary}.",
        _format_table(("Dictionary", "Names", "Version"), dictionary_rows),
    ]
    score_table = _format_table(("Set", "Found by", "Precision", "Recall", "F1", "95% interval"), score_rows)
    sections = _build_sections(recipe, settings, data_sections, score_table)
    if trials:
        trial_rows = [
            (", ".join(f"{name} {_format_value(value)}" for name, value in trial.values.items()), f"{trial.f1:.3f}")
            for trial in trials
        ]
        note = "The best trial was selected on the first development set, so its score there is biased upwards."
        sections += ["## Search", note, _format_table(("Settings", "F1"), trial_rows)]
    return "\n\n".join(sections) + "\n"


def render_stance_model_card(recipe: Recipe, settings: Any, sentence_count: int, scores: Mapping[str, float]) -> str:
    """Return the card of a stance model. `scores` has the macro-F1 for each development file."""
    summary = f"{', '.join(dict.fromkeys(Path(name).name for name in recipe.inputs))}: {sentence_count:,} sentences."
    score_table = _format_table(("Set", "Macro-F1"), [(name, f"{score:.3f}") for name, score in scores.items()])
    return "\n\n".join(_build_sections(recipe, settings, [summary], score_table)) + "\n"


def _build_sections(recipe: Recipe, settings: Any, data_sections: Sequence[str], score_table: str) -> list[str]:
    setting_rows = [(name, _format_value(value)) for name, value in (asdict(settings) | {"seed": recipe.seed}).items()]
    sections = [
        f"# A Plenary model, trained by `{recipe.method}`",
        recipe.description.strip(),
        "## Data",
        *data_sections,
        "## Settings",
        _format_table(("Setting", "Value"), setting_rows),
        "## Development scores",
        score_table or "None: no labelled file was given with `--dev`.",
    ]
    return list(filter(None, sections))


def _format_value(value: object) -> str:
    if isinstance(value, tuple | list) and value and isinstance(value[0], str):
        return ", ".join(map(_format_value, value))
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else str(value)


def _format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows)) if rows else ""
