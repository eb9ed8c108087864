"""The pass for acts that a speaker names by a long title, such as "the directive on the posting of workers"."""

import re
from bisect import bisect
from collections.abc import Iterator
from operator import attrgetter

from ner import kb
from ner.languages import Language
from ner.linking.context import LinkContext, is_preceded_by
from ner.linking.patterns import get_patterns
from ner.records import Entity, Mention
from ner.text.normalization import canonicalize_spelling

_MAX_SUBJECT_WORDS = 24
# With more words before the act type, as in "Conference of the Parties to the Convention on…", a name is not the act's.
_MAX_LEADING_WORDS = 3
# The reports print some hyphens as dashes. Any other punctuation ends a title.
_WORD_PATTERN = re.compile(r"\w+(?:[-‐‑—'’/]\w+)*(?:(?<=s)['’](?= ))?")


def link_act_titles(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Add a mention for each title, replacing the `mentions` inside it. A title that is already linked is kept."""
    if not context.has_case:
        return mentions
    text, mentions = context.text, list(mentions)
    for type_start, type_end, subject_start in sorted(_find_title_heads(text, context.language)):
        index = bisect(mentions, type_start, key=attrgetter("end"))
        next_mentions = mentions[index : index + _MAX_SUBJECT_WORDS]
        start = type_start
        if next_mentions and next_mentions[0].start <= type_start:
            start = next_mentions[0].start
            if _is_protected(next_mentions[0]) or text.count(" ", start, type_start) > _MAX_LEADING_WORDS:
                continue
        limit = next((mention.start for mention in next_mentions if _is_protected(mention)), len(text))
        end = _find_subject_end(text, subject_start, limit, context.language)
        if end == subject_start:
            continue
        inner_mentions = [mention for mention in next_mentions if mention.start < end]
        if inner_mentions:
            end = max(end, inner_mentions[-1].end)
        entity = _resolve_title(text[start:type_end], text[type_start:type_end], text[subject_start:end], context)
        title_mention = Mention(start, end, text[start:end], "MISC", 1.0, "title", *entity)
        mentions[index : index + len(inner_mentions)] = [title_mention]
    return mentions


def _find_title_heads(text: str, language: Language) -> Iterator[tuple[int, int, int]]:
    """For each "directive on" or similar, yield the start and end of the act type, and the start of the subject."""
    patterns = get_patterns(language)
    # One `str.find` per word is several times faster than a single pattern for all words.
    for act_type in (*language.words.laws, *language.words.treaties):
        start = -1
        while (start := text.find(act_type, start + 1)) >= 0:
            connector = patterns.subject_connector.match(text, start + len(act_type))
            if not connector or text[start - 1 : start].isalpha():
                continue
            has_determiner = is_preceded_by(patterns.determiner, text, start, window=60)
            if has_determiner or not patterns.uncountable_noun.fullmatch(act_type):
                yield start, *connector.span()


def _is_protected(mention: Mention) -> bool:
    """Return True if no title may replace `mention`."""
    if mention.entity_id:
        return mention.entity_id not in kb.load_facts().act_title_part_ids
    return mention.type == "PER" or mention.found_by != "tagger"


def _find_subject_end(text: str, start: int, limit: int, language: Language) -> int:
    """Return the end of the subject that begins at `start` and does not pass `limit`, or `start` if there is none."""
    patterns, end, offset = get_patterns(language), start, start
    if patterns.non_subject.match(text, start):
        return start
    content_words: list[str] = []
    for _ in range(_MAX_SUBJECT_WORDS):
        word = _WORD_PATTERN.match(text, offset)
        if not word or (content_words and patterns.subject_terminator.match(text, offset)):
            return end
        if word.end() > limit:
            # "Air safety in Canada" is complete without the protected name, but "the future of Europe" is not.
            return end if patterns.adjunct.match(text, end) else start
        if not patterns.function_word.fullmatch(word[0]):
            # A capitalised subject ends at the first lowercase content word.
            if word[0].islower() and len(content_words) > 1 and all(map(str.istitle, content_words)):
                return end
            end = word.end()
            content_words.append(word[0])
        if not text.startswith(" ", word.end()):
            return end
        offset = word.end() + 1
    return start


def _resolve_title(head: str, act_type: str, subject: str, context: LinkContext) -> Entity:
    """Return the registry's act or an entity without an id. `head` is the title up to the end of `act_type`."""
    is_treaty = act_type in context.language.words.treaties
    # The words before "Convention" distinguish it from other conventions, but "EU" before "directive" does not.
    name = head if is_treaty else act_type.title()
    subject = context.patterns.leading_article.sub("", subject)
    title = canonicalize_spelling(f"{name} {context.language.title_link} {subject}")
    candidate = context.find_bundled_entity(title, "MISC", has_case=True)
    if not candidate and name != act_type.title():
        # A title may start with a short name, as in "Istanbul Convention on Preventing…".
        candidate = context.find_bundled_entity(name, "MISC", has_case=True)
    if candidate and candidate.entity.subtype in ("legislation", "treaty"):
        return candidate.entity
    return Entity(None, title, "treaty" if is_treaty else "legislation")
