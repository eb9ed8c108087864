"""Link places, parties and organisations under their names in other languages."""

import pytest
from marked_text import link_mentions, list_ids

from ner import kb


@pytest.mark.parametrize(
    ("marked_text", "language", "expected_id"),
    [
        ("Les navires évitent le [détroit de Malacca LOC].", "fr", "region:strait-of-malacca"),
        ("Statki omijają [Cieśninę Kerczeńską LOC].", "pl", "region:kerch-strait"),
        ("Schiffe im [Tyrrhenischen Meer LOC].", "de", "region:tyrrhenian-sea"),
        ("Táim i [mBaile Átha Cliath LOC].", "ga", "city:dublin"),
        ("Muintir [Bhaile Átha Cliath LOC].", "ga", "city:dublin"),
        ("Sprawozdanie [MAEA-y ORG].", "pl", "organisation:international-atomic-energy-agency"),
        ("Tárgyalunk az [EBESZ-szel ORG].", "hu", "organisation:organisation-for-security-and-cooperation-in-europe"),
        ("Kiitän [Etyj:tä ORG].", "fi", "organisation:organisation-for-security-and-cooperation-in-europe"),
        ("Der [IStGH ORG] ermittelt.", "de", "organisation:international-criminal-court"),
        ("Ik spreek voor de [Partij voor de Dieren ORG].", "nl", "organisation:party-for-the-animals-nl"),
        ("Som za [KDH ORG].", "sk", "organisation:christian-democratic-movement-sk"),
        ("We support the [KDH ORG].", "en", None),
        ("Som za [KDH MISC].", "sk", None),
        ("Reforma [ETS-u ORG].", "pl", "legislation:emissions-trading-system"),
        ("Byłem w [Kuwejcie LOC].", "pl", "country:KW"),
        ("Byłem w [Rydze LOC].", "pl", "city:riga"),
        ("Wygrała [Partia Demokratyczna ORG].", "pl", None),
        ("Inflation is falling in the euro area.", "en", "programme:eurozone"),
        ("Ceny rosną w strefie euro.", "pl", "programme:eurozone"),
        ("I live in [Killarney LOC].", "en", "city:killarney"),
    ],
)
def test_name_is_linked(marked_text, language, expected_id):
    assert [mention.entity_id for mention in link_mentions(marked_text, language)] == [expected_id]


def test_places_have_wikidata_ids():
    mentions = link_mentions("From [Barcelona LOC] to [Kyiv LOC] and [Catalonia LOC].", "en")
    assert [mention.wikidata_id for mention in mentions] == ["Q1492", "Q1899", "Q5705"]


def test_every_parent_exists_and_no_place_contains_itself():
    parents = kb.load_place_parents() | {key: record.parent_id for key, record in kb.load_entities().items()}
    entity_ids = set(parents)
    for _ in range(10):
        entity_ids = {parents[entity_id] for entity_id in entity_ids} - {None}
    assert entity_ids == set()


@pytest.mark.parametrize(
    ("code", "text", "expected_id"),
    [
        ("cs", "Řekli to [Sociální demokraté ORG].", None),
        ("sl", "To pravijo [Socialni demokrati ORG].", "organisation:social-democrats-si"),
        ("fr", "Il vit en Europe centrale.", "region:central-europe"),
        ("fr", "Il vit en Europe centrale et orientale.", "region:central-and-eastern-europe"),
        ("en", "He lives in Washington D.C. now.", "city:washington"),
        ("pl", "Popieram Europejski Fundusz Konkurencyjności.", "fund:european-competitiveness-fund"),
    ],
)
def test_name_is_not_confused_with_a_similar_entity(code, text, expected_id):
    assert list_ids(text, code) == [expected_id]
