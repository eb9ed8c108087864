"""Reading and scoring the exports of annotation tools."""

import json

import pytest

from ner.evaluation.readers import read_labelled_sentences

SENTENCE_TEXT = "Ann Lee left Chad ."
LABEL_TRIPLES = [(0, 7, "PER"), (13, 17, "LOC")]
STUDIO_SPANS = [{"start": start, "end": end, "labels": [type_]} for start, end, type_ in LABEL_TRIPLES]
STUDIO_RESULT = [{"value": {"choices": ["Good"]}}, *({"value": span} for span in STUDIO_SPANS)]
PRODIGY_SPANS = [{"start": start, "end": end, "label": type_} for start, end, type_ in LABEL_TRIPLES]
DOCCANO_SPANS = [
    {"start_offset": start, "end_offset": end, "label": type_, "user": 1} for start, end, type_ in LABEL_TRIPLES
]
BIO_TAGS = ["B-PER", "I-PER", "O", "B-LOC", "O"]
TAGGED_WORDS = list(zip(SENTENCE_TEXT.split(), BIO_TAGS, strict=True))


def format_jsonl(*records):
    return "\n".join(map(json.dumps, records))


def build_record(*triples, text=SENTENCE_TEXT):
    return {"text": text, "label": triples}


EXPORTS_BY_FILE_NAME = {
    "studio.json": json.dumps(
        [
            {"data": {"text": "Skipped."}, "annotations": [{"result": [], "was_cancelled": True}]},
            {"data": {"text": SENTENCE_TEXT}, "annotations": [{"result": STUDIO_RESULT}, {"result": []}]},
        ],
        indent=2,
    ),
    "studio-min.json": json.dumps([{"text": SENTENCE_TEXT, "label": STUDIO_SPANS, "annotator": 1}]),
    "prodigy.jsonl": format_jsonl(
        {"text": "No.", "answer": "ignore"}, {"text": SENTENCE_TEXT, "spans": PRODIGY_SPANS, "answer": "accept"}
    ),
    "doccano.jsonl": format_jsonl(
        {"text": SENTENCE_TEXT, "annotations": [*DOCCANO_SPANS, DOCCANO_SPANS[0] | {"end_offset": 3, "user": 2}]}
    ),
    "string-tags.jsonl": format_jsonl({"tokens": SENTENCE_TEXT.split(), "ner_tags": BIO_TAGS}),
    "integer-tags.jsonl": format_jsonl({"tokens": SENTENCE_TEXT.split(), "ner_tags": [1, 2, 0, 5, 0]}),
    "comments.conll": "# newdoc\n# text = Vitamin O\n" + "".join(f"{word} {tag}\n" for word, tag in TAGGED_WORDS),
    "universal.iob2": "".join(f"{index}\t{word}\t{tag}\t-\t-\n" for index, (word, tag) in enumerate(TAGGED_WORDS, 1)),
}


@pytest.mark.parametrize("file_name", EXPORTS_BY_FILE_NAME)
def test_all_export_formats_parse_to_the_same_labels(write_file, file_name):
    [sentence] = read_labelled_sentences(write_file(file_name, EXPORTS_BY_FILE_NAME[file_name]))
    assert (sentence.text, [(label.start, label.end, *label.types) for label in sentence.labels]) == (
        SENTENCE_TEXT,
        LABEL_TRIPLES,
    )


def test_conll_accepts_a_hash_token_and_a_type_with_a_space(write_file):
    [sentence] = read_labelled_sentences(write_file("a.conll", "# -X- _ O\nFrontex -X- _ B-EU body\n"))
    assert (sentence.text, sentence.labels[0].types) == ("# Frontex", ("EU body",))


@pytest.mark.parametrize(
    ("gold", "expected_f1"),
    [
        ([(0, 7, "PERSON"), (13, 17, "GPE"), (8, 12, "DATE")], 1),
        ([(0, 7, "per"), (13, 17, "Location")], 1),
        ([(0, 7, "PER"), (13, 17, "STATE")], 0.5),
    ],
)
def test_type_aliases_are_mapped_to_standard_types(run_plenary, write_file, gold, expected_f1):
    gold_path = write_file("gold.jsonl", format_jsonl(build_record(*gold)))
    predicted_path = write_file("predicted.jsonl", format_jsonl(build_record(*LABEL_TRIPLES)))
    report = json.loads(run_plenary("evaluate", gold_path, predicted_path, "--format", "json"))
    assert report["scores"]["micro"]["f1"] == expected_f1


@pytest.mark.parametrize(
    ("prefix", "shift", "cause"),
    [("Hello,\r\n\r\n", -2, "Windows line end"), ("😀😀 ", 2, "UTF-16"), ("Ça a été ", 3, "bytes"), ("", 2, "changed")],
)
def test_offsets_that_split_words_are_rejected_with_the_cause(run_plenary, write_file, prefix, shift, cause):
    start = len(prefix) + 4 + shift
    path = write_file(
        "a.jsonl", format_jsonl(build_record((start, start + 7, "ORG"), text=f"{prefix}and Frontex stayed"))
    )
    assert cause in run_plenary("evaluate", path, path, fails=True)


def test_agreement_uses_only_texts_in_both_files(run_plenary, write_file, caplog):
    first_path = write_file("a.jsonl", format_jsonl(build_record(text="Only here."), build_record(*LABEL_TRIPLES)))
    second_path = write_file("b.jsonl", format_jsonl(build_record(*LABEL_TRIPLES)))
    assert "1.000" in run_plenary("evaluate", "agreement", first_path, second_path)
    assert "skipping 1 that only one file contains" in caplog.text
