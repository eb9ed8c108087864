-- The CTEs that `estimate_stance` and `compare_stance` share. An observation is a mention that has a stance.
WITH selected_speeches AS (
    {cells}
), scored_mentions AS (
    SELECT * FROM (SELECT *, count(stance) OVER (PARTITION BY target_name) AS scored_count FROM ({hits}) hits) target_mentions
    JOIN selected_speeches USING (speech_id)
    WHERE is_used AND period IS NOT NULL AND cell_name IS NOT NULL AND if(scored_count > 0, stance IS NOT NULL, CAST(raise_error(
        'No mention of "' || target_name || '" has a stance. Only texts in the official languages are scored. '
        || 'To score the warehouse, use `plenary run`, with `--forget without` if it was made with `--without stance`.'
    ) AS BOOLEAN))
), observations AS (
    SELECT target_name, period, {compared_cell} AS cell_name, {is_baseline} AS is_baseline, day, speaker_cluster,
        stance AS total, CAST(1 AS DOUBLE) AS weight
    FROM scored_mentions WHERE {is_compared}
    UNION ALL SELECT error_value, error_value, error_value, CAST(error_value AS BOOLEAN), error_value, error_value,
        CAST(error_value AS DOUBLE), CAST(error_value AS DOUBLE)
    FROM ({argument_check}) argument_check
),
{contrast}, estimates AS (
    -- Each cell gets the variance of one more mention at a distance of 1 from its mean, since a few scores may agree by chance.
    SELECT *, cell_total / cell_size - coalesce(base_total / base_size, 0) AS estimate,
        sqrt(difference_variance + pow(cell_size, -2) + coalesce(pow(base_size, -2), 0)) AS standard_error,
        _t_quantile(degrees_of_freedom) AS t_value
    FROM contrasts
)
