"""The subcommands that delete data from a warehouse: `remove` and `vacuum`."""

import argparse
import sys
from typing import TYPE_CHECKING, Any

from ner.analysis.rendering import write_table
from ner.cli import options, run
from ner.errors import PlenaryError, summarize_items
from ner.warehouse.settings import Settings

if TYPE_CHECKING:
    from ner.pipeline.removal import RemovalPlan

_PREVIEW_QUERY = """SELECT speech_id, selected.date, speaker_name AS speaker, text[:60] AS opening
    FROM selected LEFT JOIN speeches USING (speech_id) ORDER BY selected.date, speech_id"""


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "remove speeches or a list of members from a warehouse"
    parser = options.add_subcommand(subparsers, "remove", summary, _remove_speeches)
    options.add_warehouse_option(parser)
    add_filter = parser.add_argument_group("filters; all must match, and each accepts several values").add_argument
    list_kwargs: dict[str, Any] = {"action": "extend", "nargs": "+", "default": []}
    add_filter("--file", dest="files", metavar="PATH", help="input file or directory, even if deleted", **list_kwargs)
    add_filter("--all-versions", action="store_true", help="with --file, also the speeches of its earlier versions")
    add_filter("--id", dest="ids", metavar="ID", help="a speech_id, an intervention_id or your own id", **list_kwargs)
    add_filter("--date", dest="dates", metavar="DATE", type=options.parse_date, help="as in 2024-01-15", **list_kwargs)
    add_filter("--orphaned", action="store_true", help="imported speeches and recordings that are no longer in a file")
    options.add_date_range_options(parser, "of a range")
    add_action = parser.add_mutually_exclusive_group().add_argument
    add_action("--undo", action="store_true", help="restore removed speeches")
    add_action("--erase", action="store_true", help="delete them permanently from the disk and from all earlier runs")
    parser.add_argument("--dry-run", action="store_true", help="list the speeches, and change nothing")

    summary = "permanently delete the table versions of earlier runs, to free disk space"
    parser = options.add_subcommand(subparsers, "vacuum", summary, _vacuum_tables)
    options.add_warehouse_option(parser)
    parser.add_argument("--keep-from", required=True, metavar="N", help="the oldest run that can still be queried")


def _remove_speeches(arguments: argparse.Namespace) -> int:
    from ner.pipeline.migration import needs_full_run
    from ner.pipeline.removal import Action, Selection, plan_removal
    from ner.warehouse.store import Warehouse

    selection = options.build_dataclass(Selection, arguments)
    if selection.all_versions and not selection.files:
        raise PlenaryError("--all-versions requires --file.")
    if not any(vars(selection).values()):
        raise PlenaryError("Select the speeches with --file, --id, --date, --since, --until or --orphaned.")
    action = Action.UNDO if arguments.undo else Action.ERASE if arguments.erase else Action.REMOVE
    warehouse = Warehouse(arguments.warehouse)
    if arguments.dry_run:
        if needs_full_run(warehouse.get_run()):
            raise PlenaryError(f"{warehouse.directory} has format 1. Convert it with `plenary run` before --dry-run.")
        plan = plan_removal(warehouse, selection, action)
        with warehouse.connect_to_current_tables("speeches") as connection:
            preview = connection.register("selected", plan.speeches).sql(_PREVIEW_QUERY)
            if rows := preview.fetchall():
                write_table(preview.columns, rows, sys.stdout)
        _print_files(plan)
        verb = "restore" if arguments.undo else action
        print(f"Dry run: nothing was changed. Speeches to {verb}: {len(plan.speeches):,}.")
        return 0

    from ner.pipeline.run import remove_speeches

    settings = Settings(warehouse=arguments.warehouse, stages=("clean", "label", "tag", "stance"))
    plan, counts = remove_speeches(settings, selection, action)
    _print_files(plan)
    if arguments.erase:
        print(f"Speeches erased from all runs: {len(plan.speeches):,}. Your own input files were not changed.")
    run.print_text_result(arguments.warehouse, counts)
    return run.get_exit_status(counts)


def _print_files(plan: RemovalPlan) -> None:
    if paths := sorted(set(plan.files["path"].to_pylist())):
        effect = "are included again" if plan.action == "undo" else "are now excluded"
        print(f"Files that {effect}: {summarize_items(paths)}.")
    for path, speech_ids in plan.retained.items():
        print(f"Speeches retained, because {path} also contains them: {summarize_items(speech_ids)}.")


def _vacuum_tables(arguments: argparse.Namespace) -> None:
    from ner.warehouse.locking import acquire_write_lock
    from ner.warehouse.maintenance import vacuum_tables
    from ner.warehouse.store import Warehouse

    warehouse = Warehouse(arguments.warehouse)
    warehouse.get_run(arguments.keep_from)
    with acquire_write_lock(warehouse, should_record_failure=False):
        print(f"Deleted {vacuum_tables(warehouse, arguments.keep_from):,} files.")
