"""The method `typhoon`."""

import random
from itertools import batched

from training.helpers import compute_f1, format_labelled_rows, format_settings


def generate_unambiguous_rows(words):
    for name, noun in batched(words, 2, strict=True):
        yield from [("we sailed to ", name, " at dawn ."), (f"we ate some {noun}", "", " at dawn .")] * 3


def generate_ambiguous_rows(words):
    for name, noun in batched(words, 2, strict=True):
        yield from [("they spoke of ", name, " again ."), (f"they spoke of {noun}", "", " again .")]


def test_the_redundancy_feature_disambiguates_names_by_their_corpus_contexts(write_file, tmp_path, run_plenary):
    rng = random.Random(0)
    words = ["".join(rng.choices("bdklmnprst", k=8)) for _ in range(160)]
    # The suffixes make repeated sentences distinct, because the corpus is deduplicated.
    suffixes = ("we", "passed", "the", "directive")
    lines = (f"{''.join(row)} {suffix}" for row in generate_unambiguous_rows(words) for suffix in suffixes)
    corpus_path = write_file("corpus.txt", "\n".join(lines))
    training_rows = [*generate_unambiguous_rows(words[:100]), *generate_ambiguous_rows(words[:100])]
    training_path = write_file("train.jsonl", format_labelled_rows(training_rows))
    test_path = write_file("test.jsonl", format_labelled_rows(generate_ambiguous_rows(words[100:])))
    command = ("train", training_path, "--language", "it", "--workspace", tmp_path / "workspace", "--method")
    run_plenary(*command, "crf", "--out", tmp_path / "crf")
    run_plenary(*command, "typhoon", *format_settings(corpus=corpus_path, fast=True), "--out", tmp_path / "fast")
    run_plenary(*command, "typhoon", *format_settings(corpus=corpus_path), "--out", tmp_path / "full")
    assert compute_f1(tmp_path / "crf", test_path) < 0.75
    assert compute_f1(tmp_path / "fast", test_path) < 0.75
    assert compute_f1(tmp_path / "full", test_path) > 0.95
