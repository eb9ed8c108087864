"""Precision, recall and the agreement on stance, by target and language. `units` is from `add_sampling_weights`."""

import numpy as np
import pandas as pd

from ner.analysis.validation.design import ALL, MENTION
from ner.analysis.validation.estimators import Z_SCORE, estimate_counts
from ner.analysis.validation.sheet_reader import STANCE_BY_LABEL

_DOMAIN = ["target", "language"]


def estimate_precision(units: pd.DataFrame) -> pd.DataFrame:
    """Return the fraction of the mentions that are correct. The total omits the languages that were not coded."""
    mentions = _add_totals(units[units["kind"] == MENTION])
    true_counts = estimate_counts(mentions[mentions["coded_count"] > 0], _DOMAIN)
    precision = true_counts[["count", "low", "high"]].div(true_counts["unit_count"], axis=0)
    return _count_units(mentions, "mentions").join(precision.set_axis(_list_interval_columns("precision"), axis=1))


def estimate_recall(units: pd.DataFrame) -> pd.DataFrame:
    """Return the fraction of the true mentions that were found, for the languages whose strata were all coded."""
    is_complete = units.groupby(_DOMAIN)["coded_count"].transform("min") > 0
    is_mention = units["kind"] == MENTION
    true_positives, false_negatives = (
        estimate_counts(_add_totals(units[is_complete & mask]), _DOMAIN) for mask in (is_mention, ~is_mention)
    )
    true_positives, false_negatives = (counts.fillna(0) for counts in true_positives.align(false_negatives))

    def compute_recall(positive_column: str, negative_column: str) -> pd.Series[float]:
        return true_positives[positive_column] / (true_positives[positive_column] + false_negatives[negative_column])

    # The two counts come from independent strata, so their margins add in quadrature.
    recall = compute_recall("count", "count")
    lower_margin = np.hypot(
        (recall - compute_recall("low", "count")).fillna(0), recall - compute_recall("count", "high")
    )
    upper_margin = np.hypot(
        compute_recall("high", "count") - recall, (compute_recall("count", "low") - recall).fillna(0)
    )
    estimates = recall, recall - lower_margin, recall + upper_margin
    interval = pd.DataFrame(dict(zip(_list_interval_columns("recall"), estimates, strict=True)))
    return _count_units(_add_totals(units[~is_mention]), "likely_misses").join(interval.clip(0, 1), how="outer")


def estimate_agreement(units: pd.DataFrame) -> pd.DataFrame:
    """Return how well the model's stance labels agree with the coder's, weighted to represent all mentions."""
    pairs = _add_totals(units.dropna(subset=["stance", "model_label"]))
    rows = []
    for domain, pair_rows in pairs.groupby(_DOMAIN):
        weights, stances = (pair_rows[name].to_numpy() for name in ("stance_weight", "stance"))
        predictions = pair_rows["model_label"].map(STANCE_BY_LABEL).to_numpy()
        accuracy = np.average(stances == predictions, weights=weights)
        f1_scores = [
            2 * (weights @ (is_true & is_predicted)) / (weights @ is_true + weights @ is_predicted)
            for label in np.union1d(stances, predictions)
            for is_true, is_predicted in [(stances == label, predictions == label)]
        ]
        # Wilson's interval at Kish's effective sample size.
        z2_per_unit = Z_SCORE**2 * (weights @ weights) / weights.sum() ** 2
        margin = np.sqrt(z2_per_unit * accuracy * (1 - accuracy) + z2_per_unit**2 / 4)
        low, high = ((accuracy + z2_per_unit / 2 + sign * margin) / (1 + z2_per_unit) for sign in (-1, 1))
        rows.append((*domain, len(pair_rows), accuracy, low, high, np.mean(f1_scores)))
    return pd.DataFrame(rows, columns=[*_DOMAIN, "coded", *_list_interval_columns("accuracy"), "macro_f1"])


def _add_totals(units: pd.DataFrame) -> pd.DataFrame:
    """Repeat `units` under the language `ALL`. The column `stratum` keeps their strata apart."""
    return pd.concat([units, units[units["language"] != ALL].assign(language=ALL)], ignore_index=True)


def _count_units(units: pd.DataFrame, name: str) -> pd.DataFrame:
    counts = units.groupby(_DOMAIN).agg(**{name: ("multiplicity", "sum"), f"coded_{name}": ("verdict", "count")})
    return counts.round()


def _list_interval_columns(name: str) -> list[str]:
    return [name, f"{name}_low", f"{name}_high"]
