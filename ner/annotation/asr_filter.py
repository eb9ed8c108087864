"""Drop unknown names from garbled English transcripts and from words that the recogniser marked as unreliable.

There, an unknown name is usually a fragment of other words or is too misspelt to match.
"""

from collections.abc import Iterable
from functools import cache
from itertools import pairwise

from ner.dictionary.entries import is_registry_id
from ner.languages import ENGLISH
from ner.records import Mention
from ner.tagger.lexicon import WORD_PATTERN, Lexicon
from ner.tagger.restoration import BUNDLED_RESTORER_DIRECTORY

# Recognition errors often produce short words, so a short word needs a minimum corpus frequency to count as a name.
_MAX_SHORT_WORD_LENGTH, _MIN_SHORT_WORD_COUNT = 4, 100
_TITLE_WINDOW = 20


def should_keep_mention(
    mention: Mention, text: str, *, is_garbled: bool | None, unreliable_word_offsets: Iterable[int] | None
) -> bool:
    """Return False if `mention` is unknown, and `text` is garbled or it covers one of `unreliable_word_offsets`."""
    has_unreliable_word = unreliable_word_offsets is not None and any(
        mention.start <= offset < mention.end for offset in unreliable_word_offsets
    )
    return not (is_garbled or has_unreliable_word) or _is_known_name(mention, text)


def _is_known_name(mention: Mention, text: str) -> bool:
    """Return True if `mention` is in a dictionary or the registry, or if written debates use its words as a name."""
    if is_registry_id(mention.entity_id) or mention.found_by not in ("tagger", "title"):
        return True
    lexicon, proper_nouns = _load_lexicon()
    words = [word.removesuffix("'s") for word in WORD_PATTERN.findall(mention.text)]
    is_proper_name = proper_nouns.issuperset(words) and all(
        len(word) > _MAX_SHORT_WORD_LENGTH or lexicon.word_counts[word.lower()] >= _MIN_SHORT_WORD_COUNT
        for word in words
    )
    if mention.type == "PER":
        preceding_words = text[max(mention.start - _TITLE_WINDOW, 0) : mention.start].lower().split()
        return is_proper_name and not ENGLISH.words.titles.isdisjoint(preceding_words[-1:])
    bigrams = [f"{left} {right}".lower() for left, right in pairwise(words)]
    return is_proper_name or (len(words) > 1 and all(bigram in lexicon.bigram_counts for bigram in bigrams))


@cache
def _load_lexicon() -> tuple[Lexicon, frozenset[str]]:
    lexicon = Lexicon.load(BUNDLED_RESTORER_DIRECTORY)
    return lexicon, frozenset(lexicon.proper_nouns)
