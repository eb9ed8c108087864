"""Tests of the verbatim report as plain text, in the layouts that extractors produce."""

import datetime
import re
import textwrap

import pytest
from reader_helpers import read_records, read_speech_rows

from ner.errors import PlenaryError
from ner.sources import formats
from ner.sources.speaker_lines import parse_chair_heading, parse_speech_opening
from ner.speeches.transliteration import transliterate_member_name

DATE = datetime.date(2025, 4, 1)
LONG_TEXT = "Madam President, " + "the Western Balkans have waited for the European Union long enough, " * 4 + "I say."
TITLE = "The state of the talks with the Western Balkans and of the reforms in each of their countries (debate)"
REPORT = f"""VERBATIM REPORT OF PROCEEDINGS
1. {TITLE} ........ 3
TUESDAY, 1 APRIL 2025
2-0002-0000
IN THE CHAIR: EVA KOVAL
Vice-President
2-0003-0000
1. {TITLE}
2-0004-0000
President. – The next item is the statement on Serbia (2025/2501(RSP)).
2-0005-0000
Ann Lee (PPE). – {LONG_TEXT}
(Applause)
2-0006-0000
Bo Smith, on behalf of the S&D Group. – Madam President, I have two demands.
1. Open the talks
Thank you, Commissioner. That is all ......
2-0007-0000
Catch-the-eye procedure
2-0008-0000
Jan van Muster (Renew), schriftlich. – Wir dürfen Albanien nicht länger warten lassen.
2-0009-0000
2. Closure of the sitting
2-0010-0000
President. – Good night.
(The sitting closed at 22.00)
"""
EXPECTED_ROWS = [
    ("Eva Koval", None, "chair", TITLE, "oral", "The next item is the statement on Serbia (2025/2501(RSP))."),
    ("Ann Lee", "PPE", "member", TITLE, "oral", LONG_TEXT),
    (
        *("Bo Smith", "S&D", "group_speaker", TITLE, "oral"),
        "Madam President, I have two demands.\n1. Open the talks\nThank you, Commissioner. That is all ......",
    ),
    ("Jan van Muster", "Renew", "member", TITLE, "written", "Wir dürfen Albanien nicht länger warten lassen."),
    ("Eva Koval", None, "chair", "Closure of the sitting", "oral", "Good night."),
]
COLUMNS = "speaker_name speaker_group speaker_role agenda_title delivery text"


def paginate(text, header="{page}   01-04-2025", page_break="\f"):
    lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, 80)]
    pages = ("\n".join([header.format(page=index), *lines[index : index + 5], ""]) for index in range(0, len(lines), 5))
    return page_break.join(pages)


def remove_numbers(text):
    return re.sub(r"2-\d+-0000\n", "", text)


LAYOUTS = {
    "one line per paragraph": lambda text: text,
    "pages": paginate,
    "copied pages": lambda text: paginate(text, page_break="").replace("\n", "\r\n"),
    "header fields on separate lines": lambda text: paginate(text, "EN\n\nDebates of the Parliament\n\n{page}\n"),
    "item number on a separate line": lambda text: paginate(text).replace("\n2. ", "\n2.\n\n"),
    "indented": lambda text: textwrap.indent(paginate(text), "    "),
}


@pytest.mark.parametrize("is_numbered", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_all_layouts_yield_the_same_speeches(write_file, layout, is_numbered):
    path = write_file("saved 2026-01-05.txt", LAYOUTS[layout](REPORT if is_numbered else remove_numbers(REPORT)))
    assert read_speech_rows(COLUMNS, path) == EXPECTED_ROWS
    assert set(read_speech_rows("date source", path)) == {(DATE, "verbatim-report")}


def test_complete_report_shares_the_edition_of_its_xml_and_ranks_below_it(write_file):
    path = write_file("CRE-10-2025-04-01-FNL_EN.txt", REPORT)
    expected = ("CRE-2025-04-01/2-0004-0000@en", "CRE-2025-04-01@en")
    assert read_speech_rows("speech_id edition", path)[0] == expected
    others = [("CRE-10-2025-04-01-PRV_EN.xml", "verbatim-report"), ("a.html", "verbatim-page")]
    assert all(
        formats.get_revision_rank(path, "text") < formats.get_revision_rank(path.with_name(name), kind)
        for name, kind in others
    )


def test_excerpts_and_copies_do_not_replace_each_other(write_file):
    excerpt = write_file("2025-04-01.txt", "2-0105-0000\nAnn Lee (PPE). – Madam President, no.")
    assert read_speech_rows("edition intervention_id", excerpt) == [
        ("CRE-2025-04-01-excerpt/2-0105-0000@en", "2025-04-01/2-105")
    ]
    copies = write_file("a.txt", remove_numbers(REPORT)), write_file("b.txt", paginate(remove_numbers(REPORT)))
    assert read_speech_rows("edition", copies[0]) == read_speech_rows("edition", copies[1])


def test_old_layout_has_titles_without_item_numbers(write_file):
    text = "3-003\nFisheries\n3-004\nLee, Ann (PSE). – (DE) Mr President, no.\n3-005\nSmith, Commission. Yes, it is.\n"
    assert read_speech_rows("speaker_name speaker_role agenda_title text", write_file("2001-01-17.txt", text)) == [
        ("Lee, Ann", "member", "Fisheries", "Mr President, no."),
        ("Smith", "commission", "Fisheries", "Yes, it is."),
    ]


def test_report_without_a_date_is_rejected(write_file):
    with pytest.raises(PlenaryError, match="verbatim report without a date"):
        read_records(write_file("a.txt", "2-0105-0000\nAnn Lee (PPE). – Madam President, no."))


def test_speech_that_quotes_a_speaker_line_stays_one_speech(write_file):
    text = "She told the House this.\nAnn Lee (PPE). – Never.\nI disagree."
    assert read_speech_rows("source text", write_file("a.txt", text)) == [("own", text)]


@pytest.mark.parametrize(
    ("paragraph", "expected"),
    [
        ("Ann G. Lee (Verts/ALE).– Yes.", (("Ann G. Lee",), "Verts/ALE", None)),
        (
            "Ann Lee, Bo Smith and Jan Muster (NI), in writing. − Yes.",
            (("Ann Lee", "Bo Smith", "Jan Muster"), "NI", "in writing"),
        ),
        ("Ann Lee (ECR), question to Bo Smith (PPE). – Yes.", (("Ann Lee",), "ECR", "question to Bo Smith (PPE)")),
        ("Ana Brito e Cunha, relatora. – Yes.", (("Ana Brito e Cunha",), None, "relatora")),
        ("Ann in ‘t Hof, Member of the Commission. Yes.", (("Ann in ‘t Hof",), None, "Member of the Commission")),
        ("Die Präsidentin. – Yes.", ((), None, None)),
        ("Grazie, Commissario. Yes.", None),
        ("We need the Council. – Yes.", None),
    ],
)
def test_speaker_line_is_parsed(paragraph, expected):
    line = parse_speech_opening(paragraph, is_expected=False)
    assert (line and (line.names, line.group, line.heading)) == expected
    assert not line or line.text == "Yes."


def test_chair_heading_is_parsed_in_any_language():
    lines = ["VORSITZ: ANN LEE", "PRESIDENZA DELL'ON. ANN LEE", "Puhetta johti ANN LEE", "PRÉSIDENCE DE MME ANN LEE"]
    assert set(map(parse_chair_heading, [*lines, "IN THE CHAIR: Ann LEE Vice-President"])) == {"Ann Lee"}
    assert parse_chair_heading("COVID: we must act NOW") is None


def test_greek_name_is_transliterated_only_for_a_member():
    assert transliterate_member_name("Μαργαρίτης Σχοινάς", DATE) == "Margaritis Schinas"
    assert transliterate_member_name("Ελένη Σχοινά", DATE) == "Ελένη Σχοινά"
