"""Read, shuffle and write a warehouse's rows as RDDs of Arrow tables.

Spark schedules the tasks and moves whole tables between them, but never decodes a row. With DataFrames, converting each
row to the JVM's format and back, and planning the queries, would take a third of a run's CPU time.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from itertools import accumulate, batched, chain, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark import RDD, SparkContext, StorageLevel

from ner.io.paths import parse_path
from ner.pipeline.spark.rows import BATCH_ROW_COUNT, TRUNCATED_FILE_MESSAGE, Row
from ner.warehouse import writer
from ner.warehouse.schema import TABLES

# The uncompressed size of the rows that a task buffers before it passes them on or writes a file.
_MAX_BUFFER_BYTES = 64 << 20
# PySpark can buffer all rows of a task before it shuffles them.
_MAX_FILES_PER_TASK = 4


def distribute_tasks[T](context: SparkContext, tasks: Sequence[T]) -> RDD[T]:
    """Return an RDD with one partition for each of `tasks`."""
    return context.parallelize(tasks, len(tasks)) if tasks else context.emptyRDD()


def scan_files(
    context: SparkContext, table_name: str, paths: Sequence[Path], columns: Sequence[str] | None = None
) -> RDD[pa.Table]:
    """Read `columns`, by default all, of the files `paths` of `table_name`. Columns that a file lacks are null."""
    names = list(columns or TABLES[table_name].names)

    def read_batches(urls: Iterable[str]) -> Iterator[pa.Table]:
        for url in urls:
            with parse_path(url).open("rb") as file:
                for batch in pq.ParquetFile(file).iter_batches(BATCH_ROW_COUNT, None, names, use_threads=False):
                    yield writer.cast_to_schema(table_name, pa.table(batch)).select(names)

    urls = [str(path.absolute()) for path in paths]
    task_count = max(min(len(urls), context.defaultParallelism), len(urls) // _MAX_FILES_PER_TASK)
    files = context.parallelize(urls, task_count) if urls else context.emptyRDD()
    return files.mapPartitions(lambda urls: merge_small_tables(read_batches(urls)))


def read_matching_rows(
    context: SparkContext, table_name: str, paths: Sequence[Path], keys: pa.Table, columns: Sequence[str] | None = None
) -> RDD[pa.Table]:
    """Like `scan_files`, but join the rows with `keys` on the columns that `table_name` has."""
    key_names = [name for name in keys.column_names if name in TABLES[table_name].names]
    tables = scan_files(context, table_name, paths if len(keys) else [], columns)
    return tables.map(lambda rows: join_keys(rows, keys, key_names))


def join_keys(rows: pa.Table, keys: pa.Table, key_names: Sequence[str]) -> pa.Table:
    """Return the inner join on `key_names`, in the order of `rows`. Unlike Arrow's join, it accepts nested columns."""
    row_indexes = rows.select(key_names).append_column("row_index", pa.arange(0, len(rows)))
    key_indexes = keys.select(key_names).append_column("key_index", pa.arange(0, len(keys)))
    matches = key_indexes.join(row_indexes, list(key_names), join_type="inner", use_threads=False).sort_by("row_index")
    rows, keys = rows.take(matches["row_index"]), keys.drop_columns(key_names).take(matches["key_index"])
    return pa.table(rows.columns + keys.columns, rows.column_names + keys.column_names)


def group_by_task(task_count: int, *sources: RDD[pa.Table]) -> RDD[list[list[pa.Table]]]:
    """Move each row to the partition in its column `task`. A partition has one element: its tables from each source."""
    source_count = len(sources)

    def split_table(source_index: int, rows: pa.Table) -> Iterator[tuple[int, tuple[int, pa.Table]]]:
        order = pc.sort_indices(rows["task"])
        tasks, row_counts = (field.to_pylist() for field in pc.value_counts(rows["task"].take(order)).flatten())
        for task, (start, end) in zip(tasks, pairwise(accumulate(row_counts, initial=0)), strict=True):
            # A slice would be pickled with the buffers of the whole table.
            yield task, (source_index, rows.drop_columns("task").take(order[start:end]))

    def collect_tables(items: Iterable[tuple[int, pa.Table]]) -> Iterator[list[list[pa.Table]]]:
        tables_by_source = [list[pa.Table]() for _ in range(source_count)]
        for source_index, rows in items:
            tables_by_source[source_index].append(rows)
        if any(tables_by_source):
            yield tables_by_source

    pairs = (source.flatMap(partial(split_table, index)) for index, source in enumerate(sources))
    return shuffle_items(task_count, *pairs).mapPartitions(collect_tables)


def shuffle_items[T](task_count: int, *sources: RDD[tuple[int, T]]) -> RDD[T]:
    """Move the item of each pair of a key and an item in `sources` to the partition `key % task_count`."""
    end_markers = [(task, None) for task in range(task_count)]
    shuffled_sources = [
        source.mapPartitions(lambda pairs: chain(pairs, end_markers)).partitionBy(task_count, int)
        for source in sources
        if source.getNumPartitions()
    ]
    # The union of RDDs with equal partitioners merges their partitions.
    items = reduce(RDD.union, shuffled_sources).values() if shuffled_sources else sources[0].values()
    return items.mapPartitions(partial(_require_end_markers, sum(source.getNumPartitions() for source in sources)))


@contextmanager
def persist_tables(tables: RDD[pa.Table]) -> Iterator[RDD[pa.Table]]:
    """Compute `tables` only once within this context."""
    items = tables.mapPartitions(lambda tables: chain(tables, [None])).persist(StorageLevel.MEMORY_AND_DISK)
    try:
        yield items.mapPartitions(partial(_require_end_markers, 1))
    finally:
        items.unpersist()


def _require_end_markers[T](expected_count: int, items: Iterable[T | None]) -> Iterator[T]:
    """Spark's Kryo serialiser ignores a write error on closing a file, so a full disk can truncate `items`."""
    marker_count = 0
    for item in items:
        if item is None:
            marker_count += 1
        else:
            yield item
    if marker_count != expected_count:
        raise EOFError(TRUNCATED_FILE_MESSAGE)


def iter_rows(tables: Iterable[pa.Table]) -> Iterator[Row]:
    """Yield the rows of `tables` by column name."""
    return (row for table in tables for batch in table.to_batches(BATCH_ROW_COUNT) for row in batch.to_pylist())


def convert_rows(table_name: str, rows: Iterable[Row]) -> Iterator[pa.Table]:
    """Convert `rows` to tables with the schema of `table_name`. Columns that a row lacks are null."""
    for batch in batched(rows, BATCH_ROW_COUNT, strict=False):
        # `from_pylist` would transpose the rows in Python.
        yield pa.Table.from_struct_array(pa.array(batch, pa.struct(TABLES[table_name])))


def write_files(tables: RDD[pa.Table], directory: Path) -> list[writer.DataFile]:
    """Write `tables` to uncommitted files in `directory`. No table is split."""
    url = str(directory.absolute())
    files = tables.mapPartitions(merge_small_tables).map(lambda rows: writer.write_file(parse_path(url), rows))
    return files.collect()


def merge_small_tables(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Concatenate consecutive `tables` until they reach `_MAX_BUFFER_BYTES`, and drop the empty ones."""
    group, group_bytes = [], 0
    for table in filter(len, tables):
        group.append(table)
        group_bytes += table.get_total_buffer_size()
        if group_bytes >= _MAX_BUFFER_BYTES:
            yield pa.concat_tables(group)
            group, group_bytes = [], 0
    if group:
        yield pa.concat_tables(group)
