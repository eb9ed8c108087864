"""Reader for the plenary records of the German Bundestag, in the format of dbtplenarprotokoll.dtd."""

from collections.abc import Iterator
from pathlib import Path

from ner.io import markup
from ner.io.dates import DateFormat, parse_date
from ner.io.markup import Element, extract_text, get_local_name
from ner.records import Record
from ner.sources.turns import SpeechBuilder, Turn, extract_paragraphs
from ner.speeches.national import SpeakerLine, is_chair_title, parse_speaker_line

# `a` marks a page break.
_IGNORED_TAGS = ("redner", "fussnote", "a")
# The classes of paragraphs that are not speech: the text of the agenda, lists of votes, and headings of annexes.
_UNSPOKEN_CLASS_PREFIXES = ("T_", "ZP_", "AL_", "Anlage")


def read_records(path: Path) -> Iterator[Record]:
    builder = SpeechBuilder(path)
    for root in markup.read_elements(path, "dbtplenarprotokoll"):
        date_cells = [root.get("sitzung-datum"), *(node.get("date") for node in root.iter("{*}datum"))]
        date = parse_date(next(filter(None, date_cells), ""), str(path), DateFormat(is_day_first=True))
        for section in (*root.iterfind("{*}sitzungsverlauf"), *root.iterfind("{*}anlagen/*/{*}anlagen-text")):
            yield from builder.build_speeches(_read_turns(section), date, "DE")
    builder.require_speech("an element <rede>")


def _read_turns(section: Element) -> list[Turn]:
    """A <rede> has several turns, since the chair and questioners interrupt it. The chair speaks between two."""
    is_annex = get_local_name(section) == "anlagen-text"
    turns, chair = list[Turn](), Turn(SpeakerLine(is_chair=True))
    for item in [section] if is_annex else section:
        titles, turn, parent = _find_titles(item), None, item
        for node in _iter_blocks(item):
            tag, class_name = get_local_name(node), node.get("klasse", "")
            previous_parent, parent = parent, next(node.iterancestors("{*}rede"), item)
            if parent is not previous_parent and turn and not turn.speaker.is_chair:
                turn = None
            if tag == "name" or class_name in ("redner", "N"):
                turns.append(turn := _start_turn(node, titles, is_written=is_annex))
                chair = turn if turn.speaker.is_chair else chair
            elif tag == "kommentar":
                (turns or [chair])[-1].directions.append(extract_text(node))
            elif not class_name.startswith(_UNSPOKEN_CLASS_PREFIXES) and (turn or not is_annex):
                if turn is None:
                    turns.append(turn := Turn(chair.speaker, chair.printed_line, titles, language="de"))
                turn.add_content(node, ("kommentar",), _IGNORED_TAGS)
    return turns


def _iter_blocks(element: Element) -> Iterator[Element]:
    if get_local_name(element) in ("p", "name", "kommentar"):
        yield element
    elif get_local_name(element) not in _IGNORED_TAGS:
        for child in element:
            yield from _iter_blocks(child)


def _find_titles(item: Element) -> tuple[str, ...]:
    """An agenda item has its subject in bold, after a line on the kind of business."""
    nodes = [*item.iterfind("{*}p[@klasse='T_fett']")] or [*item.iterfind("{*}p[@klasse='T_NaS']")][:1]
    title = " / ".join(map(extract_text, nodes)) or item.get("top-id") or item.get("anlagen-typ")
    return (title,) if title else ()


def _start_turn(node: Element, titles: tuple[str, ...], *, is_written: bool) -> Turn:
    line = extract_paragraphs(node, (), _IGNORED_TAGS, [])
    speaker = parse_speaker_line(line)

    def get_field(tag: str) -> str:
        return extract_text(node.find(f"{{*}}redner//{{*}}{tag}"))

    # Some records merge the fields of two members, so the printed line decides where it disagrees.
    if (family_name := get_field("nachname")) and (family_name in line or not line):
        name = " ".join(filter(None, (get_field("vorname"), get_field("namenszusatz"), family_name)))
        role = get_field("rolle_lang")
        # A minister of a state has the state in brackets.
        group = get_field("fraktion") or (None if role else speaker.group)
        speaker = SpeakerLine(name, group, speaker.is_chair or is_chair_title(role))
    return Turn(speaker, line, titles, language="de", is_written=is_written)
