"""Compare two versions of one file: which rows are unchanged, which are corrected and which are deleted."""

from collections import Counter
from collections.abc import Hashable, Sequence

from ner.speeches.record_versions import (
    FileSummaries,
    MatchRule,
    RecordPredicate,
    RecordVersion,
    is_conflict,
    is_same_item,
    summarize_file,
)

# The same bytes read with other options, or a text file that was renamed.
SAME_ORIGIN = MatchRule(lambda record: record.origin)
SAME_ROW = MatchRule(lambda record: (record.content_key, record.own_id), is_same_item)
_SAME_CONTENT = MatchRule(lambda record: (record.content_key, record.language))
_SAME_ID = MatchRule(lambda record: record.own_id and (record.own_id, record.language))


class FileDiff:
    """Pairs of rows between the file versions `old` and `new`, each as a mapping from the new row to the old one.

    `is_correction` returns whether one record could be an edit of another. The two versions may have different paths.
    With `summaries`, they may omit unchanged rows.
    """

    def __init__(
        self,
        old: Sequence[RecordVersion],
        new: Sequence[RecordVersion],
        is_correction: RecordPredicate,
        summaries: FileSummaries | None = None,
    ) -> None:
        self._old, self._new = old, new
        self._old_summary, self._new_summary = summarize_file(old, summaries), summarize_file(new, summaries)
        self._unmatched_old, self._unmatched_new = dict.fromkeys(old), dict.fromkeys(new)
        self.unchanged = self._match_rows(SAME_ORIGIN, SAME_ROW)
        has_stable_ids = self._old_summary.has_stable_ids and self._new_summary.has_stable_ids
        self.corrected = self._match_rows(_SAME_ID) if has_stable_ids and old[0].path == new[0].path else {}
        self.unchanged |= self._match_rows(_SAME_CONTENT)
        self._is_renumbered = any(is_conflict(new.own_id, old.own_id) for new, old in self.unchanged.items())

        def has_same_id(first: RecordVersion, second: RecordVersion) -> bool:
            return self._is_renumbered or not is_conflict(first.own_id, second.own_id)

        def is_edited_row(first: RecordVersion, second: RecordVersion) -> bool:
            return has_same_id(first, second) and is_correction(first, second)

        text_counts = Counter(record.text_hash for record in (*old, *new))
        # Otherwise the standard phrases of another day's export would pass for rows with a corrected date.
        has_overlap = bool(self.unchanged) or all(text_counts[record.text_hash] > 1 for record in old)

        def get_unique_text_hash(record: RecordVersion) -> Hashable:
            return has_overlap and record.is_distinctive and text_counts[record.text_hash] == 2 and record.text_hash

        edited = self._match_rows(
            # The date or the speaker changed.
            MatchRule(get_unique_text_hash, has_same_id),
            MatchRule(lambda record: record.opening, is_edited_row),
            MatchRule(lambda record: record.ending, is_edited_row),
            MatchRule(_get_position, is_edited_row),
        )
        # False for a new export under the same name, whose rows may resemble the old ones by chance.
        self.is_edit = 2 * len(self._unmatched_old) <= self._old_summary.row_count
        if self.is_edit:
            self.corrected |= edited
            self.corrected |= self._match_by_position()

    def find_deleted(self) -> list[RecordVersion]:
        """Return the rows that were deleted from an edited file that gained no row and still covers their date."""
        if not self.is_edit or self._unmatched_new or self._old[0].path != self._new[0].path:
            return []
        dates = {record.date for record in self.unchanged}
        return [record for record in self._unmatched_old if record.date in dates]

    def _match_by_position(self) -> dict[RecordVersion, RecordVersion]:
        row_indexes = {record: self._old_summary.row_indexes[record.name] for record in self._unmatched_old}
        row_indexes |= {record: self._new_summary.row_indexes[record.name] for record in self._unmatched_new}
        pairs = self._match_rows(MatchRule(lambda record: (row_indexes[record], record.text_hash)))
        if not self._is_renumbered:
            # No row was renumbered, so row numbers identify rows too.
            pairs |= self._match_rows(MatchRule(lambda record: record.own_id and record.name))
            if self._old_summary.has_unique_ids and self._new_summary.has_unique_ids:
                pairs |= self._match_rows(_SAME_ID)
        return pairs

    def _match_rows(self, *rules: MatchRule) -> dict[RecordVersion, RecordVersion]:
        pairs = {}
        for rule in rules:
            index = rule.build_index(self._unmatched_old)
            for new, old in rule.match_records(list(self._unmatched_new), index, self._unmatched_old.__contains__):
                pairs[new] = old
                del self._unmatched_new[new], self._unmatched_old[old]
        return pairs


def _get_position(record: RecordVersion) -> tuple[str, ...]:
    """Return the row's id, or else its date and its number within that date."""
    return (record.own_id,) if record.own_id else ("", *record.name.split("/")[2:])
