"""Correction of a teacher's spans."""

import pytest

from ner.dictionary.labelling import Labeller
from ner.languages import Language
from ner.records import Span
from ner.text.tokens import tokenize_texts
from ner.training.case_statistics import CaseStatistics
from ner.training.label_correction import LabelCorrector


@pytest.mark.parametrize(
    ("language", "text", "predicted_name", "type_", "expected_names"),
    [
        ("lt", "Tai sakė J. K. Jonaitis.", "Jonaitis", "PER", ["J. K. Jonaitis"]),
        ("de", "Danke, Herr van Buren.", "Buren", "PER", ["van Buren"]),
        ("de", "Der Bericht von Buren.", "Buren", "PER", ["Buren"]),
        ("es", "Habla el grupo hoy.", "grupo", "ORG", []),
        ("en", "See Article 44 there.", "Article 44", "MISC", []),
    ],
)
def test_a_predicted_span_is_extended_kept_or_dropped(language, text, predicted_name, type_, expected_names):
    corrector = LabelCorrector(Labeller.from_dictionaries(), CaseStatistics([text]), Language.from_code(language))
    start = text.index(predicted_name)
    span = Span(start, start + len(predicted_name), type_, 0.8)
    [mentions] = corrector.correct_spans(tokenize_texts([text]), [[span]], [type_])
    assert [mention.text for mention in mentions] == expected_names
