"""Link the current records of a user's files to the stored speeches.

`copies.group_copies` alone determines the speeches in the files. The history of earlier runs determines only the id and
the chosen record of each speech, and whether a speech that is no longer in any file is kept.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import count
from pathlib import PurePosixPath
from typing import NamedTuple

from ner.speeches.copies import CopyRules, Group, group_copies
from ner.speeches.file_diff import SAME_ORIGIN, SAME_ROW, FileDiff
from ner.speeches.record_versions import FileSummaries, MatchRule, RecordVersion, is_conflict

type Files = Mapping[str, Sequence[RecordVersion]]


@dataclass(frozen=True, kw_only=True)
class History:
    # By path, the last stored version of each file that has changed or is missing.
    previous_files: Files
    # By speech id, the current record, or its deletion marker.
    current_records: Mapping[str, RecordVersion]
    # One record of each distinct version of each speech.
    versions: Sequence[RecordVersion]
    # The ids of the speeches that `plenary remove` has removed or erased.
    removed_ids: Set[str]


class Linkage(NamedTuple):
    # The rows to append to `speech_sightings`.
    rows: list[RecordVersion]
    # The speeches that are kept although the last file that contained them has changed or is missing.
    orphans: list[RecordVersion]


def link_records(
    files: Files,
    history: History,
    rules: CopyRules,
    *,
    paths_with_rejects: Set[str],
    summaries: FileSummaries | None = None,
) -> Linkage:
    """Assign a speech id to each record of `files`. Earlier files have precedence for the id that a record proposes.

    A row that is missing from one of `paths_with_rejects` may be unreadable, so it is never treated as deleted.
    `summaries` is required if `files` and `history` omit rows.
    """
    linker = _RecordLinker(files, history, rules, summaries)
    linker.inherit_ids()
    rows = list(linker.build_rows())
    deleted_ids = linker.find_deleted_ids(paths_with_rejects)
    rows += [
        replace(history.current_records[speech_id], is_chosen=True, is_deleted=True)
        for speech_id in sorted(deleted_ids)
    ]
    previous = {record.speech_id: record for records in history.previous_files.values() for record in records}
    excluded_ids = linker.used_ids | deleted_ids | history.removed_ids
    unlinked = (record for speech_id, record in previous.items() if speech_id not in excluded_ids)
    return Linkage(rows, [record for record in unlinked if not history.current_records[record.speech_id].is_deleted])


class _RecordLinker:
    def __init__(self, files: Files, history: History, rules: CopyRules, summaries: FileSummaries | None) -> None:
        self._history, self._rules = history, rules
        self._records = [record for records in files.values() for record in records]
        self._group_by_record = {record: group for group in group_copies(files, rules, summaries) for record in group}
        # By the first record of a group.
        self._speech_ids: dict[RecordVersion, str] = {}
        self.used_ids: set[str] = set()
        old_files = _pair_files(files, history)
        self._diffs = {path: FileDiff(old, files[path], rules.is_correction, summaries) for path, old in old_files}
        diffs = self._diffs.values()
        self._predecessors = {new: old for diff in diffs for new, old in (diff.unchanged | diff.corrected).items()}

    def inherit_ids(self) -> None:
        """Assign each group the id of the stored speech that it matches, trying the most reliable rules first."""
        current_records = self._history.current_records
        unchanged = [(record, record) for record in self._records if record.speech_id]
        unchanged += [pair for diff in self._diffs.values() for pair in diff.unchanged.items()]
        # If copies have diverged, the id stays with the chosen version.
        unchanged.sort(key=lambda pair: pair[1].facts_hash != current_records[pair[1].speech_id].facts_hash)
        self._assign_ids(unchanged)
        self._inherit_ids_by_rules(SAME_ORIGIN, SAME_ROW)
        corrected = (pair for diff in self._diffs.values() for pair in diff.corrected.items())
        self._assign_ids(pair for pair in corrected if not self._reuses_removed_id(*pair))
        self._inherit_ids_by_rules(self._rules.same_content, *self._rules.cross_file_rules)

    def build_rows(self) -> Iterator[RecordVersion]:
        """Yield the records that are new or are linked to a different speech, and the newly chosen records."""
        id_allocator = _IdAllocator(self._history.current_records.values())
        seen_versions = {(record.speech_id, record.facts_hash) for record in self._history.versions}
        chosen_records: dict[RecordVersion, RecordVersion | None] = {}
        for record in self._records:
            group = self._group_by_record[record]
            if group[0] not in chosen_records:
                if group[0] not in self._speech_ids:
                    self._speech_ids[group[0]] = id_allocator.allocate_id(record)
                chosen_records[group[0]] = self._choose_version(group, seen_versions)
            speech_id, is_chosen = self._speech_ids[group[0]], chosen_records[group[0]] is record
            if is_chosen or speech_id != record.speech_id:
                yield replace(record, speech_id=speech_id, is_chosen=is_chosen)

    def find_deleted_ids(self, paths_with_rejects: Set[str]) -> set[str]:
        """Return the speeches whose row was deleted, or has become a copy of another speech."""
        records = [*self._records, *self._predecessors.values()]
        for path, diff in self._diffs.items():
            if path not in paths_with_rejects:
                records += diff.find_deleted()
        speech_ids = {record.speech_id for record in records if record.speech_id} - self.used_ids
        return {speech_id for speech_id in speech_ids if not self._history.current_records[speech_id].is_deleted}

    def _reuses_removed_id(self, record: RecordVersion, stored: RecordVersion) -> bool:
        """Another speaker's text under the id of a removed row must not be excluded with it."""
        is_other_speech = is_conflict(record.speakers, stored.speakers) and record.text_hash != stored.text_hash
        return is_other_speech and stored.speech_id in self._history.removed_ids

    def _assign_ids(self, pairs: Iterable[tuple[RecordVersion, RecordVersion]]) -> None:
        for record, stored in pairs:
            # Every descendant of a removed speech shares its id, and is therefore excluded too.
            is_available = stored.speech_id not in self.used_ids or stored.speech_id in self._history.removed_ids
            if is_available and not self._has_id(record):
                self._speech_ids[self._group_by_record[record][0]] = stored.speech_id
                self.used_ids.add(stored.speech_id)

    def _inherit_ids_by_rules(self, *rules: MatchRule) -> None:
        def is_available(stored: RecordVersion) -> bool:
            is_shared = stored.speech_id in history.removed_ids and stored.is_distinctive
            return is_shared or stored.speech_id not in self.used_ids

        history = self._history
        removed_versions = [record for record in history.versions if record.speech_id in history.removed_ids]
        previous = [record for records in history.previous_files.values() for record in records]
        candidates = list(filter(is_available, (*previous, *history.current_records.values(), *removed_versions)))
        for rule in rules if candidates else ():
            records = (record for record in self._records if not self._has_id(record))
            self._assign_ids(rule.match_records(records, rule.build_index(candidates), is_available))

    def _has_id(self, record: RecordVersion) -> bool:
        return self._group_by_record[record][0] in self._speech_ids

    def _choose_version(self, group: Group, seen_versions: Set[tuple[str, str]]) -> RecordVersion | None:
        """Return the newly chosen record of `group`, or None if the stored one remains chosen.

        An edit is chosen, and so is an unseen version in a newer file. An outdated copy never reverts a correction.
        """
        speech_id = self._speech_ids[group[0]]
        current = self._history.current_records.get(speech_id)
        if current is None or current.is_deleted:
            return max(group, key=_get_precedence)

        def is_update(record: RecordVersion) -> bool:
            if predecessor := self._predecessors.get(record):
                return predecessor.facts_hash != record.facts_hash
            is_unseen = (speech_id, record.facts_hash) not in seen_versions
            return is_unseen and _get_precedence(record) >= _get_precedence(current)

        unchanged = [record for record in group if record.facts_hash == current.facts_hash]
        preferred = max(list(filter(is_update, group)) or unchanged or group, key=_get_precedence)
        return None if preferred.facts_hash == current.facts_hash else preferred


class _IdAllocator:
    """Makes speech ids unique. Only the translations of one speech may share the part before the language."""

    def __init__(self, stored: Iterable[RecordVersion]) -> None:
        self._records_by_stem: dict[str, list[RecordVersion]] = defaultdict(list)
        self._counters: dict[str, Iterator[int]] = defaultdict(count)
        for record in stored:
            self._records_by_stem[_get_stem(record.speech_id)].append(record)

    def allocate_id(self, record: RecordVersion) -> str:
        stem = proposed_stem = _get_stem(record.name)
        while not all(_is_translation(record, other) for other in self._records_by_stem[stem]):
            stem = f"{proposed_stem}~{record.text_hash[:6]}"
            stem += str(next(self._counters[stem]) or "")
        self._records_by_stem[stem].append(record)
        return stem + record.name.removeprefix(proposed_stem)


def _pair_files(files: Files, history: History) -> Iterator[tuple[str, Sequence[RecordVersion]]]:
    """Yield the path of each new file version with the version that it succeeds.

    A file at a new path succeeds the missing file with the same bytes, or else the one with which it shares most rows,
    or else one of the same name.
    """
    missing = {path: records for path, records in history.previous_files.items() if path not in files}
    path_by_content = {record.content_key: path for path, records in missing.items() for record in records}
    path_by_origin = {record.origin: path for path, records in missing.items() for record in records if record.origin}
    path_by_name = {PurePosixPath(path).stem: path for path in missing}
    for path, records in files.items():
        if records[0].speech_id:
            continue
        if path in history.previous_files:
            yield path, history.previous_files[path]
            continue
        shared_counts = Counter(filter(None, (path_by_content.get(record.content_key) for record in records)))
        old_path = max(shared_counts, key=shared_counts.__getitem__, default=path_by_name.get(PurePosixPath(path).stem))
        old_path = path_by_origin.get(records[0].origin or "", old_path)
        if old_path in missing and 2 * len(records) >= len(missing[old_path]):
            yield path, missing[old_path]


def _get_precedence(record: RecordVersion) -> tuple[bool, bool, float, str]:
    return record.date is not None, record.speakers is not None, record.modified_at, record.path


def _is_translation(record: RecordVersion, stored: RecordVersion) -> bool:
    has_conflict = is_conflict(record.date, stored.date) or is_conflict(record.speakers, stored.speakers)
    return bool(record.own_id) and record.language != stored.language and not has_conflict


def _get_stem(speech_id: str) -> str:
    return speech_id.rpartition("@")[0] or speech_id
