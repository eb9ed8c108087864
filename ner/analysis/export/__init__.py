"""Export of mentions to the file formats of other tools."""

from collections.abc import Callable
from functools import partial
from typing import BinaryIO

from ner.analysis.export import graph, labelled_sentences, rdf, tables
from ner.analysis.export.selection import Selection

__all__ = ["WRITERS", "Selection"]

WRITERS: dict[str, Callable[[Selection, BinaryIO], None]] = {
    "csv": tables.write_csv,
    "parquet": tables.write_parquet,
    "xlsx": tables.write_xlsx,
    "stata": tables.write_stata,
    "sample": tables.write_sample,
    "conll": partial(labelled_sentences.write_sentences, label_format="bio"),
    "doccano": partial(labelled_sentences.write_sentences, label_format="doccano"),
    "gexf": graph.write_cooccurrence_graph,
    "who-names-whom": graph.write_naming_graph,
    "rdf": rdf.write_rdf,
}
