"""The model format: a directory of data files, described by model.json."""

import hashlib
import json
import shutil
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, ClassVar

from ner.errors import PlenaryError
from ner.io.atomic import create_atomically
from ner.tagger.base import Tagger

FORMAT_VERSION = 3
MANIFEST_FILE = "model.json"


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The contents of model.json. Field names are its keys."""

    format_version: int = FORMAT_VERSION
    kind: str
    languages: tuple[str, ...]
    types: tuple[str, ...]
    # The constructor arguments of the network, which depend on `kind`.
    network: dict[str, Any]
    files: tuple[str, ...]
    hash: str

    @classmethod
    def read(cls, directory: Path) -> Manifest:
        """Read the manifest in `directory` and verify the hash of the model's files."""
        try:
            fields = json.loads((directory / MANIFEST_FILE).read_bytes())
            if (version := fields["format_version"]) > FORMAT_VERSION:
                raise PlenaryError(f"{directory} has model format {version}; upgrade Plenary to load it.")
            if version == 1:
                fields["languages"] = [fields.pop("language")]
            manifest = cls(**fields | {name: tuple(fields[name]) for name in ("languages", "types", "files")})
            if hash_files([directory / Path(name).name for name in manifest.files]) != manifest.hash:
                raise PlenaryError(f"{directory} is corrupt: its files do not match the hash in {MANIFEST_FILE}.")
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise PlenaryError(f"The model in {directory} cannot be read: {error}") from error
        return manifest


class SerializableTagger(Tagger):
    """A tagger that can be saved as a model directory."""

    kind: ClassVar[str]

    @abstractmethod
    def write_files(self, directory: Path) -> dict[str, Any]:
        """Write the weights to `directory` and return the value of `Manifest.network`."""

    def save(self, directory: Path, *, languages: Sequence[str], model_card: str = "") -> None:
        """Atomically create `directory` with the weights, a manifest for `languages`, and `model_card`."""
        save_model(directory, self.write_files, model_card, kind=self.kind, languages=languages, types=self.types)


def save_model(
    directory: Path,
    write_files: Callable[[Path], dict[str, Any]],
    model_card: str,
    *,
    kind: str,
    languages: Sequence[str],
    types: Sequence[str],
) -> None:
    """Atomically create `directory`. `write_files` writes the weights and returns the value of `Manifest.network`."""
    require_empty_directory(directory)
    with create_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        network = write_files(temporary_directory)
        paths = sorted(temporary_directory.iterdir())
        manifest = Manifest(
            kind=kind,
            languages=tuple(languages),
            types=tuple(types),
            network=network,
            files=tuple(path.name for path in paths),
            hash=hash_files(paths),
        )
        manifest_path = temporary_directory / MANIFEST_FILE
        manifest_path.write_text(json.dumps(asdict(manifest), indent=2) + "\n", encoding="utf-8")
        (temporary_directory / "README.md").write_text(model_card, encoding="utf-8")
        # safetensors creates files that only their owner can read, and executors may run as another user.
        for path in paths:
            shutil.copymode(manifest_path, path)


def require_empty_directory(directory: Path) -> None:
    """Raise PlenaryError if `directory` exists and is not an empty directory."""
    if directory.exists() and (not directory.is_dir() or any(directory.iterdir())):
        raise PlenaryError(f"{directory} already exists. Specify another output directory, or delete it.")


def hash_files(files: list[Path]) -> str:
    """Return a 12-digit hexadecimal hash of the contents of `files`, in order."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:12]
