"""Intervals, tests of differences, stance, and the attributes of speakers and of named people."""

import re

import numpy as np
import pandas as pd
import pytest
from lxml import etree
from scipy import stats

from ner.errors import PlenaryError

DAY_COUNT, SPEAKER_COUNT, WORD_COUNT = 12, 8, 1000
# Rows are days and columns are speakers. The first four speakers are in the group Left, and the others in ECR.
_RANDOM = np.random.default_rng(1)
COUNTS = _RANDOM.poisson(_RANDOM.gamma(2, 2, (DAY_COUNT, 1)) * [3, 2, 4, 2, 1, 2, 1, 1])
STANCES = _RANDOM.uniform(-0.4, 0.4, COUNTS.shape) + np.repeat([0.3, -0.3], 4)
SEAT = {"first": "2019-07-02", "last": "2024-07-15", "kind": "seat", "body": "SE"}
PEOPLE = [
    {
        "person_id": "mep:0",
        "name": "Member 0",
        "gender": "female",
        "memberships": [
            SEAT,
            SEAT | {"kind": "group", "body": "S&D", "last": "2022-01-06"},
            SEAT | {"kind": "group", "body": "Verts/ALE", "first": "2022-01-07"},
            SEAT | {"kind": "committee", "body": "AGRI"},
            SEAT | {"kind": "committee", "body": "ENVI"},
            SEAT | {"kind": "attribute:government", "body": "yes"},
        ],
    },
    {"person_id": "mep:1", "name": "Member 1", "gender": "male", "memberships": [SEAT]},
    {"person_id": "mep:2", "name": "Member 2", "gender": "male", "memberships": [SEAT]},
    {"person_id": "mep:3", "name": "Member 3", "gender": "male", "memberships": [SEAT | {"last": "2021-12-31"}]},
]


def build_speech(day, speaker):
    text = "{Russia} " * COUNTS[day, speaker] + "{China} " + "{Frontex} " * (speaker < 4)
    text += {1: "{Member 0} {Member 0} {Member 1}", 0: "{Member 0}"}.get(speaker, "")
    columns = {
        "speaker_id": f"mep:{speaker}",
        "word_count": WORD_COUNT,
        "speaker_gender": "male" if speaker % 2 else "female",
        "speaker_committees": [["AGRI", "ENVI"], ["AGRI"]][speaker] if speaker < 2 else [],
        "speaker_attributes": [("government", "yes" if speaker < 3 else "no"), ("region", f"r{speaker}")],
        "policy_area": "AFET" if day < 3 else "AGRI",
        "procedure_reference": {0: "2022/0001(COD)", 1: "2022/0001(COD), 2022/0002(INI)"}.get(day),
        "stance": STANCES[day, speaker],
        "stance_label": "positive" if STANCES[day, speaker] > 0 else "negative",
    }
    return f"2022-01-{day + 1:02}", (f"Member {speaker}", "Left" if speaker < 4 else "ECR", "SE"), "", text, columns


@pytest.fixture(scope="module")
def warehouse(create_warehouse):
    speeches = [build_speech(day, speaker) for day, speaker in np.ndindex(COUNTS.shape)]
    chair_columns = {"speaker_role": "chair", "speaker_gender": "female", "word_count": 0}
    return create_warehouse([*speeches, ("2022-01-01", ("Di", "Left", "FR"), "", "{Member 1}", chair_columns)], PEOPLE)


@pytest.fixture(scope="module")
def run_query(create_query_runner, warehouse):
    return create_query_runner(warehouse)


def compute_two_way_variance(errors, speaker_count):
    """Return the variance of the sum of `errors`, a balanced day-by-speaker matrix with `speaker_count` per cell."""
    sums_and_counts = (errors.sum(1), DAY_COUNT), (errors.sum(0), speaker_count), (errors, DAY_COUNT * speaker_count)
    by_day, by_speaker, by_pair = ((sums**2).sum() * count / (count - 1) for sums, count in sums_and_counts)
    return max(by_day, by_speaker, by_day + by_speaker - by_pair)


def test_rate_has_gamma_interval_with_two_way_clustered_variance(run_query):
    total, variance = COUNTS.sum(), compute_two_way_variance(COUNTS - COUNTS.mean(), SPEAKER_COUNT)
    burst_size, tail = variance / total, stats.norm.sf(stats.t.ppf(0.975, SPEAKER_COUNT - 1))
    parameters = (tail, total, variance), (1 - tail, total + burst_size, variance + burst_size**2)
    ends = [stats.gamma.ppf(level, mean**2 / spread, scale=spread / mean) for level, mean, spread in parameters]
    [interval] = run_query("SELECT low, high FROM rates('Russia')")
    assert interval == pytest.approx(np.array(ends) / (COUNTS.size * WORD_COUNT) * 10_000, rel=0.005)


def test_compare_stance_matches_a_clustered_t_test(run_query):
    left, right = STANCES[:, :4], STANCES[:, 4:]
    variance = compute_two_way_variance(np.hstack([left - left.mean(), right.mean() - right]) / left.size, 4)
    difference, error = left.mean() - right.mean(), (variance + 2 / left.size**2) ** 0.5
    expected = difference, *stats.t.interval(0.95, 3, difference, error), 2 * stats.t.sf(difference / error, 3)
    [row] = run_query("SELECT difference, low, high, p_value FROM compare_stance('China', 'group', 'Left', 'ECR')")
    assert row == pytest.approx(expected, abs=0.005)


def test_estimate_stance_gives_mean_shares_and_bounded_interval(run_query):
    query = "SELECT stance, negative_share, mentions, is_thin, low, high FROM estimate_stance('China', {})"
    [(*values, low, high)] = run_query(query.format("groups => 'Left'"))
    assert values == pytest.approx([STANCES[:, :4].mean(), (STANCES[:, :4] <= 0).mean(), 48, False], abs=1e-3)
    assert 0 < low < values[0] < high < 0.6
    assert run_query(query.format("spoken_by => 'mep:0', until => '2022-01-02'"))[0][2:] == (2, True, -1, 1)


def test_stance_of_unscored_target_raises(create_query_runner, debates_warehouse):
    with pytest.raises(PlenaryError, match='No mention of "China" has a stance'):
        create_query_runner(debates_warehouse)("SELECT count(*) FROM estimate_stance('China')")


def test_compare_rates_is_symmetric_and_handles_zero_counts(run_query):
    query = "SELECT ratio, low, high, p_value FROM compare_rates(['Frontex', 'Libya', 'Russia'], 'group', {})"
    frontex, libya, russia = run_query(query.format("'ECR', 'Left'"))
    inverse_frontex, _, inverse_russia = run_query(query.format("'Left', 'ECR'"))
    assert russia[0] == pytest.approx(COUNTS[:, 4:].sum() / COUNTS[:, :4].sum(), abs=1e-4)
    assert inverse_russia == pytest.approx((1 / russia[0], 1 / russia[2], 1 / russia[1], russia[3]), rel=1e-3)
    assert (russia[2] < 1) == (russia[3] < 0.05)
    # Without overdispersion, this is Wilson's interval for 0 of 48.
    assert frontex[:3] == pytest.approx((0, 0, stats.t.ppf(0.975, 3) ** 2 / 48), rel=0.03)
    assert inverse_frontex == (None, pytest.approx(1 / frontex[2], rel=1e-3), None, frontex[3])
    assert libya == (None, 0, None, 1)


@pytest.mark.parametrize(
    ("arguments", "expected_speech_counts"),
    [
        ("across => 'gender', policy_areas => 'AFET'", {"female": 12, "male": 12}),
        ("across => 'committee'", {"AGRI": 24, "ENVI": 12}),
        ("across => 'committee, gender', committees => 'ENVI'", {"ENVI / female": 12}),
        ("across => 'policy_area', committees => 'AGRI, ENVI'", {"AFET": 6, "AGRI": 18}),
        ("across => 'procedure', genders => 'male'", {"2022/0001(COD)": 8, "2022/0002(INI)": 4}),
        ("across => 'Government', procedures => '2022/0002(INI)'", {"yes": 3, "no": 5}),
        ("attributes => 'government = no; Region = r1, r3, r4;'", {"all": 24}),
        ("across => 'gender, group', pools => 'Both = Left, ECR'", {"female / Both": 48, "male / Both": 48}),
    ],
)
def test_dimensions_and_filters_select_speeches(run_query, arguments, expected_speech_counts):
    rows = run_query(f"SELECT cell, mentions, words FROM rates('China', {arguments})")
    assert rows == sorted((cell, count, count * WORD_COUNT) for cell, count in expected_speech_counts.items())


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        ("compare_rates('China', 'group', 'Left', 'EPP')", '"EPP". baseline takes: ECR, Left'),
        ("compare_stance('China', 'year', 2022, 2022)", "must differ"),
        ("rates('China', committees => 'agri')", "committees takes: AGRI, ENVI"),
        ("rates('China', attributes => 'age = 40')", "The headers are: gender, government, region"),
        ("rates('China', attributes => 'government = Yes')", "No selected speech has these attributes"),
        ("rates('China', across => 'group', pools => 'Right = ECR, EPP')", "The groups are: ECR, Left"),
        ("rates('China', pools => 'Right = ECR')", "requires across"),
    ],
)
def test_invalid_argument_raises(run_query, call, expected_message):
    with pytest.raises(PlenaryError, match=re.escape(expected_message)):
        run_query(f"SELECT count(*) FROM {call}")


def test_distinctive_counts_a_speech_once_among_other_committees(run_query):
    query = "SELECT rate, other_rate FROM distinctive('committee', 'ENVI') WHERE entity = 'Russia'"
    assert run_query(query) == [pytest.approx(COUNTS[:, :2].mean(0) / WORD_COUNT * 10_000, abs=0.01)]


def test_named_people_have_their_attributes_on_the_day(run_query):
    assert run_query("""SELECT DISTINCT named_group, named_country, named_committees, named_attributes
        FROM person_mentions WHERE entity_id = 'mep:0' AND date IN ('2022-01-06', '2022-01-07') ORDER BY 1""") == [
        (group, "SE", ["AGRI", "ENVI"], {"government": "yes"}) for group in ("Greens", "Socialists")
    ]


def test_compare_naming_divides_by_sitting_members(run_query):
    query = "SELECT mentions, baseline_mentions, ratio, rate FROM compare_naming('gender', 'female', 'male')"
    # Only member 1 names member 0. The chair's mention of member 1, and the self-mentions, do not count.
    assert run_query(query) == [(2 * DAY_COUNT, 0, None, 2 / SPEAKER_COUNT / WORD_COUNT * 10_000)]
    assert run_query(query.replace("'male'", "'male', roles => 'member, chair'"))[0][:3] == (24, 1, 24 * 2)


def test_network_omits_the_chair_and_self_mentions(run_query, warehouse, run_plenary, tmp_path):
    def export_edges(*options):
        path = tmp_path / "a.gexf"
        run_plenary("export", "--warehouse", warehouse, "--format", "who-names-whom", "--out", path, *options)
        graph = etree.parse(path).find("{*}graph")
        assert graph.get("defaultedgetype") == "directed"
        return [(edge.get("source"), edge.get("target"), int(edge.get("weight"))) for edge in graph.iter("{*}edge")]

    expected = [("mep:1", "mep:0", DAY_COUNT)]
    assert run_query("SELECT speaker_id, named_key, speeches FROM who_names_whom") == export_edges() == expected
    assert export_edges("--with-chair") == [*expected, ("speaker:Di", "mep:1", 1)]


def test_export_has_stance_and_a_column_per_attribute(warehouse, run_plenary, tmp_path):
    run_plenary("export", "--warehouse", warehouse, "--entity", "China", "--out", tmp_path / "a.dta")
    expected = {"gender": "female", "speaker_committees": "AGRI, ENVI", "member_government": "yes"}
    expected |= {"policy_area": "AFET", "stance": STANCES[0, 0]}
    assert pd.read_stata(tmp_path / "a.dta").loc[0, list(expected)].to_dict() == expected


def test_own_committees_and_procedures_keep_their_commas_and_parties_their_countries(
    create_warehouse, create_query_runner
):
    committee, procedure = "Environment, Public Health", "Ordinary, first reading"
    speeches = [
        ("2022-01-01", (name, "Left", country), "", "{China}", {"speaker_party": party, "other_columns": columns})
        for name, country, party, columns in [
            ("Ann", "IE", "Labour", [("committee", committee), ("procedure", procedure)]),
            ("Bo", "GB", "Labour", [("committee", "AGRI, PECH")]),
            ("Cy", "GB", "Harbour", []),
        ]
    ]
    run_query = create_query_runner(create_warehouse(speeches))
    for arguments, expected_cells in {
        "across => 'committee'": ["AGRI", committee, "PECH"],
        f"across => 'speaker', committees => '{committee}'": ["Ann"],
        "across => 'procedure'": [procedure],
        "across => 'party'": ["Harbour", "Labour (GB)", "Labour (IE)"],
        "across => 'party', pools => 'UK = Harbour, Labour (GB)'": ["Labour (IE)", "UK"],
    }.items():
        assert run_query(f"SELECT cell FROM rates('China', {arguments})") == [(cell,) for cell in expected_cells]


def test_procedure_denotes_the_act_in_its_title(create_warehouse, create_query_runner):
    speeches = [
        ("2022-01-01", ("Ann", "Left", "SE"), title, "The {AI Act}.", {"procedure_reference": reference})
        for title, reference in [("AI Act (debate)", "2021/0106(COD)"), ("Fisheries", "2022/2500(RSP)")]
    ]
    run_query = create_query_runner(create_warehouse(speeches))
    assert run_query("SELECT count(*) FROM mentions_of('2021/0106(COD)')") == [(2,)]
    with pytest.raises(PlenaryError, match="no entity or set"):
        run_query("FROM mentions_of('2022/2500(RSP)')")
