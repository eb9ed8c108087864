"""Design-based estimators for the domains of a stratified simple random sample.

They have the form of Egami, Hinck, Stewart and Wei (2023): the sum of a prediction over the population, plus the coded
units' residuals divided by their inclusion probabilities. Each prediction is fitted without its own unit.

`units` has a row per unit and domain, with the columns of `add_sampling_weights`. `domain` lists the grouping keys.
"""

import numpy as np
import pandas as pd

from ner.analysis.validation.design import MENTION, STRATUM_COLUMNS, UNIT_COLUMNS

Z_SCORE = 1.959964
# The successes, and the failures, that Agresti and Coull (1998) add to a binomial sample.
_PSEUDO_COUNT = 2


def add_sampling_weights(units: pd.DataFrame, sheet: pd.DataFrame) -> pd.DataFrame:
    """Add the answers in `sheet` to `units`, with the size, the coded count and the mean verdict of their strata.

    A row of `units` represents `multiplicity` units. That is 1, unless the stratum's size has changed since the draw.
    """
    answers = sheet[[*UNIT_COLUMNS, "language", "kind", "verdict", "stance"]]
    units = answers.merge(units, on=UNIT_COLUMNS, how="outer", suffixes=("", "_now"))
    units = units.fillna({name: units.pop(f"{name}_now") for name in ("language", "kind")})
    strata = sheet.groupby(STRATUM_COLUMNS).agg(
        stratum_size=("stratum_size", "first"), coded_count=("verdict", "count"), probability=("verdict", "mean")
    )
    units = units.join(strata, on=STRATUM_COLUMNS)
    row_count = units.groupby(STRATUM_COLUMNS)["kind"].transform("size")
    size, coded_count = units["stratum_size"].fillna(row_count), units["coded_count"].fillna(0)
    # A stratum without a verdict keeps the model's decision.
    probability = units["probability"].fillna((units["kind"] == MENTION).astype(float))
    leave_one_out_factor = (coded_count / (coded_count - 1)).where(coded_count > 1, 0)
    return units.assign(
        stratum=units.groupby(STRATUM_COLUMNS).ngroup(),
        multiplicity=size / row_count,
        coded_count=coded_count,
        probability=probability,
        # The number of uncoded units that each coded unit represents.
        excess_weight=(size / coded_count - 1).where(coded_count > 0, 0),
        # The residual from the mean of the stratum's other verdicts.
        residual=((units["verdict"] - probability) * leave_one_out_factor).fillna(0),
    )


def estimate_counts(units: pd.DataFrame, domain: list[str]) -> pd.DataFrame:
    """Return the `count` of true mentions in each domain, and the `low` and `high` bounds of its 95% interval."""
    weight, multiplicity, is_coded = units["excess_weight"], units["multiplicity"], units["verdict"].notna()
    uncoded_count = multiplicity - is_coded
    variance_weight = multiplicity * weight
    # A stratum without an observed error would have no variance. As in Price and Bonett (2004), the strata of a domain
    # share the pseudo-observations, here in proportion to their contribution to the variance.
    stratum_weight, domain_weight = (
        variance_weight.groupby([units[name] for name in names]).transform("sum")
        for names in ([*domain, "stratum"], domain)
    )
    pseudo_count = (_PSEUDO_COUNT * stratum_weight / domain_weight).fillna(0)
    shrinkage = (2 * pseudo_count / (units["coded_count"] + 2 * pseudo_count)).fillna(0)
    smoothed = units["probability"] + shrinkage * (0.5 - units["probability"])
    verdicts = units["verdict"].fillna(0)
    terms = units[domain].assign(
        count=verdicts + uncoded_count * units["probability"] + weight * units["residual"],
        shift=uncoded_count * (smoothed - units["probability"]),
        expected_variance=variance_weight * smoothed * (1 - smoothed) * (1 - shrinkage),
        observed_variance=weight * (weight + 1) * units["residual"] * (verdicts - units["probability"]),
        minimum=verdicts,
        maximum=verdicts + uncoded_count,
        unit_count=multiplicity,
        validated_count=multiplicity * (units["coded_count"] > 0),
        coded=is_coded,
    )
    sums = terms.groupby(domain).sum()
    # The expected variance assumes that errors are spread evenly within a stratum; the observed variance does not.
    margin = Z_SCORE * np.sqrt(np.maximum(sums["expected_variance"], sums["observed_variance"]))
    count = sums["count"].clip(sums["minimum"], sums["maximum"])
    return sums[["coded", "unit_count", "validated_count"]].assign(
        count=count,
        low=np.minimum(count + sums["shift"] - margin, count).clip(lower=sums["minimum"]),
        high=np.maximum(count + sums["shift"] + margin, count).clip(upper=sums["maximum"]),
    )


def predict_stance(units: pd.DataFrame) -> pd.DataFrame:
    """Add to one target's `units` a `predicted_stance`, by regression of the coder's stance on the model's."""
    is_coded = units["stance"].notna()
    true_count, stance_count = (
        mask.groupby(units["stratum"]).transform("sum") for mask in (units["verdict"], is_coded)
    )
    # The inverse probability that a coded true mention has a stance too.
    response_weight = (true_count / stance_count).where(stance_count > 0, 0)
    is_missing = units["model_stance"].isna()
    features = np.column_stack([np.ones(len(units)), units["model_stance"].fillna(0), is_missing])
    coded_features, stances = features[is_coded], units.loc[is_coded, "stance"].to_numpy()
    # The ridge penalty keeps the fit defined for any sample.
    projection = np.linalg.solve(coded_features.T @ coded_features + np.eye(3), coded_features.T)
    prediction = features @ projection @ stances
    leverage = np.einsum("ij,ji->i", coded_features, projection)
    prediction[is_coded] = stances - (stances - prediction[is_coded]) / (1 - leverage)
    error = (units["stance"] - prediction).fillna(0)
    return units.assign(
        predicted_stance=prediction,
        stance_residual=response_weight * error,
        stance_weight=(units["excess_weight"] + 1) * response_weight,
        # A pseudo-observation with the error 1 keeps a small sample from having no variance.
        stance_variance=((error**2).sum() + 1) / (len(stances) + 1),
    )


def estimate_mean_stance(units: pd.DataFrame, domain: list[str]) -> pd.DataFrame:
    """Return the `mean` stance of each domain's true mentions, and its `margin`. `units` is from `predict_stance`."""
    keys = [units[name] for name in domain]
    uncoded_count = units["multiplicity"] - units["verdict"].notna()
    expected_count = units["verdict"].fillna(0) + uncoded_count * units["probability"]
    total = expected_count.groupby(keys).transform("sum")
    prediction = (expected_count * units["predicted_stance"]).groupby(keys).transform("sum") / total
    # The mean is a ratio, so a wrong link or a miss contributes its distance from that mean.
    residual = units["residual"] * (units["predicted_stance"] - prediction) + units["stance_residual"]
    weight, excess_stance_weight = units["excess_weight"], (units["stance_weight"] - 1).clip(lower=0)
    terms = units[domain].assign(
        mean=(expected_count * prediction + units["stance_residual"] + weight * residual) / total,
        expected_variance=expected_count * excess_stance_weight * units["stance_variance"] / total**2,
        observed_variance=weight * (weight + 1) * (residual / total) ** 2,
        coded=units["stance"].notna(),
        validated_share=expected_count * (units["stance_weight"] > 0) / total,
    )
    sums = terms[total > 0].groupby(domain).sum()
    margin = Z_SCORE * np.sqrt(np.maximum(sums["expected_variance"], sums["observed_variance"]))
    return sums[["coded", "validated_share"]].assign(mean=sums["mean"].clip(-1, 1), margin=margin)
