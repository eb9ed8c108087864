"""The annotator with its dictionaries and its bundled networks."""

import pickle

from marked_text import map_ids_by_text

import ner


def test_each_text_is_tagged_and_linked_in_its_detected_language(annotator):
    texts = ["Wir haben gestern in Warschau über Russland gesprochen.", "Wczoraj w Warszawie rozmawialiśmy o Rosji."]
    results = annotator.tag(texts)
    assert [mentions.language for mentions in results] == ["de", "pl"]
    for mentions in results:
        assert [mention.entity_id for mention in mentions] == ["city:warsaw", "country:RU"]


def test_a_sentence_initial_verb_is_not_a_mention(annotator):
    [mentions] = annotator.tag(["Zamykam debatę. Polska czeka. Zrozumcie to wreszcie."], "pl")
    assert [mention.text for mention in mentions] == ["Polska"]


def test_a_speaker_name_is_matched_only_after_an_honorific():
    ids = map_ids_by_text("Danke, Frau Hall! Wir waren in Hall.", "de", speaker_names=["Fiona Hall"])
    assert list(ids) == ["Hall"]


def test_a_user_dictionary_matches_only_unambiguous_inflected_forms(write_file):
    annotator = ner.load(dictionaries=[write_file("names.csv", "name,type\nNord Stream,PROJECT\nOrlen,ORG\n")])
    ids = map_ids_by_text("Mówimy o Nord Streamie i [Orlenie ORG].", "pl", annotator)
    assert ids == {"Nord Streamie": "project:nord-stream", "Orlenie": "org:orlen"}
    assert map_ids_by_text("Mówimy o Orlenie.", "pl", annotator) == {}
    assert map_ids_by_text("It is Nord Streams.", "en", annotator) == {}


def test_an_annotator_can_be_serialised_for_executors(write_file):
    dictionary = write_file("names.csv", "name,type\nOrlen,ORG\n")
    annotator = ner.load(dictionaries=[dictionary], links=write_file("links.csv", "action,name\nblock,Rosja\n"))
    unpickled_annotator = pickle.loads(pickle.dumps(annotator))
    assert map_ids_by_text("O [Orlenie ORG] i Rosji.", "pl", unpickled_annotator) == {"Orlenie": "org:orlen"}


def test_highlighting_escapes_the_text(annotator):
    texts = ["<b>We</b> went to Libya."]
    html = ner.highlight(texts, annotator.tag(texts))._repr_html_()
    assert "&lt;b&gt;We" in html
    assert 'title="country:LY">Libya' in html
