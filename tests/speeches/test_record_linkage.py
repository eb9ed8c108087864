"""Tests of `link_records` on successive states of a user's files, with the history in memory."""

from collections import Counter

import pytest
from builders import build_speech_text
from file_edit_simulator import FileEditSimulator
from ingestion_helpers import InMemoryIngestion


@pytest.fixture
def ingestion(tmp_path):
    return InMemoryIngestion(tmp_path / "in")


def count_contents(speeches):
    return Counter(
        (text.replace(FileEditSimulator.TYPO_CHARACTER, ""), date, speakers) for text, _, date, speakers in speeches
    )


@pytest.mark.parametrize("seed", range(10))
def test_every_speech_of_a_fresh_run_is_stored_after_any_edits(ingestion, tmp_path, seed):
    simulator, actions, previous_texts = FileEditSimulator(tmp_path / "in", seed), [], {}
    for _ in range(8):
        actions.append([simulator.apply_action() for _ in range(simulator.random.randint(1, 3))])
        speeches = ingestion.load_speeches()
        fresh_speeches = InMemoryIngestion(simulator.directory).load_speeches()
        # A fresh run selects a speech's outdated version if that was saved last. It is the same speech.
        assert count_contents(fresh_speeches) <= count_contents(speeches), actions
        texts = {speech_id: text for text, speech_id, *_ in speeches}
        assert simulator.get_latest_texts() <= set(texts.values()), actions
        lost_texts = set(previous_texts.values()) - set(texts.values())
        assert lost_texts <= simulator.superseded_texts, actions
        duplicate_texts = {text for text, occurrence_count in Counter(texts.values()).items() if occurrence_count > 1}
        assert duplicate_texts <= {simulator.BOILERPLATE_TEXT}, actions
        previous_texts = texts


HARBOUR_TEXT, SCHOOL_TEXT = (
    "The harbour here needs far more money than it gets.",
    "Our schools were closed for all of last winter.",
)
CHAD_TEXT, MALI_TEXT = (build_speech_text(name).replace(",", "") for name in ("Chad", "Mali"))
BOILERPLATE_TEXT = "The debate is closed."
CSV_HEADER, ROW_PREFIX = "date,speaker,text", "2024-04-02,Ann"
# The files that change before each run (None deletes one), and then the expected texts.
CASES_BY_NAME = {
    "one id, date and speaker in two files": (
        {"a.csv": f"id,{CSV_HEADER}\n1,2024-04-02,Ann,{HARBOUR_TEXT}"},
        {"b.csv": f"id,{CSV_HEADER}\n1,2024-04-02,Ann,{SCHOOL_TEXT}"},
        [HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "similar texts under one file name": ({"uk/1.txt": CHAD_TEXT}, {"ie/1.txt": MALI_TEXT}, [CHAD_TEXT, MALI_TEXT]),
    "similar texts from one speaker": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{CHAD_TEXT}"},
        {"b.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{MALI_TEXT}"},
        [CHAD_TEXT, MALI_TEXT],
    ),
    "one id and similar texts from two speakers": (
        {"a.csv": f"id,speaker,text\nk,Ann,{CHAD_TEXT}"},
        {"b.csv": f"id,speaker,text\nk,Bo,{MALI_TEXT}"},
        [CHAD_TEXT, MALI_TEXT],
    ),
    "the same text on another date": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{HARBOUR_TEXT}"},
        {"b.csv": f"{CSV_HEADER}\n2024-04-03,Ann,{HARBOUR_TEXT}"},
        [HARBOUR_TEXT, HARBOUR_TEXT],
    ),
    "boilerplate twice on one date": (
        {"a.csv": f"{CSV_HEADER}\n" + f"2024-04-02,Ann,{BOILERPLATE_TEXT}\n" * 2},
        {"copy.csv": f"{CSV_HEADER}\n" + f"2024-04-02,Ann,{BOILERPLATE_TEXT}\n" * 2},
        [BOILERPLATE_TEXT, BOILERPLATE_TEXT],
    ),
    "boilerplate in each week's export": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{HARBOUR_TEXT}\n2024-04-02,Ann,{BOILERPLATE_TEXT}"},
        {"a.csv": f"{CSV_HEADER}\n2024-04-09,Ann,{SCHOOL_TEXT}\n2024-04-09,Ann,{BOILERPLATE_TEXT}"},
        [HARBOUR_TEXT, SCHOOL_TEXT, BOILERPLATE_TEXT, BOILERPLATE_TEXT],
    ),
    "a similar row in a new export": (
        {"a.csv": f"text\n{CHAD_TEXT}\n{HARBOUR_TEXT}\n{SCHOOL_TEXT}"},
        {"a.csv": f"text\n{MALI_TEXT}\n{BOILERPLATE_TEXT}"},
        [CHAD_TEXT, HARBOUR_TEXT, SCHOOL_TEXT, MALI_TEXT, BOILERPLATE_TEXT],
    ),
    "an export that restarts its row numbers": (
        {"a.csv": f"id,speaker,text\n1,Ann,{HARBOUR_TEXT}"},
        {"a.csv": f"id,speaker,text\n1,Ann,{SCHOOL_TEXT}"},
        [HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "exports that overlap": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{HARBOUR_TEXT}\n2024-04-02,Bo,{CHAD_TEXT}"},
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Bo,{CHAD_TEXT}\n2024-04-03,Cy,{SCHOOL_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT, SCHOOL_TEXT],
    ),
    "a name corrected in a row": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{CHAD_TEXT}"},
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{MALI_TEXT}"},
        [MALI_TEXT],
    ),
    "a row rewritten among unchanged rows": (
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{CHAD_TEXT}\n2024-04-02,Bo,{HARBOUR_TEXT}"},
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Ann,{CHAD_TEXT}\n2024-04-02,Bo,{SCHOOL_TEXT}"},
        [CHAD_TEXT, HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "a correction by id in a later file": (
        {"a.csv": f"id,text\nk,{CHAD_TEXT}"},
        {"b.csv": f"id,text\nk,{MALI_TEXT}"},
        [MALI_TEXT],
    ),
    "a move and a corrected date": (
        {"a/x.csv": f"{CSV_HEADER}\n2024-01-05,Ann,{HARBOUR_TEXT}"},
        {"a/x.csv": None, "b/x.csv": f"{CSV_HEADER}\n2024-01-15,Ann,{HARBOUR_TEXT}"},
        [HARBOUR_TEXT],
    ),
    "a corrected header and a typo": (
        {"a.csv": f"when,text\n2024-01-05,{HARBOUR_TEXT.replace('money', 'moeny')}"},
        {"a.csv": f"date,text\n2024-01-05,{HARBOUR_TEXT}"},
        [HARBOUR_TEXT],
    ),
    "another format": (
        {"a.csv": f"text\n{HARBOUR_TEXT}"},
        {"b.jsonl": f'{{"text": "{HARBOUR_TEXT}"}}'},
        [HARBOUR_TEXT],
    ),
    "a lengthened text file": (
        {"a.txt": HARBOUR_TEXT},
        {"a.txt": f"{HARBOUR_TEXT} {SCHOOL_TEXT}"},
        [f"{HARBOUR_TEXT} {SCHOOL_TEXT}"],
    ),
    "a deleted row": (
        {
            "a.csv": f"{CSV_HEADER}\n2024-04-01,Cy,{SCHOOL_TEXT}\n2024-04-02,Ann,{HARBOUR_TEXT}\n"
            f"2024-04-02,Bo,{CHAD_TEXT}\n2024-04-03,,{MALI_TEXT}"
        },
        {"a.csv": f"{CSV_HEADER}\n2024-04-02,Bo,{CHAD_TEXT}\n2024-04-03,,{MALI_TEXT}"},
        [SCHOOL_TEXT, CHAD_TEXT, MALI_TEXT],
    ),
    "a row moved to another file": (
        {
            "all.csv": f"id,{CSV_HEADER}\na1,{ROW_PREFIX},{HARBOUR_TEXT}\na2,{ROW_PREFIX},{SCHOOL_TEXT}\n"
            f"a3,{ROW_PREFIX},{CHAD_TEXT}"
        },
        {
            "all.csv": f"id,{CSV_HEADER}\na1,{ROW_PREFIX},{HARBOUR_TEXT}\na2,{ROW_PREFIX},{SCHOOL_TEXT}",
            "chad.csv": f"id,{CSV_HEADER}\na3,{ROW_PREFIX},{CHAD_TEXT}",
        },
        [HARBOUR_TEXT, SCHOOL_TEXT, CHAD_TEXT],
    ),
    "a row deleted, and pasted elsewhere after a run": (
        {"all.csv": f"{CSV_HEADER}\n{ROW_PREFIX},{HARBOUR_TEXT}\n{ROW_PREFIX},{CHAD_TEXT}"},
        {"all.csv": f"{CSV_HEADER}\n{ROW_PREFIX},{HARBOUR_TEXT}"},
        {"chad.csv": f"{CSV_HEADER}\n{ROW_PREFIX},{CHAD_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT],
    ),
    "a row deleted from a subset": (
        dict.fromkeys(
            ("all.csv", "subset.csv"), f"{CSV_HEADER}\n{ROW_PREFIX},{HARBOUR_TEXT}\n{ROW_PREFIX},{CHAD_TEXT}"
        ),
        {"subset.csv": f"{CSV_HEADER}\n{ROW_PREFIX},{HARBOUR_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT],
    ),
    "one of two equal text files edited": (
        {"a.txt": HARBOUR_TEXT, "b.txt": HARBOUR_TEXT},
        {"b.txt": SCHOOL_TEXT},
        [HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "an edit of a copy that is reverted": (
        {"a.txt": CHAD_TEXT, "b.txt": CHAD_TEXT},
        {"b.txt": MALI_TEXT},
        {"b.txt": CHAD_TEXT},
        [CHAD_TEXT],
    ),
    "equal text files of two dates": (
        {"2021-01-05.txt": HARBOUR_TEXT, "2022-06-07.txt": HARBOUR_TEXT},
        [HARBOUR_TEXT, HARBOUR_TEXT],
    ),
    "boilerplate in two files of one date": (
        {
            f"{index}.csv": f"{CSV_HEADER}\n{ROW_PREFIX},{BOILERPLATE_TEXT}\n{ROW_PREFIX},{text}"
            for index, text in enumerate((HARBOUR_TEXT, SCHOOL_TEXT))
        },
        [HARBOUR_TEXT, SCHOOL_TEXT, BOILERPLATE_TEXT, BOILERPLATE_TEXT],
    ),
    "boilerplate in a renumbered subset": (
        {
            "all.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{HARBOUR_TEXT}\n2,{ROW_PREFIX},{BOILERPLATE_TEXT}\n"
            f"3,{ROW_PREFIX},{CHAD_TEXT}"
        },
        {"subset.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{BOILERPLATE_TEXT}\n2,{ROW_PREFIX},{CHAD_TEXT}"},
        [HARBOUR_TEXT, BOILERPLATE_TEXT, CHAD_TEXT],
    ),
    "one text in two debates": (
        {
            f"{title}.csv": f"title,{CSV_HEADER}\n{title},{ROW_PREFIX},{HARBOUR_TEXT}"
            for title in ("Fisheries", "Budget")
        },
        [HARBOUR_TEXT, HARBOUR_TEXT],
    ),
    "an undated copy of a text of two dates": (
        {
            "a.csv": f"text\n{HARBOUR_TEXT}\n{SCHOOL_TEXT}",
            "2021-01-05.txt": HARBOUR_TEXT,
            "2022-06-07.txt": HARBOUR_TEXT,
        },
        [HARBOUR_TEXT, HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "an id kept while all other cells change": (
        {"a.csv": f"id,{CSV_HEADER}\nk7,{ROW_PREFIX},{HARBOUR_TEXT}"},
        {"a.csv": f"id,{CSV_HEADER}\nk7,2023-01-01,Bo,{SCHOOL_TEXT}"},
        [SCHOOL_TEXT],
    ),
    "a row deleted and a similar one added under another id": (
        {"a.csv": f"id,{CSV_HEADER}\ne1,{ROW_PREFIX},{HARBOUR_TEXT}\ne2,{ROW_PREFIX},{CHAD_TEXT}"},
        {"a.csv": f"id,{CSV_HEADER}\ne1,{ROW_PREFIX},{HARBOUR_TEXT}\ne3,{ROW_PREFIX},{MALI_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT, MALI_TEXT],
    ),
    "a row number kept in an edited file": (
        {"a.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{CHAD_TEXT}\n2,{ROW_PREFIX},{HARBOUR_TEXT}"},
        {"a.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{CHAD_TEXT}\n2,2023-01-01,Bo,{SCHOOL_TEXT}"},
        [CHAD_TEXT, SCHOOL_TEXT],
    ),
    "a new export with prefixed row numbers": (
        {"a.csv": f"id,text\ntext1,{CHAD_TEXT}\ntext2,{HARBOUR_TEXT}"},
        {"a.csv": f"id,text\ntext1,{SCHOOL_TEXT}\ntext2,{BOILERPLATE_TEXT}"},
        [CHAD_TEXT, HARBOUR_TEXT, SCHOOL_TEXT, BOILERPLATE_TEXT],
    ),
    "a daily export with the same opening phrase": (
        {"a.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{CHAD_TEXT}\n2,{ROW_PREFIX},{HARBOUR_TEXT}"},
        {"a.csv": f"id,{CSV_HEADER}\n1,2024-05-06,Ann,{CHAD_TEXT}\n2,2024-05-06,Bo,{SCHOOL_TEXT}"},
        [CHAD_TEXT, CHAD_TEXT, HARBOUR_TEXT, SCHOOL_TEXT],
    ),
    "a deleted file and a subset under another name": (
        {"all.csv": f"text\n{HARBOUR_TEXT}\n{CHAD_TEXT}"},
        {"all.csv": None, "sample.csv": f"text\n{HARBOUR_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT],
    ),
    "a sliding export with row numbers": (
        {"a.csv": f"id,text\n1,{HARBOUR_TEXT}\n2,{CHAD_TEXT}"},
        {"a.csv": f"id,text\n1,{CHAD_TEXT}\n2,{SCHOOL_TEXT}"},
        [HARBOUR_TEXT, CHAD_TEXT, SCHOOL_TEXT],
    ),
    "similar first rows of two numbered files": (
        {
            "a.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{CHAD_TEXT}",
            "b.csv": f"id,{CSV_HEADER}\n1,{ROW_PREFIX},{MALI_TEXT}",
        },
        [CHAD_TEXT, MALI_TEXT],
    ),
    "an outdated copy saved after a correction": (
        {"a.csv": f"id,text\nk,{CHAD_TEXT}"},
        {"a.csv": f"id,text\nk,{MALI_TEXT}"},
        {"backup.csv": f"id,text\nk,{CHAD_TEXT}"},
        [MALI_TEXT],
    ),
    "a file that is restored after its successor was edited": (
        {"a/x.txt": CHAD_TEXT},
        {"a/x.txt": None, "b/x.txt": MALI_TEXT},
        {"a/x.txt": CHAD_TEXT},
        [CHAD_TEXT, MALI_TEXT],
    ),
}


@pytest.mark.parametrize("case", CASES_BY_NAME)
def test_successive_file_states_yield_the_expected_speeches(ingestion, write_file, tmp_path, case):
    *states, expected_texts = CASES_BY_NAME[case]
    ids_by_state = []
    for state in states:
        for name, content in state.items():
            (tmp_path / "in" / name).unlink() if content is None else write_file(f"in/{name}", content)
        speeches = ingestion.load_speeches()
        ids_by_state.append({speech_id for _, speech_id, *_ in speeches})
    assert [text for text, *_ in speeches] == sorted(expected_texts)
    assert len(ids_by_state[-1]) == len(expected_texts)
    assert ids_by_state[0] <= ids_by_state[-1] or case == "a deleted row"


def test_another_text_column_corrects_the_rows(ingestion, write_file):
    write_file("in/a.csv", f"text,text_en\nDer Hafen braucht Geld.,{HARBOUR_TEXT}\nDie Schulen waren zu.,{SCHOOL_TEXT}")
    ingestion.load_speeches()
    assert [text for text, *_ in ingestion.load_speeches(text="text_en")] == [SCHOOL_TEXT, HARBOUR_TEXT]
