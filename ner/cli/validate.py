"""The `plenary validate` subcommand."""

import argparse
import logging
import sys
from typing import TYPE_CHECKING

from ner.analysis.dimensions import FILTERS
from ner.analysis.rendering import WRITERS
from ner.cli import options
from ner.errors import PlenaryError

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

DEFAULT_SAMPLE_SIZE = 600
_MAX_SAMPLE_SIZE = 100_000
_TITLES_BY_TABLE = {
    "accuracy": "Precision and recall (misses that resemble no known name are not covered)",
    "rates": "Corrected rates in 10,000 words",
    "ratios": "Corrected ratio of two rates",
    "agreement": "Agreement on stance",
    "stance": "Corrected mean stance",
    "differences": "Corrected difference in stance",
}


def register_subcommand(subparsers: options.Subparsers) -> None:
    parser = options.add_subcommand(subparsers, "validate", "check a target by hand, and correct its rates")
    actions = parser.add_subparsers(required=True, metavar="ACTION")

    sample = options.add_subcommand(actions, "sample", "draw a sheet of mentions and likely misses", _write_sample)
    sample.add_argument("targets", nargs="+", metavar="TARGET", help="an entity or a set, as in rates")
    options.add_warehouse_option(sample, has_run_option=True)
    sample.add_argument("--out", required=True, type=options.parse_local_path, metavar="FILE", help=".xlsx or .csv")
    size_help = f"the rows per target (default: {DEFAULT_SAMPLE_SIZE})"
    sample.add_argument("--size", type=int, default=DEFAULT_SAMPLE_SIZE, metavar="N", help=size_help)
    sample.add_argument("--seed", type=int, default=0, metavar="N", help="selects another sample (default: 0)")
    related_help = "count a country's adjective, people and government with it (the default)"
    sample.add_argument("--related", action=argparse.BooleanOptionalAction, default=True, help=related_help)
    filters = sample.add_argument_group("the filters of rates")
    for name in FILTERS:
        filters.add_argument(f"--{name.replace('_', '-')}", metavar="VALUE")

    score = options.add_subcommand(actions, "score", "report accuracy and corrected rates from a sheet", _score_sheets)
    sheets_help = "the filled-in sheet, or several coders' copies of it"
    score.add_argument("sheets", nargs="+", type=options.parse_local_path, metavar="SHEET", help=sheets_help)
    options.add_warehouse_option(score)
    score.add_argument("--per", metavar="PERIOD", help="as in rates (default: year, and all for --compare)")
    score.add_argument("--across", default="all", metavar="DIMENSION", help="as in rates, such as group or country")
    score.add_argument("--pools", metavar="POOLS", help="as in rates")
    score.add_argument("--compare", dest="pair", nargs=2, metavar=("CELL", "BASELINE"), help="compare these two cells")
    score.add_argument(
        "--table", choices=_TITLES_BY_TABLE, help="print only this table (csv and json default to rates)"
    )
    options.add_format_option(score)
    options.add_encoding_option(score)


def _write_sample(arguments: argparse.Namespace) -> None:
    from ner.analysis.validation import sheet_writer
    from ner.analysis.validation.design import Design
    from ner.analysis.validation.population import Population
    from ner.analysis.validation.sampling import draw_sample
    from ner.analysis.views import connect_with_views
    from ner.warehouse.store import Warehouse

    output_path, suffix = arguments.out, arguments.out.suffix.lower()
    if suffix not in (".xlsx", ".csv"):
        raise PlenaryError(f"--out {output_path} must end in .xlsx or .csv.")
    if output_path.exists():
        raise PlenaryError(f"--out {output_path} exists and may hold your verdicts. Choose another name, or delete it.")
    if not 1 <= arguments.size <= _MAX_SAMPLE_SIZE:
        raise PlenaryError(f"--size must be between 1 and {_MAX_SAMPLE_SIZE:,}, not {arguments.size}.")
    warehouse = Warehouse(arguments.warehouse)
    run = str(warehouse.get_run(arguments.run)["number"])
    filters = {name: value for name in FILTERS if (value := vars(arguments)[name]) is not None}
    design = Design(run=run, is_related=arguments.related, filters=filters)
    population = Population(connect_with_views(warehouse, run), design, sorted(set(arguments.targets)))
    with options.open_output_file(warehouse, output_path, [suffix]) as file:
        rows, instructions = (
            draw_sample(population, arguments.size, arguments.seed),
            sheet_writer.build_instructions(population),
        )
        if suffix == ".csv":
            sheet_writer.write_csv_sheet(rows, file)
        else:
            sheet_writer.write_workbook(rows, instructions, file)
    print(f"Wrote {len(rows):,} rows from run {run} to {output_path}.", *instructions, sep="\n\n")


def _score_sheets(arguments: argparse.Namespace) -> None:
    from ner.analysis.validation import scoring
    from ner.analysis.validation.methods import describe_method
    from ner.analysis.validation.population import Population
    from ner.analysis.validation.sheet_reader import read_sheets
    from ner.analysis.views import connect_with_views
    from ner.warehouse.store import Warehouse

    design, sheet = read_sheets(arguments.sheets)
    if blank_count := sheet["verdict"].isna().sum():
        log.warning("%d of %d rows have no verdict, and are treated as not drawn.", blank_count, len(sheet))
    default_table = "rates" if design.run else "accuracy"
    table_name = arguments.table or (None if arguments.format == "table" and design.run else default_table)
    method = None
    # This table needs no warehouse, so it is available after the run was vacuumed.
    if table_name == "accuracy" or not design.run:
        tables = {"accuracy": scoring.score_accuracy(sheet, has_likely_misses=bool(design.run))}
    else:
        try:
            connection = connect_with_views(Warehouse(arguments.warehouse), design.run)
        except PlenaryError as error:
            raise PlenaryError(f"{error} Corrections need the sheet's run, but --table accuracy does not.") from error
        population = Population(connection, design, sorted(set(sheet["target"])))
        tables = scoring.score_sheet(sheet, population, options.build_dataclass(scoring.Breakdown, arguments))
        method = describe_method(sheet, population, tables)
    if table_name is None:
        for name, table in tables.items():
            print(f"{_TITLES_BY_TABLE[name]}\n")
            _print_table(table, arguments.format)
            print()
        print(f"For the methods appendix\n\n{method}")
    elif table_name in tables:
        _print_table(tables[table_name], arguments.format)
    else:
        raise PlenaryError(
            f"--table {table_name} is not available, only {', '.join(tables)}. Corrections need a sheet from "
            "`plenary validate sample`, comparisons need --compare, and stance needs the column stance."
        )


def _print_table(table: pd.DataFrame, output_format: str) -> None:
    def round_value(value: object) -> object:
        if not isinstance(value, float):
            return value
        # A small rate or p-value keeps two significant digits.
        return None if value != value else round(value, 3) if abs(value) >= 0.01 else float(f"{value:.2g}")

    rows = (list(map(round_value, row.values())) for row in table.to_dict("records"))
    WRITERS[output_format](list(table.columns), rows, sys.stdout)
