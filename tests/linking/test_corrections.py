"""The effect of a user's corrections on mentions."""

from datetime import date

import pytest
from marked_text import link_mentions, list_ids, map_ids_by_text

import ner
from ner.text.normalization import compute_lowercase_key


@pytest.fixture
def load_rules(write_file):
    return lambda *rows: ner.load(links=write_file("links.csv", "\n".join(["action,name,target", *rows])))


def test_link_alias_and_block_rules_are_applied(write_file):
    rules = "Action;Name;Target\nlink;Brussels;European Commission\nalias;the Berlaymont;Commission\n"
    annotator = ner.load(links=write_file("links.csv", f"{rules}block;Europe\nlink;Georgia;\n"))
    ids = map_ids_by_text("[Brussels LOC] and the Berlaymont told Europe about Georgia.", "en", annotator)
    assert ids == dict.fromkeys(("Brussels", "Berlaymont"), "institution:european-commission") | {"Georgia": None}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["merge,a,b"], "line 2: expected"),
        (["link,a,country:XYZ"], "no dictionary has"),
        (["block,a,", "link,A,UK"], "earlier line"),
    ],
)
def test_an_invalid_rule_raises_an_error_with_its_cause(load_rules, rows, message):
    with pytest.raises(ner.PlenaryError, match=message):
        load_rules(*rows)


def test_a_rule_and_its_prefix_match_inflected_forms(load_rules):
    annotator = load_rules("link,Putin,Vladimir Putin", "block,Rosja,")
    assert map_ids_by_text("O [Putinie PER] i Rosji.", "pl", annotator) == {"Putinie": "person:vladimir-putin"}
    assert sorted(annotator.corrections.lines_by_prefix) == ["putin", "rosj"]


def test_a_rule_matches_other_scripts_but_not_other_spellings(load_rules):
    annotator = load_rules("link,Sorokin,Igor Sorokin", "block,Зорбекс,")
    [cyrillic_mention] = link_mentions("Каза го [Сорокин PER].", "bg", annotator)
    [latin_mention] = link_mentions("We met [Sorokyn PER].", "en", annotator)
    assert (cyrillic_mention.entity_name, latin_mention.entity_name) == ("Igor Sorokin", "Sorokyn")
    assert link_mentions("We met [Zorbex ORG].", "en", annotator) == []


def test_a_rule_key_is_lowercased_character_by_character():
    assert compute_lowercase_key("İZMİR ΟΔΟΣ Οδός") == "izmir οδοσ οδόσ"


@pytest.mark.parametrize(
    ("target", "expected_id"),
    [
        ("Żaneta Kościńska", "name:zaneta koscinska"),
        ("name:zaneta koscinska", "name:zaneta koscinska"),
        ("Viktor Orban", "person:viktor-orban"),
    ],
)
def test_a_person_target_has_the_same_id_for_every_mention_type(load_rules, target, expected_id):
    annotator = load_rules(f"link,Zanka,{target}")
    for type_ in ("PER", "LOC", "MISC"):
        assert list_ids(f"[Zanka {type_}]", "en", annotator, date=date(2023, 3, 1)) == [expected_id]
