"""Parse a chunk of Turtle or N-Triples strictly, and reject only its invalid statements."""

import re
from contextlib import suppress

from pyoxigraph import Quad, RdfFormat, parse

from ner.records import Reject
from ner.sources.turtle_scanner import STATEMENT_START_PATTERN, Chunk, build_reject, iter_statement_bounds

# The position in a parser error is relative to the parsed bytes, not to the file.
_ERROR_POSITION_PATTERN = re.compile(r"^Parser error [^:]*: ")


def parse_chunk(chunk: Chunk) -> tuple[list[Quad], list[Reject]]:
    """Return the triples of the valid statements in `chunk`, and one `Reject` per invalid statement."""
    # The parser's error recovery can silently drop the remaining input, so statements are retried one by one.
    with suppress(SyntaxError):
        return list(parse(chunk.header + chunk.body, RdfFormat.TURTLE)), []
    triples: list[Quad] = []
    # The end offset of each invalid statement, by its line number, error message and start offset.
    error_ends: dict[tuple[int, str, int], int] = {}
    line_number, previous_start, error_key = chunk.first_line, 0, None
    for start, end in iter_statement_bounds(chunk.body):
        line_number, previous_start = line_number + chunk.body.count(b"\n", previous_start, start), start
        try:
            triples += list(parse(chunk.header + chunk.body[start:end], RdfFormat.TURTLE))
            error_key = None
        except SyntaxError as error:
            # A string with a missing quote is split at its full stops. Its fragments are merged into one reject.
            if error_key is None or STATEMENT_START_PATTERN.match(chunk.body, start):
                error_key = line_number, _ERROR_POSITION_PATTERN.sub("", error.msg), start
            error_ends[error_key] = end
    errors = ((line, reason, chunk.body[start:end]) for (line, reason, start), end in error_ends.items())
    return triples, [build_reject(chunk.path, *error) for error in errors]
