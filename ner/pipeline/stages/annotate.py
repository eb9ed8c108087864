"""The label, tag and link stages, which run in one Spark job but have separate plans.

Label writes dictionary matches to `labels`, and tag writes the model's spans to `model_spans`. Link merges both into
`mentions`, so a new dictionary, correction or member needs no model inference.
"""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from pyspark import RDD, Broadcast

from ner.annotation.annotator import Annotator
from ner.annotation.config import AnnotatorConfig
from ner.annotation.sitting_annotator import SittingAnnotator, SittingSpeaker, SpeechToAnnotate
from ner.io.paths import parse_path
from ner.linking.person_names import compute_person_lookup_keys
from ner.pipeline.spark import arrow_rdd, commit_batches, gpu
from ner.pipeline.spark.broadcast import broadcast_annotator, release_gpu_models
from ner.pipeline.spark.rows import compute_task_count
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages.people_hashes import MEMBER_ATTRIBUTES_SQL, PERSON_LOOKUP_SCHEMA, PeopleHasher
from ner.records import MEMBER_PREFIX, Person
from ner.warehouse import people, progress, writer
from ner.warehouse.changes import Baseline
from ner.warehouse.correction_hashes import PrefixRules
from ner.warehouse.plan import STAGE_OUTPUT_TABLES, SpeechPlanner, connect_to_changed_speeches
from ner.warehouse.schema import TABLES

log = logging.getLogger(__name__)

# The speakers by sitting, and all members.
type SpeakersAndMembers = tuple[Mapping[str, Sequence[SittingSpeaker]], Sequence[Person]]

# The words per core in the first batch. A user's model can be much slower than the bundled ones.
_INITIAL_BATCH_WORDS, _INITIAL_BATCH_WORDS_WITH_USER_MODEL = 5_000_000, 100_000
_TARGET_BATCH_SECONDS = 120
# A word has about 6 bytes, and tagging costs about 4 times as much as parsing.
_COST_BYTES_PER_WORD = 6 * 4
# A task returns one row for each file that it wrote, and one for each speech that has person lookups.
_RESULT_SCHEMA = pa.schema([("table", pa.string()), *writer.DATA_FILE_SCHEMA, *PERSON_LOOKUP_SCHEMA])
_SPEECH_COLUMNS = ("speech_id", "date", "language", "agenda_title", "text", "timing", "is_garbled", "guesses")
_SORT_COLUMNS = ("sitting", "language", "speech_id")
# The values of the fields of `SpeechToAnnotate`, in order.
_get_speech_fields = itemgetter(
    "speech_id", "date", "agenda_title", "text", "timing", "label", "link", "stored_spans", "is_garbled", "guesses"
)


def get_stage_versions(config: AnnotatorConfig) -> dict[str, dict[str, str]]:
    """Return the version of the models, dictionaries and rules in `config`, by stage and language."""
    label_versions = {code: config.compute_dictionary_version(code) for code in config.languages}
    return {
        "label": label_versions,
        "tag": {code: model.id for code in config.languages if (model := config.select_model(code))},
        "link": {code: f"{version} {config.compute_linking_version()}" for code, version in label_versions.items()},
    }


@dataclass(frozen=True)
class AnnotationStage:
    store: SparkStore
    config: AnnotatorConfig
    run_id: str
    date_range: progress.DateRange
    device: str

    def annotate_speeches(
        self, stages: Sequence[str], baseline: Baseline | None = None, *, has_same_corrections: bool
    ) -> dict[str, int]:
        """Run `stages` on the stale speeches, and return the number of speeches that each stage processed."""
        warehouse, versions = self.store.warehouse, get_stage_versions(self.config)
        members = [person for person in people.read_people(warehouse) if person.person_id.startswith(MEMBER_PREFIX)]
        hasher = PeopleHasher(members, _get_lookup_keys, MEMBER_ATTRIBUTES_SQL)
        corrections = self.config.corrections
        rules = PrefixRules(corrections.lines_by_prefix, corrections.serialize_rules, corrections.list_alias_prefixes())
        with connect_to_changed_speeches(warehouse, baseline) as connection:
            planner = SpeechPlanner(connection, self.date_range)
            planner.register_corrections(rules, has_same_corrections=has_same_corrections)
            for stage in stages:
                planner.plan_stage(stage, versions[stage])
            speech_counts = dict.fromkeys(stages, 0)
            if "tag" in stages:
                # New spans must be linked.
                planner.plan_stage("link", versions["link"], hash_people=hasher.compute_hashes, forcing_stage="tag")
                speech_counts["link"] = 0
            for plans in progress.iter_plan_parts(connection, *speech_counts):
                self._annotate_part(planner, {plan.stage: plan for plan in plans}, members, hasher)
                for plan in plans:
                    speech_counts[plan.stage] += len(plan.pending_units)
        return speech_counts

    @cached_property
    def _annotator(self) -> Broadcast[Annotator]:
        config = replace(self.config, stance_model=None)
        return broadcast_annotator(self.store.context, config, self.device)

    def _annotate_part(
        self,
        planner: SpeechPlanner,
        plans: Mapping[str, progress.StagePlan],
        members: Sequence[Person],
        hasher: PeopleHasher,
    ) -> None:
        progress.delete_stale_progress(self.store.warehouse, *plans.values())
        for stage, plan in plans.items():
            keys = plan.stale_output_keys.rename_columns(["speech_id"])
            writer.delete_rows(self.store.warehouse, STAGE_OUTPUT_TABLES[stage], keys)
        if not len(pending := planner.select_pending_speeches(plans)):
            return
        speakers = defaultdict(list)
        for sitting, speaker_id, name, title in planner.select_speakers(pending["sitting"].unique().to_pylist()):
            speakers[sitting].append(SittingSpeaker(speaker_id, name, title))
        context: Broadcast[SpeakersAndMembers] = self.store.context.broadcast((speakers, members))
        for batch in self._iter_batches(pending):
            self._commit_batch(self._annotate_batch(batch, self._annotator, context), batch, plans, hasher)

    def _iter_batches(self, pending: pa.Table) -> Iterator[pa.Table]:
        word_count = _INITIAL_BATCH_WORDS_WITH_USER_MODEL if self.config.models else _INITIAL_BATCH_WORDS
        word_count *= gpu.count_gpu_slots(self.store.context, self.device) or self.store.core_count
        committed_count = 0
        for batch in commit_batches.iter_commit_batches(pending, "word_count", word_count, _TARGET_BATCH_SECONDS):
            yield batch
            committed_count += len(batch)
            if committed_count < len(pending):
                log.info("Committed up to %s.", batch["sitting"][-1])

    def _annotate_batch(
        self, batch: pa.Table, annotator: Broadcast[Annotator], context: Broadcast[SpeakersAndMembers]
    ) -> pa.Table:
        """Each task writes the files of all three tables, since separate Spark writes would repeat the computation."""
        versions, run_id, device = get_stage_versions(self.config), self.run_id, self.device
        directory = str(self.store.warehouse.directory.absolute())

        def annotate_task(sources: list[list[pa.Table]]) -> pa.Table:
            row_builder = SittingAnnotator(annotator.value, *context.value, versions["tag"], versions["label"], run_id)
            speech_tables, span_tables = sources
            with release_gpu_models(device):
                return _write_annotations(speech_tables, span_tables, row_builder, parse_path(directory))

        task_count = compute_task_count(self.store.context, pc.sum(batch["word_count"]).as_py() * _COST_BYTES_PER_WORD)
        profile = None
        if pc.any(batch["tag"]).as_py():
            profile = gpu.get_gpu_profile(self.store.context)
            task_count = min(task_count, gpu.count_gpu_slots(self.store.context, self.device) or task_count)
        results = self._read_speeches(batch, min(task_count, len(batch))).map(annotate_task)
        return pa.concat_tables((results.withResources(profile) if profile else results).collect())

    def _read_speeches(self, batch: pa.Table, task_count: int) -> RDD[list[list[pa.Table]]]:
        """Return the speeches of `batch` and their stored spans, in `task_count` partitions of adjacent sittings."""
        units = commit_batches.assign_tasks(batch, "word_count", task_count, self.store.core_count)
        units = units.drop_columns(["date", "word_count"]).rename_columns({"unit": "speech_id"})
        date_range = pc.min_max(batch["date"]).as_py().values()

        def read_rows(table_name: str, keys: pa.Table, columns: Sequence[str] | None = None) -> RDD[pa.Table]:
            paths = self.store.warehouse.list_files_in_range(table_name, "date", *date_range)
            return arrow_rdd.read_matching_rows(self.store.context, table_name, paths, keys, columns)

        units_with_spans = units.filter(pc.field("link") & ~pc.field("tag")).select(["speech_id", "task"])
        sources = read_rows("speeches", units, _SPEECH_COLUMNS), read_rows("model_spans", units_with_spans)
        return arrow_rdd.group_by_task(task_count, *sources)

    def _commit_batch(
        self, results: pa.Table, batch: pa.Table, plans: Mapping[str, progress.StagePlan], hasher: PeopleHasher
    ) -> None:
        warehouse, completed_units = self.store.warehouse, {}
        for stage, plan in plans.items():
            table_name = STAGE_OUTPUT_TABLES[stage]
            files = results.filter(pc.field("table") == table_name).select(writer.DataFile._fields)
            writer.commit_files(warehouse, table_name, [writer.DataFile(**row) for row in files.to_pylist()])
            completed_units[stage] = plan.pending_units.filter(pc.is_in(plan.pending_units["unit"], batch["unit"]))
        if "link" in plans:
            lookups = results.filter(pc.field("unit").is_valid()).select(PERSON_LOOKUP_SCHEMA.names)
            completed_units["link"] = hasher.add_hash_columns(completed_units["link"], lookups)
        progress.record_progress(warehouse, self.run_id, **completed_units)


def _get_lookup_keys(person: Person) -> Iterable[str]:
    return compute_person_lookup_keys(person.name) if person.name else ()


def _write_annotations(
    speech_tables: list[pa.Table], span_tables: list[pa.Table], annotator: SittingAnnotator, directory: Path
) -> pa.Table:
    """Write one file per table under `directory`, and return rows of `_RESULT_SCHEMA`."""
    speeches = pa.concat_tables(speech_tables).sort_by([(name, "ascending") for name in _SORT_COLUMNS])
    spans_by_id = {row["speech_id"]: row for row in arrow_rdd.iter_rows(span_tables)}
    speech_rows = (row | {"stored_spans": spans_by_id.get(row["speech_id"])} for row in arrow_rdd.iter_rows([speeches]))
    tables_by_name, results = defaultdict[str, list[pa.Table]](list), []
    for (sitting, language), group in groupby(speech_rows, itemgetter("sitting", "language")):
        inputs = [SpeechToAnnotate(*_get_speech_fields(row)) for row in group]
        for name, rows in annotator.build_rows(sitting, language, inputs).items():
            if name not in TABLES:
                # These rows are person lookups.
                results += rows
            elif rows:
                tables_by_name[name] += arrow_rdd.convert_rows(name, rows)
    for name, tables in tables_by_name.items():
        results.append({"table": name} | writer.write_file(directory / name, pa.concat_tables(tables))._asdict())
    return pa.Table.from_pylist(results, _RESULT_SCHEMA)
