"""Parsing and validation of recipes and settings."""

from dataclasses import asdict, dataclass
from pathlib import Path

import pytest

from ner.errors import PlenaryError
from ner.training.methods import METHODS, load_method
from ner.training.recipe import NonNegativeInt, PositiveInt, Ratio, Recipe, apply_overrides
from ner.training.stance.methods import DEFAULT_SETTINGS

RECIPE_PATHS = sorted((Path(__file__).parents[2] / "conf" / "recipes").glob("*.toml"))


@dataclass(frozen=True)
class Settings:
    epochs: PositiveInt = 3
    seed: NonNegativeInt = 1
    dropout: Ratio = 0.1
    tailor: bool = True
    widths: tuple[PositiveInt, ...] = (1,)
    teacher: str = ""


def test_strings_are_parsed_to_the_field_types():
    overrides = {"epochs": "1_000", "seed": 0, "dropout": ".5", "tailor": "False", "widths": "2, 4", "teacher": "7"}
    assert apply_overrides(Settings(), overrides) == Settings(1000, 0, 0.5, False, (2, 4), "7")


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("epochs", 0, "greater than 0"),
        ("epochs", "1.5", "valid integer"),
        ("epochs", True, "valid integer"),
        ("dropout", 1, "less than 1"),
        ("dropout", -0.1, "greater than or equal to 0"),
        ("dropout", "nan", "finite number"),
        ("tailor", "maybe", "valid boolean"),
        ("widths", 3, "valid tuple"),
        ("widths", "2,0", "greater than 0"),
        ("teacher", 7, "valid string"),
    ],
)
def test_the_error_for_an_invalid_value_has_the_default_and_the_constraint(name, value, reason):
    with pytest.raises(PlenaryError, match=f"^{name} cannot be {value!r}; its default is .*{reason}"):
        apply_overrides(Settings(), {name: value})


@pytest.mark.parametrize("method", METHODS)
def test_every_method_accepts_its_defaults_and_rejects_negative_numbers(method):
    _, defaults = load_method(method)
    assert apply_overrides(defaults, asdict(defaults)) == defaults
    for name in (name for name, value in asdict(defaults).items() if type(value) in (int, float)):
        with pytest.raises(PlenaryError, match=f"^{name} cannot be -1"):
            apply_overrides(defaults, {name: -1})


@pytest.mark.parametrize("path", RECIPE_PATHS, ids=lambda path: path.stem)
def test_every_example_recipe_has_valid_settings(path, tmp_path):
    recipe = Recipe.read(path, tmp_path)
    defaults = DEFAULT_SETTINGS.get(recipe.method) or load_method(recipe.method)[1]
    settings = apply_overrides(defaults, recipe.settings)
    assert "{data}" not in repr((recipe, settings))
