"""Filter Talk of Europe's RDF triples, and assemble speeches and people from them."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import TypedDict
from urllib.parse import unquote

from pyoxigraph import BlankNode, Literal, NamedNode, Quad

from ner.io.dates import find_iso_date
from ner.records import MEMBER_PREFIX, SPEAKER_PREFIX, Membership, Person, Source, Speaker, Speech
from ner.sources.statements import Statement
from ner.sources.turtle_scanner import format_header

_BASE_IRI = "http://purl.org/linkedpolitics/"
_PREFIXES = {
    "lp": _BASE_IRI,
    "lp_eu": f"{_BASE_IRI}eu/plenary/",
    "lpv": f"{_BASE_IRI}vocabulary/",
    "lpv_eu": f"{_BASE_IRI}vocabulary/eu/plenary/",
    "dc": "http://purl.org/dc/elements/1.1/",
    "dcterms": "http://purl.org/dc/terms/",
    "foaf": "http://xmlns.com/foaf/0.1/",
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
# Prepended to every file, so that one corrupt prefix declaration does not invalidate all statements.
DEFAULT_TURTLE_HEADER = format_header(_BASE_IRI, _PREFIXES)

SPEECH_URI_PREFIX = _PREFIXES["lp_eu"]
TEXT_PROPERTIES = ("text", "spokenText", "translatedText")
_METADATA_PROPERTIES = ("unclassifiedMetadata", "date", "isPartOf", "language", "docno", "speaker", "videoURI")
SPEECH_PROPERTIES = (*TEXT_PROPERTIES, *_METADATA_PROPERTIES)
AGENDA_ITEM_PROPERTIES = ("title", "date")
_SPEAKER_PROPERTIES = ("name", "givenName", "familyName", "MEP_ID", "countryOfRepresentation", "politicalFunction")
PERSON_PROPERTIES = (*_SPEAKER_PROPERTIES, "institution", "beginning", "end", "label")
# Namespaces differ between releases (dc:date, dcterms:date), but local names do not.
_LOCAL_NAMES_BY_IRI = {
    _PREFIXES[prefix] + name: name
    for prefix in ("lpv", "lpv_eu", "dc", "dcterms", "foaf", "rdfs")
    for name in (*SPEECH_PROPERTIES, *AGENDA_ITEM_PROPERTIES, *PERSON_PROPERTIES, "hasPart")
}
_GROUP_PREFIX, _PARTY_PREFIX = f"{_BASE_IRI}EUParty/", f"{_BASE_IRI}NationalParty/"
# A political function that was active when the dump was extracted has the extraction date as its end date.
_EXTRACTION_DATE, _LAST_SITTING_DATE = datetime.date(2017, 3, 31), datetime.date(2017, 7, 6)
_NUMBER_PATTERN = re.compile(r"(?:Speech[-_]|\d\.)(\d-\d+(?:-\d+)?)$")

# The values of each property, by subject.
_Graph = dict[str, dict[str, list[str]]]


class PropertyValue(TypedDict):
    """A statement without its subject. Lists of these are sorted by fetch time, newest first."""

    property: str
    language: str
    value: str


def convert_triples(triples: Iterable[Quad], path: str) -> Iterator[Statement]:
    """Yield a statement for each of `triples` that has a relevant predicate. `path` qualifies blank nodes."""

    def format_term(term: object) -> str:
        # A blank node's label is unique only within its file.
        if isinstance(term, BlankNode):
            return f"_:{path}#{term.value}"
        return term.value if isinstance(term, NamedNode | Literal) else str(term)

    for triple in triples:
        name = _LOCAL_NAMES_BY_IRI.get(triple.predicate.value)
        if name is None:
            continue
        subject, target = format_term(triple.subject), triple.object
        if name == "hasPart":
            yield Statement(format_term(target), "isPartOf", subject)
        elif name != "institution" or format_term(target).startswith((_GROUP_PREFIX, _PARTY_PREFIX)):
            language = target.language if isinstance(target, Literal) else None
            yield Statement(subject, name, format_term(target), language or "")


def build_speeches(
    uri: str, speech_properties: list[PropertyValue], agenda_properties: list[PropertyValue]
) -> Iterator[Speech]:
    """Yield one version of the speech `uri` per language in `speech_properties`, titled from `agenda_properties`."""
    values = _group_by_property(speech_properties)
    numbers = (match[1] for match in map(_NUMBER_PATTERN.search, (*values["docno"], uri)) if match)
    titles = (entry for entry in agenda_properties if entry["property"] == "title")
    number, title = next(numbers, None), min(titles, key=lambda entry: entry["language"] != "en", default=None)
    texts = {entry["language"]: entry for entry in reversed(speech_properties) if entry["property"] in TEXT_PROPERTIES}
    for language, text in texts.items():
        yield Speech(
            speech_id=f"{uri.removeprefix(SPEECH_URI_PREFIX)}@{language or 'und'}",
            edition=uri,
            source=Source.TALK_OF_EUROPE,
            text=text["value"],
            uri=uri,
            date=find_iso_date(" ".join((*values["date"], *_group_by_property(agenda_properties)["date"], uri))),
            number=number,
            agenda_title=(" ".join(title["value"].split()) or None) if title else None,
            notes=tuple(sorted(set(values["unclassifiedMetadata"]))),
            stated_language=language.partition("-")[0] or None,
            original_language=next(map(str.lower, values["language"]), None),
            is_translation={"spokenText": False, "translatedText": True}.get(text["property"]),
            is_oral=bool(values["videoURI"]),
            speakers=tuple(map(_parse_speaker_uri, values["speaker"][:1])),
        )


def build_people(properties_by_subject: Mapping[str, list[PropertyValue]]) -> Iterator[Person]:
    """Yield the speakers in `properties_by_subject`, which also describes their political functions and parties."""
    graph: _Graph = defaultdict(lambda: defaultdict(list))
    graph |= {subject: _group_by_property(properties) for subject, properties in properties_by_subject.items()}
    for uri in properties_by_subject:
        values = graph[uri]
        if not any(values[name] for name in _SPEAKER_PROPERTIES):
            continue
        speaker_id = str(_parse_speaker_uri(uri).speaker_id)
        person_id = MEMBER_PREFIX + values["MEP_ID"][0] if values["MEP_ID"] else speaker_id
        name = next(iter(values["name"]), "") or " ".join(values["givenName"][:1] + values["familyName"][:1])
        functions = (graph[function_uri] for function_uri in values["politicalFunction"])
        memberships = tuple(_build_membership(function, graph) for function in functions if function["institution"])
        person = Person(person_id, " ".join(name.split()).strip(" ,") or None, None, memberships, (speaker_id,))
        # A member who represented two countries gets two records, so that `resolve_countries` handles the conflict.
        countries = [_get_local_name(country, "EUCountry_") for country in values["countryOfRepresentation"]]
        yield from [person._replace(country=country) for country in countries] or [person]


def _parse_speaker_uri(uri: str) -> Speaker:
    if match := re.search(r"EUmember_(\d+)$", uri):
        return Speaker(MEMBER_PREFIX + match[1], None)
    name = _get_local_name(uri, "Speaker_").strip("_,")
    return Speaker(SPEAKER_PREFIX + name, " ".join(name.replace("_", " ").split()))


def _build_membership(function: dict[str, list[str]], graph: _Graph) -> Membership:
    institution = function["institution"][0]
    start, end = (find_iso_date(" ".join(function[name])) for name in ("beginning", "end"))
    name = unquote(unquote(institution.removeprefix(_GROUP_PREFIX).removeprefix(_PARTY_PREFIX))).replace("_", " ")
    kind = "group" if institution.startswith(_GROUP_PREFIX) else "party"
    if kind == "party":
        name = max(graph[institution]["label"], key=len, default=name)
    return Membership.from_dates(start, _LAST_SITTING_DATE if end == _EXTRACTION_DATE else end, kind, name)


def _group_by_property(entries: Iterable[PropertyValue]) -> dict[str, list[str]]:
    values = defaultdict(list)
    for entry in entries:
        values[entry["property"]].append(entry["value"])
    return values


def _get_local_name(uri: str, prefix: str) -> str:
    return unquote(uri.rpartition("/")[2]).removeprefix(prefix)
