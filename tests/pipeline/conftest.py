"""The Spark session and the sample warehouse that the pipeline tests share."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest

from ner.analysis.dialects import SPARK
from ner.pipeline import register, spark_session
from ner.pipeline.run import run_pipeline
from ner.pipeline.spark import catalog
from ner.pipeline.spark.java import require_java
from ner.pipeline.spark.session import _get_class_archive_options
from ner.warehouse.settings import Settings
from ner.warehouse.store import Warehouse

# On a few rows, planning, code generation and starting workers take most of Spark's time. scripts/demo and the
# subprocesses of spark/test_session.py use the default settings instead.
SMALL_DATA_SETTINGS = {
    "spark.master": "local[1]",
    "spark.python.factory.idleWorkerMaxPoolSize": "8",
    "spark.python.sql.dataFrameDebugging.enabled": "false",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.factoryMode": "NO_CODEGEN",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.constraintPropagation.enabled": "false",
    "spark.sql.lightweightPlanChangeValidation": "false",
    "spark.sql.maxPlanStringLength": "100",
    "spark.sql.shuffle.partitions": "2",
    "spark.sql.subexpressionElimination.enabled": "false",
    "spark.sql.ui.explainMode": "simple",
}
# These options reduce the CPU time of a JVM that has little work and one core.
JAVA_OPTIONS = (
    "-XX:+IgnoreUnrecognizedVMOptions -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote "
    "-XX:TieredStopAtLevel=1 -XX:+UseParallelGC -XX:ParallelGCThreads=1 -Xmn400m -XX:+UseTransparentHugePages"
)
RESULT_QUERIES = {
    "speeches": "SELECT * EXCLUDE (run_id, record_hash) FROM speeches ORDER BY ALL",
    "mentions": "SELECT * EXCLUDE (run_id) FROM mentions ORDER BY ALL",
    "labels": "SELECT * EXCLUDE (run_id) FROM labels ORDER BY ALL",
    "entities": "FROM entities ORDER BY ALL",
}


class CompletedRun(NamedTuple):
    directory: Path
    counts: dict[str, int]


@pytest.fixture(scope="session")
def java_options():
    """`JAVA_OPTIONS`, and the option for Plenary's class archive if it exists."""
    archive_options = _get_class_archive_options(require_java())
    return f"{JAVA_OPTIONS} {archive_options}" if "SharedArchiveFile" in archive_options else JAVA_OPTIONS


@pytest.fixture(scope="session")
def spark():
    """A session with `SMALL_DATA_SETTINGS`, which subprocesses inherit through the environment."""
    options = [f"--conf {key}={value}" for key, value in SMALL_DATA_SETTINGS.items()]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_SUBMIT_ARGS", " ".join([*options, "pyspark-shell"]))
        patch.setenv("SPARK_SUBMIT_OPTS", JAVA_OPTIONS)
        yield spark_session()


@pytest.fixture(scope="session")
def first_run(spark, sample, tmp_path_factory):
    """A read-only run on the sample. Its directory name has characters that are special in URLs and glob patterns."""
    directory = tmp_path_factory.mktemp("first") / "ware house [1] a:b%20=é"
    return CompletedRun(directory, run_pipeline(Settings(warehouse=directory, inputs=[str(sample)])))


@pytest.fixture
def warehouse(first_run, tmp_path):
    """The directory of a writable copy of the warehouse of `first_run`."""
    return shutil.copytree(first_run.directory, tmp_path / "warehouse")


@pytest.fixture(scope="session")
def query_rows():
    """A function that returns the rows of a query on the last run of a warehouse directory."""
    return lambda directory, query: Warehouse(directory).connect_to_run_snapshot().execute(query).fetchall()


@pytest.fixture(scope="session")
def read_results():
    """A function that returns the rows of `RESULT_QUERIES` on the last run of a warehouse directory, by table."""

    def read_results(directory):
        with Warehouse(directory).connect_to_run_snapshot() as connection:
            return {table_name: connection.execute(query).fetchall() for table_name, query in RESULT_QUERIES.items()}

    return read_results


@pytest.fixture(scope="session")
def register_views(spark):
    """A function that registers a warehouse in `spark` with only the named table functions."""

    def register_warehouse(directory, *function_names):
        functions = [function for function in catalog.build_table_functions(SPARK) if function[0] in function_names]
        with mock.patch.object(catalog, "build_table_functions", return_value=functions):
            register(spark, warehouse=directory)

    return register_warehouse


@pytest.fixture
def run_until_killed():
    """A function that runs `plenary run` in a subprocess, which is killed while it writes to `table_name`."""

    def run_subprocess(table_name, directory, *arguments):
        command = [sys.executable, Path(__file__).with_name("run_until_killed.py"), table_name, directory, *arguments]
        process = subprocess.run(command, start_new_session=True, capture_output=True, text=True, timeout=900)
        assert process.returncode == -signal.SIGKILL, process.stderr

    return run_subprocess
