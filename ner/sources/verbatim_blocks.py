"""Splits the plain text of a verbatim report at its official numbers, speaker lines, titles and chair headings."""

import re
from collections.abc import Iterator
from itertools import pairwise, zip_longest
from typing import NamedTuple

from ner.sources.speaker_lines import SpeechOpening, parse_chair_heading, parse_speech_opening
from ner.text.page_layout import SENTENCE_END_PATTERN, LineJoiner, remove_page_margins

# A line of a page header. It has the sitting's date at one end, beside the page number.
HEADER_PATTERN = re.compile(
    r"^(?:[ \t\f\d]{0,200}?|[^.\n]{0,200}? (?=\S+[ \t\d]*$))\b(\d\d)[-/](\d\d)[-/](\d{4})\b[^.\n]{0,200}$", re.MULTILINE
)
_NUMBER_LINE_PATTERN = re.compile(r"[1-7]-\d{3,4}(?:-\d{3,4})?$")
# Some extractors put the number on the speaker's line, or its hyphens are not ASCII.
_RAW_NUMBER_PATTERN = re.compile(
    r"(?:^|(?<=\f))[ \t]*([1-7])[-‐‑](\d{3,4})(?:[-‐‑](\d{3,4})\b[ \t]*\n?|[ \t]*(?:\n|(?=\f)))", re.MULTILINE
)
# The alternative texts of images, in text that was copied from the web page.
_IMAGE_TEXT_PATTERN = re.compile("MPphoto|Video of the speeches")
_ITEM_NUMBER_PATTERN = re.compile(r"\d\d?(?:\.\d\d?)*\.")
# Older reports print "4 - Title" and "4.1 Title".
_TITLE_PATTERN = re.compile(r"(\d\d?(?:\.\d\d?)*)(?:\.| -|\. -|(?<=\.\d)|(?<=\.\d\d)) (\W?[^\Wa-z].*[^.,;:!])")
_CONTENTS_ENTRY_PATTERN = re.compile(r"(?:\. ?){4}\d{1,3}$")
# The lower-case word excludes a reference such as "(2024/2525(RSP))".
_DIRECTION_PATTERN = re.compile(r"\((?=.*[^\W\dA-Z]{3})(?:[^()]|\([^()]*\))*+\)\.?")
# The number of lines that a speaker's label, or a title, can fill.
_MAX_LABEL_LINES = 8
_MAX_SUBHEADING_LENGTH = 200
# Titles have a larger font, so their wrapped lines are shorter than the page width.
_MIN_WRAPPED_TITLE_LENGTH = 45


class Block(NamedTuple):
    """The `paragraphs` after an official `number`, a `speaker` line, or an item's number and `title`."""

    number: str | None
    paragraphs: list[str]
    speaker: SpeechOpening | None = None
    title: tuple[str, str] | None = None
    chair_name: str | None = None


def split_blocks(text: str) -> list[Block]:
    """Return the blocks of `text`, without page headers and tables of contents."""
    blocks: list[Block] = []
    item_number: tuple[int, ...] = ()
    has_speeches = False
    for number, paragraphs in _split_paragraphs(_extract_lines(text)):
        if _CONTENTS_ENTRY_PATTERN.search(paragraphs[0]):
            blocks.append(Block(None, []))
            continue
        block = _parse_block(number, paragraphs)
        title_number = tuple(map(int, block.title[0].split("."))) if block.title else ()
        is_next_item = bool(item_number) and title_number == (item_number[0] + 1,)
        is_heading = is_next_item or (title_number > item_number and all(map(is_editorial, block.paragraphs)))
        if has_speeches and not (number or block.speaker or block.chair_name or is_heading):
            # It only looked like a title, as a numbered point of a speech does.
            blocks[-1].paragraphs.extend(paragraphs)
            continue
        item_number, has_speeches = title_number or item_number, has_speeches or bool(block.speaker)
        blocks.append(block)
    return blocks


def is_direction(paragraph: str) -> bool:
    return bool(_DIRECTION_PATTERN.fullmatch(paragraph))


def is_subheading(paragraph: str) -> bool:
    """Return whether `paragraph` is like "Written statements (Rule 178)" or "– Before the vote:"."""
    if len(paragraph) > _MAX_SUBHEADING_LENGTH or is_direction(paragraph):
        return False
    words = re.sub(r" ?\([^()]*\)$|:$", "", paragraph)
    return not (SENTENCE_END_PATTERN.search(words) or re.search(r"\w{4}[.!?] ", words))


def is_editorial(paragraph: str) -> bool:
    return is_direction(paragraph) or is_subheading(paragraph)


def _extract_lines(text: str) -> list[str]:
    text = _IMAGE_TEXT_PATTERN.sub("", re.sub(r"\r+\n?", "\n", text))
    text = _RAW_NUMBER_PATTERN.sub(lambda match: "-".join(filter(None, match.groups())) + "\n", text)
    # Word draws the dots before a page number in the contents in place of a tab.
    text = re.sub(r"(?<=\S)\t(?=\d{1,3}\n)", " .... ", text)
    if "\f" not in text:
        # Copied text has headers, but no page breaks.
        text = HEADER_PATTERN.sub("\f\\g<0>", text)
    return remove_page_margins(text, _NUMBER_LINE_PATTERN)


def _split_paragraphs(lines: list[str]) -> Iterator[tuple[str | None, list[str]]]:
    """Yield the official number and the paragraphs of each candidate block in `lines`."""
    joiner, starts, previous_line = LineJoiner(lines), [0], ""
    indexes = [index for index, line in enumerate(lines) if line]
    for index, next_index in zip_longest(indexes, indexes[1:]):
        # A title has no final punctuation, and may fill its last line.
        is_in_title = index - starts[-1] < _MAX_LABEL_LINES and _TITLE_PATTERN.match(lines[starts[-1]])
        may_start = is_in_title or not previous_line or joiner.may_end_paragraph(previous_line)
        # An extractor may split an item's number from its title.
        if may_start and next_index and _ITEM_NUMBER_PATTERN.fullmatch(lines[index]):
            lines[index], lines[next_index] = "", f"{lines[index]} {lines[next_index]}"
            continue
        previous_line = lines[index]
        if _NUMBER_LINE_PATTERN.match(previous_line) or (
            may_start and _starts_block(lines[index : index + _MAX_LABEL_LINES], joiner)
        ):
            starts.append(index)
    number = None
    for start, end in pairwise([*starts, len(lines)]):
        if start < end and _NUMBER_LINE_PATTERN.match(lines[start]):
            number, start = lines[start], start + 1
        if paragraphs := joiner.join_lines(lines[start:end]):
            yield number, paragraphs
            number = None


def _starts_block(lines: list[str], joiner: LineJoiner) -> bool:
    if parse_chair_heading(lines[0]) or _TITLE_PATTERN.match(lines[0]) or _CONTENTS_ENTRY_PATTERN.search(lines[0]):
        return True
    end = next((index for index, line in enumerate(lines) if _NUMBER_LINE_PATTERN.match(line)), None)
    paragraph = joiner.join_lines(lines[:end])[0]
    return bool(parse_speech_opening(paragraph, is_expected=False))


def _parse_block(number: str | None, paragraphs: list[str]) -> Block:
    first, *remaining = paragraphs
    if chair_name := parse_chair_heading(first):
        return Block(number, [], chair_name=chair_name)
    if match := _TITLE_PATTERN.fullmatch(first):
        title_lines = [match[2]]
        while remaining and _continues_title(title_lines[-1], remaining[0]):
            title_lines.append(remaining.pop(0))
        return Block(number, remaining, title=(match[1], " ".join(title_lines)))
    speaker = parse_speech_opening(first, is_expected=True)
    return Block(number, remaining, speaker) if speaker else Block(number, paragraphs)


def _continues_title(title: str, paragraph: str) -> bool:
    """A suffix such as "(debate)" starts in lower case, unlike a stage direction."""
    if is_direction(paragraph) and paragraph[1].isupper():
        return " " not in paragraph
    if paragraph.startswith("("):
        return True
    return len(title) >= _MIN_WRAPPED_TITLE_LENGTH and title[-1] != ")" and paragraph[-1] not in ".:"
