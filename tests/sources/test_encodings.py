"""Tests of encoding detection and of the option --encoding."""

import json

import pytest
from reader_helpers import read_speech_rows

from ner.errors import PlenaryError
from ner.io.encodings import declare_encoding
from ner.io.tables import Table
from ner.sources.inputs import Inputs
from ner.warehouse.settings import Settings


def test_detected_encoding_is_logged_and_an_override_is_persisted(write_file, caplog):
    path = write_file("a.csv", "text\nCôte d’Ivoire replied.".encode("cp1252"))
    Inputs.from_paths([str(path)])
    assert "is read as windows-1252" in caplog.text
    existing_files = Inputs.from_paths([str(path)], encoding="cp1250").files
    path.write_bytes("text\nWałęsa".encode("cp1250"))
    [file] = Inputs.from_paths([str(path)], existing_files=existing_files).files
    assert read_speech_rows("text", path, encoding=file.encoding) == [("Wałęsa",)]


def test_override_does_not_apply_to_valid_utf_8(write_file):
    assert read_speech_rows("text", write_file("a.csv", "text\nWałęsa"), encoding="cp1250") == [("Wałęsa",)]


def test_unknown_encoding_raises_an_error(write_file):
    with pytest.raises(PlenaryError, match="Unknown encoding polish"):
        Inputs.from_paths([str(write_file("a.csv", "text\nYes."))], encoding="polish")


def test_file_with_one_invalid_byte_is_decoded_as_utf_8(write_file):
    path = write_file("a.csv", "text\nCôte d’Ivoire ".encode() + b"\xe9")
    assert read_speech_rows("text", path) == [("Côte d’Ivoire \ufffd",)]


def test_dictionary_evaluate_and_tag_commands_accept_an_encoding(write_file, run_plenary):
    option = ("--encoding", "cp1257")
    names_path = write_file("names.csv", "name,type\nŠķēle,PER\n".encode("cp1257"))
    conll_path = write_file("a.conll", "Šķēle B-PER\n".encode("cp1257"))
    text_path = write_file("a.txt", "We thank Šķēle.".encode("cp1257"))
    assert "Šķēle" in run_plenary("dictionary", "show", names_path, "--find", *option)
    assert "Šķēle B-PER" in run_plenary("evaluate", "convert", conll_path, "--to", "bio", *option).replace("\t", " ")
    document = json.loads(run_plenary("tag", text_path, "--dictionary", names_path, *option))
    assert [(entity["text"], entity["type"]) for entity in document["entities"]] == [("Šķēle", "PER")]


def test_encoding_setting_applies_to_the_corrections_file(write_file):
    links_path = write_file("w/links.csv", "action,name,target\nblock,Šķēle,\n".encode("cp1257"))
    settings = Settings(warehouse=links_path.parent, encoding="cp1257").merge_persisted_settings(None)
    with declare_encoding(None, settings.encodings):
        assert [row["name"] for _, row in Table.from_file(links_path, any).read_rows()] == ["Šķēle"]
