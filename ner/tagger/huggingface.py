"""A tagger for Hugging Face token-classification models, for texts of any length."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import ctranslate2
import numpy as np
import torch
import transformers

from ner.errors import PlenaryError
from ner.tagger import scheme
from ner.tagger.base import Tagger
from ner.tagger.devices import select_dtype
from ner.tagger.scheme import BEGIN_COLUMNS, INSIDE_COLUMNS, OUTSIDE, Probabilities
from ner.tagger.transformer import WindowedEncoder, load_pretrained_model
from ner.text.tokens import Tokens


class HuggingFaceTagger(Tagger):
    """Runs the model in `directory` on `device`."""

    def __init__(self, directory: Path, *, device: str = "cpu") -> None:
        dtype = select_dtype(device) if device == "cpu" else torch.float16
        model = load_pretrained_model(transformers.AutoModelForTokenClassification, directory, device, dtype)
        self._encoder = WindowedEncoder(directory, model)
        self.types, self._tag_matrix = _build_tag_matrix([tag for _, tag in sorted(model.config.id2label.items())])
        self._compute_logits: Callable[[torch.Tensor, torch.Tensor], torch.Tensor]
        if dtype == torch.float32 and model.config.model_type == "bert":
            self._compute_logits = _Int8Bert(directory, model.classifier)
        else:
            self._compute_logits = lambda pieces, mask: model(input_ids=pieces, attention_mask=mask).logits

    def predict_probabilities(self, tokens: Tokens) -> Probabilities:
        probabilities = np.zeros((len(tokens), scheme.count_tags(self.types)), np.float32)
        probabilities[:, OUTSIDE] = 1
        # One piece can span several tokens, as in "U.S". Only the first of them can begin a name.
        is_continuation = self._encoder.fill_token_outputs(probabilities, tokens, self._predict_batch)
        probabilities[is_continuation, INSIDE_COLUMNS] += probabilities[is_continuation, BEGIN_COLUMNS]
        probabilities[is_continuation, BEGIN_COLUMNS] = 0
        return probabilities

    def _predict_batch(self, pieces: torch.Tensor, mask: torch.Tensor) -> Probabilities:
        return np.asarray(self._compute_logits(pieces, mask).float().softmax(-1).cpu().numpy() @ self._tag_matrix)


def _build_tag_matrix(tags: Sequence[str]) -> tuple[tuple[str, ...], Probabilities]:
    """Return the entity types, and the matrix that maps the IO, BIO, BIOES or BILOU `tags` to the scheme's columns."""
    if "O" not in tags:
        raise PlenaryError(f"The model is not an NER model: its id2label ({', '.join(tags[:5])}) has no label O.")
    types = scheme.extract_entity_types(tags)
    matrix = np.zeros((len(tags), scheme.count_tags(types)), np.float32)
    for row, tag in zip(matrix, tags, strict=True):
        prefix, type_ = scheme.parse_tag(tag)
        row[OUTSIDE if tag == "O" else scheme.get_tag_index(types, type_, is_begin=prefix in ("B", "S", "U"))] = 1
    return types, matrix


class _Int8Bert:
    """Twice as fast as float32 on a CPU. CTranslate2 quantizes per token, so outliers do not affect other tokens."""

    def __init__(self, directory: Path, classifier: torch.nn.Module) -> None:
        # An executor may have no cache directory, and the conversion takes only a few seconds.
        with tempfile.TemporaryDirectory() as output_directory:
            converter = ctranslate2.converters.TransformersConverter(str(directory), trust_remote_code=False)
            converter.convert(output_directory, quantization="int8", force=True)
            self._encoder = ctranslate2.Encoder(output_directory, intra_threads=torch.get_num_threads())
        self._classifier = classifier

    def __call__(self, pieces: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        rows = [row[:length] for row, length in zip(pieces.tolist(), mask.sum(1).tolist(), strict=True)]
        states = np.array(self._encoder.forward_batch(rows).last_hidden_state)
        logits: torch.Tensor = self._classifier(torch.from_numpy(states))
        return logits
