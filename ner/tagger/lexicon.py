"""A bigram language model of written debates, with the capitalisation of its words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise
from math import log
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

WORD_PATTERN = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)?")
_WORDS_FILE, _BIGRAMS_FILE = "words.parquet", "pairs.parquet"
_MIN_WORD_COUNT, _MIN_BIGRAM_COUNT = 2, 3
_MIN_PROPER_NOUN_COUNT, _MIN_CAPITALISED_RATIO = 15, 0.8
_BIGRAM_WEIGHT = 0.7


@dataclass(frozen=True)
class Lexicon:
    """Word and bigram statistics of a corpus. All keys are lower-case."""

    word_counts: dict[str, int]
    # The most frequent spelling with capitals, for the words that have one: "EU", "McCarthy".
    capitalised_forms: dict[str, str]
    bigram_counts: dict[str, int]
    # The capitalised forms of the frequent words that are almost always capitalised.
    proper_nouns: list[str]

    @classmethod
    def from_sentences(cls, sentences: Sequence[str]) -> Lexicon:
        """Count the words, bigrams and capitalised forms in `sentences`."""
        counts, bigram_counts, form_counts = Counter[str](), Counter[str](), Counter[str]()
        for sentence in sentences:
            words = WORD_PATTERN.findall(sentence.replace("’", "'"))
            lowercase_words = [word.lower() for word in words]
            counts.update(lowercase_words)
            bigram_counts.update(map(" ".join, pairwise(lowercase_words)))
            form_counts.update(word for word in words[1:] if not word.islower())
        word_counts = {word: count for word, count in sorted(counts.items()) if count >= _MIN_WORD_COUNT}
        bigrams = {bigram: count for bigram, count in sorted(bigram_counts.items()) if count >= _MIN_BIGRAM_COUNT}
        forms = {form.lower(): form for form, _ in reversed(form_counts.most_common()) if form.lower() in word_counts}
        min_counts = {word: max(_MIN_PROPER_NOUN_COUNT, _MIN_CAPITALISED_RATIO * counts[word]) for word in forms}
        proper_nouns = sorted(form for word, form in forms.items() if form_counts[form] >= min_counts[word])
        return cls(word_counts, forms, bigrams, proper_nouns)

    @classmethod
    def load(cls, directory: Path) -> Lexicon:
        """Read the Parquet files that `save` wrote to `directory`."""
        words, counts, forms, is_proper = pq.read_table(directory / _WORDS_FILE).to_pydict().values()
        capitalised_forms = {word: form for word, form in zip(words, forms, strict=True) if form}
        bigrams = dict(zip(*pq.read_table(directory / _BIGRAMS_FILE).to_pydict().values(), strict=True))
        return cls(dict(zip(words, counts, strict=True)), capitalised_forms, bigrams, list(compress(forms, is_proper)))

    def save(self, directory: Path) -> None:
        """Write the word table and the bigram table to `directory`."""
        forms, proper_nouns = list(map(self.capitalised_forms.get, self.word_counts)), set(self.proper_nouns)
        counts = {"word": list(self.word_counts), "count": list(self.word_counts.values())}
        words = pa.table({**counts, "capitalised": forms, "is_proper": [form in proper_nouns for form in forms]})
        bigrams = pa.table({"pair": list(self.bigram_counts), "count": list(self.bigram_counts.values())})
        for name, table in {_WORDS_FILE: words, _BIGRAMS_FILE: bigrams}.items():
            pq.write_table(table, directory / name, compression="zstd", use_dictionary=["count"])

    @cached_property
    def total_count(self) -> int:
        return sum(self.word_counts.values())

    def compute_log_probability(self, word: str, previous_word: str) -> float:
        """Return log P(`word` | `previous_word`), interpolated between the bigram and unigram estimates."""
        unigram = self.word_counts.get(word, 0.5) / self.total_count
        bigram = self.bigram_counts.get(f"{previous_word} {word}", 0) / self.word_counts.get(previous_word, 1)
        return log(_BIGRAM_WEIGHT * bigram + (1 - _BIGRAM_WEIGHT) * unigram)
