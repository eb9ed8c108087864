"""The paragraph for a paper's methods appendix."""

from collections.abc import Mapping

import pandas as pd

from ner.analysis.validation.design import ALL, MENTION
from ner.analysis.validation.population import Population
from ner.version import VERSION

_MODELS_SQL = "SELECT model_id FROM mentions UNION SELECT model_id FROM stance_scores ORDER BY 1"
_METHOD = """\
Likely misses are words that share a stem with a known name of the entity, or nearly so, but were not linked to it. \
Recall and the corrections cover these; they do not cover pronouns, descriptions, or names that resemble no \
known name. We corrected the estimates with the design-based estimator of Egami, Hinck, \
Stewart and Wei (2023), which adds the coded errors, weighted by their inverse sampling probabilities, to cross-fitted \
predictions. The 95% intervals combine the error of the validation sample with the variation between sitting days and \
between speakers (Zou and Donner 2008)."""
_REFERENCES = """\
Egami, N., Hinck, M., Stewart, B. M. and Wei, H. (2023). Using imperfect surrogates for downstream inference: \
design-based supervised learning for social science applications of large language models. Advances in Neural \
Information Processing Systems 36.
Zou, G. Y. and Donner, A. (2008). Construction of confidence limits about effect measures: a general approach. \
Statistics in Medicine 27, 1693-1702."""


def describe_method(sheet: pd.DataFrame, population: Population, tables: Mapping[str, pd.DataFrame]) -> str:
    """Return the paragraph and its references, with the overall figures of `tables`, which are from `score_sheet`."""
    design = population.design
    [run] = population.execute_query(
        f"SELECT plenary_version, finished_at::date::text AS day FROM runs WHERE number = {int(design.run)}"
    ).to_dict("records")
    models = ", ".join(population.execute_query(_MODELS_SQL)["model_id"].dropna())
    coded = sheet.dropna(subset="verdict")
    mention_count = (coded["kind"] == MENTION).sum()
    filters = "; ".join(f"{name}: {value}" for name, value in design.filters.items())
    seeds = " and ".join(map(str, sorted(set(sheet["seed"]))))
    scope = "with" if design.is_related else "without"
    sentences = [
        f"We counted mentions of {' and '.join(population.targets)}, {scope} related names such as adjectives, using "
        f"Plenary {run['plenary_version'] or VERSION} (run {design.run} of {run['day']}; models: {models or 'none'}).",
        *([f"The speeches were restricted by {filters}."] if filters else []),
        f"We coded a random sample of {mention_count:,} mentions and {len(coded) - mention_count:,} likely misses, "
        f"stratified by language (seed {seeds}), and scored it with Plenary {VERSION}.",
    ]
    for target, rows in tables["accuracy"].groupby("target"):
        total = rows[rows["language"] == ALL].iloc[0]
        precision, recall = (_format_percentage(total, name) for name in ("precision", "recall"))
        sentences.append(f"For {target}, precision was {precision} and recall {recall}.")
        if uncoded := rows.loc[rows["coded_mentions"] + rows["coded_likely_misses"] == 0, "language"].tolist():
            sentences.append(f"These languages were not coded, and their counts are uncorrected: {', '.join(uncoded)}.")
    if (agreement := tables.get("agreement")) is not None:
        sentences += [
            f"On {row['coded']} mentions of {row['target']}, the model's stance label had an accuracy of "
            f"{_format_percentage(row, 'accuracy')} and a macro-F1 of {row['macro_f1']:.2f}."
            for _, row in agreement[agreement["language"] == ALL].iterrows()
        ]
    return f"{' '.join(sentences)} {_METHOD}\n\n{_REFERENCES}"


def _format_percentage(row: pd.Series[float], name: str) -> str:
    if pd.isna(row[name]):
        return "not estimated"
    return f"{row[name]:.3f} (95% interval {row[f'{name}_low']:.3f} to {row[f'{name}_high']:.3f})"
