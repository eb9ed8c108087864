"""The `plenary export` subcommand."""

import argparse
import sys

from ner.cli import options
from ner.cli.options import REPEATABLE
from ner.errors import PlenaryError

_TABLE_FORMAT_BY_SUFFIX = {".csv": "csv", ".parquet": "parquet", ".xlsx": "xlsx", ".dta": "stata"}
_FORMAT_BY_SUFFIX = _TABLE_FORMAT_BY_SUFFIX | {".conll": "conll", ".jsonl": "doccano", ".gexf": "gexf", ".ttl": "rdf"}
_SUFFIX_BY_FORMAT = {name: suffix for suffix, name in _FORMAT_BY_SUFFIX.items()}
_SUFFIX_BY_FORMAT |= {"sample": ".csv", "who-names-whom": ".gexf"}


def register_subcommand(subparsers: options.Subparsers) -> None:
    summary = "write mentions for a spreadsheet, Gephi or another tool"
    parser = options.add_subcommand(subparsers, "export", summary, _export_mentions)
    add_argument = parser.add_argument
    options.add_warehouse_option(parser, has_run_option=True)
    add_argument("--out", type=options.parse_local_path, metavar="FILE", help="default: standard output")
    add_argument("--format", choices=_SUFFIX_BY_FORMAT, help="default: inferred from the suffix of --out, else csv")
    add_argument("--entity", dest="entities", metavar="NAME", help="only this entity or set; repeatable", **REPEATABLE)
    add_argument("--word", dest="words", metavar="TEXT", help="uses of this word or phrase; repeatable", **REPEATABLE)
    type_help = "only this type or subtype, such as PER or country; repeatable"
    add_argument("--type", dest="types", metavar="TYPE", help=type_help, **REPEATABLE)
    add_argument("--per", choices=("mention", "speech"), default="mention", help="speech gives a count per target")
    options.add_date_range_options(parser, "to export")
    add_argument("--query", metavar="SQL", help="for tables: export this query's rows")
    size_help = "a sample's rows per entity, or the minimum speech count of an edge"
    add_argument("--size", type=int, metavar="N", help=f"{size_help}; default: 10, and 1 for who-names-whom")
    related_help = "count a country without its adjective, people and government"
    add_argument("--no-related", dest="includes_related", action="store_false", help=related_help)
    add_argument("--with-chair", dest="includes_chair", action="store_true", help="for who-names-whom: keep the chair")


def _export_mentions(arguments: argparse.Namespace) -> None:
    from ner.analysis import export, views
    from ner.warehouse.store import Warehouse

    output_path = arguments.out
    output_format = arguments.format or (_FORMAT_BY_SUFFIX.get(output_path.suffix.lower()) if output_path else "csv")
    if output_format is None:
        raise PlenaryError(f"--out {output_path} has none of the suffixes {' '.join(_FORMAT_BY_SUFFIX)}. Use --format.")
    is_per_speech, has_entity_filter = arguments.per == "speech", arguments.entities or arguments.types
    table_formats = _TABLE_FORMAT_BY_SUFFIX.values()
    if (arguments.query or arguments.words or is_per_speech) and output_format not in table_formats:
        raise PlenaryError(f"--query, --word and --per speech require one of the formats {', '.join(table_formats)}.")
    if arguments.query and any((has_entity_filter, arguments.words, is_per_speech, arguments.since, arguments.until)):
        raise PlenaryError("--query cannot be combined with --entity, --type, --word, --per, --since or --until.")
    if arguments.words and has_entity_filter and not is_per_speech:
        raise PlenaryError("--word has different columns from --entity and --type. To combine them, add --per speech.")
    if arguments.size is None:
        arguments.size = 1 if output_format == "who-names-whom" else 10
    warehouse = Warehouse(arguments.warehouse)
    connection = views.connect_with_views(warehouse, arguments.run)
    selection = options.build_dataclass(export.Selection, arguments, connection=connection, is_per_speech=is_per_speech)
    if output_path:
        with options.open_output_file(warehouse, output_path, [_SUFFIX_BY_FORMAT[output_format]]) as file:
            export.WRITERS[output_format](selection, file)
    else:
        export.WRITERS[output_format](selection, sys.stdout.buffer)
