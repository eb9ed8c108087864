"""Split a Turtle file at statement boundaries, for parallel parsing and to confine an error to one statement.

The scanner tracks only strings, IRIs and comments, to distinguish a statement terminator from a full stop in text.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pyoxigraph

from ner.io.files import GZIP_ERRORS, MAX_RECORD_SIZE, open_bytes
from ner.records import MAX_RAW_LENGTH, Reject

CHUNK_BYTES = 1 << 20
MAX_STATEMENT_BYTES = MAX_RECORD_SIZE
_READ_BYTES = 1 << 16

_TERM_REGEX = rb"(?:<[^>\n]*+>|[\w-]*+:\S*+)"
_KEYWORD_REGEX = rb"(?:@prefix|@base|(?i:prefix|base)(?=\s++(?:<|[\w.-]*+:)))"
# Subject, predicate and the start of an object: no line that continues a statement has all three.
_START_REGEX = rb"(?:%s\s++(?:a|%s)\s++[^\s;,.]|%s)" % (_TERM_REGEX, _TERM_REGEX, _KEYWORD_REGEX)
# Prevents the opening quotes of the next string, which precede text, from closing an unterminated long string. Text can
# start with punctuation, so quotes after a word and a space, as after a predicate, set the group `ambiguous`.
_STRING_END_REGEX = rb"(?:(?=@[a-z]|\^\^)|(?=\s*+[;,.\])])(?:(?<![\w>][ \t]...)|(?P<ambiguous>)))"
_LONG_STRING_REGEX, _SHORT_STRING_REGEX = (
    b"%s|%s" % (regex, regex.replace(b'"', b"'"))
    for regex in (rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""', rb'"(?!"")(?:[^"\\\n]++|\\.)*+"')
)
_WHITESPACE_PATTERN = re.compile(rb"(?:\s++|#[^\r\n]*+|\xef\xbb\xbf)*+")
# A statement with ambiguous quotes matches only if another statement or the end of the data follows.
_STATEMENT_PATTERN = re.compile(
    rb"""(?:[^"'<#.\\\n]++|(?:%s)%s|%s|<[^>\n]*+>|\\.|\.(?=[^\s#])|#[^\r\n]*+|\n(?!%s))*+(?:\.|\n|\Z)"""
    % (_LONG_STRING_REGEX, _STRING_END_REGEX, _SHORT_STRING_REGEX, _START_REGEX)
    + rb"(?(ambiguous)(?=%s(?:%s|\Z)))" % (_WHITESPACE_PATTERN.pattern, _START_REGEX),
    re.DOTALL,
)
_DIRECTIVE_PATTERN = re.compile(rb"%s[^<\n]*+\s*+<[^>\n]*+>(?:\s*+\.)?" % _KEYWORD_REGEX)
_NEXT_START_PATTERN = re.compile(rb"\n(?=%s)" % _START_REGEX)
STATEMENT_START_PATTERN = re.compile(_START_REGEX)


class Chunk(NamedTuple):
    """Complete statements from `path` in `body`. `header` declares the current base and prefixes on one line."""

    path: str
    first_line: int
    header: bytes
    body: bytes


def iter_statement_bounds(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each statement in `data`. A malformed one ends where a line starts the next."""
    position = 0
    while (start := _WHITESPACE_PATTERN.match(data, position).end()) < len(data):  # type: ignore[union-attr]
        match = _DIRECTIVE_PATTERN.match(data, start) or _STATEMENT_PATTERN.match(data, start)
        match = match or _NEXT_START_PATTERN.search(data, start)
        position = match.end() if match else len(data)
        yield start, position


def build_reject(path: str, line_number: int, reason: str, raw: bytes) -> Reject:
    return Reject(path, f"line {line_number}", reason, raw[:MAX_RAW_LENGTH].decode(errors="backslashreplace").strip())


def scan_chunks(path: Path, header: bytes, *, chunk_bytes: int = CHUNK_BYTES) -> Iterator[Chunk | Reject]:
    """Split the file at `path` into chunks of about `chunk_bytes`. `header` declares the default base and prefixes."""
    line, data, gzip_error, is_eof = 1, b"", None, False
    with open_bytes(path) as file:
        while not is_eof:
            # With this read-ahead, every statement within the size limit is scanned in full.
            blocks, size = [data], len(data)
            while size < 2 * MAX_STATEMENT_BYTES and not is_eof:
                try:
                    blocks.append(file.read1(_READ_BYTES))
                except GZIP_ERRORS as error:
                    gzip_error = f"the gzip file is corrupt, and is unreadable after this line: {error}"
                size, is_eof = size + len(blocks[-1]), bool(gzip_error) or not blocks[-1]
            data, consumed_bytes = b"".join(blocks), 0
            del blocks
            for start, end in _iter_chunk_bounds(data, len(data) if is_eof else MAX_STATEMENT_BYTES, chunk_bytes):
                body = data[start:end]
                line += data.count(b"\n", consumed_bytes, start)
                if len(body) > MAX_STATEMENT_BYTES:
                    reason = f"the statement size is over {MAX_STATEMENT_BYTES >> 20} MB"
                    yield build_reject(str(path), line, f"{reason}; the rest of the file was skipped", body)
                    return
                if _DIRECTIVE_PATTERN.fullmatch(body) and (new_header := _apply_directive(header, body)):
                    header = new_header
                else:
                    yield Chunk(str(path), line, header, body)
                line, consumed_bytes = line + body.count(b"\n"), end
            if not consumed_bytes and not is_eof:
                consumed_bytes = data.rfind(b"\n") + 1 or len(data)
                line += data.count(b"\n")
            data = data[consumed_bytes:]
    if gzip_error:
        yield build_reject(str(path), line, gzip_error, b"")


def _iter_chunk_bounds(data: bytes, max_start: int, chunk_bytes: int) -> Iterator[tuple[int, int]]:
    """Yield ranges of statements that start at or before `max_start`. Each directive is a separate range."""
    chunk_start = chunk_end = 0
    is_after_directive = True
    for start, end in iter_statement_bounds(data):
        if start > max_start:
            break
        is_directive = data[start] in b"@PpBb" and bool(_DIRECTIVE_PATTERN.match(data, start))
        # The fragments of an invalid statement stay in one chunk, up to `MAX_STATEMENT_BYTES`.
        size = end - chunk_start
        is_full = size > chunk_bytes and (size > MAX_STATEMENT_BYTES or STATEMENT_START_PATTERN.match(data, start))
        if is_directive or is_after_directive or is_full:
            if chunk_end:
                yield chunk_start, chunk_end
            chunk_start = start
        chunk_end, is_after_directive = end, is_directive
    if chunk_end:
        yield chunk_start, chunk_end


def _apply_directive(header: bytes, directive: bytes) -> bytes | None:
    parser = pyoxigraph.parse(header + directive, pyoxigraph.RdfFormat.TURTLE)
    try:
        list(parser)
    except SyntaxError:
        return None
    return format_header(parser.base_iri, dict(sorted(parser.prefixes.items())))


def format_header(base_iri: str | None, prefixes: dict[str, str]) -> bytes:
    declarations = "".join(f"@prefix {name}: <{iri}> . " for name, iri in prefixes.items())
    return f"@base <{base_iri}> . {declarations}".encode()
