"""The registry of the methods of `plenary train`."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

from ner.errors import PlenaryError

if TYPE_CHECKING:
    from ner.tagger.serialization import SerializableTagger


class Method(NamedTuple):
    """A training function of a `Task` and its module's `Settings`. It is imported on demand, as it imports torch."""

    module_name: str
    function_name: str = "train_model"
    is_supervised: bool = False


METHODS = {
    "distill": Method(".distill"),
    "projection": Method(".projection"),
    "fine-tune": Method(".fine_tune", is_supervised=True),
    "mdistilling": Method(".asr_adaptation", "train_on_mapped_labels"),
    "restorer": Method(".restorer"),
    "autoner": Method(".baselines.autoner"),
    "crf": Method(".baselines.crf", is_supervised=True),
    "cross-iteration": Method(".baselines.cross_iteration"),
    "encoder-crf": Method(".baselines.encoder_crf", is_supervised=True),
    "masked-verify": Method(".baselines.masked_verify", is_supervised=True),
    "self-training-asr": Method(".asr_adaptation", "self_train_on_hypotheses"),
    "self-training-gold": Method(".asr_adaptation", "self_train_on_references"),
    "typhoon": Method(".baselines.typhoon", is_supervised=True),
}
# The methods of `ner.training.stance`, which train no tagger.
STANCE_METHODS = ("stance", "stance-distill")


def load_method(name: str) -> tuple[Callable[..., SerializableTagger], Any]:
    """Return the training function and the default settings of the method `name`."""
    if name not in METHODS:
        raise PlenaryError(f"There is no method {name!r}. Choose from {', '.join((*METHODS, *STANCE_METHODS))}.")
    module = import_module(METHODS[name].module_name, __name__)
    return getattr(module, METHODS[name].function_name), module.Settings()
