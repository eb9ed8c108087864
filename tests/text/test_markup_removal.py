"""Tests of markup removal, and of mention offsets in texts with markup."""

import pytest

from ner.text.markup_removal import strip_markup


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Azer-\r\nbaijan, the EU-\nwide ban, NA-\nTO", "Azerbaijan, the EU-wide ban, NATO"),
        ("pre-\nand post-war", "pre-\nand post-war"),
        ("R&D; S&amp;D, S&amp;amp;D, &#67;had", "R&D; S&D, S&D, Chad"),
        ("if a <b and c> d, <Chad>", "if a <b and c> d, <Chad>"),
        ('<script>var Chad;</script><a href="/Chad">Mali</a><br/>Niger', "Mali\nNiger"),
    ],
)
def test_only_markup_and_hyphenation_are_removed(text, expected):
    assert strip_markup(text) == expected


def test_mention_offsets_refer_to_the_text_with_markup(annotator):
    text = '<p class="Lead">The European Com-\nmission wrote to <b>Azer-\nbaijan</b> and to Ken&#121;a.</p>'
    assert [(text[mention.start : mention.end], mention.entity_name) for mention in annotator.tag([text], "en")[0]] == [
        ("European Com-\nmission", "European Commission"),
        ("Azer-\nbaijan", "Azerbaijan"),
        ("Ken&#121;a", "Kenya"),
    ]


def test_chunking_does_not_change_mentions(annotator, monkeypatch):
    text = "Mrs Oyelaran Smith met the Danube Clean Water Trust (DCWT).\n"
    text += "We <b>thank</b> Poland for that. " * 20 + "\nThe DCWT agrees with Mrs Smith."
    unchunked_results = annotator.tag(["", text, "Malta"], "en")
    monkeypatch.setattr("ner.text.tokens.BATCH_CHARACTERS", 200)
    for expected, actual in zip(unchunked_results, annotator.tag(["", text, "Malta"], "en"), strict=True):
        assert [mention._replace(score=0) for mention in actual] == [mention._replace(score=0) for mention in expected]
    assert [mention.entity_id for mention in unchunked_results[1][-2:]] == [
        unchunked_results[1][1].entity_id,
        unchunked_results[1][0].entity_id,
    ]
