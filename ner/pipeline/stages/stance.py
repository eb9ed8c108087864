"""The stance stage: score the mentions of stale speeches into `stance_scores`, and copy the scores to `mentions`.

A speech is stale if its text, its date, the offsets of its mentions or the model have changed. So new links need no
inference. With the same model, only the speeches in the changed files of `mentions` are examined.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ner.io.paths import parse_path
from ner.pipeline.spark import arrow_rdd, commit_batches, gpu
from ner.pipeline.spark.broadcast import distribute_models, release_gpu_models
from ner.pipeline.spark.rows import compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.stance.loading import get_stance_languages, load_stance_scorer
from ner.stance.masking import mask_sentences
from ner.stance.scoring import STANCE_LABELS, StanceScorer, compute_label_indices
from ner.tagger.loading import Model
from ner.warehouse import changes, progress, writer
from ner.warehouse.stance_plan import OFFSET_COLUMNS, plan_stance
from ner.warehouse.stance_plan import STAGE as STAGE
from ner.warehouse.store import Warehouse, read_table_files

# Increment this when a code change must invalidate stored scores.
_STANCE_VERSION = 1
_TABLE_NAME = "stance_scores"
# The mentions per core in the first batch. A user's model can be much slower than the bundled one.
_INITIAL_BATCH_MENTIONS, _INITIAL_BATCH_MENTIONS_WITH_LARGE_MODEL = 300_000, 3_000
_TARGET_BATCH_SECONDS = 120
# The small network scores this many mentions on the driver in the time that a Spark job takes to start.
_MAX_DRIVER_MENTIONS = 15_000
_COST_BYTES_PER_MENTION = 100

_OFFSETS_QUERY = f"""SELECT speech_id, {", ".join(OFFSET_COLUMNS)} FROM mentions SEMI JOIN units ON speech_id = unit
    ORDER BY start_char"""
_CHANGED_SPEECHES_QUERY = f"""
    CREATE TEMP TABLE changed_speeches AS SELECT speech_id FROM mentions UNION SELECT speech_id FROM old_mentions;
    CREATE TABLE progress AS FROM all_progress SEMI JOIN changed_speeches USING (speech_id);
    CREATE TABLE {_TABLE_NAME} AS
    SELECT speech_id, date FROM all_{_TABLE_NAME} SEMI JOIN changed_speeches USING (speech_id)
"""
_SCORES_QUERY = f"""
    SELECT score FROM file_keys LEFT JOIN (
        SELECT speech_id, unnest(starts) AS start_char, unnest(scores) AS score
        FROM {_TABLE_NAME} SEMI JOIN file_keys USING (speech_id)
    ) USING (speech_id, start_char)
    ORDER BY index
"""


def get_stage_version(model: Model | None) -> str | None:
    return f"{_STANCE_VERSION}+{model.id}" if model else None


@dataclass(frozen=True)
class StanceStage:
    """Without a `model`, nothing is scored, and the stored scores that are still valid are kept."""

    store: SparkStore
    model: Model | None
    run_id: str
    date_range: progress.DateRange
    device: str

    def score_speeches(self, baseline: changes.Baseline | None = None) -> int:
        """Examine the files of `mentions` that differ from `baseline`, and return the number of scored speeches."""
        warehouse, model, scored_count = self.store.warehouse, self.model, 0
        if not model and not warehouse.list_files(_TABLE_NAME):
            return 0
        new_paths, old_paths = changes.list_changed_files(warehouse, baseline or {}, "mentions")
        with warehouse.connect(mentions=new_paths) as connection:
            dates = changes.find_changed_dates(warehouse, baseline, "mentions") if baseline else None
            changes.read_dates(warehouse, connection, "speeches", dates).create_view("speeches")
            prefix = "all_" if baseline else ""
            for name in ("progress", _TABLE_NAME):
                read_table_files(connection, name, warehouse.list_files(name)).create_view(prefix + name)
            if baseline:
                read_table_files(connection, "mentions", old_paths).create_view("old_mentions")
                connection.execute(_CHANGED_SPEECHES_QUERY)
            languages = get_stance_languages(model) if model else ()
            plan_stance(connection, get_stage_version(model), languages, self.date_range)
            for [plan] in progress.iter_plan_parts(connection, STAGE):
                progress.delete_stale_progress(warehouse, plan)
                writer.delete_rows(warehouse, _TABLE_NAME, plan.stale_output_keys.rename_columns(["speech_id"]))
                if model and len(plan.pending_units):
                    self._score_units(plan.pending_units.sort_by([("date", "ascending"), ("unit", "ascending")]), model)
                scored_count += len(plan.pending_units)
        files_by_path = {path: file for path in new_paths if (file := _copy_scores(warehouse, path))}
        writer.commit_files(warehouse, "mentions", files_by_path.values(), files_by_path)
        return scored_count

    def _score_units(self, units: pa.Table, model: Model) -> None:
        warehouse = self.store.warehouse
        writer.ensure_table(warehouse, _TABLE_NAME)
        if model.manifest and pc.sum(units["mention_count"]).as_py() <= _MAX_DRIVER_MENTIONS:
            batches, score_batch = iter([units]), self._score_on_driver
        else:
            size = _INITIAL_BATCH_MENTIONS if model.manifest else _INITIAL_BATCH_MENTIONS_WITH_LARGE_MODEL
            size *= self.store.core_count
            batches = commit_batches.iter_commit_batches(units, "mention_count", size, _TARGET_BATCH_SECONDS)
            score_batch = self._score_on_executors
        for batch in batches:
            writer.commit_files(warehouse, _TABLE_NAME, score_batch(batch, model))
            progress.record_progress(warehouse, self.run_id, **{STAGE: batch})

    def _score_on_driver(self, units: pa.Table, model: Model) -> list[writer.DataFile]:
        warehouse = self.store.warehouse
        with warehouse.connect(speeches=_list_files_for_units(warehouse, "speeches", units)) as connection:
            connection.register("offsets", _read_offsets(warehouse, units))
            speeches = connection.sql("SELECT offsets.*, date, text FROM offsets JOIN speeches USING (speech_id)").df()
        return [_write_scores([speeches], load_stance_scorer(model, self.device), model.id, warehouse.directory)]

    def _score_on_executors(self, units: pa.Table, model: Model) -> list[writer.DataFile]:
        warehouse, context, device = self.store.warehouse, self.store.context, self.device
        load_scorer = distribute_models(context, load_stance_scorer, [model])
        directory = str(warehouse.directory.absolute())

        def score_task(sources: list[list[pa.Table]]) -> writer.DataFile:
            frames = [table.to_pandas() for table in sources[0]]
            with release_gpu_models(device):
                return _write_scores(frames, load_scorer(model, device), model.id, parse_path(directory))

        mention_count, profile = pc.sum(units["mention_count"]).as_py(), None
        task_count = compute_task_count(context, mention_count * _COST_BYTES_PER_MENTION)
        if not model.manifest:
            profile = gpu.get_gpu_profile(context)
            task_count = min(compute_task_count(context), gpu.count_gpu_slots(context, device) or len(units))
        tasks = commit_batches.assign_tasks(units, "mention_count", task_count, self.store.core_count)
        tasks = tasks.rename_columns({"unit": "speech_id"})
        keys = arrow_rdd.join_keys(_read_offsets(warehouse, units), tasks.select(["speech_id", "task"]), ["speech_id"])
        paths = _list_files_for_units(warehouse, "speeches", units)
        speeches = arrow_rdd.read_matching_rows(context, "speeches", paths, keys, ["speech_id", "date", "text"])
        files = arrow_rdd.group_by_task(task_count, speeches).map(score_task)
        return (files.withResources(profile) if profile else files).collect()


def _list_files_for_units(warehouse: Warehouse, table_name: str, units: pa.Table) -> list[Path]:
    return warehouse.list_files_in_range(table_name, "date", *pc.min_max(units["date"]).as_py().values())


def _read_offsets(warehouse: Warehouse, units: pa.Table) -> pa.Table:
    """Return a row for each of `units`, with a list for each of `OFFSET_COLUMNS`."""
    with warehouse.connect(mentions=_list_files_for_units(warehouse, "mentions", units)) as connection:
        rows = connection.register("units", units).sql(_OFFSETS_QUERY).to_arrow_table()
    # DuckDB cannot spill ordered lists to disk. With one thread, Arrow keeps the order of the rows.
    lists = rows.group_by("speech_id", use_threads=False).aggregate([(name, "list") for name in OFFSET_COLUMNS])
    return lists.rename_columns({f"{name}_list": name for name in OFFSET_COLUMNS})


def _write_scores(frames: list[pd.DataFrame], scorer: StanceScorer, model_id: str, directory: Path) -> writer.DataFile:
    """Score the speeches in `frames`, and write one uncommitted file under the warehouse `directory`."""
    speeches, sentences = pd.concat(frames), list[str]()
    for text, starts, ends, *sentence_offsets in speeches[["text", *OFFSET_COLUMNS]].itertuples(index=False):
        sentences += mask_sentences(text, zip(starts, ends, strict=True), zip(*sentence_offsets, strict=True))
    rows = pa.Table.from_pandas(speeches[["speech_id", "date", "start_char"]], preserve_index=False)
    list_offsets = np.cumulative_sum(speeches["start_char"].map(len).to_numpy(), include_initial=True)
    rows = rows.append_column("scores", pa.ListArray.from_arrays(list_offsets, scorer.score_sentences(sentences)))
    rows = writer.add_constant_column(rows.rename_columns({"start_char": "starts"}), "model_id", model_id)
    return writer.write_file(directory / _TABLE_NAME, writer.cast_to_schema(_TABLE_NAME, rows))


def _copy_scores(warehouse: Warehouse, path: Path) -> writer.DataFile | None:
    """Write an uncommitted copy of the `mentions` file `path` with the stored scores, unless it already has them."""
    rows = writer.cast_to_schema("mentions", writer.read_file(path))
    keys = rows.select(["speech_id", "start_char"]).append_column("index", pa.arange(0, len(rows)))
    with warehouse.connect(stance_scores=_list_files_for_units(warehouse, _TABLE_NAME, rows)) as connection:
        scores = connection.register("file_keys", keys).sql(_SCORES_QUERY).to_arrow_table()["score"]
    if scores.equals(rows["stance"]):
        return None
    label_indices = pa.array(compute_label_indices(scores.to_numpy()), mask=scores.is_null().to_numpy())
    rows = rows.drop_columns(["stance", "stance_label"]).append_column("stance", scores)
    rows = rows.append_column("stance_label", pa.array(STANCE_LABELS).take(label_indices))
    return writer.write_file(path.parent, writer.cast_to_schema("mentions", rows))
