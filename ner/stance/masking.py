"""Replace the names in sentences with a placeholder, so that a score cannot depend on who is named."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from ner.text.sentences import Bounds

# The object replacement character.
PLACEHOLDER = "\ufffc"


def mask_names(text: str, spans: Iterable[Bounds], start: int = 0, end: int | None = None) -> str:
    """Return `text[start:end]` with `PLACEHOLDER` as a separate word for each of the sorted, disjoint `spans`."""
    parts = []
    for span_start, span_end in spans:
        parts.append(text[start:span_start])
        start = span_end
    return f" {PLACEHOLDER} ".join(part.replace(PLACEHOLDER, " ") for part in (*parts, text[start:end]))


def mask_sentences(text: str, spans: Iterable[Bounds], sentences: Iterable[Bounds]) -> Iterator[str]:
    """Yield each sentence of `text` that has a name, masked. `sentences` has the sentence of each of `spans`."""
    for sentence, pairs in groupby(zip(sentences, spans, strict=True), itemgetter(0)):
        yield mask_names(text, map(itemgetter(1), pairs), *sentence)
