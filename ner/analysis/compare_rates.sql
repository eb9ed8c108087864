-- The ratio of the rates of two cells. Given their sum, the two counts are binomial, so this is the score test with Wilson's interval.
-- The variance is multiplied by a design effect: the clustered variance divided by Poisson's, averaged over two scales.
WITH selected_speeches AS (
    {cells}
), observations AS (
    {observations}
    UNION ALL SELECT error_value, error_value, error_value, CAST(error_value AS BOOLEAN), error_value, error_value,
        CAST(error_value AS DOUBLE), CAST(error_value AS DOUBLE)
    FROM ({argument_check}) argument_check
),
{contrast}, design_effects AS (
    SELECT *, cell_total + base_total AS both_totals, cell_size / base_size AS size_ratio, greatest(1, (
        difference_variance / nullif(cell_total / pow(cell_size, 2) + base_total / pow(base_size, 2), 0)
        + log_ratio_variance / (coalesce(1 / nullif(cell_total, 0), 0) + coalesce(1 / nullif(base_total, 0), 0) + 1e-12)
    ) / 2) AS design_effect
    FROM contrasts WHERE cell_size > 0 AND base_size > 0
), score_tests AS (
    -- The ends of the interval are the roots in x of (cell_total - x * base_total)^2 = x * critical_value.
    SELECT *, pow(_t_quantile(degrees_of_freedom), 2) * design_effect * both_totals AS critical_value, _normal_deviate(
        abs(cell_total - size_ratio * base_total) / sqrt(design_effect * greatest(both_totals, 1) * size_ratio), degrees_of_freedom
    ) AS z_value
    FROM design_effects
), roots AS (
    SELECT *, cell_total * base_total + (critical_value + sqrt(critical_value * (critical_value + 4 * cell_total * base_total))) / 2 AS root_term
    FROM score_tests
)
SELECT target_name AS target, period, cell_name AS cell, CAST(baseline AS STRING) AS baseline,
    _round_estimate(cell_total / nullif(base_total, 0) / size_ratio) AS ratio,
    _round_estimate(pow(cell_total, 2) / (root_term + 1e-12) / size_ratio) AS low,
    _round_estimate(root_term / pow(nullif(base_total, 0), 2) / size_ratio) AS high, _p_value(z_value) AS p_value,
    per_10000(cell_total / cell_size) AS rate, per_10000(base_total / base_size) AS baseline_rate,
    CAST(cell_total AS BIGINT) AS mentions, CAST(base_total AS BIGINT) AS baseline_mentions
FROM roots ORDER BY target_name, period
