"""The method `cross-iteration`."""

import pytest
from training.helpers import HAN_CHARACTERS, compute_f1, format_labelled_rows, format_settings, generate_chinese_names

import ner


def build_command(text_path, dictionary_path):
    return ("train", text_path, "--language", "zh", "--method", "cross-iteration", f"--dictionary=X={dictionary_path}")


@pytest.mark.training
def test_cross_iteration_completes_incomplete_dictionary_labels(encoder_directory, write_file, tmp_path, run_plenary):
    names = generate_chinese_names(300, length=3)
    text_path = write_file("text.jsonl", format_labelled_rows(("我们去了", name, "很好。") for name in names))
    command = build_command(text_path, write_file("names.txt", "\n".join(names[:90])))
    options = format_settings(encoder=encoder_directory, width=16, epochs=4, batch_words=60, learning_rate=0.02)
    # The variant "jie" has no F1 threshold. Two rounds cover both hard and soft input targets.
    for variant, round_count in {"origin": 3, "jie": 2, "cross": 3}.items():
        run_plenary(
            *command, *options, *format_settings(variant=variant, rounds=round_count), "--out", tmp_path / variant
        )
    assert compute_f1(tmp_path / "origin", text_path) < 0.5
    assert compute_f1(tmp_path / "cross", text_path) > 0.75
    [[mention]] = ner.load(tmp_path / "cross").tag([f"😀 我们去了{names[-1]}很好。"])
    assert (mention.start, mention.end, mention.text) == (6, 9, names[-1])


@pytest.mark.training
def test_frozen_fold_models_are_reused_when_encoder_learning_rate_changes(
    encoder_directory, write_file, tmp_path, run_plenary
):
    text_path = write_file("text.jsonl", format_labelled_rows(("去了", name, "。") for name in HAN_CHARACTERS))
    command = build_command(text_path, write_file("names.txt", "\n".join(HAN_CHARACTERS[:10])))
    options = ["--no-tailor", "--workspace", tmp_path / "workspace"]
    options += format_settings(encoder=encoder_directory, width=16, rounds=1, epochs=1, tuned_layers=1)
    for rate in (0.001, 0.002):
        run_plenary(*command, *options, *format_settings(encoder_learning_rate=rate), "--out", tmp_path / str(rate))
    assert len(list((tmp_path / "workspace").glob("*/round-1a"))) == 1
