"""Named entity recognition over the European Parliament's debates."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ner.errors import PlenaryError
from ner.records import Mention

if TYPE_CHECKING:
    import pandas as pd

    from ner.analysis.highlighting import HighlightedTexts
    from ner.annotation.annotator import Annotator

# Stops ONNX Runtime from storing a device id and an event queue in the home directory. Every process runs this first.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Mention", "PlenaryError", "highlight", "load", "sql"]


def _is_zipped_spark_package(path: Path) -> bool:
    """Return True if `path` is an archive inside a pyspark package that is itself importable."""
    directories = (Path(entry).resolve() for entry in sys.path)
    return path.match("*/pyspark/python/lib/*.zip") and path.parents[3].resolve() in directories


# Spark prepends its zipped copies of pyspark and py4j, which each process would compile again on import.
sys.path[:] = [entry for entry in sys.path if not _is_zipped_spark_package(Path(entry))]


def load(
    model: str | Path | Mapping[str, str | Path] | None = None,
    *,
    dictionaries: Sequence[str | Path] = (),
    links: str | Path | None = None,
    device: str = "cpu",
    stance: bool | str | Path = True,
) -> Annotator:
    """Return an annotator on `device`, whose `tag(texts)` returns a list of mentions per text.

    `model` is a directory, the name of a Hugging Face model, or a mapping from language codes to those; the default is
    the bundled models. `dictionaries` extend the core dictionary, and `links` is a file of linking corrections.
    `stance` is True for the bundled stance model, False for none, or the directory or name of another.
    """
    from ner.annotation.config import AnnotatorConfig
    from ner.tagger.loading import require_device

    require_device(device)
    annotator = AnnotatorConfig.from_arguments(model, dictionaries, links, stance).build_annotator(device)
    # Load eagerly, so that an invalid model fails here instead of at the first text in its language.
    for language in annotator.models:
        annotator.get_tagger(language)
    return annotator


def sql(query: str, warehouse: str | Path, *, run: int | str | None = None) -> pd.DataFrame:
    """Run the DuckDB `query` on `warehouse`, like `plenary sql`. `run` selects the tables of an earlier run."""
    from ner.analysis.query import query_dataframe
    from ner.io.paths import parse_path
    from ner.warehouse.store import Warehouse

    return query_dataframe(Warehouse(parse_path(warehouse).expanduser()), query, None if run is None else str(run))


def highlight(texts: Iterable[str], mentions: Iterable[list[Mention]]) -> HighlightedTexts:
    """Return an object that Jupyter renders as `texts` with their `mentions` highlighted."""
    from ner.analysis.highlighting import HighlightedTexts

    return HighlightedTexts(tuple(zip(texts, mentions, strict=True)))
