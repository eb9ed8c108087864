"""The method `distill`."""

import pytest
from training.helpers import PORT_NAMES, SHIP_NAMES, format_settings, predict_entities

import ner
from ner.tagger.huggingface import HuggingFaceTagger
from ner.tagger.loading import BUNDLED_MODEL_DIRECTORY


@pytest.mark.training
def test_a_base_model_learns_new_names_and_rehearsal_prevents_forgetting(
    data_directory, write_file, capitals_model, train_in_memory
):
    rehearsal_path = write_file("rehearsal.txt", "\n".join(f"Mr {name} went to Paris." for name in PORT_NAMES))
    options = format_settings(teacher=capitals_model, teacher_words=500, swapped=0)
    options += format_settings(base=BUNDLED_MODEL_DIRECTORY, rehearsal=rehearsal_path, self_labelled=1)
    options += format_settings(epochs=3, self_training_epochs=0, batch_words=100, learning_rate=0.001)
    tagger = train_in_memory(data_directory / "train.jsonl", "--no-core", *options)
    assert predict_entities(tagger) == [("Zorvan", "ORG"), ("Quillet", "ORG")]
    assert predict_entities(tagger, "Mr Zorvan went to Paris.") == [("Zorvan", "PER"), ("Paris", "LOC")]


@pytest.mark.training
def test_dictionary_labels_override_the_teacher_and_its_predictions_are_cached(
    data_directory, write_file, capitals_model, run_plenary, train_in_memory, monkeypatch
):
    dictionary_path = write_file("ships.txt", "\n".join(SHIP_NAMES))
    arguments = [data_directory / "train.jsonl", "--dictionary", f"SHIP={dictionary_path}", "--no-core"]
    arguments += ["--workspace", data_directory / "workspace"]
    arguments += format_settings(teacher=capitals_model, teacher_words=2500, embeddings=capitals_model)
    arguments += format_settings(width=32, close_width=64, close_dilations="1,2", batch_words=60, caseless=0)
    arguments += format_settings(epochs=4, self_training_epochs=2)
    run_plenary("train", *arguments, "--out", data_directory / "model")
    assert predict_entities(ner.load(data_directory / "model")) == [("Zorvan", "SHIP"), ("Quillet", "ORG")]
    # A run with different student settings must not call the teacher again.
    monkeypatch.setattr(HuggingFaceTagger, "predict_probabilities", None)
    train_in_memory(*arguments, *format_settings(epochs=1, self_training_epochs=0))
