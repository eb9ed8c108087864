from functools import cache

import pytest

from ner.tagger.loading import Model


@pytest.fixture(scope="session")
def get_bundled_tagger():
    """A function that returns the tagger for a language code. It loads every bundled model only once."""
    load_tagger = cache(Model.load)
    return lambda language: load_tagger(Model.get_bundled(language))
