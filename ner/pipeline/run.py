"""A run: execute the stages in order under the write lock, then append a row to `runs`."""

import datetime
import json
import logging
import shlex
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain, dropwhile
from pathlib import Path

import pyarrow as pa
from xxhash import xxh3_64_hexdigest

from ner.analysis.summary import CHANGE_COUNT_KEYS, TOTAL_COUNT_KEYS, count_changes, get_current_counts
from ner.annotation.config import AnnotatorConfig
from ner.asr.models import SpeechModel
from ner.dictionary.kb_refresh import KbRefresh
from ner.dictionary.sources.loading import read_dictionaries
from ner.errors import PlenaryError, summarize_items
from ner.extras import require_extra
from ner.io.encodings import declare_encoding
from ner.io.garbage_collection import reduce_garbage_collection
from ner.io.tables import read_table_as_text
from ner.kb import get_data_date
from ner.linking.person_registry import get_person_registry
from ner.pipeline import erasure, migration, removal
from ner.pipeline.spark.progress import track_stage
from ner.pipeline.spark.rows import translate_spark_errors
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages import (
    annotate,
    clean,
    deduplicate,
    entities,
    postprocess,
    read,
    repeated_passages,
    resolve,
    stance,
    transcribe,
)
from ner.sources import formats
from ner.sources.inputs import Inputs
from ner.speeches.bundled_people import load_bundled_people
from ner.staging import input_files, recordings, rejects
from ner.stance.loading import find_stance_model, get_stance_languages
from ner.tagger.loading import Model
from ner.transcripts.postprocessing import collect_typed_names
from ner.version import VERSION
from ner.warehouse import maintenance, people, writer
from ner.warehouse.changes import Baseline
from ner.warehouse.databases import limit_resources
from ner.warehouse.file_guards import validate_table_directories
from ner.warehouse.locking import acquire_write_lock
from ner.warehouse.plan import UP_TO_DATE_PREFIX
from ner.warehouse.progress import ALL_DATES, DateRange
from ner.warehouse.schema import FORMAT_VERSION, RUNS, TABLES
from ner.warehouse.settings import Settings, get_stance_choice
from ner.warehouse.store import KB_REFRESH_FILENAME, Warehouse

log = logging.getLogger(__name__)

# Keys in `runs.stage_inputs`.
_CORRECTIONS_KEY, _ERASURE_KEY = f"{UP_TO_DATE_PREFIX}corrections", "erasure"
# In order of execution. The stages of one group write the same tables.
_STAGE_GROUPS = (("clean",), ("label", "tag", "label and tag"), (stance.STAGE,), (resolve.STAGE,))
_RESULT_TABLES = ("labels", "model_spans", "mentions", "stance_scores", "progress", "entities", "names", "name_counts")
_COUNT_KEYS_BY_STAGE = {"label": "newly_labelled", "tag": "newly_tagged", "link": "newly_linked"}
# A run that starts at one of these stages needs at least one of the stage's tables.
_SOURCE_TABLES_BY_STAGE = {
    "clean": ("statements", "recordings"),
    "label": ("speeches",),
    "tag": ("speeches",),
    stance.STAGE: ("mentions",),
}
_MAX_LISTED_FILES = 10


def run_pipeline(settings: Settings) -> dict[str, int]:
    """Execute a run with `settings`. Return the warehouse's totals and the work count of each stage."""
    run = PipelineRun(settings)
    with acquire_write_lock(run.warehouse):
        return run.execute_stages()


def remove_speeches(
    settings: Settings, selection: removal.Selection, action: removal.Action
) -> tuple[removal.RemovalPlan, dict[str, int]]:
    """Apply `action` to `selection` in a separate run with `settings`. Return the removal plan and the run's counts."""
    warehouse = Warehouse(settings.warehouse)
    needs_full_run = migration.needs_full_run(warehouse.get_run())
    run = PipelineRun(settings)
    with acquire_write_lock(warehouse, should_record_failure=False):
        if needs_full_run:
            run.execute_stages()
            run = PipelineRun(settings)
        plan = removal.plan_removal(warehouse, selection, action)
        removal.apply_removal(warehouse, plan)
        return plan, run.execute_stages()


class PipelineRun:
    def __init__(self, settings: Settings) -> None:
        """Validate `settings` and the input as far as possible, before Spark starts or anything is written."""
        self.warehouse, self.started_at = Warehouse(settings.warehouse), datetime.datetime.now(datetime.UTC)
        validate_table_directories(self.warehouse)
        self.store, self.previous_run = SparkStore(self.warehouse, self._preload_data), self.warehouse.find_last_run()
        self.settings = settings = settings.merge_persisted_settings(migration.read_stored_settings(self.previous_run))
        default_links = settings.default_links_path
        self._links_path = settings.links or (default_links if default_links.exists() else None)
        refresh_path = self.warehouse.directory / KB_REFRESH_FILENAME
        self._kb_refresh = KbRefresh.load(refresh_path)
        with declare_encoding(None, settings.encodings):
            self.inputs = Inputs.from_paths(
                settings.inputs,
                columns=settings.columns,
                encoding=settings.encoding,
                speech_path=settings.speech_path,
                parliament=settings.parliament,
                manifest=settings.manifest,
                existing_files=migration.read_input_files(self.warehouse, self.previous_run),
                reset_options=settings.forget,
                excluded_paths=map(Path, (*settings.user_file_paths, str(default_links), str(refresh_path))),
            )
            models = {language: Model.find(name) for language, name in settings.models.items()}
            dictionaries = *read_dictionaries(settings.dictionaries), self._kb_refresh.dictionary
            stance_model = find_stance_model(get_stance_choice(settings.without, settings.stance_model))
            self.config = AnnotatorConfig(models, list(filter(len, dictionaries)), stance_model=stance_model)
            if settings.device != "cpu":
                require_extra("gpu", "A GPU")
            self._load_corrections()
        self.speech_model = None
        if self.inputs.has_audio and "transcribe" in settings.stages:
            require_extra("recordings", "A recording")
            if settings.recogniser or "recogniser" in settings.forget:
                self.speech_model = SpeechModel.find(settings.recogniser)
        self._require_stage_input()
        # A killed run is not recorded, so the run that resumes it has the same id as the rows that it committed.
        self.run_number = 1 + (self.previous_run["number"] if self.previous_run else 0)
        self.run_id = f"run-{self.run_number}"
        self.counts: dict[str, int] = {}
        self.stage_seconds: dict[str, float] = {}
        # True if a killed run or another tool has changed the previous run's results.
        self._is_resumed = False
        # State that is passed from each run to the next.
        self.stage_inputs: dict[str, str] = dict(self.previous_run["stage_inputs"]) if self.previous_run else {}

    @reduce_garbage_collection()
    def execute_stages(self, **extra_stage_inputs: str) -> dict[str, int]:
        """Execute and record the run, with `extra_stage_inputs`, and return its counts. The caller holds the lock."""
        if self.warehouse.find_last_run() != self.previous_run:
            raise PlenaryError(f"Another run wrote to {self.warehouse.directory} during startup. Retry the command.")
        self._is_resumed = self._has_changed_tables(_RESULT_TABLES)
        if self._has_changed_tables():
            self.stage_inputs.pop(_CORRECTIONS_KEY, None)
            self._invalidate_stages_from("clean")
        self.stage_inputs |= extra_stage_inputs
        with limit_resources(), translate_spark_errors(), declare_encoding(None, self.settings.encodings):
            migration.migrate_warehouse(self.warehouse, self.previous_run)
            self._run_input_stages()
            with maintenance.delete_intermediate_files(self.warehouse, "mentions"):
                self._run_speech_stages()
            self._count_results()
            # Erasure rewrites the previous run's files, so it must follow the counting of changes.
            self._erase_from_results()
            for name in TABLES:
                maintenance.compact_table(self.warehouse, name)
            self._record_run()
        return self.counts

    def _preload_data(self) -> None:
        """Fill the caches that the driver would otherwise fill between two Spark jobs, while all cores wait."""
        clean.get_stage_versions()
        load_bundled_people()
        annotate.get_stage_versions(self.config)

    def _run_input_stages(self) -> None:
        input_files.write_input_files(self.warehouse, self.inputs.files)
        if "read" in self.settings.stages and self.inputs.text_files:
            with track_stage("read", self.stage_seconds):
                self._read_text_files()
        if "transcribe" in self.settings.stages and self.inputs.recordings:
            with track_stage("transcribe", self.stage_seconds):
                self._transcribe_recordings()
        if "clean" in self.settings.stages:
            self._deduplicate_records()
        if self._has_changed_tables():
            self._invalidate_stages_from("clean")

    def _run_speech_stages(self) -> None:
        settings = self.settings
        date_range = DateRange(settings.since, settings.until)
        if "clean" in settings.stages:
            if f"{UP_TO_DATE_PREFIX}clean" not in self.stage_inputs and erasure.compute_erasure_hash(self.warehouse):
                erasure.erase_from_sources(self.warehouse)
            version = postprocess.get_stage_versions(self.config.dictionaries, settings.postprocessing_steps)
            clean_versions = clean.get_stage_versions(), version, *self._kb_refresh.members
            self._run_stage_if_stale("clean", clean_versions, lambda _: self._clean_speeches())
        if stages := [stage for stage in ("label", "tag") if stage in settings.stages]:
            self.counts |= {_COUNT_KEYS_BY_STAGE[stage]: 0 for stage in stages}
            corrections = self.config.corrections
            versions = annotate.get_stage_versions(self.config), corrections.version, corrections.set_memberships
            name = " and ".join(stages)
            self._run_stage_if_stale(name, (versions, date_range), partial(self._annotate_speeches, stages, date_range))
        if stance.STAGE in settings.stages:
            self.counts["newly_scored"] = 0
            stance_versions = stance.get_stage_version(self.config.stance_model), date_range
            self._run_stage_if_stale(stance.STAGE, stance_versions, partial(self._score_stance, date_range))
        # It is last, so that the next run finds the files of `mentions` as this stage left them.
        if "tag" in settings.stages:
            # Once the erased speeches are deleted, `name_index` and `name_counts` are rebuilt without their names.
            erasure_hash = self.stage_inputs.get(_ERASURE_KEY)
            if f"{UP_TO_DATE_PREFIX}clean" in self.stage_inputs:
                erasure_hash = erasure.compute_erasure_hash(self.warehouse)
            rules = self.config.compute_linking_version(), erasure_hash
            entity_inputs = VERSION, self.config.corrections.set_memberships, self._kb_refresh.entries
            self._run_stage_if_stale(resolve.STAGE, (rules, entity_inputs), partial(self._resolve_mentions, rules))

    def _run_stage_if_stale(
        self, stage_name: str, versions: object, run_stage: Callable[[Baseline | None], None]
    ) -> None:
        """Call `run_stage` unless the hash of `versions` equals the hash stored for `stage_name`.

        It gets the previous run's table versions if that run completed the stage with the same `versions`.
        """
        key, version_hash, run = UP_TO_DATE_PREFIX + stage_name, _hash_versions(versions), self.previous_run
        with track_stage(stage_name, self.stage_seconds):
            if self.stage_inputs.get(key) != version_hash:
                has_baseline = run and not self._is_resumed and run["stage_inputs"].get(key) == version_hash
                run_stage(run["table_versions"] if run and has_baseline else None)
                self._invalidate_stages_from(stage_name)
        self.stage_inputs[key] = version_hash

    def _invalidate_stages_from(self, stage_name: str) -> None:
        for name in chain.from_iterable(dropwhile(lambda group: stage_name not in group, _STAGE_GROUPS)):
            self.stage_inputs.pop(UP_TO_DATE_PREFIX + name, None)

    def _has_changed_tables(self, table_names: Iterable[str] = TABLES) -> bool:
        """Compare with the previous run, ignoring `input_files`, which a new modification time alone changes."""
        if not self.previous_run:
            return True
        old_versions, get_version = self.previous_run["table_versions"], self.warehouse.get_table_version
        return any(old_versions.get(name) != get_version(name) for name in set(table_names) - {"input_files", "runs"})

    def _require_stage_input(self) -> None:
        first_stage = self.settings.stages[0]
        files_by_stage = {"read": self.inputs.text_files, "transcribe": self.inputs.recordings}
        if not any(files_by_stage.get(stage, True) for stage in self.settings.stages):
            raise PlenaryError(f"The input has no file for the {first_stage} stage.")
        tables = _SOURCE_TABLES_BY_STAGE.get(first_stage)
        if tables and self.warehouse.get_table_versions().keys().isdisjoint(tables):
            directory = self.warehouse.directory
            raise PlenaryError(f"{directory} has no {tables[0]} yet: run the stages before {first_stage}.")

    def _load_corrections(self) -> None:
        if self._links_path:
            self.config = self.config.load_corrections(self._links_path, people.read_people(self.warehouse))

    def _read_text_files(self) -> None:
        self.counts["files_read"] = read.read_inputs(self.store, self.inputs.text_files, self.run_id)
        paths = [file.path for file in self.inputs.text_files]
        if not self.inputs.recordings and (self._has_changed_tables() or rejects.count_rejects(self.warehouse, paths)):
            rejects.require_speeches(self.warehouse, paths)

    def _transcribe_recordings(self) -> None:
        settings, files = self.settings, self.inputs.recordings
        config = transcribe.TranscriptionConfig(
            model=self.speech_model,
            prompt=settings.prompt,
            device=settings.device,
            should_diarize="speakers" in settings.postprocessing_steps,
            user_names=collect_typed_names(self.config.dictionaries) if self.inputs.has_audio else (),
        )
        self.counts["pieces_recognised"] = transcribe.transcribe_recordings(self.store, files, config, self.run_id)
        paths = [file.path for file in files]
        for path in recordings.find_silent_recordings(self.warehouse, paths, is_only_input=not self.inputs.text_files):
            self.inputs.skipped_files[path] = "no speech was detected in it"
            log.warning("No speech was detected in %s.", path)

    def _deduplicate_records(self) -> None:
        input_paths = {file.path for file in self.inputs.files}
        has_user_input = any(file.is_recording or file.kind in formats.USER_KINDS for file in self.inputs.files)
        # A scheduled update may run on a machine that lacks the user's files, which must not count as their deletion.
        should_check_files = has_user_input or not input_paths
        orphans = deduplicate.deduplicate_records(self.warehouse, input_paths, should_check_files=should_check_files)
        if orphans:
            paths = list(dict.fromkeys(orphans.values()))
            # The user may have intentionally kept earlier orphans of other files.
            file_option = ["--file", *paths] if len(paths) <= _MAX_LISTED_FILES else []
            log.warning(
                "These speeches are missing from all input files: %s. They were read from %s, and are retained. "
                "To remove them, run: plenary remove %s",
                summarize_items(list(orphans)),
                summarize_items(paths, _MAX_LISTED_FILES),
                shlex.join(["--warehouse", str(self.warehouse.directory), "--orphaned", *file_option]),
            )

    def _clean_speeches(self) -> None:
        clean.clean_speeches(self.store, self.run_id)
        if self.warehouse.list_files("recordings"):
            steps = self.settings.postprocessing_steps
            repeated_passages.update_repeated_passages(self.store, self.run_id)
            postprocess.postprocess_transcripts(self.store, self.config.dictionaries, steps, self.run_id)
        writer.ensure_table(self.warehouse, "speeches")
        if erasure.compute_erasure_hash(self.warehouse) and erasure.mark_new_versions(self.warehouse):
            erasure.erase_from_sources(self.warehouse)
            clean.clean_speeches(self.store, self.run_id)
        # A correction may refer to a member who first appears in this run's input.
        self._load_corrections()

    def _annotate_speeches(self, stages: list[str], date_range: DateRange, baseline: Baseline | None) -> None:
        corrections = self.config.corrections
        has_same_corrections = self.stage_inputs.get(_CORRECTIONS_KEY) == corrections.version
        annotation = annotate.AnnotationStage(self.store, self.config, self.run_id, date_range, self.settings.device)
        speech_counts = annotation.annotate_speeches(stages, baseline, has_same_corrections=has_same_corrections)
        self.counts |= {_COUNT_KEYS_BY_STAGE[stage]: speech_count for stage, speech_count in speech_counts.items()}
        if "tag" in stages:
            # The correction hashes in `progress` can be reused only if those of all dates are up to date.
            is_complete = has_same_corrections or date_range == ALL_DATES
            self.stage_inputs[_CORRECTIONS_KEY] = corrections.version if is_complete else ""

    def _score_stance(self, date_range: DateRange, baseline: Baseline | None) -> None:
        stage = stance.StanceStage(self.store, self.config.stance_model, self.run_id, date_range, self.settings.device)
        self.counts["newly_scored"] = stage.score_speeches(baseline)

    def _resolve_mentions(self, rules: object, baseline: Baseline | None) -> None:
        config, corrections = self.config, self.config.corrections
        # A changed rule shows only in the speeches that are linked again, and a date range can exclude some of those.
        is_complete = self.stage_inputs.get(_CORRECTIONS_KEY) == corrections.version
        version = repr((rules, config.office_holders, is_complete or corrections.version))
        resolve.resolve_mentions(self.warehouse, corrections, get_person_registry(config.office_holders), version)
        entities.write_entity_tables(self.warehouse, corrections.set_memberships, self._kb_refresh.entries, baseline)

    def _count_results(self) -> None:
        previous_run = self.previous_run
        previous_counts = previous_run["counts"] if previous_run else {}
        if previous_run and previous_run["format_version"] == FORMAT_VERSION and not self._has_changed_tables():
            self.counts |= {key: previous_counts[key] for key in TOTAL_COUNT_KEYS} | dict.fromkeys(CHANGE_COUNT_KEYS, 0)
        else:
            self.counts |= get_current_counts(self.warehouse) | count_changes(self.warehouse, previous_run)
        # New input can also turn a record of an earlier file into a reject.
        new_count = max(self.counts["rejected"] - previous_counts.get("rejected", 0), 0)
        input_count = rejects.count_rejects(self.warehouse, [file.path for file in self.inputs.files])
        self.counts |= {"newly_rejected": new_count, "rejected_of_input": max(input_count, new_count)}

    def _erase_from_results(self) -> None:
        if not {"clean", "label", "tag"}.issubset(self.settings.stages):
            return
        erasure_hash = erasure.compute_erasure_hash(self.warehouse)
        if erasure_hash and erasure_hash != self.stage_inputs.get(_ERASURE_KEY):
            erasure.erase_from_results(self.warehouse)
            self.stage_inputs[_ERASURE_KEY] = erasure_hash

    def _record_run(self) -> None:
        stage_versions = annotate.get_stage_versions(self.config)
        provenance = {
            "editing_steps": self.settings.postprocessing_steps,
            "model_ids": stage_versions["tag"],
            "stance_model_id": self.config.stance_model and self.config.stance_model.id,
            "stance_version": stance.get_stage_version(self.config.stance_model),
            "stance_languages": get_stance_languages(self.config.stance_model) if self.config.stance_model else (),
            "dictionary_versions": [dictionary.version for dictionary in self.config.dictionaries],
            "kb_dates": {"bundled": get_data_date(), **self._kb_refresh.dates},
            "tools": stage_versions,
            "corrections": self._links_path and read_table_as_text(self._links_path),
            "folder": Path.cwd(),
        }
        row = {
            "run_id": self.run_id,
            "number": self.run_number,
            "format_version": FORMAT_VERSION,
            "plenary_version": VERSION,
            "started_at": self.started_at,
            "finished_at": datetime.datetime.now(datetime.UTC),
            "settings": json.dumps(vars(self.settings) | provenance, default=str),
            "counts": self.counts,
            "seconds": self.stage_seconds,
            "passed_over": self.inputs.skipped_files if self.settings.inputs else None,
            "stage_inputs": self.stage_inputs,
            "table_versions": self.warehouse.get_table_versions(),
        }
        writer.append_rows(self.warehouse, "runs", pa.Table.from_pylist([row], RUNS))


def _hash_versions(versions: object) -> str:
    return xxh3_64_hexdigest(repr(versions).encode())
