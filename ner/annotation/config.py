"""The user's models, dictionaries and corrections, and the versions that stored rows are compared with."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ner.annotation.annotator import FALLBACK_LANGUAGE_KEY, Annotator, select_model, should_use_core_dictionary
from ner.annotation.stance import StanceAnnotator
from ner.dictionary import bundled
from ner.dictionary.entries import Dictionary, Entry
from ner.dictionary.inflection_matchers import BaseFormMatcher
from ner.dictionary.labelling import Labeller
from ner.io.paths import parse_path
from ner.kb import compute_kb_version
from ner.languages import OFFICIAL_LANGUAGES, Language
from ner.linking.corrections import Corrections
from ner.records import Person
from ner.stance.loading import StanceChoice, find_stance_model
from ner.tagger.loading import Model
from ner.text.language_detection import parse_language_code

# The name or path of one model, or of one model per language.
ModelChoice = str | Path | Mapping[str, str | Path] | None

# Increment these when a code change must invalidate stored labels or stored mentions.
_MATCHING_VERSION = 8
_LINKING_VERSION = 17


@dataclass(frozen=True)
class AnnotatorConfig:
    """The settings of an `Annotator`. Creating them loads no network and compiles no dictionary."""

    # The user's models by language. They take precedence over the bundled models.
    models: Mapping[str, Model] = field(default_factory=dict)
    dictionaries: Sequence[Dictionary] = ()
    corrections: Corrections = field(default_factory=Corrections)
    stance_model: Model | None = None

    @classmethod
    def from_arguments(
        cls,
        model: ModelChoice = None,
        dictionaries: Sequence[str | Path] = (),
        links: str | Path | None = None,
        stance: StanceChoice = False,
    ) -> Self:
        """Create the settings from `model`, `dictionaries`, `links` and `stance`, the arguments of `ner.load`."""
        models, stance_model = _find_models_by_language(model), find_stance_model(stance)
        return cls(models, _read_dictionaries(dictionaries), stance_model=stance_model).load_corrections(links)

    @property
    def languages(self) -> tuple[str, ...]:
        """The codes of all languages that have a model."""
        return tuple(sorted(filter(self.select_model, {*OFFICIAL_LANGUAGES, *self.models} - {FALLBACK_LANGUAGE_KEY})))

    @property
    def office_holders(self) -> tuple[Entry, ...]:
        """The entries of `dictionaries` that have dated offices or seats."""
        subsets = (dictionary.filter(dictionary.table["offices"].is_valid()) for dictionary in self.dictionaries)
        return tuple(entry for subset in subsets for entry in subset)

    def select_model(self, language: str) -> Model | None:
        """Return the model that tags `language`, if there is one."""
        return select_model(self.models, language)

    def load_corrections(self, path: str | Path | None, people: Iterable[Person] = ()) -> Self:
        """Return a copy with the corrections in `path`, whose targets may be among `people`."""
        if not path:
            return self
        dictionaries = list(self.dictionaries)
        if should_use_core_dictionary(self.select_model("en")):
            dictionaries += bundled.load_core_dictionary(), bundled.load_linking_dictionary()
            dictionaries += bundled.load_person_dictionary(), bundled.load_entity_dictionary()
        return replace(self, corrections=Corrections.from_file(parse_path(path), dictionaries, people))

    def compute_dictionary_version(self, language: str) -> str:
        """Return a version of all inputs of `Annotator.find_labels` for `language`, except the corrections."""
        versions = [str(_MATCHING_VERSION), *(dictionary.version for dictionary in self.dictionaries)]
        has_core = should_use_core_dictionary(self.select_model(language))
        return "+".join([*versions, compute_kb_version() if has_core else Language.from_code(language).version])

    def compute_linking_version(self) -> str:
        """Return a version of the other inputs of the linker, except the corrections and the model."""
        return f"{_LINKING_VERSION}+{compute_kb_version()}"

    def build_annotator(self, device: str = "cpu") -> Annotator:
        """Compile the user's dictionaries into an annotator whose models run on `device`."""
        for model in self.models.values():
            # Fill the cached properties now, because the model's directory has another path on an executor.
            _ = model.id, model.types
        dictionaries = (Dictionary.from_entries(self.corrections.aliases), *self.dictionaries)
        labeller = Labeller.from_dictionaries(*dictionaries, matcher_class=BaseFormMatcher)
        arguments = self.models, labeller, self.corrections, device
        if not self.stance_model:
            return Annotator(*arguments, office_holders=self.office_holders)
        return StanceAnnotator(*arguments, office_holders=self.office_holders, stance_model=self.stance_model)


def _read_dictionaries(sources: Sequence[str | Path]) -> list[Dictionary]:
    if not sources:
        return []
    # The readers import libraries for HTTP and XML, which would delay every start.
    from ner.dictionary.sources.loading import read_dictionaries

    return read_dictionaries(sources)


def _find_models_by_language(choice: ModelChoice) -> dict[str, Model]:
    if choice is None:
        return {}
    names = dict(choice) if isinstance(choice, Mapping) else {FALLBACK_LANGUAGE_KEY: choice}
    models = {}
    if FALLBACK_LANGUAGE_KEY in names:
        # A model without a language tags every text, unless its manifest restricts it to specific languages.
        model = Model.find(names.pop(FALLBACK_LANGUAGE_KEY))
        is_universal = model.manifest is None or not should_use_core_dictionary(model)
        codes = OFFICIAL_LANGUAGES if is_universal else model.languages
        models = dict.fromkeys((*codes, FALLBACK_LANGUAGE_KEY), model)
    return models | {parse_language_code(code): Model.find(name) for code, name in names.items()}
