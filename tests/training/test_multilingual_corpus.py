"""Reading and sentence alignment of parallel text."""

import lzma

import pytest
from training.helpers import format_jsonl

from ner.errors import PlenaryError
from ner.training.multilingual_corpus import read_multilingual_corpus

TRAINING_DATE, HELD_OUT_DATE = "2000-01-18", "2000-02-01"


def test_passages_are_aligned_by_id_and_held_out_data_is_excluded(write_file, tmp_path):
    for language, texts in {
        "en": {TRAINING_DATE: "We agree. It rains.", HELD_OUT_DATE: "We left."},
        "de": {TRAINING_DATE: "Wir stimmen zu. Es regnet.", HELD_OUT_DATE: "Wir gingen."},
    }.items():
        records = ({"id": date, "date": date, "lang": language, "paragraphs": [text]} for date, text in texts.items())
        write_file(f"{language}.jsonl.xz", lzma.compress(format_jsonl(records).encode()))
    sentences, translations = read_multilingual_corpus([str(tmp_path)], ["de"], {"Es regnet."})
    assert translations == {"We agree.": {"de": "Wir stimmen zu."}}
    assert sentences == {"en": ["It rains.", "We agree."], "de": ["Wir stimmen zu."]}


@pytest.mark.parametrize(
    ("file_name", "content", "message"),
    [
        ("pairs.jsonl", '{"translation": {"en": "We agree.", "de": "Wir stimmen zu."}}', "no sentence in tr"),
        ("pairs.jsonl", '{"en": "We agree."}', "line 1: expected"),
        ("pairs.jsonl.xz", "uncompressed", "not xz-compressed"),
    ],
)
def test_invalid_parallel_text_is_rejected_with_the_cause(write_file, file_name, content, message):
    with pytest.raises(PlenaryError, match=message):
        read_multilingual_corpus([str(write_file(file_name, content))], ["tr"], set())
