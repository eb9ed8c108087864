"""Reader for debates in other TEI than ParlaMint's: <u> as in Parla-CLARIN, or <sp> as in drama and GermaParl."""

import datetime
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ner.errors import PlenaryError
from ner.io import markup
from ner.io.dates import find_iso_date, parse_date
from ner.io.markup import Element, extract_text, get_local_name
from ner.kb import parliaments
from ner.records import SPEAKER_PREFIX, Person, Record
from ner.sources import parlamint
from ner.sources.cells import drop_missing_cells
from ner.sources.parlamint import DIRECTION_TAGS, XML_ID, XML_LANG
from ner.sources.turns import SpeechBuilder, Turn
from ner.speeches.national import SpeakerLine, is_chair_title, parse_speaker_line, strip_honorifics
from ner.text.normalization import compute_folded_slug

_DIRECTION_TAGS = (*DIRECTION_TAGS, "stage")
# `fw` is a running head, and `linkGrp` has the syntax of an annotated sentence.
_IGNORED_TAGS = ("speaker", "fw", "linkGrp", "del", "sic", "u")
# In order of precedence. The date of publication is that of the sitting only in GermaParl, which has `sessionNo`.
_DATE_PATHS = (
    "{*}teiHeader//{*}setting//{*}date",
    ".//{*}docDate",
    ".//{*}docDate/{*}date",
    "{*}teiHeader//{*}meeting//{*}date",
    "{*}teiHeader//{*}sourceDesc/{*}bibl//{*}date",
    "{*}teiHeader//{*}titleStmt/{*}sessionNo/../../{*}publicationStmt/{*}date",
    "{*}text/{*}front//{*}date",
)
# An id such as p1 or spk12 denotes another person in each file.
_LOCAL_ID_PATTERN = re.compile(r"\D{0,8}\d{1,3}")


def read_records(path: Path) -> Iterator[Record]:
    builder, names_by_id, is_corpus_header = SpeechBuilder(path), dict[str, str | None](), False
    for element in markup.read_elements(path, "TEI", "TEI.2", "teiCorpus", "person", "org"):
        match get_local_name(element):
            case "person":
                person = parlamint.parse_person(element, SPEAKER_PREFIX)
                names_by_id[element.get(XML_ID, "")] = person.name
                yield _replace_local_id(person, element)
            case "org":
                yield from parlamint.parse_body(element, SPEAKER_PREFIX)
            case "teiCorpus":
                is_corpus_header = True
            case _:
                turns = _TurnReader(element, names_by_id).turns
                yield from builder.build_speeches(turns, _find_date(element), _find_parliament(element, turns))
    if not (is_corpus_header or names_by_id):
        builder.require_speech("an element <u> or <sp>")


def _replace_local_id(person: Person, element: Element) -> Person:
    """Identify `person` by name if the id of `element` is local. Other files refer to the ids of a corpus header."""
    if not (person.name and _LOCAL_ID_PATTERN.fullmatch(element.get(XML_ID, ""))):
        return person
    is_in_sitting = next(element.iterancestors("{*}TEI"), None) is not None
    aliases = () if is_in_sitting else (person.person_id,)
    return person._replace(person_id=SPEAKER_PREFIX + compute_folded_slug(person.name), aliases=aliases)


def _find_date(root: Element) -> datetime.date | None:
    for node in (node for date_path in _DATE_PATHS for node in root.iterfind(date_path)):
        value = node.get("when") or node.get("from") or (node.text or "").strip()
        with suppress(PlenaryError):
            if date := find_iso_date(value) or parse_date(value, ""):
                return date
    return None


def _find_parliament(root: Element, turns: list[Turn]) -> str:
    if (country := root.find("{*}teiHeader//{*}setting//{*}*[@type='country'][@key]")) is not None:
        return parliaments.resolve_parliament(country.get("key", ""))
    nodes = root.iterfind("{*}teiHeader/{*}fileDesc//{*}*")
    header = " ".join(node.text or "" for node in nodes if get_local_name(node) in ("title", "publisher", "meeting"))
    if parliament := parliaments.find_named_parliament(header):
        return parliament
    if "European Parliament" in header:
        return parliaments.EUROPEAN_PARLIAMENT
    texts = [" ".join((*turn.directions, *turn.paragraphs)) for turn in turns]
    return parliaments.detect_common_parliament(texts) or parliaments.UNKNOWN_PARLIAMENT


class _TurnReader:
    """Collects the `turns` of the document `root`. `names_by_id` has the people whom the file lists."""

    def __init__(self, root: Element, names_by_id: dict[str, str | None]) -> None:
        self.turns: list[Turn] = []
        self._names_by_id, self._line = names_by_id, ""
        # By the id of each of its parts, and by the id in their attribute `next`.
        self._turns_by_id: dict[str, Turn] = {}
        self._previous: Element | None = None
        for text in root.iterfind("{*}text"):
            self._read_section(text, (), root.get(XML_LANG))

    def _read_section(self, section: Element, titles: tuple[str, ...], language: str | None) -> None:
        language, outer_titles = section.get(XML_LANG, language), titles
        if title := section.get("desc"):
            titles = (*titles, title)
        for child in section:
            tag = get_local_name(child)
            if tag == "head":
                titles, self._previous = (*outer_titles, extract_text(child)), None
            elif tag == "note" and child.get("type") == "speaker":
                self._line = extract_text(child)
            elif tag in ("u", "sp"):
                self._read_utterance(child, titles, child.get(XML_LANG, language))
            elif tag not in _DIRECTION_TAGS:
                self._read_section(child, titles, language)
            elif self.turns:
                self.turns[-1].directions.append(extract_text(child))

    def _read_utterance(self, element: Element, titles: tuple[str, ...], language: str | None) -> None:
        if (note := element.find("{*}note[@type='speaker']")) is not None:
            note.tag = "speaker"
        line = extract_text(element.find("{*}speaker")) or self._line
        turn = self._find_continued_turn(element, line)
        if turn is None:
            turn = self._start_turn(element, line)
            turn.titles, turn.language = titles, language
            self.turns.append(turn)
        turn.add_content(element, _DIRECTION_TAGS, _IGNORED_TAGS)
        self._turns_by_id |= {element.get(key, "").lstrip("#"): turn for key in (XML_ID, "next")}
        self._line, self._previous = "", element
        for nested in element.iterfind("{*}u"):
            self._read_utterance(nested, titles, language)

    def _find_continued_turn(self, element: Element, line: str) -> Turn | None:
        """Parts are joined by `prev` or `next`, or by following each other with one `who` and no speaker line."""
        ids = filter(None, (element.get(key, "").lstrip("#") for key in ("prev", XML_ID)))
        if turn := next(filter(None, map(self._turns_by_id.get, ids)), None):
            return turn
        previous, who = self._previous, element.get("who")
        is_adjacent = previous is not None and previous.getparent() is element.getparent() and not line
        return self.turns[-1] if is_adjacent and who and previous is not None and previous.get("who") == who else None

    def _start_turn(self, element: Element, line: str) -> Turn:
        parsed_line, fields = parse_speaker_line(line), drop_missing_cells({**element.attrib})
        who = fields.get("who", "")
        reference = "" if who.strip("#") == "unknown" else who.lstrip("#").partition(" #")[0]
        # GermaParl has the name in `who`, and the speaker's details in further attributes.
        stated_name = fields.get("name") or (strip_honorifics(reference) if " " in reference else None)
        name = self._names_by_id.get(reference) or stated_name or parsed_line.name
        has_id = reference and not stated_name and not (name and _LOCAL_ID_PATTERN.fullmatch(reference))
        roles = re.split("[# ]", f"{fields.get('ana', '')} {fields.get('role', '')}")
        is_chair = parsed_line.is_chair or any(map(is_chair_title, roles))
        speaker = SpeakerLine(name, fields.get("parliamentary_group") or parsed_line.group, is_chair)
        return Turn(speaker, line, speaker_id=SPEAKER_PREFIX + reference if has_id else None)
