import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import safetensors.torch
from hypothesis import given
from hypothesis import strategies as st

import ner
from ner.languages import OFFICIAL_LANGUAGES
from ner.tagger import student
from ner.tagger.loading import BUNDLED_MODEL_DIRECTORY, Model
from ner.tagger.quantization import read_embedding_table
from ner.tagger.serialization import hash_files
from ner.tagger.student_network import WEIGHTS_FILE, TorchStudent
from ner.text.tokens import tokenize_texts

SPEECH_TEXT = "Mr Okonkwo flew from Lagos to meet the Norwegian Refugee Council about the Kyoto Protocol."
EXPECTED_NAMES = [
    ("Okonkwo", "PER"),
    ("Lagos", "LOC"),
    ("Norwegian Refugee Council", "ORG"),
    ("Kyoto Protocol", "MISC"),
]


def find_names(annotator, text):
    return [(mention.text, mention.type) for mention in annotator.tag([text])[0]]


def test_names_outside_the_dictionaries_are_tagged(annotator):
    assert find_names(annotator, SPEECH_TEXT) == EXPECTED_NAMES


@pytest.mark.parametrize("change_case", [str.lower, str.upper])
def test_caseless_text_is_tagged(annotator, change_case):
    assert find_names(annotator, change_case("i met merkel in berlin")) == [
        (change_case("merkel"), "PER"),
        (change_case("berlin"), "LOC"),
    ]


@pytest.mark.parametrize("prefix", ["😀", "a…", "İzmir and", "Straße in", "S\u030cefc\u030covic\u030c in", "\ud83d"])
def test_offsets_count_code_points_of_the_input_text(annotator, prefix):
    mention = annotator.tag([f"{prefix} Paris"])[0][-1]
    assert (mention.start, mention.text) == (len(prefix) + 1, "Paris")


@pytest.mark.parametrize("prefix", ["word " * 600, "x" * 5000 + " "])
def test_long_text_is_not_truncated(annotator, prefix):
    assert find_names(annotator, f"{prefix}. {SPEECH_TEXT}")[-4:] == EXPECTED_NAMES


def test_names_are_tagged_across_chunk_boundaries(annotator):
    for token_count in range(student._CPU_CHUNK_TOKENS - 20, student._CPU_CHUNK_TOKENS + 1):
        assert find_names(annotator, ". " * token_count + SPEECH_TEXT) == EXPECTED_NAMES


@given(st.lists(st.text(max_size=20) | st.sampled_from([SPEECH_TEXT, "Mr", "Bank of", "Lagos"]), max_size=6))
def test_mentions_are_independent_of_the_batch(annotator, texts):
    results = annotator.tag(texts)
    assert results == [annotator.tag([text])[0] for text in texts]
    for text, mentions in zip(texts, results, strict=True):
        assert all(text[mention.start : mention.end] == mention.text for mention in mentions)


@given(st.lists(st.integers(0, 12), min_size=1, max_size=5))
def test_neighbours_outside_the_text_are_the_boundary_row(text_lengths):
    text_ids, dilations = np.repeat(np.arange(len(text_lengths)), text_lengths), (1, 9, 3)
    zeros, text_id_by_row = np.zeros_like(text_ids), dict(enumerate(text_ids, 1))
    stream = student.TokenStream.from_token_arrays(np.zeros((1, 6), int), zeros, zeros, text_ids, dilations)
    for layer, dilation in zip(stream.neighbours.tolist(), dilations, strict=True):
        expected = [
            [other * (text_id_by_row.get(other) == text_id) for other in (row - dilation, row, row + dilation)]
            for row, text_id in text_id_by_row.items()
        ]
        assert layer == [[0, 0, 0], *expected]


@pytest.mark.parametrize("language", ["en", "de"])
def test_quantized_graph_matches_the_torch_network(get_bundled_tagger, language):
    model, tokens = Model.get_bundled(language), tokenize_texts([SPEECH_TEXT, SPEECH_TEXT.lower()])
    expected = TorchStudent.load(model.directory, model.manifest, "cpu").predict_probabilities(tokens)
    assert np.abs(expected - get_bundled_tagger(language).predict_probabilities(tokens)).max() < 0.1


def test_tagging_imports_no_torch_spark_or_pandas_and_needs_no_cache(tmp_path):
    slow_imports = {"torch", "pyspark", "pandas"}
    program = f"import ner, sys; assert ner.load().tag(['In Paris.'])[0]; print({slow_imports} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], env={"HOME": str(tmp_path)}).strip() == b"set()"


def test_bundled_models_are_under_60_mb_and_contain_no_pickle():
    manifest_paths = BUNDLED_MODEL_DIRECTORY.parent.glob("*/model.json")
    paths = [path for manifest_path in manifest_paths for path in manifest_path.parent.iterdir()]
    assert sum(path.stat().st_size for path in paths) < 60_000_000
    assert {path.suffix for path in paths} == {".json", ".md", ".onnx", ".parquet", ".safetensors"}


def test_mixed_case_names_are_tagged(annotator):
    text = "We will not let TikTok, AstraZeneca, PiS or YouTube decide."
    assert [name for name, _ in find_names(annotator, text)] == ["TikTok", "AstraZeneca", "PiS", "YouTube"]


def merge_graphs(directory):
    """Replace the graphs in `directory` with one that takes a shape per token, as in the model formats 1 and 2."""
    words, model = (onnx.load(directory / name) for name in (student.WORD_GRAPH_FILE, student.ONNX_GRAPH_FILE))
    graph = onnx.parser.parse_graph(
        """network (int64[W, 6] pieces, int64[R] word_ids, int64[R] shapes, int64[L, R, 3] neighbours) => () {
            token_pieces = Gather(pieces, word_ids)
            one = Constant<value_int = 1>()
            own_rows = Gather<axis = 2>(neighbours, one)
            token_ids = Gather(own_rows, one)
        }"""
    )
    for node in (*words.graph.node, *model.graph.node):
        node.input[:] = [{"pieces": "token_pieces", "word_ids": "token_ids"}.get(name, name) for name in node.input]
        graph.node.append(node)
    initializers = (*words.graph.initializer, *model.graph.initializer)
    graph.initializer.extend({initializer.name: initializer for initializer in initializers}.values())
    graph.output.extend(model.graph.output)
    model.graph.CopyFrom(graph)
    onnx.save(model, directory / student.ONNX_GRAPH_FILE)
    (directory / student.WORD_GRAPH_FILE).unlink()


def test_model_format_1_loads(tmp_path):
    directory = shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model")
    merge_graphs(directory)
    tokens = tokenize_texts([SPEECH_TEXT])
    weights = safetensors.torch.load((directory / WEIGHTS_FILE).read_bytes())
    weights["table"] = read_embedding_table(directory / "network.onnx")
    safetensors.torch.save_file(weights, directory / WEIGHTS_FILE)
    manifest = json.loads((directory / "model.json").read_text())
    manifest |= {"format_version": 1, "language": "en"}
    del manifest["languages"]
    manifest["files"].remove(student.WORD_GRAPH_FILE)
    manifest["hash"] = hash_files([directory / name for name in manifest["files"]])
    (directory / "model.json").write_text(json.dumps(manifest))
    model = Model.find(directory)
    assert model.languages == ("en",)
    expected_offsets = [(SPEECH_TEXT.index(name), SPEECH_TEXT.index(name) + len(name)) for name, _ in EXPECTED_NAMES]
    for tagger in (model.load(), TorchStudent.load(directory, model.manifest, "cpu")):
        assert [span[:2] for span in tagger.find_spans(tokens)[0]] == expected_offsets


def test_every_official_language_has_a_model():
    assert all(map(Model.get_bundled, OFFICIAL_LANGUAGES))
    assert Model.get_bundled("tr") is None


@pytest.mark.parametrize("change_case", [str, str.lower])
@pytest.mark.parametrize(
    ("language", "text", "person", "location"),
    [
        ("de", "Gestern ist Herr Nakamura mit dem Zug nach Marseille gefahren.", "Nakamura", "Marseille"),
        ("pl", "Wczoraj pan Kowalczyk pojechał pociągiem do Krakowa.", "Kowalczyk", "Krakowa"),
        ("el", "Χθες ο κύριος Παπαδόπουλος πήγε στη Θεσσαλονίκη.", "Παπαδόπουλος", "Θεσσαλονίκη"),
    ],
)
def test_multilingual_model_tags_names(get_bundled_tagger, language, text, person, location, change_case):
    text = change_case(text)
    [spans] = get_bundled_tagger(language).tag([text])
    assert [(text[span.start : span.end], span.type) for span in spans] == [
        (change_case(person), "PER"),
        (change_case(location), "LOC"),
    ]


def test_corrupt_model_and_newer_format_are_rejected(tmp_path):
    directory = shutil.copytree(BUNDLED_MODEL_DIRECTORY, tmp_path / "model")
    (directory / "network.onnx").write_bytes(b"")
    with pytest.raises(ner.PlenaryError, match="corrupt"):
        ner.load(directory)
    (directory / "model.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(ner.PlenaryError, match="upgrade"):
        ner.load(directory)


def test_single_string_argument_raises_type_error(annotator):
    with pytest.raises(TypeError, match="list"):
        annotator.tag("Paris")
