"""Regression thresholds for the F1 of the bundled networks alone, on the model-labelled accuracy_sentences.txt."""

import re
from pathlib import Path

import pytest

LABEL_PATTERN = re.compile(r"\[([^|]+)\|([A-Z]+)\]")
ENGLISH_CODE, OTHER_LANGUAGE_CODES = "en", "de fr es it pl nl sv cs ro hu fi el bg"


def read_sentences(languages):
    """Return the texts in `languages`, and their labels as (text index, start, end, type)."""
    texts, labels = [], set()
    for line in Path(__file__).with_name("accuracy_sentences.txt").read_text(encoding="utf-8").splitlines():
        language, markup = line.split(" ", 1)
        if language in languages.split():
            for match in LABEL_PATTERN.finditer(markup):
                start = len(LABEL_PATTERN.sub(r"\1", markup[: match.start()]))
                labels.add((len(texts), start, start + len(match[1]), match[2]))
            texts.append(LABEL_PATTERN.sub(r"\1", markup))
    return texts, labels


# Every threshold is about 0.02 below the measured F1, because int8 arithmetic differs slightly between CPUs.
@pytest.mark.parametrize(
    ("model_language", "languages", "is_lowercase", "min_f1"),
    [
        ("en", ENGLISH_CODE, False, 0.93),  # Measured: 0.950
        ("en", ENGLISH_CODE, True, 0.91),  # Measured: 0.933
        ("de", ENGLISH_CODE, False, 0.95),  # Measured: 0.972
        ("de", OTHER_LANGUAGE_CODES, False, 0.89),  # Measured: 0.916
        ("de", OTHER_LANGUAGE_CODES, True, 0.87),  # Measured: 0.890
    ],
)
def test_exact_span_f1_is_above_the_threshold(get_bundled_tagger, model_language, languages, is_lowercase, min_f1):
    texts, expected = read_sentences(languages)
    assert len(texts) == 60
    results = get_bundled_tagger(model_language).tag(map(str.lower, texts) if is_lowercase else texts)
    predicted = {(index, span.start, span.end, span.type) for index, spans in enumerate(results) for span in spans}
    f1 = 2 * len(predicted & expected) / (len(predicted) + len(expected))
    errors = [(texts[index][start:end], type_) for index, start, end, type_ in sorted(predicted ^ expected)]
    assert f1 >= min_f1, f"F1 is {f1:.3f}; false positives and false negatives: {errors}"
