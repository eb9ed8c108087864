"""The tables `entities` and `names`, through the SQL functions that read them."""

import datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import ner
from ner.analysis.explorer import catalogue
from ner.analysis.views import connect_with_views
from ner.pipeline import erasure
from ner.pipeline.stages import entities
from ner.warehouse import writer
from ner.warehouse.schema import FORMAT_VERSION, TABLES
from ner.warehouse.store import Warehouse

ACT_ID = "legislation:services-directive"


def build_mention(text, entity_id, type_="LOC", **columns):
    subtype = entity_id and entity_id.partition(":")[0]
    return {"text": text, "entity_id": entity_id, "entity_name": text, "type": type_, "subtype": subtype} | columns


def commit_run(directory, *mentions, entity_sets=()):
    """Finish a run in which one speech has `mentions`, except those with a `speech_id` of their own."""
    warehouse, key = Warehouse(directory), {"speech_id": "s", "date": datetime.date(2026, 1, 1)}
    rows_by_table = {
        "speeches": [key | {"is_primary": True, "text": "x" * 100, "word_count": 10, "language": "en"}],
        "progress": [{"speech_id": "s", "stage": "tag"}],
        "mentions": [key | {"start_char": index, "end_char": index + 1} | row for index, row in enumerate(mentions)],
    }
    for table_name, rows in rows_by_table.items():
        writer.replace_rows(warehouse, table_name, pa.Table.from_pylist(rows, TABLES[table_name]))
    last_run = warehouse.find_last_run() or {"number": 0}
    entities.write_entity_tables(warehouse, entity_sets, baseline=last_run.get("table_versions"))
    number = last_run["number"] + 1
    run = {"run_id": str(number), "number": number, "format_version": FORMAT_VERSION, "settings": "{}"}
    run["table_versions"] = list(warehouse.get_table_versions().items())
    writer.append_rows(warehouse, "runs", pa.Table.from_pylist([run], TABLES["runs"]))


def find_texts(connection, target, is_related=True):
    query = f"SELECT text FROM mentions_of('{target}', related => {is_related}) ORDER BY text"
    return [text for (text,) in connection.execute(query).fetchall()]


@pytest.fixture(scope="module")
def connection(tmp_path_factory):
    directory = tmp_path_factory.mktemp("warehouse")
    commit_run(
        directory,
        build_mention("Services Directive", ACT_ID, "MISC"),
        build_mention("Regulation 1234/2007", "regulation:1234/2007", "MISC"),
        build_mention("Spain", "country:ES"),
        build_mention("Spanish", "nationality:ES", "MISC"),
        build_mention("Barcelona", "city:barcelona"),
        build_mention("Lyon", "city:lyon"),
        build_mention("Tunis", "city:tunis"),
        build_mention("Northern Africa", "region:north-africa"),
        build_mention("Shell", "organisation:shell", "ORG", subtype="company"),
        build_mention("Acme", None, "ORG", subtype="company"),
        build_mention("Vox", "organisation:vox", "ORG", subtype="party"),
        entity_sets=[("South", "region:northern-africa")],
    )
    with connect_with_views(Warehouse(directory)) as connection:
        yield connection


@pytest.mark.parametrize(
    ("target", "expected_texts"),
    [
        ("directive:2006/123", ["Services Directive"]),
        ("32006L0123", ["Services Directive"]),
        ("32007R1234", ["Regulation 1234/2007"]),
        ("Directive 2006/123/EC", ["Services Directive"]),
        ("the Regulation (EC) No 1234/2007", ["Regulation 1234/2007"]),
        ("Angela Merkel", []),
        ("government:EU", []),
        ("subtype:Company", ["Acme", "Shell"]),
        ("subtype:armed group", []),
        ("in:Spain", ["Barcelona", "Spain", "Spanish"]),
        ("in:country:ES", ["Barcelona", "Spain", "Spanish"]),
        ("in:Catalonia", ["Barcelona"]),
        ("in:Europe", ["Barcelona", "Lyon", "Spain", "Spanish"]),
        ("in:Chile", []),
        ("in:Southern Neighbourhood", ["Tunis"]),
        ("in:Africa", ["Northern Africa", "Tunis"]),
        ("region:northern-africa", ["Northern Africa"]),
        ("South", ["Northern Africa"]),
    ],
)
def test_target_resolves_to_its_mentions(connection, target, expected_texts):
    assert find_texts(connection, target) == expected_texts


def test_entities_have_the_attributes_of_the_knowledge_base(connection):
    values = dict(connection.sql("SELECT entity_id, coalesce(celex, related_id, parent_id) FROM entities").fetchall())
    entity_ids = ACT_ID, "nationality:ES", "city:barcelona", "organisation:vox"
    assert [values[key] for key in entity_ids] == ["32006L0123", "country:ES", "region:catalonia", "country:ES"]
    assert values["regulation:1234/2007"] == "32007R1234"


def test_place_target_without_related_entities_has_only_places(connection):
    assert find_texts(connection, "in:Spain", is_related=False) == ["Barcelona", "Spain"]


def test_a_misspelt_subtype_suggests_subtypes(connection):
    with pytest.raises(Exception, match="The nearest names are: subtype:company"):
        find_texts(connection, "subtype:companies")


def test_only_a_place_contains_other_entities(connection):
    with pytest.raises(Exception, match='no entity or set called "in:Shell"'):
        find_texts(connection, "in:Shell")


def test_merged_id_leads_to_its_successor_in_later_runs(tmp_path):
    def build_mentions(acme_id, twitter_id, rome_id, georgia_id):
        return (
            build_mention("Acme", acme_id, "ORG"),
            build_mention("Twitter", twitter_id, "ORG", entity_name=twitter_id.split(":")[1], linked_by="correction"),
            build_mention("Rome", rome_id, linked_by="context"),
            build_mention("Georgia", georgia_id, linked_by="correction"),
        )

    commit_run(tmp_path, *build_mentions(None, "organisation:twitter", "city:rome", "country:GE"))
    later_ids = "organisation:meta", "treaty:treaty-of-rome", "region:state-of-georgia"
    commit_run(tmp_path, *build_mentions("name:acme-corporation", *later_ids))
    commit_run(tmp_path, *build_mentions("organisation:shell", *later_ids))
    with connect_with_views(Warehouse(tmp_path)) as connection:
        targets = "name:acme", "name:acme-corporation", "organisation:twitter", "city:rome", "country:GE"
        assert [find_texts(connection, target) for target in targets] == [["Acme"], ["Acme"], ["Twitter"], [], []]
        totals = catalogue.get_entity_totals(connection, ["name:acme"])
        assert [(row["entity_key"], row["entity"], row["mentions"]) for row in totals] == [("name:acme", "Acme", 1)]
    # Without the correction, the id has its own mentions again.
    commit_run(tmp_path, *build_mentions("organisation:shell", "organisation:twitter", *later_ids[1:]))
    former_ids = ner.sql("SELECT name FROM names WHERE is_former_id ORDER BY name", tmp_path)
    assert list(former_ids["name"]) == ["name:acme", "name:acme-corporation"]


def test_erasure_deletes_a_former_id_whose_successor_was_merged_again(tmp_path):
    commit_run(tmp_path, build_mention("Qwertz", None, "ORG", speech_id="erased"))
    other_mention = build_mention("Acme", "name:acme", "ORG")
    commit_run(tmp_path, other_mention, other_mention | {"text": "Qwertz", "speech_id": "erased", "start_char": 0})
    assert list(ner.sql("SELECT name FROM names WHERE is_former_id", tmp_path)["name"]) == ["name:qwertz"]
    commit_run(tmp_path, build_mention("Acme", "organisation:shell", "ORG"))
    removals = pa.Table.from_pylist([{"speech_id": "erased", "is_erased": True}], TABLES["removed_speeches"])
    writer.append_rows(Warehouse(tmp_path), "removed_speeches", removals)
    # The run that erases has no baseline.
    entities.write_entity_tables(Warehouse(tmp_path), [])
    erasure.erase_from_results(Warehouse(tmp_path))
    assert not any("qwertz" in str(pq.read_table(path).to_pydict()).lower() for path in tmp_path.rglob("*.parquet"))


def test_european_counts_with_the_union_and_with_europe(tmp_path):
    ids_by_text = {"EU": "institution:european-union", "Europe": "region:europe", "européen": "nationality:european"}
    commit_run(tmp_path, *(build_mention(*item) for item in ids_by_text.items()))
    for target in ("EU", "Europe"):
        rows = ner.sql(f"SELECT text FROM mentions_of('{target}', related => true)", tmp_path)
        assert set(rows["text"]) == {target, "européen"}


def test_an_update_of_the_changed_dates_equals_a_full_update(tmp_path):
    warehouse, act = Warehouse(tmp_path), build_mention("Services Directive", ACT_ID, "MISC")
    acme, zorb = build_mention("Acme", None, "ORG"), build_mention("Zorb", "name:zorbex", "ORG", entity_name="Zorbex")
    mentions_by_day = {
        1: [acme, zorb, build_mention("Quillco", None, "ORG"), build_mention("Vox", None, "ORG", subtype="party"), act],
        2: [acme | {"entity_id": "organisation:shell"}] * 5 + [zorb | {"entity_name": "ZORBEX"}] * 2,
        3: [build_mention("Zorb", None, "ORG"), build_mention("Spain", "country:ES")],
    }
    baseline = None
    for day, is_added in ((1, True), (2, True), (3, True), (2, False)):
        key = {"speech_id": str(day), "date": datetime.date(2026, 1, day)}
        speech = key | {"procedure_reference": "2004/0001(COD)", "agenda_title": act["text"]}
        for name, rows in {"speeches": [speech], "mentions": [key | row for row in mentions_by_day[day]]}.items():
            new_rows = pa.Table.from_pylist(rows if is_added else [], TABLES[name])
            writer.delete_rows(warehouse, name, pa.table({"speech_id": [str(day)]}), replacement_rows=new_rows)
        entities.write_entity_tables(warehouse, [], baseline=baseline)
        baseline = warehouse.get_table_versions()
    entities.write_entity_tables(warehouse, [])
    assert [warehouse.get_table_version(name) for name in ("entities", "names")] == [
        baseline["entities"],
        baseline["names"],
    ]
    query = "SELECT entity_key FROM names WHERE name IN ('2004/0001(cod)', 'acme', 'quillco') ORDER BY name"
    rows = warehouse.connect_to_current_tables("names").execute(query).fetchall()
    assert rows == [(ACT_ID,), ("name:acme",), ("name:quillco",)]
