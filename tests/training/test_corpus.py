"""Reading of unlabelled text."""

import pytest

from ner.training.corpus import Corpus

SENTENCES = ["We have to help the people .", "We need time for the villages ."]
CONTENT_BY_FILE_NAME = {
    "lines.txt": "\ufeff" + "\r\n".join(SENTENCES * 2),
    "records.jsonl": "\n".join(f'{{"text": "{text}"}}' for text in SENTENCES),
    "raw_text.txt": "\n\n".join(text.replace(" ", "\n") for text in SENTENCES),
    "ep.txt": "<CHAPTER ID=1>\nTitle\n<SPEAKER ID=1>\nrapporteur. - (FR) " + "\n<P>\n".join(SENTENCES),
}


@pytest.mark.parametrize("file_name", CONTENT_BY_FILE_NAME)
def test_all_text_formats_yield_the_same_sentences(write_file, file_name):
    path = write_file(file_name, CONTENT_BY_FILE_NAME[file_name])
    assert Corpus.find([path], language="en", seed=0).read_sentences() == SENTENCES
