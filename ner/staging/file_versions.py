"""Views that select the valid versions of input files. The column `reading` holds a file version's number."""

import duckdb

from ner.records import Source
from ner.sources import talk_of_europe
from ner.sources.statements import (
    ATTRIBUTE_PROPERTY,
    BODY_PROPERTY,
    FAILED_PROPERTY,
    FILE_PROPERTY,
    GROUP_PROPERTY,
    PERSON_PROPERTY,
)
from ner.warehouse.store import Warehouse

PEOPLE_PROPERTIES = (
    *talk_of_europe.PERSON_PROPERTIES,
    PERSON_PROPERTY,
    BODY_PROPERTY,
    GROUP_PROPERTY,
    ATTRIBUTE_PROPERTY,
)
_CREATE_VIEWS_QUERY = f"""
    -- Format 2 read all TEI as ParlaMint's, under other speech ids than a later version of the file has.
    CREATE VIEW misread_versions WITH (defer_binding) AS
    SELECT path, reading FROM statements WHERE property = '{FILE_PROPERTY}' AND value = '{Source.PARLAMINT}'
    AND path IN (
        SELECT path FROM statements WHERE property IN ('{FAILED_PROPERTY}', '{FILE_PROPERTY}') AND value = 'tei'
        GROUP BY path HAVING bool_and(property = '{FILE_PROPERTY}')
    );

    -- Excludes file versions that failed to parse or were misread, and the data on people in removed files.
    CREATE VIEW valid_statements WITH (defer_binding) AS
    FROM statements ANTI JOIN (
        SELECT path, reading FROM statements WHERE property = '{FAILED_PROPERTY}' UNION ALL FROM misread_versions
    ) USING (path, reading)
    WHERE NOT (property IN {PEOPLE_PROPERTIES} AND file_hash IN (SELECT file_hash FROM removed_files));

    -- The current version of each speech in the user's files, and of each recording.
    CREATE VIEW current_records WITH (defer_binding) AS
    FROM speech_sightings WHERE is_chosen
    QUALIFY sequence = max(sequence) OVER (PARTITION BY source, speech_id) AND NOT is_deleted;

    -- The speech that each record of each file version is currently linked to.
    CREATE VIEW linked_records WITH (defer_binding) AS
    SELECT *, min(sequence) OVER record AS first_sequence FROM speech_sightings WHERE NOT is_deleted
    WINDOW record AS (PARTITION BY source, path, reading, name) QUALIFY sequence = max(sequence) OVER record;
"""


def connect_with_version_views(warehouse: Warehouse, *extra_table_names: str) -> duckdb.DuckDBPyConnection:
    """Connect to `extra_table_names`, and to the views `valid_statements`, `current_records` and `linked_records`."""
    table_names = ("statements", "speech_sightings", "removed_files", *extra_table_names)
    return warehouse.connect_to_current_tables(*table_names).execute(_CREATE_VIEWS_QUERY)


def get_last_file_version(warehouse: Warehouse, table_name: str = "statements") -> int:
    """Return the highest file version number in `table_name`, or 0 if the table is empty."""
    with warehouse.connect_to_current_tables(table_name) as connection:
        [(file_version,)] = connection.execute(f"SELECT coalesce(max(reading), 0) FROM {table_name}").fetchall()
    return int(file_version)
