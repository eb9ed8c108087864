"""Group the records of one speech across several files.

The groups depend only on the current content of the files, never on earlier runs, and each group becomes one speech.
An incremental run therefore stores every speech that a fresh run would.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cache

from ner.speeches import record_versions
from ner.speeches.record_versions import (
    MAX_CANDIDATES,
    FileSummaries,
    FileSummary,
    MatchRule,
    RecordPredicate,
    RecordVersion,
    is_same_item,
)

type Group = list[RecordVersion]


class CopyRules:
    """The rules by which records of different files are one speech. `is_similar` compares their texts."""

    def __init__(self, is_similar: RecordPredicate, *, is_recording_source: bool) -> None:
        def is_correction(first: RecordVersion, second: RecordVersion) -> bool:
            return record_versions.is_compatible(first, second) and is_similar(first, second)

        def is_long_correction(first: RecordVersion, second: RecordVersion) -> bool:
            is_long = min(first.word_count, second.word_count) >= record_versions.LONG_TEXT_WORDS
            return is_long and is_correction(first, second)

        self.is_correction = is_correction
        self.same_content = MatchRule(lambda record: record.content_key, is_same_item)
        self.same_dated_id = MatchRule(lambda record: record.own_id and (record.own_id, record.date), is_correction)
        # The cross-file rules apply between any two files.
        if is_recording_source:
            self.cross_file_rules = [
                MatchRule(lambda record: record.origin),
                MatchRule(lambda record: record.text_hash, record_versions.is_compatible),
                MatchRule(lambda record: record.path.rsplit(".", 1)[0], is_correction),
                MatchRule(lambda record: record.opening, is_long_correction),
                MatchRule(lambda record: record.ending, is_long_correction),
            ]
        else:
            self.cross_file_rules = [
                MatchRule(lambda record: record.is_distinctive and record.content_key, is_same_item),
                MatchRule(lambda record: record.is_distinctive and record.text_hash, is_same_item),
                MatchRule(lambda record: record.non_numeric_id and (record.own_id, record.date), is_correction),
                MatchRule(lambda record: record.non_numeric_id, is_correction),
            ]


def group_copies(
    files: Mapping[str, Sequence[RecordVersion]], rules: CopyRules, summaries: FileSummaries | None = None
) -> list[Group]:
    """Partition the records of `files`, which maps each path to its rows. A group has at most one record per file.

    `summaries` is required if `files` omits rows.
    """
    summary_by_path = {path: record_versions.summarize_file(files[path], summaries) for path in files}
    grouper = _CopyGrouper(files, rules)
    # A subset comes after the file that contains it.
    for path in sorted(files, key=lambda path: (-summary_by_path[path].row_count, path)):
        grouper.add_file(files[path], summary_by_path[path])
    return grouper.groups


class _CopyGrouper:
    def __init__(self, files: Mapping[str, Sequence[RecordVersion]], rules: CopyRules) -> None:
        self.groups: list[Group] = []
        self._rules = rules
        self._group_by_record: dict[RecordVersion, Group] = {}
        self._indexes: dict[MatchRule, dict[Hashable, list[RecordVersion]]] = {
            rule: defaultdict(list) for rule in (*rules.cross_file_rules, rules.same_content, rules.same_dated_id)
        }
        self._unindexed: list[RecordVersion] = []
        self._get_file_index = cache(lambda path, rule: rule.build_index(files[path]))

    def add_file(self, records: Sequence[RecordVersion], summary: FileSummary) -> None:
        self._update_indexes()
        rules = self._rules
        for rule in rules.cross_file_rules:
            self._join_groups(records, self._indexes[rule], rule)
        if not summary.has_row_numbers:
            self._join_groups(records, self._indexes[rules.same_dated_id], rules.same_dated_id)
        # Short texts and row numbers repeat in unrelated files, so they match only within overlapping ones.
        paths = self._find_overlapping_paths(records)
        if not paths and len(records) == summary.row_count:
            paths = self._find_superset_paths(records)
        for path in paths:
            for rule in (rules.same_content, rules.same_dated_id):
                self._join_groups(records, self._get_file_index(path, rule), rule)
        for record in self._select_ungrouped(records):
            self.groups.append([record])
            self._group_by_record[record] = self.groups[-1]
            self._unindexed.append(record)

    def _update_indexes(self) -> None:
        for rule, index in self._indexes.items():
            for key, records in rule.build_index(self._unindexed).items():
                index[key] += records
        self._unindexed.clear()

    def _select_ungrouped(self, records: Iterable[RecordVersion]) -> list[RecordVersion]:
        return [record for record in records if record not in self._group_by_record]

    def _join_groups(
        self, records: Sequence[RecordVersion], index: Mapping[Hashable, list[RecordVersion]], rule: MatchRule
    ) -> None:
        def is_available(candidate: RecordVersion) -> bool:
            return self._group_by_record[candidate][-1].path != records[0].path

        def is_match(record: RecordVersion, candidate: RecordVersion) -> bool:
            # Otherwise an undated copy would join the speeches of two dates.
            members = self._group_by_record[candidate][:MAX_CANDIDATES]
            return rule.is_match(record, candidate) and all(
                is_same_item(record, member) for member in members if member is not candidate
            )

        pairs = rule._replace(is_match=is_match).match_records(self._select_ungrouped(records), index, is_available)
        for record, candidate in pairs:
            group = self._group_by_record[record] = self._group_by_record[candidate]
            group.append(record)
            if (record.facts_hash, record.own_id) != (candidate.facts_hash, candidate.own_id):
                self._unindexed.append(record)

    def _find_overlapping_paths(self, records: Sequence[RecordVersion]) -> list[str]:
        """Return the files with which `records` already share a speech."""
        groups = filter(None, map(self._group_by_record.get, records))
        paths = Counter(member.path for group in groups for member in (group[0], group[-2]))
        return [path for path, _ in paths.most_common(MAX_CANDIDATES)]

    def _find_superset_paths(self, records: Sequence[RecordVersion]) -> list[str]:
        """Return the files that have the text, date and speakers of every one of `records`."""
        rule = self._rules.same_content
        keys = set(map(rule.get_key, records))
        candidates = min((self._indexes[rule].get(key, []) for key in keys), key=len)
        paths = dict.fromkeys(candidate.path for candidate in candidates[:MAX_CANDIDATES])
        return [path for path in paths if keys <= self._get_file_index(path, rule).keys()]
