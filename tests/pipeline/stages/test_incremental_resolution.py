"""Resolution of the changed names alone, in batches, equals resolution of the whole corpus at once."""

import datetime
import random
from collections import defaultdict
from unittest import mock

import pyarrow as pa
import pytest

from ner.languages import Language
from ner.linking.corpus.context import MentionGroup
from ner.linking.corpus.resolver import CORPUS_PASSES, resolve_mention_groups
from ner.linking.corrections import Corrections
from ner.linking.person_names import build_synthetic_person_id
from ner.linking.person_registry import get_person_registry
from ner.pipeline.stages import name_index, resolve
from ner.pipeline.stages.name_occurrences import INDEX_COLUMNS
from ner.records import Entity
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

SPEAKERS = [("person:900007", "Greta Holmberg"), ("person:900008", "Olga Tessaly"), ("speaker:x", "Per Quillfeather")]
FULL_NAMES = """Olga Brandvold,Olgę Brandvold,Олга Брандволд,Brandvold Olga,Per Brandvold,Greta Holmberg,Holmberg Greta,
Peter R. de Vries,Peter de Vries,Baby Sara,Sara Lindqvist,Havel Pavel,Anna Havla""".replace("\n", "").split(",")
PARTIAL_NAMES = "Brandvold,Brandvolda,Olga,Olgi,Per,Sara,Holmberg,Greta,de Vries,Peter,Tessaly,Lindqvist".split(",")
OTHER_NAMES = "Zorbex,Zorbexu,Зорбекс,GFF,ZRB,Frankreich,Global Fisheries Forum,Global fisheries forum".split(",")
LINKED_NAMES = [
    ("GFF", "ORG", Entity("name:global fisheries forum", "Global Fisheries Forum")),
    ("GFF", "ORG", Entity("name:green farm fund", "Green Farm Fund")),
    ("ZRB", "ORG", Entity("agency:zrb", "Zorb Board", "agency")),
    ("Frankreich", "LOC", Entity("country:FR", "France", "country")),
    ("Holmberg", "PER", Entity("person:900007", "Greta Holmberg")),
]
NO_CORRECTIONS = Corrections()


def generate_speech(generator, speech_id):
    """Return a row of `speeches` and its rows of `mentions`, on one of a few dates that span three years."""
    date = datetime.date(2021, 1, 4) + datetime.timedelta(generator.choice([0, 1, 30, 60, 80, 380, 400, 420, 1000]))
    key = {"speech_id": speech_id, "date": date if generator.random() < 0.9 else None}
    language, (speaker_id, speaker_name) = generator.choice(["en", "pl", "bg", "hu"]), generator.choice(SPEAKERS)
    speech = key | {"language": language, "agenda_title": generator.choice("AB"), "is_primary": True}
    speech |= {"speaker_id": speaker_id, "speaker_name": speaker_name} if generator.random() < 0.3 else {}
    full_name, *others = map(generator.choice, (FULL_NAMES, PARTIAL_NAMES, PARTIAL_NAMES, OTHER_NAMES))
    names = [(name, type_, Entity(None, name)) for name, type_ in zip(others, ("PER", "PER", "LOC"), strict=True)]
    person_id = build_synthetic_person_id(full_name, Language.from_code(language))
    names += [(full_name, "PER", Entity(person_id, full_name)), generator.choice(LINKED_NAMES)]
    mentions = [
        key
        | {"start_char": index, "text": text, "type": type_, "entity_id": entity.entity_id}
        | {"entity_name": entity.name, "subtype": entity.subtype}
        for index, (text, type_, entity) in enumerate(generator.sample(names, 3))
    ]
    return speech, mentions


def append_speeches(warehouse, speeches):
    rows_by_table = {"speeches": [speech for speech, _ in speeches]}
    rows_by_table["mentions"] = [mention for _, mentions in speeches for mention in mentions]
    for name, rows in rows_by_table.items():
        writer.append_rows(warehouse, name, pa.Table.from_pylist(rows, TABLES[name]))


def compute_expected_links(speeches):
    groups, debates_by_speaker, given_names = {}, defaultdict(list), set()
    for speech, mentions in speeches:
        debate = speech["date"] and (speech["date"], speech["agenda_title"])
        if "speaker_id" in speech:
            debates_by_speaker[speech["speaker_id"], speech["speaker_name"]] += [debate] if debate else []
        for row in mentions:
            entity, language = Entity(row["entity_id"], row["entity_name"], row["subtype"]), speech["language"]
            group = MentionGroup(row["text"], row["type"], Language.from_code(language), debate, entity, 1, False)
            groups[row["speech_id"], row["start_char"]] = group
            if row["type"] == "PER" and str(entity.entity_id).startswith("name:") and language != "hu":
                given_names.add(entity.name.split()[0])
    links = resolve_mention_groups(list(groups.values()), debates_by_speaker, (), given_names, get_person_registry())
    return {key: (*entity[:2], pass_name) for key, (entity, pass_name) in zip(groups, links, strict=True)}


def resolve_links(warehouse):
    resolve.resolve_mentions(warehouse, NO_CORRECTIONS, get_person_registry())
    with warehouse.connect_to_current_tables("mentions") as connection:
        rows = connection.sql("SELECT (speech_id, start_char), (entity_id, entity_name, linked_by) FROM mentions")
        return dict(rows.fetchall())


def read_index_counts(warehouse):
    query = f"SELECT {INDEX_COLUMNS}, sum(mention_count) AS total FROM name_index GROUP BY ALL HAVING total <> 0"
    with warehouse.connect_to_current_tables("name_index") as connection:
        return set(connection.sql(query).fetchall())


@pytest.mark.parametrize("seed", [1])
def test_any_sequence_of_changes_gives_the_links_of_a_fresh_run(tmp_path, monkeypatch, seed):
    generator, warehouse = random.Random(seed), Warehouse(tmp_path / "incremental")
    speeches, pass_names = {}, set()
    for step, added_count in enumerate((15, 1, 1, 20, 1, 1, 1, 1)):
        removed_ids = generator.sample(sorted(speeches), 3) if step in (2, 5, 6) else []
        for name in ("speeches", "mentions"):
            writer.delete_rows(warehouse, name, pa.table({"speech_id": pa.array(removed_ids, pa.string())}))
        added = {f"{step}-{index}": generate_speech(generator, f"{step}-{index}") for index in range(added_count)}
        append_speeches(warehouse, list(added.values()))
        speeches = {key: speech for key, speech in speeches.items() if key not in removed_ids} | added
        if step == 5:
            # A run that is killed before its last commit.
            commit_files = writer.commit_files
            with mock.patch.object(writer, "commit_files") as commit:
                commit.side_effect = lambda *values, **state: None if state else commit_files(*values)  # noqa: B023
                resolve_links(warehouse)
            continue
        expected = compute_expected_links(speeches.values())
        assert resolve_links(warehouse) == expected
        pass_names.update(pass_name for *_, pass_name in expected.values())
    assert len(pass_names & CORPUS_PASSES.keys()) >= 3

    monkeypatch.setattr(name_index, "_NODES_PER_BATCH", 15)
    fresh_warehouse = Warehouse(tmp_path / "fresh")
    append_speeches(fresh_warehouse, list(speeches.values()))
    assert resolve_links(fresh_warehouse) == expected
    # Other rules make it build the index from the resolved mentions.
    resolve.resolve_mentions(fresh_warehouse, NO_CORRECTIONS, get_person_registry(), "other rules")
    assert read_index_counts(warehouse) == read_index_counts(fresh_warehouse)


def test_a_new_speech_loads_only_the_names_that_it_can_affect(tmp_path):
    warehouse, key = Warehouse(tmp_path), {"date": datetime.date(2021, 1, 4), "language": "en"}

    def build_speech(name):
        return key | {"speech_id": name}, [key | {"speech_id": name, "start_char": 0, "text": name, "type": "ORG"}]

    append_speeches(warehouse, list(map(build_speech, ["Zorbex", "Quillco", "Tessaly Group"])))
    resolve_links(warehouse)
    append_speeches(warehouse, [build_speech("Zórbex")])
    with mock.patch.object(resolve, "resolve_mention_groups", wraps=resolve_mention_groups) as resolve_groups:
        assert resolve_links(warehouse)["Zórbex", 0] == (None, "Zorbex", None)
    assert {group.text for group in resolve_groups.call_args.args[0]} == {"Zorbex", "Zórbex"}


def test_a_batch_gets_only_the_debates_of_a_recurring_name_that_can_decide_a_link(tmp_path, monkeypatch):
    def build_speech(day, name):
        key = {"speech_id": f"{day} {name}", "date": datetime.date(2010, 1, 1) + datetime.timedelta(day)}
        entity_id = f"name:{name.lower()}" if " " in name else None
        mention = key | {"start_char": 0, "text": name, "type": "PER", "entity_id": entity_id, "entity_name": name}
        return key | {"language": "en", "agenda_title": "A"}, [mention]

    speeches = [build_speech(day, "Olga Brandvold Tessaly") for day in range(0, 3000, 10)]
    # The short form is the same person only because of a debate that is years before the family name's.
    speeches += [build_speech(day, "Olga Tessaly") for day in (500, 2005)] + [build_speech(2001, "Tessaly")]
    append_speeches(warehouse := Warehouse(tmp_path), speeches)
    monkeypatch.setattr(name_index, "_NODES_PER_BATCH", 1)
    with mock.patch.object(resolve, "resolve_mention_groups", wraps=resolve_mention_groups) as resolve_groups:
        assert resolve_links(warehouse)["2001 Tessaly", 0][0] == "name:olga brandvold tessaly"
    groups = resolve_groups.call_args.args[0]
    assert len(groups) < 30
    assert sum(group.mention_count for group in groups) == len(speeches)
