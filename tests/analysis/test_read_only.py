"""No query writes a file, through any interface."""

import io
import shutil
import time
from pathlib import Path

import duckdb
import pytest

import ner
from ner.analysis import views
from ner.analysis.read_only import ReadOnlyWarehouse
from ner.io.paths import get_remote_file_system
from ner.warehouse.store import Warehouse

COPY_QUERY = "WITH a AS (COPY (SELECT 1) TO '{path}' (FORMAT csv, {options})) SELECT 1"
READ_ONLY_MESSAGE = "Give one query that only reads"


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def warehouse_path(debates_warehouse, tmp_path, monkeypatch):
    """A copy of the warehouse in the working directory. The test fails if anything in that directory changes."""
    path = shutil.copytree(debates_warehouse, tmp_path / "my [1] warehouse's")
    (tmp_path / "seats.csv").write_text("country,seats\nSE,21\n")
    (tmp_path / "READONLY:").mkdir()
    monkeypatch.chdir(tmp_path)
    expected_tree = read_tree(tmp_path)
    yield path
    assert read_tree(tmp_path) == expected_tree


def get_data_file(warehouse_path):
    return str(Warehouse(warehouse_path).list_files("mentions")[0]).replace("'", "''")


def test_cli_and_python_api_reject_writing_query(warehouse_path, run_plenary):
    for path in ("written.csv", get_data_file(warehouse_path), "readonly://written.csv"):
        query = COPY_QUERY.format(path=path, options="USE_TMP_FILE false")
        assert READ_ONLY_MESSAGE in run_plenary("sql", query, "--warehouse", warehouse_path, fails=True)
        with pytest.raises(ner.PlenaryError, match=READ_ONLY_MESSAGE):
            ner.sql(query, warehouse_path)


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "dta"])
def test_export_rejects_writing_query(warehouse_path, run_plenary, suffix):
    query = COPY_QUERY.format(path="written.csv", options="HEADER")
    arguments = ("--query", query, "--out", f"out.{suffix}", "--warehouse", warehouse_path)
    assert READ_ONLY_MESSAGE in run_plenary("export", *arguments, fails=True)


def test_connection_rejects_writes_without_statement_check(warehouse_path):
    connection, data_file = views.connect_with_views(Warehouse(warehouse_path)), get_data_file(warehouse_path)
    [(spill_directory,)] = connection.execute("SELECT current_setting('temp_directory')").fetchall()
    paths = [
        prefix + path
        for prefix in ("", "file://", "readonly://", "READONLY://", "readonly:\\\\", f"{spill_directory}/../../../..")
        for path in (data_file, "new.csv", "seats.csv")
    ]
    copy_queries = [
        COPY_QUERY.format(path=path, options=options)
        for path in paths
        for options in ("USE_TMP_FILE false", "USE_TMP_FILE true", "PER_THREAD_OUTPUT, OVERWRITE")
    ]
    statements = [
        *copy_queries,
        *(f"FROM json_execute_serialized_sql(json_serialize_sql($${query}$$))" for query in copy_queries),
        *(f"EXPORT DATABASE '{path}'" for path in paths),
        *(f"ATTACH '{path}' AS attached (TYPE duckdb)" for path in ("new.db", "readonly://new.db")),
        "COPY (SELECT 1 AS a, 2 AS b) TO 'readonly://new' (FORMAT csv, PARTITION_BY a)",
        "FROM enable_logging(storage = 'file', storage_path = 'log.csv')",
        "FROM enable_profiling(format = 'json', save_location = 'profile.json')",
        "SET enable_external_access = true",
        "SET allowed_directories = ['.']",
        "SET temp_directory = '.'",
        "SET log_query_path = 'queries.log'",
        "SET lock_configuration = false",
        "INSTALL './seats.csv'",
        "LOAD './seats.csv'",
    ]
    for statement in statements:
        with connection.cursor() as cursor, pytest.raises(duckdb.Error):
            cursor.execute(statement).fetchall()


def test_query_cannot_write_to_bucket(bucket, debates_warehouse, create_query_runner, run_query):
    get_remote_file_system(bucket).put(str(debates_warehouse), "plenary/debates", recursive=True)
    data_file, new_file = Warehouse(bucket / "debates").list_files("mentions")[0], bucket / "new.csv"
    expected_content, run_bucket_query = data_file.read_bytes(), create_query_runner(bucket / "debates")
    for path in (data_file, f"readonly://{data_file}", new_file):
        with pytest.raises(ner.PlenaryError, match=READ_ONLY_MESSAGE):
            run_bucket_query(COPY_QUERY.format(path=path, options="USE_TMP_FILE false"))
    assert (data_file.read_bytes(), new_file.exists()) == (expected_content, False)
    assert run_bucket_query("FROM mentions") == run_query("FROM mentions") != []


def test_query_reads_file_by_read_only_url(warehouse_path):
    query = "SELECT DISTINCT speaker_name, seats FROM counted_speeches JOIN '{}' USING (country)"
    assert ner.sql(query.format("readonly://seats.csv"), warehouse_path).to_numpy().tolist() == [["Ann", 21]]
    with pytest.raises(ner.PlenaryError, match="prefix its path, as in 'readonly://"):
        ner.sql(query.format("seats.csv"), warehouse_path)
    with pytest.raises(ner.PlenaryError, match=r"^IsADirectoryError"):
        ner.sql("FROM read_csv('readonly://.')", warehouse_path)


def test_query_larger_than_memory_limit_spills_to_disk(debates_warehouse, configure_duckdb):
    configure_duckdb(memory_limit="32MB")
    connection = views.connect_with_views(Warehouse(debates_warehouse))
    connection.execute("CREATE TABLE digests AS SELECT md5(range::text) AS digest FROM range(1_200_000)")
    assert connection.execute("SELECT count(*) > 0 FROM duckdb_temporary_files()").fetchall() == [(True,)]


@pytest.mark.parametrize("filename", ["rows.parquet", "rows.csv.gz"])
def test_threads_that_share_a_file_read_correct_bytes(filename, tmp_path, configure_duckdb, monkeypatch):
    class SlowSeekFile(io.FileIO):
        def seek(self, offset):
            position = super().seek(offset)
            time.sleep(0.002)
            return position

    rows, path = "SELECT range AS id, md5(range::text) AS digest FROM range(50_000)", tmp_path / filename
    options = "(ROW_GROUP_SIZE 5000)" if path.suffix == ".parquet" else ""
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({rows}) TO '{path}' {options}")
    configure_duckdb(threads=4)
    connection = ReadOnlyWarehouse(tmp_path).connect()
    monkeypatch.setattr(Path, "open", lambda path, _mode: SlowSeekFile(path))
    assert connection.execute(f"{rows} EXCEPT FROM 'readonly://{path}'").fetchall() == []
