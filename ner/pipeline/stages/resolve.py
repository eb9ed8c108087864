"""Apply the corpus-wide linking passes to `mentions`.

A row that these passes change keeps its per-speech link in `own_id`, `own_name` and `own_linked_by`. Every run starts
from those values, so the result does not depend on earlier runs.

The last commit of `name_index` records the baseline: the table versions that were resolved. A run finds the names that
differ from the baseline, and resolves only those that depend on them, in batches and from the index alone. So it reads
an older file of `mentions` only to change a link in it. The index is committed last, so the run after a killed one has
the same baseline.
"""

import datetime
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import duckdb
import pyarrow as pa
from deltalake.exceptions import DeltaError
from xxhash import xxh3_64_intdigest

from ner.languages import Language
from ner.linking import national
from ner.linking.corpus import dependencies
from ner.linking.corpus.context import DebateKey, MentionGroup
from ner.linking.corpus.resolver import resolve_mention_groups
from ner.linking.corrections import Corrections
from ner.linking.person_names import PersonReference
from ner.linking.person_registry import PersonRegistry
from ner.linking.seats import Seats, apply_member_subtype
from ner.pipeline.stages import name_index, name_occurrences
from ner.pipeline.stages.member_subtypes import update_member_subtypes
from ner.pipeline.stages.name_occurrences import (
    ENTITY_COLUMNS,
    GIVEN_NAME,
    INDEX_COLUMNS,
    LINK_COLUMNS,
    MEMBER,
    SPEAKER,
    SPEECH_LINK_COLUMNS,
    FilesByTable,
)
from ner.records import Entity
from ner.text.normalization import normalize_name
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse, read_table_files

log = logging.getLogger(__name__)

STAGE = "resolve"
_INPUT_TABLES = ("mentions", "speeches", "people")
# The application id under which the index's log stores a hash of the rules that built it.
_RULES_ID = "rules"
_RESULT_TYPE = pa.struct(
    {"group_id": pa.uint64(), "is_changed": pa.bool_(), "is_european": pa.bool_()}
    | dict.fromkeys(("pass_name", *ENTITY_COLUMNS), pa.string())
)
_UNKNOWN_SPEECHES_QUERY = "SELECT unnest(?::text[]) EXCEPT SELECT speech_id FROM speeches ORDER BY 1"
_UPDATES_QUERY = f"""
    CREATE TEMP TABLE updates AS
    SELECT *, if(is_applied, hash_row(row({", ".join(f"new_{name}" for name in LINK_COLUMNS)})), NULL) AS new_link
    FROM (
        SELECT own.*,
            -- A name in a national debate is not linked to its namesake in the European Parliament.
            is_changed AND NOT (is_european AND is_national) AS is_applied,
            {", ".join(f"if(is_applied, resolved.{name}, own.{name}) AS new_{name}" for name in ENTITY_COLUMNS)},
            CASE WHEN NOT is_applied THEN linked_by
                WHEN resolved.entity_id IS NOT NULL THEN coalesce(pass_name, linked_by) END AS new_linked_by
        FROM occurrences AS own JOIN resolved USING (group_id)
    )
    WHERE link IS DISTINCT FROM new_link;
    DROP TABLE groups; DROP TABLE occurrences; DROP TABLE resolved
"""
_MENTION_KEY = f"hash(speech, text, type, {', '.join(LINK_COLUMNS)})"
_FILE_UPDATES_QUERY = f"""
    SELECT DISTINCT row_index, {", ".join(f"new_{name} AS {name}" for name in LINK_COLUMNS)},
        if(is_applied, entity_id, NULL) AS own_id, if(is_applied, linked_by, NULL) AS own_linked_by,
        if(is_applied, coalesce(entity_name, text), NULL) AS own_name
    FROM updates JOIN (
        SELECT row_index, {_MENTION_KEY} AS key
        FROM (SELECT row_index, {SPEECH_LINK_COLUMNS} FROM file_rows WHERE coalesce(entity_id, 'name:') ^@ 'name:'
            OR own_name IS NOT NULL)
    ) ON key = {_MENTION_KEY}
"""
# The rows that `SPEECH_LINK_COLUMNS` gives before and after `_FILE_UPDATES_QUERY`.
_INDEX_UPDATES_QUERY = f"""
    CREATE OR REPLACE TEMP TABLE changes AS
    SELECT {INDEX_COLUMNS}, -mention_count AS mention_count FROM updates
    UNION ALL BY NAME SELECT * REPLACE (
        new_link AS link, if(is_applied, coalesce(entity_name, text), entity_name) AS entity_name,
        if(is_applied, NULL, subtype) AS subtype, if(is_applied, NULL, wikidata_id) AS wikidata_id
    )
    FROM updates
"""


def resolve_mentions(
    warehouse: Warehouse, corrections: Corrections, person_registry: PersonRegistry, version: str = ""
) -> None:
    """Update the links in the `mentions` of `warehouse`. Only files with a changed row are rewritten.

    All names are resolved again if `version` differs from that of the last call.
    """
    if not warehouse.list_files("mentions") and not warehouse.list_files(name_index.TABLE_NAME):
        return
    _log_unknown_speeches(warehouse, corrections)
    # DuckDB's hash function may change between its releases.
    rules_hash = (
        xxh3_64_intdigest(f"{version} {duckdb.__version__} {TABLES[name_index.TABLE_NAME].names}".encode()) >> 1
    )
    baseline, index_paths = _find_baseline(warehouse, rules_hash), warehouse.list_files(name_index.TABLE_NAME)
    valid_paths, obsolete_paths = (index_paths, []) if baseline else ([], index_paths)
    baseline = baseline or dict.fromkeys(_INPUT_TABLES, ())
    seats = update_member_subtypes(warehouse, baseline, person_registry)
    writer.ensure_table(warehouse, name_index.TABLE_NAME)
    scopes = {scope for rules in corrections.rules_by_name.values() for scope in rules if any(scope)}
    directory = warehouse.directory / name_index.TABLE_NAME
    with warehouse.connect() as connection:
        connection.execute(name_occurrences.HASH_MACRO)
        name_occurrences.create_changes_table(warehouse, connection, baseline, person_registry)
        index_files = name_index.write_changes(warehouse, connection, valid_paths, _compute_keys)
        if batch_count := name_index.select_targets(connection, has_scopes=bool(scopes)):
            name_occurrences.create_group_tables(connection, scopes)
            if _Resolver(corrections, person_registry, seats).update_links(warehouse, connection, batch_count):
                paths = [*valid_paths, *(directory / file.name for file in index_files)]
                index_files += name_index.write_changes(warehouse, connection, paths, _compute_keys)
    versions = {name: warehouse.get_table_version(name) for name in _INPUT_TABLES}
    # -1 stands for a table that does not exist.
    state = {name: -1 if number is None else number for name, number in versions.items()} | {_RULES_ID: rules_hash}
    writer.commit_files(warehouse, name_index.TABLE_NAME, index_files, obsolete_paths, application_versions=state)


def _find_baseline(warehouse: Warehouse, rules_hash: int) -> FilesByTable | None:
    """Return None if the index was built with other rules, or if a file of its baseline was vacuumed."""
    index = warehouse.open_table(name_index.TABLE_NAME)
    if not index or index.transaction_version(_RULES_ID) != rules_hash:
        return None
    versions = {name: index.transaction_version(name) for name in _INPUT_TABLES}
    with suppress(DeltaError):
        files = {name: [] if number == -1 else warehouse.list_files(name, number) for name, number in versions.items()}
        if all(path.exists() for name in files for path in set(files[name]) - set(warehouse.list_files(name))):
            return files
    return None


def _log_unknown_speeches(warehouse: Warehouse, corrections: Corrections) -> None:
    scopes = (scope for rules in corrections.rules_by_name.values() for scope in rules)
    if speech_ids := [scope.speech_id for scope in scopes if scope.speech_id]:
        with warehouse.connect_to_current_tables("speeches") as connection:
            for (speech_id,) in connection.execute(_UNKNOWN_SPEECHES_QUERY, [speech_ids]).fetchall():
                log.warning("A correction has no effect: the warehouse has no speech with speech_id %r.", speech_id)


def _compute_keys(row: Sequence[Any]) -> dependencies.DependencyKeys:
    text, type_, code, _, *entity_fields, date, debate = row
    if type_ in (SPEAKER, MEMBER):
        return dependencies.compute_person_keys(text, Entity(*entity_fields).name)
    if type_ == GIVEN_NAME:
        return dependencies.compute_given_name_keys(text)
    debate_key = (date, debate) if date else None
    group = MentionGroup(text, type_, Language.from_code(code), debate_key, Entity(*entity_fields), 0, False)
    return dependencies.compute_group_keys(group)


@dataclass(frozen=True)
class _Resolver:
    corrections: Corrections
    registry: PersonRegistry
    seats: Seats

    def update_links(self, warehouse: Warehouse, connection: duckdb.DuckDBPyConnection, batch_count: int) -> bool:
        """Resolve the targets in the table `occurrences` of `connection`, and rewrite their files in one commit.

        Return whether a link has changed. In that case the table `changes` has the differences.
        """
        connection.from_arrow(_build_results([])).create("resolved")
        for batch in range(batch_count):
            results = self._resolve_batch(name_occurrences.read_groups(connection, batch))
            connection.from_arrow(results).insert_into("resolved")
        connection.execute(_UPDATES_QUERY)
        if not (dates := [date for (date,) in connection.execute("SELECT DISTINCT date FROM updates").fetchall()]):
            return False
        paths = warehouse.list_files_with_dates("mentions", dates)
        read_table_files(connection, "mentions", paths, should_add_filename=True).create_view("mentions")
        query = "SELECT DISTINCT filename FROM mentions WHERE hash_row(speech_id) IN (SELECT speech FROM updates)"
        filenames = [name for (name,) in connection.execute(query).fetchall()]
        writer.update_rows(warehouse, connection, "mentions", filenames, _FILE_UPDATES_QUERY)
        connection.execute(_INDEX_UPDATES_QUERY)
        return True

    def _resolve_batch(self, rows: Iterable[Sequence[Any]]) -> pa.Table:
        group_ids, groups, members, given_names = [], [], set(), set()
        debates_by_speaker = defaultdict[PersonReference, list[DebateKey]](list)
        for group_id, text, type_, code, person_id, *entity_fields, date, debate, speech_id, mention_count in rows:
            debate_key = (date, debate) if date else None
            if type_ == GIVEN_NAME:
                given_names.add(text)
            elif type_ == MEMBER:
                members.add((person_id, text))
            elif type_ == SPEAKER:
                debates_by_speaker[person_id, text] += [debate_key] if debate_key else []
            else:
                language, entity = Language.from_code(code), Entity(*entity_fields)
                is_corrected = self._is_corrected(text, language, speech_id, date)
                groups.append(MentionGroup(text, type_, language, debate_key, entity, mention_count, is_corrected))
                group_ids.append(group_id)
        links, results = resolve_mention_groups(groups, debates_by_speaker, members, given_names, self.registry), []
        for group_id, group, (entity, pass_name) in zip(group_ids, groups, links, strict=True):
            if group_id is not None:
                entity = apply_member_subtype(entity, group.debate and group.debate[0], self.registry, self.seats)
                is_european = national.is_european_only(entity, self.registry)
                results.append((group_id, entity != group.entity, is_european, pass_name, *entity))
        return _build_results(results)

    def _is_corrected(self, text: str, language: Language, speech_id: str | None, date: datetime.date | None) -> bool:
        if not self.corrections.rules_by_name:
            return False
        return bool(self.corrections.find_rules(normalize_name(text, language), language, speech_id, date))


def _build_results(rows: Sequence[tuple[object, ...]]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, _RESULT_TYPE))
