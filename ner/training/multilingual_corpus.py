"""Reading of multilingual text, with sentence alignment between English and its translations."""

import lzma
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.discovery import find_files
from ner.io.documents import parse_json_line
from ner.io.files import read_lines
from ner.sources.file_types import SUFFIXES_BY_TYPE, FileType, detect_file_type
from ner.text.language_detection import detect_language
from ner.training.corpus import read_report_paragraphs, split_training_sentences

_SUFFIXES = (*SUFFIXES_BY_TYPE[FileType.JSON], ".jsonl.xz", *SUFFIXES_BY_TYPE[FileType.REPORT], ".txt")
_HELD_OUT_MODULUS = 5
# Sentences whose lengths differ by more than this factor are not aligned.
_MAX_LENGTH_RATIO = 1.7


class _Passage(NamedTuple):
    language: str
    paragraphs: list[str]
    # Passages of the same input with the same id are parallel.
    id: str | None = None
    date: str | None = None


def read_multilingual_corpus(
    inputs: Sequence[str], languages: Sequence[str], held_out_sentences: Set[str]
) -> tuple[dict[str, list[str]], dict[str, dict[str, str]]]:
    """Return the sentences of `inputs` by language, and the translations by English sentence and then by language."""
    sentences: dict[str, set[str]] = {language: set() for language in ("en", *languages)}
    translations: dict[str, dict[str, str]] = defaultdict(dict)
    for group in (group for name in inputs for group in _read_parallel_groups(name, sentences.keys())):
        paragraphs_by_language = {passage.language: _split_paragraphs(passage) for passage in group}
        for language, paragraphs in paragraphs_by_language.items():
            sentences[language].update(*paragraphs)
        english_paragraphs = paragraphs_by_language.pop("en", [])
        for language, paragraphs in paragraphs_by_language.items():
            for source, target in _align_sentences(english_paragraphs, paragraphs):
                if held_out_sentences.isdisjoint((source, target)):
                    translations[source][language] = target
    aligned_languages = {"en"}.union(*translations.values())
    if missing_codes := [language for language in languages if language not in aligned_languages]:
        raise PlenaryError(f"The input has no sentence in {', '.join(missing_codes)} with an English translation.")
    return {language: sorted(texts - held_out_sentences) for language, texts in sentences.items()}, dict(translations)


def read_unaligned_sentences(inputs: Sequence[str], languages: Iterable[str]) -> dict[str, list[str]]:
    """Return the sentences of `inputs` in each of `languages`, except those of held-out parallel text."""
    sentences: dict[str, set[str]] = {language: set() for language in languages}
    for passage in (
        item for name in inputs for group in _read_parallel_groups(name, sentences.keys()) for item in group
    ):
        sentences[passage.language].update(*_split_paragraphs(passage))
    return {language: sorted(texts) for language, texts in sentences.items()}


def is_held_out(key: str) -> bool:
    """Return whether `key`, a sitting's ISO date or else the English text, is in the 20% excluded from training."""
    return zlib.crc32(key.encode(errors="replace")) % _HELD_OUT_MODULUS == 0


def _read_parallel_groups(input_name: str, languages: Set[str]) -> Iterator[list[_Passage]]:
    """Yield the passages of `input_name` in `languages`, grouped by id, and skip held-out groups."""
    groups: dict[str, list[_Passage]] = defaultdict(list)
    passages = (passage for path in find_files([input_name], _SUFFIXES) for passage in _read_passages(path))
    for passage in (passage for passage in passages if passage.language in languages):
        if passage.id is None:
            yield [passage]
        else:
            groups[passage.id].append(passage)
    for group in groups.values():
        passages_by_language = {passage.language: passage for passage in group}
        english = passages_by_language.get("en")
        if len(passages_by_language) < len(group):
            yield from ([passage] for passage in group)
        elif not (english and len(group) > 1 and is_held_out(english.date or "\n".join(english.paragraphs))):
            yield group


def _split_paragraphs(passage: _Passage) -> list[list[str]]:
    return [list(split_training_sentences(text, passage.language)) for text in passage.paragraphs]


def _align_sentences(english: list[list[str]], translation: list[list[str]]) -> Iterator[tuple[str, str]]:
    """Pair sentences only where paragraph and sentence counts are equal, which yields enough training data."""
    if len(english) != len(translation):
        return
    for sources, targets in zip(english, translation, strict=True):
        if len(sources) == len(targets):
            pairs = list(zip(sources, targets, strict=True))
            if all(1 / _MAX_LENGTH_RATIO < len(source) / len(target) < _MAX_LENGTH_RATIO for source, target in pairs):
                yield from pairs


def _read_passages(path: Path) -> Iterator[_Passage]:
    file_type = detect_file_type(path, FileType.JSON, FileType.REPORT)
    if path.suffix == ".xz" or file_type == FileType.JSON:
        for line_number, line in enumerate(read_xz_lines(path) if path.suffix == ".xz" else read_lines(path), 1):
            if not line.isspace():
                yield from _parse_passages(line, f"{path}, line {line_number}")
    else:
        texts = read_report_paragraphs(path) if file_type == FileType.REPORT else read_lines(path)
        yield from (_Passage(detect_language(text), [text]) for text in texts)


def read_xz_lines(path: Path) -> Iterator[str]:
    """Yield the lines of the xz-compressed UTF-8 file `path`."""
    try:
        with lzma.open(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except (lzma.LZMAError, EOFError, UnicodeDecodeError) as error:
        raise PlenaryError(f"{path} is not xz-compressed UTF-8 text: {error}") from error


def _parse_passages(line: str, location: str) -> Iterable[_Passage]:
    match parse_json_line(line, location):
        case {"translation": dict(texts)} | {"titles": dict(texts)}:
            return [_Passage(language, [text], location) for language, text in texts.items() if isinstance(text, str)]
        case {"text": str(content), **record} | {"paragraphs": list(content), **record}:
            paragraphs = [content] if isinstance(content, str) else list(map(str, content))
            language = record.get("lang") or record.get("language") or detect_language(" ".join(paragraphs))
            id_, date = (None if record.get(key) is None else str(record[key]) for key in ("id", "date"))
            return [_Passage(str(language), paragraphs, id_, date)]
    raise PlenaryError(f'{location}: expected an object with the key "translation", "text" or "paragraphs".')
