"""A dimension without values raises an error that explains how to supply them, instead of returning no rows."""

import re

import pytest
from browser_actions import add_target, assert_page_contains, click_element, launch_chromium, start_explorer

from ner.errors import PlenaryError

NULL_COLUMNS = {"date": None, "term": None, "other_columns": [("region", None)]}
CALL_PREFIXES = ["rates('Russia', per => 'all', ", "word_rates('gas', per => 'all', ", "speech_cells(", "distinctive("]


@pytest.fixture(scope="module")
def sparse_warehouse(create_warehouse):
    text = "We buy gas from {Russia}."
    return create_warehouse([("2022-01-01", (name, None, None), "", text, NULL_COLUMNS) for name in ("Ann", "Bo")])


@pytest.fixture(scope="module")
def run_query(create_query_runner, sparse_warehouse):
    return create_query_runner(sparse_warehouse)


@pytest.mark.parametrize("call_prefix", CALL_PREFIXES)
@pytest.mark.parametrize(
    ("across", "expected"),
    [
        ("'country'", '"country". Members of the European Parliament get it'),
        ("['speaker', 'party']", '"party". Members of the European Parliament get it'),
        ("'region'", '"region". Populate that column'),
        ("'committee'", '"committee". Run `plenary update`'),
        ("'year'", '"year". Add a column `date`'),
    ],
)
def test_dimension_without_values_raises(run_query, call_prefix, across, expected):
    with pytest.raises(PlenaryError, match=re.escape(f"No selected speech has a value for {expected}")):
        run_query(f"SELECT count(*) FROM {call_prefix}across => {across}) WHERE cell = 'DE'")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("rates('Russia')", '"year". Add a column `date`'),
        ("word_rates('gas', per => 'term')", '"term". Only speeches dated'),
        ("speech_cells(per => 'month')", '"month". Add a column `date`'),
        ("distinctive('group')", '"group". Members of the European Parliament get it'),
        ("distinctive('country', 'DE')", '"country". Members of the European Parliament get it'),
        ("rates('Russia', per => 'all', countries => 'DE')", "known country. Members of the European Parliament"),
        ("rates('Russia', per => 'all', since => 2020)", "No speech has a date"),
    ],
)
def test_period_or_filter_without_values_raises(run_query, call, expected):
    with pytest.raises(PlenaryError, match=re.escape(expected)):
        run_query(f"FROM {call}")


def test_undated_speeches_are_counted_without_period(run_query):
    assert run_query("SELECT cell, mentions FROM rates('Russia', per => 'all', across => 'group')") == [
        ("No group known", 2)
    ]
    assert run_query("SELECT count(*) FROM speech_cells(spoken_by => 'Ann')") == [(1,)]


def test_check_considers_only_filtered_speeches(create_warehouse, create_query_runner):
    speeches = [
        ("2022-01-01", ("Ann", "Left", "SE"), "", "{Russia}", {}),
        ("2023-01-01", ("Bo", "Left", None), "", "{Russia}", {"speaker_party": "Green"}),
    ]
    run_query = create_query_runner(create_warehouse(speeches))
    assert run_query("SELECT cell FROM rates('Russia', across => 'country')") == [("SE",)]
    assert run_query("FROM rates('Russia', across => 'country', since => 2024)") == []
    with pytest.raises(PlenaryError, match='value for "country"'):
        run_query("FROM rates('Russia', across => 'country', since => 2023)")
    with pytest.raises(PlenaryError, match="all dimensions of across combined"):
        run_query("FROM rates('Russia', across => ['country', 'party'])")


@pytest.mark.browser
def test_page_shows_error_and_keeps_its_controls(sparse_warehouse, run_plenary, tmp_path):
    report_path = tmp_path / "report.html"
    run_plenary("report", "--warehouse", sparse_warehouse, "--out", report_path)
    with start_explorer("explore", "--warehouse", sparse_warehouse) as explorer_url, launch_chromium() as browser:
        for url in (explorer_url, report_path.as_uri()):
            page = browser.new_page()
            page.goto(url)
            add_target(page, "Russia", 'No selected speech has a value for "year". Add a column')
            assert page.get_by_label("Per", exact=True).is_visible()
            click_element(page, "Coverage")
            assert_page_contains(page, "Words by language")
