"""Loading of pretrained word vectors."""

import pytest

from ner.errors import PlenaryError
from ner.training.embeddings import load_word_vectors


@pytest.mark.parametrize(("content", "line_number"), [("2 3\nthe 1 2 3\nof 1 2\n", 3), ("the\nof\n", 1)])
def test_the_error_for_an_incomplete_vector_has_the_line_number(write_file, content, line_number):
    with pytest.raises(PlenaryError, match=f"line {line_number}"):
        load_word_vectors(str(write_file("vectors.txt", content)), 2)
