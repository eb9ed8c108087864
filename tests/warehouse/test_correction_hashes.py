"""Hashes of the corrections that can apply to a speech."""

import itertools
import string

import duckdb
import pyarrow as pa

from ner.linking.corrections import Corrections
from ner.warehouse.correction_hashes import PrefixRules, compute_correction_hashes

SPEECH_TEXTS = ["İzmir", "ΡΩΣΊΑΣ", "Putina", "Putinism", "anti-Путин", "a.b", "axb", "computing", "Петров"]
RULES_BY_PREFIX = {prefix: prefix for prefix in ("izmir", "ρωσίασ", "putin", "putinism", "a.b")}


def compute_hashes_by_text(rules_by_prefix, serialize_rules=None):
    dates = pa.nulls(len(SPEECH_TEXTS), pa.date32())
    connection = duckdb.connect().register(
        "speeches", pa.table({"speech_id": SPEECH_TEXTS, "text": SPEECH_TEXTS, "date": dates})
    )
    rules = PrefixRules(rules_by_prefix, serialize_rules or (lambda prefix, *_: rules_by_prefix[prefix]))
    hashes = compute_correction_hashes(connection, pa.table({"unit": SPEECH_TEXTS, "date": dates}), rules)
    return {row["unit"]: row["hash"] for row in hashes.to_pylist()}


def test_a_prefix_matches_the_start_of_a_word_in_any_case_and_script():
    assert set(compute_hashes_by_text(RULES_BY_PREFIX)) == set(SPEECH_TEXTS) - {"axb", "computing", "Петров"}


def test_a_changed_rule_changes_only_the_hashes_of_matching_texts():
    old_hashes = compute_hashes_by_text(RULES_BY_PREFIX)
    new_hashes = compute_hashes_by_text(RULES_BY_PREFIX | {"putin": "another rule"})
    assert {text for text in old_hashes if old_hashes[text] != new_hashes[text]} == {"Putina", "Putinism", "anti-Путин"}


def test_a_rule_for_one_speech_changes_only_its_hash(write_file):
    corrections = Corrections.from_file(write_file("links.csv", "action,name,speech_id\nblock,Putin,Putina"), [])
    assert set(compute_hashes_by_text(corrections.lines_by_prefix, corrections.serialize_rules)) == {"Putina"}


def test_the_hashes_are_the_same_with_thousands_of_rules_that_match_nothing():
    other_rules = {"".join(letters) + "q": "" for letters in itertools.product(string.ascii_lowercase, repeat=3)}
    assert compute_hashes_by_text(RULES_BY_PREFIX | other_rules) == compute_hashes_by_text(RULES_BY_PREFIX)
