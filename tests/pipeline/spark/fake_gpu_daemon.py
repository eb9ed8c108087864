"""Plenary's daemon, with loaders that accept fake GPUs. They log each model's load and release to GPU_LOG."""

import os
import runpy
import sys
import weakref
from types import SimpleNamespace

from ner.asr.models import SpeechModel
from ner.asr.recognition import Recogniser
from ner.records import TranscriptSegment, Word
from ner.stance.loading import find_stance_model, load_stance_scorer
from ner.tagger.loading import Model


class FixedRecogniser(Recogniser):
    def transcribe_segments(self, segments, *_):
        texts = ["We", "must", "all", "talk", "to", "Russia."]
        return [
            TranscriptSegment(start, start + 1, "en", tuple(Word(text, start, start + 1) for text in texts))
            for start in (segment.start for segment in segments)
        ]


def track_model(model, kind, device):
    def append_event(event):
        with open(os.environ["GPU_LOG"], "a") as file:  # noqa: PTH123
            print(event, kind, device, file=file)

    append_event("load")
    # As with torch's modules, only the garbage collector can free this object.
    vars(model)["cycle"] = model
    weakref.finalize(model, append_event, "release").atexit = False
    return model


def load_tagger(model, device, load=Model.load):
    return load(model) if device == "cpu" else track_model(load(model), "tagger", device)


def load_recogniser(model, device, _):
    assert model.model_type == "wav2vec2"
    return track_model(FixedRecogniser(), "recogniser", device)


def load_large_stance_model(directory, device):
    assert (directory / "model.safetensors").exists() and directory.suffix == ".zip"
    scorer = load_stance_scorer.__wrapped__(find_stance_model(True), "cpu")
    return SimpleNamespace(build_scorer=lambda: track_model(scorer, "stance", device))


Model.load, SpeechModel.load = load_tagger, load_recogniser
sys.modules["ner.stance.torch_models"] = SimpleNamespace(HuggingFaceModel=load_large_stance_model)
runpy.run_module("ner.pipeline.spark.daemon", run_name="__main__")
