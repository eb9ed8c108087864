"""The SQL functions and views, in DuckDB."""

import math
import re

import pytest

from ner.analysis import views
from ner.analysis.explorer.table_cache import TableCache
from ner.errors import PlenaryError
from ner.warehouse.store import Warehouse


@pytest.fixture(scope="module")
def table_cache(debates_warehouse):
    table_cache = TableCache(views.connect_with_views(Warehouse(debates_warehouse)))
    list(table_cache.materialize_views())
    return table_cache


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("ceasefire", ["ceasefire"]),
        ("CEASE*", ["ceasefire", "cease", "Ceasefires"]),
        ("ceasefire? | cease fire", ["cease-fire", "Ceasefires"]),
        ("*fire", ["ceasefire", "fire"]),
        ("über", ["ÜBER"]),
        ("no", ["No", "no", "no"]),
        ("buy gasoline|buy", ["buy"]),
        ("from * a", []),
        ("gas from *", ["gas from Russia"]),
        ("o’evil", ["O'Evil"] * 2),
        ("=1+1", ["=1+1"] * 2),
        (r"g.s|(gas|\Ex", []),
    ],
)
def test_word_pattern_matches_with_and_without_cache(run_query, table_cache, pattern, expected):
    query = f"""SELECT u.text, s.text[start_char + 1 : end_char] FROM uses_of('{pattern}') u
        JOIN speeches s USING (speech_id) ORDER BY speech_id, start_char"""
    cached_rows = table_cache.create_cursor([pattern]).execute(query).fetchall()
    assert run_query(query) == cached_rows == [(text, text) for text in expected]


def test_concordance_includes_context_and_untagged_matches(run_query):
    assert run_query(
        "SELECT left_context, right_context[:4], sentence FROM uses_of('russia') WHERE entity IS NULL"
    ) == [("China is a rival, as is ", ". We", "China is a rival, as is Russia.")]
    assert run_query("SELECT left_context, sentence FROM mentions_of('China') WHERE date = '2022-01-10'") == [
        ("😀 We buy gas from Russia. A ceasefire in ", "A ceasefire in China is far off.")
    ]


def test_word_rates_use_same_denominators_and_intervals_as_rates(run_query):
    expected = run_query("FROM rates('Frontex', across => 'group')")
    assert run_query("FROM word_rates('Frontex', across => 'group')") == expected != []
    overlapping_query = "SELECT target, mentions FROM word_rates(['gas', 'gas from', 'o''evil'], per => 'all')"
    assert run_query(overlapping_query) == [("gas", 3), ("gas from", 1), ("o'evil", 2)]


def test_rates_accept_multiple_targets_and_two_dimensions(run_query):
    rows = run_query("""SELECT target, cell, first_cell, second_cell, mentions
        FROM rates(['Russia', 'East'], per => 'all', across => ['group', 'language'], groups => 'Left, Socialists')""")
    assert [(target, cell, mentions) for target, cell, _, _, mentions in rows] == [
        *(("East", "Left / de", 1), ("East", "Left / en", 2), ("East", "Socialists / en", 25)),
        *(("Russia", "Left / de", 1), ("Russia", "Left / en", 1), ("Russia", "Socialists / en", 23)),
    ]
    assert rows[0] == ("East", "Left / de", "Left", "de", 1)


@pytest.mark.parametrize(
    ("filter_argument", "expected_count"),
    [
        ("since => '2022-03'", 26),
        ("since => '2022-03', related => false", 24),
        ("until => DATE '2022-03-01'", 24),
        ("since => 2023", 0),
        ("countries => 'DE'", 4),
        ("spoken_by => 'Ann'", 23),
        ("roles => 'chair'", 0),
    ],
)
def test_filter_restricts_mention_count(run_query, filter_argument, expected_count):
    assert run_query(f"SELECT mentions FROM rates('Russia', per => 'all', {filter_argument})") == [(expected_count,)]


@pytest.mark.parametrize(
    ("query", "expected_message"),
    [
        ("FROM rates('Rusia')", '"Rusia". The nearest names are: Russia, '),
        ("SELECT count(*) FROM mentions_of(['China', 'Frontexx'])", "nearest names are: Frontex"),
        ("FROM speech_counts('zzzzzzzzzzzz')", '"zzzzzzzzzzzz". To count words'),
        ("FROM rates('Russia', groups => 'Lefts')", '"Lefts". groups takes: Left, '),
        ("FROM rates('Russia', across => 'group, country, role')", "across takes one or two of: "),
        ("FROM rates('Russia', across => 'groups')", "across takes one or two of: "),
        ("FROM distinctive('groups')", "across takes one or two of: "),
        ("FROM word_rates('gas', per => 'week')", '"week". per takes: '),
        ("FROM rates('Russia', spoken_by => 'Anne')", "spoken_by takes "),
        ("FROM rates('Russia', since => '1.2.2022')", '"1.2.2022". since takes a year'),
        ("FROM uses_of('gas|*')", '"gas|*". Expected a word or a phrase.'),
        ("FROM word_rates('')", "Expected a word or a phrase."),
        ("SELECT count(*) FROM distinctive('group', 'left') WHERE type = 'LOC'", 'The nearest is "Left"'),
    ],
)
def test_invalid_argument_raises(run_query, query, expected_message):
    with pytest.raises(PlenaryError, match=re.escape(expected_message)):
        run_query(query)


def test_target_ignores_leading_article_and_may_have_zero_mentions(run_query):
    rows = run_query("SELECT target, mentions FROM rates(['the United States', 'Libya', 'country:LY'], per => 'all')")
    assert dict(rows) == {"the United States": 1, "Libya": 0, "country:LY": 0}


def test_small_rate_is_not_rounded_to_zero(run_query):
    assert run_query("SELECT per_10000(1 / 61e6), per_10000(4e-6), per_10000(1 / 3)") == [(0.000164, 0.04, 3333.33)]


def test_distinctive_computes_log_likelihood(run_query):
    word_counts = dict(run_query("SELECT period, sum(word_count) FROM speech_cells() GROUP BY 1"))
    expected = [3 * word_counts[year] / sum(word_counts.values()) for year in ("2023", "2022")]
    statistic = 2 * (math.log(1 / expected[0]) + 2 * math.log(2 / expected[1]))
    rows = run_query("SELECT entity, mentions, other_mentions, log_likelihood FROM distinctive('year', 2023)")
    assert rows[0] == ("China", 1, 2, round(statistic, 2))
    assert "Russia" not in [entity for entity, *_ in rows]


def test_counts_have_a_row_for_every_speech(run_query):
    query = "SELECT list(mentions ORDER BY speech_id) FROM {}"
    assert run_query(query.format("speech_counts('Frontex')")) == [([0, 2, 0, 0, 0, 2, 0, 0, 1],)]
    assert run_query(query.format("word_counts('gas')")) == [([1, 0, 0, 0, 0, 2, 0, 0, 0],)]


def test_entity_totals_equal_entity_counts(run_query):
    query = "SELECT entity, type, subtype, mentions, entity_key FROM {} ORDER BY ALL"
    assert run_query(query.format("entity_totals")) == run_query(query.format("entity_counts"))


@pytest.fixture(scope="module")
def run_single_speaker_query(create_warehouse, create_query_runner):
    text = "{Chad} " * 2 + "and so on " * 1200
    speeches = [(f"2022-01-0{day}", ("Ann", "Left", "SE"), "", text, {}) for day in (1, 2, 3)]
    return create_query_runner(create_warehouse(speeches))


@pytest.mark.parametrize(
    ("argument", "expected"),
    [("across => 'group'", True), ("across => ['group', 'speaker']", False), ("spoken_by => 'Ann'", False)],
)
def test_dominant_speaker_sets_is_thin_unless_selected_by_speaker(run_single_speaker_query, argument, expected):
    assert run_single_speaker_query(f"SELECT is_thin FROM rates('Chad', {argument})") == [(expected,)]


def test_word_rates_are_restricted_to_language_of_word(create_warehouse, create_query_runner):
    texts = {"en": "We want peace and Frontex.", "de": "Wir wollen Frieden und Frontex."}
    speeches = [("2022-01-01", ("Ann", "Left", "SE"), "", text, {"language": code}) for code, text in texts.items()]
    run_query = create_query_runner(create_warehouse(speeches))

    def get_tagged_ratios(arguments):
        return {ratio for (ratio,) in run_query(f"SELECT tagged_share FROM word_rates({arguments})")}

    assert get_tagged_ratios("'peace'") == get_tagged_ratios("['peace', 'want', 'absent']") == {round(1 / 2.1, 3)}
    unrestricted_targets = ("'Frontex'", "'absent'", "'peace | Frieden'", "['peace', 'Frieden']")
    for arguments in (*unrestricted_targets, "'peace', languages => 'all'", "'peace', across => 'language'"):
        assert get_tagged_ratios(arguments) == {1}, arguments
