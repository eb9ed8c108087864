"""`plenary train` with supervised methods, searches, recipes, checkpoints and invalid options."""

import pytest
from training.helpers import build_autoner_command, predict_entities

import ner
from ner.training import training_loop


@pytest.mark.parametrize(
    "options",
    [("crf",), pytest.param(("fine-tune", "--set", "epochs=6"), marks=pytest.mark.training)],
    ids=["crf", "fine-tune"],
)
def test_supervised_methods_learn_custom_types(data_directory, run_plenary, options):
    run_plenary("train", data_directory / "train.jsonl", "--method", *options, "--out", data_directory / "model")
    assert predict_entities(ner.load(data_directory / "model")) == [("Zorvan", "SHIP"), ("Quillet", "PORT")]


@pytest.mark.parametrize(
    ("search_options", "trial_count"),
    [(("c1=0.1,5000",), 2), (("c1=0.01:1", "--trials", 3), 3)],
    ids=["grid", "random"],
)
def test_a_search_saves_the_best_model(data_directory, run_plenary, search_options, trial_count):
    model_directory = data_directory / "model"
    command = ("train", data_directory / "train.jsonl", "--method", "crf", "--dev", data_directory / "dev.jsonl")
    run_plenary(*command, "--search", *search_options, "--out", model_directory)
    assert len(predict_entities(ner.load(model_directory))) == 2
    assert (model_directory / "README.md").read_text().partition("## Search")[2].count("| c1 ") == trial_count


def test_a_recipe_supplies_options_and_dev_sentences_are_excluded(data_directory, write_file, run_plenary):
    recipe_path = write_file("recipe.toml", 'method = "crf"\ninputs = ["{data}/dev.jsonl"]\n[settings]\nc1 = 0.5\n')
    command = ("train", "--recipe", recipe_path, "--data", data_directory, "--out", data_directory / "model")
    assert "outside the development sets" in run_plenary(*command, "--dev", data_directory / "train.jsonl", fails=True)
    run_plenary(*command)
    assert "| c1 | 0.5 |" in (data_directory / "model" / "README.md").read_text()
    assert "already exists" in run_plenary(*command, fails=True)


@pytest.mark.training
def test_an_interrupted_run_resumes_to_an_identical_model(data_directory, run_plenary, monkeypatch):
    command = build_autoner_command(data_directory, epochs=3)
    run_plenary(*command, "--out", data_directory / "expected")
    save_checkpoint, saved_epochs = training_loop._save_checkpoint, []

    def save_and_fail_once(*arguments):
        save_checkpoint(*arguments)
        saved_epochs.append(arguments[-1])
        if saved_epochs == [1]:
            raise OSError("simulated failure")

    monkeypatch.setattr(training_loop, "_save_checkpoint", save_and_fail_once)
    monkeypatch.setattr(training_loop, "_CHECKPOINT_INTERVAL_SECONDS", 0)
    run_plenary(*command, "--out", data_directory / "resumed", fails=True)
    run_plenary(*command, "--out", data_directory / "resumed")
    assert saved_epochs == [1, 2, 3]
    assert (data_directory / "resumed/model.json").read_text() == (data_directory / "expected/model.json").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--set", "epoch=3"), "no setting 'epoch'"),
        (("--set", "epochs=many"), "epochs cannot be 'many'"),
        (("--set", "dropout=1"), "dropout cannot be"),
        (("--method", "cross-iteration", "--set", "variant=x"), "'cross', 'origin', 'o-filter' or 'jie'"),
        (("--method", "typhoon", "--set", "features=words,x"), "'patterns' or 'topic'"),
        (("--search", "epochs=1,2"), "--dev"),
    ],
)
def test_invalid_settings_are_rejected_before_training(data_directory, run_plenary, options, message):
    command = ("train", data_directory / "train.jsonl", *options, "--out", data_directory / "model")
    assert message in run_plenary(*command, fails=True)
