"""Parse the speeches in an Open Data API row, with one version for each language of its XML fragments."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ner.io import markup
from ner.io.markup import Element, extract_text
from ner.records import MEMBER_PREFIX, PERSON_PREFIX, Person, PrintedGroup, Record, Source, Speaker, Speech
from ner.sources.open_data_rows import JsonObject, Row, get_english_label, get_last_segment
from ner.speeches import proceedings
from ner.speeches.groups import find_group

# The key of the untranslated fragment of a speech that was delivered in several languages.
_MULTILINGUAL_KEY = "mul"
# A machine translation is tagged with its source language first, as in "nl-t-en-mtec".
_TRANSLATION_SUBTAG = "-t-"
_WRITTEN_TYPES = {"PLENARY_DEBATE_WRITTEN_STATEMENT", "VOTE_EXPLANATION_WRITTEN"}
_EXPLANATION_TYPES = {"VOTE_EXPLANATION_ORAL", "VOTE_EXPLANATION_WRITTEN"}


def read_speeches(row: Row, parent_title: str | None) -> Iterator[Record]:
    """Yield each version of each speech in `row`, and the names and groups of its speakers."""
    if row.activity_types & _EXPLANATION_TYPES:
        parent_title = "Explanations of vote"
    for record in row.text_records:
        for versions in _parse_turns(row, record):
            speeches = _reconcile_versions(versions, row.original_languages)
            yield from (replace(speech, parent_title=parent_title) for speech in speeches)
            speakers, group = speeches[0].speakers, speeches[0].speaker_group
            if group and speakers:
                yield from (Person(speaker_id, name) for speaker_id, name in speakers if speaker_id)
                if speakers[0].speaker_id:
                    yield PrintedGroup(speakers[0].speaker_id, row.date, group)


def _parse_turns(row: Row, record: JsonObject) -> list[list[Speech]]:
    """Return the versions of each turn, English first. A blue-card question and its answer may share a row."""
    turns: dict[int, dict[str, Speech]] = defaultdict(dict)
    for key, xml in record.get("api:xmlFragment", {}).items():
        for index, turn in enumerate(markup.parse_elements(xml, row["activity_id"], "speech", "question", "answer")):
            source_language = _find_source_language(turn, key)
            if key == _MULTILINGUAL_KEY:
                language = source_language or next(iter(row.original_languages), "und")
            else:
                language = re.sub(rf"^\w+{_TRANSLATION_SUBTAG}", "", key)[:2]
            # The untranslated fragment replaces that of its main language, in which the other parts are translated.
            if key == _MULTILINGUAL_KEY or language not in turns[index]:
                speech = _build_speech(turn, row, record, language, index)
                turns[index][language] = replace(speech, original_language=source_language)
    return [[turn[code] for code in sorted(turn, key=lambda code: code != "en")] for turn in turns.values()]


def _find_source_language(turn: Element, key: str) -> str | None:
    """Return the source language of most words, or None if no tag states it: translations of 2025 have plain tags."""
    word_counts, has_source_tags = Counter[str](), key == _MULTILINGUAL_KEY
    for paragraph in turn.iter("p"):
        tag = paragraph.xpath("string(ancestor-or-self::*[@xml:lang][1]/@xml:lang)") or key
        has_source_tags |= _TRANSLATION_SUBTAG in tag
        word_counts[tag.partition("-")[0].lower()] += len(extract_text(paragraph).split())
    del word_counts[_MULTILINGUAL_KEY]
    return word_counts.most_common(1)[0][0] if has_source_tags and word_counts else None


def _reconcile_versions(speeches: list[Speech], spoken_languages: list[str]) -> list[Speech]:
    """Assign all `speeches` one role, group and original language, since machine translation corrupts headings."""
    # An unrecognised heading falls back to "group_speaker", so any other role takes precedence.
    role_source = min(speeches, key=lambda speech: (speech.role is None, speech.role == "group_speaker"))
    groups = [speech.speaker_group for speech in speeches if speech.speaker_group]
    group = next(filter(find_group, groups), next(iter(groups), None))
    source_language = next((speech.original_language for speech in speeches if speech.original_language), None)
    main_language = next(iter(spoken_languages), None)
    # For a version in one of several spoken languages, it is unknown which part is translated.
    mixed_languages = spoken_languages if len(spoken_languages) > 1 else []
    return [
        replace(
            speech,
            role=role_source.role,
            speakers=role_source.speakers if role_source.role == "chair" else speech.speakers,
            speaker_group=group,
            original_language=source_language or (None if speech.stated_language in mixed_languages else main_language),
        )
        for speech in speeches
    ]


def _build_speech(turn: Element, row: Row, record: JsonObject, language: str, index: int) -> Speech:
    suffix = f"-{index}" if index else ""
    number = record.get("number") if proceedings.OFFICIAL_NUMBER_PATTERN.fullmatch(str(record.get("number"))) else None
    heading = ", ".join(map(extract_text, turn.findall("from/role"))) or None
    notes = [extract_text(turn.find("from"))]
    if row.activity_types & _WRITTEN_TYPES or list(turn.iterancestors("{*}writtenStatements")):
        notes.append("in writing")
    captions = proceedings.extract_captions(heading, (*notes, extract_text(turn.find("from/person"))))
    role: str | None = proceedings.classify_role(captions, is_member=False, has_heading=False)
    # These fields may name a committee or an institution instead of a group. The row describes only its first turn.
    organizations = row.get_participation_ids("participation_in_name_of") if index == 0 else []
    organizations += map(extract_text, turn.findall("from/role//organization"))
    represented_group = next(filter(None, map(find_group, organizations)), None)
    if role in ("member", "unknown"):
        role = "group_speaker" if represented_group else None
    group = extract_text(turn.find("from/organization")) or None
    if represented_group and not find_group(group or ""):
        group = represented_group.acronym
    return Speech(
        speech_id=f"{row['activity_id']}{suffix}@{language}",
        edition=f"{row['activity_id']}@{language}",
        source=Source.OPEN_DATA,
        text="\n".join(extract_text(paragraph) for paragraph in turn.iter("p")),
        uri=f"https://data.europarl.europa.eu/{row['id']}",
        date=row.date,
        number=number + suffix if number else None,
        agenda_title=get_english_label(row.get("activity_label")),
        heading=heading,
        notes=tuple(notes),
        role=role,
        is_oral="activity_start_date" in row,
        stated_language=language,
        translates_by_machine=True,
        speakers=_parse_speakers(turn, row, is_member=bool(group)),
        speaker_group=group,
    )


def _parse_speakers(turn: Element, row: Row, *, is_member: bool) -> tuple[Speaker, ...]:
    people = [(get_last_segment(node.get("refersTo")), extract_text(node)) for node in turn.findall("from/person")]
    if len(people) <= 1 and not any(number.isdigit() for number, _ in people):
        numbers = row.get_participation_ids("had_participant_person")
        name = people[0][1] if people and len(numbers) == 1 else ""
        people = [(number, name) for number in numbers] or people
    return tuple(filter(any, (_build_speaker(number, name, is_member=is_member) for number, name in people)))


def _build_speaker(number: str, name: str, *, is_member: bool) -> Speaker:
    is_chair = proceedings.is_chair(name)
    prefix = MEMBER_PREFIX if is_member or is_chair else PERSON_PREFIX
    return Speaker(prefix + number if number.isdigit() else None, None if is_chair else name.strip(" ,.") or None)
