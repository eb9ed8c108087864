"""Reader for the text release of the Europarl corpus: one paragraph per line, and markup lines between speeches."""

import datetime
import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ner.errors import PlenaryError
from ner.io.dates import find_iso_date
from ner.io.files import check_record_size, get_file_stem, read_lines
from ner.languages import OFFICIAL_LANGUAGES
from ner.records import SPEAKER_PREFIX, PrintedGroup, Source, Speaker, Speech
from ner.speeches import proceedings
from ner.speeches.groups import find_group
from ner.text.language_detection import detect_language

MARKUP_PATTERN = re.compile(r"<(CHAPTER|SPEAKER|P)\b.*>\s*$")
_ATTRIBUTE_PATTERN = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s>]+))')
_SHORT_DATE_PATTERN = re.compile(r"ep-(\d\d-\d\d-\d\d)(?!\d)")
_AUTHOR_SEPARATOR_PATTERN = re.compile(r"\s*(?:,|\band\b)\s*")
_PARENTHESES_PATTERN = re.compile(r"\(([^()]*)\)?")
# Matches a heading such as "on behalf of the ALDE Group. -".
_HEADING_PATTERN = re.compile(r"\W*[a-z][^.\n]{,80}")
_LANGUAGE_SAMPLE_LINES = 400


class _Section(NamedTuple):
    """A speech, or the start of a chapter, whose `lines` are its title."""

    is_speech: bool
    attributes: dict[str, str]
    lines: list[str]


def extract_speech_texts(lines: Iterable[str]) -> Iterator[str]:
    """Yield the text of each speech in `lines`."""
    return ("".join(section.lines) for section in _split_sections(lines, "The text") if section.is_speech)


def read_records(path: Path) -> Iterator[Speech | PrintedGroup]:
    """Yield the speeches at `path`, and the groups printed for their speakers."""
    for speech in _read_speeches(path):
        yield speech
        group, heading = speech.speaker_group, _HEADING_PATTERN.match(speech.text)
        if not group and heading and (heading_group := proceedings.extract_group((heading[0],))):
            group = heading_group.acronym
        if group and speech.date and len(speech.speakers) == 1:
            yield PrintedGroup(f"{SPEAKER_PREFIX}{speech.speakers[0].name}", speech.date, group)


def _read_speeches(path: Path) -> Iterator[Speech]:
    date, sample_lines = _parse_file_date(path), islice(read_lines(path), _LANGUAGE_SAMPLE_LINES)
    # The releases of all languages use the same file names.
    language = detect_language("".join(line[:1000] for line in sample_lines if not MARKUP_PATTERN.match(line)))
    chapter, title, id_counts = get_file_stem(path), None, Counter[str]()
    for is_speech, attributes, lines in _split_sections(read_lines(path), path):
        number = re.sub(r"\b0+\B", "", attributes.get("ID", ""))
        if not is_speech:
            chapter, title = number or chapter, " ".join("".join(lines[:1]).split()) or None
            continue
        speaker_line, affiliation = attributes.get("NAME", "").strip(" ,.\xa0"), attributes.get("AFFILIATION", "")
        groups = filter(find_group, (affiliation.strip(), *_PARENTHESES_PATTERN.findall(speaker_line)))
        original_language = attributes.get("LANGUAGE", "").lower()
        is_chair = proceedings.is_chair(speaker_line)
        # The attribute ID can repeat, even within a chapter.
        base_id = f"europarl/{date}/{chapter}/{number}"
        id_counts[base_id] += 1
        yield Speech(
            speech_id=f"{proceedings.append_ordinal(base_id, id_counts[base_id])}@{language}",
            edition=f"europarl/{date}/{chapter}@{language}",
            source=Source.EUROPARL,
            text="".join(lines),
            date=date,
            agenda_title=title,
            notes=tuple(filter(None, (speaker_line, affiliation.strip()))),
            role="chair" if is_chair else None,
            # Older reports mark all written statements except those among the explanations of vote.
            is_oral=proceedings.classify_debate_type(title, "written") != "explanation_of_vote",
            stated_language=language,
            original_language=original_language if original_language in OFFICIAL_LANGUAGES else None,
            speakers=() if is_chair else _parse_authors(speaker_line),
            speaker_group=next(groups, None),
        )


def _split_sections(lines: Iterable[str], location: object) -> Iterator[_Section]:
    section, character_count = _Section(False, {}, []), 0
    for line in lines:
        if not (markup := MARKUP_PATTERN.match(line)):
            character_count += len(line)
            check_record_size(character_count, location)
            section.lines.append(line)
        elif markup[1] != "P":
            yield section
            attributes = {key: html.unescape(quoted or bare) for key, quoted, bare in _ATTRIBUTE_PATTERN.findall(line)}
            section, character_count = _Section(markup[1] == "SPEAKER", attributes, []), 0
    yield section


def _parse_authors(speaker_line: str) -> tuple[Speaker, ...]:
    parts = _AUTHOR_SEPARATOR_PATTERN.split(_PARENTHESES_PATTERN.sub("", speaker_line))
    names = [" ".join(part.split()).strip(".") for part in parts]
    names = [name for name in names if name and not name.islower()]
    # Members who share a family name are printed as "Evans, Robert".
    if len(names) == 2 and " and " not in speaker_line and " " not in names[0]:
        names = [f"{names[1]} {names[0]}"]
    return tuple(Speaker(None, name) for name in names)


def _parse_file_date(path: Path) -> datetime.date:
    if match := _SHORT_DATE_PATTERN.match(path.name):
        return datetime.datetime.strptime(match[1], "%y-%m-%d").date()
    if date := find_iso_date(path.name) or find_iso_date(path.parent.name):
        return date
    raise PlenaryError(
        f"{path} is Europarl text without a date in its file name; expected a name like ep-10-03-09.txt."
    )
