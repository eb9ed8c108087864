"""Common words that the tagger or a dictionary takes for names."""

import pytest
from marked_text import map_ids_by_text

from ner.kb_build.common_words import count_inner_words, select_common_words, select_german_nouns


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("pl", "[Mali LOC] producenci tracą najwięcej."),
        ("es", "Nadie los protege. [Irán LOC] a juicio."),
        ("cs", "[Čili LOC] musíme jednat."),
        ("pt", "[Podemos ORG] fazer melhor."),
        ("fr", "[Passons PER] au vote."),
        ("de", "Wir brauchen dieses [Gremium ORG 0.6] zur [Bekämpfung MISC 0.5] der Armut."),
        ("de", "Das ist kein [Ponyhof LOC 0.9] und keine [Kartoffelwolke MISC 0.6]."),
        ("de", "Wir warten auf den [nachhaltigen Aufschwung MISC 0.6]."),
        ("es", "Hablamos del [Turismo ORG 0.5] y de [2019 MISC 0.4]."),
        ("fr", "Un [groupe de travail ORG 0.6] suffit."),
        ("en", "This is a [neo MISC 1]-liberal policy."),
        ("fr", "Il faut baisser le [prix du pain MISC 0.6]."),
        ("en", "This is a [neo MISC 0.6]-colonial policy."),
        ("en", "we have a [strategy MISC 0.6] and we must now put it to work in every region of the continent"),
    ],
)
def test_a_common_word_is_dropped(language, text):
    assert map_ids_by_text(text, language) == {}


@pytest.mark.parametrize(
    ("language", "text", "name"),
    [
        ("pl", "Wojna w [Mali LOC] trwa.", "Mali"),
        ("pl", "[Mali LOC] czeka. Wojna w [Mali LOC] trwa.", "Mali"),
        ("pl", "[Mali LOC] i [Czad LOC] czekają.", "Mali"),
        ("de", "Der [Iran-Krieg MISC 0.6] dauert an.", "Iran"),
        ("nl", "Wij willen een [Europese databank ORG 0.6].", "Europese"),
        ("es", "[Irán LOC] es una dictadura.", "Irán"),
        ("pl", "[Polska LOC] czeka.", "Polska"),
        ("en", "[Turkey LOC] and [China LOC] disagree.", "Turkey"),
        ("de", "Wir waren in [Zorbach LOC 0.4].", "Zorbach"),
        ("de", "Wir wandern in der [Eifel LOC 0.4].", "Eifel"),
        ("de", "Das sagt der [Bundesrat ORG 0.9].", "Bundesrat"),
        ("de", "Ich danke Herrn [Bauer PER 0.6].", "Bauer"),
        ("fr", "Voici la [directive sur le pain MISC 0.6].", "directive sur le pain"),
    ],
)
def test_a_name_is_kept(language, text, name):
    assert name in map_ids_by_text(text, language)


def test_common_words_are_learned_from_case():
    texts = ["We build a bridge in Zorbach, but no bridge in Zorbach."]
    assert select_common_words(count_inner_words(texts)) == {"in", "bridge"}


def test_german_noun_that_is_also_a_name_is_not_common():
    nouns = [("Zaun", "Substantiv", "Zäune"), ("Koch", "Substantiv", "Köche"), ("Koch", "Nachname,Substantiv", "")]
    rows = [dict(zip(("lemma", "pos", "nominativ plural"), noun, strict=True)) for noun in nouns]
    assert select_german_nouns(rows) == {"Zaun", "Zäune", "Köche"}
