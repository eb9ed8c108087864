"""Give Spark's JVM access to a local directory or an object store."""

from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

from ner.io.paths import get_object_path
from ner.pipeline.spark import jars
from ner.pipeline.spark.session import get_conf, is_local_master

_REDACTION_KEY = "spark.redaction.regex"
_DEFAULT_SECRET_PATTERN = "(?i)secret|password|token|access[.]?key|credential"
_AZURE_SECRET_PATTERN = "azure[.]account[.]key"


def connect_to_storage(spark: SparkSession, directory: Path) -> None:
    """Load the connector for `directory`, and give it Python's credentials and endpoint unless it is configured."""
    if not (remote_path := get_object_path(directory)):
        return
    context = spark.sparkContext
    jvm: Any = context._jvm
    hadoop_version = jvm.org.apache.hadoop.util.VersionInfo.getVersion()
    dependency = jars.get_connector_dependencies(hadoop_version)[remote_path.protocol]
    jars.load_jars(context, dependency, should_distribute=not is_local_master(get_conf(context)))
    hadoop_conf, spark_conf = context._jsc.hadoopConfiguration(), context._jsc.sc().conf()

    def is_set(key: str) -> bool:
        is_default = list(hadoop_conf.getPropertySources(key) or ()) in ([], ["core-default.xml"])
        return not is_default or spark.conf.get(key, None) is not None

    # Spark's UI and event log show Hadoop's settings, and Spark's default pattern does not hide Azure's key.
    if _AZURE_SECRET_PATTERN not in (secret_pattern := spark_conf.get(_REDACTION_KEY, _DEFAULT_SECRET_PATTERN)):
        spark_conf.set(_REDACTION_KEY, f"{secret_pattern}|{_AZURE_SECRET_PATTERN}")
    for key, value in remote_path.build_hadoop_options(is_set).items():
        if not is_set(key):
            hadoop_conf.set(key, value)


def to_hadoop_uri(path: Path) -> str:
    return remote_path.to_hadoop_uri() if (remote_path := get_object_path(path)) else f"file:{path.resolve()}"
