"""CELEX numbers from the ids of acts."""

import pytest

from ner.kb.celex import compute_celex_number


@pytest.mark.parametrize(
    ("act_id", "expected_number"),
    [
        ("directive:2006/123", "32006L0123"),
        ("directive:92/43", "31992L0043"),
        ("directive:2018/2001", "32018L2001"),
        ("regulation:1049/2001", "32001R1049"),
        ("regulation:1408/71", "31971R1408"),
        ("regulation:2016/679", "32016R0679"),
        ("regulation:2023/88", "32023R0088"),
        ("decision:1999/468", "31999D0468"),
        ("decision:1313/2013", "32013D1313"),
        ("decision:2002/584", "32002F0584"),
        # Both parts can be the year.
        ("regulation:2019/2008", None),
        ("directive:12/345", None),
        ("country:FR", None),
    ],
)
def test_celex_number_is_derived_from_the_id(act_id, expected_number):
    assert compute_celex_number(act_id) == expected_number
