"""The sentences that a count is based on, and the full speech that contains a sentence."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from ner.analysis.explorer.occurrences import build_occurrences_source, build_sentences_sql
from ner.analysis.explorer.request import ViewRequest
from ner.analysis.explorer.translations import build_date_condition, fetch_english_versions, find_matching_passage
from ner.analysis.query import Record, fetch_records
from ner.analysis.sql_text import quote_literal
from ner.errors import PlenaryError
from ner.text.sentences import find_sentence_bounds

_PAGE_SIZE, _MAX_DEBATES, _MAX_CONTEXT_LENGTH = 20, 50, 300
_SORT_ORDERS = {
    "random": ("hash(speech_id, start_char)", "ASC"),
    "oldest": ("date", "ASC"),
    "newest": ("date", "DESC"),
    "left": ("reverse(lower(left_context))", "ASC"),
    "right": ("lower(right_context)", "ASC"),
}
_SPEECH_COLUMNS = """speech_id, date, partial_date, term, speaker_name, speaker_role, political_group, country,
    agenda_title, language, text_kind, source, uri, path, text"""
_LANGUAGES_QUERY = "SELECT language, count(*) FROM occurrences WHERE language IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
_TOTALS_QUERY = "SELECT count(*) AS total, count(DISTINCT speech_id) AS speeches FROM occurrences"
_DEBATES_QUERY = f"""SELECT date, agenda_title, sum(hit_count) AS mentions
    FROM counted_speeches JOIN (SELECT speech_id, count(*) AS hit_count FROM occurrences GROUP BY 1) USING (speech_id)
    GROUP BY ALL ORDER BY mentions DESC, date, agenda_title LIMIT {_MAX_DEBATES}"""
_MENTIONS_QUERY = """SELECT start_char, end_char, type, entity, entity_key, start_seconds AS seconds
    FROM keyed_mentions WHERE speech_id = ? AND {} ORDER BY start_char"""


def get_sentence_page(connection: DuckDBPyConnection, request: ViewRequest) -> Record:
    """Return a page of sentences for `request`, with totals. Its parameter `read` filters only the page by language."""
    sort_key, direction = request.resolve_option("sort", _SORT_ORDERS)
    mention_columns = ", entity, stance, stance_label" if request.entities or "named" in request.parameters else ""
    columns = f"speech_id, start_char, end_char, date, language{mention_columns}, {sort_key} AS sort_key"
    connection.execute(f"CREATE TEMP TABLE occurrences AS SELECT {columns} FROM {build_occurrences_source(request)}")
    totals, language_counts = fetch_records(connection, _TOTALS_QUERY)[0], connection.sql(_LANGUAGES_QUERY).fetchall()
    language, counts_by_language = request.parameters.get("read", ""), dict(language_counts)
    where_clause = f"WHERE language = {quote_literal(language)}" if language in counts_by_language else ""
    last_page = max(counts_by_language.get(language, int(totals["total"])) - 1, 0) // _PAGE_SIZE
    page = min(request.parse_integer("page"), last_page)
    page_query = f"""SELECT * EXCLUDE (sort_key) FROM occurrences {where_clause}
        ORDER BY sort_key {direction}, speech_id, start_char LIMIT {_PAGE_SIZE} OFFSET {page * _PAGE_SIZE}"""
    return totals | {
        "sql": build_sentences_sql(request),
        "page": page,
        "languages": language_counts,
        "debates": fetch_records(connection, _DEBATES_QUERY),
        "sentences": add_sentence_context(connection, fetch_records(connection, page_query)),
    }


def add_sentence_context(connection: DuckDBPyConnection, occurrences: list[Record]) -> list[Record]:
    """Add the speech's metadata, the sentence and its English version to each of `occurrences`, in place."""
    occurrences_by_speech = defaultdict(list)
    for occurrence in occurrences:
        occurrences_by_speech[occurrence["speech_id"]].append(occurrence)
    speeches = _fetch_speeches(connection, list(occurrences_by_speech), build_date_condition(occurrences))
    for metadata, text, timing, english in speeches:
        bounds = list(find_sentence_bounds(text, metadata["language"] or "en")) or [(0, len(text))]
        sentence_starts = [start for start, _ in bounds]
        for occurrence in occurrences_by_speech[metadata["speech_id"]]:
            start, end = occurrence["start_char"], occurrence["end_char"]
            context_start, _ = bounds[_find_interval(sentence_starts, start)]
            _, context_end = bounds[_find_interval(sentence_starts, max(start, end - 1))]
            prefix, suffix = text[max(context_start, start - _MAX_CONTEXT_LENGTH - 1) : start], text[end:context_end]
            ratios = (offset / max(len(text), 1) for offset in (context_start, context_end))
            occurrence |= metadata | {
                "before": f"…{prefix[1:]}" if len(prefix) > _MAX_CONTEXT_LENGTH else prefix,
                "text": text[start:end],
                "after": f"{suffix[:_MAX_CONTEXT_LENGTH]}…" if len(suffix) > _MAX_CONTEXT_LENGTH else suffix,
                "seconds": _get_word_start_seconds(timing, start),
                "english": english and english | {"text": find_matching_passage(english["text"], *ratios)},
            }
    return occurrences


def get_speech(connection: DuckDBPyConnection, request: ViewRequest) -> Record:
    """Return the speech whose id is the parameter `speech` of `request`, and the timestamp of the offset `at`."""
    speech_id, offset = request.parameters.get("speech", ""), request.parameters.get("at", "")
    dates = fetch_records(connection, "SELECT date FROM counted_speeches WHERE speech_id = ?", speech_id)
    for metadata, text, timing, english in _fetch_speeches(connection, [speech_id], build_date_condition(dates)):
        seconds = _get_word_start_seconds(timing, int(offset) if offset.isdecimal() else 0)
        mentions = fetch_records(connection, _MENTIONS_QUERY.format(build_date_condition(dates)), speech_id)
        return metadata | {"text": text, "seconds": seconds, "marks": mentions, "english": english}
    raise PlenaryError(f"The warehouse has no speech with the id {speech_id}.")


def _fetch_speeches(
    connection: DuckDBPyConnection, ids: Sequence[str], date_condition: str
) -> Iterator[tuple[Record, str, Record | None, Record | None]]:
    """Yield the metadata, text, word timing and English version of each speech in `ids`."""
    id_filter = f"WHERE {date_condition} AND speech_id IN (SELECT unnest(?::text[]))"
    speeches = fetch_records(connection, f"SELECT {_SPEECH_COLUMNS} FROM counted_speeches {id_filter}", ids)
    english_versions, timings = fetch_english_versions(connection, speeches), {}
    if recording_ids := [speech["speech_id"] for speech in speeches if speech["source"] == "recording"]:
        timing_query = f"SELECT speech_id, timing FROM speeches {id_filter}"
        timings = dict(connection.execute(timing_query, [recording_ids]).fetchall())
    for speech in speeches:
        text, partial_date, speech_id = speech.pop("text") or "", speech.pop("partial_date"), speech["speech_id"]
        metadata = speech | {"date": str(speech["date"]) if speech["date"] else partial_date}
        yield metadata, text, timings.get(speech_id), english_versions.get(speech_id)


def _get_word_start_seconds(timing: Record | None, offset: int) -> float | None:
    if not timing or not timing["offsets"]:
        return None
    return float(timing["starts"][_find_interval(timing["offsets"], offset)])


def _find_interval(starts: list[int], offset: int) -> int:
    """Return the index of the last value in the sorted `starts` that is at most `offset`, or 0 if none is."""
    return max(bisect_right(starts, offset) - 1, 0)
