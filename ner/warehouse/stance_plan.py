"""Plan the stance stage, whose units are the speeches that have mentions."""

from collections.abc import Iterable

import duckdb

from ner.warehouse.progress import ALL_DATES, DateRange, create_plan_tables

STAGE = "stance"
OFFSET_COLUMNS = ("start_char", "end_char", "sentence_start", "sentence_end")
_UNITS_QUERY = f"""
    SELECT speech_id AS unit, date, mention_count, md5(text_hash || offsets_hash)[:16] AS content_hash,
        if(list_contains($languages::text[], language), $version::text, NULL) AS tools_hash
    FROM (
        SELECT speech_id, count(*) AS mention_count,
            bit_xor(md5_number_lower(concat_ws(' ', {", ".join(OFFSET_COLUMNS)}))) AS offsets_hash
        FROM mentions GROUP BY speech_id
    )
    JOIN speeches USING (speech_id)
"""
# Scores are looked up by date.
_REDATED_QUERY = """CREATE OR REPLACE TEMP TABLE pending_redated AS
    SELECT speech_id AS unit FROM stance_scores JOIN speeches USING (speech_id)
    WHERE stance_scores.date IS DISTINCT FROM speeches.date"""


def plan_stance(
    connection: duckdb.DuckDBPyConnection,
    version: str | None,
    languages: Iterable[str],
    date_range: DateRange = ALL_DATES,
) -> None:
    """Create the plan's tables from the views `speeches`, `mentions`, `stance_scores` and `progress`."""
    create_plan_tables(
        connection.execute(_REDATED_QUERY),
        STAGE,
        _UNITS_QUERY,
        {"languages": list(languages), "version": version},
        output_query="SELECT speech_id FROM stance_scores",
        date_range=date_range,
        forcing_stage="redated",
    )
