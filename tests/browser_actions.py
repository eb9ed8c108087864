"""Helpers that start the explorer and drive its page in Chromium."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import closing, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=20_000)


@contextmanager
def start_explorer(*arguments, port=0, state_directory=None, browser_command=None):
    """Run `plenary` with `arguments` and yield its URL. Assert that SIGINT ends it with status 0 and no output."""
    # A shell starts background jobs with SIGINT ignored, so the default handler is restored.
    script = "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
    script += "from ner.cli.main import main; sys.exit(main())"
    command = [sys.executable, "-c", script, *arguments, "--port", str(port)]
    if not browser_command:
        command.append("--no-browser")
    with (
        tempfile.TemporaryDirectory() as default_directory,
        subprocess.Popen(
            command,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ
            | {"XDG_STATE_HOME": str(state_directory or default_directory), "BROWSER": browser_command or ""},
        ) as process,
    ):
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
            process.send_signal(signal.SIGINT)
            result = process.communicate(timeout=30), process.returncode
            assert result == (("", ""), 0), result
        finally:
            process.kill()


@contextmanager
def launch_chromium():
    """Yield a headless Chromium browser, or skip the test. The shell takes less CPU time than the whole browser."""
    if not (program := shutil.which("chromium-headless-shell") or shutil.which("chromium")):
        pytest.skip("requires Chromium")
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=["--disable-gpu"])
        with closing(browser):
            yield browser


def assert_page_contains(page, text, selector="main"):
    """Wait until the element at `selector` has finished loading and contains `text`."""
    expect(page.locator(f"{selector}[aria-busy=false]")).to_contain_text(text)


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def type_search_query(page, text):
    page.get_by_role("combobox", name="a person").click()
    page.keyboard.type(text)


def add_target(page, text, expected_title):
    """Search for `text`, select the first result, and wait for `expected_title`."""
    type_search_query(page, text)
    press_keys(page, "Enter")
    assert_page_contains(page, expected_title)


def click_element(page, name, role="link"):
    page.get_by_role(role, name=name, exact=True).first.click()


def download_file(page, button_name):
    """Click the button `button_name` and return the downloaded bytes."""
    with page.expect_download() as download:
        click_element(page, button_name, "button")
    return download.value.path().read_bytes()
