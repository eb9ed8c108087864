"""Test the readers of dictionary sources, and the stored dictionary format."""

import json

import pyarrow.parquet as pq
import pyoxigraph
import pytest

from ner.dictionary.entries import Dictionary
from ner.dictionary.sources import wikidata
from ner.dictionary.sources.loading import read_dictionary
from ner.dictionary.sources.parliament import build_title_entries
from ner.errors import PlenaryError


def read_typed_names(source):
    return {(entry.name, entry.type) for entry in read_dictionary(source)}


@pytest.mark.parametrize(
    "content",
    [
        'name,type\n"Smith, Jones",ORG\nŁódź,LOC\n',
        "\ufeffName;Type\r\nSmith, Jones;ORG\r\nŁódź;LOC\r\n;\r\n",
        "My list of names\n\nTYPE\tNAME\t\norganisation\t Smith,\u00a0Jones \t\n\nloc.\tŁódź\t",
        'sep=,\r"Entity type", "Name"\rORG, "Smith, Jones"\rLOC, Łódź',
        "ORG\tSmith, Jones\nLOC\tŁódź\n",
        "Smith, Jones;ORG\nŁódź;LOC\n",
    ],
)
def test_table_variants_yield_the_same_entries(write_file, content):
    assert read_typed_names(write_file("names.csv", content)) == {("Smith, Jones", "ORG"), ("Łódź", "LOC")}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("name,type\nBern,LOC\nSmith, Jones,ORG\n", "line 3: more cells"),
        ('name,type\n"Bern,LOC\nBonn,LOC\n', "line 2: a quotation mark"),
        ("name,type\nBern,\n", "line 2: 'Bern' has no type"),
        ("name,type,name\nBern,LOC,Bonn\n", "two columns"),
        ("Bern\nBonn\n", "has no type column"),
        ("Aspirin,Drug\n", "type column is ambiguous"),
        ("name,type\n", "contains no names"),
        ("", "contains no names"),
    ],
)
def test_invalid_table_raises_an_error_that_names_the_cause(write_file, content, message):
    with pytest.raises(PlenaryError, match=message):
        read_dictionary(write_file("names.csv", content))


def test_aliases_share_one_entity(write_file):
    entries = list(read_dictionary(write_file("a.csv", "name,type,aliases\nNord Stream,PROJECT,NS1|Nordstream\n")))
    assert [entry.name for entry in entries] == ["Nord Stream", "NS1", "Nordstream"]
    assert {(entry.entity_id, entry.entity_name, entry.source) for entry in entries} == {
        ("project:nord-stream", "Nord Stream", "a.csv")
    }


def test_autoner_core_and_full_dictionaries_are_read(write_file):
    core_path = write_file("dict_core.txt", "Chemical\t1,2-DMH\nChemical,Disease\tlead\nChemical\tiron salt\n")
    assert read_typed_names(core_path) == {
        ("1,2-DMH", "Chemical"),
        ("lead", "Chemical"),
        ("lead", "Disease"),
        ("iron salt", "Chemical"),
    }
    assert read_typed_names(write_file("dict_full.txt", "heart rate\n")) == {("heart rate", None)}
    assert read_typed_names(f"unknown={core_path.with_name('dict_full.txt')}") == {("heart rate", None)}


@pytest.mark.parametrize(
    "content",
    [
        "epid,firstname,lastname\n7,Zoë,O'DÉA-McLEAN\n",
        "mep_identifier,mep_given_name,mep_family_name\n7,Zoë,O'Déa-McLean\n",
        "id,fullName,politicalGroup\n7,Zoë O'DÉA-McLEAN,x\n",
        "item,id,name\nQ1,7,Zoë O'Déa-McLean\n",
    ],
)
def test_member_list_layouts_yield_the_member_id(write_file, content):
    [entry] = read_dictionary(write_file("meps.csv", content))
    assert (entry.name, entry.type, entry.entity_id) == ("Zoë O'Déa-McLean", "PER", "mep:7")


def test_title_aliases_omit_parentheses_and_years():
    def list_aliases(title):
        return {entry.name for entry in build_title_entries(title, "test")} - {title}

    assert list_aliases("Clean Rivers Fund (CRF)") == {"Clean Rivers Fund", "CRF"}
    assert list_aliases("River programme (2014-20)") == {"River programme"}
    assert list_aliases("River programme for 2007-2013") == {"River programme"}
    assert list_aliases("Review of Directive 2006/123/EC") == set()


def test_gazetteer_types_are_inferred_from_paths(write_file, caplog):
    write_file("lists/WikiPeople.lst", "\ufeffAnn Lee\nCategory:Poets\n")
    write_file("lists/places/towns.txt", "Paris (Texas)\n")
    write_file("lists/Weapons.Missile", "Exocet\n")
    assert read_typed_names(write_file("lists/Colors", "Red\n").parent) == {
        ("Ann Lee", "PER"),
        ("Paris", "LOC"),
        ("Exocet", "MISC"),
    }
    assert "Colors" in caplog.text


def test_saved_wikidata_results_are_read(write_file):
    content = '?human\t?humanLabel\t?party\t?partyLabel\n<http://www.wikidata.org/entity/Q1>\t"Ann Lee"@en\t<http://www.wikidata.org/entity/Q2>\t"Q2"\n'
    [entry] = read_dictionary(write_file("query.tsv", content))
    assert (entry.name, entry.type, entry.wikidata_id) == ("Ann Lee", "PER", "Q1")


@pytest.fixture
def mock_responses(start_server, monkeypatch):
    responses = []

    def handle_request(request):
        is_valid_request = "P1186" in request.path and "plenary" in request.headers["User-Agent"]
        return responses.pop(0) if is_valid_request and responses else (400, "")

    monkeypatch.setenv(wikidata.ENDPOINT_VARIABLE, f"{start_server(handle_request)}/sparql")
    return responses


SPARQL_BINDING = {"mep": "http://www.wikidata.org/entity/Q1", "mepLabel": "Ann Lee", "id": "7", "alias": "Annie Lee"}
RESPONSE_BODY = json.dumps(
    {
        "head": {"vars": list(SPARQL_BINDING)},
        "results": {"bindings": [{name: {"value": value} for name, value in SPARQL_BINDING.items()}]},
    }
)


def test_rate_limited_query_is_retried(mock_responses):
    mock_responses += [(429, ""), (200, RESPONSE_BODY)]
    actual = [(entry.name, entry.entity_id, entry.wikidata_id) for entry in read_dictionary("wikidata:meps")]
    assert actual == [("Ann Lee", "mep:7", "Q1"), ("Annie Lee", "mep:7", "Q1")]


@pytest.mark.parametrize("response", [(200, RESPONSE_BODY[:-9] + "TimeoutException"), (500, ""), (200, "<html>")])
def test_invalid_response_raises_an_error(mock_responses, response):
    mock_responses.append(response)
    with pytest.raises(PlenaryError, match=r"127\.0\.0\.1"):
        read_dictionary("wikidata:meps")


def test_saved_dictionary_keeps_its_entries_and_version(write_file, tmp_path):
    dictionary = read_dictionary(write_file("a.csv", "name,type\nBern,LOC\nBonn,LOC\n"))
    dictionary.save(tmp_path / "a.parquet")
    loaded_dictionary = read_dictionary(tmp_path / "a.parquet")
    assert list(loaded_dictionary) == list(dictionary)
    assert (
        loaded_dictionary.version
        == Dictionary.from_entries(reversed(list(dictionary))).version
        != loaded_dictionary.replace_type("ORG").version
    )


def test_newer_dictionary_format_is_rejected(tmp_path):
    table = read_dictionary("core").table.replace_schema_metadata({"plenary.dictionary.format_version": "3"})
    pq.write_table(table, tmp_path / "a.parquet")
    with pytest.raises(PlenaryError, match="upgrade"):
        read_dictionary(tmp_path / "a.parquet")


@pytest.mark.parametrize(("name", "item"), [("parties", "Q24649"), ("agencies", "Q392918")])
def test_query_selects_the_instances_of_its_class(name, item):
    store = pyoxigraph.Store()
    prefixes = {"wd": "http://www.wikidata.org/entity/", "wdt": "http://www.wikidata.org/prop/direct/"}
    store.update(f"INSERT DATA {{ wd:Q1 wdt:P31 wd:{item} . wd:Q2 wdt:P31 wd:Q25079 }}", prefixes=prefixes)
    variable, pattern = wikidata.QUERIES[name]
    solutions = store.query(f"SELECT ?{variable} {{ {pattern} }}", prefixes=prefixes)
    assert [row[variable].value for row in solutions] == [prefixes["wd"] + "Q1"]


def test_names_that_differ_by_a_symbol_get_different_ids(write_file):
    path = write_file("names.csv", "name,type\nC++ Foundation,ORG\nC Foundation,ORG\nCanal+,ORG\nCanal,ORG\nAT&T,ORG\n")
    assert [entry.entity_id for entry in read_dictionary(path)] == [
        "org:c++-foundation",
        "org:c-foundation",
        "org:canal+",
        "org:canal",
        "org:at-t",
    ]
