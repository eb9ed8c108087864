"""Tests of the reader for EUPDCorp."""

import pytest
from builders import build_eupdcorp_frame
from reader_helpers import read_speech_rows
from table_writers import save_table

from ner.speeches.primary_versions import SpeechVersion, select_primary_ids


@pytest.fixture
def corpus_path(tmp_path):
    return save_table(build_eupdcorp_frame(), tmp_path / "a.rds")


def test_translated_row_yields_two_versions(corpus_path):
    columns = "speech_id is_machine_translation speaker_id speaker_group speaker_role speaker_country"
    assert read_speech_rows(columns, corpus_path) == [
        ("EUPDCorp-2019-05-03/1@de", False, "mep:900001", "PPE", "member", "AT"),
        ("EUPDCorp-2019-05-03/1@en", True, "mep:900001", "PPE", "member", "AT"),
        ("EUPDCorp-2019-05-03/2@en", False, "mep:900002", None, "chair", "IE"),
    ]


@pytest.mark.parametrize(
    ("report_word_count", "expected_ids"),
    [(20, {"CRE/1@de"}), (2, {"EUPDCorp-2019-05-03/1@en", "EUPDCorp-2019-05-03/2@en"})],
)
def test_corpus_is_primary_only_if_the_report_is_a_fragment(corpus_path, report_word_count, expected_ids):
    columns = " ".join(SpeechVersion._fields).replace("text_prefix", "text")
    versions = [SpeechVersion(*row) for row in read_speech_rows(columns, corpus_path)]
    report = SpeechVersion(
        "CRE/1@de", "2019-05-03/2-001", "verbatim-report", "de", report_word_count, False, False, "A"
    )
    assert select_primary_ids([*versions, report], has_date=True) == expected_ids
