"""Linking people through the text, the debate and the list of members."""

import pytest
from marked_text import link_mentions, list_ids

from ner.linking.person_names import PersonIndex, compute_blocking_key

DAVID_MARTIN, HANS_MARTIN = ("mep:1", "David Martin"), ("mep:2", "Hans-Peter Martin")
SURNAME_TEXT = "I thank Mr [Martin PER] for his work."


@pytest.mark.parametrize(
    ("text", "members", "sitting_speakers", "debate_speakers", "expected_id"),
    [
        (SURNAME_TEXT, [DAVID_MARTIN], [], [], "mep:1"),
        (SURNAME_TEXT, [DAVID_MARTIN, HANS_MARTIN], [DAVID_MARTIN], [], None),
        (SURNAME_TEXT, [DAVID_MARTIN, HANS_MARTIN], [DAVID_MARTIN, HANS_MARTIN], [HANS_MARTIN], "mep:2"),
        (f"[David Martin PER] spoke. {SURNAME_TEXT}", [DAVID_MARTIN, HANS_MARTIN], [], [HANS_MARTIN], "mep:1"),
        (f"[Paul Martin PER] came from Canada. {SURNAME_TEXT}", [DAVID_MARTIN], [], [], "name:paul martin"),
        ("We told President [Hayes PER] so.", [("mep:3", "Ann Hayes")], [], [], None),
    ],
)
def test_a_family_name_resolves_through_the_text_then_the_debate_then_the_members(
    text, members, sitting_speakers, debate_speakers, expected_id
):
    ids = list_ids(
        text,
        current_members=PersonIndex(members),
        sitting_speakers=PersonIndex(sitting_speakers),
        debate_speakers=PersonIndex(debate_speakers),
    )
    assert ids[-1] == expected_id


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("fr", "Merci, Monsieur [Weber PER]."),
        ("pl", "Dziękuję panu [Weberowi PER]."),
        ("fi", "Kiitän, edustaja [Weberille PER]."),
        ("hu", "Köszönöm [Weber PER] úrnak."),
        ("bg", "Благодаря на г-н [Вебер PER]."),
        ("el", "Ευχαριστώ τον κύριο [Βέμπερ PER]."),
        ("lv", "Paldies [Vēbera PER] kungam."),
        ("cs", "Souhlasím s [Manfredem Weberem PER]."),
    ],
)
def test_a_member_is_linked_in_any_inflection_and_script(language, text):
    members = PersonIndex([("mep:1", "Manfred Weber"), ("mep:2", "Ann Webb")])
    [mention] = link_mentions(text, language, current_members=members)
    assert mention.entity_id == "mep:1"
    assert compute_blocking_key(mention.text) == compute_blocking_key("Manfred Weber")


def test_an_inflected_form_without_its_fleeting_vowel_is_linked():
    assert list_ids("Govoril je z [Bidnom PER].", "sl") == ["person:joe-biden"]


def test_endings_must_match_in_a_language_that_does_not_inflect_names():
    members = PersonIndex([("mep:1", "Ada Rossi")])
    assert list_ids("Grazie, onorevole [Rosso PER].", "it", current_members=members) == [None]


def test_a_member_is_linked_in_hungarian_name_order():
    members = PersonIndex([("mep:1", "Eva Kiss")])
    assert list_ids("Köszönöm [Kiss Évának PER].", "hu", current_members=members) == ["mep:1"]
    text = "[Kiss Éva PER] szólt. [Kiss PER] asszonynak igaza van."
    assert list_ids(text, "hu", current_members=members) == ["mep:1"] * 2


def test_the_first_of_two_family_names_is_linked():
    speakers = PersonIndex([("person:3", "Pablo Rueda Vidal-Soto"), ("mep:4", "Luis Marco Rueda")])
    assert list_ids("We ask you, Prime Minister [Rueda PER].", debate_speakers=speakers) == ["person:3"]
    assert list_ids("We ask you, Mr [Rueda PER].", debate_speakers=speakers) == [None]


def test_a_person_outside_the_registry_has_one_id_within_a_text():
    mentions = link_mentions("We met [Vladimir  Sorokin PER] there. Mr [Sorokin PER] refused.")
    expected = ("name:vladimir sorokin", "Vladimir Sorokin")
    assert [(mention.entity_id, mention.entity_name) for mention in mentions] == [expected] * 2


@pytest.mark.parametrize(
    ("language", "name"), [("pl", "Igorem Sorokinem"), ("cs", "Igoru Sorokinovi"), ("bg", "Игор Сорокин")]
)
def test_a_person_outside_the_registry_has_one_id_across_inflecting_languages(language, name):
    assert list_ids(f"[{name} PER]", language) == ["name:igor sorokin"]
