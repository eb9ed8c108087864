"""Build generated entities from invented sources."""

import json

import pytest

from ner.kb_build import source_lists
from ner.kb_build.entity_rows import GENERATED_COLUMNS, EntityRowBuilder
from ner.kb_build.gazetteer import Location
from ner.kb_build.party_lists import read_parties
from ner.kb_build.place_attributes import PlaceAttributes, PlaceResolver
from ner.kb_build.source_lists import PlaceRow, SourceRecord


def build_party(label, short_label, country_code):
    return {"label": label, "short_label": short_label, "country_code": country_code, "end_date": None}


def build_committee(code, label):
    return {"code": code, "official_label": label, "end_date": None}


SOURCE_FILES = {
    "countries/countries.json": [{"cca2": code, "subregion": "", "region": "Europe"} for code in ("DE", "AT", "GB")],
    "ep-groups-committees-parties/national_parties.json": [
        build_party("Neue Apfelpartei Deutschlands", "NAD", "DEU"),
        build_party("Birnenliste - für alle", "XYZ", "DEU"),
        build_party("Birnenliste", "BL", "AUT"),
        build_party("Independent", "Ind.", "DEU"),
    ],
    "ep-groups-committees-parties/committees.json": [
        build_committee("PECH", "Committee on Fish and Ponds"),
        build_committee("PECH_2001_0", "Committee on Fisheries"),
    ],
    "political-parties/partyfacts-core-parties.csv": """\
country,partyfacts_id,technical,name_short,name,name_english,name_other,year_last,share,share_year
DEU,1,,NAD,Neue Apfelpartei Deutschlands,Apple Party,,,1,2020
GBR,2,,Lab,Labour,Labour Party,,,40,2017
DEU,3,,DQP,Die Quitten Partei,Quince Party,,2010,9,2005
"""
    + "".join(f"{code},4,,QP,Quince,Quince Party,,,0,2020\n" for code in ("USA", "ITA", "FRA", "ESP", "PRT")),
    "political-parties/wikidata.csv": "partyfacts_id,wikidata_id,name,name_native\n1,Q9000001,,\n2,Q9000002,,\n",
}


@pytest.fixture(scope="module")
def builder(tmp_path_factory):
    directory = tmp_path_factory.mktemp("sources")
    for name, content in SOURCE_FILES.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    builder = EntityRowBuilder()
    builder.add_records([*read_parties(directory), *source_lists.read_committees(directory)])
    builder.add_record(SourceRecord("organisation", ("NATO",), ("Wrong Alliance",), "Q9000003"))
    builder.add_record(SourceRecord("organisation", ("Plum Council",), ("Plum Council", "NATO", "Fruit Body")))
    builder.add_record(SourceRecord("organisation", ("Fig Council",), ("Conseil des figues@fr", "Fruit Body")))
    return builder


@pytest.fixture(scope="module")
def rows(builder):
    return {row[0]: dict(zip(GENERATED_COLUMNS, row, strict=True)) for row in builder.build_rows()}


def test_party_of_two_lists_is_one_entity_with_its_country(rows):
    row = rows["organisation:apple-party-de"]
    assert (row["wikidata_id"], row["parent_id"]) == ("Q9000001", "country:DE")
    assert row["source_aliases"] == "Neue Apfelpartei Deutschlands|NAD@de"


def test_name_of_parties_in_two_countries_with_one_language_is_not_linked(rows):
    assert [rows[f"organisation:birnenliste-{code}"]["source_aliases"] for code in ("de", "at")] == ["", ""]
    assert "organisation:independent-de" not in rows


def test_generic_name_of_a_dissolved_party_is_not_linked(rows):
    assert rows["organisation:quince-party-de"]["source_aliases"] == ""


def test_curated_entity_gets_only_the_values_that_it_lacks(rows):
    row = rows["organisation:british-labour-party"]
    assert (row["name"], row["wikidata_id"], row["parent_id"]) == ("", "Q9000002", "")
    assert "Committee on Fish and Ponds" in rows["committee:committee-on-fisheries"]["source_aliases"].split("|")
    assert "organisation:nato" not in rows


def test_curated_and_ambiguous_aliases_are_left_out(rows):
    aliases = [rows[f"organisation:{name}-council"]["source_aliases"] for name in ("plum", "fig")]
    assert aliases == ["Plum Council", "Conseil des figues@fr"]


def test_places_are_matched_by_position_and_by_country(builder):
    place_rows = [
        PlaceRow("region", "Bavaria", "DE", "DE-BY", (49, 11), "Q9000010"),
        PlaceRow("region", "Sahel", "BF", "BF-12", (14, 0), "Q9000011"),
        PlaceRow("city", "Munich", "DE", "DE-HH", (53.5, 10), "Q9000012"),
        PlaceRow("region", "Bretagne", "FR", "FR-BRE", (48, -3), "Q9000016"),
        PlaceRow("region", "Lachin", "AZ", "AZ-LAC", (40, 47), "Q9000017"),
        PlaceRow("city", "Minga/Munich", "DE", "DE-BY", (48.1, 11.6), "Q9000013"),
        PlaceRow("city", "Quittenau", "DE", "DE-BY", (48, 12), "Q9000014"),
        PlaceRow("city", "Zwetschge", "DE", "DE-BY", (48, 13), "Q9000015"),
    ]
    locations = {"munich": Location(1, "city", "Munich", "DE", ("Munich",), (), (48.14, 11.58))}
    places = PlaceResolver(place_rows, locations, {}, builder).resolve_places({"DE"}, {"zwetschge"})
    assert places["city:munich"] == PlaceAttributes("Q9000013", "region:bavaria")
    assert places["region:bavaria"] == PlaceAttributes("Q9000010", "country:DE")
    assert [places[f"region:{name}"].wikidata_id for name in ("brittany", "lachin-corridor")] == ["Q9000016", ""]
    assert places["city:quittenau"] == PlaceAttributes("Q9000014", "region:bavaria", "Quittenau")
    assert places["region:sahel"] == PlaceAttributes() and "city:zwetschge" not in places
