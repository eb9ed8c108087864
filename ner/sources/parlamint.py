"""Reader for ParlaMint's corpora of national parliaments, in plain or annotated TEI or in the text release."""

import datetime
import re
from collections.abc import Iterator
from pathlib import Path

from ner.errors import PlenaryError
from ner.io import markup
from ner.io.dates import find_iso_date
from ner.io.files import get_file_stem, read_lines
from ner.io.markup import Element, extract_text, get_local_name
from ner.io.tables import Table
from ner.records import Body, Membership, Person, Record, Source, Speaker, Speech
from ner.sources.cells import extract_other_columns
from ner.speeches.gender import normalize_gender

XML_ID, XML_LANG = "{http://www.w3.org/XML/1998/namespace}id", "{http://www.w3.org/XML/1998/namespace}lang"
_TEI_ROLES = {"#chair": "chair", "#regular": "member", "#guest": "guest"}
_BODY_KINDS = {"parliamentaryGroup": "group", "politicalParty": "party"}
DIRECTION_TAGS = ("note", "gap", "kinesic", "vocal", "incident")
_TEXT_RELEASE_ROLES = {"chairperson": "chair", "regular": "member", "guest": "guest"}
_DIRECTION_PATTERN = re.compile(r" ?\[\[([^\[\]]*)\]\]")
_USED_COLUMNS = "id textid title date from to speakerrole speakerid speakername speakerparty".split()


def read_records(path: Path) -> Iterator[Record]:
    date, title, turn_number = find_iso_date(path.name), None, 0
    for element in markup.read_elements(path, "setting", "div", "head", "u", "person", "org"):
        document_id = element.getroottree().getroot().get(XML_ID, get_file_stem(path)).removesuffix(".ana")
        match get_local_name(element):
            case "setting":
                date = find_iso_date(" ".join(node.get("when", "") for node in element.iter("{*}date"))) or date
            case "div":
                title = None
            case "head":
                title = extract_text(element)
            case "u":
                turn_number += 1
                yield _build_speech(element, document_id, turn_number, date, title)
            case "person":
                yield parse_person(element, _qualify_id(document_id, ""))
            case "org":
                yield from parse_body(element, _qualify_id(document_id, ""))


def _get_corpus_code(document_id: str) -> str:
    """Return the parliament's code in `document_id`, such as ES-CT for "ParlaMint-ES-CT_2020"."""
    return document_id.partition("_")[0].removeprefix("ParlaMint-").partition("-list")[0].removesuffix("-en")


def _is_translated(document_id: str) -> bool:
    return document_id.partition("_")[0].endswith("-en")


def _qualify_id(document_id: str, reference: str | None) -> str:
    """Prefix `reference` with the corpus code of `document_id`, because ids are unique only within one corpus."""
    return f"{Source.PARLAMINT}:{_get_corpus_code(document_id)}/{(reference or '').lstrip('#')}"


def _build_speech_id(document_id: str, turn_id: str, turn_number: int, language: str | None) -> str:
    local_id = turn_id.rpartition(".")[2] if turn_id.count(".") == 1 else None
    return f"{document_id.replace('-en_', '_')}.{local_id or f'n{turn_number}'}@{language or 'und'}"


def _build_speech(
    turn: Element, document_id: str, turn_number: int, date: datetime.date | None, title: str | None
) -> Speech:
    language = next(filter(None, (node.get(XML_LANG) for node in (turn, *turn.iterancestors()))), None)
    segments = turn.findall("{*}seg") or [turn]
    directions = turn.iter(*(f"{{*}}{tag}" for tag in DIRECTION_TAGS))
    return Speech(
        speech_id=_build_speech_id(document_id, turn.get(XML_ID, ""), turn_number, language),
        edition=document_id,
        source=Source.PARLAMINT,
        text="\n".join("".join(_iter_spoken_text(segment)) for segment in segments),
        date=date,
        agenda_title=title,
        stage_directions=tuple(filter(None, map(extract_text, directions))),
        role=next((_TEI_ROLES[role] for role in turn.get("ana", "").split() if role in _TEI_ROLES), None),
        is_oral=True,
        stated_language=language,
        is_translation=_is_translated(document_id),
        translates_by_machine=True,
        speakers=tuple(Speaker(_qualify_id(document_id, ref), None) for ref in turn.get("who", "").split()),
        speaker_country=_get_corpus_code(document_id)[:2] if document_id.startswith("ParlaMint-") else None,
    )


def _iter_spoken_text(element: Element) -> Iterator[str]:
    """In an annotated file, whitespace between tokens is insignificant, and the attribute `join` defines spacing."""
    if get_local_name(element) in ("w", "pc"):
        yield (element.text or "").strip() + ("" if element.get("join") in ("right", "both") else " ")
        return
    is_tokenized = next(element.iter("{*}w", "{*}pc"), None) is not None
    if not is_tokenized:
        yield (element.text or "").replace("\n", " ")
    for child in element:
        if get_local_name(child) not in DIRECTION_TAGS:
            yield from _iter_spoken_text(child)
        if not is_tokenized:
            yield (child.tail or "").replace("\n", " ")


def parse_body(org: Element, id_prefix: str) -> Iterator[Body]:
    """Yield the group or party that `org` describes, if it is one. Its id starts with `id_prefix`."""
    names = sorted(org.iter("{*}orgName"), key=lambda name: name.get("full") != "abb")
    if names and (kind := _BODY_KINDS.get(org.get("role", ""))):
        yield Body(id_prefix + org.get(XML_ID, ""), kind, extract_text(names[0]))


def parse_person(person: Element, id_prefix: str) -> Person:
    """Return the record of the TEI element `person`. Its id, and those of its bodies, start with `id_prefix`."""
    memberships = [
        Membership.from_dates(node.get("from"), node.get("to"), None, id_prefix + node.get("ref", "").lstrip("#"))
        for node in person.iter("{*}affiliation")
    ]
    # After a change of name, a person has several `persName` elements with date ranges.
    name_nodes = person.findall("{*}persName")
    names_by_range = {(node.get("from"), node.get("to")): _parse_name(node) for node in reversed(name_nodes)}
    if len(names_by_range) > 1:
        memberships += (Membership.from_dates(*dates, "name", name) for dates, name in names_by_range.items() if name)
    latest_node = max(name_nodes, key=lambda node: (node.get("to", "9999"), node.get("from", "")), default=None)
    name = None if latest_node is None else _parse_name(latest_node)
    gender = normalize_gender(next((node.get("value") for node in person.iter("{*}sex")), None))
    return Person(id_prefix + person.get(XML_ID, ""), name, memberships=tuple(memberships), gender=gender)


def _parse_name(element: Element) -> str | None:
    parts = (part for tag in ("forename", "nameLink", "surname") for part in element.findall(f"{{*}}{tag}"))
    return " ".join(map(extract_text, parts)) or extract_text(element) or None


def find_metadata_file(path: Path) -> Path | None:
    """Return the metadata file for `path`. The English file takes precedence, because the other localizes roles."""
    candidates = (path.with_name(get_file_stem(path) + suffix) for suffix in ("-meta-en.tsv", "-meta.tsv"))
    return next((candidate for candidate in candidates if candidate.exists()), None)


def has_speech_file(metadata_path: Path) -> bool:
    return metadata_path.with_name(f"{metadata_path.name.partition('-meta')[0].removesuffix('-ana')}.txt").exists()


def read_text_release(path: Path) -> Iterator[Record]:
    """Yield the speeches in the .txt file at `path`, joined with the rows of its TSV metadata file."""
    document_id, metadata_path = get_file_stem(path), find_metadata_file(path)
    table = Table.from_file(metadata_path, {"id", "speakername"}.issubset) if metadata_path else None
    if table is None:
        raise PlenaryError(f"{path} requires ParlaMint's metadata file {document_id}-meta.tsv in its directory.")
    rows = {row["id"]: {column: cell for column, cell in row.items() if cell != "-"} for _, row in table.read_rows()}
    is_translation = _is_translated(document_id)
    for turn_number, line in enumerate(filter(str.strip, read_lines(path)), 1):
        turn_id, _, text = line.rstrip("\n").partition("\t")
        if (row := rows.get(turn_id)) is None:
            raise PlenaryError(f"{path}: the speech {turn_id[:80]} is not in {table.path.name}.")
        speaker_id = _qualify_id(document_id, row["speakerid"]) if row.get("speakerid") else None
        speaker = Speaker(speaker_id, " ".join(reversed(row.get("speakername", "").split(", ", 1))) or None)
        party = row.get("speakerparty") or None
        yield Speech(
            speech_id=_build_speech_id(document_id, turn_id, turn_number, "en" if is_translation else None),
            edition=document_id,
            source=Source.PARLAMINT,
            text=_DIRECTION_PATTERN.sub("", text),
            date=find_iso_date(row.get("date") or row.get("from", "")) or find_iso_date(document_id),
            stage_directions=tuple(_DIRECTION_PATTERN.findall(text)),
            role=_TEXT_RELEASE_ROLES.get(row.get("speakerrole", "").lower()),
            is_oral=True,
            is_translation=is_translation,
            translates_by_machine=True,
            speakers=(speaker,) if any(speaker) else (),
            speaker_group=party,
            speaker_party=party,
            speaker_country=_get_corpus_code(document_id)[:2],
            other_columns=extract_other_columns(row, table.headers_by_column, _USED_COLUMNS),
        )
