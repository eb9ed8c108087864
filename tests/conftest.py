"""Fixtures that all test packages share."""

import gc
import shutil
import string
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from mock_servers import MockParliamentApi, MockWikidata, start_http_server
from storage_emulators import AZURITE_PROGRAM, EMULATORS

import ner
from ner.cli.main import main
from ner.io import web
from ner.io.paths import parse_path
from ner.sources.fetch import client

SAMPLE_RATE = 16_000
SLOW_MARKERS = {"browser", "network"}
WAREHOUSE_TEST_DIRECTORIES = ("tests/analysis/", "tests/pipeline/", "tests/staging/", "tests/warehouse/")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure():
    """Collect garbage less often than by default, but more often than a batch command does."""
    gc.set_threshold(50_000, 20, 1000)


def pytest_collection_finish(session):
    """Exclude the imported modules from garbage collection. They are most of the objects, and never freed."""
    gc.freeze()
    # Hypothesis searches for the referrers of its random generator, and misses a frozen one.
    session.config.addinivalue_line("filterwarnings", "ignore:It looks like `register_random` was passed")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the tests of Spark and of warehouses, and run slow files first so that both processes stay busy."""
    for item in items:
        if "spark" in item.fixturenames:
            item.add_marker(pytest.mark.spark)
        if item.nodeid.startswith(WAREHOUSE_TEST_DIRECTORIES):
            item.add_marker(pytest.mark.warehouse)
    spark_files = {item.path for item in items if item.get_closest_marker("spark")}
    slow_files = {item.path for item in items if any(map(item.get_closest_marker, SLOW_MARKERS))}
    slow_files |= {item.path for item in items if item.nodeid.startswith("tests/training/")}
    items.sort(key=lambda item: (item.path not in spark_files, item.path not in slow_files))


@pytest.fixture(scope="session")
def sample():
    return Path(__file__).parents[1] / "sample"


@pytest.fixture(autouse=True)
def disable_live_services(monkeypatch):
    for service in ("API", "DAY_FILES", "DATAVERSE", "WIKIDATA"):
        monkeypatch.setenv(f"PLENARY_{service}_URL", "none")


@pytest.fixture
def parliament_api(start_server, monkeypatch):
    monkeypatch.setattr(client, "REQUEST_INTERVAL_SECONDS", 0)
    service = MockParliamentApi()
    service.set_base_url(start_server(service))
    monkeypatch.setenv("PLENARY_API_URL", service.api_url)
    monkeypatch.setenv("PLENARY_DAY_FILES_URL", service.report_url_template)
    return service


@pytest.fixture
def wikidata_service(start_server, monkeypatch):
    service = MockWikidata()
    monkeypatch.setenv("PLENARY_WIKIDATA_URL", f"{start_server(service)}/sparql")
    return service


@pytest.fixture
def start_server(monkeypatch):
    """A function that starts an HTTP server with a request handler for this test, and returns its URL."""
    monkeypatch.setattr(web, "RETRY_DELAYS_SECONDS", (0.01,) * 3)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as servers:
        yield lambda handler: servers.enter_context(start_http_server(handler))


@pytest.fixture(scope="module")
def bucket(request):
    """The root path of an empty bucket on an emulator: of S3, or of the store in the indirect parameter."""
    store_name = getattr(request, "param", "s3")
    if store_name == "azure" and not shutil.which(AZURITE_PROGRAM):
        pytest.skip("Azurite is missing. Install it with: npm install --global azurite")
    with EMULATORS[store_name]() as (url, variables), pytest.MonkeyPatch.context() as patch:
        for name, value in (variables | {"no_proxy": "127.0.0.1"}).items():
            patch.setenv(name, value)
        root = parse_path(url)
        yield root
        # A cached client would make the next module use this server's port.
        type(root.fs).clear_instance_cache()


@pytest.fixture(scope="session")
def annotator():
    return ner.load()


@pytest.fixture
def write_file(tmp_path):
    def write_file(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def run_plenary(capsys):
    """A function that runs the CLI and returns stdout, or stderr with `fails`. `rejects` expects exit status 3."""

    def run_command(*arguments, fails=False, rejects=False):
        capsys.readouterr()
        exit_status = main(list(map(str, arguments)))
        stdout, stderr = capsys.readouterr()
        assert exit_status == (3 if rejects else int(fails)), stderr
        return stderr if fails else stdout

    return run_command


@pytest.fixture(scope="session")
def capitals_model(tmp_path_factory):
    """The directory of a BERT model with 32 positions, whose fixed weights tag capitalised words as ORG."""
    import torch
    import transformers

    subwords = [prefix + character for character in string.ascii_letters + string.digits for prefix in ("", "##")]
    subwords = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *subwords, *string.punctuation]
    sizes = {"hidden_size": 4, "num_attention_heads": 1, "intermediate_size": 4, "num_hidden_layers": 1}
    config = transformers.BertConfig(
        vocab_size=len(subwords), max_position_embeddings=32, id2label={0: "O", 1: "I-ORG"}, **sizes
    )
    model = transformers.BertForTokenClassification(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter.fill_("LayerNorm.weight" in name)
        for index, subword in enumerate(subwords):
            is_capital = subword in string.ascii_uppercase
            model.bert.embeddings.word_embeddings.weight[index] = torch.tensor(
                [1 - is_capital, is_capital, index / 999, 0]
            )
        model.classifier.weight[:, :2] = 5 * torch.eye(2)
    directory = tmp_path_factory.mktemp("capitals")
    model.save_pretrained(directory)
    vocabulary = {subword: index for index, subword in enumerate(subwords)}
    transformers.BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(directory)
    return directory


@pytest.fixture(scope="session")
def audio_clips():
    from ner.asr.audio_decoding import stream_samples

    return {
        path.stem: np.concatenate(list(stream_samples(path)))
        for path in Path(__file__).with_name("clips").glob("*.opus")
    }


@pytest.fixture
def write_recording(tmp_path, audio_clips):
    """A function that writes a recording from parts: a key of `audio_clips`, seconds of silence, or samples."""
    import av

    def get_samples(part):
        if isinstance(part, str):
            return audio_clips[part]
        return np.zeros(part * SAMPLE_RATE) if isinstance(part, int) else part

    def write_recording(name, *parts, codec="pcm_s16le", rate=SAMPLE_RATE, layout="mono"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file, av.open(file, "w") as container:
            stream = container.add_stream(codec, rate=rate, layout=layout)
            container.start_encoding()
            for samples in map(get_samples, parts):
                for start in range(0, len(samples), SAMPLE_RATE):
                    block = samples[None, start : start + SAMPLE_RATE].astype("f")
                    frame = av.AudioFrame.from_ndarray(block, "flt", "mono")
                    frame.sample_rate = SAMPLE_RATE
                    container.mux(stream.encode(frame))
            # LAME fails to flush, which loses only the last fraction of a second.
            if codec != "libmp3lame":
                container.mux(stream.encode(None))
        return path

    return write_recording
