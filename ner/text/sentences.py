"""Sentence splitting. It needs no data files, so executors download nothing."""

from bisect import bisect
from collections.abc import Iterator, Sequence

import sentencex

# A start offset and an exclusive end offset.
type Bounds = tuple[int, int]
# A record that starts with its bounds.
type _Name = tuple[int, int, *tuple[object, ...]]


def find_sentence_bounds(text: str, language: str = "en") -> Iterator[Bounds]:
    """Yield the start and end offsets of the sentences of `text` in `language`. A newline always ends a sentence."""
    line_start = 0
    # sentencex rejects a lone surrogate. Its replacement has the same length.
    for line in text.encode(errors="replace").decode().split("\n"):
        for sentence in sentencex.get_sentence_boundaries(language, line):
            start, padded_text = line_start + sentence["start_index"], sentence["text"]
            if not padded_text.isspace():
                yield start + len(padded_text) - len(padded_text.lstrip()), start + len(padded_text.rstrip())
        line_start += len(line) + 1


def split_sentences(text: str, language: str = "en") -> list[str]:
    """Return the sentences of `text` in `language`."""
    return [text[start:end] for start, end in find_sentence_bounds(text, language)]


def find_enclosing_sentences(sentences: Sequence[Bounds], names: Sequence[_Name]) -> list[Bounds]:
    """Return the sentence of each of `names`. A boundary of `sentences` that falls inside a name is ignored."""
    starts, ends = [start for start, _ in sentences], [end for _, end in sentences]
    for start, end, *_ in reversed(names):
        first_index, last_index = bisect(starts, start) - 1, bisect(starts, end - 1) - 1
        del starts[first_index + 1 : last_index + 1], ends[first_index:last_index]
    return [(starts[index], ends[index]) for index in (bisect(starts, name[0]) - 1 for name in names)]
