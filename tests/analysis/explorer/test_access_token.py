"""The storage of the access token, and its use in a browser."""

import stat
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from browser_actions import (
    add_target,
    assert_page_contains,
    click_element,
    download_file,
    launch_chromium,
    start_explorer,
)
from tenacity import retry, stop_after_delay, wait_fixed

from ner.analysis.explorer.access_token import load_or_create_token
from ner.errors import PlenaryError


def test_token_is_private_and_replaced_only_if_exposed_or_corrupt(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    token, path = load_or_create_token(), tmp_path / "plenary/explorer-token"
    assert load_or_create_token() == token
    for invalidate_file in (lambda: path.chmod(0o644), lambda: path.write_text("")):
        invalidate_file()
        previous_token, token = token, load_or_create_token()
        assert (token != previous_token, len(token), stat.S_IMODE(path.stat().st_mode)) == (True, 48, 0o600)
    monkeypatch.setenv("XDG_STATE_HOME", str(path))
    with pytest.raises(PlenaryError, match="Set XDG_STATE_HOME"):
        load_or_create_token()


@retry(stop=stop_after_delay(20), wait=wait_fixed(0.1))
def wait_for_line(path):
    return path.read_text().splitlines()[0]


@pytest.mark.browser
def test_bookmark_works_after_restart_and_no_output_contains_token(debates_warehouse, tmp_path, write_file):
    command, argument_file = ("explore", "--warehouse", debates_warehouse), tmp_path / "arguments"
    launcher = write_file("browser", f'#!/bin/sh\necho "$@" > {argument_file}\n')
    launcher.chmod(0o700)
    with launch_chromium() as browser:
        page = browser.new_page()
        with start_explorer(*command, state_directory=tmp_path, browser_command=str(launcher)) as url:
            base_url, _, token = url.partition("?token=")
            page.goto(base_url)
            assert_page_contains(page, "The token is missing or invalid.")
            redirect_uri = wait_for_line(argument_file)
            assert stat.S_IMODE(Path.from_uri(redirect_uri).parent.stat().st_mode) == 0o700
            page.goto(redirect_uri, wait_until="commit")
            assert_page_contains(page, "Who talks about what")
            add_target(page, "russia", "Russia over time")
            outputs = [redirect_uri, download_file(page, "SVG").decode(), download_file(page, "CSV").decode()]
            click_element(page, "SQL", "button")
            outputs.append(page.inner_text("#popup"))
            page.keyboard.press("Escape")
            click_element(page, "Sentences")
            assert_page_contains(page, "27 mentions")
            with page.expect_download() as download:
                click_element(page, "CSV", "button")
            sentences_csv, bookmark = download.value.path().read_text(), page.url
            assert "We buy gas from Russia." in sentences_csv
            outputs += [sentences_csv, download.value.url, bookmark]
            assert [output for output in outputs if token in output] == []
            page.goto(f"{base_url}?token=wrong")
            assert_page_contains(page, "The token is missing or invalid.")
        with start_explorer(*command, state_directory=tmp_path, port=urlsplit(url).port) as restarted_url:
            assert restarted_url == url
            page.goto(bookmark)
            assert_page_contains(page, "27 mentions")
