"""The SQL for two-way clustered variances, and for the distributions that turn them into intervals and p-values."""

from ner.analysis.dialects import Macros
from ner.analysis.sql_text import render_sql

DISTRIBUTION_MACROS: Macros = {
    # Wallace's (1959) transformation of Student's t to a normal deviate, and its inverse at the 97.5% quantile.
    "_normal_deviate": (
        ["t DOUBLE", "df DOUBLE"],
        "(8 * df + 1) / (8 * df + 3) * sqrt(df * ln(1 + t * t / df))",
    ),
    "_t_quantile": (["df DOUBLE"], "sqrt(df * (exp(pow(1.959964 * (8 * df + 3) / (8 * df + 1), 2) / df) - 1))"),
    # Wilson and Hilferty's (1931) approximation, at the normal deviate z.
    "_gamma_quantile": (
        ["mu DOUBLE", "sigma2 DOUBLE", "z DOUBLE"],
        "if(z IS NULL, NULL, mu * pow(greatest(1 - sigma2 / pow(3 * nullif(mu, 0), 2) "
        "+ z * sqrt(sigma2) / (3 * nullif(mu, 0)), 0), 3))",
    ),
    # Formula 26.2.19 of Abramowitz and Stegun, whose absolute error is below 3e-7.
    "_p_value": (
        ["z DOUBLE"],
        "if(z > 4.85, 1e-6, round(pow(1 + z * (0.049867347 + z * (0.0211410061 + z * (0.0032776263 "
        "+ z * (0.0000380036 + z * (0.0000488906 + z * 0.000005383))))), -16), 6))",
    ),
}
# An aggregate over the three clusterings. A single day gives no variance, and a single speaker is no sample.
_DEGREES_OF_FREEDOM = """if(min(if(clustering = 'day', cluster_count, NULL)) > 1,
    greatest(min(if(cluster_count > 1, cluster_count, NULL)) - 1, 1), NULL)"""


def build_placeholders() -> dict[str, str]:
    """Return the SQL for the placeholders of the templates that cluster, by name."""
    variances = ("count_variance", "difference_variance", "log_ratio_variance")
    placeholders = {
        "degrees_of_freedom": _DEGREES_OF_FREEDOM,
        **{column: _build_two_way_variance(column) for column in variances},
        **{
            f"clustered_{relation}": render_sql("clusters", relation=relation)
            for relation in ("selected_speeches", "hit_counts", "observations")
        },
    }
    return placeholders | {"contrast": render_sql("contrast", **placeholders)}


def _build_two_way_variance(column: str) -> str:
    """Return an aggregate that combines the variances in `column` of the three clusterings.

    It is the estimator of Cameron, Gelbach and Miller (2011), or the larger one-way variance if that exceeds it.
    """
    return f"greatest(sum(if(clustering = 'pair', -{column}, {column})), max(if(clustering = 'pair', 0, {column})))"
