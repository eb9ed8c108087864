"""Tests of format detection and of the selection of input files."""

import datetime

import pytest
from builders import build_speech_text
from reader_helpers import SAMPLE_FRAME, read_speech_rows
from table_writers import save_table

from ner.errors import PlenaryError
from ner.sources import formats
from ner.sources.file_types import FileType, detect_file_type
from ner.sources.inputs import Inputs


@pytest.mark.parametrize(
    ("file_name", "content", "expected_kind"),
    [
        ("a.csv", "date,start_time,end_time,text\n2023-05-09,09:01,09:02,Yes.", "table"),
        ("a.csv", "start_time,end_time,speaker,text\n09:01,09:02,Ann Lee,Yes.", "table"),
        ("a.csv", "start,end,party,text\n09:01,09:02,Lab,Yes.", "table"),
        ("a.csv", "start,end,speaker,text\n0,5,A,Yes.", "transcript"),
        ("a.csv", "date,start_seconds,end_seconds,text\n2023-05-09,0,5,Yes.", "transcript"),
        ("a.txt", "date\ttext\n2020-03-25\tYes.\n", "table"),
        ("a.txt", "Friends,\nSend me this: name, date, title, text, and party.\nThank you.\n", "text"),
    ],
)
def test_tables_transcripts_and_prose_are_distinguished(write_file, file_name, content, expected_kind):
    assert formats.detect_kind(write_file(file_name, content), {}) == expected_kind


def test_file_type_is_the_first_matching_candidate(write_file):
    path = write_file("a.json", '{"segments": []}')
    assert detect_file_type(path, FileType.TRANSCRIPT, FileType.JSON) is FileType.TRANSCRIPT
    assert detect_file_type(path, FileType.TURTLE, FileType.JSON) is FileType.JSON
    assert detect_file_type(path, FileType.RECORDING, FileType.REPORT) is None


def test_column_option_applies_only_to_files_with_that_column(write_file):
    directory = write_file("in/a.csv", "text,text_en\nJa.,Yes.").parent
    write_file("in/b.csv", "text\nNo.")
    write_file("in/c.jsonl", '{"Text EN": "Maybe."}')
    inputs = Inputs.from_paths([str(directory)], columns={"text": "text_en"})
    assert [file.column_mapping for file in inputs.files] == [{"text": "text_en"}, {}, {"text": "text_en"}]
    with pytest.raises(PlenaryError, match="No input table has the column txet"):
        Inputs.from_paths([str(directory)], columns={"text": "txet"})


def test_column_mapping_is_logged_once(tmp_path, caplog):
    files = Inputs.from_paths([str(save_table(SAMPLE_FRAME, tmp_path / "a.xlsx"))]).files
    Inputs.from_paths([files[0].path], existing_files=files)
    assert caplog.text.count("text from 'texts'") == caplog.text.count("other_columns: gender, in_office") == 1


def test_skipped_files_are_logged(write_file, caplog):
    speech_path = write_file("in/2020-03-25 speech.txt", build_speech_text("Chad"))
    for file_name, content in {"README.txt": "Hello", "a.csv": "x,y\n1,2", "b.xls": "?", "c.xml": "<a/>"}.items():
        write_file(f"in/{file_name}", content)
    inputs = Inputs.from_paths([str(speech_path.parent)])
    assert [(file.path, file.kind) for file in inputs.text_files] == [(str(speech_path), "text")]
    assert len(inputs.skipped_files) == 4
    assert all(path in caplog.text for path in inputs.skipped_files)
    assert read_speech_rows("date", speech_path) == [(datetime.date(2020, 3, 25),)]
