"""Tests of the readers for verbatim reports in XML and HTML."""

import pytest
from builders import build_intervention_xml, build_report_xml, build_speech_text
from reader_helpers import read_speech_rows

SPEECH_TEXT = build_speech_text("Chad")


def test_xml_report_yields_speakers_roles_and_stage_directions(write_file):
    heading = '<EMPHAS NAME="I">par écrit</EMPHAS><EMPHAS NAME="B">.</EMPHAS> – '
    written_text = f'{heading}Vive <a>la</a> mer.</PARA><PARA><EMPHAS NAME="I">(Tumulte)</EMPHAS>'
    speaker_type = 'SPEAKER_TYPE="v.pt commission"'
    report = build_report_xml(
        "2024-01-05",
        '<NUMERO ACT="1-001-0000"/><PARA>(The sitting opened)</PARA>',
        build_intervention_xml("1-002-0000", SPEECH_TEXT, group="NULL", speaker_line="La Présidente. – "),
        build_intervention_xml("1-003-0000", written_text),
        build_intervention_xml("1-004-0000", SPEECH_TEXT, group="NULL", member_id=0, extra_attributes=speaker_type),
    )
    path = write_file("name without suffix", report)
    columns = "intervention_id speaker_id speaker_role speaker_group delivery text stage_directions"
    assert read_speech_rows(columns, path) == [
        ("2024-01-05/1-002", "mep:900001", "chair", "PPE", "oral", SPEECH_TEXT, []),
        ("2024-01-05/1-003", "mep:900001", "member", "PPE", "written", "Vive la mer.", ["Tumulte"]),
        ("2024-01-05/1-004", "person:77", "commission", None, "oral", SPEECH_TEXT, []),
    ]
    assert set(read_speech_rows("agenda_title debate_type", path)) == {("Fisheries (debate)", "debate")}


@pytest.mark.parametrize(
    ("member_id", "name", "expected_ids", "expected_names"),
    [
        ("1 - 2", "Ann | Lee - Bo | RAY-MAY", ["mep:1", "mep:2"], ["Ann Lee", "Bo Ray-May"]),
        ("1", "Ann | Lee - Ray", ["mep:1"], ["Ann Lee - Ray"]),
        ("1 - 2", "Ann | Lee - Ray - Bo | May", ["mep:1", "mep:2"], [None, None]),
    ],
)
def test_joint_authors_keep_their_ids(write_file, member_id, name, expected_ids, expected_names):
    intervention = build_intervention_xml("1-002", SPEECH_TEXT, member_id=member_id, name=name, group="PPE - ECR")
    path = write_file("a.xml", build_report_xml("2018-01-15", intervention))
    assert read_speech_rows("author_ids author_names speaker_group", path) == [(expected_ids, expected_names, "PPE")]


@pytest.mark.parametrize(
    ("file_name", "expected_language"),
    [("CRE-7-2010-03-09-FNL_de.xml", "de"), ("CRE-7-2010-03-09_FR.xml", "fr"), ("copy_of_it.xml", "en")],
)
def test_edition_language_is_parsed_from_file_name(write_file, file_name, expected_language):
    path = write_file(file_name, build_report_xml("2010-03-09", build_intervention_xml("2-002", SPEECH_TEXT)))
    assert read_speech_rows("edition", path) == [(f"CRE-2010-03-09@{expected_language}",)]


def build_turn_html(anchor, photo_url, speaker_line, content):
    return (
        f'<a name="{anchor}"></a><table><tr><td><img alt="MPphoto" src="{photo_url}"></td><td><p class="contents">'
        f'<img src="arrow.gif">\xa0<span class="doc_subtitle_level1_bis"><span class="bold">{speaker_line}</span>'
        f"</span>{content}</p></td></tr></table>"
    )


@pytest.mark.parametrize("decoded_as", ["utf-8", "latin-1"])
def test_html_report_yields_speakers_and_roles(write_file, decoded_as):
    role = ' <span class="italic">Member of the Commission</span><span class="bold">.</span>'
    applause = '</p><p class="contents"><span class="italic">(Applause)</span>'
    page = (
        '<html lang="en"><head><title>Verbatim report of proceedings - Friday, 3 May 2019</title></head><body>'
        '<a name="creitem1"></a><table><tr><td class="doc_title"> 1. Fisheries (debate)</td></tr></table>'
        + build_turn_html("5-002-0000", "/mepphoto/900001.jpg", "Zoé Müller (PPE).", f" – Yes, Chad.{applause}")
        + build_turn_html("5-003-0000", "page_files/900002.jpg", "Bo Ek, ", f"{role} – No.")
        + '<a name="creitem2"></a></body></html>'
    )
    columns = "intervention_id agenda_title speaker_id speaker_name speaker_role speaker_group text"
    assert read_speech_rows(columns, write_file("page.html", page.encode().decode(decoded_as))) == [
        ("2019-05-03/5-002", "Fisheries (debate)", "mep:900001", "Zoé Müller", "member", "PPE", "Yes, Chad."),
        ("2019-05-03/5-003", "Fisheries (debate)", "person:900002", "Bo Ek", "commission", None, "No."),
    ]
