"""Masking, and the conversion of masked sentences to batches."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ner.stance.encoding import MAX_WINDOW_PIECES, load_sentence_encoder
from ner.stance.loading import find_stance_model
from ner.stance.masking import PLACEHOLDER, mask_sentences


@pytest.fixture(scope="module")
def encoder():
    return load_sentence_encoder(find_stance_model(True))


def test_each_sentence_has_one_placeholder_per_name():
    text = f"Chad's {PLACEHOLDER} ally Mali. No name. Peru!"
    sentences = mask_sentences(text, [(0, 4), (14, 18), (29, 33)], [(0, 19), (0, 19), (29, 34)])
    expected = [[PLACEHOLDER, "'s", "ally", PLACEHOLDER, "."], [PLACEHOLDER, "!"]]
    assert [sentence.split() for sentence in sentences] == expected


WORDS = st.sampled_from([PLACEHOLDER, "war", "<mask>", "</s>", "\ud800", "\u200b", "x9" * 200, "solidarność " * 40])


@given(st.lists(st.lists(WORDS, max_size=30).map(" ".join), max_size=6), st.integers(1, 500))
def test_batches_score_every_name_once_at_its_mask(encoder, sentences, batch_pieces):
    batches = list(encoder.encode_sentences(sentences).iter_batches(batch_pieces))
    name_indices = sorted(index for batch in batches for index in batch.name_indices)
    assert name_indices == list(range("".join(sentences).count(PLACEHOLDER)))
    for batch in batches:
        assert batch.pieces.shape[1] <= MAX_WINDOW_PIECES
        assert np.all(batch.pieces.ravel()[batch.positions] == encoder.mask_id)
