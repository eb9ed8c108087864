"""`plenary validate`, from the command line and on sheets as spreadsheet programs save them."""

import csv
import json
import re

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from ner.analysis.validation.approximate_matching import ApproximateMatcher, Vocabulary
from ner.analysis.validation.estimators import add_sampling_weights, estimate_counts
from ner.analysis.validation.scoring import score_accuracy
from ner.analysis.validation.sheet_reader import read_sheets
from ner.cli.main import main
from ner.errors import PlenaryError
from ner.languages import Language
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

ANN, BO = ("Ann", "Socialists", "SE"), ("Bo", "Left", "DE")
# Each day has 3 correct mentions in English. In German it has 1 correct mention, 1 wrong link and 2 misses.
ENGLISH_TEXT = "=We thank {Russia}. We blame {Russia}. We buy {Russian} gas. We rush."
GERMAN_TEXT = "Wir tadeln {Russland}. Der Hund heißt {Russland}. Wir tadeln Russlands Krieg. Die Russlandpolitik endet."
SPEECHES = [
    (f"2022-03-0{day}", speaker, "War", text, {"language": language, "speaker_id": f"{language}{day}"})
    for day in range(1, 5)
    for speaker, language, text in ((ANN, "en", ENGLISH_TEXT), (BO, "de", GERMAN_TEXT))
]


def add_run(directory, number, change_mentions):
    """Store the rows that `change_mentions` returns for the current mentions as the run `number`."""
    warehouse = Warehouse(directory)
    mentions = change_mentions(
        warehouse.connect_to_current_tables("mentions").table("mentions").to_arrow_table().to_pylist()
    )
    write_deltalake(directory / "mentions", pa.Table.from_pylist(mentions, TABLES["mentions"]), mode="overwrite")
    run = warehouse.get_run() | {"run_id": f"run-{number}", "number": number}
    run["table_versions"] = list(warehouse.get_table_versions().items())
    writer.append_rows(warehouse, "runs", pa.Table.from_pylist([run], TABLES["runs"]))


@pytest.fixture(scope="module")
def warehouse_path(create_warehouse):
    """In run 2, the model calls every mention negative. Run 3 has one mention."""
    directory = create_warehouse(SPEECHES)
    add_run(directory, 2, lambda rows: [row | {"stance": -0.5, "stance_label": "negative"} for row in rows])
    add_run(directory, 3, lambda rows: rows[:1])
    return directory


@pytest.fixture(scope="module")
def workbook_path(warehouse_path, tmp_path_factory):
    path = tmp_path_factory.mktemp("sheets") / "russia.xlsx"
    assert main(["validate", "sample", "Russia", f"--warehouse={warehouse_path}", "--run=2", f"--out={path}"]) == 0
    return path


@pytest.fixture(scope="module")
def coded_rows(workbook_path):
    header, *rows = openpyxl.load_workbook(workbook_path).active.values
    return [
        row
        | {"is_right": "no" if "Hund" in row["sentence"] else "yes"}
        | {"stance": "positive" if "thank" in row["sentence"] else "negative"}
        for row in (dict(zip(header, row, strict=True)) for row in rows)
    ]


def save_sheet(path, rows, delimiter=",", encoding="utf-8"):
    with path.open("w", encoding=encoding, newline="") as file:
        csv_writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        csv_writer.writeheader()
        csv_writer.writerows(rows)
    return path


def parse_table(output, title):
    """Return the rows of the printed table `title`, keyed by their language or cell."""
    header, _, *lines = output.partition(f"{title}")[2].split("\n\n")[1].splitlines()
    rows = [dict(zip(header.split(), line.split(), strict=False)) for line in lines]
    return {row.get("cell") or row["language"]: row for row in rows}


def test_sheet_has_mentions_and_likely_misses_as_text(workbook_path):
    sheet = openpyxl.load_workbook(workbook_path).active
    assert {(row[2].value, row[2].data_type) for row in sheet.iter_rows(min_row=2)} == {
        (sentence, "s")
        for sentence in (
            *("=We thank [[Russia]].", "We blame [[Russia]].", "We buy [[Russian]] gas."),
            *("Wir tadeln [[Russland]].", "Der Hund heißt [[Russland]]."),
            *("Wir tadeln [[Russlands]] Krieg.", "Die [[Russlandpolitik]] endet."),
        )
    }
    assert not any("negative" in str(value) for row in sheet.values for value in row)


def test_sample_does_not_replace_a_sheet(warehouse_path, workbook_path, capsys):
    assert main(["validate", "sample", "Russia", f"--warehouse={warehouse_path}", f"--out={workbook_path}"]) == 1
    assert "may hold your verdicts" in capsys.readouterr().err


def test_sample_follows_its_filters_size_and_seed(warehouse_path, tmp_path):
    def draw_units(name, seed):
        options = ["--run=2", "--size=4", "--groups=Socialists", "--no-related", f"--seed={seed}"]
        main(["validate", "sample", "Russia", f"--warehouse={warehouse_path}", f"--out={tmp_path / name}", *options])
        return pd.read_csv(tmp_path / name).query("kind == 'mention'")

    units = draw_units("a.csv", 1)
    assert set(units["text"]) == {"Russia"}
    assert (1 / units["inclusion_probability"]).sum() == pytest.approx(8)
    assert units.equals(draw_units("b.csv", 1))


def test_full_sample_gives_the_true_figures_after_a_later_run(warehouse_path, coded_rows, tmp_path, capsys):
    path = save_sheet(tmp_path / "coded.csv", coded_rows)
    options = ["--across=group", "--compare", "Left", "Socialists"]
    assert main(["validate", "score", str(path), f"--warehouse={warehouse_path}", *options]) == 0
    output = capsys.readouterr().out
    accuracy = parse_table(output, "Precision and recall")
    assert {language: (row["precision"], row["recall"]) for language, row in accuracy.items()} == {
        "all": ("0.8", "0.667"),
        "de": ("0.5", "0.333"),
        "en": ("1.0", "1.0"),
    }
    rates = parse_table(output, "Corrected rates")
    for row in rates.values():
        assert float(row["low"]) < float(row["rate"]) == pytest.approx(12e4 / int(row["words"]), abs=0.01)
        assert float(row["rate"]) < float(row["high"])
    expected_ratio = float(rates["Left"]["rate"]) / float(rates["Socialists"]["rate"])
    assert float(parse_table(output, "Corrected ratio")["Left"]["ratio"]) == pytest.approx(expected_ratio, abs=0.001)
    agreement = parse_table(output, "Agreement on stance")["all"]
    assert (agreement["accuracy"], agreement["macro_f1"]) == ("0.75", "0.429")
    stance = parse_table(output, "Corrected mean stance")
    assert (stance["Left"]["stance"], stance["Socialists"]["stance"]) == ("-1.0", "-0.333")
    assert "20 mentions and 8 likely misses" in output
    assert "(run 2" in output


def test_uncoded_language_is_reported_as_uncorrected(warehouse_path, coded_rows, tmp_path, capsys):
    path = save_sheet(tmp_path / "coded.csv", [row for row in coded_rows if row["language"] == "en"])
    assert main(["validate", "score", str(path), f"--warehouse={warehouse_path}", "--across=language"]) == 0
    output = capsys.readouterr().out
    german = parse_table(output, "Corrected rates")["de"]
    assert float(german["rate"]) == pytest.approx(float(german["uncorrected_rate"]), rel=0.01)
    assert german["validated_share"] == "0.0"
    assert "were not coded, and their counts are uncorrected: de." in output


def test_corrected_ratio_of_a_single_day_has_no_interval(warehouse_path, tmp_path, capsys):
    path, warehouse_option = tmp_path / "day.csv", f"--warehouse={warehouse_path}"
    main(["validate", "sample", "Russia", warehouse_option, "--run=2", "--until=2022-03-01", f"--out={path}"])
    pd.read_csv(path).assign(is_right="yes").to_csv(path, index=False)
    options = ["--across=group", "--compare", "Left", "Socialists", "--table=ratios", "--format=json"]
    assert main(["validate", "score", str(path), warehouse_option, *options]) == 0
    row = json.loads(capsys.readouterr().out.splitlines()[-1])
    assert row["ratio"] > 0
    assert (row["low"], row["high"], row["p_value"]) == (None, None, None)


def test_other_warehouse_is_refused(create_warehouse, coded_rows, tmp_path, capsys):
    directory = create_warehouse(SPEECHES[:4])
    add_run(directory, 2, list)
    path = save_sheet(tmp_path / "coded.csv", coded_rows)
    assert main(["validate", "score", str(path), f"--warehouse={directory}"]) == 1
    assert "drawn from 20 mentions" in capsys.readouterr().err


def test_sample_export_is_scored(warehouse_path, tmp_path, capsys):
    path = tmp_path / "sample.csv"
    assert (
        main(["export", f"--warehouse={warehouse_path}", "--run=2", "--format=sample", "--size=20", f"--out={path}"])
        == 0
    )
    rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
    save_sheet(path, [row | {"is_right": int("Hund" not in row["sentence"])} for row in rows])
    assert main(["validate", "score", str(path), f"--warehouse={warehouse_path}", "--format=json"]) == 0
    results = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert sum(row["precision"] * row["mentions"] for row in results) == 16


@pytest.mark.parametrize(
    ("delimiter", "encoding", "yes", "no", "negative"),
    [
        (";", "cp1252", "WAHR", "FALSCH", "-1,0"),
        ("\t", "utf-16", " Yes ", "N", "Neg."),
        (",", "utf-8", "1.0", "0", "'-1"),
    ],
)
def test_saved_variants_are_parsed_identically(coded_rows, tmp_path, delimiter, encoding, yes, no, negative):
    answers = {"yes": yes, "no": no, "negative": negative, "positive": "+1"}
    rows = [
        {"Stance": answers[row["stance"]], "Key": row["key"], "Is right": answers[row["is_right"]], "Größe": "0,5"}
        for row in reversed(coded_rows)
    ]
    design, sheet = read_sheets([save_sheet(tmp_path / "variant.csv", rows, delimiter, encoding)])
    expected_design, expected_sheet = read_sheets([save_sheet(tmp_path / "clean.csv", coded_rows)])
    assert design == expected_design
    assert sheet.drop(columns="location").equals(expected_sheet.drop(columns="location"))


@pytest.mark.parametrize(("kind", "expected_recall"), [("mention", 1), ("same_stem", 0)])
def test_target_without_likely_misses_or_without_mentions(coded_rows, tmp_path, kind, expected_recall):
    _, sheet = read_sheets([save_sheet(tmp_path / "coded.csv", [row for row in coded_rows if row["kind"] == kind])])
    assert set(score_accuracy(sheet, has_likely_misses=True)["recall"]) == {expected_recall}


def test_workbook_with_booleans_and_blank_rows(workbook_path, tmp_path):
    workbook = openpyxl.load_workbook(workbook_path, rich_text=True)
    workbook.active["F2"], workbook.active["F4"], workbook.active["G2"] = True, False, -1
    workbook.save(tmp_path / "coded.xlsx")
    _, sheet = read_sheets([tmp_path / "coded.xlsx"])
    assert sheet.dropna(subset="verdict").set_index("id")["verdict"].to_dict() == {1: 1, 3: 0}
    assert sheet["stance"].dropna().tolist() == [-1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"is_right": "yes?"}, "row 3 (id 2): is_right is 'yes?'"),
        ({"is_right": "x"}, "row 3 (id 2): is_right is 'x'"),
        ({"is_right": "-1"}, "row 3 (id 2): is_right is '-1'"),
        ({"stance": "0,5"}, "row 3 (id 2): stance is '0,5'"),
        ({"is_right": ""}, "row 3 (id 2): stance is filled in"),
        ({"key": ""}, "row 3 (id 2): key is empty or was altered"),
        ({"id": 9}, "row 3 (id 9): key belongs to id 2"),
    ],
)
def test_error_names_the_invalid_row(coded_rows, tmp_path, change, message):
    with pytest.raises(PlenaryError, match=re.escape(message)):
        read_sheets([save_sheet(tmp_path / "coded.csv", [coded_rows[0], coded_rows[1] | change])])


def test_copies_are_merged_unless_they_disagree(coded_rows, tmp_path):
    first_path, second_path = save_sheet(tmp_path / "a.csv", coded_rows[:2]), tmp_path / "b.csv"
    save_sheet(second_path, [coded_rows[1] | {"is_right": "", "stance": ""}, coded_rows[2]])
    assert read_sheets([first_path, second_path])[1]["verdict"].count() == 3
    save_sheet(second_path, [coded_rows[0] | {"is_right": "yes" if coded_rows[0]["is_right"] == "no" else "no"}])
    with pytest.raises(PlenaryError, match="different answers"):
        read_sheets([first_path, second_path])


@pytest.mark.parametrize(
    ("code", "alias", "text", "expected"),
    [
        ("pl", "Komisja Europejska", "Komisji Europejskiej i Komisji. Europejska", ["Komisji Europejskiej"]),
        ("en", "US", "Tell us about the US", ["US"]),
        ("en", "Lukashenko", "Lukashenka and Luke", ["Lukashenka"]),
        ("bg", "Putin", "Путин и Пекин", ["Путин"]),
    ],
)
def test_approximate_matcher_finds_variants_of_an_alias(code, alias, text, expected):
    matcher = ApproximateMatcher([alias], Vocabulary([text], Language.from_code(code)))
    assert [text[start:end] for start, end, _ in matcher.find_spans(text)] == expected


def test_estimate_is_unbiased_for_the_cell_with_all_the_errors():
    """The mean over all possible samples is the true count, 4. The stratum's precision alone would give 6 * 6 / 8."""
    units = pd.DataFrame({"start_char": range(8), "cell": list("aaaaaabb")})
    units = units.assign(target="t", language="en", kind="mention", speech_id="s")
    answers = units.assign(verdict=[0.0, 0, 1, 1, 1, 1, 1, 1], stance=None, stratum_size=8)
    counts = [
        estimate_counts(add_sampling_weights(units, answers.drop(index)), ["cell"]).loc["a", "count"]
        for index in range(8)
    ]
    assert sum(counts) / len(counts) == pytest.approx(4, abs=0.15)
