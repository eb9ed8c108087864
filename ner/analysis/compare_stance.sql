-- The difference between the mean stances of two cells, with Student's interval and test.
{stance}
SELECT target_name AS target, period, cell_name AS cell, CAST(baseline AS STRING) AS baseline, _round_estimate(estimate) AS difference,
    _round_estimate(if(estimate - t_value * standard_error < -2, -2, estimate - t_value * standard_error)) AS low,
    _round_estimate(if(estimate + t_value * standard_error > 2, 2, estimate + t_value * standard_error)) AS high,
    _p_value(z_value) AS p_value, _round_estimate(cell_total / cell_size) AS stance, _round_estimate(base_total / base_size) AS baseline_stance,
    CAST(cell_size AS BIGINT) AS mentions, CAST(base_size AS BIGINT) AS baseline_mentions
FROM (SELECT *, _normal_deviate(abs(estimate) / standard_error, degrees_of_freedom) AS z_value FROM estimates) tests
WHERE cell_size > 0 AND base_size > 0 ORDER BY target_name, period
