"""`plenary kb refresh` against mocks of the Parliament's API and of Wikidata."""

import datetime
import json
from itertools import repeat

import builders
import pytest

import ner
from ner import kb
from ner.dictionary import kb_refresh
from ner.dictionary.kb_refresh import KbRefresh
from ner.kb.members import load_members
from ner.kb_build import refresh
from ner.linking.person_registry import get_person_registry
from ner.staging.people import read_people_from_statements
from ner.warehouse.locking import acquire_write_lock
from ner.warehouse.store import KB_REFRESH_FILENAME, Warehouse

BUNDLE_DATE, TODAY = kb.get_data_date(), datetime.date.today()
CHANGE_DATE, YEAR = BUNDLE_DATE + datetime.timedelta(2), BUNDLE_DATE.year
# Bundled members: the first leaves on `CHANGE_DATE`, and the second stays.
OUTGOING_ID, INCUMBENT_ID = "mep:197533", "mep:840"
TEXT = (
    "Ingrid Skarvold wrote to Prime Minister Brandvold about the Quiet Harbours Act, which is "
    f"Regulation (EU) {YEAR}/9901. The Committee on Lighthouses agrees, and so does Manon Aubry."
)


def build_member(number, name, start_date, end_date=None, body_numbers=()):
    row = builders.build_api_member(number) | dict(zip(("givenName", "familyName"), name.split(), strict=True))
    seat, party, *_ = row["hasMembership"]
    period = {"startDate": str(start_date)} | ({"endDate": str(end_date)} if end_date else {})
    entries = [seat | {"organization": "org/ep-10"}, *(party | {"organization": f"org/{key}"} for key in body_numbers)]
    return row | {"hasMembership": [entry | {"memberDuring": period} for entry in entries]}


def build_body(number, classification, label, name):
    row = builders.API_PARTY | {"id": f"org/{number}", "label": label, "prefLabel": {"en": name}}
    return row | {"classification": f"def/ep-entities/{classification}", "temporal": {"startDate": str(CHANGE_DATE)}}


@pytest.fixture(autouse=True)
def services(parliament_api, wikidata_service, monkeypatch):
    monkeypatch.setenv("PLENARY_CONTACT", "ann@example.org")
    monkeypatch.setattr(
        refresh, "load_members", lambda: {key: load_members()[key] for key in (OUTGOING_ID, INCUMBENT_ID)}
    )
    parliament_api.bodies = {
        "11": build_body(11, "EU_POLITICAL_GROUP", "ISLE", "Islands and Coasts Group"),
        "12": build_body(12, "NATIONAL_POLITICAL_GROUP", "TP", "Tidewater Party"),
        "13": build_body(13, "COMMITTEE_PARLIAMENTARY_STANDING", "LIGH", "Committee on Lighthouses"),
        "14": build_body(14, "COMMITTEE_PARLIAMENTARY_STANDING", "PECH", "Committee on Fisheries"),
    }
    parliament_api.members = {
        "900007": build_member(900007, "Ingrid Skarvold", CHANGE_DATE, body_numbers=parliament_api.bodies),
        "197533": build_member(197533, "Manon Aubry", "2024-07-16", CHANGE_DATE),
        "840": build_member(840, "Charles Goerens", "2024-07-16", body_numbers=["11"]),
    }
    wikidata_service.add_triples(f"""
        wd:Q901 wdt:P31 wd:Q3624078 ; wdt:P1313 wd:Q902 . wd:Q902 rdfs:label "Prime Minister of Ruritania"@en .
        wd:Q920 wdt:P1186 "900007" ; rdfs:label "Ingrid Skarvold"@en .
        wd:Q930 wdt:P476 "3{YEAR}R9901" ; rdfs:label "Regulation (EU) {YEAR}/9901"@en, "Hafenruheverordnung"@de ;
            skos:altLabel "QHA"@en, "Schengen Agreement"@en ; wdt:P1813 "Quiet Harbours Act"@en .
        wd:Q931 wdt:P476 "32001L9902" ; rdfs:label "Old Piers Directive"@en .
    """)
    wikidata_service.add_office_holder("Q911", "Olga Brandvold", "Q902", CHANGE_DATE)


@pytest.fixture
def refresh_warehouse(run_plenary, tmp_path):
    """A function that runs the command with the options of `run_plenary`, and returns its output and its result."""

    def run_command(**options):
        output = run_plenary("kb", "refresh", "--warehouse", tmp_path / "warehouse", **options)
        return output, KbRefresh.load(tmp_path / "warehouse" / KB_REFRESH_FILENAME)

    return run_command


def tag_text(text, dictionary_path):
    [mentions] = ner.load(dictionaries=[dictionary_path], stance=False).tag([text], "en", [TODAY])
    return {mention.text: mention.entity_id for mention in mentions}


def test_next_run_links_new_entities_without_tagging(
    spark, refresh_warehouse, run_plenary, query_rows, write_file, tmp_path
):
    directory = tmp_path / "warehouse"
    speech = {"date": str(TODAY), "speaker": "Ingrid Skarvold", "text": TEXT}
    run_plenary("run", write_file("a.jsonl", json.dumps(speech)), "--warehouse", directory, "--without", "stance")
    assert not query_rows(directory, "FROM mentions WHERE entity_id IN ('mep:900007', 'wikidata:Q911')")

    refresh_warehouse()
    assert "(0 in this run)" in run_plenary("run", "--warehouse", directory)
    query = """SELECT text, entity_id, mentions.subtype, entities.wikidata_id, celex
        FROM mentions JOIN entities USING (entity_id) ORDER BY start_char"""
    act = f"regulation:{YEAR}/9901", "legislation", "Q930", f"3{YEAR}R9901"
    assert query_rows(directory, query) == [
        ("Ingrid Skarvold", "mep:900007", "mep", "Q920", None),
        ("Brandvold", "wikidata:Q911", "public figure", "Q911", None),
        ("Quiet Harbours Act", *act),
        (f"Regulation (EU) {YEAR}/9901", *act),
        ("Committee on Lighthouses", "committee:committee-on-lighthouses", "committee", None, None),
        ("Manon Aubry", OUTGOING_ID, "public figure", load_members()[OUTGOING_ID].wikidata_id, None),
    ]
    query = """SELECT speaker_id, speaker_country, speaker_gender, speaker_party, speaker_group, speaker_committees
        FROM speeches"""
    assert query_rows(directory, query) == [("mep:900007", "IE", "female", "Tidewater Party", "ISLE", ["LIGH", "PECH"])]
    status = json.loads(run_plenary("status", "--warehouse", directory, "--format", "json"))
    assert {"data": "acts", "date": str(TODAY), "date_in_last_run": str(TODAY)} in status["knowledge_base"]


def test_file_is_a_dictionary_with_only_the_changes(refresh_warehouse, wikidata_service, tmp_path):
    _, result = refresh_warehouse()
    assert {entry.name: entry.entity_id for entry in result.entries} == {
        "Ingrid Skarvold": "mep:900007",
        "Manon Aubry": OUTGOING_ID,
        "Islands and Coasts Group": "group:islands-and-coasts-group",
        "ISLE Group": "group:islands-and-coasts-group",
        "Tidewater Party": "organisation:tidewater-party-ie",
        "Committee on Lighthouses": "committee:committee-on-lighthouses",
        "LIGH Committee": "committee:committee-on-lighthouses",
        "Olga Brandvold": "wikidata:Q911",
        **dict.fromkeys(("Quiet Harbours Act", "Hafenruheverordnung", f"3{YEAR}R9901"), f"regulation:{YEAR}/9901"),
    }
    links = tag_text(TEXT, tmp_path / "warehouse" / KB_REFRESH_FILENAME)
    assert (links["Ingrid Skarvold"], links["Brandvold"]) == ("mep:900007", "wikidata:Q911")
    assert wikidata_service.user_agents == {f"plenary-bot/{ner.version.VERSION} (ann@example.org)"}
    assert refresh_warehouse()[1].dictionary.version == result.dictionary.version
    people = {person.person_id: person for person in read_people_from_statements(Warehouse(tmp_path / "warehouse"))[0]}
    assert (people[INCUMBENT_ID].is_bundled_only, people["mep:900007"].is_bundled_only) == (True, False)
    assert max(entry.last for entry in people[OUTGOING_ID].memberships) == str(CHANGE_DATE)


def test_bundled_entities_keep_their_ids_and_names(refresh_warehouse, wikidata_service, tmp_path):
    people = [person for person in kb.load_registry_people() if not person.entity.wikidata_id]
    leader = next(person for person in people if len(person.offices) == 1 and person.offices[0].last > "9999")
    wikidata_service.add_office_holder(
        "Q912", leader.entity.name, "Q902", f"{leader.offices[0].first[:4]}-12-31", CHANGE_DATE
    )
    wikidata_service.add_office_holder("Q913", "Tony Blair", "Q902", CHANGE_DATE)
    wikidata_service.add_office_holder("Q914", "Charles Goerens", "Q902", CHANGE_DATE)
    wikidata_service.add_office_holder("Q920", "Ingrid Skarvold", "Q902", CHANGE_DATE)
    wikidata_service.add_triples(f'wd:Q932 wdt:P476 "3{YEAR}R9903" ; rdfs:label "Digital Fairness Act"@en')
    _, result = refresh_warehouse()
    ids = {entry.wikidata_id: entry.entity_id for entry in result.entries}
    assert [ids.get(item) for item in ("Q912", "Q913", "Q914", "Q920", "Q932")] == [
        leader.entity.entity_id,
        "person:tony-blair",
        None,
        "mep:900007",
        "legislation:digital-fairness-act",
    ]
    registry = get_person_registry(tuple(entry for entry in result.entries if entry.offices))
    person = registry.find_by_id(leader.entity.entity_id)
    assert (person.is_in_office(CHANGE_DATE), person.is_in_office(TODAY)) == (True, False)
    text = f"Tony Blair supports Regulation (EU) {YEAR}/9903."
    links = tag_text(text, tmp_path / "warehouse" / KB_REFRESH_FILENAME)
    assert list(links.values()) == ["person:tony-blair", "legislation:digital-fairness-act"]


@pytest.mark.parametrize(
    ("substring", "response", "part", "reason"),
    [
        ("meps?", (204, ""), "members", "returned no members"),
        ("meps?", (200, "<html>Wait</html>"), "members", "not a complete response"),
        ("meps/900007", (404, ""), "members", "1 of 3 records were not fetched"),
        ("meps/900007", (200, '{"data": [{"id": "person/900007", "type": "Person"}]}'), "members", "and a seat"),
        ("corporate-bodies/12", (503, ""), "members", "status 503"),
        ("?mep ", (403, ""), "members", "status 403"),
        ("P580", (200, '{"head": {"vars": ["person"]}, "results": {"bindings": [{'), "office-holders", "complete"),
        ("P476", (200, '{"head": {"vars": ["act"]}, "results": {"bindings": []}}'), "acts", "contains no names"),
    ],
)
def test_failed_part_keeps_its_data_and_its_date(
    refresh_warehouse, parliament_api, wikidata_service, tmp_path, substring, response, part, reason
):
    _, previous = refresh_warehouse()
    dates = dict.fromkeys(previous.dates, CHANGE_DATE)
    KbRefresh(previous.entries, previous.members, dates).save(tmp_path / "warehouse" / KB_REFRESH_FILENAME)
    parliament_api.response_overrides = {substring: repeat(response)}
    wikidata_service.response_overrides = {substring: response}
    stderr, result = refresh_warehouse(fails=True)
    assert f"The {part} are not up to date" in stderr
    assert reason in stderr
    assert set(result.entries) == set(previous.entries)
    assert {record.value for record in result.members} == {record.value for record in previous.members}
    assert result.dates == dict.fromkeys(dates, TODAY) | {part: CHANGE_DATE}


def test_entities_that_a_response_omits_are_kept(refresh_warehouse, parliament_api, wikidata_service):
    _, previous = refresh_warehouse()
    del parliament_api.members["900007"], parliament_api.members["840"]
    wikidata_service.store.update("DELETE WHERE { <http://www.wikidata.org/entity/Q911> ?property ?value }")
    wikidata_service.add_office_holder("Q915", "Peter Holmberg", "Q902", CHANGE_DATE)
    stderr, result = refresh_warehouse(fails=True)
    assert f"list of members lacks {INCUMBENT_ID}" in stderr
    assert [entry.name for entry in set(result.entries) ^ set(previous.entries)] == ["Peter Holmberg"]


def test_newer_bundled_data_replaces_the_refresh(refresh_warehouse, monkeypatch, tmp_path):
    refresh_warehouse()
    monkeypatch.setattr(kb_refresh, "get_data_date", lambda: TODAY + datetime.timedelta(1))
    assert KbRefresh.load(path := tmp_path / "warehouse" / KB_REFRESH_FILENAME) == KbRefresh([], [])
    assert tag_text(TEXT, path)["Ingrid Skarvold"] == "name:ingrid skarvold"


def test_locked_warehouse_and_foreign_file_are_not_written(run_plenary, parliament_api, write_file, tmp_path):
    with acquire_write_lock(Warehouse(tmp_path)):
        assert "nother" in run_plenary("kb", "refresh", "--warehouse", tmp_path, fails=True)
    path = write_file(KB_REFRESH_FILENAME, "notes")
    assert "is not a readable result" in run_plenary("kb", "refresh", "--warehouse", tmp_path, fails=True)
    assert (path.read_text(), parliament_api.request_log) == ("notes", [])


def test_refresh_in_a_bucket(run_plenary, bucket, write_file):
    run_plenary("kb", "refresh", "--warehouse", bucket / "warehouse")
    options = "--without", "stance", "--dictionary", bucket / "warehouse" / KB_REFRESH_FILENAME
    assert "mep:900007" in run_plenary("tag", write_file("a.txt", TEXT), *options)
