"""Tests of the separation of spoken and editorial text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ner.text.cleaning import CleanedText, clean_text


@pytest.mark.parametrize(
    ("raw_text", "heading", "language"),
    [
        ("  -(PT) Mr President, no.", None, "pt"),
        ("–\u00a0Mr\u00a0President, no.", None, None),
        ("on behalf of the PPE Group. – (DE) Mr President, no.", "on behalf of the PPE Group", "de"),
        ("in writing. − Mr President, no.", "in writing", None),
        ("Member of the Commission. Mr President, no.", "Member of the Commission", None),
        ("(GR) Mr President, no.", None, "el"),
    ],
)
def test_heading_and_language_marker_are_extracted(raw_text, heading, language):
    assert clean_text(raw_text) == CleanedText("Mr President, no.", heading, language, [])


def test_stage_directions_are_extracted():
    cleaned = clean_text("We won. (Applause from the PSE Group) Next.\n(The President cut off the speaker)")
    assert cleaned.text == "We won. Next."
    assert cleaned.stage_directions == ["Applause from the PSE Group", "The President cut off the speaker"]


@pytest.mark.parametrize(
    "text",
    [
        "The European Union (EU) applies Regulation (EC) No 1049/2001.",
        "We need information technology (IT) in schools.",
        "-5% is the forecast.",
        "Thank you, Commissioner. – We shall see.",
        "The rapporteur (who is absent) disagrees.",
    ],
)
def test_spoken_text_is_unchanged(text):
    assert clean_text(text).text == text


@given(st.text(alphabet="(). –-\nPTMrAplause", max_size=60) | st.text())
def test_whitespace_is_normalized_for_any_input(raw_text):
    text = clean_text(raw_text).text
    assert text == text.strip()
    assert "  " not in text
