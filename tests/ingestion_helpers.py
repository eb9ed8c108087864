"""Deduplicate the files of a directory without Spark, with the history in a warehouse or in memory."""

from dataclasses import replace

import duckdb
import pyarrow as pa

from ner.io.paths import parse_path
from ner.pipeline.stages import deduplicate
from ner.pipeline.stages.record_loading import USER_FILES, load_user_rows
from ner.sources import formats, statements
from ner.sources.inputs import Inputs
from ner.speeches.copies import CopyRules
from ner.speeches.record_linkage import History, link_records
from ner.staging import file_versions
from ner.warehouse import writer
from ner.warehouse.schema import RECORD_VERSIONS, STATEMENTS
from ner.warehouse.store import Warehouse

_CHOSEN_QUERY = """SELECT value ->> 'text', speech_id, current_records.date, speakers
    FROM current_records JOIN statements USING (path, reading) WHERE try(value ->> 'speech_id') = name ORDER BY ALL"""


class _Ingestion:
    def __init__(self, input_directory):
        self.input_directory, self.file_states, self.file_version, self.orphan_ids = input_directory, {}, 0, []

    def build_statements(self, columns):
        """Return the statements of the new and changed files, read with `columns`, as the next file version."""
        self.file_version += 1
        rows = []
        for file in Inputs.from_paths([str(self.input_directory)], columns=columns).files:
            if self.file_states.get(file.path) != (file.file_hash, file.columns):
                self.file_states[file.path], path = (file.file_hash, file.columns), parse_path(file.path)
                metadata = file._asdict() | {"reading": self.file_version, "fetched_at": formats.get_fetch_time(path)}
                records = formats.read_records(path, file.kind, file.column_mapping)
                rows.append(metadata | {"property": statements.FILE_PROPERTY, "value": file.kind})
                rows += [metadata | statements.to_statement(record)._asdict() for record in records]
        return pa.Table.from_pylist(rows, STATEMENTS)


class WarehouseIngestion(_Ingestion):
    """Runs the deduplication stage on `input_directory`, with Delta tables in `warehouse_directory`."""

    def __init__(self, input_directory, warehouse_directory):
        super().__init__(input_directory)
        self.warehouse = Warehouse(warehouse_directory)

    def read_files(self, **columns):
        writer.append_rows(self.warehouse, "statements", self.build_statements(columns))

    def load_speeches(self, **columns):
        """Return the text, id, date and speaker hash of each speech after a run with `columns`."""
        self.read_files(**columns)
        self.orphan_ids = list(deduplicate.deduplicate_records(self.warehouse))
        return file_versions.connect_with_version_views(self.warehouse).execute(_CHOSEN_QUERY).fetchall()


class InMemoryIngestion(_Ingestion):
    """Calls `link_records` like the stage, with the list `linked_rows` instead of the table `speech_sightings`."""

    def __init__(self, input_directory):
        super().__init__(input_directory)
        self.linked_rows, self.texts, self.previous_paths = [], {}, set()
        self.statements = STATEMENTS.empty_table()
        self.connection = duckdb.connect().register("speech_sightings", RECORD_VERSIONS.empty_table())

    def load_speeches(self, **columns):
        """Return the same rows as `WarehouseIngestion.load_speeches`."""
        new_files, stored_files = self._read_new_files(columns), self._get_stored_files()
        files = {path: records for path, records in stored_files.items() if parse_path(path).exists()} | new_files
        changed_paths = new_files.keys() | (files.keys() ^ self.previous_paths)
        history = History(
            previous_files={path: records for path, records in stored_files.items() if path in changed_paths},
            current_records=self._get_chosen_records(),
            versions=list({(row.speech_id, row.facts_hash): replace(row) for row in self.linked_rows}.values()),
            removed_ids=set(),
        )
        files = dict(sorted(files.items(), key=lambda item: (item[1][0].modified_at, item[0])))
        rules = CopyRules(USER_FILES.create_comparator(self.connection), is_recording_source=False)
        linkage = link_records(files, history, rules, paths_with_rejects=set())
        self.linked_rows += linkage.rows
        self.previous_paths, self.orphan_ids = set(files), [record.speech_id for record in linkage.orphans]
        return sorted(
            (self.texts[record.path, record.reading, record.name], record.speech_id, record.date, record.speakers)
            for record in self._get_chosen_records().values()
            if not record.is_deleted
        )

    def _read_new_files(self, columns):
        new_statements = self.build_statements(columns)
        for row in new_statements.to_pylist():
            if row["property"] == statements.SPEECH_PROPERTY:
                speech = statements.deserialize_speech(row["value"])
                self.texts[row["path"], row["reading"], speech.speech_id] = speech.text
        self.statements = pa.concat_tables([self.statements, new_statements])
        self.connection.register("statements", self.statements).register("new_statements", new_statements)
        return deduplicate.group_by_path(load_user_rows(self.connection, "new_statements"))

    def _get_stored_files(self):
        """Return the records of the latest version of each file, with their current speech ids."""
        records = {(row.path, row.reading, row.name): replace(row) for row in self.linked_rows if not row.is_deleted}
        latest_versions = {path: file_version for path, file_version, _ in sorted(records)}
        return deduplicate.group_by_path(row for row in records.values() if row.reading == latest_versions[row.path])

    def _get_chosen_records(self):
        """Return the last chosen row of each speech, in the order of those rows."""
        last_indexes = {row.speech_id: index for index, row in enumerate(self.linked_rows) if row.is_chosen}
        rows = (self.linked_rows[index] for index in sorted(last_indexes.values()))
        return {row.speech_id: replace(row) for row in rows}
