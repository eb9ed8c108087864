"""Reader for the plain text of the Parliament's verbatim report, as extracted from its PDF or Word file.

Most editions print an official number above each speech. The others are split at the speaker lines alone.
"""

import datetime
import re
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from ner.errors import PlenaryError
from ner.io.dates import find_iso_date
from ner.languages import OFFICIAL_LANGUAGES
from ner.records import SPEAKER_PREFIX, PrintedGroup, Speaker, Speech
from ner.sources.speaker_lines import SpeechOpening
from ner.sources.verbatim import ReportState, find_edition_language
from ner.sources.verbatim_blocks import HEADER_PATTERN, Block, is_direction, is_editorial, is_subheading, split_blocks
from ner.speeches import proceedings
from ner.speeches.primary_versions import UNNUMBERED_PREFIX
from ner.speeches.transliteration import transliterate_member_name
from ner.text.language_detection import detect_language
from ner.text.normalization import compute_folded_slug

# The end of a speaker line. This cheap test excludes most other texts.
_SIGNATURE_PATTERN = re.compile(r"\.(?:\s{1,3}[-–—−]|[–—−]|(?<=[^\W\d]\)\.)\s)")
_OFFICIAL_NAME_PATTERN = re.compile(r"CRE-\d+-\d{4}-\d\d-\d\d")
# As in "MONDAY, 15 JANUARY 2024". A web page's title has a dash before it, and the venue after it.
_DATE_HEADING_PATTERN = re.compile(
    r"(?:^|- )[ \t\f]{0,200}([\w-]{3,20}),? (?:den )?(\d\d?)\.? (?:de )?(\w+) (?:de )?(\d{4})(?: +[-–/]|\s*?$)",
    re.IGNORECASE | re.MULTILINE,
)
# Text without official numbers is a report if it has this many speeches for the Parliament's groups.
_MIN_GROUP_SPEECHES = 3
# The first speech of a complete report has at most this official number.
_MAX_FIRST_NUMBER = 10
_MAX_DATE_HEADINGS = 5
_ID_LETTER_COUNT = 300


def parse_report(text: str, path: Path) -> list[Speech | PrintedGroup] | None:
    """Return the records in `text`, which is from the file `path`, or None if it is not a verbatim report."""
    blocks = split_blocks(text) if _SIGNATURE_PATTERN.search(text) else []
    speakers = [block.speaker for block in blocks if block.speaker]
    numbers = [block.number for block in blocks if block.speaker and block.number]
    has_official_name = bool(_OFFICIAL_NAME_PATTERN.match(path.name))
    group_count = sum(bool(proceedings.extract_group((line.label, line.heading or ""))) for line in speakers)
    if not (numbers or group_count >= _MIN_GROUP_SPEECHES or (speakers and has_official_name)):
        return None
    # Any other file name may have the date of the download.
    if not (date := (None if has_official_name else _find_printed_date(text)) or find_iso_date(path.name)):
        raise PlenaryError(f"{path} is a verbatim report without a date. Add it to the file name, as in 2024-01-15.")
    language = find_edition_language(path)
    if not numbers:
        language = language or detect_language(" ".join(line.text for line in speakers))
    has_both_ends = bool(numbers) and int(numbers[0].split("-")[1]) <= _MAX_FIRST_NUMBER and not speakers[-1].names
    # Unnumbered text does not share the edition of the XML, where erasure could not find its speeches.
    is_complete = numbers and not re.search("-ITM-|-INT-", path.name) and (has_official_name or has_both_ends)
    state = ReportState(date, language or "en", is_excerpt=not is_complete)
    return list(_build_records(blocks, state, date, is_numbered=bool(numbers)))


def _build_records(
    blocks: list[Block], state: ReportState, date: datetime.date, *, is_numbered: bool
) -> Iterator[Speech | PrintedGroup]:
    chair_names: tuple[str, ...] = ()
    number, item_id, ordinal = "unnumbered", "", 0
    has_item_numbers = any(block.title for block in blocks)
    for block in blocks:
        speaker, paragraphs, number = block.speaker, block.paragraphs, block.number or number
        if block.chair_name:
            chair_names = (block.chair_name,)
        elif block.title:
            state.set_agenda_item(*block.title)
            ordinal = 0
        # The chair resumes without a label. Any text before the first number or chair heading is the cover.
        if not speaker and (block.number or (block.title and chair_names)) and not all(map(is_editorial, paragraphs)):
            speaker = SpeechOpening("", (), None, None, "")
        subheadings = []
        while paragraphs and (not speaker or is_subheading(paragraphs[-1])):
            subheadings.append(paragraphs.pop())
        if speaker:
            text = "\n".join([speaker.text, *filterfalse(is_direction, paragraphs)]).strip()
            item_id, ordinal = item_id if ordinal else _compute_item_id(f"{state.title} {text}"), ordinal + 1
            names = [transliterate_member_name(name, date) for name in speaker.names or chair_names]
            yield state.build_speech(
                number if is_numbered else f"{UNNUMBERED_PREFIX}{item_id}-{ordinal:03}",
                text=text,
                heading=speaker.heading,
                notes=(speaker.label,) if speaker.label else (),
                stage_directions=tuple(paragraph.rstrip(".")[1:-1] for paragraph in filter(is_direction, paragraphs)),
                role=None if speaker.names else "chair",
                is_oral=True,
                speakers=tuple(Speaker(None, name) for name in names),
                speaker_group=speaker.group,
            )
            if speaker.group and len(speaker.names) == 1:
                yield PrintedGroup(SPEAKER_PREFIX + names[0], date, speaker.group)
        elif block.number and subheadings and not has_item_numbers and not is_direction(subheadings[-1]):
            # Until 2004, a title had an official number instead of an item number.
            state.set_agenda_item("", subheadings.pop())
        for subheading in reversed(subheadings):
            state.set_subheading(subheading)


def _compute_item_id(opening: str) -> str:
    """Return an id that is the same in each copy or excerpt of an agenda item, regardless of its page layout."""
    return xxh3_64_hexdigest("".join(filter(str.isalpha, opening))[:_ID_LETTER_COUNT].encode())[:8]


def _find_printed_date(text: str) -> datetime.date | None:
    """Return the date in most page headers of `text`, or else that of a heading such as "MONDAY, 15 JANUARY 2024"."""
    from babel.dates import format_date, get_month_names

    for (day, month, year), _ in Counter(HEADER_PATTERN.findall(text)).most_common(1):
        return find_iso_date(f"{year}-{month}-{day}")
    for weekday, day, month_name, year in _DATE_HEADING_PATTERN.findall(text.replace("\xa0", " "))[:_MAX_DATE_HEADINGS]:
        for code in OFFICIAL_LANGUAGES:
            months = {compute_folded_slug(name): number for number, name in get_month_names(locale=code).items()}
            date = find_iso_date(f"{year}-{months.get(compute_folded_slug(month_name), 0):02}-{day:0>2}")
            if date and compute_folded_slug(format_date(date, "EEEE", code)) == compute_folded_slug(weekday):
                return date
    return None
