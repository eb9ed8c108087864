"""Test the version hash, and the loading of a language that a user adds."""

import gzip
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import ner
from ner import kb
from ner.records import Entity

DATA_FILES = {
    "entities.csv": "id,name\ncountry:PL,Poland\n",
    "aliases/curated/de.toml": '# A comment.\n[searched]\n"country:PL" = ["Polen"]\n',
    "places.tsv.gz": gzip.compress(b"bonn\tcity:bonn\tBonn\n", mtime=0),
}


@pytest.mark.parametrize(
    ("name", "content", "is_same_version"),
    [
        ("aliases/curated/de.toml", "[searched]\r\n'country:PL' = [\r\n  'Polen',  # Reworded.\r\n]", True),
        ("entities.csv", 'id,name\r\n"country:PL",Poland', True),
        ("aliases/curated/de.toml", '[searched]\n"country:PL" = ["Polens"]', False),
        ("aliases/curated/de.toml", '[linked]\n"country:PL" = ["Polen"]', False),
        ("aliases/curated/uk.toml", '[searched]\n"country:PL" = ["Польща"]', False),
        ("entities.csv", "id,name\ncountry:PL,Polska\n", False),
        ("places.tsv.gz", gzip.compress(b"", mtime=0), False),
    ],
)
def test_version_depends_on_content_but_not_on_comments_or_layout(write_file, tmp_path, name, content, is_same_version):
    for directory_name, files in (("old", DATA_FILES), ("new", DATA_FILES | {name: content})):
        for file_name, file_content in files.items():
            write_file(f"{directory_name}/{file_name}", file_content)
    assert (kb.compute_kb_version(tmp_path / "old") == kb.compute_kb_version(tmp_path / "new")) == is_same_version


def test_registry_refines_the_subtype_and_resolves_act_numbers():
    google = kb.load_entities()["organisation:google"].core_entity
    assert (google.subtype, kb.add_registry_attributes(google).subtype) == ("organisation", "company")
    assert kb.add_registry_attributes(Entity("regulation:2016/679")).name == "General Data Protection Regulation"
    assert kb.add_registry_attributes(Entity("org:acme", "Acme")) == Entity("org:acme", "Acme")


def test_language_can_be_added_with_data_files_alone(write_file, tmp_path):
    excluded_files = shutil.ignore_patterns("*.onnx", "*.safetensors", "*.parquet", "*.json")
    shutil.copytree(Path(ner.__file__).parent, tmp_path / "ner", ignore=excluded_files)
    write_file("ner/languages/uk/language.toml", 'group_names = ["група {}"]\n')
    write_file("ner/kb/data/aliases/curated/uk.toml", '[searched]\n"country:PL" = ["Польща"]\n')
    script = """
from ner.dictionary.bundled import load_core_dictionary
from ner.languages import Language
ids = {entry.name: entry.entity_id for entry in load_core_dictionary(Language.from_code("uk"))}
print(ids["Польща"], ids["група EPP"] == ids["EPP"])
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "country:PL True\n"
