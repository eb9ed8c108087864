"""Tests of the readers for ParlaMint's TEI files and text release."""

import datetime

import pytest
from reader_helpers import SAMPLE_DATE, read_speech_rows

from ner.sources import formats
from ner.sources.inputs import Inputs

TEI_NAMESPACE = 'xmlns="http://www.tei-c.org/ns/1.0"'


def test_plain_and_annotated_files_yield_the_same_speech(write_file):
    def write_sitting(name, content):
        return write_file(
            f"{name}.xml",
            f'<TEI {TEI_NAMESPACE} xml:id="{name}" xml:lang="en"><teiHeader><setting><date when="2020-02-03"/>'
            '</setting></teiHeader><div><head>Fish</head><u xml:id="ParlaMint-XX_a.u1" who="#Lee" ana="#regular">'
            f"<seg>{content}<kinesic><desc>Applause</desc></kinesic></seg></u></div></TEI>",
        )

    affiliations = '<affiliation ref="#g" from="2019" to="2020-02"/><affiliation ref="#house"/>'
    people_path = write_file(
        "people.xml",
        f'<teiCorpus {TEI_NAMESPACE} xml:id="ParlaMint-XX"><person xml:id="Lee"><persName><forename>Ann</forename>'
        f'<surname>Lee</surname></persName>{affiliations}</person><org xml:id="g" role="parliamentaryGroup">'
        '<orgName full="yes">Socialists</orgName><orgName full="abb">PSE</orgName></org></teiCorpus>',
    )
    tokens = '<s>\n<w join="right">Yes</w>\n<pc>,</pc><name>\n<w join="right">Chad</w></name><pc>.</pc></s>'
    columns = "speech_id term speaker_name group_family text stage_directions date"
    expected = ("ParlaMint-XX_a.u1@en", None, "Ann Lee", "PSE", "Yes, Chad.", ["Applause"], datetime.date(2020, 2, 3))
    assert read_speech_rows(columns, write_sitting("ParlaMint-XX_a", "Yes,\n Chad."), people_path) == [expected]
    assert read_speech_rows(columns, write_sitting("ParlaMint-XX_a.ana", tokens), people_path) == [expected]


@pytest.mark.parametrize(("date", "expected_name"), [("2017-03-01", "Bo Ek"), ("2019-03-01", "Bo Alm")])
def test_speaker_name_depends_on_the_date(write_file, date, expected_name):
    names = '<persName to="2018-01-01">Bo Ek</persName><persName from="2018-01-02">Bo Alm</persName>'
    body = f'<person xml:id="Bo">{names}</person><u who="#Bo">Yes.</u>'
    path = write_file(f"{date}.xml", f'<TEI {TEI_NAMESPACE} xml:id="ParlaMint-XX_a">{body}</TEI>')
    assert read_speech_rows("speaker_name", path) == [(expected_name,)]


def test_text_release_is_joined_with_its_metadata_file(write_file):
    path = write_file("in/ParlaMint-XX_2019-05-03.txt", "ParlaMint-XX_2019-05-03.u1\tYes, [[Applause]] Chad.\n")
    write_file(
        "in/ParlaMint-XX_2019-05-03-meta.tsv",
        "Text_ID\tID\tDate\tSpeaker_role\tSpeaker_party\tSpeaker_ID\tSpeaker_name\tSpeaker_gender\tAgenda\n"
        "d\tParlaMint-XX_2019-05-03.u1\t2019-05-03\tRegular\tGA\tLeeAnn\tLee, Ann\tF\t-\n",
    )
    inputs = Inputs.from_paths([str(path.parent)])
    assert ([file.path for file in inputs.files], inputs.skipped_files) == ([str(path)], {})
    assert read_speech_rows("edition date speaker_name speaker_group text other_columns", path) == [
        ("ParlaMint-XX_2019-05-03", SAMPLE_DATE, "Ann Lee", "GA", "Yes, Chad.", [("speaker_gender", "F")])
    ]


@pytest.mark.parametrize(
    "content",
    ["ParlaMint-XX_2021-03-02.u1\tOrder.\n", "Text_ID\tID\tTitle\tDate\tBody\nd\tu1\tMinutes\t2021-03-02\tSenate\n"],
)
@pytest.mark.parametrize("file_name", ["renamed.txt", "renamed.tsv"])
def test_renamed_files_of_the_text_release_are_skipped(write_file, file_name, content):
    assert "ParlaMint" in formats.detect_kind(write_file(file_name, content), {}).reason
