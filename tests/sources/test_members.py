"""Tests of the reader for lists of members."""

from reader_helpers import read_records

from ner.records import Person


def test_name_with_a_replaced_letter_is_dropped(write_file):
    rows = "mep_identifier,mep_given_name,mep_family_name,mep_citizenship\n1,Zoé,Müller,Austria\n2,Ji?í,Lee,Czechia"
    assert read_records(write_file("a.csv", rows.encode("cp1252"))) == [
        Person("mep:1", "Zoé Müller", "AT", is_country_of_election=False),
        Person("mep:2", None, "CZ", is_country_of_election=False),
    ]
