"""Data augmentation by entity replacement and by sentence truncation."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from ner.dictionary.entries import Dictionary, Entry
from ner.records import Label, Sentence, Span
from ner.tagger.scheme import OUTSIDE
from ner.text.tokens import find_token_bounds
from ner.training.examples import Example, build_examples_from_labels, decode_examples

# Only labels above this probability supply a replacement name or a truncation point.
_MIN_CONFIDENCE = 0.95
_SWAP_PROBABILITY = 0.7
# The minimum length of a truncated sentence in tokens, and of its first word in characters.
_MIN_LENGTH = 5


class EntitySwapper:
    """Replaces names in `examples` with same-type names from them and `dictionary`, so that a network uses context."""

    def __init__(self, examples: Sequence[Example], dictionary: Dictionary, types: Sequence[str]) -> None:
        self._types = types
        self._templates = [(text, spans) for text, spans in decode_examples(examples, types) if spans]
        names = {(entry.name, entry.type) for entry in dictionary if entry.type}
        for text, spans in self._templates:
            names.update((text[span.start : span.end], span.type) for span in spans if span.score > _MIN_CONFIDENCE)
        # Keyed by type and by whether a name is multi-word: "French" can replace "Polish", but "Lisbon Treaty" cannot.
        self._names: dict[tuple[str, bool], list[str]] = defaultdict(list)
        for name, type_ in sorted(names):
            self._names[type_, " " in name].append(name)

    def sample_examples(self, example_count: int, rng: np.random.Generator) -> list[Example]:
        """Return `example_count` random examples with replaced names, or none if no example has a name."""
        if not self._templates:
            return []
        templates = (self._templates[index] for index in rng.integers(len(self._templates), size=example_count))
        return build_examples_from_labels([self._swap_names(*template, rng) for template in templates], self._types)

    def _swap_names(self, text: str, spans: list[Span], rng: np.random.Generator) -> Sentence:
        new_text, labels, offset = "", [], 0
        for span in spans:
            name = text[span.start : span.end]
            candidates = self._names[span.type, " " in name]
            if candidates and rng.random() < _SWAP_PROBABILITY:
                name = candidates[rng.integers(len(candidates))]
            new_text += text[offset : span.start] + name
            labels.append(Label(len(new_text) - len(name), len(new_text), (span.type,)))
            offset = span.end
        return Sentence(new_text + text[offset:], tuple(labels))


def build_person_name_variants(names: Iterable[str]) -> Dictionary:
    """Return three forms of every multi-word name in `names`: full name, surname, and initial with surname."""
    parts = (name.split(" ", 1) for name in names if " " in name)
    forms = (form for first, last in parts for form in (f"{first} {last}", last, f"{first[0]}. {last}"))
    return Dictionary.from_entries(Entry(form, "PER", "swapping") for form in forms)


def sample_truncated_examples(examples: Sequence[Example], max_count: int, rng: np.random.Generator) -> list[Example]:
    """Truncate up to `max_count` `examples` to start at a newly capitalised non-entity word, a rare case in text."""
    truncated_examples = []
    for text, targets in (examples[index] for index in rng.integers(len(examples), size=max_count).tolist()):
        candidates = [
            (index, start)
            for index, (start, end) in enumerate(find_token_bounds(text)[: 1 - _MIN_LENGTH])
            if end - start >= _MIN_LENGTH and text[start:end].islower() and targets[index, OUTSIDE] > _MIN_CONFIDENCE
        ]
        if candidates:
            index, start = candidates[rng.integers(len(candidates))]
            truncated_examples.append(Example(text[start].upper() + text[start + 1 :], targets[index:]))
    return truncated_examples
