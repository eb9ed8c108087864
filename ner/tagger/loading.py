"""Resolve the name of a model and load its tagger."""

import json
import re
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from pkgutil import resolve_name

from ner.errors import PlenaryError
from ner.extras import require_extra
from ner.tagger.base import Tagger
from ner.tagger.scheme import extract_entity_types
from ner.tagger.serialization import MANIFEST_FILE, Manifest, hash_files
from ner.tagger.student import QuantizedStudent

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("bundled")
# The first model that supports a language is its default.
_BUNDLED_DIRECTORIES = (BUNDLED_MODEL_DIRECTORY, BUNDLED_MODEL_DIRECTORY.with_name("multilingual"))
# The `Manifest.kind` of the small stance network, which is stored in the same format as taggers.
STANCE_KIND = "stance"
# Data files only: pickled weights and code are never downloaded.
_HUB_FILE_PATTERNS = ["*.json", "*.txt", "*.model", "model*.safetensors"]
_HUB_ID_PATTERN = re.compile(r"\w[\w.-]*/\w[\w.-]*")
# By `Manifest.kind`. The classes are imported lazily, because importing torch takes seconds.
_TAGGER_CLASSES = {
    "student": "ner.tagger.student_network:TorchStudent",
    "crf": "ner.tagger.baselines.crf:CrfTagger",
    "encoder-crf": "ner.tagger.baselines.encoder_crf:EncoderCrf",
    "masked-verify": "ner.tagger.baselines.masked_verify:MaskedVerifier",
    "tie-or-break": "ner.tagger.baselines.tie_or_break:TieOrBreakTagger",
    "typhoon": "ner.tagger.baselines.typhoon:Typhoon",
}


@dataclass(frozen=True)
class Model:
    """The directory of a model, and the metadata that is available without loading its weights."""

    directory: Path
    # None for a Hugging Face model.
    manifest: Manifest | None

    @classmethod
    def find(cls, name: str | Path | None = None, *, is_tagger: bool = True) -> Model:
        """Resolve `name`, a directory or a Hugging Face Hub id. The default is the bundled English model."""
        directory = BUNDLED_MODEL_DIRECTORY if name is None else resolve_model_directory(name)
        if (directory / MANIFEST_FILE).exists():
            manifest = Manifest.read(directory)
            if is_tagger and manifest.kind == STANCE_KIND:
                raise PlenaryError(f"{name} is a stance model, not a tagger. Pass it with --stance-model.")
            if manifest.kind != "student" and manifest.kind in _TAGGER_CLASSES:
                require_extra("training", f"A model of the kind {manifest.kind}")
            return cls(directory, manifest)
        if not (directory / "config.json").exists():
            raise PlenaryError(f"{name} is not a model: it has neither {MANIFEST_FILE} nor Hugging Face's config.json.")
        require_extra("huggingface", "A Hugging Face model")
        require_safetensors(directory)
        return cls(directory, None)

    @classmethod
    def get_bundled(cls, language: str) -> Model | None:
        """Return the default model for `language`, or None if no bundled model supports it."""
        return next((model for model in map(_read_model, _BUNDLED_DIRECTORIES) if language in model.languages), None)

    @property
    def files(self) -> list[Path]:
        if self.manifest:
            return [self.directory / Path(name).name for name in (MANIFEST_FILE, *self.manifest.files)]
        return list_hub_files(self.directory)

    @cached_property
    def id(self) -> str:
        if self.manifest:
            return f"{self.manifest.kind}:{self.manifest.hash}"
        return f"huggingface:{hash_files(self.files)}"

    @property
    def languages(self) -> tuple[str, ...]:
        return self.manifest.languages if self.manifest else ("en",)

    @cached_property
    def types(self) -> tuple[str, ...]:
        if self.manifest:
            return self.manifest.types
        config = json.loads((self.directory / "config.json").read_bytes())
        return extract_entity_types(config.get("id2label", {}).values())

    def __hash__(self) -> int:
        return hash(self.id)

    def load(self, device: str = "cpu") -> Tagger:
        """Load the weights on `device`. A student on a CPU runs as an int8 graph, without torch."""
        require_device(device)
        if self.manifest is None:
            from ner.tagger.huggingface import HuggingFaceTagger

            return HuggingFaceTagger(self.directory, device=device)
        kind = self.manifest.kind
        if kind == "student" and device == "cpu":
            return QuantizedStudent(self.directory, self.manifest)
        if kind not in _TAGGER_CLASSES:
            raise PlenaryError(f"{self.directory} has the unknown model kind {kind!r}; upgrade Plenary to load it.")
        tagger: Tagger = resolve_name(_TAGGER_CLASSES[kind]).load(self.directory, self.manifest, device)
        return tagger


@cache
def _read_model(directory: Path) -> Model:
    return Model(directory, Manifest.read(directory))


def require_safetensors(directory: Path) -> None:
    """Raise PlenaryError unless `directory` has weights in the safetensors format."""
    if not any(directory.glob("model*.safetensors")):
        raise PlenaryError(f"{directory} has no .safetensors weights. Pickled weights can run code and are not loaded.")


def list_hub_files(directory: Path) -> list[Path]:
    """Return the configuration, tokenizer and weight files of the Hugging Face model in `directory`."""
    return sorted({path for pattern in _HUB_FILE_PATTERNS for path in directory.glob(pattern)})


def resolve_model_directory(name: str | Path) -> Path:
    """Return the directory `name`, or download the Hugging Face Hub model `name` and return its cache directory."""
    if Path(name).is_dir():
        return Path(name).resolve()
    # If "models" exists, "models/mine" is a mistyped path and must not be sent to the Hub.
    if not isinstance(name, str) or not _HUB_ID_PATTERN.fullmatch(name) or Path(name).parent.exists():
        raise PlenaryError(f"There is no model directory at {name}.")
    require_extra("huggingface", "A Hugging Face model")
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    if not sys.stderr.isatty():
        disable_progress_bars()
    # Cap the timeout at one day: users disable it with a very large value, which overflows in the HTTP library.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, 24 * 3600)
    try:
        return Path(snapshot_download(name, allow_patterns=_HUB_FILE_PATTERNS, ignore_patterns="*/*"))
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise PlenaryError(f"{name} is not a directory, and its Hugging Face Hub download failed: {cause}") from error


def require_device(device: str) -> None:
    """Raise PlenaryError unless `device` is "cpu" or an available CUDA device."""
    if device == "cpu":
        return
    require_extra("gpu", "A GPU")
    import torch

    if not (match := re.fullmatch(r"cuda(?::(\d+))?", device)):
        raise PlenaryError(f"The device {device} is invalid: use cpu, cuda or cuda:N.")
    if int(match[1] or 0) >= torch.cuda.device_count():
        raise PlenaryError(f"The device {device} is not available: torch detects {torch.cuda.device_count()} GPUs.")
