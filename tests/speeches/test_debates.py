"""The references and policy areas of debates, from input files to the columns of `speeches`, without Spark."""

import random

import pytest
from builders import (
    build_api_response,
    build_api_speech,
    build_europarl_text,
    build_intervention_xml,
    build_multi_chapter_report_xml,
    build_report_xml,
)
from reader_helpers import read_speech_rows

from ner.speeches.committees import POLICY_AREAS, find_committee_areas
from ner.speeches.debates import DebateSpeech, compute_debate_columns
from ner.speeches.policy_areas import WEIGHTS_FILE, load_classifier
from ner.speeches.references import find_documents, find_procedures

FISH_TEXT = (
    "Our fishermen need fair quotas for cod and herring, or the fleet will stay in port and the stocks will suffer."
)
RAIL_TEXT = "Night trains need cheaper track access, so that passengers can choose the railway instead of the airline."
BANK_TEXT = (
    "Die Banken brauchen mehr Eigenkapital, und die Zentralbank muss die Inflation mit höheren Zinsen bekämpfen."
)
CHAIR = 'NAME="President"'
MEMBER = 'NAME="Ann Lee"'


def compute_columns_from_files(*paths, primary_language=None):
    """Return the debate columns of each speech in `paths`, and check that they do not depend on the rows' order."""
    names = [name for name in DebateSpeech._fields if name != "is_primary"]
    rows = [dict(zip(names, row, strict=True)) for row in read_speech_rows(" ".join(names), *paths)]
    speeches = [DebateSpeech(**row, is_primary=primary_language in (None, row["language"])) for row in rows]
    columns = dict(zip((speech.speech_id for speech in speeches), compute_debate_columns(speeches), strict=True))
    random.Random(0).shuffle(speeches)
    assert compute_debate_columns(speeches) == [columns[speech.speech_id] for speech in speeches]
    return list(columns.values())


def build_chair_xml(number, text):
    return build_intervention_xml(number, text, group="NULL", speaker_line="President. – ")


@pytest.mark.parametrize(
    ("text", "procedures", "documents"),
    [
        ("[COM(2031)0006 - C9-0046/2031 - 2031/0006(COD)] (A9-0008/2033)", ["2031/0006(COD)"], ["A9-0008/2033"]),
        ("(2031/2001( RSP)) and 2031/0002M (NLE)", ["2031/2001(RSP)", "2031/0002M(NLE)"], []),
        ("(RC-B10-0001/2031, B10‑0002/2031, A9—0003/2031)", [], ["RC-B10-0001/2031", "B10-0002/2031", "A9-0003/2031"]),
        ("έκθεση (Α5-0004/99)", [], ["A5-0004/1999"]),
        ("Regulation (EU) 2020/2092 and Directive 2014/89/EU on the A4", [], []),
    ],
)
def test_references_have_one_form(text, procedures, documents):
    assert (find_procedures(text), find_documents(text)) == (procedures, documents)


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("on behalf of the Committee on Budgetary Control", "en", {"CONT"}),
        ("for the Committee on Budgets and the Subcommittee on Human Rights", "en", {"BUDG", "AFET"}),
        ("on behalf of the Committee on Citizens' Freedoms and Rights, Justice and Home Affairs", "en", {"LIBE"}),
        ("im Namen des Ausschusses für regionale Entwicklung", "de", {"REGI"}),
        ("kalatalousvaliokunnan puolesta laatima mietintö", "fi", {"PECH"}),
        ("w imieniu Komisji Gospodarczej i Monetarnej", "pl", {"ECON"}),
        ("the statement by the Commission on fisheries", "en", set()),
    ],
)
def test_committees_are_found_in_inflected_forms(text, language, expected):
    assert find_committee_areas(text, language) == expected


def test_report_gives_each_item_its_references_and_area(write_file):
    opening = (
        "The next item is the joint debate on the reports by Ms Lee, on behalf of the Committee on Regional "
        "Development (<a>2031/2002(INI)</a>) (<a>A9-0002/2031</a>) and (<a>2031/0001(COD)</a>) (<a>A9-0001/2031</a>)."
    )
    closing = build_chair_xml("1-005-0000", "The debate is closed. Tomorrow we discuss 2031/2999(RSP).")
    chapters = [
        ("1", "Order of business", build_chair_xml("1-001-0000", "We add 2031/2999(RSP) on fishing quotas.")),
        (
            "2",
            "Coasts (debate)",
            build_chair_xml("1-003-0000", opening) + build_intervention_xml("1-004-0000", FISH_TEXT) + closing,
        ),
        (
            "3",
            "One-minute speeches on matters of political importance",
            build_intervention_xml("1-006-0000", FISH_TEXT),
        ),
        ("4", "Coasts (continuation of debate)", build_intervention_xml("1-007-0000", RAIL_TEXT)),
        ("5", "Question Time (Commission)", build_intervention_xml("1-008-0000", RAIL_TEXT)),
        ("6", "Explanations of vote", ""),
        ("6.1", "Rail freight (A9-0003/2031 - Bo Ek)", build_intervention_xml("1-009-0000", "I voted in favour.")),
    ]
    joint, empty = ("2031/0001(COD), 2031/2002(INI)", "A9-0001/2031, A9-0002/2031", "REGI"), (None, None, None)
    path = write_file("report.xml", build_multi_chapter_report_xml("2031-01-06", *chapters))
    assert compute_columns_from_files(path) == [
        empty,
        joint,
        joint,
        joint,
        empty,
        joint,
        empty,
        (None, "A9-0003/2031", "TRAN"),
    ]


def test_older_explanations_of_vote_follow_their_headings(write_file):
    report = build_report_xml(
        "2009-01-06",
        "<PARA>Report: Lee (A6-0001/2009)</PARA>",
        build_intervention_xml("2-002", FISH_TEXT),
        "<PARA>(Applause)</PARA>",
        build_intervention_xml("2-003", "I agree."),
        "<PARA>Report: Ek</PARA>",
        build_intervention_xml("2-005", RAIL_TEXT),
        title="Explanations of vote",
    )
    expected = [(None, "A6-0001/2009", "PECH")] * 2 + [(None, None, "TRAN")]
    assert compute_columns_from_files(write_file("report.xml", report)) == expected


def test_gap_in_europarl_numbers_separates_explanations_of_vote(write_file):
    turns = [(MEMBER, text) for text in (FISH_TEXT, "I agree.", RAIL_TEXT)]
    text = build_europarl_text(*turns, title="Explanations of vote").replace('ID="003"', 'ID="004"')
    assert [row.policy_area for row in compute_columns_from_files(write_file("ep-09-01-06.txt", text))] == [
        "PECH",
        "PECH",
        "TRAN",
    ]


def test_language_versions_share_the_debate_of_the_primary_versions(write_file):
    opening = "The next item is the report on behalf of the Committee on Legal Affairs (A6-0001/2009)."
    english = build_europarl_text((CHAIR, opening), (MEMBER, FISH_TEXT), title="Liability (debate)")
    german = build_europarl_text((CHAIR, BANK_TEXT), (MEMBER, BANK_TEXT), title="Haftung (Aussprache)")
    paths = write_file("ep-09-01-06-en.txt", english), write_file("ep-09-01-06-de.txt", german)
    assert compute_columns_from_files(*paths, primary_language="en") == [(None, "A6-0001/2009", "JURI")] * 4


def test_api_speech_joins_the_debate_of_the_report(write_file):
    report = build_report_xml("2031-01-06", build_chair_xml("1-001-0000", "The next item is 2031/2001(RSP)."))
    response = build_api_response(build_api_speech("2031-01-06", "1-002-0000", FISH_TEXT))
    paths = write_file("report.xml", report), write_file("speeches.jsonld", response)
    assert compute_columns_from_files(*paths) == [("2031/2001(RSP)", None, "PECH")] * 2


def test_user_rows_keep_their_columns_and_are_otherwise_classified_by_their_text(write_file):
    rows = [
        "date\ttitle\ttext\tProcedure reference\tdocument_reference\tpolicy_area",
        f"2031-01-06\t\t{FISH_TEXT}\t\t\t",
        f"2031-01-06\t\t{BANK_TEXT}\t\t\tnot a code",
        f"2031-01-06\t\t{FISH_TEXT} Yes.\t2031/0001 (COD)\tBill 7\tsede",
        f"\tspeech_0017\t{RAIL_TEXT}\t\t\t",
        f"\tCommon fisheries policy\t{RAIL_TEXT} Yes.\t\t\t",
    ]
    assert compute_columns_from_files(write_file("speeches.tsv", "\n".join(rows))) == [
        (None, None, "PECH"),
        (None, None, "ECON"),
        ("2031/0001(COD)", "Bill 7", "AFET"),
        (None, None, "TRAN"),
        (None, None, "PECH"),
    ]


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("Support for dairy farmers", "AGRI"),
        ("Situation des droits de l'homme au Tchad", "AFET"),
        ("Bezpieczeństwo transportu kolejowego", "TRAN"),
        ("Αλιευτικές ποσοστώσεις", "PECH"),
        ("Pankkien vakavaraisuusvaatimukset", "ECON"),
        ("Election of the Vice-Presidents of Parliament", None),
        ("", None),
    ],
)
def test_titles_are_classified_in_any_official_language(title, expected):
    assert load_classifier().classify_debate(title) == expected


def test_bundled_classifier_is_small_and_has_twenty_areas():
    assert WEIGHTS_FILE.stat().st_size < 6_000_000
    assert len(POLICY_AREAS) == 20
