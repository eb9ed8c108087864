"""Learn from letter case which words are common, and how the common word differs from a name that it equals."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

from ner.languages import Language
from ner.linking.alias_index import get_alias_index
from ner.linking.sense_features import extract_word_features

# A word that follows a word or a comma, so that its case is informative.
_INNER_WORD_PATTERN = re.compile(r"(?<=[^\W\d_][ '’]|, )[^\W\d_]+\b")
_MIN_COUNT = 2
# A common word is this many times more frequent in lower case than with a capital.
_MIN_LOWERCASE_RATIO = 4
# If a name is rarer in lower case than this, those uses are mostly typing errors.
_MIN_HOMOGRAPH_RATIO = 0.03
# Wiktionary's parts of speech for a common noun. A name has another, such as "Toponym" or "Nachname".
_COMMON_NOUN_CLASSES = ("Substantiv", "Substantiv,adjektivische Deklination")
_CASE_NAMES = ("nominativ", "genitiv", "dativ", "akkusativ")


def count_inner_words(texts: Sequence[str]) -> Counter[str]:
    """Count the words of `texts` that do not start a sentence."""
    return Counter(word for text in texts for word in _INNER_WORD_PATTERN.findall(text))


def select_common_words(counts: Counter[str]) -> set[str]:
    """Return the lowercase words that are rarely names. `counts` is the result of `count_inner_words`."""
    return {
        word
        for word, count in counts.items()
        if word.islower() and count >= max(_MIN_COUNT, _MIN_LOWERCASE_RATIO * counts[word.title()])
    }


def select_german_nouns(rows: Iterable[Mapping[str, str]]) -> set[str]:
    """Return the forms of the common nouns in `rows`, the table of the package german-nouns, that are no names."""
    nouns, names = set[str](), set[str]()
    for row in rows:
        forms = (row["lemma"], *(form for column, form in row.items() if column.startswith(_CASE_NAMES)))
        (nouns if row["pos"] in _COMMON_NOUN_CLASSES else names).update(forms)
    return {noun for noun in nouns - names if noun.isalpha() and noun.istitle()}


def generate_homograph_examples(
    texts: Sequence[str], counts: Counter[str], language: Language
) -> Iterator[tuple[str, list[str], bool]]:
    """Yield each use of a common word that is also a location: the word, its features, and whether it is lowercase."""
    index = get_alias_index(language)
    homographs = {
        word
        for word, count in counts.items()
        if word.islower() and min(count, counts[word.title()]) >= _MIN_COUNT
        if count >= _MIN_HOMOGRAPH_RATIO * counts[word.title()]
        if (candidate := index.find_entity(word.title(), "LOC", None, True)) and candidate.type == "LOC"
        # A lowercase alias, such as the adjective "polska", is no common word.
        if not index.find_entity(word, "MISC", None, True)
    }
    for text in texts:
        for match in _INNER_WORD_PATTERN.finditer(text):
            if (word := match[0].lower()) in homographs:
                yield word, extract_word_features(text, *match.span(), language), match[0].islower()
