import shutil

import pytest
import torch

import ner
from ner.tagger.loading import Model


@pytest.fixture(scope="module", params=[torch.bfloat16, torch.float32], ids=["bfloat16", "int8"])
def tagger(capitals_model, request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ner.tagger.huggingface.select_dtype", lambda _: request.param)
        return Model.find(capitals_model).load()


def find_names(tagger, text):
    return [text[span.start : span.end] for span in tagger.tag([text])[0]]


def test_name_is_tagged_once_at_every_window_offset(tagger):
    for word_count in range(70):
        assert find_names(tagger, "a " * word_count + "Red Sea Fund is" + " b" * 40) == ["Red Sea Fund"]


@pytest.mark.parametrize("prefix", ["word " * 600, "x" * 90 + " ", "x" * 5000 + " "])
def test_long_text_is_not_truncated(tagger, prefix):
    assert find_names(tagger, f"{prefix}Paris") == ["Paris"]


def test_word_gets_the_tag_of_its_first_piece(tagger):
    assert find_names(tagger, "see Nov2018 or xY") == ["Nov2018"]


def test_empty_texts_have_no_spans(tagger):
    assert tagger.tag(["", " ", "\u200b"]) == [[], [], []]


def test_pickled_weights_are_rejected(capitals_model, tmp_path):
    directory = shutil.copytree(capitals_model, tmp_path / "model")
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(ner.PlenaryError, match="Pickled"):
        ner.load(directory)


def test_batch_size_is_reduced_after_out_of_memory_error(capitals_model):
    tagger, texts = Model.find(capitals_model).load(), ["we met Ann there"] * 40
    expected, predict_batch = tagger.tag(texts), tagger._predict_batch

    def predict_with_memory_limit(pieces, mask):
        if len(pieces) > 3:
            raise torch.OutOfMemoryError
        return predict_batch(pieces, mask)

    tagger._predict_batch = predict_with_memory_limit
    assert tagger.tag(texts) == expected
