"""Loading of the pretrained word embeddings that initialise a new network."""

from itertools import islice
from pathlib import Path

import numpy as np
import safetensors
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from ner.errors import PlenaryError
from ner.io.files import open_text
from ner.tagger.loading import resolve_model_directory
from ner.tagger.word_pieces import WordPieces

DEFAULT_EMBEDDINGS = "sentence-transformers/all-MiniLM-L6-v2"
# Vector files are sorted by word frequency and can have millions of rows.
_MAX_VOCABULARY_SIZE = 400_000
_UNKNOWN_TOKEN = "[unknown word]"


def load_word_vectors(source: str, max_dimensions: int) -> tuple[WordPieces, torch.Tensor]:
    """Load `source`, a GloVe file or a Hugging Face model, and reduce it to `max_dimensions` principal components."""
    tokenizer, table = _read_glove_file(Path(source)) if Path(source).is_file() else _read_model_embeddings(source)
    table = torch.nn.functional.normalize(table - table.mean(0))
    _, components = torch.linalg.eigh(table.T @ table)
    reduced_table = table @ components[:, -max_dimensions:]
    return WordPieces(tokenizer), reduced_table / reduced_table.std()


def _read_model_embeddings(model_name: str) -> tuple[Tokenizer, torch.Tensor]:
    import transformers

    directory = resolve_model_directory(model_name)
    for path in sorted(directory.glob("*.safetensors")):
        with safetensors.safe_open(path, "pt") as weights:
            for key in weights.keys():  # noqa: SIM118
                if key.endswith(("word_embeddings.weight", "embed_tokens.weight", "tok_embeddings.weight")):
                    tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
                    return tokenizer.backend_tokenizer, weights.get_tensor(key).float()
    raise PlenaryError(f"The model {model_name} has no word embeddings in a .safetensors file.")


def _read_glove_file(path: Path) -> tuple[Tokenizer, torch.Tensor]:
    vectors: dict[str, np.ndarray] = {}
    dimension = 0
    with open_text(path) as file:
        for line_number, line in enumerate(islice(file, _MAX_VOCABULARY_SIZE), 1):
            fields = line.rstrip().replace("\t", " ").split(" ")
            # word2vec and fastText files have a header with the word count and the vector size.
            if line.isspace() or (not vectors and len(fields) == 2):
                continue
            dimension = dimension or max(len(fields) - 1, 1)
            try:
                vector = np.array(fields[1:][-dimension:], np.float32).reshape(dimension)
            except ValueError as error:
                raise PlenaryError(f"{path}, line {line_number}: expected a word and {dimension} number(s).") from error
            vectors.setdefault(" ".join(fields[:-dimension]).lower(), vector)
    if len(vectors) < 2:
        raise PlenaryError(f"{path} contains fewer than 2 word vectors.")
    vectors = {_UNKNOWN_TOKEN: np.zeros(dimension, np.float32)} | vectors
    tokenizer = Tokenizer(WordLevel({word: index for index, word in enumerate(vectors)}, _UNKNOWN_TOKEN))
    return tokenizer, torch.from_numpy(np.stack(list(vectors.values())))
