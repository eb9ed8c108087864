"""The method `encoder-crf` and its CRF layer."""

import itertools

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from training.helpers import (
    build_chinese_news,
    compute_f1,
    format_labelled_rows,
    format_settings,
    generate_chinese_names,
)

from ner.tagger.baselines import linear_chain


@pytest.mark.training
def test_only_the_tuned_encoder_layers_are_updated(encoder_directory, write_file, tmp_path, run_plenary):
    rows = build_chinese_news(generate_chinese_names(100, length=2))
    # The tokenizer drops the zero-width joiner, so the last sentence has no word pieces.
    news_path = write_file("news.jsonl", format_labelled_rows([*rows, ("\u200d", "", "")]))
    model_directory = tmp_path / "model"
    options = format_settings(encoder=encoder_directory, width=32, epochs=5, batch_words=60, learning_rate=0.02)
    options += format_settings(tuned_layers=1, encoder_learning_rate=0.001)
    run_plenary("train", news_path, "--language", "zh", "--method", "encoder-crf", *options, "--out", model_directory)
    assert compute_f1(model_directory, news_path) > 0.95
    initial_weights, tuned_weights = (
        load_file(directory / "model.safetensors") for directory in (encoder_directory, model_directory)
    )
    updated_names = [
        name for name in tuned_weights if (initial_weights[name] - tuned_weights[name]).abs().max() > 0.002
    ]
    assert {name.split(".")[0] for name in updated_names} == {"encoder"}


def test_crf_marginals_equal_a_brute_force_sum_over_paths():
    rng = np.random.default_rng(0)
    emissions = rng.random((6, 3), np.float32)
    transitions = torch.from_numpy(rng.random((3, 3), np.float32)) * linear_chain.build_transition_mask(3)
    expected = np.zeros((4, 3))
    for path in itertools.product(range(3), repeat=4):
        transition_weight = transitions.numpy()[(0, *path[:-1]), path].prod()
        expected[range(4), path] += emissions[range(2, 6), path].prod() * transition_weight
    marginals = linear_chain.compute_token_marginals(emissions, transitions, np.array([0, 2, 2, 6]))
    assert marginals[2:] == pytest.approx(expected / expected[0].sum(), abs=1e-5)
