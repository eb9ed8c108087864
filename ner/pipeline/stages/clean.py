"""The clean stage for written sources: build `speeches` from `statements`, for the stale editions."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from ner.errors import summarize_items
from ner.linking import speaker_resolution
from ner.pipeline.spark.store import SparkStore
from ner.pipeline.stages.edition_loading import read_speeches
from ner.pipeline.stages.people_hashes import SPEAKER_ATTRIBUTES_SQL, PeopleHasher
from ner.pipeline.stages.speech_writer import REMOVAL_HASHES_QUERY, replace_editions
from ner.records import Person, Source
from ner.sources import statements
from ner.sources.talk_of_europe import AGENDA_ITEM_PROPERTIES, SPEECH_PROPERTIES, TEXT_PROPERTIES
from ner.speeches import debates, normalization
from ner.speeches.attributes import RowProblem
from ner.speeches.countries import CountryResolution
from ner.speeches.normalization import build_speech_row
from ner.speeches.roster import Roster, iter_index_keys
from ner.staging.file_versions import connect_with_version_views
from ner.staging.people import read_people_from_statements
from ner.warehouse import progress, writer
from ner.warehouse.store import Warehouse

log = logging.getLogger(__name__)

_BYTES_PER_SPEECH, _BYTES_PER_WORD, _BYTES_PER_ROW = 1500, 6, 500
# An edition is a subject in Turtle files (its `path` is null), an official report or speech, or a row of a user's file.
_EDITIONS_QUERY = f"""
    WITH subjects AS (
        SELECT subject, min(reading) AS min_version, max(reading) AS max_version,
            count(*) FILTER (property IN {TEXT_PROPERTIES}) * {_BYTES_PER_SPEECH} AS size
        FROM statements WHERE property IN {(*SPEECH_PROPERTIES, *AGENDA_ITEM_PROPERTIES)} GROUP BY subject
    ), agenda AS (
        SELECT statements.subject, list(DISTINCT subjects.subject) AS agenda_items,
            min(min_version) AS min_version, max(max_version) AS max_version
        FROM statements JOIN subjects ON value = subjects.subject WHERE property = 'isPartOf' GROUP BY ALL
    ), official_versions AS (
        -- The latest version of each edition in each file.
        SELECT subject, path, reading, revision, fetched_at, count(*) * {_BYTES_PER_SPEECH} AS size,
            file_hash IN (SELECT file_hash FROM removed_files) AS is_removed
        FROM valid_statements
        WHERE property = '{statements.SPEECH_PROPERTY}' AND subject NOT LIKE '{Source.USER_TABLE}/%'
        GROUP BY subject, path, reading, revision, fetched_at, file_hash
        QUALIFY reading = max(reading) OVER (PARTITION BY subject, path)
    ), editions AS (
        SELECT subject AS unit, least(subjects.min_version, agenda.min_version) AS reading, size, agenda_items,
            greatest(subjects.max_version, agenda.max_version)::text AS content
        FROM subjects LEFT JOIN agenda USING (subject) WHERE size > 0
        UNION ALL BY NAME
        SELECT subject AS unit, subject AS name, path, reading, size, concat(path, reading) AS content
        FROM official_versions
        QUALIFY 1 = row_number() OVER (
            PARTITION BY subject ORDER BY is_removed, revision DESC, fetched_at DESC, path DESC
        )
        UNION ALL BY NAME
        SELECT speech_id AS unit, name, path, reading, word_count * {_BYTES_PER_WORD} + {_BYTES_PER_ROW} AS size,
            concat(path, reading) AS content, date AS row_date
        FROM current_records WHERE source = '{Source.USER_TABLE}'
    )
    SELECT editions.* EXCLUDE (row_date), coalesce(date, row_date) AS date,
        md5(concat(content, removal_hash))[:16] AS content_hash, md5($version)[:8] AS tools_hash
    FROM editions LEFT JOIN ({REMOVAL_HASHES_QUERY}) USING (unit)
    LEFT JOIN (SELECT edition AS unit, min(date) AS date FROM speeches GROUP BY ALL) USING (unit)
"""
_LOOKUPS_QUERY = """SELECT edition AS unit, min(date) AS date, list_distinct(flatten(list(speaker_keys))) AS person_keys
    FROM speeches SEMI JOIN units ON edition = unit GROUP BY edition"""


def get_stage_versions() -> str:
    """Return the version of the cleaning rules, of the person registry and of the classifier of policy areas."""
    versions = normalization.compute_version(), speaker_resolution.compute_person_registry_version()
    return "+".join((*versions, debates.compute_version()))


def clean_speeches(store: SparkStore, run_id: str) -> None:
    """Update the table `people`, and rebuild the speeches of the stale editions under `run_id`."""
    warehouse = store.warehouse
    people, roster_entries, problems, country_resolution = read_people_from_statements(warehouse)
    _log_country_warnings(country_resolution)
    writer.replace_rows(warehouse, "people", writer.convert_records("people", people))
    _rebuild_stale_editions(store, roster_entries, run_id)
    _log_row_problems(warehouse, problems)


def _rebuild_stale_editions(store: SparkStore, people: list[Person], run_id: str) -> None:
    warehouse, hasher = store.warehouse, PeopleHasher(people, iter_index_keys, SPEAKER_ATTRIBUTES_SQL)
    for plan in _plan_editions(warehouse, hasher):
        _rebuild_editions(store, plan, Roster(people, speaker_resolution.resolve_speaker_id), hasher, run_id)


def _rebuild_editions(
    store: SparkStore, plan: progress.StagePlan, roster: Roster, hasher: PeopleHasher, run_id: str
) -> None:
    progress.delete_stale_progress(store.warehouse, plan)
    broadcast = store.context.broadcast(roster)
    rows = read_speeches(store, plan.pending_units).map(lambda speech: build_speech_row(speech, broadcast.value))
    replace_editions(store, plan.stale_output_keys, rows, run_id)
    with store.warehouse.connect_to_current_tables("speeches") as connection:
        lookups = connection.register("units", plan.pending_units).sql(_LOOKUPS_QUERY).to_arrow_table()
    progress.record_progress(store.warehouse, run_id, clean=hasher.add_hash_columns(plan.pending_units, lookups))


def _plan_editions(warehouse: Warehouse, hasher: PeopleHasher) -> Iterator[progress.StagePlan]:
    version = {"version": get_stage_versions()}
    output_query = f"SELECT edition FROM speeches WHERE source <> '{Source.RECORDING}'"
    with connect_with_version_views(warehouse, "progress", "speeches", "removed_speeches") as connection:
        progress.create_plan_tables(
            connection, "clean", _EDITIONS_QUERY, version, output_query=output_query, hash_people=hasher.compute_hashes
        )
        yield from (plan for [plan] in progress.iter_plan_parts(connection, "clean"))


def _log_country_warnings(resolution: CountryResolution) -> None:
    for path, member_count in resolution.swap_counts.items():
        log.warning("%s swaps Spain and Estonia. The country of %d members was corrected.", path, member_count)
    if resolution.conflicts:
        log.warning(
            "The sources conflict on the country of %d members; the highest-ranked source was used. "
            "For %d of them the sources rank equally, so the country is null. `plenary status` lists the conflicts.",
            len(resolution.conflicts),
            sum(conflict.country is None for conflict in resolution.conflicts),
        )


def _log_row_problems(warehouse: Warehouse, problems: list[RowProblem]) -> None:
    if not problems:
        return
    with warehouse.connect_to_current_tables("speeches") as connection:
        used_keys = {key for (key,) in connection.sql("SELECT DISTINCT unnest(speaker_keys) FROM speeches").fetchall()}
    labels = defaultdict(set)
    for path, reason, label, keys in problems:
        if used_keys.isdisjoint(keys):
            labels[path, reason].add(label)
    for (path, reason), names in sorted(labels.items()):
        log.warning("%s: these rows are not used, because each %s: %s.", path, reason, summarize_items(sorted(names)))
