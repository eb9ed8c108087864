"""Session creation: locally, under spark-submit and on a cluster."""

import json
import os
import subprocess
import sys
from collections import Counter
from functools import partial
from pathlib import Path

import pyspark
import pytest

from ner import PlenaryError
from ner.pipeline import spark_session
from ner.pipeline.spark.session import _get_class_archive_options
from ner.records import POSTPROCESSING_STEPS

REPOSITORY_ROOT = Path(__file__).parents[3]
JOBS_DIRECTORY = REPOSITORY_ROOT / "jobs"
SPARK_HOME = Path(pyspark.__file__).parent
SPARK_SUBMIT = SPARK_HOME / "bin" / "spark-submit"
# Executes a run and then requests a session: first with a jar directory that is empty, then with the default one.
DELTA_JARS_PROGRAM = """
import os, sys
from unittest import mock

from ner import PlenaryError
from ner.cli.main import main
from ner.pipeline import spark_session

input_path, warehouse, empty_directory = sys.argv[1:]
with mock.patch.dict(os.environ, PLENARY_DELTA_JARS=empty_directory):
    assert main(["run", input_path, "--warehouse", warehouse]) == 0
    try:
        spark_session()
    except PlenaryError as error:
        print(error)
spark_session()
print(spark_session().sql(f"DESCRIBE HISTORY delta.`{warehouse}/mentions` LIMIT 1").first())
"""
# Executes a run and a UDF, and prints the UDF's entity and the id that Spark gives to the next resource profile.
GPU_PROGRAM = """
import sys

from pyspark.resource import ResourceProfileBuilder, TaskResourceRequests

from ner.cli.main import run_job
from ner.pipeline import mentions_udf
from ner.pipeline.spark.session import get_or_create_session

run_job(["run", *sys.argv[1:]])
[[mention]] = get_or_create_session().sql("SELECT 'We met Russia.' AS text").select(mentions_udf()("text")).first()
print("Result:", mention.entity_id, ResourceProfileBuilder().require(TaskResourceRequests().cpus(1)).build.id)
"""


def run_process(*command, **variables):
    """Run `command` with the additional environment `variables`, and with Plenary's default Spark settings."""
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_HOME": str(SPARK_HOME)} | variables
    environment.pop("PYSPARK_SUBMIT_ARGS", None)
    return subprocess.run(list(map(str, command)), env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture
def submit_job(java_options):
    """A function like `run_process` that runs spark-submit."""
    return partial(run_process, SPARK_SUBMIT, SPARK_SUBMIT_OPTS=java_options)


def test_local_spark_listens_on_loopback_only(spark):
    conf = spark.sparkContext.getConf()
    assert conf.get("spark.driver.bindAddress") == conf.get("spark.driver.host") == "127.0.0.1"
    assert spark.sparkContext.uiWebUrl is None


def test_worker_starts_with_plenary_imported_its_objects_frozen_and_the_installed_pyspark(spark):
    def get_worker_state(_):
        import gc

        return "ner.pipeline.run" in sys.modules, gc.get_freeze_count() > 0, sys.modules["pyspark"].__file__

    assert spark.sparkContext.parallelize([0], 1).map(get_worker_state).collect() == [(True, True, pyspark.__file__)]


def test_daemon_has_no_threads(spark):
    def count_daemon_threads(_):
        import psutil

        return psutil.Process().parent().num_threads()

    assert spark.sparkContext.parallelize([0], 1).map(count_daemon_threads).collect() == [1]


def test_new_environment_keeps_the_two_newest_class_archives(write_file, tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
    for age_seconds, key in enumerate("bca"):
        os.utime(write_file(f"classes-{key}.jsa", ""), (0, 1000 - age_seconds))
    assert "ArchiveClassesAtExit" in _get_class_archive_options("(build 25, mixed mode, sharing)")
    assert sorted(path.name for path in tmp_path.glob("*.jsa")) == ["classes-b.jsa", "classes-c.jsa"]


def test_jdk_without_a_base_archive_gets_no_archive_option():
    assert _get_class_archive_options("(build 17.0.15+6, mixed mode)") == ""


def test_managed_session_with_an_old_spark_version_is_refused(spark, monkeypatch):
    monkeypatch.setattr(type(spark.sparkContext), "version", "3.5.2-amzn-1")
    with pytest.raises(PlenaryError, match=r"requires Spark 4\.2 or later, but found Spark 3\.5\.2"):
        spark_session()


def test_missing_java_is_reported_in_one_line(sample, tmp_path):
    arguments = (JOBS_DIRECTORY / "run.py", sample, "--warehouse", tmp_path / "warehouse")
    process = run_process(sys.executable, *arguments, JAVA_HOME=str(tmp_path))
    _, error_line = process.stderr.splitlines()
    assert process.returncode == 1
    assert "install a JDK" in error_line


def test_spark_connect_is_refused(sample, tmp_path):
    arguments = (JOBS_DIRECTORY / "run.py", sample, "--warehouse", tmp_path / "warehouse")
    process = run_process(sys.executable, *arguments, SPARK_CONNECT_MODE_ENABLED="1")
    assert process.returncode == 1
    assert "Spark Connect" in process.stderr.splitlines()[-1]


@pytest.mark.spark
def test_run_prints_no_spark_log_and_only_a_user_session_loads_the_delta_jars(write_file, tmp_path):
    arguments = (write_file("a.txt", "We must talk to Russia."), tmp_path / "warehouse", tmp_path)
    process = run_process(sys.executable, "-c", DELTA_JARS_PROGRAM, *arguments)
    for expected_output in ("Russia", "expected the jars of io.delta", "Row(version=2,"):
        assert expected_output in process.stdout, process.stderr
    log_prefixes = {line.partition(":")[0] for line in process.stderr.splitlines() if "to the cache" not in line}
    assert log_prefixes == {"read", "clean", "label and tag", "stance", "resolve"}


@pytest.mark.spark
def test_gpu_amounts_are_refused_in_local_mode(submit_job, sample, tmp_path):
    options = ("--master", "local[2]", "--conf", "spark.task.resource.gpu.amount=0.5")
    process = submit_job(*options, JOBS_DIRECTORY / "run.py", sample, "--warehouse", tmp_path)
    assert process.returncode == 1
    assert "--device cuda" in process.stdout + process.stderr


def test_stage_job_runs_under_spark_submit_without_options(submit_job, warehouse, write_file, query_rows):
    dictionary = write_file("names.csv", "name,type\ngas,FUEL\n")
    job = JOBS_DIRECTORY / "label.py"
    process = submit_job(job, "--warehouse", warehouse, "--dictionary", dictionary)
    assert process.returncode == 0, process.stdout + process.stderr
    query = "SELECT DISTINCT span.types FROM (SELECT unnest(spans) AS span FROM labels) WHERE span.text = 'gas'"
    assert query_rows(warehouse, query) == [(["FUEL"],)]


@pytest.mark.spark
def test_stages_on_a_cluster_with_fake_gpus(submit_job, java_options, write_file, write_recording, tmp_path):
    discovery_script = write_file("gpus.sh", """#!/bin/sh\necho '{"name": "gpu", "addresses": ["3", "5"]}'\n""")
    discovery_script.chmod(0o755)
    labels = dict(enumerate(["negative", "neutral", "positive"]))
    configs = {
        "stance-model": {"architectures": ["BertForTokenClassification"], "id2label": labels},
        "recogniser": {"model_type": "wav2vec2"},
    }
    # A slot loads the recogniser only if it gets a segment, and each pause starts one.
    recording = write_recording("meeting.wav", *["en", 3] * 8)
    arguments = [recording, "--warehouse", tmp_path / "warehouse", "--device", "cuda"]
    for option, config in configs.items():
        write_file(f"{option}/model.safetensors", "")
        arguments += [f"--{option}", write_file(f"{option}/config.json", json.dumps(config)).parent]
    arguments += [f"--without={step}" for step in POSTPROCESSING_STEPS]
    settings = {
        "master": "local-cluster[1,3,1024]",
        "worker.resource.gpu.discoveryScript": discovery_script,
        "worker.resource.gpu.amount": 2,
        "executor.resource.gpu.amount": 2,
        "executor.extraJavaOptions": java_options,
        "executorEnv.XDG_CACHE_HOME": tmp_path / "executor-cache",
        "python.daemon.module": "fake_gpu_daemon",
        "sql.codegen.factoryMode": "NO_CODEGEN",
        "sql.codegen.wholeStage": "false",
        "sql.shuffle.partitions": 1,
        "ui.enabled": "false",
    }
    options = ["--properties-file", REPOSITORY_ROOT / "conf/spark-gpu.conf"]
    options += [argument for key, value in settings.items() for argument in ("--conf", f"spark.{key}={value}")]
    variables = {"SPARK_LOCAL_IP": "127.0.0.1", "SPARK_SCALA_VERSION": "2.13", "GPU_LOG": str(tmp_path / "gpu.log")}
    variables["PYTHONPATH"] = os.pathsep.join(map(str, (Path(__file__).parent, REPOSITORY_ROOT)))
    process = submit_job(*options, write_file("job.py", GPU_PROGRAM), *arguments, **variables)

    # The default profile has the id 0, so all three stages used the one with the id 1.
    assert "Result: country:RU 2" in process.stdout, process.stdout + process.stderr
    events = [line.split() for line in (tmp_path / "gpu.log").read_text().splitlines()]
    load_counts, release_counts = (Counter(row[1] for row in events if row[0] == name) for name in ("load", "release"))
    # Two GPUs have four slots for transcription. The UDF loads the second tagger.
    assert load_counts == release_counts == {"recogniser": 4, "tagger": 2, "stance": 1}
    assert {device for _, _, device in events} == {"cuda:3", "cuda:5"}
    assert not list((tmp_path / "executor-cache").rglob("indexes"))
