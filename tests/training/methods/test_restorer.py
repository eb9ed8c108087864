"""The training labels of the case and punctuation restorer."""

from ner.training.methods.restorer import extract_restoration_labels


def test_a_class_encodes_case_and_following_punctuation():
    expected = [("so", 2), ("is", 0), ("the", 0), ("eu's", 1), ("aid", 0), ("late", 6)]
    assert extract_restoration_labels("So, is the EU's aid late?") == expected
