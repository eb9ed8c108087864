"""The method `projection`."""

import pytest
from training.helpers import format_jsonl, format_settings, generate_names, predict_entities

from ner.tagger.loading import Model
from ner.text.tokens import tokenize_texts
from ner.training.encoder import Encoder

TEST_TEXT = "biz dun Marsel gordu ."


@pytest.mark.training
def test_a_new_language_is_learned_from_translations_and_all_stages_are_cached(
    write_file, tmp_path, run_plenary, train_in_memory, capitals_model, monkeypatch
):
    pairs = ({"en": f"we saw {name} today .", "tr": f"biz dun {name} gordu ."} for name in generate_names(120))
    arguments = [write_file("pairs.jsonl", format_jsonl({"translation": pair} for pair in pairs))]
    arguments += ["--method", "projection", "--language", "tr", "--no-core", "--workspace", tmp_path / "workspace"]
    arguments += format_settings(english_teacher=capitals_model, encoder=capitals_model)
    arguments += format_settings(teacher_learning_rate=0.1, teacher_epochs=16, teacher_batch_pieces=200)
    arguments += format_settings(embedding_size=8, width=16, close_width=64, close_dilations=1, batch_words=50)
    tokens = tokenize_texts([TEST_TEXT])
    expected = train_in_memory(*arguments).predict_probabilities(tokens)

    # Later runs must read all predictions and checkpoints from the workspace, so they never call the encoder.
    monkeypatch.setattr(Encoder, "_compute_token_outputs", None)
    monkeypatch.setattr(Encoder, "_compute_loss", None)
    assert train_in_memory(*arguments).predict_probabilities(tokens) == pytest.approx(expected)

    run_plenary("train", *arguments, "--out", tmp_path / "model")
    model = Model.find(tmp_path / "model")
    assert model.languages == ("tr",)
    assert predict_entities(model.load(), TEST_TEXT) == [("Marsel", "ORG")]
