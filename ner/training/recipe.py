"""The configuration of a training run, and the validation of its values from TOML or the command line."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, get_type_hints

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from ner.errors import PlenaryError
from ner.io.files import read_record
from ner.training.sampling import DEFAULT_CORPUS_WORDS

# In a recipe's paths, this is replaced by the value of --data.
_DATA_PLACEHOLDER = "{data}"

# Numbers are validated as strings, because pydantic would otherwise accept true as 1.
PositiveInt = Annotated[int, Field(gt=0), BeforeValidator(str)]
NonNegativeInt = Annotated[int, Field(ge=0), BeforeValidator(str)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(str)]
NonNegativeFloat = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(str)]
Ratio = Annotated[float, Field(ge=0, lt=1, allow_inf_nan=False), BeforeValidator(str)]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All inputs of a training run. The field names are the public keys of recipe files."""

    method: str = "distill"
    inputs: tuple[str, ...] = ()
    dictionaries: tuple[str, ...] = ()
    # Whether to add the core dictionary to `dictionaries` for English.
    core: bool = True
    tailor: bool = True
    # The method `projection` accepts a comma-separated list.
    language: str = "en"
    # A larger corpus is downsampled to this word count.
    corpus_words: PositiveInt = DEFAULT_CORPUS_WORDS
    seed: NonNegativeInt = 0
    # Labelled files to score the model on. A search selects by the score on the first file.
    dev: tuple[str, ...] = ()
    # Copied to the model card.
    description: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    # Maps a setting name to a list of values or to a "low:high" range.
    search: dict[str, Any] = field(default_factory=dict)
    # The number of random samples from `search`, or 0 for a full grid search.
    trials: NonNegativeInt = 0

    @classmethod
    def read(cls, path: Path, data_directory: Path | None) -> Recipe:
        """Read the TOML file `path`, replacing "{data}" with `data_directory`."""
        try:
            values = tomllib.loads(read_record(path))
        except tomllib.TOMLDecodeError as error:
            raise PlenaryError(f"{path} is not valid TOML: {error}") from error
        if data_directory:
            values = _replace_placeholder(values, str(data_directory.absolute()))
        elif _DATA_PLACEHOLDER in repr(values):
            raise PlenaryError(f"{path} uses {_DATA_PLACEHOLDER}. Pass that directory with --data.")
        return apply_overrides(cls(), values)

    @property
    def languages(self) -> tuple[str, ...]:
        languages = tuple(dict.fromkeys(self.language.replace(",", " ").split()))
        if not languages or (len(languages) > 1 and not self.is_multilingual):
            raise PlenaryError(f"--language {self.language!r}: expected one language, or several for projection.")
        return languages

    @property
    def is_multilingual(self) -> bool:
        return self.method == "projection"


def apply_overrides[T](defaults: T, overrides: Mapping[str, object]) -> T:
    """Return the dataclass `defaults` with `overrides`, which are parsed and validated by their fields' annotations."""
    annotations = get_type_hints(type(defaults), include_extras=True)
    values = {}
    for key, value in overrides.items():
        if (name := key.replace("-", "_")) not in annotations:
            raise PlenaryError(f"There is no setting {key!r}. Choose from {', '.join(annotations)}.")
        default = getattr(defaults, name)
        try:
            raw_value = _split_items(value) if isinstance(default, tuple) else value
            values[name] = TypeAdapter(annotations[name]).validate_python(raw_value)
        except ValidationError as error:
            reason = error.errors()[0]["msg"]
            raise PlenaryError(f"{key} cannot be {value!r}; its default is {default!r}. {reason}.") from error
    return replace(defaults, **values)  # type: ignore[type-var]


def _split_items(value: object) -> object:
    items = re.split(", ?", value) if isinstance(value, str) else value
    return [item for item in items if item != ""] if isinstance(items, list) else items


def _replace_placeholder(value: Any, directory: str) -> Any:
    if isinstance(value, dict):
        return {key: _replace_placeholder(item, directory) for key, item in value.items()}
    if isinstance(value, list):
        return [_replace_placeholder(item, directory) for item in value]
    return value.replace(_DATA_PLACEHOLDER, directory) if isinstance(value, str) else value
