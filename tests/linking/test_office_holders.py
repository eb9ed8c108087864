"""Test the office-holder query on a small graph in Wikidata's data model, served by a local server."""

from datetime import date

import pyarrow.parquet as pq
import pytest

import ner
from ner.cli.main import main
from ner.dictionary.entries import Dictionary
from ner.linking.context import SpeakerContext
from ner.records import Span
from ner.text.tokens import tokenize_texts

_OFFICE_TRIPLES = """
    wd:Q901 wdt:P31 wd:Q3624078 ; wdt:P1906 wd:Q902 . wd:Q902 rdfs:label "President of Ruritania"@en .
    wd:Q903 rdfs:label "European Commissioner"@en . wd:Q904 wdt:P279 wd:Q903 ; rdfs:label "Commissioner for Fish"@en .
    wd:Q905 rdfs:label "Mayor of Strelsau"@en . wd:Q911 skos:altLabel "Brandvold"@en, "Olga T. Brandvold"@en .
    wd:Q913 wdt:P1186 "900013" .
"""
_OFFICE_TERMS = [
    ("Q911", "Olga Brandvold", "Q902", "2005-03-01", "2010-03-01"),
    ("Q912", "Peter Brandvold", "Q902", "2015-03-01", None),
    ("Q913", "Greta Holmberg", "Q904", "2014-11-01", "2019-11-30"),
    ("Q914", "Tony Blair", "Q902", "1997-05-02", "2007-06-27"),
    ("Q915", "Rudolf Rassendyll", "Q902", "1894-01-01", "1895-01-01"),
    ("Q916", "Bo Ostrander", "Q905", "2015-03-01", None),
]


@pytest.fixture
def dictionary_path(wikidata_service, tmp_path):
    wikidata_service.add_triples(_OFFICE_TRIPLES)
    for office_term in _OFFICE_TERMS:
        wikidata_service.add_office_holder(*office_term)
    main(["dictionary", "build", "wikidata:office-holders", "--out", str(tmp_path / "holders.parquet")])
    return tmp_path / "holders.parquet"


def test_dictionary_contains_recent_office_holders_with_dates(dictionary_path):
    assert {entry.name: (entry.entity_id, entry.offices) for entry in Dictionary.load(dictionary_path)} == {
        "Olga Brandvold": ("wikidata:Q911", "President of Ruritania 2005-03-01/2010-03-01"),
        "Olga T. Brandvold": ("wikidata:Q911", "President of Ruritania 2005-03-01/2010-03-01"),
        "Peter Brandvold": ("wikidata:Q912", "President of Ruritania 2015-03-01/"),
        "Greta Holmberg": ("mep:900013", "Commissioner for Fish 2014-11-01/2019-11-30"),
        "Tony Blair": ("wikidata:Q914", "President of Ruritania 1997-05-02/2007-06-27"),
    }


def test_office_dates_link_surnames_and_bundled_person_keeps_the_id(dictionary_path):
    annotator = ner.load(dictionaries=[dictionary_path])
    cases = [
        ("President ", "Brandvold", 2007, "wikidata:Q911", "Q911"),
        ("President ", "Brandvold", 2012, None, None),
        ("President ", "Brandvold", 2020, "wikidata:Q912", "Q912"),
        ("", "Tony Blair", None, "person:tony-blair", "Q914"),
        ("Mr ", "Blair", None, "person:tony-blair", "Q914"),
    ]
    for title, name, year, *expected_ids in cases:
        text, context = f"We have written to {title}{name}.", SpeakerContext(date=date(year, 6, 1) if year else None)
        tokens, span = tokenize_texts([text]), Span(text.index(name), len(text) - 1, "PER")
        [[mention]] = annotator.build_mentions(tokens, "en", [[span]], annotator.find_labels(tokens, "en"), [context])
        assert [mention.entity_id, mention.wikidata_id] == expected_ids


def test_dictionary_without_offices_is_saved_as_format_1(dictionary_path, write_file, tmp_path):
    main(
        ["dictionary", "build", str(write_file("a.csv", "name,type\nBern,LOC\n")), "--out", str(tmp_path / "a.parquet")]
    )
    schemas = map(pq.read_schema, (tmp_path / "a.parquet", dictionary_path))
    versions = [schema.metadata[b"plenary.dictionary.format_version"] for schema in schemas]
    assert versions == [b"1", b"2"]
    assert [entry.offices for entry in Dictionary.load(tmp_path / "a.parquet")] == [None]
