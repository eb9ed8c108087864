"""Long titles of acts."""

import pytest
from marked_text import link_mentions


def list_ids_or_names(text):
    return [mention.entity_id or mention.entity_name for mention in link_mentions(text)]


@pytest.mark.parametrize(
    ("title", "remainder"),
    [
        ("directive on the protection of bees and other pollinators", "is weak."),
        ("Regulation on the labelling of honey", "provides for checks, and we welcome it."),
        ("regulation concerning public access to harbours", "to make it simpler."),
        ("directive on European ferries", "adopted last year."),
        ("directive laying down rules for kites", "and the directives that follow it."),
        ("Agreement on Safe Harbour Lights", "needs more signatures."),
    ],
)
def test_a_long_title_is_one_mention(title, remainder):
    assert [mention.text for mention in link_mentions(f"We all know that the {title} {remainder}")] == [title]


def test_a_title_replaces_the_spans_inside_it():
    [mention] = link_mentions("We signed the [Agreement MISC] on [Safe Harbour Lights MISC] today.")
    assert (mention.text, mention.found_by) == ("Agreement on Safe Harbour Lights", "title")


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        ("the protection of the environment through criminal law", "legislation:environmental-crime-directive"),
        ("consumer rights", "legislation:consumer-rights-directive"),
        ("services of general interest", "Directive on services of general interest"),
    ],
)
def test_a_title_is_linked_only_if_the_registry_contains_it(subject, expected):
    assert list_ids_or_names(f"We passed the directive on {subject}, and we are glad.") == [expected]


def test_variants_of_an_unlinked_title_share_a_name():
    text = "We read the Directive on the labelling of honey. We amended the directive concerning labelling of honey."
    assert list_ids_or_names(text) == ["Directive on labelling of honey"] * 2


@pytest.mark.parametrize(
    "text",
    [
        "We need more regulation on banks.",
        "Agreement on prices is near.",
        "We voted on the directive on Tuesday.",
        "There is no directive on this subject.",
        "We have to apply the directive on the ground.",
        "we read the directive on honey we did not like it",
    ],
)
def test_a_phrase_without_a_subject_or_without_case_is_not_a_title(text):
    assert "title" not in [mention.found_by for mention in link_mentions(text)]


def test_a_title_never_replaces_a_linked_country():
    text = "We back the Agreement on air safety with Canada."
    assert [mention.text for mention in link_mentions(text)] == ["Agreement on air safety", "Canada"]
    assert list_ids_or_names(text) == ["Agreement on air safety", "country:CA"]
    assert list_ids_or_names("We back the regulation on the isolation of Belarus.") == ["country:BY"]


@pytest.mark.parametrize(
    ("language", "before", "title", "after"),
    [
        ("fr", "La ", "directive sur l’étiquetage des cerfs-volants", " protège les enfants."),
        ("es", "El ", "Reglamento relativo al etiquetado de las cometas", " es débil."),
        ("it", "La ", "direttiva sull’etichettatura degli aquiloni", " è debole."),
        ("de", "Die ", "Richtlinie über die Kennzeichnung von großen Drachen", " schützt Kinder."),
        ("nl", "De ", "richtlijn inzake de etikettering van vliegers", " is zwak."),
        ("pl", "Ta ", "dyrektywa w sprawie oznakowania latawców", " obowiązuje od roku."),
    ],
)
def test_a_long_title_is_found_in_other_languages(language, before, title, after):
    [mention] = link_mentions(before + title + after, language)
    assert (mention.text, mention.subtype) == (title, "legislation")
