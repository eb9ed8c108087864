"""Reading and writing labelled sentences."""

import pytest

from ner.errors import PlenaryError
from ner.evaluation.readers import read_labelled_sentences
from ner.evaluation.writers import format_labelled_lines

BIO_CONTENT = "-DOCSTART- O\n\nThe O\nU.S. B-LOC\nRed B-ORG\nCross I-ORG\n\n# O\n"
SUFFIX_BY_FORMAT = {"io": "txt", "bio": "txt", "bioes": "txt", "ck": "ck", "doccano": "jsonl", "jsonl": "jsonl"}


@pytest.mark.parametrize(("format_", "suffix"), SUFFIX_BY_FORMAT.items())
def test_every_format_round_trips(write_file, format_, suffix):
    expected = read_labelled_sentences(write_file("gold.conll", "\ufeff" + BIO_CONTENT.replace("\n", "\r\n")))
    actual = read_labelled_sentences(write_file(f"a.{suffix}", "\n".join(format_labelled_lines(expected, format_))))
    assert [sentence.text for sentence in actual] == [sentence.text for sentence in expected]
    assert [sentence.labels for sentence in actual] == [sentence.labels for sentence in expected]
    assert [expected[0].text[label.start : label.end] for label in actual[0].labels] == ["U.S.", "Red Cross"]


def test_ck_format_reads_i_as_break_and_o_as_tie(write_file):
    path = write_file("a.ck", "<s> O None\nheart I Disease\nblock O Disease\ngout I Disease\n<eof> I None\n")
    [sentence] = read_labelled_sentences(path)
    assert [(label.start, label.end) for label in sentence.labels] == [(0, 11), (12, 16)]


@pytest.mark.parametrize(
    ("record", "expected_lines"),
    [
        ('{"text": "proEU vote", "label": [[3, 6, "ORG"]]}', ["pro O", "EU B-ORG", "vote O", ""]),
        (
            '{"text": "EUvsUKtalks", "label": [[0, 2, "ORG"], [4, 6, "LOC"]]}',
            ["EU B-ORG", "vs O", "UK B-LOC", "talks O", ""],
        ),
    ],
)
def test_a_token_is_split_at_every_label_boundary(write_file, record, expected_lines):
    assert list(format_labelled_lines(read_labelled_sentences(write_file("a.jsonl", record)), "bio")) == expected_lines


def test_overlapping_labels_cannot_be_written_as_tags(write_file):
    path = write_file("a.jsonl", '{"text": "Bank of Spain", "label": [[0, 13, "ORG"], [8, 13, "LOC"]]}')
    with pytest.raises(PlenaryError, match="overlapping labels of 'Bank of Spain'"):
        list(format_labelled_lines(read_labelled_sentences(path), "bio"))


@pytest.mark.parametrize(
    ("file_name", "content"),
    [
        ("a.conll", "The O\nEU X-ORG\n"),
        ("a.conll", "The O\nEU\n"),
        ("a.conll", "The O\nEU B-\n"),
        ("a.ck", "<s> O None\nEU B ORG\n"),
        ("a.jsonl", '\n{"text": "EU", "label": [[0, 9, "ORG"]]}'),
        ("a.jsonl", '\n{"text": "EU", "label": ["ORG"]}'),
        ("a.jsonl", '\n{"text": "EU"}'),
    ],
)
def test_the_error_for_a_malformed_label_has_the_line_number(write_file, file_name, content):
    with pytest.raises(PlenaryError, match=f"{file_name}, line 2"):
        read_labelled_sentences(write_file(file_name, content))
