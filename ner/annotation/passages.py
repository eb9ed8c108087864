"""Split texts by language, because a speaker may switch language between paragraphs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ner.text.language_detection import detect_paragraph_language

# Language detection is unreliable below 60 characters.
_PARAGRAPH_PATTERN = re.compile(r"^.{60,}", re.MULTILINE)
# No mention crosses a line break.
_MASK_CHARACTER = "\n"


class Passages(NamedTuple):
    """The content in `language` of the texts at `text_indices`. Other languages are masked, so offsets stay valid."""

    language: str
    text_indices: Sequence[int]
    texts: Sequence[str]


def split_by_language(texts: Sequence[str], main_language: str) -> Iterator[Passages]:
    """Yield the passages of `texts` in `main_language`, then those in each other detected language."""
    main_texts, foreign_texts = [], defaultdict[str, dict[int, str]](dict)
    for index, text in enumerate(texts):
        parts, lengths = defaultdict[str, list[str]](list), defaultdict[str, int](int)
        for paragraph in _PARAGRAPH_PATTERN.finditer(text) if "\n" in text.strip() else ():
            if language := detect_paragraph_language(paragraph[0], main_language):
                start, end = paragraph.span()
                parts[main_language] += text[lengths[main_language] : start], _MASK_CHARACTER * (end - start)
                parts[language] += _MASK_CHARACTER * (start - lengths[language]), paragraph[0]
                lengths[main_language] = lengths[language] = end
        main_texts.append("".join(parts.pop(main_language, ())) + text[lengths[main_language] :])
        for language, language_parts in parts.items():
            foreign_texts[language][index] = "".join(language_parts)
    yield Passages(main_language, range(len(texts)), main_texts)
    for language, texts_by_index in sorted(foreign_texts.items()):
        yield Passages(language, list(texts_by_index), list(texts_by_index.values()))
