"""The queries that give the corpus passes their input: mentions, speakers and members, as occurrences of nodes.

A speaker's or member's row has the listed name as `text`, the listed id as `person_id`, and the role as `type`.
A row `is_listed` unless the passes may change it. Of such rows they use only the entities and the dates.
`debate` is null if no pass uses the row's date. `link` is a hash of the link that the passes last gave the row.
"""

from bisect import bisect_right
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from duckdb import DuckDBPyConnection

from ner.linking.corpus.context import MAX_EVIDENCE_DAYS, NAMESAKE_WINDOW_DAYS
from ner.linking.correction_rows import RuleScope
from ner.linking.person_linker import build_speaker_entity
from ner.linking.person_registry import PersonRegistry
from ner.records import MEMBER_PREFIX
from ner.warehouse.people import IS_IN_INPUT
from ner.warehouse.store import Warehouse, read_table_files

# The types of the rows that are no mentions.
SPEAKER, MEMBER, GIVEN_NAME = ":speaker", ":member", ":given name"
ENTITY_COLUMNS = ("entity_id", "entity_name", "subtype", "wikidata_id")
LINK_COLUMNS = (*ENTITY_COLUMNS, "linked_by")
NAME_COLUMNS = f"text, type, language, person_id, {', '.join(ENTITY_COLUMNS)}"
# The mentions that are equal in these columns are one row of the index.
INDEX_COLUMNS = f"node, is_listed, {NAME_COLUMNS}, date, debate, speech, is_national, linked_by, link"
_GROUP_COLUMNS = f"node, is_listed, {NAME_COLUMNS}, scoped_speech_id, period"
# Delta has no unsigned integers.
HASH_MACRO = "CREATE TEMP MACRO hash_row(value) AS (hash(value) >> 1)::bigint"
# The columns of `mentions`, with the link that each speech alone gave.
SPEECH_LINK_COLUMNS = f"""
    hash_row(speech_id) AS speech, run_id, text, type, date,
    if(own_name IS NULL, NULL, hash_row(row({", ".join(LINK_COLUMNS)}))) AS link,
    if(own_name IS NULL, entity_id, own_id) AS entity_id, coalesce(own_name, entity_name) AS entity_name,
    if(own_name IS NULL, subtype, NULL) AS subtype, if(own_name IS NULL, wikidata_id, NULL) AS wikidata_id,
    if(own_name IS NULL, linked_by, own_linked_by) AS linked_by
"""

_REFERENCES_QUERY = f"""
    CREATE TEMP VIEW {{side}}_references AS
    SELECT *, '{SPEAKER}' AS type FROM (
        SELECT unnest(coalesce(author_ids, [speaker_id])) AS person_id,
            unnest(coalesce(author_names, [speaker_name])) AS text, date, hash_row(agenda_title) AS debate
        FROM {{side}}_speakers WHERE is_primary
    )
    WHERE person_id <> '' AND text <> ''
    UNION ALL SELECT person_id, name, NULL, NULL, '{MEMBER}' FROM {{side}}_people
    WHERE starts_with(person_id, '{MEMBER_PREFIX}') AND name IS NOT NULL AND {IS_IN_INPUT}
"""
# The SQL equivalent of `_is_acronym` would have to be exact. This condition only has to hold for every acronym.
_MAY_BE_ACRONYM = "NOT contains({0}, ' ') AND {0}[2:] <> lower({0}[2:])"
# Hashes are joined instead of ids and titles, which would take ten times the memory.
_OCCURRENCES_QUERY = f"""
    CREATE TEMP VIEW {{side}}_occurrences AS
    WITH mentions AS NOT MATERIALIZED (
        SELECT *, NOT starts_with(coalesce(entity_id, 'name:'), 'name:') AS is_listed,
            type = 'PER' OR NOT is_listed AND entity_id IS NOT NULL
                OR {_MAY_BE_ACRONYM.format("if(is_listed, text, coalesce(entity_name, text))")} AS needs_date,
            -- The scope of a correction can be a speech or a period.
            NOT is_listed OR linked_by = 'correction' AS needs_speech
        FROM (SELECT {SPEECH_LINK_COLUMNS} FROM {{side}}_mentions) JOIN (
            SELECT hash_row(speech_id) AS speech, language, hash_row(agenda_title) AS debate,
                parliament IS NOT NULL AS is_national
            FROM {{side}}_speeches
        ) USING (speech)
    )
    SELECT * REPLACE (
            -- The passes use only the entity of a listed person.
            if(is_listed AND type = 'PER', '', text) AS text,
            if(is_listed AND type = 'PER', 'en', language) AS language,
            if(needs_date OR needs_speech, date, NULL) AS date, if(needs_date, debate, NULL) AS debate,
            if(needs_speech, speech, NULL) AS speech, if(is_listed, NULL, is_national) AS is_national,
            if(is_listed, NULL, linked_by) AS linked_by
        ), CASE
            WHEN is_listed AND type = 'PER' THEN hash_row((1, entity_id))
            WHEN is_listed THEN hash_row((2, text))
            WHEN type = 'PER' AND entity_id IS NULL THEN hash_row((3, coalesce(entity_name, text), date))
            ELSE hash_row((4, coalesce(entity_name, text)))
        END AS node
    FROM mentions
    UNION ALL BY NAME
    SELECT split_part(entity_name, ' ', 1) AS text, hash_row((5, split_part(entity_name, ' ', 1))) AS node,
        '{GIVEN_NAME}' AS type, true AS is_listed
    -- Hungarian puts the family name first.
    FROM mentions WHERE type = 'PER' AND entity_id ^@ 'name:' AND contains(entity_name, ' ') AND language <> 'hu'
    UNION ALL BY NAME
    SELECT *, hash_row((1, entity_id)) AS node, true AS is_listed
    FROM {{side}}_references JOIN person_entities USING (person_id, text)
"""
# A relinked row has a new `run_id`, and so is a change even if its link is the same: its correction may have changed.
_CHANGES_QUERY = f"""
    CREATE TEMP TABLE changes AS
    SELECT {INDEX_COLUMNS}, sum(sign)::bigint AS mention_count
    FROM (SELECT *, 1 AS sign FROM new_occurrences UNION ALL SELECT *, -1 FROM old_occurrences)
    GROUP BY {INDEX_COLUMNS}, run_id HAVING mention_count <> 0
"""
_OCCURRENCES_TABLE_QUERY = f"""
    CREATE OR REPLACE TEMP TABLE occurrences AS
    SELECT *, if(is_listed, NULL, hash({_GROUP_COLUMNS}, if(debate IS NULL, NULL, date), debate)) AS group_id
    FROM (
        SELECT {INDEX_COLUMNS}, sum(mention_count)::bigint AS mention_count FROM current_index
        SEMI JOIN evidence USING (node) WHERE mention_count IS NOT NULL GROUP BY ALL HAVING sum(mention_count) > 0
    )
    LEFT JOIN periods USING (date)
    LEFT JOIN (SELECT unnest($ids::text[]) AS scoped_speech_id) ON hash_row(scoped_speech_id) = speech
"""
# Whether a period of at least this length has a date in a window is decided by its first and last date.
_PERIOD_DAYS = 2 * MAX_EVIDENCE_DAYS + 1
# A name may occur in most debates, and be evidence in every batch. So a batch gets its count, and only those of its
# debates that can decide a link: all on a required or shared date, and the first and the last of each nearby period.
_GROUPS_QUERY = f"""
    CREATE TEMP TABLE required_dates AS
    SELECT DISTINCT batch, node, date FROM providers JOIN batch_keys USING (key) WHERE date IS NOT NULL;

    CREATE TEMP TABLE groups AS
    WITH other_nodes AS (
        FROM batch_evidence ANTI JOIN targets USING (batch, node)
    ), node_windows AS (
        SELECT batch, node, min(date) AS first_date, max(date) AS last_date FROM required_dates GROUP BY ALL
    ), batch_windows AS (
        -- An unlisted person's name is also evidence for the keys of the other names in its cluster.
        SELECT batch, false AS is_listed, min(date) AS first_date, max(date) AS last_date FROM targets
        JOIN occurrences USING (node) WHERE type = 'PER' AND entity_id IS NULL GROUP BY ALL
    ), node_periods AS (
        SELECT {_GROUP_COLUMNS}, min((date, debate)) AS first, max((date, debate)) AS last,
            sum(mention_count) AS mention_count
        FROM occurrences SEMI JOIN other_nodes USING (node)
        GROUP BY {_GROUP_COLUMNS}, date IS NULL,
            if(debate IS NULL, NULL, (date - DATE '0001-01-01') // {_PERIOD_DAYS})
    ), batch_periods AS (
        SELECT batch, {_GROUP_COLUMNS}, min(first) AS first_debate, max(last) AS last_debate,
            sum(mention_count) AS mention_count
        FROM node_periods JOIN other_nodes USING (node) LEFT JOIN node_windows AS own USING (batch, node)
        LEFT JOIN batch_windows AS other USING (batch, is_listed)
        GROUP BY batch, {_GROUP_COLUMNS}, first[1] IS NULL, if(
            last[1] >= least(own.first_date, other.first_date) - {NAMESAKE_WINDOW_DAYS}
            AND first[1] <= greatest(own.last_date, other.last_date) + {NAMESAKE_WINDOW_DAYS}, first, NULL
        )
    ), exact_dates AS (
        FROM required_dates SEMI JOIN other_nodes USING (batch, node)
        UNION SELECT batch, node, date FROM other_nodes JOIN shared_dates USING (node)
    ), rows AS (
        SELECT batch, {_GROUP_COLUMNS}, group_id, debate, min(date) AS date, sum(mention_count) AS mention_count
        FROM occurrences JOIN targets USING (node) GROUP BY ALL
        UNION ALL BY NAME SELECT DISTINCT batch, {_GROUP_COLUMNS}, date, debate
        FROM occurrences JOIN exact_dates USING (node, date)
        UNION ALL BY NAME SELECT batch, {_GROUP_COLUMNS}, first_debate[1] AS date, first_debate[2] AS debate,
            mention_count FROM batch_periods
        UNION ALL BY NAME SELECT batch, {_GROUP_COLUMNS}, last_debate[1] AS date, last_debate[2] AS debate
        FROM batch_periods WHERE last_debate <> first_debate AND last_debate[2] IS NOT NULL
    )
    SELECT batch, group_id, {NAME_COLUMNS}, date, debate, scoped_speech_id,
        coalesce(mention_count, 0)::bigint AS mention_count
    FROM rows ORDER BY batch
"""
_BATCH_QUERY = f"SELECT * EXCLUDE (batch) FROM groups WHERE batch = ? ORDER BY {', '.join(ENTITY_COLUMNS)}"

_PERSON_ENTITY_TYPE = pa.struct(dict.fromkeys(("person_id", "text", "entity_id", "entity_name"), pa.string()))
_PERIOD_TYPE = pa.struct({"date": pa.date32(), "period": pa.int32()})
_FETCH_SIZE = 10_000

type FilesByTable = Mapping[str, Sequence[Path]]


def create_changes_table(
    warehouse: Warehouse, connection: DuckDBPyConnection, baseline: FilesByTable, registry: PersonRegistry
) -> None:
    """Create `changes`, with the signed counts by which the occurrences in `warehouse` differ from `baseline`."""
    current = {name: warehouse.list_files(name) for name in baseline}
    old, new = (
        {name: list(set(files[name]) - set(other_files[name])) for name in files}
        for files, other_files in ((baseline, current), (current, baseline))
    )
    changed_mentions = read_table_files(connection, "mentions", old["mentions"] + new["mentions"])
    dates = [date for (date,) in changed_mentions.select("date").distinct().fetchall()]
    speech_paths = warehouse.list_files_with_dates("speeches", dates)
    old_speech_paths = [*set(speech_paths).intersection(baseline["speeches"]), *old["speeches"]]
    for side, files, paths in (("old", old, old_speech_paths), ("new", new, speech_paths)):
        read_table_files(connection, "mentions", files["mentions"]).create_view(f"{side}_mentions")
        read_table_files(connection, "speeches", paths).create_view(f"{side}_speeches")
        read_table_files(connection, "speeches", files["speeches"]).create_view(f"{side}_speakers")
        read_table_files(connection, "people", files["people"]).create_view(f"{side}_people")
        connection.execute(_REFERENCES_QUERY.format(side=side))
    query = "SELECT person_id, text FROM old_references UNION SELECT person_id, text FROM new_references"
    rows = connection.sql(query).fetchall()
    people = [(person_id, name, *build_speaker_entity(person_id, name, registry)[:2]) for person_id, name in rows]
    connection.register("person_entities", pa.Table.from_struct_array(pa.array(people, _PERSON_ENTITY_TYPE)))
    for side in ("old", "new"):
        connection.execute(_OCCURRENCES_QUERY.format(side=side))
    connection.execute(_CHANGES_QUERY)


def create_group_tables(connection: DuckDBPyConnection, scopes: Collection[RuleScope]) -> None:
    """Create `occurrences`, the index's current rows for the nodes in `evidence`, and from them each batch's groups."""
    # The dates of one period are in the same `scopes`. A date's string sorts before any of its prefixes plus "~".
    bounds = sorted(
        filter(None, (bound for scope in scopes for bound in (scope.since, scope.until and scope.until + "~")))
    )
    dates = connection.sql("SELECT DISTINCT date FROM current_index").fetchall() if bounds else []
    periods = [(date, bisect_right(bounds, str(date))) for (date,) in dates]
    connection.register("periods", pa.Table.from_struct_array(pa.array(periods, _PERIOD_TYPE)))
    connection.execute(_OCCURRENCES_TABLE_QUERY, {"ids": list({scope.speech_id for scope in scopes})})
    connection.execute(_GROUPS_QUERY)


def read_groups(connection: DuckDBPyConnection, batch: int) -> Iterator[tuple[Any, ...]]:
    """Yield the groups that `batch` needs. Only a target's group has an id."""
    connection.execute(_BATCH_QUERY, [batch])
    while rows := connection.fetchmany(_FETCH_SIZE):
        yield from rows
