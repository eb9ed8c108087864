"""Validation of the rows of a corrections file."""

import re

import pytest

import ner
from ner.linking.correction_rows import RuleScope, read_correction_rows

CSV_HEADER = "action,name,target,type\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CSV_HEADER + "link,Lee,Ann Lee,own/2021-05-03/7@en", "is the id of a speech, but it is in the column type"),
        (CSV_HEADER + "block,Lee,,own/k2@en", "is the id of a speech"),
        (CSV_HEADER + "block,Lee,,hearing-3fa9c1d2/4", "is the id of a speech"),
        (CSV_HEADER + "link,Lee,own/k2@en,", "in the column target"),
        (CSV_HEADER + "link,Lee,Ann Lee,k2", "'k2' in the column type is not a type"),
        (CSV_HEADER + "link,Lee,Ann Lee,2021", "not a type"),
        (CSV_HEADER + "block,Lee,,de", "not a type"),
        (CSV_HEADER + "block,Lee,2021,", "block takes no target"),
        ("action,name,target,type,\nblock,Lee,,,own/k2@en", "without a header"),
        (CSV_HEADER + "block,Lee\0,,", "contains a control character"),
        ("action,name,speech\nblock,Lee,own/k2@en", "Rename it to speech_id"),
        ("action,name,untill\nblock,Lee,2021", "Rename it to until"),
        ("action,name,language\nblock,Lee,2021", "not a language"),
        ("action,name,since\nblock,Lee,own/2021-05-03/7@en", "is the id of a speech"),
        ("action,name,since\nblock,Lee,2021-02-31", "'2021-02-31' is invalid or ambiguous"),
        ("action,name,since\nblock,Lee,01/03/2020", "It may be 2020-03-01 or 2020-01-03"),
    ],
)
def test_an_invalid_value_is_rejected_with_its_line_number(write_file, content, message):
    with pytest.raises(ner.PlenaryError, match=f"line 2.*{re.escape(message)}"):
        list(read_correction_rows(write_file("links.csv", content), ()))


@pytest.mark.parametrize(
    ("cells", "since", "until"),
    [
        ("25/03/2020,01/04/2020", "2020-03-25", "2020-04-01"),
        ("3/25/20,4/1/20", "2020-03-25", "2020-04-01"),
        ("01.03.2020,", "2020-03-01", ""),
        ("43915,2020-04-01 00:00:00", "2020-03-25", "2020-04-01"),
        ("2020.0,March 2021", "2020", "2021-03"),
        ("NA,9999", "", "9999"),
    ],
)
def test_dates_are_parsed_in_the_formats_of_a_speech_table(write_file, cells, since, until):
    [row] = read_correction_rows(write_file("links.csv", f"action,name,since,until\nblock,Lee,{cells}"), ())
    assert row.scope == RuleScope(since=since, until=until)


def test_notes_and_custom_types_are_accepted(write_file):
    path = write_file("links.csv", ",action,name,target,type,checked by\n1,alias,Zorb,Zorb,Vaccine,Bo")
    assert [row.type for row in read_correction_rows(path, ())] == ["Vaccine"]
