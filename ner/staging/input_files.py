"""The table `input_files`, which stores the hash, kind and options of each input file."""

from collections.abc import Sequence

from ner.sources.inputs import InputFile
from ner.warehouse import writer
from ner.warehouse.store import Warehouse


def read_input_files(warehouse: Warehouse) -> list[InputFile]:
    """Return the input files of all runs of `warehouse`."""
    with warehouse.connect_to_current_tables("input_files") as connection:
        return list(map(InputFile._make, connection.execute("FROM input_files").fetchall()))


def write_input_files(warehouse: Warehouse, files: Sequence[InputFile]) -> None:
    """Insert or update the rows of `files`."""
    if changed_files := list(set(files) - set(read_input_files(warehouse))):
        rows = writer.convert_records("input_files", changed_files)
        writer.delete_rows(warehouse, "input_files", rows.select(["path"]), replacement_rows=rows)
