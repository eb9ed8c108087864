"""Tables that both Spark and the Delta client read and write."""

import pyarrow as pa
import pytest

from ner.pipeline.spark.store import SparkStore
from ner.warehouse import maintenance, writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse


def test_many_appends_are_compacted_and_remain_readable_after_a_checkpoint(spark, tmp_path):
    store = SparkStore(Warehouse(tmp_path))
    for number in range(21):
        new_rows = pa.Table.from_pylist([{"entity_id": str(number)}], TABLES["entities"])
        if number in (9, 20):
            spark.createDataFrame(new_rows).write.format("delta").mode("append").save(str(tmp_path / "entities"))
        else:
            writer.append_rows(store.warehouse, "entities", new_rows)
        maintenance.compact_table(store.warehouse, "entities")
    assert list((tmp_path / "entities" / "_delta_log").glob("*.checkpoint.parquet"))
    assert len(store.warehouse.list_files("entities")) < 5
    assert spark.read.format("delta").load(str(tmp_path / "entities")).count() == 21
    assert len(store.warehouse.list_files("entities", 15)) > 10


@pytest.mark.parametrize("directory_name", ["plain", "a [1]", "a{b,c}*?", "a:b [1] %20=é"])
def test_each_file_is_read_once_for_any_directory_name(spark, tmp_path, directory_name):
    store = SparkStore(Warehouse(tmp_path / directory_name))
    for entity_id in "123":
        writer.append_rows(store.warehouse, "entities", pa.table({"entity_id": [entity_id]}))
    assert sorted(row.entity_id for row in store.read_table("entities").collect()) == ["1", "2", "3"]
