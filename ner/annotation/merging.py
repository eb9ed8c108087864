"""Collect the citations, dictionary labels and tagger spans of texts, and resolve their overlaps.

1. A citation replaces everything that it overlaps.
2. A span replaces the labels inside it ("Bank of France"), unless it starts with labels that are joined by hyphens
   ("EU-Russia Summit"), or a label has a type that the tagger does not predict.
3. Otherwise a label replaces the spans that it overlaps, unless a title marks the same words as a person
   ("Mr France"). The span selects among the label's types, and a doubtful label needs a confirming span.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

from ner.annotation.citations import CITATION_SOURCE, find_citations
from ner.annotation.span_boundaries import adjust_span_boundaries
from ner.dictionary.bundled import CORE_SOURCE
from ner.dictionary.derivation import DERIVATION_SOURCE
from ner.dictionary.labelling import Labeller
from ner.languages import ENGLISH, Language
from ner.linking.act_search import NameMatch
from ner.linking.context import is_preceded_by
from ner.linking.patterns import get_patterns
from ner.records import Label, Mention, Span
from ner.tagger.base import Tagger
from ner.text.tokens import Tokens, tokenize_in_chunks, tokenize_texts

# The number of characters that are inspected on either side of a mention.
_CONTEXT_WINDOW = 16
_COMPOUND_SEPARATORS = frozenset("-–/")

# One list per text.
BatchSpans = list[list[Span]]
BatchLabels = list[list[Label]]
BatchActNames = list[list[NameMatch]]


@dataclass(frozen=True)
class TaggerWithDictionaries:
    """Produces merged but unlinked mentions from `tagger` and `labeller`, for training and scoring."""

    tagger: Tagger
    labeller: Labeller

    def tag(self, texts: Iterable[str]) -> list[list[Mention]]:
        """Return the mentions of each of `texts`."""
        texts, find_labels = list(texts), self.labeller.drop_phrase_matchers().label
        spans, labels, _ = find_candidates(texts, self.tagger.find_spans, find_labels, [None] * len(texts))
        return merge_batch(texts, spans, labels, self.tagger.types, ENGLISH)


def find_candidates(
    texts: Sequence[str],
    find_spans: Callable[[Tokens], BatchSpans],
    find_labels: Callable[[Tokens], BatchLabels],
    stored_spans: Sequence[list[Span] | None],
    find_act_names: Callable[[Tokens], BatchActNames] | None = None,
) -> tuple[BatchSpans, BatchLabels, BatchActNames]:
    """Return the spans, labels and act names of each of `texts`. `find_spans` runs only where `stored_spans` has None.

    A long text is processed in chunks, because its tokens need many times the memory of the text.
    """
    act_names = [list[NameMatch]() for _ in texts]
    spans, labels = [text_spans or [] for text_spans in stored_spans], [list[Label]() for _ in texts]
    for positions, tokens in tokenize_in_chunks(texts):
        _collect_chunks(labels, positions, find_labels(tokens))
        if find_act_names:
            _collect_chunks(act_names, positions, find_act_names(tokens))
        untagged = {
            (index, offset): chunk
            for (index, offset), chunk in zip(positions, tokens.texts, strict=True)
            if stored_spans[index] is None
        }
        if untagged:
            untagged_tokens = tokens if len(untagged) == len(positions) else tokenize_texts(list(untagged.values()))
            _collect_chunks(spans, list(untagged), find_spans(untagged_tokens))
    return spans, labels, act_names


def label_and_merge_batch(
    tokens: Tokens, spans: BatchSpans, labeller: Labeller, tagger_types: Sequence[str], language: Language = ENGLISH
) -> list[list[Mention]]:
    """Run `labeller` on `tokens`, and merge the labels of each text with its `spans`."""
    labels = labeller.drop_phrase_matchers().label(tokens, language)
    return merge_batch(tokens.texts, spans, labels, tagger_types, language)


def merge_batch(
    texts: Sequence[str], spans: BatchSpans, labels: BatchLabels, types: Sequence[str], language: Language
) -> list[list[Mention]]:
    """Apply `merge_spans_and_labels` to each of `texts`. `types` are the types that the tagger predicts."""
    return [merge_spans_and_labels(*item, types, language) for item in zip(texts, spans, labels, strict=True)]


def merge_spans_and_labels(
    text: str, spans: list[Span], labels: list[Label], tagger_types: Sequence[str], language: Language = ENGLISH
) -> list[Mention]:
    """Return the mentions of `text`. `spans`, `labels` and the result are each sorted and free of overlaps."""
    labels = [label for label in labels if label.types]
    if citations := find_citations(text, language):
        cited_offsets = {offset for citation in citations for offset in range(citation.start, citation.end)}
        labels = [label for label in labels if cited_offsets.isdisjoint(range(label.start, label.end))]
        labels = sorted(citations + labels)
    return [
        mention
        for cluster in _cluster_overlaps(adjust_span_boundaries(text, spans, language), labels)
        for mention in _resolve_overlap(text, *cluster, tagger_types, language)
        if not (mention.text.isupper() and _is_uppercase_stop_word(text, mention, language))
    ]


def _cluster_overlaps(spans: list[Span], labels: list[Label]) -> list[tuple[list[Span], list[Label]]]:
    """Group the `spans` and `labels` that overlap directly or transitively."""
    clusters: list[tuple[list[Span], list[Label]]] = []
    candidates: list[Span | Label] = [*spans, *labels]
    cluster_end = 0
    for candidate in sorted(candidates, key=attrgetter("start")):
        if candidate.start >= cluster_end:
            clusters.append(([], []))
        cluster_spans, cluster_labels = clusters[-1]
        if isinstance(candidate, Span):
            cluster_spans.append(candidate)
        else:
            cluster_labels.append(candidate)
        if candidate.end > cluster_end:
            cluster_end = candidate.end
    return clusters


def _resolve_overlap(
    text: str, spans: list[Span], labels: list[Label], tagger_types: Sequence[str], language: Language
) -> list[Mention]:
    labels = [label for label in labels if not label.doubtful or any(_has_same_type(span, label) for span in spans)]
    if not labels or (len(spans) == 1 and _should_prefer_span(text, spans[0], labels, tagger_types, language)):
        return [Mention(start, end, text[start:end], type_, score, "tagger") for start, end, type_, score in spans]
    return [_convert_label(text, label, spans[0] if spans else None) for label in labels]


def _has_same_type(span: Span, label: Label) -> bool:
    # A user's dictionary may have arbitrary types, so only the distinction between PER and the rest is compared.
    if label.source == CORE_SOURCE:
        return span.type in label.types
    return (span.type == "PER") == ("PER" in label.types)


def _is_uppercase_stop_word(text: str, mention: Mention, language: Language) -> bool:
    """Return True for "WHO" or "US" among uppercase words, unless an article precedes it or a hyphen follows."""
    stop_words = language.words.stop
    if mention.text.lower() not in stop_words or text.startswith("-", mention.end):
        return False
    window_start, window_end = max(mention.start - _CONTEXT_WINDOW, 0), mention.end + _CONTEXT_WINDOW
    previous_words = text[window_start : mention.start].split()[-1:]
    if any(get_patterns(language).leading_article.match(f"{word.lower()} ") for word in previous_words):
        return False
    uppercase_neighbours = list(filter(str.isupper, previous_words + text[mention.end : window_end].split()[:1]))
    if len(uppercase_neighbours) == 1:
        return uppercase_neighbours[0].lower() in stop_words or text[window_start:window_end].isupper()
    return len(uppercase_neighbours) == 2


def _should_prefer_span(
    text: str, span: Span, labels: list[Label], tagger_types: Sequence[str], language: Language
) -> bool:
    first_label, last_label = labels[0], labels[-1]
    if first_label.start < span.start or span.end < last_label.end:
        return False
    for label in labels:
        if label.source == CITATION_SOURCE or label.types[0] not in tagger_types:
            return False
    if len(labels) > 1 and first_label.start == span.start:
        return any(text[left.end : right.start] not in _COMPOUND_SEPARATORS for left, right in pairwise(labels))
    if (first_label.start, last_label.end) != (span.start, span.end):
        return True
    if first_label.source == DERIVATION_SOURCE:
        # A capitalised word may be a name of its own, such as the surname "Russo" or the "Ukrainefazilität".
        return text[span.start].isupper()
    if span.type != "PER" or "PER" in first_label.types:
        return False
    return is_preceded_by(get_patterns(language).person_title, text, span.start, _CONTEXT_WINDOW)


def _convert_label(text: str, label: Label, span: Span | None) -> Mention:
    type_ = span.type if span and span.type in label.types else label.types[0]
    found_by = "dictionary"
    if label.source == CITATION_SOURCE:
        found_by = "citation"
    elif span and (span.start, span.end, span.type) == (label.start, label.end, type_):
        found_by = "both"
    return Mention(label.start, label.end, text[label.start : label.end], type_, 1.0, found_by, *label.entity)


def _collect_chunks[T: (Span, Label, NameMatch)](
    items_per_text: list[list[T]], positions: list[tuple[int, int]], items_per_chunk: list[list[T]]
) -> None:
    """Append the items of each chunk to its text. `positions` has the text index and the offset of each chunk."""
    for (index, offset), items in zip(positions, items_per_chunk, strict=True):
        if offset:
            items = [item._replace(start=item.start + offset, end=item.end + offset) for item in items]
        items_per_text[index] += items
