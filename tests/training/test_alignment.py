"""Projection of spans by word alignment."""

import numpy as np
import pytest

from ner.records import Span
from ner.text.tokens import split_words
from ner.training.alignment import EmbeddedSentence, project_spans


def project_name(annotated_english, translation, alignment, language="fr"):
    """Project the "[name/TYPE]" in `annotated_english`. `alignment` maps words of `translation` to English words."""
    prefix, annotation, suffix = annotated_english.replace("]", "[").split("[")
    name, type_ = annotation.split("/")
    english = prefix + name + suffix
    source_words = split_words(english)
    vectors = np.eye(len(source_words) + 1)
    indices = [source_words.index(alignment[word]) if word in alignment else -1 for word in split_words(translation)]
    source, target = EmbeddedSentence(english, vectors[:-1]), EmbeddedSentence(translation, vectors[indices])
    spans = project_spans([Span(len(prefix), len(prefix + name), type_)], source, target, language)
    return None if spans is None else [(translation[span.start : span.end], span.type) for span in spans]


@pytest.mark.parametrize(
    ("english", "translation", "alignment", "language", "expected"),
    [
        ("a [Red Cross/ORG]", "la Croix rouge", {"Croix": "Cross", "rouge": "Red"}, "fr", ("Croix rouge", "ORG")),
        ("in the [UK/LOC]", "au Royaume-Uni", {"Royaume": "UK", "Uni": "UK"}, "fr", ("Royaume-Uni", "LOC")),
        ("[Bolivia/LOC] agrees", "La Bolivie accepte", {"Bolivie": "Bolivia"}, "fr", ("Bolivie", "LOC")),
        ("[US/LOC] troops", "troupes américaines", {"américaines": "US"}, "fr", ("américaines", "MISC")),
        ("[EU/ORG] funds", "uniós alapok", {"uniós": "EU"}, "hu", ("uniós", "MISC")),
        ("[Finnish/MISC] law", "Suomen laki", {"Suomen": "Finnish"}, "fi", ("Suomen", "LOC")),
        ("of the [EU/ORG]", "EU:n", {"EU": "EU"}, "fi", ("EU:n", "ORG")),
    ],
)
def test_a_projected_span_has_the_expected_boundaries_and_type(english, translation, alignment, language, expected):
    assert project_name(english, translation, alignment, language) == [expected]


def test_projection_fails_for_an_unaligned_or_discontinuous_name():
    assert project_name("then [Merkel/PER] left", "puis elle partit", {"puis": "then", "elle": "then"}) is None
    alignment = {"Union": "Union", "reste": "stays", "européenne": "European"}
    assert project_name("[European Union/ORG] stays", "Union reste européenne", alignment) is None
