"""The results of the SQL functions, corrected by a coded sample.

An interval has two independent parts: the SQL function's, for the sampling of days and speakers, and the validation
sample's. Their margins are added in quadrature at each bound, as in Zou and Donner (2008).
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ner.analysis.validation.estimators import Z_SCORE, estimate_counts, estimate_mean_stance
from ner.analysis.validation.population import Population

_DOMAIN = ["target", "period", "cell"]
_WORD_UNIT = 10_000


@dataclass(frozen=True, kw_only=True)
class Correction:
    """The cells that `per`, `across` and `pools` define in `population`. `units` is from `add_sampling_weights`."""

    population: Population
    units: pd.DataFrame
    per: str
    across: str
    pools: str | None = None

    @cached_property
    def mention_counts(self) -> pd.DataFrame:
        """The rows of `rates` with the corrected `count`, and its bounds from the validation sample alone."""
        counts = estimate_counts(self._assign_cells(), _DOMAIN)
        counts["validated_share"] = counts["validated_count"] / counts["unit_count"]
        table = self._call_function("rates").join(counts, on=_DOMAIN, rsuffix="_count")
        table = table.fillna(dict.fromkeys(["count", "low_count", "high_count", "coded"], 0))
        return table[table["words"] > 0].astype({"coded": int})

    def correct_rates(self) -> pd.DataFrame:
        table = self.mention_counts
        count, scale = table["count"], _WORD_UNIT / table["words"]
        factor = (count / table["mentions"]).where(table["mentions"] > 0, 1)
        # Without a mention, `rates` has no variance for the misses. The Poisson variance is its lower bound.
        poisson_margin = Z_SCORE * np.sqrt(count) * scale
        lower_margin = np.maximum((table["rate"] - table["low"]) * factor, poisson_margin * (table["mentions"] == 0))
        upper_margin = np.maximum((table["high"] - table["rate"]) * factor.where(count > 0, 1), poisson_margin)
        return table[[*_DOMAIN, "mentions", "words"]].assign(
            uncorrected_rate=table["rate"],
            rate=count * scale,
            low=(count * scale - np.hypot(lower_margin, (count - table["low_count"]) * scale)).clip(lower=0),
            high=count * scale + np.hypot(upper_margin, (table["high_count"] - count) * scale),
            **table[["coded", "validated_share", "is_thin"]],
        )

    def compare_rates(self, cell: str, baseline: str) -> pd.DataFrame:
        table = self._call_function("compare_rates", cell=cell, baseline=baseline)
        first, second = _select_pair(table, self.mention_counts, cell, baseline)
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(first["count"] / first["words"] / (second["count"] / second["words"]))
            poisson_margin = Z_SCORE * np.sqrt(1 / first["count"] + 1 / second["count"])

            def compute_margin(bound: str, opposite_bound: str) -> pd.Series[float]:
                uncorrected_margin = np.abs(np.log(table[bound] / table["ratio"])).replace(np.inf, np.nan)
                # `p_value` is null if a cell has a single day, which gives no variance.
                cluster_margin = np.fmax(uncorrected_margin, poisson_margin).where(table["p_value"].notna())
                first_margin = np.log(first[f"{bound}_count"] / first["count"])
                second_margin = np.log(second[f"{opposite_bound}_count"] / second["count"])
                return pd.Series(np.sqrt(cluster_margin**2 + first_margin**2 + second_margin**2))

            lower_margin, upper_margin = compute_margin("low", "high"), compute_margin("high", "low")
        log_estimates = pd.DataFrame(
            {"ratio": log_ratio, "low": log_ratio - lower_margin, "high": log_ratio + upper_margin}
        )
        return table[[*_DOMAIN, "baseline"]].assign(
            uncorrected_ratio=table["ratio"],
            **log_estimates.apply(np.exp).replace(np.inf, np.nan),
            p_value=_compute_p_values(log_ratio, lower_margin.where(log_ratio > 0, upper_margin)),
        )

    def correct_stance(self) -> pd.DataFrame:
        """`units` must be from `predict_stance`, here and in `compare_stance`."""
        table = self._call_function("estimate_stance").join(self.mean_stances, on=_DOMAIN, how="inner")
        lower_margin, upper_margin = (
            np.hypot(table[bound] - table["stance"], table["margin"]) for bound in ("low", "high")
        )
        return table[[*_DOMAIN, "mentions"]].assign(
            uncorrected_stance=table["stance"],
            stance=table["mean"],
            low=(table["mean"] - lower_margin).clip(lower=-1),
            high=(table["mean"] + upper_margin).clip(upper=1),
            **table[["coded", "validated_share", "is_thin"]],
        )

    def compare_stance(self, cell: str, baseline: str) -> pd.DataFrame:
        table = self._call_function("compare_stance", cell=cell, baseline=baseline)
        first, second = _select_pair(table, self.mean_stances.reset_index(), cell, baseline)
        difference, validation_margin = first["mean"] - second["mean"], np.hypot(first["margin"], second["margin"])
        lower_margin, upper_margin = (
            np.hypot(table[bound] - table["difference"], validation_margin) for bound in ("low", "high")
        )
        return table[[*_DOMAIN, "baseline"]].assign(
            uncorrected_difference=table["difference"],
            difference=difference,
            low=(difference - lower_margin).clip(lower=-2),
            high=(difference + upper_margin).clip(upper=2),
            p_value=_compute_p_values(difference, pd.Series(lower_margin).where(difference > 0, upper_margin)),
        )

    @cached_property
    def mean_stances(self) -> pd.DataFrame:
        """The corrected `mean` of each cell, and its `margin` from the validation sample alone."""
        return estimate_mean_stance(self._assign_cells(), _DOMAIN)

    def _call_function(self, name: str, **arguments: str) -> pd.DataFrame:
        return self.population.call_function(name, per=self.per, across=self.across, pools=self.pools, **arguments)

    def _assign_cells(self) -> pd.DataFrame:
        cells = self.population.get_cells(per=self.per, across=self.across, pools=self.pools)
        return self.units.merge(cells, on="speech_id")


def _select_pair(comparisons: pd.DataFrame, estimates: pd.DataFrame, *cells: str) -> list[pd.DataFrame]:
    """Return, for each of `cells`, its rows of `estimates` in the order of `comparisons`."""
    return [comparisons[_DOMAIN].assign(cell=cell).merge(estimates, on=_DOMAIN, how="left") for cell in cells]


def _compute_p_values(estimates: pd.Series[float], margins: pd.Series[float]) -> pd.Series[float]:
    """Return two-sided p-values that are below 0.05 exactly if the absolute `estimates` exceed `margins`."""
    return (estimates.abs() / margins * Z_SCORE / math.sqrt(2)).map(math.erfc)
