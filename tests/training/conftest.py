"""Fixtures for the training tests."""

import random
import string
from unittest import mock

import pytest
from training.helpers import HAN_CHARACTERS, PORT_NAMES, SHIP_NAMES, SUBJECT_WORDS, format_jsonl

from ner.tagger.serialization import SerializableTagger

SENTENCE_TEMPLATES = [
    "we sailed on {ship} to the port of {port} .",
    "the port of {port} is shut , so we sailed on {ship} .",
]


@pytest.fixture
def data_directory(write_file):
    """A directory with labelled sentences, a dictionary of half their names, and word vectors without any name."""
    rng, records = random.Random(1), []
    for _ in range(300):
        names = {"ship": rng.choice(SHIP_NAMES), "port": rng.choice(PORT_NAMES)}
        text = rng.choice(SENTENCE_TEMPLATES).format(**names)
        labels = [[text.index(name), text.index(name) + len(name), type_.upper()] for type_, name in names.items()]
        records.append({"text": text, "label": labels})
    entries = [*(f"{name},SHIP" for name in SHIP_NAMES[:20]), *(f"{name},PORT" for name in PORT_NAMES[:20])]
    words = sorted({word for template in SENTENCE_TEMPLATES for word in template.split()})
    write_file("names.csv", "\n".join(["name,type", *entries]))
    write_file("vectors.txt", "\n".join(f"{word} {' '.join(str(rng.gauss()) for _ in range(8))}" for word in words))
    write_file("dev.jsonl", format_jsonl(records[:30]))
    return write_file("train.jsonl", format_jsonl(records)).parent


@pytest.fixture(scope="session")
def encoder_directory(tmp_path_factory):
    """A BERT with random weights, whose output encodes only the identity of a word piece."""
    import torch
    import transformers

    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *HAN_CHARACTERS, *"我们去了看见很好。"]
    pieces += [prefix + character for character in f"{string.ascii_lowercase}." for prefix in ("", "##")]
    pieces += ["we", "passed", "the", "directive", *SUBJECT_WORDS]
    torch.manual_seed(0)
    sizes = {"hidden_size": 48, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 4}
    model = transformers.BertModel(transformers.BertConfig(vocab_size=len(pieces), **sizes))
    model.embeddings.position_embeddings.weight.data.zero_()
    directory = tmp_path_factory.mktemp("encoder")
    model.save_pretrained(directory)
    transformers.BertTokenizer(vocab={piece: index for index, piece in enumerate(pieces)}).save_pretrained(directory)
    return directory


@pytest.fixture
def train_in_memory(run_plenary, tmp_path):
    """A function that runs `plenary train` and returns the unsaved tagger, since an ONNX export takes seconds."""

    def run_training(*arguments):
        with mock.patch.object(SerializableTagger, "save", autospec=True) as mock_save:
            run_plenary("train", *arguments, "--out", tmp_path / "unsaved")
        return mock_save.call_args.args[0]

    return run_training
