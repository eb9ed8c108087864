"""The rows of a user's files, and the comparisons that deduplication makes between them."""

import datetime
import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import NamedTuple

from rapidfuzz.distance import Indel
from xxhash import xxh3_64_hexdigest

# Shorter texts, such as "The debate is closed.", are repeated often, so equality alone does not identify them.
MIN_DISTINCTIVE_WORDS = 8
LONG_TEXT_WORDS = 50
MAX_COMPARED_CHARACTERS = 4000
# A record is compared with at most this many candidates per blocking key, which keeps the work linear.
MAX_CANDIDATES = 20
_MIN_SIMILARITY = 0.8


@dataclass(slots=True, eq=False)
class RecordVersion:
    """A table row, text file or recording in one version of its file. The field names are stored columns."""

    path: str
    # The number of the file version.
    reading: int
    modified_at: float
    # The speech id that the reader proposed, which is unique within the file version.
    name: str
    # The file's content hash, followed by the row's location.
    origin: str | None
    # The value of the user's id column.
    own_id: str | None
    date: datetime.date | None
    # These two are hashes, so that an erased speech can be recognised without its speaker being stored.
    speakers: str | None
    title: str | None
    language: str | None
    # The hash of every cell of the row.
    facts_hash: str
    text_hash: str
    # Hashes of the first and the last words.
    opening: str
    ending: str
    word_count: int
    # Empty until the record is linked to a speech.
    speech_id: str = ""
    # Whether the speech takes its content from this record, and whether this row is a deletion marker.
    is_chosen: bool = False
    is_deleted: bool = False

    @property
    def content_key(self) -> tuple[Hashable, ...]:
        return self.text_hash, self.date, self.speakers

    @property
    def is_distinctive(self) -> bool:
        return self.word_count >= MIN_DISTINCTIVE_WORDS

    @property
    def non_numeric_id(self) -> str | None:
        return None if self.own_id is None or self.own_id.isdecimal() else self.own_id


class FileSummary(NamedTuple):
    """The properties of a whole file version that the comparisons use, so that they need not have all its rows."""

    row_count: int
    has_row_numbers: bool
    has_unique_ids: bool
    # By `RecordVersion.name`.
    row_indexes: dict[str, int]

    @property
    def has_stable_ids(self) -> bool:
        return self.has_unique_ids and not self.has_row_numbers


# By path and number of the file version.
type FileSummaries = Mapping[tuple[str, int], FileSummary]
type RecordPredicate = Callable[[RecordVersion, RecordVersion], bool]


class MatchRule(NamedTuple):
    """Two records match if `get_key` gives both the same truthy value and `is_match` accepts them."""

    get_key: Callable[[RecordVersion], Hashable]
    is_match: RecordPredicate = lambda first, second: True

    def build_index(self, records: Iterable[RecordVersion]) -> dict[Hashable, list[RecordVersion]]:
        index = defaultdict(list)
        for record in records:
            if key := self.get_key(record):
                index[key].append(record)
        return index

    def match_records(
        self,
        records: Iterable[RecordVersion],
        index: Mapping[Hashable, Sequence[RecordVersion]],
        is_available: Callable[[RecordVersion], bool],
    ) -> Iterator[tuple[RecordVersion, RecordVersion]]:
        """Yield each of `records` with its first available match in `index`, so that repeated rows pair up in order.

        The caller must make a yielded candidate unavailable before it takes the next pair.
        """
        queues: dict[Hashable, tuple[list[RecordVersion], Iterator[RecordVersion]]] = {}
        for record in records:
            if (key := self.get_key(record)) not in index:
                continue
            window, remaining = queues.get(key) or ([], iter(index[key]))
            window = list(islice(filter(is_available, chain(window, remaining)), MAX_CANDIDATES))
            queues[key] = window, remaining
            if match := next((candidate for candidate in window if self.is_match(record, candidate)), None):
                yield record, match


def normalize_text(text: str) -> str:
    """Remove differences in case, white space and Unicode form, which saving a file can introduce."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def compute_fingerprint(text: str) -> tuple[str, str, str, int]:
    """Return the `text_hash`, `opening`, `ending` and `word_count` of `text`."""
    normalized = normalize_text(text)
    words = normalized.split()
    # Long speeches tend to start and end with boilerplate, so their keys need more words.
    key_length = 16 if len(words) >= LONG_TEXT_WORDS else 4
    opening, ending = (xxh3_64_hexdigest(" ".join(key).encode()) for key in (words[:key_length], words[-key_length:]))
    return xxh3_64_hexdigest(normalized.encode()), opening, ending, len(words)


def is_similar_text(first: str, second: str) -> bool:
    """Return whether two normalized texts have at least `_MIN_SIMILARITY`, or one contains the other."""
    shorter, longer = sorted((first, second), key=len)
    if len(shorter.split()) >= MIN_DISTINCTIVE_WORDS and shorter.rstrip(".!?") in longer:
        return True
    return Indel.normalized_similarity(shorter, longer, score_cutoff=_MIN_SIMILARITY) > 0


def is_compatible(first: RecordVersion, second: RecordVersion) -> bool:
    """Return whether the records agree on date, speakers and language. A missing value agrees with any other."""
    return not (
        is_conflict(first.date, second.date)
        or is_conflict(first.speakers, second.speakers)
        or is_conflict(first.language, second.language)
    )


def is_same_item(first: RecordVersion, second: RecordVersion) -> bool:
    """Like `is_compatible`, and also for title and id. Numeric ids are ignored, because subsets get renumbered."""
    return is_compatible(first, second) and not (
        is_conflict(first.title, second.title) or is_conflict(first.non_numeric_id, second.non_numeric_id)
    )


def is_conflict(first: object, second: object) -> bool:
    return bool(first and second) and first != second


def summarize_file(records: Sequence[RecordVersion], summaries: FileSummaries | None = None) -> FileSummary:
    """Return the summary of the file version of `records`. Without `summaries`, they must be all its rows."""
    if summaries:
        return summaries[records[0].path, records[0].reading]
    id_counts = Counter((record.own_id, record.language) for record in records)
    summary = summarize_ids((own_id, row_count) for (own_id, _), row_count in id_counts.items())
    return summary._replace(row_indexes={record.name: index for index, record in enumerate(records)})


def summarize_ids(id_counts: Iterable[tuple[str | None, int]]) -> FileSummary:
    """Return a summary without `row_indexes`. `id_counts` has a file's number of rows for each own id and language.

    The ids are row numbers if they are like 1, 2, 3 or text1, text2, text3.
    """
    prefixes, total_count, id_count, min_number, has_unique_ids = set[str](), 0, 0, math.inf, True
    for own_id, row_count in id_counts:
        total_count += row_count
        if not own_id:
            continue
        id_count, has_unique_ids = id_count + row_count, has_unique_ids and row_count == 1
        if len(prefixes) <= 1:
            prefixes.add(prefix := own_id.rstrip("0123456789"))
            if len(number := own_id.removeprefix(prefix)) < 10:
                min_number = min(min_number, int(number or 0))
    has_row_numbers = len(prefixes) == 1 and min_number <= id_count and (id_count > 1 or prefixes == {""})
    return FileSummary(total_count, has_row_numbers, has_unique_ids, {})
