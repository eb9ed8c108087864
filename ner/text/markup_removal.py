"""Removal of HTML tags, HTML entities and line-end hyphenation from text extracted from web pages or PDF files."""

import html
import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator
from html.entities import html5

_BLOCK_TAGS = "p|br|div|li|ul|ol|tr|td|th|table|tbody|thead|h[1-6]|hr|blockquote|section|article|html|head|body|title"
_INLINE_TAGS = "a|b|i|u|em|strong|span|font|sup|sub|small|img|abbr|cite|mark|meta|link|o:p"
_ATTRIBUTES = r"(?:\s+[\w:-]+\s*=[^<>]{0,2000})?\s*/?"
# A hyphen before these words is not hyphenation: "Brussels-based", "pre- and post-war".
_COMPOUND_SUFFIXES = "based|led|wide|backed|funded|owned|born|style|related|speaking|controlled|occupied|held|made"
_CONJUNCTIONS = "and|or|und|oder|och|og|eller"
_MARKUP_PATTERN = re.compile(
    # The lookahead rejects most offsets faster than the four alternatives would.
    r"(?=[-<&‐\u00ad])(?:"
    rf"<!--[^<>]*+>|(?i:<(?:script|style)\b[^<>]*+>[^<]*+</(?:script|style)>|</?(?:{_INLINE_TAGS}){_ATTRIBUTES}>)"
    rf"|(?P<block>(?i:</?(?:{_BLOCK_TAGS}){_ATTRIBUTES}>))"
    r"|&(?:amp;)?(?P<entity>#\d{1,7};|#[xX][\da-fA-F]{1,6};|[A-Za-z]\w{1,30};)"
    rf"|(?<=[^\W\d_])(?P<hyphen>[-‐\u00ad])[ \t]*\r?\n[ \t]*(?=[^\W\d_])(?!(?:{_CONJUNCTIONS})\b))"
)
# A prefilter. `re` searches many times faster for a pattern that starts with a literal than with a character class.
_HYPHENATION_PATTERN = re.compile(r"\n(?:(?<=[-‐\u00ad \t]\n)|(?<=[-‐\u00ad \t]\r\n))")
_COMPOUND_SUFFIX_PATTERN = re.compile(rf"(?:{_COMPOUND_SUFFIXES})\b")


def strip_markup(text: str) -> str:
    """Return `text` without tags and hyphenation, and with its entities decoded."""
    if "<" in text or "&" in text or _HYPHENATION_PATTERN.search(text):
        return "".join(plain_text for _, _, plain_text in _split_segments(text))
    return text


class OffsetMap:
    """A mapping from offsets in `strip_markup(text)` to offsets in `text`."""

    def __init__(self, text: str) -> None:
        self._plain_starts, self._starts, self._ends = array("q", [0]), array("q"), array("q")
        for start, end, plain_text in _split_segments(text):
            if plain_text:
                self._plain_starts.append(self._plain_starts[-1] + len(plain_text))
                self._starts.append(start)
                self._ends.append(end)

    def map_span(self, start: int, end: int) -> tuple[int, int]:
        """Return the span of the original text that corresponds to the plain text from `start` to `end`."""
        return self._map_character(start)[0], self._map_character(end - 1)[1]

    def _map_character(self, offset: int) -> tuple[int, int]:
        index = bisect_right(self._plain_starts, offset) - 1
        plain_start, plain_end = self._plain_starts[index : index + 2]
        start, end = self._starts[index], self._ends[index]
        if plain_end - plain_start != end - start:
            return start, end
        return start + offset - plain_start, start + offset - plain_start + 1


def _split_segments(text: str) -> Iterator[tuple[int, int, str]]:
    """Yield the start, the end and the plain text of consecutive segments of `text`."""
    offset = 0
    for match in _MARKUP_PATTERN.finditer(text):
        yield offset, match.start(), text[offset : match.start()]
        yield *match.span(), _get_replacement(match)
        offset = match.end()
    yield offset, len(text), text[offset:]


def _get_replacement(match: re.Match[str]) -> str:
    if entity := match["entity"]:
        # "R&D;" is not an entity.
        return html.unescape(f"&{entity}") if entity[0] == "#" or entity in html5 else match[0].replace("&amp;", "&")
    if match["hyphen"]:
        text, (start, end) = match.string, match.span()
        is_compound = text[start - 1].islower() != text[end].islower() or _COMPOUND_SUFFIX_PATTERN.match(text, end)
        return "-" if is_compound and match["hyphen"] != "\u00ad" else ""
    return "\n" if match["block"] else ""
