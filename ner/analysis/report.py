"""The report: the explorer's page as one file, with precomputed results for its most common requests."""

from dataclasses import replace
from itertools import batched

from duckdb import DuckDBPyConnection, OutOfMemoryException

from ner.analysis.dimensions import DIMENSIONS
from ner.analysis.explorer import catalogue, concordance
from ner.analysis.explorer.document import render_document
from ner.analysis.explorer.handlers import ViewHandler, encode_json, fetch_table
from ner.analysis.explorer.queries import build_view_sql
from ner.analysis.explorer.request import ViewRequest
from ner.analysis.query import Record, fetch_records
from ner.analysis.sql_text import quote_literal
from ner.errors import PlenaryError
from ner.warehouse.store import Warehouse

# These limits bound the size of the report for any corpus.
_MAX_ENTITIES, _MAX_DETAILED_ENTITIES, _MAX_SENTENCES, _MAX_RANK = 3000, 300, 30_000, 10
_MAX_LISTED_ENTITIES, _MAX_YEARS_BY_QUARTER = 200, 8
_REPORT_DIMENSIONS = ("group", "country", "year")
_MAX_CANDIDATES, _SENTENCE_BATCH_SIZE = 500_000, 2000

_CREATE_HITS_QUERY = f"""CREATE TEMP VIEW hits AS
    SELECT target, speech_id, start_char, end_char, period, s.date, agenda_title, text_kind,
        {DIMENSIONS["group"]} AS "group", speaker, hash(speech_id, start_char) AS shuffle_key
    FROM (SELECT target, speech_id, start_char, end_char FROM mentions_of({{keys}}))
    JOIN counted_speeches s USING (speech_id) JOIN speech_cells(per => '{{per}}') USING (speech_id)
    LEFT JOIN speaker_labels ON s.speaker_id = speaker_labels.speaker_id"""
# The 3 debates with the most mentions of each entity. The entities in $1 also get the top 2 of each period.
_CREATE_DEBATES_QUERY = """CREATE TEMP TABLE debates AS
    SELECT target, date, agenda_title, period FROM hits GROUP BY target, date, agenda_title, period
    QUALIFY row_number() OVER (PARTITION BY target ORDER BY count(*) DESC, date, agenda_title) <= 3
        OR list_contains($1::text[], target)
        AND row_number() OVER (PARTITION BY target, period ORDER BY count(*) DESC, date, agenda_title) <= 2"""
_DEBATE_COUNTS_QUERY = """SELECT target, date, agenda_title, period, text_kind, "group", count(*) AS mentions
    FROM hits SEMI JOIN debates ON hits.target = debates.target AND hits.date IS NOT DISTINCT FROM debates.date
        AND hits.agenda_title IS NOT DISTINCT FROM debates.agenda_title
    GROUP BY ALL ORDER BY ALL"""
# A sample stratified by period and group: 4 mentions per entity first, then in proportion to sqrt(mentions).
# The rows are stored by speech, which compresses better, and the page sorts them by `shuffle_key`.
_SAMPLE_QUERY = f"""WITH quotas AS (
        SELECT entity_key AS target, entity, mentions,
            {_MAX_CANDIDATES} * sqrt(mentions) / sum(sqrt(mentions)) OVER () AS candidate_count
        FROM _target_totals WHERE list_contains($1::text[], entity_key)
    ), candidates AS (
        SELECT hits.* EXCLUDE (agenda_title), entity, mentions FROM hits JOIN quotas USING (target)
        WHERE shuffle_key % mentions < candidate_count
    ), sampled_hits AS (
        FROM (
            SELECT *, row_number() OVER (PARTITION BY target ORDER BY stratum_rank, shuffle_key) AS sample_rank FROM (
                SELECT *, least(
                    row_number() OVER (PARTITION BY target, period ORDER BY shuffle_key),
                    row_number() OVER (PARTITION BY target, "group", text_kind ORDER BY shuffle_key)
                ) AS stratum_rank
                FROM candidates
            )
        ) ORDER BY sample_rank > 4, sample_rank / sqrt(mentions), shuffle_key LIMIT {_MAX_SENTENCES}
    )
    SELECT target, entity, speech_id, start_char, end_char, date, period, "group", speaker,
        hash(shuffle_key) % 1000000 AS shuffle_key
    FROM sampled_hits ORDER BY date, speech_id, start_char, target"""
# Batches of entities with equal numbers of mention pairs, which bound memory if a sentence has thousands of names.
# Each batch scans all mentions, so its size grows with them, to keep the total time linear.
_BATCHES_QUERY = """SELECT list(entity_key ORDER BY entity_key) FROM (
        SELECT entity_key, sum(sum(mention_count)) OVER (ORDER BY entity_key)
            // (SELECT greatest(count(*), 1000000) FROM mentions) AS batch_index
        FROM keyed_mentions SEMI JOIN (SELECT unnest($1::text[]) AS entity_key) USING (entity_key)
        JOIN (SELECT speech_id, sentence_start, count(*) AS mention_count FROM mentions GROUP BY ALL)
        USING (speech_id, sentence_start) GROUP BY entity_key
    ) GROUP BY batch_index ORDER BY batch_index"""
_SUCCESSORS_QUERY = """SELECT name, min(entity_key) FROM names WHERE is_former_id
    GROUP BY name HAVING count(*) = 1 AND list_contains($1::text[], min(entity_key)) ORDER BY name"""
# All entities without a mention in a cell have the same row for it, so a query returns only one such row.
_ZERO_ROW_FILTER = "QUALIFY mentions > 0 OR row_number() OVER (PARTITION BY period, cell ORDER BY mentions, target) = 1"


def render_report(warehouse: Warehouse, run: str | None = None) -> str:
    """Return a self-contained HTML report on `warehouse` as of `run`."""
    handler = ViewHandler(warehouse, run)
    with handler.connection as connection:
        list(handler.table_cache.materialize_views())
        overview = handler.handle_request("about", ViewRequest())
        names: Record = catalogue.list_names(connection, _MAX_ENTITIES) | {"sets": [], "speakers": []}
        keys = [key for key, *_ in names["entities"]]
        per = _select_period(overview)
        text_kinds = [kind for kind, _ in overview["values"]["texts"]]
        text_filters = ["", *text_kinds] if len(text_kinds) > 1 else [""]
        connection.execute(_CREATE_HITS_QUERY.format(per=per, keys=f"[{', '.join(map(quote_literal, keys))}]::text[]"))
        connection.execute(_CREATE_DEBATES_QUERY, [keys[:_MAX_DETAILED_ENTITIES]])
        batches = [batch for (batch,) in connection.execute(_BATCHES_QUERY, [keys[:_MAX_DETAILED_ENTITIES]]).fetchall()]
        sentences = fetch_records(connection, _SAMPLE_QUERY, keys)
        for batch in batched(sentences, _SENTENCE_BATCH_SIZE, strict=False):
            concordance.add_sentence_context(connection, list(batch))
        columns = list(sentences[0]) if sentences else []
        report_data = {
            # The report has no filter on them, so it omits the values of the user's own columns.
            "about": overview | {"per": per, "values": overview["values"] | {"attributes": []}, "procedure_titles": {}},
            "names": names,
            "successors": connection.execute(_SUCCESSORS_QUERY, [keys]).fetchall(),
            "translations": {key: aliases for key, aliases in catalogue.load_translations().items() if key in keys},
            "tables": [table for kind in text_filters for table in _fetch_views(connection, keys, batches, per, kind)],
            "debates": fetch_table(connection, _DEBATE_COUNTS_QUERY),
            "sentences": {"columns": columns, "rows": [list(row.values()) for row in sentences]},
        }
    return render_document(encode_json(report_data))


def _select_period(overview: Record) -> str:
    if not overview["days"] or overview["years"] > _MAX_YEARS_BY_QUARTER:
        return "year"
    return "month" if overview["years"] == 1 else "quarter"


def _fetch_views(
    connection: DuckDBPyConnection, keys: list[str], batches: list[list[str]], per: str, texts: str
) -> list[Record]:
    def fetch_view(view: str, entities: list[str], row_filter: str = "", **parameters: str) -> Record:
        return _fetch_view(connection, view, ViewRequest(entities, parameters | {"texts": texts}), row_filter)

    tables = [
        fetch_view("most_named", [], limit=str(_MAX_LISTED_ENTITIES)),
        fetch_view("years", []),
        fetch_view("coverage", [], per="month", across="all"),
        *(fetch_view("coverage", [], per="all", across=across) for across in ("all", *_REPORT_DIMENSIONS)),
        fetch_view("shares", []),
        *(fetch_view("distinctive", [], across=across) for across in _REPORT_DIMENSIONS),
    ]
    if not keys:
        return tables
    limit = str(_MAX_RANK)
    pair_tables = [fetch_view("together", batch, limit=limit) for batch in batches]
    return [
        *tables,
        *(fetch_view("rates", keys, _ZERO_ROW_FILTER, per=unit, across="all") for unit in sorted({per, "year"})),
        *(fetch_view("rates", keys, _ZERO_ROW_FILTER, per="all", across=across) for across in ("group", "country")),
        fetch_view("rates", keys, per="all", across="speaker", limit=limit),
        fetch_view("forms", keys, limit=limit),
        _concatenate_tables(pair_tables),
    ]


def _fetch_view(connection: DuckDBPyConnection, view: str, request: ViewRequest, row_filter: str) -> Record:
    """Return the table of `view`. If DuckDB cannot spill enough of the query, each half of the targets gets its own."""
    sql = build_view_sql(view, request)
    try:
        table = fetch_table(connection, f"FROM ({sql}) {row_filter}" if row_filter else sql)
    except PlenaryError as error:
        if not isinstance(error.__cause__, OutOfMemoryException) or len(request.targets) < 2:
            raise
        # The targets are sorted by frequency, so alternate ones have similar totals.
        halves = (replace(request, targets=request.targets[start::2]) for start in range(2))
        return _concatenate_tables([_fetch_view(connection, view, half, row_filter) for half in halves])
    sql_template = build_view_sql(view, replace(request, targets=["{targets}"] if request.targets else []))
    return {"view": view, "choices": request.parameters, "sql": sql_template} | table


def _concatenate_tables(tables: list[Record]) -> Record:
    return tables[0] | {"rows": [row for table in tables for row in table["rows"]]}
