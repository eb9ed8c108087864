"""The subcommands that display the contents of a warehouse: `status`, `explore`, `sql` and `report`."""

import argparse
import json
import socket
import sys
import threading
import webbrowser

from ner.analysis.rendering import WRITERS, write_table
from ner.cli import options
from ner.errors import PlenaryError

# A fixed port keeps bookmarks valid.
_DEFAULT_PORT = 8765
_TITLE_BY_SECTION = {
    "problems": "Problems",
    "settings": "Remembered settings",
    "knowledge_base": "Dates of the knowledge base",
    "covered": "Dates covered",
    "gaps": "Gaps",
    "due": "Dates that the next update requests again",
    "stale": "Stale",
    "swapped_countries": "Lists of members that swap Spain and Estonia",
    "country_conflicts": "Members whose sources disagree on the country",
    "rejects": "Rejects",
    "passed_over": "Skipped files",
    "runs": "Last runs",
}


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "show a warehouse's dates, gaps, stale stages, rejects and runs"
    status = options.add_subcommand(subparsers, "status", summary, _print_status)
    status.add_argument("--format", choices=("table", "json"), default="table")

    summary = "explore a warehouse in your browser, without SQL"
    explore = options.add_subcommand(subparsers, "explore", summary, _serve_explorer)
    explore.add_argument("--port", type=_parse_port, metavar="N", help=f"default: {_DEFAULT_PORT}, else a free port")
    explore.add_argument("--no-browser", action="store_true", help="only print the URL")

    sql = options.add_subcommand(subparsers, "sql", "query a warehouse in DuckDB's SQL, without Spark", _run_query)
    group = sql.add_mutually_exclusive_group(required=True)
    group.add_argument("query", nargs="?", metavar="QUERY")
    group.add_argument("--list", action="store_true", help="list the tables, views and functions, with their columns")
    options.add_format_option(sql)

    summary = "write one HTML page about a warehouse, which works offline"
    report = options.add_subcommand(subparsers, "report", summary, _write_report)
    help_text = "default: report.html"
    report.add_argument("--out", default="report.html", type=options.parse_local_path, metavar="FILE", help=help_text)

    for parser in (status, explore, sql, report):
        options.add_warehouse_option(parser, has_run_option=parser is not status)


def _parse_port(value: str) -> int:
    if not value.isdecimal() or int(value) > 65535:
        raise argparse.ArgumentTypeError(f"expected a port number up to 65535, not {value}")
    return int(value)


def _print_status(arguments: argparse.Namespace) -> None:
    from ner.analysis.status import get_status
    from ner.warehouse.store import Warehouse

    report = get_status(Warehouse(arguments.warehouse))
    if arguments.format == "json":
        print(json.dumps(report, ensure_ascii=False, default=str))
        return
    for section, title in _TITLE_BY_SECTION.items():
        if rows := report.get(section):
            print(f"{title}:")
            write_table(list(rows[0]), [list(row.values()) for row in rows], sys.stdout)
            print()
        elif section in report:
            print(f"{title}: none\n")


def _serve_explorer(arguments: argparse.Namespace) -> None:
    from ner.analysis.explorer.access_token import create_redirect_file, load_or_create_token
    from ner.analysis.explorer.handlers import ViewHandler
    from ner.analysis.explorer.server import LOOPBACK_HOST, create_server
    from ner.warehouse.store import Warehouse

    handler = ViewHandler(Warehouse(arguments.warehouse), arguments.run)
    token = load_or_create_token()
    try:
        listener = socket.create_server((LOOPBACK_HOST, _DEFAULT_PORT if arguments.port is None else arguments.port))
    except OSError as error:
        if arguments.port is not None:
            raise PlenaryError(f"--port {arguments.port} is unavailable. Specify a different port.") from error
        listener = socket.create_server((LOOPBACK_HOST, 0))
    url = f"http://{LOOPBACK_HOST}:{listener.getsockname()[1]}/?token={token}"
    with listener, handler, create_redirect_file(url) as redirect_uri:
        print(f"The explorer is at {url} until you press Ctrl-C.", flush=True)
        if not arguments.no_browser:
            threading.Thread(target=webbrowser.open, args=(redirect_uri,), daemon=True).start()
        create_server(handler, listener, token).serve_forever()


def _run_query(arguments: argparse.Namespace) -> None:
    from ner.analysis.query import SCHEMA_LISTING_SQL, run_query
    from ner.warehouse.store import Warehouse

    query = SCHEMA_LISTING_SQL if arguments.list else arguments.query
    WRITERS[arguments.format](*run_query(Warehouse(arguments.warehouse), query, arguments.run), sys.stdout)


def _write_report(arguments: argparse.Namespace) -> None:
    from ner.analysis.report import render_report
    from ner.warehouse.store import Warehouse

    warehouse = Warehouse(arguments.warehouse)
    with options.open_output_file(warehouse, arguments.out, (".html", ".htm")) as file:
        file.write(render_report(warehouse, arguments.run).encode())
    print(f"Wrote {arguments.out}.")
