"""Find a stance model and load its scorer. The small network needs no torch."""

import json
from functools import lru_cache
from pathlib import Path

import numpy as np

from ner.errors import PlenaryError
from ner.languages import OFFICIAL_LANGUAGES
from ner.stance.encoding import Batch, load_sentence_encoder
from ner.stance.scoring import STANCE_LABELS, StanceScorer
from ner.tagger.loading import STANCE_KIND, Model
from ner.tagger.student import ONNX_GRAPH_FILE

# True selects the bundled model and False none. Otherwise, a directory or the name of a Hugging Face model.
type StanceChoice = bool | str | Path

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("bundled")
# At about this size, a layer's activations fit in the CPU cache.
_BATCH_PIECES = 1024


def find_stance_model(choice: StanceChoice) -> Model | None:
    """Return the model for `choice`. Raise PlenaryError if it is not a stance model."""
    if choice is False:
        return None
    model = Model.find(BUNDLED_MODEL_DIRECTORY if choice is True else choice, is_tagger=False)
    if not is_stance_model(model):
        raise PlenaryError(
            f"{choice} is not a stance model. Expected the output of `plenary train --method stance`, or a Hugging "
            f"Face token classifier with the labels {', '.join(STANCE_LABELS)}."
        )
    return model


def is_stance_model(model: Model) -> bool:
    if model.manifest:
        return model.manifest.kind == STANCE_KIND
    config = json.loads((model.directory / "config.json").read_bytes())
    is_token_classifier = any(name.endswith("ForTokenClassification") for name in config.get("architectures") or ())
    return is_token_classifier and tuple(sorted(map(str.lower, config.get("id2label", {}).values()))) == STANCE_LABELS


def get_stance_languages(model: Model) -> tuple[str, ...]:
    """Return the codes of the languages that `model` scores. A Hugging Face model does not declare any."""
    return model.manifest.languages if model.manifest else tuple(OFFICIAL_LANGUAGES)


@lru_cache(2)
def load_stance_scorer(model: Model, device: str) -> StanceScorer:
    """Load `model` once per process. The small network always runs on the CPU, and any other on `device`."""
    if not model.manifest:
        from ner.stance.torch_models import HuggingFaceModel

        return HuggingFaceModel(model.directory, device).build_scorer()
    from ner.tagger.runtime import create_onnx_session, get_thread_count

    # A graph that is passed as bytes cannot reference external files.
    session = create_onnx_session((model.directory / ONNX_GRAPH_FILE).read_bytes(), get_thread_count())

    def compute_logits(batch: Batch) -> np.ndarray:
        return np.asarray(session.run(None, {"pieces": batch.pieces, "positions": batch.positions})[0])

    return StanceScorer(load_sentence_encoder(model), compute_logits, _BATCH_PIECES)
