-- The observations of `compare_rates`: each target's mentions in each speech of the two cells, weighted by its words.
SELECT target_name, period, {compared_cell} AS cell_name, {is_baseline} AS is_baseline, day, speaker_cluster,
    CAST(coalesce(hit_count, 0) AS DOUBLE) AS total, word_count AS weight
FROM (
    SELECT * FROM selected_speeches CROSS JOIN ({target_names}) target_names
    WHERE is_used AND period IS NOT NULL AND {is_compared}
) speech_targets
LEFT JOIN (SELECT target_name, speech_id, count(*) AS hit_count FROM ({hits}) hits GROUP BY target_name, speech_id) hit_counts
USING (target_name, speech_id)
