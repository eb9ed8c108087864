"""Plan the stages whose units are speeches: label, tag and link."""

from collections.abc import Iterable, Mapping
from typing import Any

import duckdb
import pyarrow as pa

from ner.warehouse import changes
from ner.warehouse.correction_hashes import ALIAS_HASH_SQL, PrefixRules, compute_correction_hashes
from ner.warehouse.progress import ALL_DATES, DateRange, StagePlan, create_plan_tables
from ner.warehouse.store import Warehouse, read_table_files

# Prefix of the keys in `runs.stage_inputs` that hold the version hash with which a stage had no pending work.
UP_TO_DATE_PREFIX = "settled "
STAGE_OUTPUT_TABLES = {"label": "labels", "tag": "model_spans", "link": "mentions"}

# `sitting` is the date, followed by a slash and the parliament's name if that is a national one.
_CREATE_TABLES_QUERY = """
    CREATE TEMP TABLE primary_speeches AS
    SELECT speech_id AS unit, date, language, word_count, agenda_title,
        coalesce(author_ids, [speaker_id]) AS speaker_ids, coalesce(author_names, [speaker_name]) AS speaker_names,
        concat(date, '/' || parliament) AS sitting,
        md5(concat(text_hash, date, language, agenda_title, coalesce(parliament, other_columns['parliament'])))[:16]
            AS content_hash
    FROM speeches WHERE is_primary;

    CREATE TEMP TABLE speakers AS
    SELECT DISTINCT * FROM (
        SELECT sitting, unnest(speaker_ids) AS speaker_id, unnest(speaker_names) AS name, agenda_title
        FROM primary_speeches WHERE date IS NOT NULL
    )
    WHERE speaker_id IS NOT NULL AND name IS NOT NULL;

    CREATE TEMP TABLE sittings AS
    SELECT sitting, bit_xor(md5_number_lower(concat(speaker_id, name, agenda_title)))::text AS speakers_hash
    FROM speakers GROUP BY sitting;

    CREATE TEMP TABLE correction_hashes AS
    SELECT unit, corrections_hash FROM primary_speeches
    JOIN progress ON unit = speech_id AND primary_speeches.content_hash = progress.content_hash AND stage = 'link'
"""
# The model's only input is the text, so speakers and corrections do not affect its spans.
_UNITS_QUERY = f"""
    SELECT unit, date, sitting, word_count, content_hash,
        md5(version || concat(if($stage = 'tag', NULL, speakers_hash)))[:16] AS tools_hash,
        CASE $stage WHEN 'label' THEN {ALIAS_HASH_SQL} WHEN 'link' THEN corrections_hash END AS corrections_hash
    FROM primary_speeches
    LEFT JOIN (SELECT unnest($languages::text[]) AS language, unnest($versions::text[]) AS version) USING (language)
    LEFT JOIN sittings USING (sitting) LEFT JOIN correction_hashes USING (unit)
    WHERE word_count > 0
"""
_PROGRESS_QUERY = """CREATE TABLE progress AS FROM all_progress
    WHERE speech_id IN (SELECT speech_id FROM speeches UNION ALL SELECT speech_id FROM old_speeches)"""


def connect_to_changed_speeches(warehouse: Warehouse, baseline: changes.Baseline | None) -> duckdb.DuckDBPyConnection:
    """Return a connection for `SpeechPlanner`, without the dates that have not changed since `baseline`."""
    table_names = "speeches", *STAGE_OUTPUT_TABLES.values()
    if not baseline:
        return warehouse.connect_to_current_tables("progress", *table_names)
    dates = changes.find_changed_dates(warehouse, baseline, "speeches")
    dates |= changes.find_dates_with_changed_people(warehouse, baseline)
    connection = warehouse.connect()
    for name in table_names:
        changes.read_dates(warehouse, connection, name, dates).create_view(name)
    changes.read_dates(warehouse, connection, "speeches", dates, baseline).create_view("old_speeches")
    read_table_files(connection, "progress", warehouse.list_files("progress")).create_view("all_progress")
    return connection.execute(_PROGRESS_QUERY)


class SpeechPlanner:
    """`connection` needs the views `speeches`, `progress` and those in `STAGE_OUTPUT_TABLES`."""

    def __init__(self, connection: duckdb.DuckDBPyConnection, date_range: DateRange = ALL_DATES) -> None:
        self._connection, self._dates = connection.execute(_CREATE_TABLES_QUERY), date_range

    def register_corrections(self, rules: PrefixRules, *, has_same_corrections: bool) -> None:
        """Hash `rules` for each speech. With `has_same_corrections`, reuse the stored hashes."""
        if not has_same_corrections:
            self._connection.execute("TRUNCATE correction_hashes")
        if rules.prefixes:
            query = "SELECT unit, date FROM primary_speeches ANTI JOIN correction_hashes USING (unit)"
            units = self._connection.sql(query).to_arrow_table()
            hashes = compute_correction_hashes(self._connection, units, rules)
            self._connection.register("new_hashes", hashes).execute("INSERT INTO correction_hashes FROM new_hashes")

    def plan_stage(self, stage: str, versions_by_language: Mapping[str, str], **options: Any) -> None:
        """Plan `stage` for `versions_by_language`. `options` are passed to `create_plan_tables`."""
        languages, versions = list(versions_by_language), list(versions_by_language.values())
        parameters = {"languages": languages, "versions": versions, "stage": stage}
        options |= {"output_query": f"SELECT speech_id FROM {STAGE_OUTPUT_TABLES[stage]}"}
        create_plan_tables(self._connection, stage, _UNITS_QUERY, parameters, date_range=self._dates, **options)

    def select_pending_speeches(self, plans: Mapping[str, StagePlan]) -> pa.Table:
        """Return the speeches that are pending in any of `plans`, by sitting, with a boolean column for each stage."""
        for stage in STAGE_OUTPUT_TABLES:
            units = plans[stage].pending_units["unit"] if stage in plans else pa.array([], pa.string())
            self._connection.register(f"part_{stage}", pa.table({"unit": units}))
        flags = ", ".join(f"unit IN (FROM part_{stage}) AS {stage}" for stage in STAGE_OUTPUT_TABLES)
        query = f"""SELECT unit, date, sitting, word_count, {flags} FROM primary_speeches
            WHERE {" OR ".join(STAGE_OUTPUT_TABLES)} ORDER BY sitting, unit"""
        return self._connection.sql(query).to_arrow_table()

    def select_speakers(self, sittings: Iterable[str]) -> list[tuple[str, str, str, str | None]]:
        """Return the sitting, id, name and agenda title of each speaker in `sittings`."""
        query = "FROM speakers WHERE sitting IN (SELECT unnest(?::text[])) ORDER BY ALL"
        return self._connection.execute(query, [list(sittings)]).fetchall()
