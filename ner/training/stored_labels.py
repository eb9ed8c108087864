"""Extraction of a dictionary from the user-dictionary and speaker matches in a warehouse's `labels` table."""

from collections.abc import Sequence

from ner.dictionary.entries import Dictionary, Entry
from ner.io.paths import parse_path
from ner.warehouse.store import Warehouse

# A speaker's surname was matched only after a title, so its entry must include the preceding word.
_ENTRIES_QUERY = """
    SELECT DISTINCT if(
        span.source = 'speakers'
        AND span.text NOT IN (SELECT speaker_name FROM speeches WHERE speaker_name IS NOT NULL),
        regexp_extract(text[:span.start], '\\S+ $') || span.text, span.text
    ), unnest(coalesce(nullif(span.types, []), [NULL])), span.source
    FROM (
        SELECT text, unnest(spans) AS span FROM labels
        WHERE speech_id IN (SELECT speech_id FROM speeches WHERE language = ?)
    )
    WHERE span.source <> 'core' AND NOT span.doubtful ORDER BY ALL
"""


def read_label_dictionary(inputs: Sequence[str], language: str) -> Dictionary:
    """Return the names labelled in speeches in `language`, from those `inputs` that are warehouses."""
    entries: list[Entry] = []
    for warehouse in (Warehouse(parse_path(name).absolute()) for name in inputs):
        if warehouse.find_last_run():
            with warehouse.connect_to_run_snapshot() as connection:
                entries += (Entry(*row) for row in connection.execute(_ENTRIES_QUERY, [language]).fetchall())
    return Dictionary.from_entries(entries)
