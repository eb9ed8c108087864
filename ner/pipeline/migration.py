"""Convert a warehouse of an earlier format. No other module of the pipeline handles format 1.

Each step is one commit and is idempotent. A killed run leaves the snapshots of earlier runs intact, and the next run
resumes the migration. The caller holds the write lock.
"""

import ast
import datetime
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ner.pipeline.stages import deduplicate
from ner.pipeline.stages.record_loading import USER_ROWS, load_user_rows
from ner.records import CORRECTION_STEPS
from ner.sources import formats
from ner.sources.inputs import InputFile
from ner.sources.statements import FILE_PROPERTY
from ner.sources.transcripts import RECOGNISER_PREFIX
from ner.staging import file_versions, input_files
from ner.warehouse import writer
from ner.warehouse.schema import FORMAT_VERSION
from ner.warehouse.settings import Settings
from ner.warehouse.store import Warehouse

type Run = Mapping[str, Any]

# Format 1 kept the latest version of each subject in each file, unless its texts reappeared under another subject.
_FORMAT_1_USER_ROWS_QUERY = f"""(
    WITH latest_rows AS (
        SELECT *, value ->> 'text' AS text, max(reading) OVER (PARTITION BY path) AS max_version
        FROM valid_statements WHERE {USER_ROWS}
        QUALIFY reading = max(reading) OVER (PARTITION BY subject, path)
    )
    FROM latest_rows SEMI JOIN (
        SELECT subject, path FROM latest_rows GROUP BY ALL HAVING NOT bool_and(
            reading < max_version
            AND (path, text) IN (SELECT (path, text) FROM latest_rows WHERE reading = max_version)
        )
    ) USING (subject, path)
)"""
# Format 1 had no link stage. Without these rows, the mentions in a language that now has no model would be deleted.
_LINK_PROGRESS_QUERY = """SELECT * REPLACE ('link' AS stage) FROM progress
    WHERE stage = 'tag' AND NOT EXISTS (FROM progress WHERE stage = 'link')"""


def needs_full_run(run: Run | None) -> bool:
    """Return whether `run` has format 1, whose speeches cannot be selected for removal until a run converts them."""
    return run is not None and run["format_version"] == 1


def read_stored_settings(last_run: Run | None) -> dict[str, Any]:
    """Return the parsed settings of `last_run` in the current format."""
    settings: dict[str, Any] = json.loads(last_run["settings"]) if last_run else {}
    if needs_full_run(last_run):
        # Format 1 had three postprocessing steps, and stored those that it applied.
        settings["without"] = [step for step in CORRECTION_STEPS if step not in settings["editing_steps"]]
    return settings


def read_input_files(warehouse: Warehouse, last_run: Run | None) -> list[InputFile]:
    """Return the rows that `input_files` has after the migration from the format of `last_run`."""
    files = input_files.read_input_files(warehouse)
    return _reconstruct_input_files(warehouse) if not files and needs_full_run(last_run) else files


def migrate_warehouse(warehouse: Warehouse, last_run: Run | None) -> None:
    """Convert `warehouse` from the format of `last_run` to `FORMAT_VERSION`."""
    if not last_run or last_run["format_version"] == FORMAT_VERSION:
        return
    if needs_full_run(last_run):
        _add_format_2_rows(warehouse, last_run)
    # A warehouse that was converted to format 2 can still hold these two kinds of rows of format 1.
    # The metadata of a recording lacked its fourth element, the speaker names.
    _update_rows(warehouse, "recordings", "about", "json_array_length(about) = 3", "about[:-2] || ', []]' AS about")
    # The speeches of a recording had no edition. No plan has the empty edition, so the clean stage replaces them.
    _update_rows(warehouse, "speeches", "speech_id", "edition IS NULL", "'' AS edition")


def _add_format_2_rows(warehouse: Warehouse, last_run: Run) -> None:
    if not warehouse.list_files("speech_sightings"):
        with file_versions.connect_with_version_views(warehouse) as connection:
            files = deduplicate.group_by_path(load_user_rows(connection, _FORMAT_1_USER_ROWS_QUERY))
        # In format 1, the newest file had the id without a suffix.
        paths = sorted(files, key=lambda path: (max(row.modified_at for row in files[path]), path), reverse=True)
        deduplicate.store_first_records(warehouse, {path: files[path] for path in paths})
    input_files.write_input_files(warehouse, read_input_files(warehouse, last_run))
    with warehouse.connect_to_current_tables("progress") as connection:
        writer.append_rows(warehouse, "progress", connection.sql(_LINK_PROGRESS_QUERY).to_arrow_table())


def _update_rows(warehouse: Warehouse, table_name: str, key_column: str, condition: str, replacement: str) -> None:
    with warehouse.connect_to_current_tables(table_name) as connection:
        matches = connection.sql(f"FROM {table_name} WHERE {condition}")
        keys = matches.select(key_column).to_arrow_table()
        if len(keys):
            rows = matches.select(f"* REPLACE ({replacement})").to_arrow_table()
            writer.delete_rows(warehouse, table_name, keys, replacement_rows=rows)


def _reconstruct_input_files(warehouse: Warehouse) -> list[InputFile]:
    """Recover the columns and metadata that format 1 last read each file with. An empty `stamp` forces a new read."""
    query = "SELECT path, arg_max((file_hash, {}), reading) FROM {} GROUP BY path"
    with warehouse.connect_to_current_tables("statements", "recordings", "runs") as connection:
        texts = connection.execute(query.format("value", f"statements WHERE property = '{FILE_PROPERTY}'")).fetchall()
        recordings = connection.execute(query.format("recogniser, about", "recordings")).fetchall()
        runs = connection.execute("SELECT settings FROM runs ORDER BY number DESC").fetchall()
    manifests = (Settings.from_run(warehouse.directory, json.loads(settings)).manifest for (settings,) in runs)
    manifest = next(map(str, filter(None, manifests)), None)
    files = []
    for path, (file_hash, reader_options) in texts:
        kind, _, columns = reader_options.split(" ", 2)
        files.append(InputFile(path, "", file_hash, kind, json.dumps(dict(ast.literal_eval(columns)), sort_keys=True)))
    for path, (file_hash, recogniser, metadata) in recordings:
        kind = formats.TRANSCRIPT_KIND if recogniser.startswith(RECOGNISER_PREFIX) else formats.RECORDING_KIND
        _, _, text_column = recogniser.partition(RECOGNISER_PREFIX)
        columns = json.dumps({"text": text_column} if text_column else {})
        iso_date, title, *_ = json.loads(metadata)
        date = datetime.date.fromisoformat(iso_date) if iso_date else None
        title = None if title == Path(path).stem else title
        files.append(InputFile(path, "", file_hash, kind, columns, manifest, date, title))
    return files
