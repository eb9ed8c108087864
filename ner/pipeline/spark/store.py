"""Read and write a warehouse's tables in Spark, which starts on first use.

Executors read and write the Parquet files, and the driver maintains the Delta log. Delta's connector would run a Spark
job on the log for each table that is read or written, which is half the time of a small run.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from pathlib import Path

from pyspark import RDD, SparkContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema

from ner.pipeline.spark import arrow_rdd
from ner.pipeline.spark.connectors import connect_to_storage, to_hadoop_uri
from ner.pipeline.spark.indexes import distribute_indexes
from ner.pipeline.spark.rows import Row
from ner.pipeline.spark.session import get_or_create_context, get_or_create_session
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

_GLOB_CHARACTER_PATTERN = re.compile(r"[{}\[\]*?\\]")


@dataclass(frozen=True)
class SparkStore:
    warehouse: Warehouse
    # Is called while the JVM starts.
    preload_data: Callable[[], None] | None = None

    @cached_property
    def context(self) -> SparkContext:
        context = get_or_create_context(self.preload_data)
        distribute_indexes(context)
        return context

    @cached_property
    def spark(self) -> SparkSession:
        return get_or_create_session()

    @cached_property
    def _session_with_connector(self) -> SparkSession:
        connect_to_storage(self.spark, self.warehouse.directory)
        return self.spark

    @property
    def core_count(self) -> int:
        return self.context.defaultParallelism

    def read_table(self, table_name: str, files: Sequence[Path] | None = None) -> DataFrame:
        """Read `files`, by default the current ones, of `table_name`. Columns that a file lacks are null."""
        schema = from_arrow_schema(TABLES[table_name])
        if not (paths := self.warehouse.list_files(table_name) if files is None else files):
            return self.spark.createDataFrame(TABLES[table_name].empty_table(), schema).limit(0)
        reader = self._session_with_connector.read.option("__globPaths__", "false").schema(schema)
        uris = list(map(to_hadoop_uri, paths))
        # With globbing disabled, Spark reads each of N paths that contain a glob character N times.
        if _GLOB_CHARACTER_PATTERN.search(uris[0]):
            return reduce(DataFrame.union, map(reader.parquet, uris))
        return reader.parquet(*uris)

    def append_rows(self, table_name: str, rows: RDD[Row]) -> None:
        """Write `rows` on the executors, and commit them to `table_name`."""
        writer.ensure_table(self.warehouse, table_name)
        tables = rows.mapPartitions(partial(arrow_rdd.convert_rows, table_name))
        files = arrow_rdd.write_files(tables, self.warehouse.directory / table_name)
        writer.commit_files(self.warehouse, table_name, files)
