"""Names of locations that denote a government, an agreement or a company."""

import pytest
from marked_text import link_mentions, list_ids

from ner import kb
from ner.kb.senses import load_senses
from ner.linking.senses import load_entity

UNION_ID = "institution:european-union"


@pytest.mark.parametrize(
    ("language", "text", "expected_id"),
    [
        ("en", "[Moscow LOC] has broken its word again.", "government:RU"),
        ("en", "The regime in [Tehran LOC] jails teachers.", "government:IR"),
        ("en", "Last night [Kyiv LOC] was bombed.", "city:kyiv"),
        ("en", "We met at the summit in [Prague LOC].", "city:prague"),
        ("en", "I live in [Brussels LOC].", "city:brussels"),
        ("en", "The minister should travel to [Moscow LOC] next week.", "city:moscow"),
        ("nl", "Er liggen bloemen in de straten van [Brussel LOC].", "city:brussels"),
        ("de", "Das steht in der [Pekinger MISC] Erklärung.", "city:beijing"),
        ("fr", "[Bruxelles LOC] veut tout réglementer.", "government:EU"),
        ("fr", "La réunion aura lieu à [Bruxelles LOC] en mars.", "city:brussels"),
        ("it", "Il governo di [Pechino LOC] non risponde.", "government:CN"),
        ("pl", "Nie ulegniemy naciskom [Moskwy LOC].", "government:RU"),
        ("pl", "Wczoraj byłem w [Warszawie LOC].", "city:warsaw"),
        ("de", "Das wollen nur die Brüsseler Bürokraten.", "government:EU"),
        ("hu", "Elég volt a brüsszeli bürokráciából.", "government:EU"),
        ("cs", "Odmítáme bruselský diktát.", "government:EU"),
        ("en", "We must finally reform [Dublin LOC].", "legislation:dublin-regulation"),
        ("en", "Refugees wait for years. [Dublin LOC] is dead.", "legislation:dublin-regulation"),
        ("it", "[Amazon ORG] sfrutta i corrieri.", "organisation:amazon"),
        ("lt", "Nepasiduosime [Maskvos LOC] spaudimui.", "government:RU"),
        ("en", "Rents in [Dublin LOC] have doubled.", "city:dublin"),
        ("en", "They never ratified [Kyoto LOC].", "treaty:kyoto-protocol"),
        ("en", "We need the powers that [Lisbon LOC] gives us.", None),
        ("en", "Fires are destroying the [Amazon ORG] and its forest.", "region:amazon-rainforest"),
        ("en", "Google, Facebook, [Amazon LOC], Microsoft: none pays tax.", "organisation:amazon"),
    ],
)
def test_context_selects_the_sense(language, text, expected_id):
    assert expected_id in list_ids(text, language)


def test_a_metonym_keeps_its_type_and_a_homonym_does_not():
    mentions = link_mentions("[Beijing LOC] is silent. Fires are destroying the [Amazon ORG] and its forest.")
    assert [(mention.type, mention.subtype) for mention in mentions] == [("LOC", "government"), ("LOC", "region")]


@pytest.mark.parametrize(
    ("language", "text", "expected_id"),
    [
        ("de", "[Brüssel LOC] entscheidet allein.", UNION_ID),
        ("en", "[Washington LOC] has made its demands.", "country:US"),
        ("pl", "To kremlowska propaganda.", "country:RU"),
        ("pl", "Czekamy na głos [Białego Domu LOC].", "country:US"),
        ("de", "Das [Weiße Haus ORG] schweigt.", "country:US"),
        ("en", "[Downing Street LOC] disagrees.", "country:GB"),
        ("fr", "On le sait à l'[Élysée LOC].", "country:FR"),
    ],
)
def test_a_seat_of_government_is_related_to_its_country(language, text, expected_id):
    [entity_id] = list_ids(text, language)
    assert kb.load_entities()[entity_id].related_id == expected_id


def test_a_person_whose_name_starts_with_a_stem_is_not_a_seat():
    assert list_ids("I thank Mr [Kremlik PER].") == [None]


def test_all_ids_in_the_senses_file_exist():
    senses = load_senses()
    target_ids = {entity_id for ids in senses.ids_by_sense.values() for entity_id in ids.values() if entity_id}
    assert target_ids <= kb.load_entities().keys()
    assert all(load_entity(entity_id).entity_id == entity_id for entity_id in senses.id_by_stem.values())
