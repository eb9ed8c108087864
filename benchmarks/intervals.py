"""Measure the coverage of the SQL functions' intervals, and the error rates of their tests, on resampled sittings.

The sittings of a warehouse are the population. Each replicate is stored as a year of a simulated warehouse, on which
the real SQL functions run.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from report import print_table

from ner.analysis.views import connect_with_views
from ner.warehouse.store import Warehouse

QUARTER_DAY_COUNT, YEAR_DAY_COUNT = 14, 57
# The ranks of the entities. The tests are slower, so they get fewer.
RATE_RANKS = [*range(1, 11), *range(12, 401, 4)]
TEST_RANKS = [*range(1, 11), *range(20, 401, 20)]
RANK_BANDS = {"1 to 10": (1, 10), "11 to 100": (11, 100), "11 to 400": (11, 400)}
# The fractions of the speakers that form the two random groups.
GROUP_FRACTIONS = {"cell": 0.25, "baseline": 0.1}

# Without real stance, each target gets a mean, an effect of the speaker, an effect of the day, and noise.
CREATE_POPULATION_QUERY = """
    CREATE MACRO draw_uniform(key) AS hash(key) % 2001 / 1000 - 1;
    CREATE TABLE population_speeches AS SELECT * REPLACE ('' AS text) FROM counted_speeches
    WHERE is_tagged AND date <= '{until}';
    CREATE TABLE population_mentions AS
    SELECT speech_id, start_char, entity_key, counted_key, stance_label, if(count(stance) OVER () > 0, stance, tanh(
        0.6 * draw_uniform(counted_key) + 0.6 * draw_uniform((counted_key, speaker_id))
        + 0.4 * draw_uniform((counted_key, m.date)) + draw_uniform((speech_id, start_char))
    )) AS stance
    FROM keyed_mentions m JOIN population_speeches USING (speech_id)"""
CREATE_REPLICATES_QUERY = """
    CREATE OR REPLACE TABLE sampled_speeches AS SELECT s.speech_id AS original_id, s.* REPLACE (
        row_number() OVER ()::text AS speech_id, d.replicate AS year, DATE '2000-01-01' + d.draw::int AS date,
        p.draw::text AS speaker_id, coalesce(p.random_group, political_group) AS political_group
    )
    FROM population_speeches s JOIN day_draws d ON s.date = d.date::date
    JOIN speaker_draws p ON s.speaker_id = p.speaker_id AND d.replicate = p.replicate;
    CREATE OR REPLACE TABLE sampled_mentions AS
    SELECT m.* REPLACE (s.speech_id AS speech_id), political_group, draw_uniform((s.speech_id, start_char)) AS noise
    FROM population_mentions m JOIN sampled_speeches s ON m.speech_id = original_id WHERE counted_key IN {targets}"""


class Simulation:
    def __init__(self, directory, until, replicate_count):
        self.connection = connect_with_views(Warehouse(directory))
        self.connection.execute(CREATE_POPULATION_QUERY.format(until=until))
        self.rng = np.random.default_rng(0)
        self.replicate_count = replicate_count
        self.dates = self.fetch_frame("SELECT DISTINCT date FROM population_speeches ORDER BY 1")["date"]
        self.speakers = self.fetch_frame("""SELECT speaker_id, bool_and(is_member) AS is_member
            FROM population_speeches WHERE speaker_id IS NOT NULL GROUP BY 1 ORDER BY 1""")
        self.entities = self.fetch_frame("""SELECT counted_key AS target, count(stance) > 0 AS has_stance,
            row_number() OVER (ORDER BY count(*) DESC, counted_key) AS rank FROM population_mentions GROUP BY 1""")

    def fetch_frame(self, query):
        return self.connection.sql(query).df()

    def list_targets(self, ranks, function):
        is_eligible = self.entities["has_stance"] | ("stance" not in function)
        return self.entities["target"][self.entities["rank"].isin(ranks) & is_eligible].tolist()

    def call_function(self, call, speeches, mentions):
        """Return the rows of `call`, with their targets' ranks, on the relations `speeches` and `mentions`."""
        self.connection.execute(f"CREATE OR REPLACE VIEW counted_speeches AS FROM {speeches}")
        self.connection.execute(f"CREATE OR REPLACE VIEW keyed_mentions AS FROM {mentions}")
        return self.fetch_frame(f"FROM {call}").merge(self.entities, on="target")

    def draw_replicates(self, date_pools, day_count, select_speakers, targets):
        """Draw a replicate from each of `date_pools`, with replacement. Without `day_count`, draw a whole pool."""
        days = [pool.sample(day_count or len(pool), replace=True, random_state=self.rng) for pool in date_pools]
        speakers = [select_speakers() for _ in date_pools]
        for name, frames in {"day_draws": days, "speaker_draws": speakers}.items():
            draws = pd.concat([pd.DataFrame(frame).reset_index(drop=True) for frame in frames], keys=range(len(frames)))
            self.connection.register(name, draws.reset_index(names=["replicate", "draw"]))
        self.connection.execute(CREATE_REPLICATES_QUERY.format(targets=targets))

    def list_speakers(self):
        return self.speakers.assign(random_group=pd.Series(dtype="string"))

    def resample_speakers(self):
        return self.list_speakers().sample(frac=1, replace=True, random_state=self.rng)

    def assign_random_groups(self):
        shares = [*GROUP_FRACTIONS.values(), 1 - sum(GROUP_FRACTIONS.values())]
        members = self.speakers[self.speakers["is_member"]]
        groups = self.rng.choice([*GROUP_FRACTIONS, ""], len(members), p=shares)
        return members.assign(random_group=groups)[groups != ""]


def measure_coverage(simulation, function, estimate_column):
    """Print how often the interval of `function` holds the population's value of `estimate_column`."""
    targets = simulation.list_targets(RATE_RANKS, function)
    quarters = {
        str(quarter).replace("Q", "-Q"): dates
        for quarter, dates in simulation.dates.groupby(simulation.dates.dt.to_period("Q"))
    }
    pools = quarters | {"all": simulation.dates}
    all_days = ["all"] * simulation.replicate_count
    scenarios = {
        "Quarter, from all days": (all_days, QUARTER_DAY_COUNT, "all", simulation.list_speakers),
        "Quarter, from its own days": (list(quarters), None, "all", simulation.list_speakers),
        "Group in a year": (all_days[::4], YEAR_DAY_COUNT, "group", simulation.list_speakers),
        "Group in a year, speakers too": (all_days[::4], YEAR_DAY_COUNT, "group", simulation.resample_speakers),
    }
    rows = []
    for name, (periods, day_count, across, select_speakers) in scenarios.items():
        call = f"{function}({targets}, across => '{across}', per => '{{}}')"
        population_call = call.format("all" if day_count else "quarter")
        truth = simulation.call_function(population_call, "population_speeches", "population_mentions")
        simulation.draw_replicates([pools[period] for period in periods], day_count, select_speakers, targets)
        cells = simulation.call_function(call.format("year"), "sampled_speeches", "sampled_mentions")
        cells["period"] = [periods[int(replicate)] for replicate in cells["period"]]
        truth = truth[["target", "period", "cell"]].assign(truth=truth[estimate_column])
        cells = cells.dropna(subset="high").merge(truth)
        cells["is_covered"] = cells["truth"].between(cells["low"], cells["high"])
        cells["width"] = (cells["high"] - cells["low"]) / (cells["rate"] if "rate" in cells else 1)
        for band, bounds in RANK_BANDS.items():
            band_cells = cells[cells["rank"].between(*bounds)]
            non_thin_cells = band_cells[~band_cells["is_thin"]]
            shares = (
                band_cells["is_covered"].mean(),
                non_thin_cells["is_covered"].mean(),
                1 - band_cells["is_thin"].mean(),
            )
            width = non_thin_cells["width"].replace(np.inf, np.nan).median()
            rows.append([name, band, len(band_cells), *(f"{share:.1%}" for share in shares), f"{width:.2f}"])
    header = ["Cell", "Ranks", "Cells", "Coverage", "Coverage, not thin", "Not thin", "Median width"]
    print_table(f"Intervals of {function}", header, rows)


def measure_test(simulation, function, shifted_mentions):
    """Print how often `function` finds a difference between random groups, with and without an injected one."""
    targets = simulation.list_targets(TEST_RANKS, function)
    call = f"{function}({targets}, 'group', 'cell', 'baseline', per => 'year')"
    pools = [simulation.dates] * simulation.replicate_count
    simulation.draw_replicates(pools, YEAR_DAY_COUNT, simulation.assign_random_groups, targets)
    mention_relations = "sampled_mentions", shifted_mentions
    results = [simulation.call_function(call, "sampled_speeches", relation) for relation in mention_relations]
    rows = []
    for band, bounds in RANK_BANDS.items():
        p_values = [result["p_value"][result["rank"].between(*bounds)].dropna() for result in results]
        rows.append([band, len(p_values[0]), *(f"{(values < 0.05).mean():.1%}" for values in p_values)])
    print_table(f"Tests of {function}", ["Ranks", "Tests", "False positives", "Power"], rows)


PARTS = {
    "rates": lambda simulation: measure_coverage(simulation, "rates", "rate"),
    # The injected difference halves the baseline's rate.
    "compare_rates": lambda simulation: measure_test(
        simulation, "compare_rates", "sampled_mentions WHERE political_group = 'cell' OR noise < 0"
    ),
    "estimate_stance": lambda simulation: measure_coverage(simulation, "estimate_stance", "stance"),
    # The injected difference raises the cell's stance by 0.3.
    "compare_stance": lambda simulation: measure_test(
        simulation,
        "compare_stance",
        "(SELECT * REPLACE (stance + if(political_group = 'cell', 0.3, 0) AS stance) FROM sampled_mentions)",
    ),
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    parser.add_argument("--until", default="2023-12-31", help="the last day of the population")
    parser.add_argument("--replicates", type=int, default=24)
    arguments = parser.parse_args()
    simulation = Simulation(arguments.warehouse, arguments.until, arguments.replicates)
    for part in arguments.parts or PARTS:
        PARTS[part](simulation)
