"""The method `masked-verify`."""

import json
import random

import pytest
from training.helpers import SUBJECT_WORDS, compute_f1, format_labelled_rows, format_settings


def generate_title_rows(lengths, rng):
    for length in lengths:
        subject = " of ".join(rng.choices(SUBJECT_WORDS, k=length))
        # Only the last word of the sentence distinguishes a title from the same words without a label.
        yield "we passed the ", f"directive on {subject}", " today ."
        yield f"we passed the directive on {subject}", "", " never ."


@pytest.mark.training
def test_masked_verify_generalises_to_longer_titles(encoder_directory, write_file, tmp_path, run_plenary):
    rng = random.Random(0)
    training_path = write_file("train.jsonl", format_labelled_rows(generate_title_rows([1, 2] * 30, rng)))
    test_path = write_file("test.jsonl", format_labelled_rows(generate_title_rows([11] * 20, rng)))
    corpus_path = write_file("corpus.jsonl", format_labelled_rows(generate_title_rows([3] * 10, rng)))
    command = ["train", training_path, *format_settings(encoder=encoder_directory, layers=0, width=32)]
    command += format_settings(epochs=40, dropout=0.1, batch_words=200, learning_rate=0.005)
    run_plenary(*command, "--method", "encoder-crf", "--out", tmp_path / "baseline")
    options = format_settings(corpus=corpus_path, bootstraps=1, kept_words=1)
    run_plenary(*command, "--method", "masked-verify", *options, "--out", tmp_path / "masked")
    # The baseline fits its training data, so its low test score is due to the title length.
    assert compute_f1(tmp_path / "baseline", training_path) > 0.95
    assert compute_f1(tmp_path / "baseline", test_path) < 0.8
    assert compute_f1(tmp_path / "masked", test_path) > 0.95
    assert len(json.loads((tmp_path / "masked/patterns.json").read_text())["patterns"]) > 60
