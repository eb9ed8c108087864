"""Load the speeches of editions from `statements`, on the executors."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD

from ner.pipeline.spark import arrow_rdd
from ner.pipeline.spark.commit_batches import assign_tasks
from ner.pipeline.spark.rows import compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.records import Source, Speech
from ner.sources import statements, talk_of_europe
from ner.sources.talk_of_europe import AGENDA_ITEM_PROPERTIES, SPEECH_PROPERTIES, PropertyValue

_TRIPLE_COLUMNS = ["subject", "path", "reading", "property", "language", "value"]
_TRIPLE_ORDER = [("fetched_at", "descending"), ("reading", "descending")] + [
    (name, "ascending") for name in ("property", "language", "value")
]
_RECORD_KEY = ["name", "path", "reading"]
# Inside a JSON string a quote is escaped, so this matches only the key.
_SPEECH_ID_REGEX = r'"speech_id": ?(?P<speech_id>"(?:[^"\\]|\\.)*")'


def read_speeches(store: SparkStore, editions: pa.Table) -> RDD[Speech]:
    """Return the speeches of `editions`, which are units of the clean stage, partitioned by their column `size`."""
    context, is_turtle = store.context, pc.field("path").is_null()
    if not len(editions):
        return context.emptyRDD()
    task_count = min(compute_task_count(store.context, pc.sum(editions["size"]).as_py()), len(editions))
    editions = assign_tasks(editions.sort_by("unit"), "size", task_count, store.core_count)

    def scan_statements(editions: pa.Table) -> RDD[pa.Table]:
        min_version = pc.min(editions["reading"]).as_py()
        paths = store.warehouse.list_files_in_range("statements", "reading", min_version) if len(editions) else []
        return arrow_rdd.scan_files(context, "statements", paths)

    turtle_editions, record_editions = editions.filter(is_turtle), editions.filter(~is_turtle)
    record_keys = record_editions.select([*_RECORD_KEY, "unit", "task"])
    triples = scan_statements(turtle_editions).map(partial(_select_triples, _build_subject_keys(turtle_editions)))
    records = scan_statements(record_editions).map(partial(_select_records, record_keys))
    partitions = arrow_rdd.group_by_task(task_count, triples, records)
    return partitions.flatMap(lambda sources: chain(_assemble_speeches(sources[0]), _decode_speeches(sources[1])))


def _build_subject_keys(editions: pa.Table) -> pa.Table:
    """Return the subjects that each task needs: `editions` and their agenda items."""
    agenda_items = editions["agenda_items"]
    subjects = pa.chunked_array([*editions["unit"].chunks, *pc.list_flatten(agenda_items).chunks], pa.string())
    indexes = pa.chunked_array([pa.arange(0, len(editions)), *pc.list_parent_indices(agenda_items).chunks])
    is_edition = pc.less(pa.arange(0, len(subjects)), len(editions))
    keys = pa.table({"subject": subjects, "task": editions["task"].take(indexes), "is_edition": is_edition})
    keys = keys.group_by(["subject", "task"], use_threads=False).aggregate([("is_edition", "any")])
    return keys.rename_columns({"is_edition_any": "is_edition"})


def _select_triples(keys: pa.Table, rows: pa.Table) -> pa.Table:
    rows = rows.filter(pc.field("property").isin([*SPEECH_PROPERTIES, *AGENDA_ITEM_PROPERTIES]))
    return arrow_rdd.join_keys(rows.select([*_TRIPLE_COLUMNS, "fetched_at"]), keys, ["subject"])


def _select_records(keys: pa.Table, rows: pa.Table) -> pa.Table:
    rows = rows.filter(pc.field("property") == statements.SPEECH_PROPERTY).combine_chunks()
    # A row of a user's file is identified by its id in that file, and any other record by its edition.
    is_user_row = pc.starts_with(rows["subject"], f"{Source.USER_TABLE}/").combine_chunks()
    matches = pc.extract_regex(rows["value"].filter(is_user_row), _SPEECH_ID_REGEX)
    speech_ids = pa.array(map(json.loads, pc.struct_field(matches, "speech_id").to_pylist()), pa.string())
    rows = rows.append_column("name", pc.replace_with_mask(rows["subject"], is_user_row, speech_ids))
    return arrow_rdd.join_keys(rows.select([*_RECORD_KEY, "value"]), keys, _RECORD_KEY).drop_columns(_RECORD_KEY)


def _decode_speeches(records: list[pa.Table]) -> Iterator[Speech]:
    for row in arrow_rdd.iter_rows(records):
        speech = statements.deserialize_speech(row["value"])
        is_user_row = speech.source == Source.USER_TABLE
        yield replace(speech, speech_id=row["unit"], edition=row["unit"]) if is_user_row else speech


def _assemble_speeches(tables: list[pa.Table]) -> Iterator[Speech]:
    if not tables:
        return
    triples = pa.concat_tables(tables)
    properties = _collect_properties(triples)
    for uri in triples["subject"].filter(triples["is_edition"]).unique().to_pylist():
        agenda_uri = next((entry["value"] for entry in properties[uri] if entry["property"] == "isPartOf"), "")
        yield from talk_of_europe.build_speeches(uri, properties[uri], properties[agenda_uri])


def _collect_properties(triples: pa.Table) -> defaultdict[str, list[PropertyValue]]:
    """Return each subject's triples, most recently fetched first, from the latest version of each file and property."""
    triples = triples.drop_columns("fetched_at").append_column("fetched_at", triples["fetched_at"].fill_null(0))
    rows = list(zip(*triples.sort_by(_TRIPLE_ORDER).select(_TRIPLE_COLUMNS).to_pydict().values(), strict=True))
    latest_versions = defaultdict[tuple[str, ...], int](int)
    for subject, path, version, name, language, _ in rows:
        latest_versions[subject, path, name, language] = max(version, latest_versions[subject, path, name, language])
    properties = defaultdict[str, list[PropertyValue]](list)
    for subject, path, version, name, language, value in rows:
        if version == latest_versions[subject, path, name, language]:
            properties[subject].append({"property": name, "language": language, "value": value})
    return properties
