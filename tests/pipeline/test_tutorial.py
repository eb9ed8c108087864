"""The tutorial's commands and clicks work as described."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest
from browser_actions import (
    add_target,
    assert_page_contains,
    click_element,
    download_file,
    launch_chromium,
    press_keys,
    start_explorer,
)
from builders import build_intervention_xml, build_report_xml, build_speech_text

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()


@pytest.mark.browser
def test_tutorial_produces_a_chart_and_exports_from_reports(spark, write_file, run_plenary, tmp_path, monkeypatch):
    for date in ("2022-03-01", "2022-04-05"):
        # The speakers are bundled members, because the reports state no country.
        russia_speech = build_intervention_xml(
            f"2-{date[-2:]}1", build_speech_text("Russia"), member_id=124806, name="David | McAllister"
        )
        china_speech = build_intervention_xml(
            f"2-{date[-2:]}2", build_speech_text("China"), group="The Left", member_id=197533, name="Manon | Aubry"
        )
        write_file(f"reports/CRE-9-{date}_EN.xml", build_report_xml(date, russia_speech, china_speech))
    monkeypatch.chdir(tmp_path)
    commands = re.findall("^plenary (.*)", TUTORIAL, re.MULTILINE)
    run_command, explore_command, *output_commands = map(shlex.split, commands)

    run_plenary(*run_command)
    with start_explorer(*explore_command) as url, launch_chromium() as browser:
        page = browser.new_page()
        page.goto(url)
        click_element(page, "Coverage")
        assert_page_contains(page, "Sitting days")
        add_target(page, "Russia", "Russia over time")
        add_target(page, "China", "Russia and China over time")
        click_element(page, "Who")
        assert_page_contains(page, "Russia and China by group")
        click_element(page, "2")
        click_element(page, "Whole speech")
        assert_page_contains(page, build_speech_text("Russia"), "#evidence")
        press_keys(page, "Escape")
        page.get_by_label("By", exact=True).select_option(label="Country")
        for text in ("Russia and China by country", "Germany", "France"):
            assert_page_contains(page, text)
        assert download_file(page, "PNG").startswith(b"\x89PNG")
    for command in output_commands:
        run_plenary(*command)
    assert (tmp_path / "report.html").is_file()
    assert pd.read_stata("speeches.dta")[["n_russia", "n_china"]].sum().tolist() == [2, 2]
