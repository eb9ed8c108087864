"""A researcher's tasks in the explorer, on a warehouse with committees, stance, translations and a merged name."""

import csv
import io
import random
from contextlib import closing
from urllib.parse import urlencode

import duckdb
import pyarrow as pa
import pytest
from browser_actions import (
    add_target,
    assert_page_contains,
    click_element,
    download_file,
    launch_chromium,
    press_keys,
    start_explorer,
    type_search_query,
)
from lxml import etree
from playwright.sync_api import expect

from ner.analysis.explorer import handlers
from ner.cli.main import main
from ner.errors import PlenaryError
from ner.warehouse import writer
from ner.warehouse.schema import TABLES
from ner.warehouse.store import Warehouse

pytestmark = pytest.mark.browser

DESKTOP_VIEWPORT = {"width": 1280, "height": 700}
LONG_NAME = "Standing Conference of the Keepers of Very Long Names"
POLISH_TEXT = "Dziękuję wszystkim koleżankom i kolegom za tę długą oraz bardzo ważną debatę o naszej przyszłości. "
ENGLISH_TEXT = "Thank you to all colleagues for this long and very important debate about our future. "
SEAT = {"first": "2019-07-02", "last": "2024-07-15", "kind": "seat", "body": "SE"}
PEOPLE = [
    {"person_id": f"mep:{index}", "name": f"Member {index}", "gender": gender, "memberships": [SEAT]}
    for index, gender in enumerate(["female", "male"])
]


def build_member_speech(index):
    """Members 0 to 19 are on the Left and hostile to Russia. Only members 35 to 39 name China."""
    is_left, date = index < 20, f"{2021 if index % 2 else 2023}-{1 + index % 5:02}-{10 + index % 7}"
    text = "We fear {Russia} and {Russian} gas. " if is_left else "We trade with {Russia}. "
    text += "{China} grows. " * (index >= 35) + f"I thank {{Member {index % 2}}} and {{Firm {index}}} for a ceasefire."
    columns = {
        "source": "verbatim-report",
        "speaker_role": "rapporteur" if index == 0 else "member",
        "speaker_gender": "female" if index % 4 else "male",
        "speaker_committees": ["AGRI", "ENVI"] if index < 10 else ["ENVI"] if is_left else ["TRAN"],
        "speaker_attributes": [("government", "yes" if index % 3 else "no")],
        "policy_area": "AFET" if index % 2 else "AGRI",
        "procedure_reference": f"2021/000{index % 2}(COD)",
        "is_translation": index % 2 == 1,
        "stance": -0.8 if is_left else 0.6,
        "stance_label": "negative" if is_left else "positive",
        "word_count": 1000,
        "other_columns": [],
    }
    return date, (f"Speaker {index:02}", "Left" if is_left else "Greens", "SE"), f"Debate {index % 2}", text, columns


def build_other_speech(speaker, text, **columns):
    return (
        "2023-03-01",
        (speaker, "ECR", "PL"),
        "Other",
        text,
        {"source": "verbatim-report", "other_columns": []} | columns,
    )


EUPDCORP_COLUMNS = {"source": "eupdcorp", "is_primary": False, "intervention_id": "e1"}
SPEECHES = [
    *map(build_member_speech, range(40)),
    build_other_speech("Metsola", "{Russia} must leave. " * 3, speaker_role="chair"),
    build_other_speech("Jan", f"{POLISH_TEXT}{{Frontex}} działa.", language="pl", intervention_id="v1"),
    build_other_speech("Jan", f"{POLISH_TEXT}Frontex działa.", language="pl", **EUPDCORP_COLUMNS),
    build_other_speech("Jan", f"{ENGLISH_TEXT}Frontex works.", is_machine_translation=True, **EUPDCORP_COLUMNS),
    build_other_speech("Bo", "{Frontex} will den Waffenstillstand.", language="de", word_count=9000),
    build_other_speech("Cy", f"{{{LONG_NAME}}}, the {{ETS}}, the {{EESC}}, the {{EESC}}, {{Ceasefire}}, {{Pfizer}}."),
    build_other_speech("Cy", "{Romania} and {Romania} are {Romanian}."),
]
ENTITIES_BY_TEXT = {
    "ETS": ("legislation:emissions-trading-system", "Emissions Trading System", "MISC"),
    "EESC": ("institution:european-economic-and-social-committee", "EESC", "ORG"),
    "Romania": ("country:RO", "Romania", "LOC"),
    "Romanian": ("nationality:RO", "Romanian", "MISC"),
    "Ceasefire": (None, "Ceasefire", "MISC"),
    # Its type differs from that of the other companies.
    "Pfizer": ("company:pfizer", "Pfizer", "MISC"),
    LONG_NAME: (None, LONG_NAME, "ORG"),
    **{f"Firm {index}": (f"company:{index}", f"Firm {index}", "ORG") for index in range(40)},
}


@pytest.fixture(scope="module")
def warehouse(create_warehouse):
    """Run 2 adds a former id of Frontex."""
    directory = create_warehouse(SPEECHES, PEOPLE, ENTITIES_BY_TEXT)
    warehouse = Warehouse(directory)
    former_id = {"name": "name:bauhaus", "entity_key": "agency:frontex", "is_related": False, "is_former_id": True}
    writer.append_rows(warehouse, "names", pa.Table.from_pylist([former_id], TABLES["names"]))
    run = {"run_id": "b", "number": 2, "table_versions": list(warehouse.get_table_versions().items())}
    writer.append_rows(warehouse, "runs", pa.Table.from_pylist([run], TABLES["runs"]))
    return directory


@pytest.fixture(scope="module")
def shared_page(warehouse):
    with start_explorer("explore", "--warehouse", warehouse) as url, launch_chromium() as browser:
        page = browser.new_page()
        page.goto(url)
        assert_page_contains(page, "Who talks about what")
        yield page


@pytest.fixture
def page(shared_page):
    shared_page.set_viewport_size(DESKTOP_VIEWPORT)
    return shared_page


@pytest.fixture(scope="module")
def run_query(create_query_runner, warehouse):
    return create_query_runner(warehouse)


def open_state(page, **parameters):
    """Navigate to the URL fragment with `parameters`, and wait until it is rendered."""
    script = """hash => new Promise(resolve => {
        addEventListener("hashchange", resolve, { once: true });
        location.hash = `${hash}&visit=${performance.now()}`;
    })"""
    page.evaluate(script, urlencode(parameters, doseq=True))
    page.wait_for_selector("main[aria-busy=false]")


def find_card(page, title):
    return page.get_by_role("region", name=title, exact=True)


def download_from_card(card, file_type):
    with card.page.expect_download() as download:
        card.get_by_role("button", name=file_type).click()
    return download.value.path().read_bytes()


def download_rows(card):
    return list(csv.DictReader(io.StringIO(download_from_card(card, "CSV").decode("utf-8-sig"))))


def read_svg_text(svg):
    return " ".join(" ".join(etree.fromstring(svg).itertext()).split())


def check_filter(page, menu, option):
    page.locator("summary", has_text=menu).first.click()
    page.get_by_role("checkbox", name=option).check()
    press_keys(page, "Escape")


def normalize_value(value):
    text = "" if value is None else str(value).lower()
    try:
        return float(text)
    except ValueError:
        return text


def generate_state(seed):
    """Return a random state of the page. Consecutive seeds cycle through the views."""
    generator, views = random.Random(seed), "overview when who words together distinctive coverage naming".split()
    dimensions = "group speaker committee gender government policy_area procedure".split()
    options = {
        "groups": ["Left", ["Left", "Greens"]],
        "since": ["2021-02", "2023"],
        "texts": ["original"],
        "committees": ["ENVI"],
        "attributes": ["government=yes"],
        "related": ["0"],
        "pool.group": [["Both=Left", "Both=Greens"]],
        "kind": ["ORG", "LOC"],
        "rows.ORG": [50],
    }
    state = {name: generator.choice(values) for name, values in options.items() if generator.random() < 0.25}
    targets = ["country:RU", *generator.sample(["mep:0", "subtype:company", "word@en:ceasefire", "in:asia"], 1)]
    state |= {name: generator.choice(dimensions) for name in ("across", "split", "by", "from")}
    measure = generator.choice(["rate", "mentions", "stance"])
    return state | {"view": views[seed % len(views)], "target": targets, "measure": measure, "scope": "speech"}


READ_DRAWN_VALUES_SCRIPT = """(card, view) => {
    const traces = card.querySelector(".chart")?.data.filter((trace) => trace.hovertext);
    if (traces) return traces.flatMap((trace) => trace[view === "who" ? "x" : "y"]);
    const numbers = card.querySelectorAll(".ranking .number, .calendar .number, td:nth-child(2) .number");
    return [...numbers].map((number) => Number.parseFloat(number.textContent.replaceAll(",", "")));
}"""


@pytest.mark.parametrize("seed", range(8))
def test_chart_caption_csv_and_sql_agree_in_random_state(page, run_query, seed):
    state = generate_state(seed)
    open_state(page, **state)
    assert page.locator(".error").all_inner_texts() == []
    card = random.Random(seed).choice(page.locator(".card:has(.takeaways)").all())
    rows = download_rows(card)
    [caption] = {row.pop("cite_as") for row in rows}
    card.get_by_role("button", name="SQL").click()
    sql = page.inner_text("#popup pre")
    press_keys(page, "Escape")

    assert [list(map(normalize_value, row.values())) for row in rows] == [
        list(map(normalize_value, row)) for row in run_query(sql)
    ]
    drawn_values = card.evaluate(READ_DRAWN_VALUES_SCRIPT, state["view"])
    if state["view"] in ("when", "who"):
        expected_values = [float(row[state["measure"]]) for row in rows if row.get("words") != "0"]
    else:
        column = next(name for name in ("percentage", "mentions", "days", "words") if name in rows[0])
        expected_values = [round(float(row[column])) for row in rows]
    assert sorted(drawn_values) == sorted(expected_values)
    phrases_by_argument = {"groups": "Group: ", "since": "From ", "texts": "Kind of text: ", "pools": "Pooled: "}
    phrases_by_argument |= {"committees": "Committee: ", "attributes": "government: yes"}
    for argument, phrase in phrases_by_argument.items():
        assert (phrase in caption) == (f"{argument} =>" in sql), (caption, sql)
    assert ("do not count" in caption) == ("related => false" in sql or "bare_mentions" in sql)


def test_overview_extends_lists_and_finds_subtypes(page):
    open_state(page, view="overview")
    find_card(page, "Organisations").get_by_role("link", name="Show more").click()
    expect(find_card(page, "Organisations").locator("li")).to_have_count(43)
    add_target(page, "companies", "Companies")
    find_card(page, "Companies").get_by_role("link", name="Show more").click()
    expect(find_card(page, "Companies").locator("li")).to_have_count(41)
    expect(find_card(page, "Companies")).to_contain_text("Pfizer")


@pytest.mark.parametrize(("related", "count", "caption"), [("1", 63, "governments count"), ("0", 43, "do not count")])
def test_overview_caption_and_sentences_follow_related(page, related, count, caption):
    open_state(page, view="overview", related=related)
    row = download_rows(find_card(page, "Places"))[0]
    assert (row["entity"], row["mentions"], caption in row["cite_as"]) == ("Russia", str(count), True)
    assert "Source: European Parliament, plenary debates" in row["cite_as"]
    page.get_by_title("Show the sentences: Russia", exact=True).click()
    assert_page_contains(page, f"Russia{count} mentions", "#evidence")


def test_overview_totals_follow_filters_and_members_include_rapporteurs(page):
    open_state(page, view="overview", groups="Left")
    expect(page.locator(".totals")).to_contain_text("20speeches")
    check_filter(page, "Role", "All members")
    expect(page.locator(".pills")).to_contain_text("Role: Rapporteur")
    assert_page_contains(page, "20speeches")


def test_distinctive_follows_group_filter_and_figure_is_complete(page):
    open_state(page, view="distinctive", focus="Greens", kind="ORG", since="2023")
    check_filter(page, "Group", "ECR")
    assert_page_contains(page, "What sets ECR apart")
    svg = download_file(page, "SVG")
    text = read_svg_text(svg)
    assert all(phrase in text for phrase in (LONG_NAME, "Organisations said", "From 2023", "hollow bar")), text
    assert "Group:" not in text
    assert b"fill: rgb(255, 255, 255)" in svg.partition(b'class="points"')[2]


def test_rest_excludes_speeches_that_are_also_in_the_committee(page):
    open_state(page, view="distinctive", by="committee", focus="AGRI", kind="LOC")
    assert download_rows(page.locator(".card"))[0]["other_mentions"] == "40"
    page.locator("tbody tr").first.locator("a.number").last.click()
    assert_page_contains(page, "40 mentions in 30 speeches", "#evidence")


def test_csv_has_names_of_people(page):
    open_state(page, view="who", target="mep:0")
    add_target(page, "Member 1", "Member 0 and Member 1 by group")
    assert {row["name"] for row in download_rows(page.locator(".card").first)} == {"Member 0", "Member 1"}


def test_mentions_outside_all_cells_are_reported(page):
    open_state(page, view="who", target="country:RU")
    type_search_query(page, "Metsola")
    page.get_by_role("option", name="Only speeches by Metsola").click()
    expect(page.locator(".numbers tbody tr")).to_contain_text(["Metsolathin3"])
    page.get_by_label("By", exact=True).select_option("group")
    assert_page_contains(page, "Russia has 3 mentions in the chosen speeches, but none with a known group.")


@pytest.mark.parametrize(
    ("text", "title"),
    [("ETS", "Emissions Trading System"), ("Romanian", "Romanian"), ("Ceasefire", "“Ceasefire” in English")],
)
def test_enter_selects_exact_name_or_word(page, text, title):
    open_state(page, view="sentences")
    add_target(page, text, title)
    expect(page.locator(".chip b")).to_have_text(title)


def test_former_and_unknown_ids_keep_other_targets(page):
    open_state(page, view="who", target=["name:bauhaus", "name:nothing", "country:RU"])
    assert_page_contains(page, "Frontex and Russia by group")
    assert_page_contains(page, "“bauhaus” has been merged or renamed. It now counts as Frontex")
    assert_page_contains(page, "has no name “nothing”")


def test_report_leads_a_former_id_to_its_successor_and_splits_queries_that_exceed_memory(
    page, warehouse, tmp_path, monkeypatch
):
    def fetch_table(connection, sql):
        if "across => 'group'" in sql and "'agency:frontex'" in sql and sql.count("'company:") > 30:
            raise PlenaryError("Out of memory") from duckdb.OutOfMemoryException()
        return handlers.fetch_table(connection, sql)

    monkeypatch.setattr("ner.analysis.report.fetch_table", fetch_table)
    monkeypatch.setattr("ner.analysis.report._REPORT_DIMENSIONS", ())
    monkeypatch.setattr("ner.analysis.explorer.catalogue.load_translations", dict)
    report_path = tmp_path / "report.html"
    assert main(["report", "--warehouse", str(warehouse), "--out", str(report_path)]) == 0
    with closing(page.context.browser.new_page()) as report_page:
        report_page.goto(f"{report_path.as_uri()}#view=who&all=1&target=name:bauhaus")
        assert_page_contains(report_page, "“bauhaus” has been merged or renamed. It now counts as Frontex")
        expect(report_page.locator(".numbers tbody tr")).to_have_count(3)
        report_page.locator(".numbers tr", has_text="ECR").get_by_role("link", name="2", exact=True).click()
        assert_page_contains(report_page, "Frontex, ECR2 mentions. The report holds all of them.", "#evidence")


def test_procedures_are_labelled_with_their_titles(page):
    open_state(page, view="who", target="country:RU", across="procedure")
    expect(page.locator(".numbers tbody tr")).to_contain_text(["2021/0000(COD) Debate 0", "2021/0001(COD) Debate 1"])


def test_tab_from_another_run_reloads(page):
    """The first `about` response is rewritten to that of run 1, as if the server had been restarted since."""
    about = page.evaluate("import('data/source.js').then((source) => source.about)")
    open_state(page, view="overview")
    page.route("**/api/about*", lambda route: route.fulfill(json=about | {"run": 1, "run_id": "a"}), times=1)
    with page.expect_response(lambda response: response.status == 409):
        page.reload(wait_until="commit")
    assert_page_contains(page, "Who talks about what")
    expect(page.locator("footer")).to_contain_text("run 2")


def test_new_selection_starts_at_first_page_and_next_shows_top_of_list(page):
    open_state(page, view="sentences", target="country:RU")
    for first_index in (21, 41):
        click_element(page, "Next")
        assert_page_contains(page, f"{first_index} to {first_index + 19} of 63")
        expect(page.locator(".sentences li").first).to_be_in_viewport()
        expect(page.locator(".sentences")).to_be_focused()
    check_filter(page, "Group", "Left")
    assert_page_contains(page, "1 to 20 of 40")
    click_element(page, "Debate 1")
    assert_page_contains(page, "2021 ×")
    add_target(page, "Member 1", "Member 110 mentions")


def test_each_word_is_counted_in_its_own_language(page):
    open_state(page, view="who", target="agency:frontex", measure="mentions")
    add_target(page, "ceasefire", "Frontex and “ceasefire” in English by group")
    add_target(page, "Waffenstillstand", "“Waffenstillstand” in German by group")
    rows = download_rows(page.locator(".card").first)
    counts = {row["name"]: row["mentions"] for row in rows if row["cell"] == "ECR"}
    assert counts == {"Frontex": "2", "“ceasefire” in English": "1", "“Waffenstillstand” in German": "1"}


def test_coverage_counts_filtered_days_and_shows_empty_years(page):
    open_state(page, view="coverage")
    check_filter(page, "Kind of text", "Translated by people")
    assert_page_contains(page, "Nothing in 20222023Nothing in 2023")
    rows = download_rows(find_card(page, "Words by year"))
    assert [(row["year"], row["days"]) for row in rows] == [("2021", "20"), ("2022", "0"), ("2023", "0")]


def test_who_shows_top_speakers_of_each_target(page):
    open_state(page, view="who", target=["country:RU", "country:CN"], across="speaker")
    labels = "".join(page.locator(".ytick text").all_text_contents())
    assert all(name in labels for name in ("Metsola", "Speaker 00", "Speaker 35", "Speaker 39"))
    click_element(page, "Show all 44")
    expect(page.locator(".ytick")).to_have_count(44)


def test_split_chart_has_readable_axes(page):
    open_state(page, view="when", target="country:RU", split="group", per="month", until="2021")
    assert page.locator(".xtick").count() >= 3
    trace_maximum, axis_maximum = page.locator(".chart").evaluate(
        "({ data, layout }) => [Math.max(...data.flatMap((t) => t.hovertext ? t.y : [])), layout.yaxis.range[1]]"
    )
    assert trace_maximum < axis_maximum < 2 * trace_maximum


def test_dates_without_speeches_give_notice_and_invalid_date_is_refused(page):
    open_state(page, view="when", target="country:RU", since="2022-08", until="2022-08")
    assert_page_contains(page, "No speech matches these filters.")
    page.get_by_text("Dates").click()
    page.get_by_label("From").click()
    press_keys(page, "Control+a", *"2022-02-31", "Enter")
    assert "is not a date" in page.get_by_label("From").evaluate("input => input.validationMessage")
    assert "since=2022-08" in page.url
    press_keys(page, "Escape")
    open_state(page, view="when", target="country:RU", since="2022-02-31")
    assert_page_contains(page, 'Invalid value "2022-02-31"')


def test_correction_suggests_names_counts_mentions_and_keeps_focus(page):
    open_state(page, view="sentences", target="country:CN")
    click_element(page, "Wrong link?", "button")
    page.keyboard.type("Rusia")
    expect(page.get_by_role("option").first).to_be_attached()
    press_keys(page, "Enter")
    expect(page.get_by_label("What it means")).to_have_value("Russia")
    expect(page.locator("#popup .notice")).to_have_text("This line will change 1 mention.")
    page.get_by_label("wherever").check()
    expect(page.locator("#popup .notice")).to_have_text("This line will change 5 mentions.")
    press_keys(page, "Tab", "Enter")
    expect(page.locator("#popup pre")).to_contain_text("link,China,country:RU,")
    expect(page.locator(":focus")).to_have_text("Download links.csv")
    press_keys(page, "Escape")


def test_phone_header_takes_under_a_third_of_the_screen(page):
    page.set_viewport_size({"width": 360, "height": 740})
    open_state(page, view="sentences", target=["country:RU", "country:CN", "mep:0"], groups=["Left", "Greens"])
    assert page.locator("header").bounding_box()["height"] < 740 / 3


def test_stance_leads_to_sentences_and_to_test_of_difference(page, run_query):
    open_state(page, view="who", target="country:RU")
    page.get_by_label("Measure").select_option("stance")
    assert_page_contains(page, "Stance towards Russia by group")
    page.get_by_label("Compare", exact=True).select_option("Left")
    assert_page_contains(page, "Test a difference")
    page.get_by_label("With", exact=True).select_option("Greens")
    [row] = download_rows(find_card(page, "Left compared with Greens"))
    assert [(float(row["difference"]), float(row["p_value"]))] == run_query(
        "SELECT difference, p_value FROM compare_stance('Russia', 'group', 'Left', 'Greens')"
    )
    click_element(page, "−0.80")
    assert_page_contains(page, "Russia, Left, with a stance40 mentions", "#evidence")
    expect(page.locator("#evidence .tag", has_text="negative")).to_have_count(20)


def test_pools_and_attributes_apply_to_rates_and_sentences(page):
    open_state(page, view="who", target="country:RU", measure="mentions")
    check_filter(page, "Government", "no")
    click_element(page, "Pool groups…", "button")
    for group in ("Left", "Greens"):
        page.locator("#popup").get_by_label(group).click()
        page.keyboard.type("Both")
    press_keys(page, "Enter")
    expect(page.locator(".numbers tbody tr")).to_contain_text(["Both21"])
    click_element(page, "21")
    assert_page_contains(page, "Russia, Both21 mentions in 14 speeches", "#evidence")


def test_who_names_whom_leads_to_sentences_and_compares_members(page):
    open_state(page, view="naming", named="gender", cell="female", baseline="male")
    page.get_by_label("Speakers by").select_option("group")
    page.get_by_title("Show the sentences: Left → Female").click()
    assert_page_contains(page, "10 mentions in 10 speeches", "#evidence")
    press_keys(page, "Escape")
    assert download_rows(find_card(page, "Female compared with Male"))[0]["ratio"] == "1"


def test_sentence_has_language_and_english_version_or_advice(page):
    open_state(page, view="sentences", target="agency:frontex")
    expect(page.locator("li:has(blockquote[lang=pl]) .english p")).to_have_text("Frontex works.")
    expect(page.locator("li:has(blockquote[lang=de]) .english")).to_have_count(0)
    page.get_by_text("How to read the other languages in English").click()
    expect(page.get_by_text("plenary update --since")).to_be_visible()
