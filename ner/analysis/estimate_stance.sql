-- The mean stance per period and cell, with Student's interval.
{stance}, label_counts AS (
    SELECT target_name, period, cell_name, count_if(stance_label = 'negative') AS negative_count, count_if(stance_label = 'neutral') AS neutral_count,
        count_if(stance_label = 'positive') AS positive_count, count(DISTINCT speaker_id) AS speakers, count(DISTINCT day) AS days,
        max(if(speaker_id IS NULL, NULL, speaker_count)) AS top_speaker_count, min(length(first_cell)) AS separator_offset
    FROM (SELECT *, count(*) OVER (PARTITION BY target_name, period, cell_name, speaker_id) AS speaker_count FROM scored_mentions) speaker_counts
    GROUP BY target_name, period, cell_name
)
SELECT target_name AS target, period, cell_name AS cell, CAST(cell_size AS BIGINT) AS mentions, _round_estimate(estimate) AS stance,
    _round_estimate(if(estimate - t_value * standard_error < -1, -1, estimate - t_value * standard_error)) AS low,
    _round_estimate(if(estimate + t_value * standard_error > 1, 1, estimate + t_value * standard_error)) AS high,
    round(negative_count / cell_size, 3) AS negative_share, round(neutral_count / cell_size, 3) AS neutral_share,
    round(positive_count / cell_size, 3) AS positive_share, speakers, round(top_speaker_count / cell_size, 2) AS top_speaker_share, days,
    cell_size < 10 OR days < 3 OR coalesce(2 * top_speaker_count > cell_size, false) AND NOT {is_by_speaker} AS is_thin, {cell_parts}
FROM estimates LEFT JOIN label_counts USING (target_name, period, cell_name) ORDER BY target_name, period, cell
