"""The tables and the methods paragraph of `plenary validate score`."""

import logging
from dataclasses import dataclass, replace

import pandas as pd

from ner.analysis.validation import accuracy
from ner.analysis.validation.correction import Correction
from ner.analysis.validation.design import ALL, MENTION, STRATUM_COLUMNS, UNIT_COLUMNS
from ner.analysis.validation.estimators import add_sampling_weights, predict_stance
from ner.analysis.validation.population import Population
from ner.errors import PlenaryError

log = logging.getLogger(__name__)

# An erasure removes a few speeches from earlier runs too.
_MAX_CHANGED_MENTION_FRACTION = 0.02
_MIN_STANCE_COUNT = 10


@dataclass(frozen=True, kw_only=True)
class Breakdown:
    """The arguments of the SQL functions that define the cells. `pair` is a cell and its baseline."""

    per: str | None = None
    across: str = ALL
    pools: str | None = None
    pair: tuple[str, str] | None = None


def score_sheet(sheet: pd.DataFrame, population: Population, breakdown: Breakdown) -> dict[str, pd.DataFrame]:
    """Return the result tables by name. `sheet` is from `read_sheets`, and was drawn from `population`."""
    _check_population(sheet, population)
    units = add_sampling_weights(population.units, sheet)
    correction = Correction(
        population=population, units=units, per=breakdown.per or "year", across=breakdown.across, pools=breakdown.pools
    )
    tables = {"accuracy": _build_accuracy_table(units, has_likely_misses=True), "rates": correction.correct_rates()}
    # The default periods are those of `rates` and of `compare_rates`.
    comparison = replace(correction, per=breakdown.per or ALL)
    if breakdown.pair:
        tables["ratios"] = comparison.compare_rates(*breakdown.pair)
    stance_units = [
        predict_stance(rows)
        for _, rows in units.groupby("target")
        if len(rows.dropna(subset=["stance", "model_stance"])) >= _MIN_STANCE_COUNT
    ]
    if stance_units:
        units = pd.concat(stance_units)
        tables["agreement"] = _sort_by_language(accuracy.estimate_agreement(units))
        tables["stance"] = replace(correction, units=units).correct_stance()
        if breakdown.pair:
            tables["differences"] = replace(comparison, units=units).compare_stance(*breakdown.pair)
    elif sheet["stance"].notna().any():
        log.warning(
            "Stance is not scored: fewer than %d mentions have both your stance and the model's.", _MIN_STANCE_COUNT
        )
    return tables


def score_accuracy(sheet: pd.DataFrame, *, has_likely_misses: bool) -> pd.DataFrame:
    """Return the table of precision and recall from `sheet` alone."""
    units = add_sampling_weights(sheet[[*UNIT_COLUMNS, "language", "kind"]], sheet)
    return _build_accuracy_table(units, has_likely_misses=has_likely_misses)


def _build_accuracy_table(units: pd.DataFrame, *, has_likely_misses: bool) -> pd.DataFrame:
    table = accuracy.estimate_precision(units)
    if has_likely_misses:
        table = table.join(accuracy.estimate_recall(units), how="outer")
    count_columns = [name for name in table.columns if name.endswith(("mentions", "misses"))]
    table[count_columns] = table[count_columns].fillna(0).astype(int)
    return _sort_by_language(table.reset_index())


def _sort_by_language(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values(["target", "language"], key=lambda column: column.replace(ALL, ""))


def _check_population(sheet: pd.DataFrame, population: Population) -> None:
    """Raise `PlenaryError` if the strata of mentions in `population` are not those that `sheet` was drawn from."""
    drawn_sizes = sheet[sheet["kind"] == MENTION].groupby(STRATUM_COLUMNS)["stratum_size"].first()
    sizes = population.units.groupby(STRATUM_COLUMNS).size().reindex(drawn_sizes.index, fill_value=0)
    if (sizes - drawn_sizes).abs().sum() > _MAX_CHANGED_MENTION_FRACTION * drawn_sizes.sum():
        raise PlenaryError(
            f"The sheet was drawn from {drawn_sizes.sum():,} mentions, but run {population.design.run} of this "
            f"warehouse has {sizes.sum():,} in those strata. Pass the --warehouse that the sample was drawn from."
        )
