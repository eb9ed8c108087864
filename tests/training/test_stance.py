"""The stance methods of `plenary train`, and the files that they read."""

import json
import string

import pytest

import ner
from ner.training.stance import labelled_files
from ner.training.stance.labelled_files import LabelledText, StanceLabel, read_stance_labels

COUNTRIES = ("France", "Peru", "Chad", "Japan")
# The verbs mean nothing, so only training can give them a stance.
STANCE_BY_VERB = {"blorp": 1, "zunk": -1, "fleem": 0}
EXPECTED_LABELS = ["positive", "negative", "neutral"]
SENTENCE = "We thank  France, not Frances."


def get_labels(model_directory):
    results = ner.load(stance=model_directory).tag([f"We {verb} Italy." for verb in STANCE_BY_VERB], "en")
    return [mention.stance_label for (mention,) in results]


@pytest.fixture
def coded_file(write_file):
    rows = [f"We {verb} {name}.,{name},{stance},en" for verb, stance in STANCE_BY_VERB.items() for name in COUNTRIES]
    return write_file("coded.csv", "\n".join(["sentence,name,stance,language", *rows]))


@pytest.fixture
def xlm_directory(tmp_path):
    """A tiny XLM-R with random weights."""
    import torch
    import transformers

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", "▁We", *(f"▁{verb}" for verb in STANCE_BY_VERB)]
    pieces += [*string.ascii_letters, ".", "<mask>"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 32}
    model = transformers.XLMRobertaForMaskedLM(transformers.XLMRobertaConfig(vocab_size=len(pieces), **sizes))
    model.save_pretrained(tmp_path / "encoder")
    transformers.XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces]).save_pretrained(tmp_path / "encoder")
    return tmp_path / "encoder"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", f'sentence,name,stance\n"{SENTENCE}",France,1\n"{SENTENCE}",France,\nMali.,Mali,NA'),
        ("b.csv", f"\ufeffText;Target;Stance\r\n{SENTENCE}; France ;Positive \r\n"),
        ("c.jsonl", json.dumps({"text": SENTENCE, "targets": [{"start": 10, "end": 16, "stance": 1}]})),
    ],
)
def test_labelled_file_formats_are_equivalent(write_file, name, content):
    assert read_stance_labels(write_file(name, content), []) == {LabelledText(SENTENCE, None): [StanceLabel(10, 16, 2)]}


def test_offsets_in_a_warehouse_take_precedence_over_the_name(write_file, monkeypatch):
    speech = LabelledText("Wir danken Frankreich.", "de")
    monkeypatch.setattr(labelled_files, "_read_speeches", lambda *_: {"a": speech})
    export = f"speech_id,start_char,end_char,sentence,target,stance\na,11,21,{speech.text},France,1"
    assert read_stance_labels(write_file("a.csv", export), []) == {speech: [StanceLabel(11, 21, 2)]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("sentence,name,stance\nWe thank France.,Peru,1", "row 2: the name 'Peru' does not occur"),
        ("sentence,name,stance\nWe thank France.,France,5", "row 2: stance is '5'"),
        ("speech_id,start_char,end_char,stance\na,0,4,1", "no warehouse in INPUT has the speech 'a'"),
        ("sentence,label\nWe thank France.,1", "has no stance labels"),
    ],
)
def test_invalid_labelled_file_is_explained(write_file, content, message):
    with pytest.raises(ner.PlenaryError, match=message):
        read_stance_labels(write_file("coded.csv", content), [])


@pytest.mark.training
def test_bundled_model_adapts_to_coded_sentences(run_plenary, coded_file, tmp_path):
    run_plenary("train", coded_file, "--method", "stance", "--set", "epochs=20", "--out", tmp_path / "model")
    assert get_labels(tmp_path / "model") == EXPECTED_LABELS


@pytest.mark.training
def test_encoder_is_fine_tuned_and_distilled(run_plenary, coded_file, xlm_directory, write_file, tmp_path):
    def train_model(method, input_path, **settings):
        options = [f"--set={name}={value}" for name, value in settings.items()]
        run_plenary("train", input_path, "--method", method, *options, "--out", tmp_path / method)
        return tmp_path / method

    teacher = train_model("stance", coded_file, base=xlm_directory, epochs=150, learning_rate=0.01)
    assert get_labels(teacher) == EXPECTED_LABELS
    texts = [json.dumps({"text": f"We {verb} Spain.", "language": "en"}) for verb in STANCE_BY_VERB]
    student = train_model(
        "stance-distill",
        write_file("texts.jsonl", "\n".join(texts)),
        teacher=teacher,
        labelled=coded_file,
        width=32,
        dilations=1,
        name_layer_count=1,
        perturbed_sentences=6,
        epochs=40,
    )
    assert get_labels(student) == EXPECTED_LABELS
