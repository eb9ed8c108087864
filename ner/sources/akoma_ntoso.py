"""Reader for debates in Akoma Ntoso, of any version and namespace."""

from collections.abc import Iterator
from pathlib import Path

from ner.io import markup
from ner.io.dates import find_iso_date
from ner.io.markup import Element, extract_text, get_local_name
from ner.io.tables import normalize_cell
from ner.kb.parliaments import UNKNOWN_PARLIAMENT, find_named_parliament, resolve_parliament
from ner.records import Record
from ner.sources.turns import SpeechBuilder, Turn
from ner.speeches.national import MAX_LINE_LENGTH, SpeakerLine, is_chair_title, parse_speaker_line, strip_honorifics

_TURN_TAGS = ("speech", "question", "answer")
_DIRECTION_TAGS = ("remark", "scene", "narrative", "summary", "other", "authorialNote")
_IGNORED_TAGS = ("from", "recordedTime", "noteRef", "heading", *_TURN_TAGS)
# In order of precedence. The dates of the expression and the manifestation are those of publication.
_DATE_PATHS = (
    "*/{*}preface//{*}docDate",
    "*/{*}coverPage//{*}docDate",
    ".//{*}FRBRWork/{*}FRBRdate",
    ".//{*}speech[@startTime]",
)


def read_records(path: Path) -> Iterator[Record]:
    builder = SpeechBuilder(path)
    for root in markup.read_elements(path, "akomaNtoso"):
        nodes = (node for date_path in _DATE_PATHS for node in root.iterfind(date_path))
        date = next(
            filter(None, (find_iso_date(node.get("date") or node.get("startTime", "")) for node in nodes)), None
        )
        yield from builder.build_speeches(_TurnReader(root).turns, date, _find_parliament(root))
    builder.require_speech("an element <speech>, <question> or <answer>")


def _get_value(root: Element, tag: str, attribute: str = "value") -> str:
    return next((node.get(attribute, "") for node in root.iter(f"{{*}}{tag}")), "")


def _find_parliament(root: Element) -> str:
    # The IRI of a work starts with its country, as in /akn/ie/debateRecord/dail/2020-02-20.
    iri = _get_value(root, "FRBRthis") or _get_value(root, "FRBRuri")
    country = _get_value(root, "FRBRcountry") or iri.removeprefix("/akn").strip("/").partition("/")[0]
    if len(country.partition("-")[0]) == 2:
        return resolve_parliament(country.upper())
    return find_named_parliament(extract_text(root.find("*/{*}preface"))) or UNKNOWN_PARLIAMENT


class _TurnReader:
    """Collects the `turns` of the document `root`."""

    def __init__(self, root: Element) -> None:
        self.turns: list[Turn] = []
        self._language = _get_value(root, "FRBRlanguage", "language")
        # Version 3 names the attribute `eId`, its drafts `currentId`, and version 2 `id`.
        self._names_by_id = {
            node.get("eId") or node.get("currentId") or node.get("id"): normalize_cell(node.get("showAs", ""))
            for node in root.iter("{*}TLCPerson", "{*}TLCRole")
        }
        self._read_section(root, ())

    def _read_section(self, section: Element, titles: tuple[str, ...], *, is_in_turn: bool = False) -> None:
        if heading := extract_text(section.find("{*}heading")):
            titles = (*titles, heading)
        if is_turn := get_local_name(section) in _TURN_TAGS:
            self.turns.append(turn := self._start_turn(section, titles))
            turn.add_content(section, _DIRECTION_TAGS, _IGNORED_TAGS)
        for child in section:
            tag = get_local_name(child)
            if tag not in (*_DIRECTION_TAGS, "heading", "from"):
                self._read_section(child, titles, is_in_turn=is_in_turn or is_turn)
            elif tag in _DIRECTION_TAGS and self.turns and not (is_in_turn or is_turn):
                self.turns[-1].directions.append(extract_text(child))

    def _start_turn(self, element: Element, titles: tuple[str, ...]) -> Turn:
        line = extract_text(element.find("{*}from"))
        person, role = (self._find_name(element.get(key, "")) for key in ("by", "as"))
        parsed_line = parse_speaker_line(line or person)
        # Some records list an office, such as "The Speaker", as a person.
        name = None if is_chair_title(person) else strip_honorifics(person)
        is_chair = parsed_line.is_chair or is_chair_title(role) or is_chair_title(person)
        name = name or parsed_line.name or (None if is_chair else element.get("by", "").lstrip("#"))
        return Turn(SpeakerLine(name, parsed_line.group, is_chair), line or role, titles, language=self._language)

    def _find_name(self, reference: str) -> str:
        return self._names_by_id.get(reference.lstrip("#"), "")[:MAX_LINE_LENGTH]
