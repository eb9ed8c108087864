"""The unlabelled examples for the classifier of governments."""

from ner.kb_build.sense_examples import generate_examples
from ner.languages import Language
from ner.records import Entity, Mention


def build_text(template, name, entity_id, subtype):
    start = template.index("{}")
    mention = Mention(start, start + len(name), name, "LOC", 1.0, "tagger")
    return template.format(name), [mention.with_entity(Entity(entity_id, name, subtype))]


def test_a_capital_replaces_a_country_only_after_a_preposition_that_capitals_take():
    texts = [
        build_text("Nous parlons avec {}.", "Moscou", "government:RU", "government"),
        build_text("Un accord avec {} est proche.", "Cuba", "country:CU", "country"),
        build_text("Il pleut en {}.", "France", "country:FR", "country"),
    ]
    examples = generate_examples(Language.from_code("fr"), texts)
    assert [(example.left + example.name + example.right, example.entity_id) for example in examples] == [
        ("Nous parlons avec Moscou.", "city:moscow"),
        ("Un accord avec Moscou est proche.", "city:moscow"),
    ]
