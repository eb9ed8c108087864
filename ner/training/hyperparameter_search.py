"""Grid search and random search over the settings of a training method."""

import logging
from collections.abc import Callable
from math import prod
from typing import Any, NamedTuple

import optuna
from optuna.samplers import GridSampler, RandomSampler

from ner.errors import PlenaryError
from ner.tagger.serialization import SerializableTagger
from ner.training.recipe import Recipe, apply_overrides

log = logging.getLogger(__name__)


class Trial(NamedTuple):
    values: dict[str, Any]
    f1: float


class _ValueRange(NamedTuple):
    low: Any
    high: Any


def search_hyperparameters(
    run_trial: Callable[[Any], tuple[SerializableTagger, float]], base_settings: Any, recipe: Recipe
) -> tuple[SerializableTagger, Any, list[Trial]]:
    """Call `run_trial` on variations of `base_settings`. Return the best tagger, its settings and all trials."""
    overrides = {name.replace("-", "_"): value for name, value in recipe.search.items()}
    search_space = {name: _parse_domain(base_settings, name, value) for name, value in overrides.items()}
    if not recipe.trials and any(isinstance(domain, _ValueRange) for domain in search_space.values()):
        raise PlenaryError("A LOW:HIGH range in --search requires --trials, the number of random samples.")
    grid = {name: list(range(len(domain))) for name, domain in search_space.items()}
    sampler = RandomSampler(recipe.seed) if recipe.trials else GridSampler(grid, recipe.seed)
    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    trials: list[Trial] = []
    best_result: dict[str, Any] = {}

    def evaluate_trial(trial: optuna.Trial) -> float:
        values = {name: _suggest_value(trial, name, domain) for name, domain in search_space.items()}
        settings = apply_overrides(base_settings, values)
        tagger, f1 = run_trial(settings)
        log.info("F1 %.3f with %s", f1, values)
        if all(f1 > previous.f1 for previous in trials):
            best_result.update(tagger=tagger, settings=settings)
        trials.append(Trial(values, f1))
        return f1

    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.optimize(evaluate_trial, n_trials=recipe.trials or prod(map(len, grid.values())))
    return best_result["tagger"], best_result["settings"], trials


def _parse_domain(base_settings: Any, name: str, domain: Any) -> _ValueRange | list[Any]:
    def parse_value(value: object) -> Any:
        return getattr(apply_overrides(base_settings, {name: value}), name)

    if isinstance(domain, str) and domain.count(":") == 1:
        bounds = _ValueRange(*sorted(map(parse_value, domain.split(":"))))
        if type(bounds.low) not in (int, float):
            raise PlenaryError(f"--search {name}={domain}: {name} is not numeric. List its values with commas.")
        return bounds
    return [parse_value(value) for value in (domain if isinstance(domain, list) else str(domain).split(","))]


def _suggest_value(trial: optuna.Trial, name: str, domain: _ValueRange | list[Any]) -> Any:
    if not isinstance(domain, _ValueRange):
        return domain[trial.suggest_int(name, 0, len(domain) - 1)]
    if isinstance(domain.low, int):
        return trial.suggest_int(name, *domain)
    return trial.suggest_float(name, *domain, log=domain.low > 0)
