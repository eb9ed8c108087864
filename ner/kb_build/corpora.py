"""Read the parallel and monolingual text of the reference corpora. A fifth of it is held out."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ner.records import Speech
from ner.sources import verbatim
from ner.text.sentences import split_sentences
from ner.training.multilingual_corpus import is_held_out, read_xz_lines

type _Row = dict[str, Any]


class TranslationPair(NamedTuple):
    english: str
    translation: str


class Corpora:
    """The training split, or with `is_held_out_split` the held-out split, of the corpora in `directory`.

    These are europarl-parallel, ep-titles-parallel, news-parallel, ep-spoken-languages and ep-cre-2021-2023.
    """

    def __init__(self, directory: Path, *, is_held_out_split: bool = False) -> None:
        self._directory, self._is_held_out_split = directory, is_held_out_split

    def read_title_pairs(self, language: str) -> list[TranslationPair]:
        """Return the agenda titles that exist in English and in `language`."""
        rows = (row["titles"] for row in read_cached_rows(self._directory / "ep-titles-parallel" / "titles.jsonl.xz"))
        pairs = {row["en"]: row[language] for row in rows if "en" in row and language in row}
        return [TranslationPair(english, title) for english, title in pairs.items() if self._is_in_split(english)]

    def read_speech_pairs(self, language: str) -> list[TranslationPair]:
        """Return the whole speeches that exist in English and in `language`. Five languages have none."""
        return [
            TranslationPair("\n".join(english_row["paragraphs"]), "\n".join(row["paragraphs"]))
            for english_row, row in self._join_rows("europarl-parallel", language)
            if row["aligned"] != "none" and self._is_in_split(row["date"])
        ]

    def read_news_pairs(self, language: str, sources: tuple[str, ...] | None = None) -> list[TranslationPair]:
        """Return the news sentences in English and in `language`, from `sources` or from all sources."""
        return [
            TranslationPair(english_row["text"], row["text"])
            for english_row, row in self._join_rows("news-parallel", language)
            if (not sources or row["source"] in sources) and self._is_in_split(english_row["text"])
        ]

    def read_segment_pairs(self, language: str) -> list[TranslationPair]:
        """Return all parallel text of `language`, in the smallest segments that align one to one."""
        segments = self.read_title_pairs(language)
        for speech in self.read_speech_pairs(language):
            for pair in _align_segments(speech, speech.english.split("\n"), speech.translation.split("\n")):
                sentences = split_sentences(pair.english), split_sentences(pair.translation, language)
                segments += _align_segments(pair, *sentences)
        return list(dict.fromkeys(segments + self.read_news_pairs(language)))

    def read_speeches(self, language: str) -> list[str]:
        """Return recent speeches whose original language is `language`."""
        rows = _read_rows(self._directory / "ep-spoken-languages" / f"{language}.jsonl.xz")
        rows = [row for row in rows if self._is_in_split(row["date"]) and not row.get("translated")]
        return ["\n".join(row["paragraphs"]) for row in rows] + self._report_texts_by_language[language]

    @cached_property
    def _report_texts_by_language(self) -> dict[str | None, list[str]]:
        texts = defaultdict(list)
        for path in sorted((self._directory / "ep-cre-2021-2023").glob("*.gz")):
            for record in verbatim.read_records(path):
                if isinstance(record, Speech) and self._is_in_split(str(record.date)):
                    texts[record.original_language].append(record.text)
        return texts

    def _is_in_split(self, key: str) -> bool:
        return is_held_out(key) == self._is_held_out_split

    def _join_rows(self, corpus: str, language: str) -> Iterator[tuple[_Row, _Row]]:
        english_rows = {row["id"]: row for row in read_cached_rows(self._directory / corpus / "en.jsonl.xz")}
        rows = _read_rows(self._directory / corpus / f"{language}.jsonl.xz")
        return ((english_rows[row["id"]], row) for row in rows if row["id"] in english_rows)


def _align_segments(pair: TranslationPair, sources: list[str], targets: list[str]) -> list[TranslationPair]:
    return list(map(TranslationPair, sources, targets, strict=True)) if len(sources) == len(targets) else [pair]


def _read_rows(path: Path) -> list[_Row]:
    return list(map(json.loads, read_xz_lines(path))) if path.exists() else []


read_cached_rows = cache(_read_rows)
