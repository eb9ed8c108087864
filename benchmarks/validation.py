"""Measure how often the corrected rates of `plenary validate` cover the true rate, with errors injected in a language.

A warehouse's own mentions serve as the truth. Each scenario deletes some of a target's mentions in one language, and
links other names to it. Each trial draws a sheet, fills it in from the truth, saves it, reads it back and scores it.
"""

import argparse
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import pandas as pd
from report import print_table
from tqdm import trange

from ner.analysis.validation.correction import Correction
from ner.analysis.validation.design import Design
from ner.analysis.validation.estimators import add_sampling_weights, predict_stance
from ner.analysis.validation.population import Population
from ner.analysis.validation.sampling import draw_sample
from ner.analysis.validation.scoring import score_accuracy
from ner.analysis.validation.sheet_reader import read_sheets
from ner.analysis.validation.sheet_writer import write_csv_sheet
from ner.analysis.views import connect_with_views
from ner.cli.validate import DEFAULT_SAMPLE_SIZE
from ner.warehouse.store import Warehouse

# The rates are relative to the target's mentions in the language. Errors are drawn per mention, speaker or spelling.
SCENARIOS = pd.DataFrame(
    [
        ("Russia", "pl", 0.4, 0.1, "mention"),
        ("China", "en", 0.15, 0.4, "speaker"),
        ("Hungary", "de", 0.5, 0.2, "spelling"),
        ("NATO", "fr", 0.15, 0.5, "mention"),
        ("Vladimir Putin", "es", 0.5, 0.2, "speaker"),
    ],
    columns=["target", "language", "miss_rate", "error_rate", "error_unit"],
)
BREAKDOWNS = {
    "All speeches": ("all", "all"),
    "The language with errors": ("all", "language"),
    "That language, by year": ("year", "language"),
    "By group": ("all", "group"),
    "By year and group": ("year", "group"),
}
PAIR = ("Christian Democrats", "Socialists")
DOMAIN = ["target", "period", "cell"]
# The true stance varies by group. The model halves it, adds noise, and is too negative in the language with errors.
ERROR_INJECTION_SQL = f"""
    CREATE MACRO draw_uniform(value, seed) AS hash(value || seed) % 1000000 / 1e6;
    CREATE TABLE truth AS
    SELECT target, language, speech_id, start_char, end_char, entity_id, speaker_id,
        sign(round(hash(political_group) % 5 / 4 + 2 * draw_uniform(speech_id || start_char, 1) - 1.5)) AS true_stance
    FROM mentions_of({SCENARIOS["target"].tolist()});
    CREATE TABLE errors AS
    WITH totals AS (SELECT target, language, count(*) AS total, mode(entity_id) AS target_id FROM truth GROUP BY ALL),
    names AS (
        SELECT *, CASE error_unit
            WHEN 'speaker' THEN speaker_id WHEN 'spelling' THEN text ELSE speech_id || start_char
        END AS unit
        FROM entity_mentions JOIN scenarios USING (language) JOIN totals USING (target, language)
    )
    SELECT speech_id, start_char, NULL AS wrong_id FROM names SEMI JOIN truth USING (target, speech_id, start_char)
    QUALIFY row_number() OVER (PARTITION BY target ORDER BY draw_uniform(unit, 2), speech_id, start_char)
        <= miss_rate * total
    UNION ALL SELECT speech_id, start_char, target_id FROM names ANTI JOIN truth USING (speech_id, start_char)
    QUALIFY row_number() OVER (PARTITION BY target ORDER BY draw_uniform(unit, 3), speech_id, start_char)
        <= error_rate * total;
    CREATE TABLE planted AS
    SELECT m.* REPLACE (
        coalesce(wrong_id, m.entity_id) AS entity_id,
        coalesce(true_stance, 0) / 2 + 0.6 * draw_uniform(speech_id || start_char, 4)
            - if(error_unit IS NULL, 0.3, 0.5) AS stance
    )
    FROM mentions m LEFT JOIN errors e USING (speech_id, start_char) LEFT JOIN truth USING (speech_id, start_char)
    LEFT JOIN scenarios USING (target, language) WHERE e.speech_id IS NULL OR wrong_id IS NOT NULL;
    CREATE OR REPLACE VIEW mentions AS FROM planted;
    -- Each trial reads the speeches, which is faster from memory.
    CREATE TABLE cached_speeches AS FROM speeches;
    CREATE OR REPLACE VIEW speeches AS FROM cached_speeches
"""


def code_sheet(population, true_spans, path, seed):
    """Draw a sample from `population`, fill it in from `true_spans`, and return it as read from `path`."""
    rows = draw_sample(population, DEFAULT_SAMPLE_SIZE, seed)
    for row in rows:
        start, end = row["start_char"], row["start_char"] + len(row["text"])
        spans = true_spans[row["entity"], row["speech_id"]]
        stances = [stance for left, right, stance in spans if left < end and start < right]
        row["is_right"], row["stance"] = ("yes", stances[0]) if stances else ("no", None)
    with path.open("wb") as file:
        write_csv_sheet(rows, file)
    return read_sheets([path])[1]


def score_trial(population, truth, sheet):
    """Yield a frame of estimates, each with its `truth`, for each measure."""
    key = ["target", "language"]
    mentions = population.units.query("kind == 'mention'")
    found_counts = mentions.merge(truth, on=[*key, "speech_id", "start_char"]).groupby(key).size()
    accuracy = score_accuracy(sheet, has_likely_misses=True).merge(SCENARIOS)
    for name, denominator in (("precision", mentions), ("recall", truth)):
        rows = accuracy.join((found_counts / denominator.groupby(key).size()).rename("truth"), on=key)
        yield rows.assign(
            measure=f"{name.title()} in that language", low=rows[f"{name}_low"], high=rows[f"{name}_high"]
        )
    units = add_sampling_weights(population.units, sheet)
    for name, (per, across) in BREAKDOWNS.items():
        correction = Correction(population=population, units=units, per=per, across=across)
        true_cells = truth.merge(population.get_cells(per=per, across=across)).groupby(DOMAIN)["true_stance"]
        counts = correction.mention_counts
        scale = 10_000 / counts["words"]
        rates = correction.correct_rates().join(true_cells.size().rename("truth"), on=DOMAIN)
        rates = rates.assign(
            measure=name,
            truth=rates["truth"] * scale,
            sample_low=counts["low_count"] * scale,
            sample_high=counts["high_count"] * scale,
            uncorrected_width=counts["high"] - counts["low"],
        ).dropna(subset="truth")
        yield rates.merge(SCENARIOS.rename(columns={"language": "cell"})) if across == "language" else rates
        if name == "By group":
            true_rates, ratios = rates.set_index(["cell", "target"])["truth"], correction.compare_rates(*PAIR)
            true_ratios = (true_rates[PAIR[0]] / true_rates[PAIR[1]]).rename("truth")
            yield ratios.join(true_ratios, on="target").assign(measure="Ratio of two groups")
            correction = replace(
                correction, units=pd.concat(predict_stance(rows) for _, rows in units.groupby("target"))
            )
            means = correction.correct_stance().join(true_cells.mean().rename("truth"), on=DOMAIN, how="inner")
            margin = means.join(correction.mean_stances["margin"], on=DOMAIN)["margin"]
            ends = {"sample_low": means["stance"] - margin, "sample_high": means["stance"] + margin}
            yield means.assign(measure="Mean stance by group", **ends)


def summarize_estimates(rows):
    def format_coverage(low, high):
        rows_with_interval = rows.dropna(subset=low)
        is_covered = rows_with_interval["truth"].between(
            rows_with_interval[low] - 1e-9, rows_with_interval[high] + 1e-9
        )
        return f"{is_covered.mean():.1%}" if len(is_covered) else ""

    def format_median(values):
        return f"{values.median():.2f}" if values.notna().any() else ""

    is_relative = rows["uncorrected_rate"].notna().any()
    scale = rows["truth"] if is_relative else 1
    errors = [rows[name].sum() / rows["truth"].sum() - 1 for name in ("uncorrected_rate", "rate")]
    widths = rows["uncorrected_width"], rows["sample_high"] - rows["sample_low"], rows["high"] - rows["low"]
    return [
        format_coverage("low", "high"),
        format_coverage("sample_low", "sample_high"),
        *(format_median(width / scale) for width in widths),
        *(f"{error:+.1%}" if is_relative else "" for error in errors),
    ]


def print_results(results):
    header = ["Coverage", "Coverage, sample's error alone", "Width in rates", "Width, sample alone", "Width"]
    header += ["Bias before", "Bias after"]
    by_measure = results.groupby("measure", sort=False)
    print_table(
        "All scenarios", ["Estimate", *header], ([name, *summarize_estimates(rows)] for name, rows in by_measure)
    )
    for measure in ("The language with errors", "Recall in that language"):
        by_scenario = by_measure.get_group(measure).groupby("target", sort=False)
        print_table(measure, ["Target", *header], ([name, *summarize_estimates(rows)] for name, rows in by_scenario))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("warehouse", type=Path, help="a warehouse with several years of sittings")
    parser.add_argument("--trials", type=int, default=40, help="per scenario (default: 40)")
    arguments = parser.parse_args()
    connection = connect_with_views(Warehouse(arguments.warehouse))
    connection.register("scenarios", SCENARIOS)
    connection.execute(ERROR_INJECTION_SQL)
    truth, true_spans = connection.table("truth").df(), defaultdict(list)
    for row in truth.itertuples():
        true_spans[row.target, row.speech_id].append((row.start_char, row.end_char, row.true_stance))
    population = Population(connection, Design(run="1"), SCENARIOS["target"].tolist())
    frames = []
    with tempfile.TemporaryDirectory() as directory:
        for seed in trange(arguments.trials):
            frames += score_trial(population, truth, code_sheet(population, true_spans, Path(directory, "a.csv"), seed))
    print_results(pd.concat(frames, ignore_index=True))


if __name__ == "__main__":
    main()
