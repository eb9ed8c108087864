"""Listed acts, policies, funds and agreements, in lower case, inflected and in translation."""

import datetime

import pytest
from marked_text import link_mentions, list_ids, map_ids_by_text

import ner
from ner import kb
from ner.kb.act_names import iterate_act_names, load_act_facts
from ner.languages import OFFICIAL_LANGUAGES, Language
from ner.linking.act_index import list_heads

CAP, PACT = "programme:common-agricultural-policy", "legislation:pact-on-migration-and-asylum"
UNION, ISRAEL, AGREEMENT = "institution:european-union", "country:IL", "treaty:eu-israel-association-agreement"


@pytest.mark.parametrize(
    ("language", "before", "name", "after", "expected_id"),
    [
        ("en", "Farmers rely on the ", "common agricultural policy", " today.", CAP),
        ("pl", "Mówimy o ", "wspólnej polityce rolnej", ".", CAP),
        ("fi", "Puhumme ", "yhteisestä maatalouspolitiikasta", ".", CAP),
        ("bg", "Говорим за ", "общата селскостопанска политика", ".", CAP),
        ("nl", "Wij verwerpen het ", "migratiepact", ".", PACT),
        ("de", "Wir wollen den ", "Asyl- und Migrationspakt", " nicht.", PACT),
        ("fr", "Voici le ", "pacte européen sur l’asile et la migration", " dont je parle.", PACT),
        ("de", "Die ", "gemeinsame Außen- und Sicherheitspolitik", ".", "programme:common-foreign-and-security-policy"),
        ("de", "Das ", "Gesetz über digitale Dienste", " gilt.", "legislation:digital-services-act"),
        ("de", "Die ", "Verordnung über digitale Dienste", " gilt.", "legislation:digital-services-act"),
        ("fr", "La ", "directive «Oiseaux»", " est ancienne.", "legislation:birds-directive"),
        ("es", "La ", "Directiva relativa al agua potable", " es buena.", "legislation:drinking-water-directive"),
    ],
)
def test_name_is_found_without_the_tagger(language, before, name, after, expected_id):
    assert map_ids_by_text(before + name + after, language) == {name: expected_id}


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("en", "We do not need more data protection regulation here."),
        ("en", "We saw the data in the regulation."),
        ("en", "We read the directive and services followed."),
        ("en", "We need a directive on services of general interest."),
        ("en", "We admire the German climate law."),
        ("en", "We wrote a national biodiversity strategy."),
        ("en", "We reached an agreement in Paris."),
        ("en", "Our policy, common agricultural sense says, is wrong."),
        ("en", "He showed a blue card."),
        ("it", "Ne ha dato atto."),
        ("fr", "Il parle de l’énergie de l’Union."),
    ],
)
def test_ordinary_phrases_and_national_instruments_are_not_linked(language, text):
    assert not {str(entity_id).partition(":")[0] for entity_id in list_ids(text, language)} & {
        "legislation", "programme", "treaty",
    }  # fmt: skip


def test_law_in_a_national_debate_needs_the_word_european():
    assert list_ids("We passed the climate law.", parliament="GB") == []
    assert list_ids("We passed the European climate law.", parliament="GB") == ["legislation:european-climate-law"]


def test_date_selects_between_two_pacts():
    text = "Voici le pacte sur l’immigration et l’asile."
    assert list_ids(text, "fr", date=datetime.date(2008, 10, 21)) == [
        "programme:european-pact-on-immigration-and-asylum"
    ]
    assert list_ids(text, "fr", date=datetime.date(2023, 10, 3)) == [PACT]


def test_user_dictionary_takes_precedence(write_file):
    annotator = ner.load(dictionaries=[write_file("names.csv", "name,type\nMigration Pact,PROJECT\n")])
    assert list_ids("We need the Asylum and Migration Pact.", "en", annotator) == ["project:migration-pact"]


def test_longer_name_from_the_tagger_is_kept():
    assert map_ids_by_text("We joined the [Zorbian Energy Union ORG].") == {"Zorbian Energy Union": None}


def test_unlisted_act_gets_the_subtype_of_its_head_noun():
    [mention] = link_mentions("Die [Drachenverordnung MISC] gilt.", "de")
    assert (mention.entity_id, mention.subtype) == (None, "legislation")


@pytest.mark.parametrize(
    ("language", "text", "expected_ids"),
    [
        ("en", "Review the EU-[Israel Association Agreement MISC].", [UNION, ISRAEL, AGREEMENT]),
        ("en", "Review the association agreement between the EU and Israel.", [AGREEMENT, UNION, ISRAEL]),
        ("fr", "Voici l’[accord d’association UE-Israël MISC].", [AGREEMENT, UNION, ISRAEL]),
        ("pl", "Mamy umowę stowarzyszeniową z [Izraelem LOC].", [AGREEMENT, ISRAEL]),
        ("en", "Review the [Peru Kite Agreement MISC].", ["country:PE", None]),
        ("en", "Review the trade agreement between China and Australia.", ["country:CN", "country:AU"]),
    ],
)
def test_partner_and_agreement_are_separate_mentions(language, text, expected_ids):
    assert list_ids(text, language) == expected_ids


@pytest.mark.parametrize(
    ("language", "text", "expected_names"),
    [
        ("en", "See the [Data and Digital Markets Acts MISC].", ["data-act", "digital-markets-act"]),
        ("fr", "Voir les directives Oiseaux et Habitats.", ["birds-directive", "habitats-directive"]),
        ("de", "Siehe die Vogelschutz- und Habitatrichtlinie.", ["birds-directive", "habitats-directive"]),
    ],
)
def test_two_acts_share_a_head_noun(language, text, expected_names):
    assert list_ids(text, language) == [f"legislation:{name}" for name in expected_names]


def test_names_refer_to_listed_entities_and_subjects_have_head_nouns():
    entities = kb.load_entities()
    assert set(load_act_facts().heads) <= set(entities)
    for code in OFFICIAL_LANGUAGES:
        for name in iterate_act_names(Language.from_code(code)):
            assert name.target in entities or "{}" in name.target, name
            assert not name.is_subject or list_heads(name.target), name


def test_names_keep_their_offsets_in_a_text_of_several_chunks(monkeypatch):
    monkeypatch.setattr("ner.text.tokens.BATCH_CHARACTERS", 200)
    sentence, name = "We must reform the common agricultural policy this year.\n", "common agricultural policy"
    [mentions] = ner.load(stance=False).tag([sentence * 12], "en")
    expected = [(index * len(sentence) + sentence.index(name), name, CAP) for index in range(12)]
    assert [(mention.start, mention.text, mention.entity_id) for mention in mentions] == expected


@pytest.mark.parametrize("name", ["[EU ORG]-[Egypt Association Council ORG]", "[EU-Egypt Association Council ORG]"])
def test_the_partner_in_a_joint_body_is_counted(name):
    assert list_ids(f"The {name} met.") == ["institution:european-union", "country:EG", None]
