"""Sample, tag and mine a training corpus with Spark, for corpora that are too large for one machine."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from operator import add

from pyspark import RDD

from ner.annotation.annotator import load_cached_tagger
from ner.dictionary import phrase_mining
from ner.dictionary.entries import Dictionary
from ner.io.paths import parse_path
from ner.pipeline.spark.broadcast import distribute_models
from ner.pipeline.spark.rows import BATCH_ROW_COUNT, compute_task_count, translate_spark_errors
from ner.pipeline.spark.session import get_or_create_context
from ner.records import Span
from ner.tagger.loading import Model
from ner.training.corpus import Corpus


def sample_sentences(corpus: Corpus) -> list[str]:
    """Return the distinct sampled sentences of `corpus`."""
    with translate_spark_errors():
        return _read_sentences(corpus).collect()


def tag_sentences(model: Model, sentences: list[str]) -> list[list[Span]]:
    """Return the spans that `model` predicts for each of `sentences`."""
    load_tagger = distribute_models(get_or_create_context(), load_cached_tagger, [model])

    def tag_batch(batch: Iterable[str]) -> list[list[Span]]:
        return load_tagger(model, "cpu").tag(batch)

    with translate_spark_errors():
        return _distribute_items(sentences).mapPartitions(_iter_batches).flatMap(tag_batch).collect()


def mine_phrases(corpus: Corpus, existing_dictionary: Dictionary, *, min_count: int) -> Dictionary:
    """Run `phrase_mining.mine_phrases` on `corpus`, with `existing_dictionary` and `min_count`."""
    sentences = _read_sentences(corpus).mapPartitions(_iter_batches).persist()

    def count_keys(count_batch: Callable[[list[str]], Counter[str]], min_total: int) -> dict[str, int]:
        totals = sentences.flatMap(lambda batch: count_batch(batch).items()).reduceByKey(add)
        return totals.filter(lambda item: item[1] >= min_total).collectAsMap()

    try:
        with translate_spark_errors():
            return phrase_mining.mine_phrases(count_keys, existing_dictionary, min_count=min_count)
    finally:
        sentences.unpersist()


def _read_sentences(corpus: Corpus) -> RDD[str]:
    paths = _distribute_items(list(map(str, corpus.files)))
    return paths.flatMap(lambda path: corpus.sample_sentences(parse_path(path))).distinct()


def _distribute_items(items: Sequence[str]) -> RDD[str]:
    context = get_or_create_context()
    return context.parallelize(items, compute_task_count(context))


def _iter_batches(sentences: Iterable[str]) -> Iterator[list[str]]:
    return map(list, batched(sentences, BATCH_ROW_COUNT, strict=False))
