"""The Markdown files have well-formed tables, and their relative links resolve."""

import re
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PATHS = sorted({path.resolve() for pattern in ("*.md", "docs/**/*.md", "ner/**/*.md") for path in ROOT.glob(pattern)})

for_each_file = pytest.mark.parametrize("path", PATHS, ids=lambda path: path.relative_to(ROOT).as_posix())


@cache
def read_prose(path):
    return re.sub(r"^ *```.*?^ *```", "", path.read_text("utf-8"), flags=re.DOTALL | re.MULTILINE)


def list_anchors(path):
    headings = re.findall(r"^#+ (.*)", read_prose(path), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@for_each_file
def test_all_rows_of_a_table_have_the_same_cell_count(path):
    for table in re.findall(r"(?:^\|.*\n)+", read_prose(path), re.MULTILINE):
        assert len({len(re.findall(r"(?<!\\)\|", row)) for row in table.splitlines()}) == 1, table


@for_each_file
def test_relative_links_resolve(path):
    for file_name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", read_prose(path)):
        target_path = path.parent / file_name if file_name else path
        assert target_path.exists()
        assert not anchor or anchor in list_anchors(target_path), f"{file_name}#{anchor}"
