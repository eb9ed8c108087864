"""Merge and link texts whose tagger spans are marked inline, as in "[Rosji LOC]", so that no network is loaded."""

import re
from functools import cache

from ner.annotation.config import AnnotatorConfig
from ner.linking.context import SpeakerContext
from ner.records import Span
from ner.text.tokens import tokenize_texts

# The score is optional: "[Zamykam PER 0.6]".
SPAN_PATTERN = re.compile(r"\[([^\]]+) ([A-Z]+)(?: ([\d.]+))?\]")


@cache
def get_default_annotator():
    return AnnotatorConfig().build_annotator()


def parse_marked_text(marked_text):
    """Return `marked_text` without its markers, and the marked spans."""
    text, spans = marked_text, []
    while match := SPAN_PATTERN.search(text):
        name, type_, score = match.groups()
        spans.append(Span(match.start(), match.start() + len(name), type_, float(score or 1)))
        text = text[: match.start()] + name + text[match.end() :]
    return text, spans


def link_mentions(marked_text, language="en", annotator=None, *, speaker_names=(), **context_fields):
    """Return the mentions from the marked spans and the dictionaries. `SpeakerContext` gets `context_fields`."""
    text, spans = parse_marked_text(marked_text)
    annotator, tokens = annotator or get_default_annotator(), tokenize_texts([text])
    labels = annotator.find_labels(tokens, language, speaker_names)
    [mentions] = annotator.build_mentions(tokens, language, [spans], labels, [SpeakerContext(**context_fields)])
    return mentions


def map_ids_by_text(*arguments, **options):
    """Return the entity id of each mention from `link_mentions`, by the mention's text."""
    return {mention.text: mention.entity_id for mention in link_mentions(*arguments, **options)}


def list_ids(*arguments, **options):
    """Return the entity id of each mention from `link_mentions`, in order."""
    return [mention.entity_id for mention in link_mentions(*arguments, **options)]
