"""Reader for the Parliament's verbatim report in HTML, as saved by a browser or a script."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree

from ner.errors import PlenaryError
from ner.io.dates import DateFormat, find_iso_date, parse_date
from ner.io.files import read_record
from ner.io.markup import Element, extract_text
from ner.records import MEMBER_PREFIX, PERSON_PREFIX, Person, Record, Speaker
from ner.sources.verbatim import ReportState, parse_paragraphs
from ner.speeches import proceedings
from ner.text.normalization import recase_uppercase_name

_SPEAKER_LINE_XPATH = "span[starts-with(@class, 'doc_subtitle_level1')]"
_CONTENT_XPATH = "//td[@class='doc_title'] | //a[@name] | //td[p[@class='contents']]"
_PHOTO_PATTERN = re.compile(r"(?:^|/)(\d+)\.jpg")
_GROUP_PATTERN = re.compile(r"\s*\(([^()]+)\)$")
_LEADING_PUNCTUATION_PATTERN = re.compile(r"^[\s.,]*(?:[-–—−]\s*)?")
_MEMBER_ROLES = ("chair", "rapporteur", "group_speaker")


def read_records(path: Path) -> Iterator[Record]:
    """Yield the speeches in the page at `path`, which may be an excerpt of one debate or one speech."""
    page, anchor = _parse_page(path), "unnumbered"
    is_excerpt = "-ITM-" in path.name or len(page.xpath("//a[starts-with(@name, 'creitem')]")) <= 1
    state = ReportState(_find_date(page, path), page.get("lang", "en")[:2].lower(), is_excerpt)
    for element in page.xpath(_CONTENT_XPATH):
        if element.tag == "a":
            anchor = element.get("name")
        elif element.get("class") == "doc_title":
            number, title = proceedings.split_item_title(extract_text(element))
            if title:
                state.set_agenda_item(number, title)
        elif element.xpath(f"p[@class='contents']/{_SPEAKER_LINE_XPATH}"):
            yield from _parse_intervention(element, anchor, state)
        else:
            state.set_subheading(extract_text(element))
    if not state.id_counts:
        raise PlenaryError(f"{path} is a page of the verbatim report without speeches, such as its table of contents.")


def _parse_page(path: Path) -> Element:
    text = read_record(path)
    # The site's responses declare no charset, so scripts often decode their UTF-8 as Latin-1 before saving.
    with suppress(UnicodeError):
        text = text.encode("latin-1").decode()
    parser = etree.HTMLParser(encoding="utf-8", no_network=True, remove_comments=True)
    page = etree.fromstring(text.encode(), parser)
    if fatal_errors := parser.error_log.filter_from_fatals():
        raise PlenaryError(f"{path} exceeds the HTML parser's limits: {fatal_errors[0].message}")
    for line_break in page.iter("br"):
        line_break.tail = f" {line_break.tail or ''}"
    return page


def _find_date(page: Element, path: Path) -> datetime.date:
    title_date = page.xpath("string(//title)").rpartition(" - ")[2]
    meta_date = page.xpath("string(//meta[@name='available']/@content)")
    for candidate in (title_date, str(find_iso_date(path.name) or ""), meta_date):
        with suppress(PlenaryError):
            if date := parse_date(candidate, str(path), DateFormat(is_day_first=True)):
                return date
    raise PlenaryError(f"{path} has no date in its <head> or in its file name.")


def _parse_intervention(cell: Element, anchor: str, state: ReportState) -> Iterator[Record]:
    speaker_element = cell.xpath(f"p/{_SPEAKER_LINE_XPATH}")[0]
    speaker_line = extract_text(speaker_element).strip(" .,")
    # Convert `cell` to the structure of the XML report, which `parse_paragraphs` expects.
    speaker_element.tag = "speaker"
    for span in cell.xpath(".//span[@class='italic']"):
        span.set("NAME", "I")
    etree.strip_elements(cell, "img", "speaker", with_tail=False)
    heading, text, directions = parse_paragraphs(cell.findall("p"))
    captions, is_chair = proceedings.extract_captions(heading, (speaker_line,)), proceedings.is_chair(speaker_line)
    role = proceedings.classify_role(captions, is_member=False, has_heading=bool(heading))
    # Commissioners and guests have numbered photographs too.
    is_member = _GROUP_PATTERN.search(speaker_line) or role in _MEMBER_ROLES
    photo = _PHOTO_PATTERN.search(cell.xpath("string(..//img[@alt='MPphoto']/@src)"))
    speaker_id = (MEMBER_PREFIX if is_member else PERSON_PREFIX) + photo[1] if photo else None
    name = None if is_chair else recase_uppercase_name(_GROUP_PATTERN.sub("", speaker_line))
    yield state.build_speech(
        anchor,
        text=_LEADING_PUNCTUATION_PATTERN.sub("", text),
        heading=heading,
        notes=(speaker_line,),
        stage_directions=directions,
        role="chair" if is_chair else None,
        is_oral=bool(cell.xpath("..//a[contains(@href, 'mode=unit')]")),
        speakers=(Speaker(speaker_id, name),) if speaker_id or name else (),
    )
    if speaker_id and is_member:
        yield Person(speaker_id, name)
