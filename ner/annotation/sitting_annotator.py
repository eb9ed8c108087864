"""Build the rows of `model_spans`, `labels` and `mentions` for the speeches of one sitting, tokenising them once."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from ner.annotation.annotator import AnnotatedPassage, Annotator
from ner.annotation.asr_filter import should_keep_mention
from ner.linking.context import SpeakerContext
from ner.linking.person_linker import compute_mention_lookup_key
from ner.linking.person_names import PersonIndex
from ner.records import Mention, Person, Span, Timing
from ner.speeches.memberships import has_seat_on_date
from ner.text.sentences import find_enclosing_sentences, find_sentence_bounds

Row = dict[str, Any]
SentenceBounds = list[tuple[int, int]]

_SPAN_COLUMNS = ("starts", "ends", "types", "scores")
_MENTION_COLUMNS = ("start_char", "end_char", *Mention._fields[2:], "sentence_start", "sentence_end", "linked_by")
# A sitting is processed once per language, and the set of members is constant for months.
_get_person_index = lru_cache(4)(PersonIndex)


class SpeechToAnnotate(NamedTuple):
    """A speech with the outputs that it needs. `stored_spans` is its `model_spans` row, if that is still valid."""

    speech_id: str
    date: datetime.date | None
    agenda_title: str | None
    text: str
    timing: Mapping[str, Any] | None
    needs_labels: bool
    needs_mentions: bool
    stored_spans: Mapping[str, Any] | None
    is_garbled: bool | None = None
    unreliable_word_offsets: Sequence[int] | None = None


class SittingSpeaker(NamedTuple):
    """A person who speaks in the debate `agenda_title`."""

    speaker_id: str
    name: str
    agenda_title: str | None


@dataclass(frozen=True)
class SittingAnnotator:
    """Builds rows. A sitting key is an ISO date, plus "/name" for a national parliament. Versions are by language."""

    annotator: Annotator
    speakers_by_sitting: Mapping[str, Sequence[SittingSpeaker]]
    members: Sequence[Person]
    model_ids: Mapping[str, str]
    dictionary_versions: Mapping[str, str]
    run_id: str

    def build_rows(self, sitting: str, language: str, speeches: Sequence[SpeechToAnnotate]) -> dict[str, list[Row]]:
        """Return the rows for `speeches` by table name. "person_lookups" has a row per speech that names people."""
        rows: dict[str, list[Row]] = defaultdict(list)
        for speech, passages in zip(speeches, self._annotate_speeches(sitting, language, speeches), strict=True):
            base_row = {"speech_id": speech.speech_id, "date": speech.date, "run_id": self.run_id}
            has_names = any(passage.labels or passage.mentions for passage in passages)
            sentences = list(find_sentence_bounds(speech.text, language)) if has_names else []
            if speech.needs_labels:
                label_row = base_row | {"dictionary_version": self.dictionary_versions[language]}
                rows["labels"] += _build_label_rows(speech.text, sentences, passages, label_row)
            if not speech.needs_mentions:
                continue
            base_row["model_id"] = speech.stored_spans["model_id"] if speech.stored_spans else self.model_ids[language]
            rows["mentions"] += _build_mention_rows(speech, sentences, passages, base_row)
            # The keys under which the linker searched the members. A change to such a member invalidates the mentions.
            person_keys = {
                compute_mention_lookup_key(mention.text, passage.language)
                for passage in passages
                for mention in passage.mentions
                if mention.type == "PER"
            }
            if person_keys and "/" not in sitting:
                lookup_row = {"unit": speech.speech_id, "date": speech.date, "person_keys": list(person_keys)}
                rows["person_lookups"].append(lookup_row)
            if not speech.stored_spans:
                spans = sorted(span for passage in passages for span in passage.spans)
                columns = zip(*spans, strict=True) if spans else [()] * len(_SPAN_COLUMNS)
                rows["model_spans"].append(base_row | dict(zip(_SPAN_COLUMNS, columns, strict=True)))
        return rows

    def _annotate_speeches(
        self, sitting: str, language: str, speeches: Sequence[SpeechToAnnotate]
    ) -> list[list[AnnotatedPassage]]:
        should_link = any(speech.needs_mentions for speech in speeches)
        passages = self.annotator.annotate_passages(
            [speech.text for speech in speeches],
            language,
            self._build_contexts(sitting, speeches) if should_link else None,
            speaker_names=[speaker.name for speaker in self.speakers_by_sitting.get(sitting, ())],
            stored_spans=list(map(_read_stored_spans, speeches)),
        )
        passages_per_speech = [list[AnnotatedPassage]() for _ in speeches]
        for passage in passages:
            passages_per_speech[passage.text_index].append(passage)
        return passages_per_speech

    def _build_contexts(self, sitting: str, speeches: Sequence[SpeechToAnnotate]) -> list[SpeakerContext]:
        iso_date, _, parliament = sitting.partition("/")
        date = datetime.date.fromisoformat(iso_date) if iso_date and not parliament else None
        members = [member for member in self.members if date and has_seat_on_date(member, date)]
        member_index = _get_person_index(tuple((member.person_id, member.name) for member in members if member.name))
        speakers = self.speakers_by_sitting.get(sitting, ())
        speaker_index = _get_person_index(tuple((speaker_id, name) for speaker_id, name, _ in speakers))
        debates = {
            title: PersonIndex((speaker_id, name) for speaker_id, name, debate in speakers if title and debate == title)
            for title in {speech.agenda_title for speech in speeches}
        }
        sitting_fields = speaker_index, member_index, parliament or None
        return [
            SpeakerContext(debates[speech.agenda_title], *sitting_fields, speech.date, speech.speech_id)
            for speech in speeches
        ]


def _read_stored_spans(speech: SpeechToAnnotate) -> list[Span] | None:
    """Return None if the tagger must run on `speech`."""
    if speech.stored_spans:
        return list(map(Span, *(speech.stored_spans[column] for column in _SPAN_COLUMNS), strict=True))
    return None if speech.needs_mentions else []


def _build_label_rows(text: str, sentences: SentenceBounds, passages: list[AnnotatedPassage], row: Row) -> list[Row]:
    labels, rows_by_start = sorted(label for passage in passages for label in passage.labels), dict[int, Row]()
    for label, (start, end) in zip(labels, find_enclosing_sentences(sentences, labels), strict=True):
        if start not in rows_by_start:
            rows_by_start[start] = row | {"start_char": start, "end_char": end, "text": text[start:end], "spans": []}
        span: Row = {"start": label.start - start, "end": label.end - start, "text": text[label.start : label.end]}
        span |= {"types": label.types, "doubtful": label.doubtful, "source": label.source}
        rows_by_start[start]["spans"].append(span | {"entity_id": label.entity.entity_id})
    return list(rows_by_start.values())


def _build_mention_rows(
    speech: SpeechToAnnotate, sentences: SentenceBounds, passages: list[AnnotatedPassage], base_row: Row
) -> Iterator[Row]:
    mentions = sorted(mention for passage in passages for mention in passage.mentions)
    provenance = {start: name for passage in passages for start, name in passage.provenance.items()}
    timing, offsets = Timing(**speech.timing) if speech.timing else None, speech.unreliable_word_offsets
    for mention, (start, end) in zip(mentions, find_enclosing_sentences(sentences, mentions), strict=True):
        if should_keep_mention(mention, speech.text, is_garbled=speech.is_garbled, unreliable_word_offsets=offsets):
            row: Row = dict(zip(_MENTION_COLUMNS, (*mention, start, end, provenance.get(mention.start)), strict=True))
            row |= base_row
            if timing:
                row["start_seconds"], row["end_seconds"] = timing.get_time_range(mention.start, mention.end)
            yield row
