"""Tests of comparisons in a warehouse that has several parliaments."""

import pytest

TEXT = "We buy gas from {Russia}."


@pytest.fixture(scope="module")
def run_query(create_warehouse, create_query_runner):
    speeches = [
        ("2022-01-10", (name, "Greens", "DE"), "", TEXT, {"parliament": code})
        for name, code in [("Ann", None), ("Bo", "DE")]
    ]
    return create_query_runner(create_warehouse(speeches))


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("across => 'group'", ["DE: Greens", "Greens"]),
        ("across => 'parliament'", ["DE", "EP"]),
        ("across => 'speaker', attributes => 'parliament = EP'", ["Ann"]),
    ],
)
def test_each_parliament_has_separate_cells(run_query, arguments, expected):
    rows = run_query(f"SELECT cell FROM rates('Russia', {arguments})")
    assert sorted(cell for (cell,) in rows) == expected
