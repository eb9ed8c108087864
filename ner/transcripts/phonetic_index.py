"""Fuzzy name lookup by phonetic code and spelling."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache

import jellyfish
from anyascii import anyascii
from rapidfuzz import process
from rapidfuzz.distance import Indel

# `find_nearest` requires this difference in similarity between the two best candidates.
_MIN_SIMILARITY_MARGIN = 0.03
_NO_MATCH = (0.0, "")


class PhoneticIndex:
    """An index of the `names` with at least `min_length` letters. Queries are results of `to_ascii_letters`."""

    def __init__(
        self, names: Iterable[str], *, min_length: int = 5, encode: Callable[[str], str] = jellyfish.metaphone
    ) -> None:
        # Only letters are compared, so a name with a digit would insert a number that was never spoken.
        names = sorted((name for name in names if not re.search(r"\d", name)), reverse=True)
        self._names = {letters: name for name in names if len(letters := to_ascii_letters(name)) >= min_length}
        self._spellings, self._encode = list(self._names), encode
        self._codes = list(map(encode, self._spellings))
        self.find_nearest = lru_cache(100_000)(self._find_nearest)

    def __contains__(self, letters: str) -> bool:
        return letters in self._names

    def rank_candidates(
        self, letters: str, *, min_code_similarity: float = 0.7, limit: int = 10
    ) -> list[tuple[float, str]]:
        """Return up to `limit` (similarity, name) pairs, descending by the mean of code and spelling similarity."""
        scorer, candidates = Indel.normalized_similarity, []
        for _, code_similarity, index in process.extract(
            self._encode(letters), self._codes, scorer=scorer, score_cutoff=min_code_similarity, limit=limit
        ):
            spelling = self._spellings[index]
            candidates.append(((code_similarity + scorer(letters, spelling)) / 2, self._names[spelling]))
        return sorted(candidates, reverse=True)

    def _find_nearest(self, letters: str) -> tuple[float, str]:
        best, second_best, *_ = *self.rank_candidates(letters), _NO_MATCH, _NO_MATCH
        return best if best[0] - second_best[0] >= _MIN_SIMILARITY_MARGIN else _NO_MATCH


def to_ascii_letters(name: str) -> str:
    """Transliterate `name` to lower-case ASCII and remove all characters but letters."""
    return re.sub("[^a-z]", "", anyascii(name).lower())
