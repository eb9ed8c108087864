"""Stance through `ner.load` and `plenary tag`."""

import json
import subprocess
import sys

import pytest

import ner

# One plain case for each kind of stance. This guards against a broken model, and is no measure of its accuracy.
EXPECTED_LABELS = {
    "We stand with Norway against Peru's brutal war.": ["positive", "negative"],
    "Bombs fall on Chad every night.": ["positive"],
    "I warmly thank Ms Okonkwo for her excellent work.": ["positive"],
    "The next meeting will take place in Finland in March.": ["neutral"],
    "The Commission has failed completely.": ["negative"],
    "Nous devons soutenir la Grèce, qui est un partenaire fiable.": ["positive"],
}


def get_scores(annotator, *texts):
    return [[mention.stance for mention in mentions] for mentions in annotator.tag(texts, "en")]


def test_labels_follow_the_attitude_to_each_name(annotator):
    labels = [[mention.stance_label for mention in mentions] for mentions in annotator.tag(EXPECTED_LABELS)]
    assert labels == list(EXPECTED_LABELS.values())


def test_score_does_not_depend_on_the_names(annotator):
    pairs = [("Russia", "Ukraine"), ("Ukraine", "Russia"), ("New Zealand", "Chad")]
    first, *others = get_scores(annotator, *(f"Today {a} bombs schools in {b} again." for a, b in pairs))
    assert len(first) == 2
    assert others == [first, first]


def test_score_does_not_depend_on_other_sentences_or_texts(annotator):
    sentence = "We deplore the silence of France."
    [expected] = get_scores(annotator, sentence)
    assert get_scores(annotator, f"All is well. {sentence}", "We applaud the courage of Italy.")[0] == expected


def test_sentence_of_any_length_is_scored(annotator):
    [scores] = get_scores(annotator, "we thank France and " * 400)
    assert len(scores) == 400
    assert all(-1 <= score <= 1 for score in scores)


@pytest.mark.parametrize(("options", "expected"), [((), "positive"), (("--without", "stance"), None)])
def test_tag_command_prints_stance_unless_it_is_left_out(run_plenary, write_file, options, expected):
    path = write_file("speech.txt", "I congratulate France on this great success.")
    [entity] = json.loads(run_plenary("tag", path, *options))["entities"]
    assert (entity["stance_label"], entity["stance"] is None) == (expected, expected is None)


def test_bundled_model_does_not_import_torch():
    code = "import ner, sys; assert ner.load().tag(['We thank France.'])[0][0].stance and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_tagger_and_stance_model_are_not_interchangeable():
    from ner.stance import loading as stance_loading
    from ner.tagger import loading as tagger_loading

    with pytest.raises(ner.PlenaryError, match="is not a stance model"):
        ner.load(stance=tagger_loading.BUNDLED_MODEL_DIRECTORY)
    with pytest.raises(ner.PlenaryError, match="Pass it with --stance-model"):
        ner.load(stance_loading.BUNDLED_MODEL_DIRECTORY)
