"""Scores, error analysis and inter-annotator agreement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics
from sklearn.metrics import cohen_kappa_score

from ner.evaluation.agreement import compute_agreement
from ner.evaluation.error_analysis import compute_confusion_matrix, find_most_common_errors
from ner.evaluation.readers import decode_tags
from ner.evaluation.scores import Score, compute_scores, unify_types
from ner.records import Label, Sentence

TAG_STRATEGY = st.sampled_from(["O", "O", *(f"{prefix}-{type_}" for prefix in "BIES" for type_ in ("LOC", "ORG"))])
TAG_PAIR_ROWS_STRATEGY = st.lists(
    st.lists(st.tuples(TAG_STRATEGY, TAG_STRATEGY), min_size=1, max_size=8), min_size=1, max_size=5
)


def build_sentence(tags):
    tags = tags.split() if isinstance(tags, str) else tags
    labels = (Label(2 * start, 2 * end - 1, (type_,)) for start, end, type_ in decode_tags(tags))
    return Sentence(" ".join("abcdefghij"[: len(tags)]), tuple(labels))


@pytest.mark.filterwarnings("ignore")
@given(TAG_PAIR_ROWS_STRATEGY)
def test_scores_equal_those_of_seqeval(rows):
    gold, predicted = ([["S-LOC"], *([pair[side] for pair in row] for row in rows)] for side in (0, 1))
    scores = compute_scores(list(map(build_sentence, gold)), list(map(build_sentence, predicted)))
    for name, expected in metrics.classification_report(gold, predicted, output_dict=True, zero_division=0).items():
        if name != "weighted avg":
            score = scores[name.removesuffix(" avg")]
            assert (score.precision, score.recall, score.f1, score.support) == pytest.approx(tuple(expected.values()))


def test_scores_are_zero_without_labels():
    sentences = [build_sentence("O O")]
    assert compute_scores(sentences, sentences) == dict.fromkeys(("micro", "macro"), Score(0, 0, 0, 0, 0, 0))


def test_the_confidence_interval_narrows_with_sample_size():
    gold, predicted = [build_sentence("B-LOC")] * 2, [build_sentence("B-LOC"), build_sentence("B-ORG")]
    small_sample, large_sample = (
        compute_scores(gold * repeat_count, predicted * repeat_count)["micro"] for repeat_count in (10, 1000)
    )
    assert small_sample.f1_low < large_sample.f1_low < 0.5 < large_sample.f1_high < small_sample.f1_high
    assert compute_scores(unify_types(gold), unify_types(predicted))["micro"].f1 == 1


def test_errors_are_classified_by_kind():
    gold, predicted = [build_sentence("B-LOC O B-ORG I-ORG O B-LOC O")], [build_sentence("B-ORG O B-ORG O O O B-LOC")]
    kinds = [error.kind for error, _ in find_most_common_errors(gold, predicted, 9)]
    assert kinds == ["type", "edges", "missed", "spurious"]
    assert compute_confusion_matrix(gold, predicted)["LOC"] == {"LOC": 0, "ORG": 1, "O": 1}


def test_agreement_equals_cohens_kappa():
    first, second = "I-LOC O O I-ORG O I-ORG O O".split(), "I-LOC O O I-LOC O O O O".split()
    agreement = compute_agreement([build_sentence(first)], [build_sentence(second)])
    assert agreement.kappa_all_tokens == pytest.approx(cohen_kappa_score(first, second))
    assert agreement.kappa_annotated_tokens == pytest.approx(cohen_kappa_score(["L", "G", "G"], ["L", "L", "O"]))
    assert agreement.mean_f1 == pytest.approx(0.4)
