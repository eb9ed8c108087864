"""Find the dates that have changed since an earlier run, so that a stage can ignore the other dates."""

import datetime
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from itertools import chain
from pathlib import Path

from duckdb import DuckDBPyConnection, DuckDBPyRelation

from ner.warehouse.people import read_people
from ner.warehouse.store import Warehouse, read_table_files

# The table versions of a run that left a stage with no pending work, under the stage's present options.
type Baseline = Mapping[str, int]
# The date None stands for the undated speeches.
type Dates = Collection[datetime.date | None]


def list_changed_files(warehouse: Warehouse, baseline: Baseline, table_name: str) -> tuple[list[Path], list[Path]]:
    """Return the files that were added to `table_name` since `baseline`, and those that were removed from it."""
    paths, old_paths = set(warehouse.list_files(table_name)), set(warehouse.list_baseline_files(table_name, baseline))
    return list(paths - old_paths), list(old_paths - paths)


def find_changed_dates(warehouse: Warehouse, baseline: Baseline, *table_names: str) -> set[datetime.date | None]:
    """Return the dates in the files that were added to or removed from `table_names` since `baseline`."""
    files = {name: list(chain(*list_changed_files(warehouse, baseline, name))) for name in table_names}
    with warehouse.connect(**files) as connection:
        query = " UNION ".join(f"SELECT DISTINCT date FROM {name}" for name in table_names)
        return {date for (date,) in connection.execute(query).fetchall()}


def find_dates_with_changed_people(warehouse: Warehouse, baseline: Baseline) -> set[datetime.date | None]:
    """Return the dates of speeches on which a person has another name or other memberships than in `baseline`."""
    if warehouse.get_table_version("people") == baseline.get("people"):
        return set()
    with warehouse.connect_to_current_tables("speeches") as connection:
        dates = sorted(date for (date,) in connection.sql("SELECT DISTINCT date FROM speeches").fetchall() if date)
    # Each bit stands for one of `dates`.
    old_masks, new_masks = defaultdict[object, int](int), defaultdict[object, int](int)
    for masks, paths in ((old_masks, warehouse.list_baseline_files("people", baseline)), (new_masks, None)):
        for person in read_people(warehouse, paths=paths):
            for first, last, kind, _ in person.memberships:
                start, end = bisect_left(dates, first, key=str), bisect_right(dates, last, key=str)
                masks[person.person_id, person.name, kind] |= (1 << max(start, end)) - (1 << start)
    changed_mask = 0
    for key in old_masks.keys() | new_masks.keys():
        changed_mask |= old_masks[key] ^ new_masks[key]
    return {None, *(date for index, date in enumerate(dates) if changed_mask >> index & 1)}


def read_dates(
    warehouse: Warehouse,
    connection: DuckDBPyConnection,
    table_name: str,
    dates: Dates | None,
    baseline: Baseline | None = None,
) -> DuckDBPyRelation:
    """Return the rows of `table_name` with one of `dates`, or all if that is None, now or else in `baseline`."""
    if dates is None:
        return read_table_files(connection, table_name, warehouse.list_files(table_name))
    is_missing = baseline is not None and table_name not in baseline
    version = baseline.get(table_name) if baseline else None
    paths = [] if is_missing else warehouse.list_files_with_dates(table_name, dates, version)
    conditions = ["date IS NULL"] if None in dates else []
    if literals := ", ".join(f"DATE '{date}'" for date in dates if date):
        conditions.append(f"date IN ({literals})")
    return read_table_files(connection, table_name, paths).filter(" OR ".join(conditions) or "false")
