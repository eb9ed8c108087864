"""The Spark UDFs and the broadcast annotator."""

import os

from pyspark import cloudpickle

from ner.annotation.annotator import load_cached_tagger
from ner.annotation.config import AnnotatorConfig
from ner.pipeline import mentions_udf, register
from ner.pipeline.spark.broadcast import broadcast_annotator

TEXTS = ["😀 Mr Okonkwo spoke in Lagos about the people of the ECB.", "", "nothing here"]


def test_udf_returns_the_same_mentions_as_the_annotator(spark, annotator):
    frame = spark.createDataFrame([(text,) for text in (*TEXTS, None)], "text string")
    *results, null_result = (mentions for (mentions,) in frame.select(mentions_udf()("text")).collect())
    assert [list(map(tuple, mentions)) for mentions in results] == annotator.tag(TEXTS)
    assert null_result is None


def test_registered_functions_work_in_spark_sql(spark):
    register(spark)
    frame = spark.createDataFrame([TEXTS[:1]], "text string")
    row = spark.sql("SELECT detect_language(text), find_mentions(text).text FROM {texts}", texts=frame).first()
    assert tuple(row) == ("en", ["Okonkwo", "Lagos", "ECB"])


def test_second_column_sets_the_language(spark):
    frame = spark.createDataFrame([(TEXTS[0], "tr"), (TEXTS[0], None)], "text string, language string")
    assert [len(mentions) for (mentions,) in frame.select(mentions_udf()("text", "language")).collect()] == [0, 3]


def test_each_worker_loads_the_model_once_and_the_broadcast_is_small(spark):
    annotator, task_count = broadcast_annotator(spark.sparkContext, AnnotatorConfig()), 20

    def count_model_loads(_):
        initial_misses = load_cached_tagger.cache_info().misses
        annotator.value.get_tagger("en")
        return os.getpid(), load_cached_tagger.cache_info().misses - initial_misses

    results = spark.sparkContext.parallelize(range(task_count), task_count).map(count_model_loads).collect()
    process_ids, load_counts = zip(*results, strict=True)
    assert sum(load_counts) <= len(set(process_ids)) < task_count
    assert len(cloudpickle.dumps(annotator.value)) < 3000
