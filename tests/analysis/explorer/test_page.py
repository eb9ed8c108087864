"""The explorer and the report in a browser, driven by key presses and clicks."""

import csv
import io

import pytest
from browser_actions import (
    add_target,
    assert_page_contains,
    click_element,
    download_file,
    launch_chromium,
    press_keys,
    type_search_query,
)
from lxml import etree
from playwright.sync_api import expect

import ner
from ner.cli.main import main
from ner.linking.corrections import Corrections

pytestmark = pytest.mark.browser

DESKTOP_VIEWPORT, PHONE_VIEWPORT = {"width": 1280, "height": 900}, {"width": 360, "height": 740}
EXPLORER_CONFIG, REPORT_CONFIG = ("explorer", DESKTOP_VIEWPORT), ("report", PHONE_VIEWPORT)
VIEW_NAMES = ["Who", "In which words", "With whom", "Sentences", "Distinctive", "Coverage", "Overview", "When"]


def parametrize_page(*configurations):
    """Run a test once for each pair of a page name and a viewport size in `configurations`."""
    ids = [f"{name}-{viewport['width']}" for name, viewport in configurations]
    return pytest.mark.parametrize("page", configurations, indirect=True, ids=ids)


def open_monitored_page(browser, url):
    """Return a page at `url`, its base URL, and a list that collects its errors and its requests to other URLs."""
    page, errors = browser.new_page(offline=url.startswith("file:"), has_touch=True), []
    base_url = url.partition("?")[0]

    def record_policy_violation(message):
        if "Security" in message.text:
            errors.append(message.text)

    def record_external_request(request):
        if not request.url.startswith((base_url, "data:", "blob:")):
            errors.append(request.url)

    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", record_policy_violation)
    page.on("request", record_external_request)
    page.goto(url)
    assert_page_contains(page, "Who talks about what")
    return page, base_url, errors


@pytest.fixture(scope="module")
def pages_by_name(explorer_url, debates_warehouse):
    """The tests share these pages, because loading the chart library is the slowest step."""
    report_path = debates_warehouse.with_name("report.html")
    assert main(["report", "--warehouse", str(debates_warehouse), "--out", str(report_path)]) == 0
    with launch_chromium() as browser:
        urls = {"explorer": explorer_url, "report": report_path.as_uri()}
        yield {name: open_monitored_page(browser, url) for name, url in urls.items()}


@pytest.fixture
def page(pages_by_name, request):
    """The overview page. Teardown asserts that it had no error, no external request and no injected element."""
    name, viewport = request.param
    page, base_url, errors = pages_by_name[name]
    page.set_viewport_size(viewport)
    page.goto(f"{base_url}#view=overview")
    assert_page_contains(page, "Who talks about what")
    yield page
    assert (errors, page.locator("img").count()) == ([], 0)


def read_table_rows(page):
    return [row.split("\t") for row in page.locator(".numbers tbody tr").all_inner_texts()]


@parametrize_page(EXPLORER_CONFIG, ("report", DESKTOP_VIEWPORT))
def test_every_view_fits_both_viewports_and_escapes_names(page, injection_text):
    add_target(page, "O'Evil", f"{injection_text} over time")
    for view in VIEW_NAMES:
        click_element(page, view)
        expect(page.locator("#views [aria-current]")).to_have_text(view)
        page.wait_for_selector("main[aria-busy=false] .card")
        assert page.locator(".error, a[href=x]").count() == 0
        for size in (
            page.viewport_size,
            PHONE_VIEWPORT if page.viewport_size == DESKTOP_VIEWPORT else DESKTOP_VIEWPORT,
        ):
            page.set_viewport_size(size)
            assert page.evaluate("document.documentElement.scrollWidth") == size["width"], view
    labels = page.locator(".chart text")
    assert injection_text[:30] in "".join(labels.all_text_contents())
    assert min(labels.evaluate_all("labels => labels.map(label => parseFloat(label.style.fontSize))")) >= 12


@parametrize_page(EXPLORER_CONFIG, REPORT_CONFIG)
def test_chart_point_opens_its_sentences_and_state_survives_reload(page):
    add_target(page, "russia", "Russia over time")
    add_target(page, "china", "Russia and China over time")
    page.get_by_label("Per", exact=True).select_option("quarter")
    assert_page_contains(page, "by quarter")
    point = page.locator(".chart .point:not([style*='opacity: 0;'])").first
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    centre = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    if page.viewport_size == PHONE_VIEWPORT:
        page.touchscreen.tap(*centre)
    else:
        page.mouse.click(*centre)
    assert_page_contains(page, "Russia, Q1 202227 mentions", "#evidence")
    expect(page.locator("#evidence .ranking li").first).to_have_text("War 1 Mar 202223")
    if page.viewport_size == DESKTOP_VIEWPORT:
        page.reload()
    click_element(page, "Next")
    expect(page.locator("#evidence .sentences li")).to_have_count(7)
    page.get_by_label("Read in").select_option("de")
    expect(page.locator("blockquote mark")).to_have_text(["Russland"])
    click_element(page, "Gas")
    expect(page.locator("blockquote")).to_have_text(["😀 We buy gas from Russia."])
    press_keys(page, "Escape")
    expect(page.locator("#evidence")).to_be_hidden()
    assert_page_contains(page, "Russia and China over time")


@parametrize_page(EXPLORER_CONFIG, REPORT_CONFIG)
def test_table_and_downloads_match_sql_results(page, debates_warehouse):
    add_target(page, "china", "China over time")
    add_target(page, "united states", "China and United States over time")
    click_element(page, "Who")
    assert_page_contains(page, "by group")
    columns = ["target", "cell", "mentions", "words", "rate"]
    expected = ner.sql("FROM rates(['country:CN', 'country:US'], per => 'all', across => 'group')", debates_warehouse)
    actual_rows = sorted((int(row[2]), int(row[6]), float(row[3])) for row in read_table_rows(page))
    expected_rows = sorted((row.mentions, row.words, row.rate) for row in expected.itertuples())
    assert actual_rows == [(mentions, words, pytest.approx(rate, rel=0.005)) for mentions, words, rate in expected_rows]
    rows = list(csv.DictReader(io.StringIO(download_file(page, "CSV").decode("utf-8-sig"))))
    assert sorted([row[name] for name in columns] for row in rows) == sorted(
        [str(value).removesuffix(".0") for value in row] for row in expected[columns].to_numpy()
    )
    assert "warehouse “debates”, run 1" in rows[0]["cite_as"]
    svg_text = " ".join(etree.fromstring(download_file(page, "SVG")).itertext())
    assert all(
        label in svg_text for label in ("China and United States by group", "Socialists", "Analysed with Plenary")
    )
    click_element(page, "SQL", "button")
    assert ner.sql(page.inner_text("#popup pre"), debates_warehouse)[columns].equals(expected[columns])
    press_keys(page, "Escape")


@parametrize_page(REPORT_CONFIG)
def test_search_tolerates_titles_word_order_accents_and_typos(page):
    for text in ("commissioner sefcovic maros", "Kiina", "Vice-President Šefčovič", "sefcovik"):
        type_search_query(page, text)
        expected = "Chinacountry3 mentions" if text == "Kiina" else "Maroš Šefčovičperson1 mention"
        expect(page.locator("#results li").first).to_have_text(expected)
        press_keys(page, "Control+a", "Delete")
        expect(page.locator("#results li")).to_have_count(0)


@parametrize_page(EXPLORER_CONFIG)
def test_keyboard_navigates_from_search_to_speech(page):
    focused_element = page.locator(":focus")
    press_keys(page, "/", *"russ")
    expect(page.get_by_role("option").first).to_contain_text("Russia")
    press_keys(page, "ArrowDown", "ArrowUp", "Enter")
    assert_page_contains(page, "Russia over time")
    press_keys(page, "Tab", "Enter", "ArrowRight", "ArrowRight")
    expect(page.locator(".readout")).to_contain_text("Russia, Mar 2022. ")
    press_keys(page, "Enter")
    assert_page_contains(page, "26 mentions in 4 speeches", "#evidence")
    for _ in range(30):
        if focused_element.inner_text() != "Whole speech":
            press_keys(page, "Tab")
    press_keys(page, "Enter")
    expect(page.locator(".speech mark")).to_contain_text("Russ")
    press_keys(page, "Enter")
    expect(focused_element).to_have_text("Whole speech")
    press_keys(page, "Escape")
    expect(focused_element).to_have_attribute("role", "application")


@parametrize_page(("explorer", PHONE_VIEWPORT))
def test_filters_apply_to_word_search(page, debates_warehouse):
    add_target(page, "cease*", "“cease*” over time")
    click_element(page, "Who")
    click_element(page, "Filters", "button")
    page.get_by_text("Country", exact=True).first.click()
    page.get_by_label("Germany").check()
    press_keys(page, "Escape")
    page.get_by_text("Dates").click()
    page.get_by_label("From").click()
    press_keys(page, *"2022-03", "Enter", "Escape")
    expect(page.locator(".pills")).to_contain_text("From Mar 2022 ×Country: Germany ×")
    query = "FROM word_rates('cease*', per => 'all', across => 'group', countries => 'DE', since => '2022-03')"
    [word_count] = ner.sql(f"{query} WHERE cell = 'Left'", debates_warehouse)["words"]
    expect(page.locator(".numbers tbody tr").first.locator("td").nth(5)).to_have_text(str(word_count))
    click_element(page, "2")
    page.get_by_label("Show", exact=True).select_option("concordance")
    expect(page.locator(".concordance mark")).to_have_count(2)
    assert sorted(page.locator(".concordance mark").all_inner_texts()) == ["Ceasefires", "cease"]


@parametrize_page(EXPLORER_CONFIG)
def test_recording_seeks_to_mention_and_correction_downloads_as_csv(page, write_file):
    page.get_by_title("Show the sentences: Frontex").click()
    sentence = page.locator(".sentences li", has_text="at 01:05 in the recording")
    sentence.get_by_text("Whole speech").click()
    expect(page.locator("audio")).to_have_js_property("currentTime", 63)
    assert "hearing.wav" in page.inner_text(".speech .source")
    page.locator(".speech .text .name").click()
    page.locator("#popup").get_by_text("Wrong link?").click()
    page.keyboard.type('Front, "National"')
    page.get_by_role("option", name="create a new entity").click()
    press_keys(page, "Enter")
    links_csv = download_file(page, "Download links.csv")
    [(scope, (_, entity))] = (
        Corrections.from_file(write_file("links.csv", links_csv), []).rules_by_name["frontex"].items()
    )
    assert (scope.speech_id, entity.name) == ("s8", 'Front, "National"')


@parametrize_page(EXPLORER_CONFIG)
def test_coverage_shows_days_and_gaps_and_invalid_target_shows_notice(page):
    click_element(page, "Coverage")
    assert_page_contains(page, "Nothing between 3 Mar 2022 and 1 Feb 2023")
    page.get_by_title("Mar 2022: 3 days, 5 speeches").click()
    expect(page.locator("#evidence .sentences li")).to_have_count(5)
    page.goto(f"{page.url.partition('#')[0]}#target=Rusia")
    assert_page_contains(page, "This warehouse has no name “Rusia”")


@parametrize_page(REPORT_CONFIG)
def test_report_filters_by_text_kind_and_prints_bar_colours(page):
    page.get_by_label("Kind of text").select_option("translated")
    expect(page.locator(".ranking li")).to_have_text(["China1"])
    page.emulate_media(media="print")
    expect(page.locator(".ranking li")).to_have_css("print-color-adjust", "exact")
    page.emulate_media(media="screen")
    assert download_file(page, "PNG").startswith(b"\x89PNG")


@parametrize_page(EXPLORER_CONFIG)
def test_lowercase_query_searches_words_and_zero_count_shows_notice(page):
    add_target(page, "states", "“states” over time")
    add_target(page, "tariff*", "“tariff*” is not in the chosen speeches.")
    click_element(page, "Remove “states”")
    assert_page_contains(page, "“tariff*” over time")
    add_target(page, "States", "“tariff*” and United States over time")
