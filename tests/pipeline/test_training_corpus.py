"""Sampling, tagging and mining a training corpus, in Spark and from a warehouse."""

import random

from ner.dictionary.sources.loading import read_dictionary
from ner.pipeline import training_corpus
from ner.tagger.loading import Model
from ner.training.corpus import Corpus
from ner.training.stored_labels import read_label_dictionary


def test_spark_draws_the_same_sample_as_a_single_process(first_run, write_file):
    text_file = write_file("a.txt", "\n".join(f"This is line {number}." for number in range(2000)))
    corpus = Corpus.find([first_run.directory, text_file], language="en", max_words=4000, seed=1)
    expected = corpus.read_sentences()
    assert corpus.read_sentences(training_corpus.sample_sentences) == expected
    assert 700 < len(expected) < 1300


def test_spark_tags_the_same_spans_as_a_single_process(spark):
    sentences = ["Mr Okonkwo spoke in Lagos.", "nothing here", "We asked the ECB."]
    assert training_corpus.tag_sentences(Model.find(), sentences) == Model.find().load().tag(sentences)


def test_warehouse_corpus_is_filtered_by_language(first_run):
    [sentence, _] = Corpus.find([first_run.directory], language="pt", seed=0).read_sentences()
    assert sentence.startswith("Precisamos")


def test_label_dictionary_has_the_names_that_a_warehouse_labelled(first_run):
    names = {(entry.name, entry.type) for entry in read_label_dictionary([str(first_run.directory)], "en")}
    assert ("Mr Kwiatecki", "PER") in names
    assert not {("Kwiatecki", "PER"), ("Russia", "LOC")} & names


def test_mining_finds_the_full_names_that_the_dictionary_lacks(spark, write_file, tmp_path, run_plenary):
    rng = random.Random(0)
    words = ["".join(rng.choices("bdklmnprst", k=6)) for _ in range(160)]
    names = [f"{first} {last}".title() for first, last in zip(words[:40], words[40:80], strict=True)]
    lines = (
        f"So {' '.join(rng.sample(words[80:100], 4))} of {rng.choice(names)} in {rng.choice(words[100:])}."
        for _ in range(1500)
    )
    names_file, output_path = write_file("names.txt", "\n".join(names[:25])), tmp_path / "dictionary.parquet"
    options = ("--corpus", write_file("text.txt", "\n".join(lines)), "--mine", "--out", output_path)
    run_plenary("dictionary", "build", f"ORG={names_file}", *options)
    assert {entry.name for entry in read_dictionary(output_path) if entry.type is None} == set(names[25:])
