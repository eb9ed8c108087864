"""Serialisation of labelled sentences to the formats that `readers` accepts."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Iterator

from ner.evaluation.offsets import validate_no_overlap
from ner.records import Label, Sentence
from ner.text.tokens import find_token_bounds

# Reserved values of AutoNER's .ck format.
CK_START_TOKEN, CK_END_TOKEN, CK_NO_TYPE = "<s>", "<eof>", "None"


def format_labelled_lines(sentences: Iterable[Sentence], format_: str) -> Iterator[str]:
    """Yield the lines of `sentences` in `format_`: "doccano", "jsonl", "ck", "io", "bio" or "bioes"."""
    for sentence_id, sentence in enumerate(sentences, 1):
        triples = [(label.start, label.end, label.types[0]) for label in sentence.labels]
        if format_ == "doccano":
            yield json.dumps({"text": sentence.text, "label": triples}, ensure_ascii=False)
        elif format_ == "jsonl":
            entities = [{"start": start, "end": end, "type": type_} for start, end, type_ in triples]
            yield json.dumps({"id": sentence_id, "text": sentence.text, "entities": entities}, ensure_ascii=False)
        else:
            yield from (*_format_token_rows(sentence, format_), "")


def build_token_tags(sentence: Sentence, tokens: list[tuple[int, int]], scheme: str) -> list[str]:
    """Return the tags of `sentence` in `scheme` (io, bio or bioes). Its labels must align with `tokens`."""
    validate_no_overlap(sentence)
    start_indices = {start: index for index, (start, _) in enumerate(tokens)}
    end_indices = {end: index for index, (_, end) in enumerate(tokens, 1)}
    tags = ["O"] * len(tokens)
    for label in sentence.labels:
        start, end = start_indices[label.start], end_indices[label.end]
        prefixes = ["I"] * (end - start)
        if scheme == "bioes":
            prefixes[0], prefixes[-1] = ("B", "E") if end - start > 1 else ("S", "S")
        elif scheme == "bio":
            prefixes[0] = "B"
        tags[start:end] = [f"{prefix}-{'_'.join(label.types[0].split())}" for prefix in prefixes]
    return tags


def split_tokens_at_labels(sentence: Sentence, labels: Iterable[Label]) -> list[tuple[int, int]]:
    """Return the token offsets of `sentence`, tokenized if it has none, split at every boundary of `labels`."""
    tokens = list(sentence.tokens or find_token_bounds(sentence.text))
    for offset in {offset for label in labels for offset in (label.start, label.end)}:
        index = bisect_left(tokens, (offset,)) - 1
        if index >= 0 and offset < tokens[index][1]:
            start, end = tokens[index]
            tokens[index : index + 1] = (start, offset), (offset, end)
    return tokens


def _format_token_rows(sentence: Sentence, format_: str) -> list[str]:
    tokens = split_tokens_at_labels(sentence, sentence.labels)
    words = [sentence.text[start:end] for start, end in tokens]
    tagged_words = zip(words, build_token_tags(sentence, tokens, "bio" if format_ == "ck" else format_), strict=True)
    if format_ != "ck":
        return [f"{word} {tag}" for word, tag in tagged_words]
    rows = [f"{word} {'O' if tag[0] == 'I' else 'I'} {tag[2:] or CK_NO_TYPE}" for word, tag in tagged_words]
    return [f"{CK_START_TOKEN} O {CK_NO_TYPE}", *rows, f"{CK_END_TOKEN} I {CK_NO_TYPE}"]
