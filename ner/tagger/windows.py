"""Split a long text into overlapping windows, so that every word is tagged once and with context on both sides."""

from collections.abc import Iterator

from ner.text.tokens import Indices


def split_into_windows(word_starts: Indices, piece_count: int, window_size: int) -> Iterator[tuple[slice, slice]]:
    """Yield up to `window_size` pieces, and the words that they tag. `word_starts` indexes every word's first piece."""
    margin, start_word = window_size // 6, 0
    while start_word < len(word_starts):
        start = int(word_starts[word_starts.searchsorted(word_starts[start_word] - margin)])
        end, end_word = piece_count, len(word_starts)
        if start + window_size < piece_count:
            end_word = int(word_starts.searchsorted(start + window_size - margin))
            boundary = int(word_starts[word_starts.searchsorted(start + window_size, side="right") - 1])
            end = boundary if boundary > word_starts[end_word - 1] else start + window_size
        yield slice(start, end), slice(start_word, end_word)
        start_word = end_word
