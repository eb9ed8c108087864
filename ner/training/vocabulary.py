"""Derivation of the student's small word-piece vocabulary and embeddings from those of a multilingual encoder."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordPiece
from tokenizers.normalizers import BertNormalizer
from tokenizers.pre_tokenizers import BertPreTokenizer
from torch import Tensor, nn
from torch.nn import functional

from ner.tagger.convolutions import Cascade, pool_piece_embeddings
from ner.tagger.word_pieces import WordPieces
from ner.text.tokens import split_words

CONTINUATION_PREFIX = "##"
# Piece 0 represents both padding at a text boundary and a masked word.
_SPECIAL_PIECES = ("[PAD]", "[UNK]")
# Less frequent characters are assumed to come from quotations in a different script.
_MIN_CHARACTER_FREQUENCY = 1e-7
_PROJECTION_HIDDEN_SIZE = 384
_PROJECTION_BATCH_SIZE = 20_000
# Scales the few case and probability features to a magnitude comparable with hundreds of embedding dimensions.
_FEATURE_SCALE = 4.0


def prune_vocabulary(vocabulary: dict[str, int], sentences: Iterable[str]) -> dict[str, list[str]]:
    """Map the lowercased pieces of `vocabulary` that occur in `sentences` or can be names to their case variants."""
    word_counts = Counter(word.lower() for sentence in sentences for word in split_words(sentence))
    character_counts: Counter[str] = Counter()
    for word, count in word_counts.items():
        for character in word:
            character_counts[character] += count
    min_count = _MIN_CHARACTER_FREQUENCY * character_counts.total()
    alphabet = {character for character, count in character_counts.items() if count > min_count} | {"#"}
    variants_by_piece: dict[str, list[str]] = defaultdict(list)
    for piece in sorted(vocabulary, key=vocabulary.__getitem__):
        if alphabet.issuperset(piece.lower()):
            variants_by_piece[piece.lower()].append(piece)
    encodings = build_word_pieces(variants_by_piece).tokenizer.encode_batch(list(word_counts), add_special_tokens=False)
    used_pieces = {piece for encoding in encodings for piece in encoding.tokens}
    return {
        piece: variants
        for piece, variants in variants_by_piece.items()
        if piece in used_pieces or len(piece.removeprefix(CONTINUATION_PREFIX)) <= 2 or find_capitalised_form(variants)
    }


def find_capitalised_form(variants: list[str]) -> str:
    return next((variant for variant in variants if variant[0].isupper()), "")


def build_word_pieces(pieces: Iterable[str]) -> WordPieces:
    tokenizer = Tokenizer(WordPiece({piece: index for index, piece in enumerate([*_SPECIAL_PIECES, *pieces])}))
    tokenizer.normalizer = BertNormalizer(lowercase=False, strip_accents=False)
    tokenizer.pre_tokenizer = BertPreTokenizer()
    return WordPieces(tokenizer)


def build_piece_features(
    pieces: dict[str, list[str]], vocabulary: dict[str, int], embeddings: Tensor, teacher_probabilities: np.ndarray
) -> Tensor:
    """Return a row per piece: the mean of its variants' `embeddings`, case flags, and its `teacher_probabilities`."""
    variant_ids = torch.tensor([vocabulary[variant] for variants in pieces.values() for variant in variants])
    offsets = torch.tensor([0, *map(len, pieces.values())]).cumsum(0)[:-1]
    vectors = functional.embedding_bag(variant_ids, embeddings.float().cpu(), offsets)
    vectors = functional.layer_norm(vectors - vectors.mean(0), vectors.shape[1:])
    flags = [
        [piece in forms, bool(find_capitalised_form(forms)), forms[0] == piece, piece.startswith(CONTINUATION_PREFIX)]
        for piece, forms in pieces.items()
    ]
    scalars = torch.cat([torch.tensor(flags), 2 * torch.from_numpy(teacher_probabilities)], dim=1)
    table = torch.cat([vectors, _FEATURE_SCALE * scalars], dim=1)
    return functional.pad(table.bfloat16(), (0, 0, len(_SPECIAL_PIECES), 0))


class FeatureProjectionCascade(Cascade):
    """A cascade that computes piece embeddings from `features`, so that they generalise to unseen pieces."""

    def __init__(self, features: Tensor, *, embedding_size: int, **network_sizes: int) -> None:
        super().__init__(torch.zeros(1, embedding_size), **network_sizes)
        self._network_sizes = network_sizes
        self.features = nn.Buffer(features, persistent=False)
        self.reduce = nn.Sequential(
            nn.Linear(features.shape[1], _PROJECTION_HIDDEN_SIZE),
            nn.GELU(),
            nn.Linear(_PROJECTION_HIDDEN_SIZE, embedding_size),
            nn.LayerNorm(embedding_size, elementwise_affine=False),
        )

    def embed_words(self, pieces: Tensor) -> Tensor:
        piece_ids, inverse = pieces.unique(return_inverse=True)
        return pool_piece_embeddings(self.reduce(self.apply_dropout(self.features[piece_ids]).float()), inverse)

    @torch.no_grad()
    def to_cascade(self) -> Cascade:
        """Return an equivalent plain `Cascade` with a precomputed embedding table."""
        table = torch.cat([self.reduce(rows.float()) for rows in self.features.split(_PROJECTION_BATCH_SIZE)])
        network = Cascade(table, **self._network_sizes)
        network.load_state_dict(self.state_dict() | {"table": table}, strict=False)
        return network.to(table.device)
