"""Restoration of running text from printed pages, which have headers, footers, wrapped lines and hyphenation."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, zip_longest

from ner.text.markup_removal import strip_markup

SENTENCE_END_PATTERN = re.compile(r"[.!?:;…)][\"'’”»“)]{0,3}$")

# An extractor may put each field of a header on its own line.
_MAX_HEADER_LINES = 6
_MAX_HEADER_LENGTH = 1000
# Odd and even pages may have different headers, and the cover and the contents have none.
_MIN_HEADER_PAGE_FRACTION = 0.25
_PAGE_NUMBER_PATTERN = re.compile(r"[-– ]*\d{1,3}(?: ?/ ?\d{1,3})?[-– ]*")
_NUMERIC_PATTERN = re.compile(r"[-/\d ]+")
# Text with longer lines has one line per paragraph.
_MAX_PAGE_WIDTH = 200
# Letters differ in width, so a full line may have fewer characters than the page width.
_FULL_LINE_FRACTION, _SHORT_LINE_FRACTION = 0.9, 0.7
_WORD_PATTERN = re.compile(r"\w+(?:-\w+)*")


def remove_page_margins(text: str, protected_pattern: re.Pattern[str] | None = None) -> list[str]:
    """Return the lines of `text` without page numbers and lines that recur next to its form feeds.

    Whitespace is collapsed. A line that matches `protected_pattern` is never a header.
    """
    pages = [[" ".join(line.split()) for line in page.splitlines()] for page in text.split("\f") if page.strip()]
    page_counts: Counter[str] = Counter()
    for page in pages:
        lines = list(filter(None, page))
        page_counts.update(set(map(_compute_header_key, lines[:_MAX_HEADER_LINES] + lines[-_MAX_HEADER_LINES:])))
    min_page_count = max(2, _MIN_HEADER_PAGE_FRACTION * len(pages))

    def is_header(line: str) -> bool:
        is_protected = protected_pattern and protected_pattern.match(line)
        return not is_protected and page_counts[_compute_header_key(line)] >= min_page_count

    def is_margin(line: str) -> bool:
        return not line or is_header(line) or bool(_PAGE_NUMBER_PATTERN.fullmatch(line))

    bodies = (list(dropwhile(is_margin, reversed(list(dropwhile(is_margin, page)))))[::-1] for page in pages)
    # An extractor may put a right-aligned page number or date among the body's lines.
    return [line for body in bodies for line in body if not (_NUMERIC_PATTERN.fullmatch(line) and is_header(line))]


class LineJoiner:
    """Joins wrapped lines into paragraphs, given the page width and the vocabulary of a document's `lines`."""

    def __init__(self, lines: Sequence[str]) -> None:
        lengths = sorted(len(line) for line in lines if line) or [0]
        self._width = lengths[len(lengths) * 9 // 10]
        words = _WORD_PATTERN.findall(" ".join(lines))
        self._word_counts = Counter(map(str.lower, words))
        self._hyphenated_words = {word.replace("-", ""): word for word in words if "-" in word}

    def may_end_paragraph(self, line: str) -> bool:
        """Return whether `line` ends a sentence or is too short to have been wrapped."""
        return self._is_short(line) or bool(SENTENCE_END_PATTERN.search(line))

    def join_lines(self, lines: Sequence[str]) -> list[str]:
        """Return the paragraphs in `lines`."""
        indexes, parts = [index for index, line in enumerate(lines) if line], []
        for index, next_index in zip_longest(indexes, indexes[1:]):
            line = self._restore_hyphens(lines[index])
            if next_index is None or self._ends_paragraph(line, lines[next_index], next_index > index + 1):
                parts.append(f"{line}\n")
            else:
                parts.append(self._join_line_end(line, lines[next_index]))
        return "".join(parts).splitlines()

    def _restore_hyphens(self, line: str) -> str:
        """pdftotext joins two lines at a final hyphen and deletes it, even in a compound such as "Vice-President"."""

        def restore_hyphen(match: re.Match[str]) -> str:
            word = self._hyphenated_words.get(match[0], match[0])
            return word if self._word_counts[word.lower()] >= self._word_counts[match[0].lower()] else match[0]

        return _WORD_PATTERN.sub(restore_hyphen, line) if self._width < min(len(line), _MAX_PAGE_WIDTH) else line

    def _is_short(self, line: str) -> bool:
        return self._width > _MAX_PAGE_WIDTH or len(line) < _SHORT_LINE_FRACTION * self._width

    def _ends_paragraph(self, line: str, next_line: str, has_blank_line: bool) -> bool:
        if self._width > _MAX_PAGE_WIDTH:
            return True
        if next_line[0].islower():
            return False
        extended_line = line + next_line.partition(" ")[0]
        if not SENTENCE_END_PATTERN.search(line):
            return self._is_short(extended_line) and not line.endswith(("-", "\u00ad", " –"))
        return has_blank_line or len(extended_line) < _FULL_LINE_FRACTION * self._width or next_line[0] == "("

    def _join_line_end(self, line: str, next_line: str) -> str:
        """Return `line` with the separator to `next_line`. Other uses of a split word show whether it has a hyphen."""
        head, tail = line.rpartition(" ")[2], next_line.partition(" ")[0]
        if len(head) < 2 or head[-1] not in "-‐‑\u00ad/—":
            return f"{line} "
        if head[-1] in "/—":
            return line
        prefix, suffix = ("".join(_WORD_PATTERN.findall(word.lower())[:1]) for word in (head, tail))
        joined_count, hyphenated_count = (self._word_counts[prefix + hyphen + suffix] for hyphen in ("", "-"))
        if joined_count != hyphenated_count:
            return line[:-1] if joined_count > hyphenated_count else line
        joined = strip_markup(f"{head[-2:]}\n{tail}")
        if "\n" in joined:
            # As in "pre- and post-war", unlike "COVID-19".
            return f"{line} " if tail[0].islower() and head[-2].isalpha() else line
        return line if joined[1:2] == "-" or head[-2].isupper() else line[:-1]


def _compute_header_key(line: str) -> str:
    """Return a key that is equal for the headers of all pages, whose fields may be mirrored on even pages."""
    return line if len(line) > _MAX_HEADER_LENGTH else " ".join(sorted(re.sub(r"\d+", "0", line).split()))
