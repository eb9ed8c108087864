"""Export of rows for spreadsheets and statistics packages."""

import datetime
import io
import re
from decimal import Decimal
from itertools import chain
from typing import BinaryIO

from ner.analysis.export.selection import Selection
from ner.analysis.query import create_relation, translate_duckdb_errors
from ner.analysis.rendering import INVALID_XML_PATTERN, write_csv_file
from ner.analysis.validation.design import ALL, MENTION, Design, SampledUnit, encode_key
from ner.errors import PlenaryError

_MAX_EXCEL_ROWS, _MAX_EXCEL_CELL_LENGTH = 1_048_576, 32_767
_MAX_STATA_LABEL_LENGTH, _MAX_FIXED_STRING_LENGTH = 80, 60


def write_csv(selection: Selection, stream: BinaryIO) -> None:
    write_csv_file(*selection.execute_query(selection.table_sql), stream)


def write_sample(selection: Selection, stream: BinaryIO) -> None:
    """Write a sheet for `plenary validate score`, with one stratum for each of the 100 most frequent entities."""
    top_keys = f"SELECT entity_key FROM {selection.mentions_view} GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 100"
    columns, rows = selection.execute_query(
        f"""SELECT entity, entity_id, type, text, sentence, date, speaker_name, speech_id, '' AS is_right,
            entity_key, count(*) OVER (PARTITION BY entity_key), speech_id, start_char
        FROM {selection.mentions_view} WHERE entity_key IN ({top_keys})
        QUALIFY row_number() OVER (PARTITION BY entity_key ORDER BY md5(speech_id || start_char)) <= {selection.size}
        ORDER BY entity, date, speech_id, start_char"""
    )
    keyed_rows = (
        (*cells, encode_key(Design(), SampledUnit(number, entity_key, ALL, MENTION, size, speech_id, start)))
        for number, (*cells, entity_key, size, speech_id, start) in enumerate(rows, 1)
    )
    write_csv_file([*columns[: columns.index("entity_key")], "key"], keyed_rows, stream)


def write_parquet(selection: Selection, stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    with translate_duckdb_errors():
        batches = create_relation(selection.connection, selection.table_sql).to_arrow_reader(batch_size=50_000)
    with pq.ParquetWriter(stream, batches.schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


def write_xlsx(selection: Selection, stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    [(row_count,)] = selection.execute_query(f"SELECT count(*) FROM (\n{selection.table_sql.rstrip('; ')}\n)").rows
    if row_count >= _MAX_EXCEL_ROWS:
        raise PlenaryError(f"{row_count:,} rows exceed Excel's sheet limit. Filter them, or use Stata or Parquet.")
    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet("Plenary")
    sheet.freeze_panes = "A2"

    def create_cell(value: object) -> object:
        if value is None or type(value) in (bool, int, float, Decimal, datetime.date):
            return value
        text = INVALID_XML_PATTERN.sub("", str(value))
        if len(text) > _MAX_EXCEL_CELL_LENGTH:
            sheet.close()
            raise PlenaryError(f"{len(text):,} characters exceed Excel's cell limit. Export CSV or Parquet.")
        cell = WriteOnlyCell(sheet, text)
        # Without an explicit type, text that starts with = is stored as a formula.
        cell.data_type = "s"
        return cell

    columns, rows = selection.execute_query(selection.table_sql)
    for row in chain([columns], rows):
        sheet.append(list(map(create_cell, row)))
    workbook.save(stream)


def write_stata(selection: Selection, stream: BinaryIO) -> None:
    """Write `selection` to `stream` in the format of Stata 14 and later, which supports Unicode."""
    with translate_duckdb_errors():
        relation = create_relation(selection.connection, selection.table_sql)
        types = {
            name: _get_stata_type(str(type_)) for name, type_ in zip(relation.columns, relation.types, strict=True)
        }
        frame = relation.select(", ".join(f"#{index}::{type_}" for index, type_ in enumerate(types.values(), 1))).df()
    frame.columns = list(types)
    text_columns = [name for name, type_ in types.items() if type_ == "TEXT"]
    frame[text_columns] = frame[text_columns].fillna("").astype(object)
    # The Stata writer seeks, which a pipe does not support.
    buffer = io.BytesIO()
    frame.to_stata(
        buffer,
        version=118,
        write_index=False,
        convert_dates={name: "td" for name, type_ in types.items() if type_ == "DATE"},
        convert_strl=[name for name in text_columns if frame[name].str.len().max() > _MAX_FIXED_STRING_LENGTH],
        variable_labels={name: label[:_MAX_STATA_LABEL_LENGTH] for name, label in selection.column_labels.items()},
    )
    stream.write(buffer.getbuffer())


def _get_stata_type(duckdb_type: str) -> str:
    if re.fullmatch(r"BOOLEAN|U?(TINY|SMALL)INT|INTEGER|FLOAT|DOUBLE|DATE|TIMESTAMP", duckdb_type):
        return duckdb_type
    is_wide_number = re.fullmatch(r"U?(BIG|HUGE)INT|UINTEGER|DECIMAL\(.*\)", duckdb_type)
    return "DOUBLE" if is_wide_number else "TEXT"
