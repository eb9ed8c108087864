"""Get a Spark session: the cluster's under spark-submit, or else a local one that logs to a file."""

import os
import re
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs
import pyspark
from pyspark import SparkConf, SparkContext
from pyspark.java_gateway import launch_gateway
from pyspark.sql import SparkSession, is_remote
from xxhash import xxh3_64_hexdigest

from ner.errors import PlenaryError
from ner.pipeline.spark import jars
from ner.pipeline.spark.java import require_java

_MIN_SPARK_VERSION = (4, 2)
# It is "true" in a session that `get_or_create_session` created.
_LACKS_DELTA_KEY = "spark.plenary.lacksDelta"
# The user's settings take precedence over all these defaults.
_SPARK_DEFAULTS = {
    _LACKS_DELTA_KEY: "true",
    "spark.app.name": "plenary",
    "spark.master": "local[*]",
    "spark.log.level": "ERROR",
    "spark.python.daemon.module": "ner.pipeline.spark.daemon",
    # A process with threads cannot fork safely, and the allocators of pyarrow and deltalake start one each on import.
    "spark.executorEnv.JE_ARROW_MALLOC_CONF": "background_thread:false",
    "spark.executorEnv._RJEM_MALLOC_CONF": "background_thread:false",
    "spark.sql.execution.arrow.maxBytesPerBatch": "16m",
    # Spark measures a batch after each row, for which Arrow scans all preceding null lists.
    "spark.sql.execution.arrow.maxRecordsPerBatch": "400",
    # A row is a whole speech, so a batch of the default 4,096 rows can be large.
    "spark.sql.parquet.columnarReaderBatchSize": "1024",
}
_CORE_COUNT = os.process_cpu_count() or 1
_LOCAL_DEFAULTS = {
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.host": "127.0.0.1",
    "spark.ui.enabled": "false",
    # Listing a few hundred local files on the driver is faster than starting a job for it.
    "spark.sql.sources.parallelPartitionDiscovery.threshold": "10000",
    "spark.sql.shuffle.partitions": str(2 * _CORE_COUNT),
    # Spark reuses idle workers in rotation, and each of them would load the models.
    "spark.python.factory.idleWorkerMaxPoolSize": str(_CORE_COUNT),
}
_DELTA_DEFAULTS = {
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.databricks.delta.snapshotPartitions": "1",
}
# Most CPU time is spent in Python, which should not compete with the JVM's optimising compiler.
_JAVA_OPTIONS = "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m -XX:+UseParallelGC"
# An archive takes 200 MB, but those of other environments on the machine should be kept.
_MAX_OTHER_CLASS_ARCHIVES = 2


def spark_session() -> SparkSession:
    """Return the user's active Spark session, or else a session with the Delta connector."""
    spark = get_or_create_session()
    if spark.conf.get(_LACKS_DELTA_KEY, "false") != "true":
        return spark
    context, dependency = spark.sparkContext, jars.get_delta_dependency()
    conf = context.getConf()
    jars.load_jars(context, dependency, should_distribute=not is_local_master(conf))
    extensions = filter(None, [*(conf.get("spark.sql.extensions") or "").split(","), dependency.marker_class])
    # Only a new session reads this setting, and only from the context. Clearing the cached session makes it active.
    context._jsc.sc().conf().set("spark.sql.extensions", ",".join(dict.fromkeys(extensions)))
    SparkSession._instantiatedSession = None
    options: dict[str, Any] = {key: conf.get(key, value) for key, value in _DELTA_DEFAULTS.items()}
    return SparkSession.builder.config(map=options | {_LACKS_DELTA_KEY: "false"}).create()


def get_or_create_session() -> SparkSession:
    """Return the active Spark session, or else a new one without the Delta connector, which no stage needs."""
    get_or_create_context()
    return SparkSession.getActiveSession() or SparkSession.builder.config(conf=_build_conf()).getOrCreate()


def get_or_create_context(preload_data: Callable[[], None] | None = None) -> SparkContext:
    """Return the active Spark context, or else a new one. A session takes seconds longer to start.

    If a JVM must be launched, `preload_data` is called in the meantime.
    """
    if is_remote():
        raise PlenaryError(
            "This is a Spark Connect session, which cannot send Plenary's models to the executors. "
            "Use spark-submit or a cluster in classic mode, and leave SPARK_REMOTE unset."
        )
    _require_supported_version(pyspark.__version__)
    context = SparkContext._active_spark_context or _create_context(preload_data)
    _require_supported_version(context.version)
    return context


@cache
def get_conf(context: SparkContext) -> SparkConf:
    """Return the settings of `context`. They are cached, because `getConf` calls the JVM several times for each."""
    return context.getConf()


def is_local_master(conf: SparkConf) -> bool:
    return bool(re.fullmatch(r"local(\[.*\])?", conf.get("spark.master") or ""))


def _create_context(preload_data: Callable[[], None] | None) -> SparkContext:
    # spark-submit starts the JVM itself and sets this variable.
    has_jvm = "PYSPARK_GATEWAY_PORT" in os.environ or SparkContext._gateway is not None
    with ThreadPoolExecutor(1) as pool:
        gateway = None if has_jvm else pool.submit(_launch_jvm)
        if gateway and preload_data:
            preload_data()
    SparkContext._ensure_initialized(gateway=gateway and gateway.result())
    interrupt_handler = signal.getsignal(signal.SIGINT)
    context = SparkContext.getOrCreate(_build_conf())
    # PySpark's handler calls the JVM during another call, which causes tracebacks.
    if interrupt_handler and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt_handler)
    return context


def _build_conf() -> SparkConf:
    conf = SparkConf()
    for key, value in _SPARK_DEFAULTS.items():
        conf.setIfMissing(key, value)
    if is_local_master(conf):
        for key, _ in conf.getAll():
            if re.fullmatch(r"spark\.(task|executor)\.resource\..*\.amount", key):
                raise PlenaryError(f"Local Spark hangs when {key} is set: remove it, and pass --device cuda instead.")
        for key, value in _LOCAL_DEFAULTS.items():
            conf.setIfMissing(key, value)
    return conf


def _launch_jvm() -> Any:
    java_options = f"{_JAVA_OPTIONS} {_get_class_archive_options(require_java())}"
    conf = SparkConf(loadDefaults=False).set("spark.driver.defaultJavaOptions", java_options)
    conf.set("spark.driver.memory", f"{max(1500, 500 * _CORE_COUNT)}m")
    # The launcher would enable the progress bar, which polls and writes to the log file.
    conf.set("spark.ui.showConsoleProgress", "false")
    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    log_path = platformdirs.user_log_path("plenary", ensure_exists=True) / "spark.log"
    with log_path.open("wb") as log_file:
        try:
            return launch_gateway(conf, {"stdout": log_file, "stderr": log_file})
        except RuntimeError as error:
            raise PlenaryError(f"Spark failed to start. See the log file {log_path}.") from error


def _get_class_archive_options(java_version_output: str) -> str:
    """The first JVM archives its loaded classes at exit, which saves each later JVM a third of its CPU time."""
    # Java 17 does not start with these options unless the JDK's base archive is loaded, which the output shows.
    if "sharing" not in java_version_output:
        return ""
    pyspark_path = Path(pyspark.__file__)
    key = xxh3_64_hexdigest(repr((java_version_output, pyspark_path, pyspark_path.stat().st_mtime)).encode())
    archive = platformdirs.user_cache_path("plenary", ensure_exists=True) / f"classes-{key}.jsa"
    if archive.exists():
        return f'-XX:+VerifySharedSpaces -XX:SharedArchiveFile="{archive.as_posix()}"'
    for path in sorted(archive.parent.glob("classes-*.jsa"), key=os.path.getmtime)[:-_MAX_OTHER_CLASS_ARCHIVES]:
        path.unlink(missing_ok=True)
    return f'-XX:ArchiveClassesAtExit="{archive.as_posix()}"'


def _require_supported_version(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _MIN_SPARK_VERSION:
        min_version = ".".join(map(str, _MIN_SPARK_VERSION))
        raise PlenaryError(f"Plenary requires Spark {min_version} or later, but found Spark {version}.")
