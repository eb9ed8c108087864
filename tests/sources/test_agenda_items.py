"""Tests that the XML, HTML and API readers return the same hierarchy of agenda items."""

import builders
import pytest
from reader_helpers import read_speech_rows

# The number, the title and the expected debate type of each item.
AGENDA_ITEMS = [
    ("1", "Explanations of vote", "explanation_of_vote"),
    ("1.1", "Cod (A9-0001/2024 - Bo Ray)", "explanation_of_vote"),
    ("1.10", "Eel (vote)", "explanation_of_vote"),
    ("2", "Herring", "debate"),
    ("3", "Abstimmungsstunde (Fortsetzung)", "procedure"),
    ("3.1", "Kabeljau", "procedure"),
    ("4", "Heure des questions", "question_time"),
    ("4.1", "Morue", "question_time"),
    ("5", "Breaches of human rights (debate)", "debate"),
    ("5.1", "Chad", "debate"),
    ("5.2", "Mali (vote)", "procedure"),
    ("11.1", "Sprat", "debate"),
]


def build_xml_agenda():
    chapters = (
        (number, title, builders.build_intervention_xml(f"2-{index}", "Yes."))
        for index, (number, title, _) in enumerate(AGENDA_ITEMS)
    )
    return builders.build_multi_chapter_report_xml("2024-01-05", *chapters)


def build_html_agenda():
    speech = '<td><p class="contents"><span class="doc_subtitle_level1_bis">Ann Lee (PPE).</span> – Yes.</p></td>'
    rows = (
        f'<tr><td class="doc_title"> {number}. {title}</td></tr><tr>{speech}</tr>' for number, title, _ in AGENDA_ITEMS
    )
    return f"<html><title>Verbatim report of proceedings - 5 January 2024</title><table>{''.join(rows)}</table></html>"


def build_api_agenda():
    rows = [
        builders.build_api_speech("2024-01-05", f"2-{index}", "Yes.", item=number.replace(".", "-"), title=title)
        for index, (number, title, _) in enumerate(AGENDA_ITEMS)
    ]
    return builders.build_api_response(*rows)


@pytest.mark.parametrize("build_agenda", [build_xml_agenda, build_html_agenda, build_api_agenda])
def test_sub_item_inherits_the_debate_type_of_its_parent(write_file, build_agenda):
    rows = read_speech_rows("agenda_title debate_type other_columns", write_file("agenda", build_agenda()))
    assert rows == [(title, debate_type, None) for _, title, debate_type in AGENDA_ITEMS]
