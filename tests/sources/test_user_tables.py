"""Tests of the reader for users' delimited tables: dialects, columns, ids and published layouts."""

import datetime
import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from builders import build_intervention_xml, build_report_xml
from reader_helpers import SAMPLE_DATE, read_records, read_speech_rows
from table_writers import WRITERS_BY_FILE_NAME, save_table

from ner.errors import PlenaryError
from ner.records import Reject, Speech
from ner.sources import formats, user_tables

REFERENCE_CSV = 'id,date,speaker,text\na,2020-03-25,Ann Lee,"One, two.\nThree."\nb,2020-03-02,,Four.\n'
COMPARED_COLUMNS = "speech_id date speaker_name text"


@pytest.fixture
def expected_rows(write_file):
    return read_speech_rows(COMPARED_COLUMNS, write_file("reference.csv", REFERENCE_CSV))


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffMy speeches;;\r\n\r\nID;Date;SPEAKER;Text\r\n"
        'a;25.03.2020;Ann Lee;"One, two.\r\nThree."\r\n;;;\r\nb;2.3.20;;Four.',
        'id\tdate\tspeaker\ttext\na\t25/03/2020\tAnn Lee\t"One, two.\nThree."\nb\t02/03/2020\tNA\tFour.\n',
        'text,id,date,speaker,more\n"One, two.\nThree.",a,3/25/2020,Ann Lee,1\nFour.,b,3/2/2020 0:00,,2\n',
        'id,date,speaker,text\na,25th March 2020,Ann Lee,"One, two.\nThree."\nb,"Mar 2, 2020",,Four.\n',
    ],
)
def test_csv_dialects_yield_the_same_speeches(write_file, expected_rows, content):
    assert read_speech_rows(COMPARED_COLUMNS, write_file("a.csv", content)) == expected_rows


def test_column_options_apply_to_json_lines_and_parquet(write_file, tmp_path, expected_rows):
    rows = [
        {"Key": "a", "date": datetime.date(2020, 3, 25), "speaker": "Ann Lee", "Said": "One, two.\nThree."},
        {"Key": "b", "date": datetime.date(2020, 3, 2), "speaker": None, "Said": "Four."},
    ]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "data")
    json_path = write_file("data.txt", "\n".join(json.dumps(row, default=str) for row in rows))
    for path in (tmp_path / "data", json_path):
        assert read_speech_rows(COMPARED_COLUMNS, path, text="said", id="KEY") == expected_rows
        with pytest.raises(PlenaryError, match="no column when"):
            read_records(path, text="said", date="when")


def test_repeated_id_gets_a_suffix_unless_the_row_is_a_duplicate(write_file):
    speeches = read_records(write_file("a.csv", "id,date,text\n2,,Two.\n2,,Two.\n2,,Three.\n"))
    assert [(speech.speech_id, speech.text) for speech in speeches] == [
        ("own/2@und", "Two."),
        ("own/2~2@und", "Three."),
    ]


def test_row_with_an_ambiguous_date_is_rejected(write_file):
    reject, speech = read_records(write_file("a.csv", "id,date,text\n1,01/02/2020,One.\n2,,Two.\n"))
    assert isinstance(reject, Reject)
    assert "'01/02/2020' is invalid or ambiguous" in reject.reason
    assert speech.text == "Two."


def test_data_row_that_resembles_a_header_is_read_as_data(write_file):
    path = write_file("a.csv", "speech_date,transcript\n2020-03-25,One; text; two; three\n2020-03-26,Other.\n")
    rows = [(date.day, text) for date, text in read_speech_rows("date text", path)]
    assert rows == [(25, "One; text; two; three"), (26, "Other.")]


@pytest.mark.parametrize(
    ("header", "name", "expected_id"),
    [
        ("mep_id", "", "mep:900001"),
        ("speaker_id", "Ann Lee", "mep:900001"),
        ("speaker_id", "LEE, A.", "mep:900001"),
        ("speaker_id", "Tom Lee", "speaker:900001"),
        ("speaker_id", "Tom Jones", "speaker:900001"),
        ("person_id", "", "speaker:900001"),
    ],
)
def test_numeric_id_is_a_member_id_only_if_header_or_name_matches(write_file, header, name, expected_id):
    report_path = write_file("a.xml", build_report_xml("2024-01-05", build_intervention_xml("1-002", "Yes.")))
    table_path = write_file("a.csv", f'{header},speaker,text\n900001,"{name}",No.')
    assert read_speech_rows("speaker_id", report_path, table_path)[-1] == (expected_id,)


def test_unbalanced_quotes_in_tsv_do_not_merge_rows(write_file):
    path = write_file("a.tsv", 'id\ttext\n1\t"Never, he said\n2\tand left"\n')
    assert read_speech_rows("text", path) == [('"Never, he said',), ('and left"',)]


@pytest.mark.parametrize("content", ["id,text\n1,Yes.", "text\nYes.", '[{"text": "Yes."}]', '{"text": "Yes."}'])
def test_markdown_code_fence_is_ignored(write_file, content):
    assert read_speech_rows("text", write_file("a.csv", f"```csv\n{content}\n```\n")) == [("Yes.",)]


def test_html_markup_and_line_break_hyphens_are_removed(write_file):
    text = "<p>The <b>Com-\nmission</b> &amp; C&ocirc;te, if a < b.</p><p>Jean-\nLuc is Brussels-\nbased.</p>"
    expected_text = "The Commission & Côte, if a < b.\nJean-Luc is Brussels-based."
    assert read_speech_rows("text", write_file("a.jsonl", json.dumps({"text": text}))) == [(expected_text,)]


def test_decomposed_accents_are_normalized(write_file):
    path = write_file("a.csv", "speaker,party,text\nZoe\u0301 Lee,Fianna Fa\u0301il,We agree.\n")
    assert read_speech_rows("speaker_name speaker_party", path) == [("Zoé Lee", "Fianna Fáil")]


def test_parlee_sentence_rows_are_joined(write_file):
    header = "date,iso3country,instance_id,speechnumber,sentencenumber,speaker,party,chair,text\n"
    rows = ["1,1,1,Ann Lee,Lab,FALSE,One.", "2,1,2,Ann Lee,Lab,FALSE,Two.", "3,2,1,Bo Ek,NA,TRUE,Order."]
    path = write_file("a.csv", header + "\n".join(f"28/05/2019,GBR,{row}" for row in rows))
    assert read_speech_rows("speaker_name speaker_party speaker_role speaker_country text", path) == [
        ("Ann Lee", "Lab", "unknown", "GB", "One. Two."),
        ("Bo Ek", None, "chair", "GB", "Order."),
    ]


def test_parlee_european_parliament_file_has_groups_parties_and_official_numbers(write_file):
    header = "date,speechnumber,sentencenumber,speaker,party,national_party,country,language,text\n"
    rows = ["1,Ann Lee,G/EFA,Grüne,Austria,German,Danke.", "2,Ann Lee,G/EFA,Grüne,Austria,English,Thanks."]
    path = write_file("a.csv", header + "\n".join(f"14/07/2009,2-004-000,{row}" for row in rows))
    assert read_speech_rows("intervention_id speaker_group speaker_party speaker_country text", path) == [
        ("2009-07-14/2-004", "Verts/ALE", "Grüne", "AT", "Danke. Thanks.")
    ]


def test_parlspeech_columns_are_mapped(tmp_path):
    columns = "date agenda speechnumber speaker party party.facts.id chair terms text parliament iso3country"
    rows = [
        ("2019-05-03", "Fish", 1, "CHAIR", None, None, True, 1.0, "Order.", "UK-HouseOfCommons", "GBR"),
        ("2019-05-03", "Fish", 2, "Ann Lee", "Con", 1567.0, False, 1.0, "Yes.", "UK-HouseOfCommons", "GBR"),
    ]
    path = save_table(pd.DataFrame(rows, columns=columns.split()), tmp_path / "a.rds")
    assert read_speech_rows("date agenda_title speaker_name speaker_party speaker_role speaker_country", path) == [
        (SAMPLE_DATE, "Fish", None, None, "chair", "GB"),
        (SAMPLE_DATE, "Fish", "Ann Lee", "Con", "unknown", "GB"),
    ]


@pytest.mark.parametrize("file_name", WRITERS_BY_FILE_NAME)
@pytest.mark.parametrize("partition_count", [2, 7, 100])
def test_partition_count_does_not_change_the_records(tmp_path, file_name, partition_count):
    """Ids and rows repeat, speeches span rows, and only the last dates show that the format is day-first."""
    rows = []
    for index in range(40):
        speech_index, sentence_index = divmod(index, 4)
        user_id, date = str(speech_index % 3 or "NA"), f"0{1 + index // 16}/02/2019"
        rows.append((user_id, date, f"S{speech_index}", sentence_index + 1, f"Part\n{index % 20}."))
    repeated_row = ("9", "25/02/2019", "Ann", 1, "Yes.")
    rows += [repeated_row, repeated_row, ("8", "soon", "Bo", 1, "No."), repeated_row]
    frame = pd.DataFrame(rows, columns=["id", "date", "speaker", "sentence_number", "text"])
    path = save_table(frame, tmp_path / file_name)

    table = user_tables.open_table(path, {})
    row_ranges = table.split_into_row_ranges(partition_count)
    profiles = [user_tables.profile_partition(table, {}, row_range) for row_range in row_ranges]
    read_plans = user_tables.build_read_plans(table, {}, profiles)
    records = [record for plan in read_plans for record in formats.read_records(path, "table", {}, read_plan=plan)]

    assert (len(read_plans) == 1) == (file_name in ("a.xlsx", "a.json"))
    assert records == read_records(path)
    assert len({record.speech_id for record in records if isinstance(record, Speech)}) == len(records) - 1 == 12
    assert records[0].date == datetime.date(2019, 2, 1)
