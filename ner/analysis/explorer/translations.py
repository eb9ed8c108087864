"""The stored English version of a speech in another language, and the passage of it that matches a sentence."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from ner.analysis.query import Record, fetch_records
from ner.text.sentences import find_sentence_bounds

# Sources without official speech numbers have their own intervention ids, so a version is also found by its opening.
_ENGLISH_VERSIONS_QUERY = r"""WITH ids AS (SELECT unnest($1::text[])), versions AS MATERIALIZED (
        SELECT speech_id, intervention_id, date, language, source, is_machine_translation, text,
            left(regexp_replace(lower(left(text, 300)), '\PL', '', 'g'), 80) AS opening
        FROM speeches WHERE {date_condition} AND word_count > 0 AND (NOT is_primary OR speech_id IN (FROM ids))
    )
    SELECT original.speech_id, english.text, english.source, english.is_machine_translation
    FROM versions original JOIN versions copy ON original.date IS NOT DISTINCT FROM copy.date
        AND original.opening = copy.opening AND (length(original.opening) = 80 OR original.speech_id = copy.speech_id)
    JOIN versions english ON copy.intervention_id = english.intervention_id AND english.language = 'en'
    WHERE original.speech_id IN (FROM ids)
    QUALIFY row_number() OVER (
        PARTITION BY original.speech_id ORDER BY english.is_machine_translation IS TRUE, english.speech_id
    ) = 1"""
_MIN_OVERLAP_RATIO = 0.25


def build_date_condition(speeches: Sequence[Record]) -> str:
    """Return a condition on the dates of `speeches`, which lets DuckDB skip the files of other dates."""
    dates = sorted({f"DATE '{speech['date']}'" for speech in speeches if speech["date"]})
    has_null = any(not speech["date"] for speech in speeches)
    return f"(date IN ({', '.join(dates) or 'NULL'}){' OR date IS NULL' * has_null})"


def fetch_english_versions(connection: DuckDBPyConnection, speeches: Sequence[Record]) -> dict[str, Record]:
    """Return the English version of each of `speeches` that is in another language and has one, by `speech_id`."""
    if not (foreign_speeches := [speech for speech in speeches if speech["language"] != "en"]):
        return {}
    query = _ENGLISH_VERSIONS_QUERY.format(date_condition=build_date_condition(foreign_speeches))
    versions = fetch_records(connection, query, [speech["speech_id"] for speech in foreign_speeches])
    return {version.pop("speech_id"): version for version in versions}


def find_matching_passage(english_text: str, start_ratio: float, end_ratio: float) -> str:
    """Return the sentences of `english_text` that overlap the range from `start_ratio` to `end_ratio` of its length."""
    start, end = start_ratio * len(english_text), end_ratio * len(english_text)
    return " ".join(
        english_text[sentence_start:sentence_end]
        for sentence_start, sentence_end in find_sentence_bounds(english_text, "en")
        if min(end, sentence_end) - max(start, sentence_start)
        >= _MIN_OVERLAP_RATIO * min(end - start, sentence_end - sentence_start)
    )
