"""The file formats and row selection of `plenary export`."""

import datetime
import io

import openpyxl
import pandas as pd
import pytest
from lxml import etree

from ner.analysis import views
from ner.analysis.explorer import queries
from ner.analysis.explorer.request import ViewRequest
from ner.analysis.export import WRITERS, Selection
from ner.warehouse.store import Warehouse


@pytest.fixture
def export_file(debates_warehouse, tmp_path, run_plenary):
    """A function that runs `plenary export` and returns the path of the output file."""

    def export_file(filename, *options):
        run_plenary("export", "--warehouse", debates_warehouse, "--out", tmp_path / filename, *options)
        return tmp_path / filename

    return export_file


@pytest.mark.parametrize(
    ("filename", "read_table"),
    [("a.csv", pd.read_csv), ("a.xlsx", pd.read_excel), ("a.dta", pd.read_stata), ("a.parquet", pd.read_parquet)],
)
def test_per_speech_export_has_count_columns_with_zeros(export_file, filename, read_table):
    targets = ("--entity", "Russia", "--entity", "Maroš Šefčovič", "--word", "cease*", "--word", "cease")
    frame = read_table(export_file(filename, "--per", "speech", *targets, "--until", "2022-12-31"))
    assert frame.iloc[:, -5:].to_dict("list") == {
        "own_gender": list("fmfmmmm"),
        "n_russia": [1, 0, 22, 1, 1, 2, 0],
        "n_maros_sefcovic": [0, 0, 0, 0, 0, 0, 1],
        "w_cease": [1, 0, 0, 2, 0, 0, 0],
        "w_cease_2": [0, 0, 0, 1, 0, 0, 0],
    }
    assert str(frame["date"][0]).startswith("2022-01-10")


def test_type_option_filters_rows_or_adds_count_columns(export_file):
    assert set(pd.read_csv(export_file("a.csv", "--type", "per", "--type", "agency"))["text"]) == {
        "Šefčovič",
        "Frontex",
    }
    for options, expected_count in {(): 31, ("--no-related",): 29}.items():
        frame = pd.read_csv(export_file("b.csv", "--type", "LOC", "--per", "speech", *options))
        assert frame["n_loc"].sum() == expected_count
        assert len(pd.read_csv(export_file("b.csv", "--entity", "Russia", *options))) == expected_count - 4
    assert list(pd.read_csv(export_file("c.csv", "--word", "öl"))["left_context"]) == [
        "Wir müssen mit Russland reden, ÜBER "
    ]


def test_excel_and_stata_preserve_text_and_types(export_file, injection_text):
    header, row, _ = openpyxl.load_workbook(export_file("a.xlsx", "--entity", injection_text)).active.rows
    cells = {header_cell.value: cell for header_cell, cell in zip(header, row, strict=True)}
    assert (cells["entity"].value, cells["entity"].data_type) == (injection_text, "s")
    assert cells["date"].value == datetime.datetime(2022, 3, 3)
    assert {injection_text, "Šefčovič"} < set(pd.read_stata(export_file("a.dta"))["text"])
    assert pd.read_stata(export_file("b.dta", "--query", "FROM rates('Russia')"))["mentions"].tolist() == [27, 0]
    assert pd.read_stata(export_file("c.dta", "--entity", "Libya")).empty


@pytest.mark.parametrize(
    ("filename", "options", "expected_message"),
    [
        ("a.csv", ["--type", "people"], "--type takes: agency, "),
        ("a.csv", ["--entity", "Rusia"], "nearest names are: Russia"),
        ("a.csv", ["--per", "speech"], "requires a target to count"),
        ("a.gexf", ["--word", "gas"], "require one of the formats"),
        ("a.csv", ["--word", "gas", "--entity", "China"], "--per speech"),
        ("a.xlsx", ["--query", "FROM range(2000000)"], "2,000,000 rows exceed"),
        ("a.xlsx", ["--query", "SELECT repeat('a', 40000)"], "40,000 characters exceed"),
    ],
)
def test_invalid_export_reports_cause(run_plenary, debates_warehouse, tmp_path, filename, options, expected_message):
    arguments = ("--warehouse", debates_warehouse, "--out", tmp_path / filename, *options)
    assert expected_message in run_plenary("export", *arguments, fails=True)


def test_graph_edges_equal_co_mentions(export_file):
    def export_edges(min_weight):
        graph = etree.parse(export_file("a.gexf", "--size", min_weight))
        weights = {(edge.get("source"), edge.get("target")): edge.get("weight") for edge in graph.iter("{*}edge")}
        assert {node.get("id") for node in graph.iter("{http://gexf.net/1.3}node")} == set().union(*weights)
        return weights

    query = "SELECT entity_key, other_key, count(*) FROM co_mentions WHERE entity_key < other_key GROUP BY ALL"
    expected = pd.read_parquet(export_file("a.parquet", "--query", query)).to_numpy()
    assert export_edges(1) == {(source, target): str(weight) for source, target, weight in expected} != {}
    assert export_edges(2) == {}


def test_speech_with_thousands_of_names_stays_within_memory_limit(configure_duckdb, create_warehouse):
    names = ", ".join(f"{{Name {index}}}" for index in range(5000))
    directory = create_warehouse([("2022-01-10", ("Ann", "Left", "SE"), "Roll call", names, {})])
    configure_duckdb(threads=1, memory_limit="200MB", max_temp_directory_size="0B")
    connection = views.connect_with_views(Warehouse(directory))
    buffer = io.BytesIO()
    WRITERS["gexf"](Selection(connection=connection, size=2), buffer)
    assert b"<edge " not in buffer.getvalue()
    query = queries.build_cooccurrence_sql(ViewRequest([f"Name {index}" for index in range(100)]))
    assert len(connection.execute(query).fetchall()) == 100 * 25
