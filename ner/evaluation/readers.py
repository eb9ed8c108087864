"""Readers of labelled sentences: annotation tools' JSON, tagged tokens in JSON or in columns, and AutoNER's .ck."""

import logging
import re
from collections.abc import Iterator
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Any

from ner.errors import PlenaryError
from ner.evaluation.annotation_exports import is_skipped_or_rejected, parse_labelled_record
from ner.evaluation.writers import CK_END_TOKEN, CK_NO_TYPE, CK_START_TOKEN
from ner.io import table_formats
from ner.io.documents import JSON_SUFFIXES, parse_json_line
from ner.io.files import get_format_suffix, read_lines
from ner.records import Label, Sentence
from ner.text.tokens import has_unspaced_script

log = logging.getLogger(__name__)

_TAG_PATTERN = re.compile(r"O|[BIESLUM]-\S+")
# Types accepted without the I- prefix of the IO scheme. Any other unprefixed tag is probably a typo.
_UNPREFIXED_TYPES = ("PER", "ORG", "LOC", "MISC", "PERSON", "ORGANIZATION", "LOCATION")
# Hugging Face data sets store tags as integers, usually with the CoNLL-2003 numbering.
_TAG_BY_ID = dict(enumerate(("O", "B-PER", "I-PER", "B-ORG", "I-ORG", "B-LOC", "I-LOC", "B-MISC", "I-MISC")))


def read_labelled_sentences(path: Path) -> list[Sentence]:
    """Read the sentences and labels in `path`, a JSON file or a file with one token per line."""
    if (format_ := table_formats.detect_table_format(path)) in table_formats.BINARY_FORMATS:
        raise PlenaryError(f"{path} is a table ({format_}). Labels must be in JSON or have one token per line.")
    sentences = list(_read_json(path) if get_format_suffix(path) in JSON_SUFFIXES else _read_columns(path))
    if not sentences:
        raise PlenaryError(f"{path} contains no sentences.")
    return sentences


def _read_json(path: Path) -> Iterator[Sentence]:
    has_integer_tags, skipped_count = False, 0
    for location, record in _read_json_records(path):
        if not isinstance(record, dict):
            raise PlenaryError(f'{location}: expected an object with a string under "text".')
        tags = record.get("ner_tags", record.get("tags"))
        if "tokens" in record and isinstance(tags, list):
            has_integer_tags |= any(isinstance(tag, int) for tag in tags)
            yield from _parse_tagged_tokens(record["tokens"], tags, location)
        elif is_skipped_or_rejected(record):
            skipped_count += 1
        else:
            yield parse_labelled_record(record, location)
    if has_integer_tags:
        log.warning("%s has integer tags. Starting at 0, they are read as %s.", path, ", ".join(_TAG_BY_ID.values()))
    if skipped_count:
        log.warning("%s: ignoring %d texts that the annotator skipped or rejected.", path, skipped_count)


def _read_json_records(path: Path) -> Iterator[tuple[str, object]]:
    if path.is_file() and table_formats.read_head_without_fence(path).startswith("["):
        for item_number, item in enumerate(table_formats.read_json_array(path), 1):
            yield f"{path}, item {item_number}", item
        return
    for line_number, line in enumerate(read_lines(path), 1):
        if line.strip() and not table_formats.CODE_FENCE.match(line):
            location = f"{path}, line {line_number}"
            yield location, parse_json_line(line, location)


def _parse_tagged_tokens(words: object, raw_tags: list[Any], location: str) -> Iterator[Sentence]:
    if not isinstance(words, list) or len(words) != len(raw_tags) or not all(isinstance(word, str) for word in words):
        raise PlenaryError(f'{location}: expected a list of strings under "tokens", with one tag per token.')
    tags = [_TAG_BY_ID.get(tag) if isinstance(tag, int) else _parse_tag(["", str(tag)]) for tag in raw_tags]
    if None in tags:
        raise PlenaryError(f"{location}: expected tags such as O, B-ORG or I-ORG; got {raw_tags[tags.index(None)]!r}.")
    if words:
        yield _build_sentence(words, list(filter(None, tags)))


def _read_columns(path: Path) -> Iterator[Sentence]:
    """Read rows with the token in the first column and the tag in the last. An empty line ends a sentence."""
    rows = ((number, _split_cells(line)) for number, line in enumerate(read_lines(path), 1) if not _is_comment(line))
    is_ck = get_format_suffix(path) == ".ck"
    separators = (CK_START_TOKEN, CK_END_TOKEN) if is_ck else ("-DOCSTART-",)
    expected = "a token, then I or O, and a type" if is_ck else "a token, then a tag such as O, B-ORG or I-ORG"
    for is_separator, sentence_rows in groupby(rows, lambda row: not row[1] or row[1][0] in separators):
        if is_separator:
            continue
        words, tags = [], []
        for line_number, cells in _drop_token_numbers(list(sentence_rows)):
            tag = _parse_ck_tag(cells) if is_ck else _parse_tag(cells)
            if tag is None:
                raise PlenaryError(f"{path}, line {line_number}: expected {expected}; got {' '.join(cells)[:80]!r}.")
            words.append(cells[0])
            tags.append(tag)
        yield _build_sentence(words, tags)


def _is_comment(line: str) -> bool:
    if not line.startswith("#"):
        return bool(table_formats.CODE_FENCE.match(line))
    # A line that starts with # is a token row if it ends in a tag.
    return " = " in line or not (_parse_tag(line.split()) or _parse_ck_tag(line.split()))


def _drop_token_numbers(rows: list[tuple[int, list[str]]]) -> list[tuple[int, list[str]]]:
    """Reduce `rows` to token and tag if they have the five Universal NER columns: number, token, tag and two more."""
    is_numbered = all(len(cells) > 2 and cells[0] == str(number) for number, (_, cells) in enumerate(rows, 1))
    if is_numbered and all(_parse_tag(cells[:3]) for _, cells in rows):
        return [(line_number, cells[1:3]) for line_number, cells in rows]
    return rows


def _split_cells(line: str) -> list[str]:
    cells = line.split()
    # In a file with one character per line, a space is also a token.
    return [" ", *cells] if len(cells) == 1 and line[0].isspace() and _TAG_PATTERN.fullmatch(cells[0]) else cells


def _build_sentence(words: list[str], tags: list[str]) -> Sentence:
    is_per_character = " " in words or (max(map(len, words)) == 1 and has_unspaced_script("".join(words)))
    separator = "" if is_per_character else " "
    starts = list(accumulate((len(word) + len(separator) for word in words), initial=0))
    labels = (Label(starts[first], starts[end] - len(separator), (type_,)) for first, end, type_ in decode_tags(tags))
    tokens = ((start, start + len(word)) for start, word in zip(starts, words, strict=False) if word != " ")
    return Sentence(separator.join(words), tuple(labels), tuple(tokens))


def decode_tags(tags: list[str]) -> Iterator[tuple[int, int, str]]:
    """Yield the start, end and type of spans in `tags` of any scheme. As in conlleval, I- can also start a span."""
    start = 0
    for end, (tag, next_tag) in enumerate(pairwise([*tags, "O"]), 1):
        if tag == "O":
            start = end
        elif tag[0] in "ESLU" or next_tag[0] in "BSUO" or tag[2:] != next_tag[2:]:
            yield start, end, tag[2:]
            start = end


def _parse_tag(cells: list[str]) -> str | None:
    if len(cells) < 2:
        return None
    # Label Studio's CoNLL export keeps the spaces in a type name.
    if cells[1:3] == ["-X-", "_"] and len(cells) > 4 and _TAG_PATTERN.fullmatch(cells[3]):
        return " ".join(cells[3:])
    tag = f"I-{cells[-1]}" if cells[-1] in _UNPREFIXED_TYPES else cells[-1]
    return tag if _TAG_PATTERN.fullmatch(tag) else None


def _parse_ck_tag(cells: list[str]) -> str | None:
    """Convert .ck `cells` to a BIO tag. In that format, I is a break before the token and O a tie to the previous."""
    match cells:
        case [_, "I" | "O" as boundary, type_]:
            return "O" if type_ == CK_NO_TYPE else f"{'B' if boundary == 'I' else 'I'}-{type_}"
    return None
