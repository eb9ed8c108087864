"""Test the compilation of the gazetteer from the installed GeoNames and ISO 3166-2 data."""

from collections import Counter

from ner.kb_build.gazetteer import build_gazetteer


def test_gazetteer_reuses_bundled_ids_and_excludes_common_words_and_ambiguous_names():
    gazetteer = build_gazetteer(Counter(reading=9, Reading=1))
    assert gazetteer["munchen"] == ("city:munich", "Munich")
    assert gazetteer["genf"] == ("city:geneva", "Geneva")
    assert gazetteer["bremerhaven"] == ("city:bremerhaven", "Bremerhaven")
    assert gazetteer["tripoli,country:LB"] == ("city:tripoli-lebanon", "Tripoli, Lebanon")
    assert gazetteer.keys().isdisjoint({"reading", "springfield", "georgia"})
