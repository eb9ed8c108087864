"""Tests of the version number and the licence notices of a release."""

import re
from pathlib import Path

import pytest

from ner.cli.main import main
from ner.version import VERSION

REPOSITORY_ROOT = Path(__file__).parents[2]


def test_version_option_prints_the_version(capsys):
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["--version"])
    assert capsys.readouterr().out == f"plenary {VERSION}\n"


@pytest.mark.parametrize(
    "name", ["CITATION.cff", "conf/Dockerfile", "conf/spark-kubernetes.conf", "conf/schedules/cronjob.yaml"]
)
def test_version_strings_match_the_package_version(name):
    assert re.findall(r"(?:^version: |plenary-spark:)(\S+)", (REPOSITORY_ROOT / name).read_text("utf-8"), re.M) == [
        VERSION
    ]


def test_notice_credits_the_teacher_models_of_all_bundled_models():
    model_cards = "".join(path.read_text("utf-8") for path in REPOSITORY_ROOT.glob("ner/tagger/*/README.md"))
    model_names = set(re.findall(r"^\| \w+ \| ([\w-]+/[\w.-]+) \|$", model_cards, re.M))
    notice = (REPOSITORY_ROOT / "NOTICE").read_text("utf-8")
    assert model_names
    assert {name for name in model_names if name not in notice} == set()
