"""Find the references of procedures and plenary documents in the text of a record.

The Parliament generates the links in its reports from these strings, so the strings serve for every source.
"""

import re
from collections.abc import Iterable

from ner.text.normalization import canonicalize_spelling

# The separator of several references in one column.
SEPARATOR = ", "

# Matches 2021/0106(COD) and 2018/0356M(NLE), also with stray spaces.
_PROCEDURE_PATTERN = re.compile(r"(?<![\d/])((?:19|20)\d\d) ?/ ?(\d{4}[A-Z]?) ?\( ?([A-Z]{3}) ?\)")
# Matches a report (A9-0188/2023), a motion or question (B9-0102/2023) and a joint motion (RC-B9-0102/2023). Greek and
# Bulgarian texts may have letters of their own alphabets. A C document is not voted on, so it is left out.
_DOCUMENT_PATTERN = re.compile(r"\b(RC[- ]{0,3})?([ABΑΒАВ])(\d\d?) ?[-–—] ?(\d{4}) ?/ ?((?:19|20)?\d\d)(?!\d)")
_LATIN_LETTERS = str.maketrans("ΑΒАВ", "ABAB")
_FIRST_SHORT_YEAR = "79"


def find_procedures(text: str) -> list[str]:
    """Return the references of the procedures that `text` cites, in the form 2021/0106(COD)."""
    if "/" not in text:
        return []
    return [f"{year}/{number}({kind})" for year, number, kind in _PROCEDURE_PATTERN.findall(" ".join(text.split()))]


def find_documents(text: str) -> list[str]:
    """Return the references of the reports, motions and questions that `text` cites, in the form A9-0188/2023."""
    if "/" not in text:
        return []
    matches = _DOCUMENT_PATTERN.findall(canonicalize_spelling(" ".join(text.split())))
    return [
        f"{'RC-' if joint_prefix else ''}{series.translate(_LATIN_LETTERS)}{term}-{number}/{_expand_year(year)}"
        for joint_prefix, series, term, number, year in matches
    ]


def join_references(references: Iterable[str]) -> str | None:
    """Return the distinct `references` as one sorted string, or None if there are none."""
    return SEPARATOR.join(sorted(set(references))) or None


def _expand_year(year: str) -> str:
    return year if len(year) > 2 else ("19" if year >= _FIRST_SHORT_YEAR else "20") + year
