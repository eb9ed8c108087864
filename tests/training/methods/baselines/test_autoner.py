"""The method `autoner`."""

import numpy as np
import pytest
from training.helpers import UNSEEN_TEXT, build_autoner_command, predict_entities

import ner
from ner.records import Label
from ner.text.tokens import tokenize_texts
from ner.training.methods.baselines.autoner import encode_tie_or_break_targets


@pytest.mark.training
def test_autoner_generalises_to_names_outside_the_dictionary(data_directory, run_plenary):
    command = build_autoner_command(data_directory, epochs=12, hidden=0.3)
    run_plenary(*command, "--out", data_directory / "model", "--dev", data_directory / "dev.jsonl")
    annotator = ner.load(data_directory / "model")
    assert predict_entities(annotator) == [("Zorvan", "SHIP"), ("Quillet", "PORT")]
    assert len(predict_entities(annotator, f"{UNSEEN_TEXT} " * 100)) == 200
    model_card = (data_directory / "model" / "README.md").read_text()
    assert "| names.csv | 40 |" in model_card
    assert "| dev.jsonl | the model | 1.000" in model_card
    assert str(data_directory) not in model_card


@pytest.mark.training
def test_autoner_predicts_a_unified_type_with_the_settings_of_the_paper(data_directory, run_plenary):
    settings = {"unified": True, "ignore_case": True, "drop_sentences_without_names": True, "oversample": "SHIP"}
    run_plenary(*build_autoner_command(data_directory, **settings), "--out", data_directory / "model")
    assert predict_entities(ner.load(data_directory / "model")) == [("Zorvan", "ENTITY"), ("Quillet", "ENTITY")]


def test_targets_mask_untyped_spans_and_allow_all_candidate_types():
    labels = [Label(2, 5, ("A", "B")), Label(8, 11, ())]
    targets = encode_tie_or_break_targets(tokenize_texts(["a b c d e f g"]), [labels], ["A", "B"])
    boundaries = np.where(targets.is_labelled, np.where(targets.is_break, "break", "tie"), "?")
    assert boundaries[1:].tolist() == ["break", "tie", "break", "?", "?", "?"]
    assert (targets.first_indices.tolist(), targets.last_indices.tolist()) == ([0, 1, 3, 6], [0, 2, 3, 6])
    assert targets.allowed_type_mask[:2].tolist() == [[True, False, False], [False, True, True]]
