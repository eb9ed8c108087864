"""The pass for two names that a conjunction joins: "the Court and the United Nations", "North and South Korea"."""

import re
from collections.abc import Iterator
from functools import cache

from ner.dictionary.bundled import CORE_TYPES
from ner.languages import Language
from ner.languages.language import join_patterns
from ner.linking.act_index import get_act_index
from ner.linking.alias_index import LinkCandidate
from ner.linking.context import LinkContext, normalize_cached_name
from ner.records import Mention

type _Bounds = tuple[int, int]

# The limits of the conjunct that lacks the shared words.
_MAX_CONJUNCT_WORDS, _CONJUNCT_WINDOW = 3, 50
# The length of the longest conjunction with its spaces and an article.
_MARGIN = 9
_MIN_COMPOUND_HEAD_LENGTH = 4
_WORD_PATTERN = re.compile(r"\w[\w-]*")
_SHARED_WORDS_BOUNDARY_PATTERN = re.compile("[ -]")


def link_coordinated_names(mentions: list[Mention], context: LinkContext) -> list[Mention]:
    """Link both names around each conjunction that is inside an unlinked mention or next to a mention."""
    pattern = _compile_conjunction_pattern(context.language)
    # Conjunctions are far more frequent than mentions, so the search starts from the mentions.
    text, conjunctions = context.text, set[_Bounds]()
    for mention in mentions:
        window_start = max(mention.start - _MARGIN, 0)
        # A single word has nothing to share, unless it completes a truncated compound: "Nord- und Südkorea".
        if not mention.text.isalpha() or "- " in text[max(window_start - 1, 0) : mention.start]:
            conjunctions.update(map(re.Match.span, pattern.finditer(text, window_start, mention.end + _MARGIN)))
    results, pending = list[Mention](), mentions[::-1]
    for start, end in sorted(conjunctions):
        while pending and pending[-1].start <= end:
            results.append(pending.pop())
        if results and (pair := _link_pair(results[-2:], start, end, context)):
            first, last = pair[0].start, pair[-1].end
            nearby_mentions = results[-_MAX_CONJUNCT_WORDS - 1 :] + pending[-1:]
            replaced = [mention for mention in nearby_mentions if first < mention.end and mention.start < last]
            if all(_is_replaceable(mention, pair) for mention in replaced):
                while results and results[-1].end > first:
                    results.pop()
                while pending and pending[-1].start < last:
                    pending.pop()
                results += pair
    return results + pending[::-1]


def _link_pair(neighbours: list[Mention], start: int, end: int, context: LinkContext) -> list[Mention] | None:
    """Return the mentions before and after the conjunction from `start` to `end`, if the link of either changes."""
    text = context.text
    left = next((mention for mention in neighbours if mention.start < start <= mention.end), None)
    right = next((mention for mention in neighbours if mention.start <= end < mention.end), None)
    if any(mention and mention.type not in CORE_TYPES for mention in (left, right)):
        return None
    if left and right and left.entity_id and (left is right or left.subtype == right.subtype):
        return None
    before = left and _link_name(left, (left.start, start), text[left.start : start], context)
    after = right and _link_name(right, (end, right.end), text[end : right.end], context)
    if before and after and left is right:
        return [before, after]
    if after:
        for bounds, name in _complete_first_name(text, start, after.text, context.language):
            if _is_sibling(first := _link_name(after, bounds, name, context), after):
                # "Central and Eastern Europe" is one name, in any case.
                joined = _link_name(after, (bounds[0], after.end), text[bounds[0] : after.end], context)
                return [joined] if joined and _is_sibling(joined, after) else list(filter(None, (first, after)))
    if before:
        for bounds, name in _complete_second_name(text, end, before.text):
            if _is_sibling(second := _link_name(before, bounds, name, context), before):
                return list(filter(None, (before, second)))
    return None


def _complete_first_name(text: str, end: int, second_name: str, language: Language) -> Iterator[tuple[_Bounds, str]]:
    """Yield the words before `end`, longest first, each with the last words or letters of `second_name`."""
    heads = [second_name[match.start() :] for match in _SHARED_WORDS_BOUNDARY_PATTERN.finditer(second_name)]
    if text.endswith("-", 0, end):
        end -= 1
        heads += [second_name[index:] for index in range(1, len(second_name) - _MIN_COMPOUND_HEAD_LENGTH + 1)]
    if heads:
        stop_words, conjunctions = language.words.stop, language.words.conjunctions
        for word in list(_WORD_PATTERN.finditer(text, max(end - _CONJUNCT_WINDOW, 0), end))[-_MAX_CONJUNCT_WORDS:]:
            conjunct = text[word.start() : end]
            is_content_word = all(word[0].lower() not in words for words in (stop_words, conjunctions))
            if is_content_word and conjunct[0].isupper() == second_name[0].isupper() and _is_phrase(conjunct):
                yield from (((word.start(), end), conjunct + head) for head in heads)


def _complete_second_name(text: str, start: int, first_name: str) -> Iterator[tuple[_Bounds, str]]:
    """Yield the words after `start`, each with the first words of `first_name`: "Corée du Nord et du Sud"."""
    if prefixes := [first_name[: match.end()] for match in re.finditer(" ", first_name)]:
        for word in list(_WORD_PATTERN.finditer(text, start, start + _CONJUNCT_WINDOW))[_MAX_CONJUNCT_WORDS - 1 :: -1]:
            conjunct = text[start : word.end()]
            if word[0][0].isupper() and _is_phrase(conjunct):
                yield from (((start, word.end()), prefix + conjunct) for prefix in prefixes)


def _is_phrase(words: str) -> bool:
    return not re.search(r"[^\w '’-]", words)


def _link_name(template: Mention, bounds: _Bounds, name: str, context: LinkContext) -> Mention | None:
    """Return a mention at `bounds` with the entity of `name`, and with the score and source of `template`."""
    if template.entity_id and bounds == (template.start, template.end):
        return template
    name = normalize_cached_name(name, context.language)
    candidate: LinkCandidate | None = context.find_bundled_entity(name, template.type, has_case=context.has_case)
    if not candidate and (act := get_act_index(context.language).find_entity(name, context.speech.date)):
        candidate = LinkCandidate(act, "MISC")
    start, end = bounds
    return candidate and candidate.update_mention(template._replace(start=start, end=end, text=context.text[start:end]))


def _is_sibling(mention: Mention | None, other: Mention) -> bool:
    return mention is not None and mention.subtype == other.subtype and mention.entity_id != other.entity_id


def _is_replaceable(mention: Mention, pair: list[Mention]) -> bool:
    """Return whether `pair` covers `mention` and loses no link, except that of a city that names a treaty."""
    is_covered = pair[0].start <= mention.start and mention.end <= pair[-1].end
    return is_covered and (mention in pair or len(pair) == 1 or not mention.entity_id or mention.subtype == "city")


@cache
def _compile_conjunction_pattern(language: Language) -> re.Pattern[str]:
    # Greek repeats the article: "η Βόρεια και η Νότια Κορέα".
    return re.compile(f" {join_patterns(sorted(language.words.conjunctions))} (?:{language.context.article}(?<= ))?")
