-- The entities whose rate in a cell exceeds their rate in all other cells, scored by Rayson and Garside's log-likelihood.
WITH compared_speeches AS (
    SELECT * FROM ({cells}) cells WHERE is_used AND cell_name IS NOT NULL
), cell_sizes AS (
    -- A speech may be in several cells, and counts once among the other words.
    SELECT cell_name, sum(word_count) AS words, round(sum(sum(word_count / cell_count)) OVER () - sum(word_count), 3) AS other_words
    FROM (SELECT *, count(*) OVER (PARTITION BY speech_id) AS cell_count FROM compared_speeches) speech_copies GROUP BY cell_name
), focus_cells AS (
    SELECT * FROM cell_sizes WHERE (focus IS NULL OR cell_name = CAST(focus AS STRING)) AND words > 0 AND other_words > 0
    UNION ALL SELECT error_value, CAST(error_value AS DOUBLE), CAST(error_value AS DOUBLE) FROM (
        SELECT CAST(raise_error(
            'Invalid focus: no selected speech has the cell "' || CAST(focus AS STRING) || '". The nearest is "' || nearest_cell || '".'
        ) AS STRING) AS error_value
        FROM (
            SELECT min_by(cell_name, distance) AS nearest_cell, max(is_focus) AS has_focus FROM (
                SELECT cell_name, cell_name = CAST(focus AS STRING) AS is_focus, levenshtein(lower(cell_name), lower(CAST(focus AS STRING))) AS distance
                FROM cell_sizes
            ) cell_distances
        ) focus_lookup
        WHERE NOT has_focus
    ) focus_check
), counted_mentions AS (
    SELECT speech_id, if(related, entity_key, bare_key) AS entity_key FROM _counted_mentions WHERE related OR NOT is_shared
), cell_counts AS (
    SELECT entity_key, cell_name, count(*) AS cell_count, count(DISTINCT speaker_id) AS speakers, count(DISTINCT day) AS days
    FROM counted_mentions JOIN (SELECT * FROM compared_speeches SEMI JOIN focus_cells USING (cell_name)) focus_speeches USING (speech_id)
    GROUP BY entity_key, cell_name
), total_counts AS (
    -- Subtraction is faster than counting, because usually far fewer speeches are excluded than compared.
    SELECT entity_key, entity, type, subtype, if(related, mentions, bare_mentions) - coalesce(excluded_count, 0) AS total_count
    FROM _target_totals LEFT JOIN (
        SELECT entity_key, count(*) AS excluded_count FROM counted_mentions
        SEMI JOIN (SELECT speech_id FROM counted_speeches ANTI JOIN compared_speeches USING (speech_id)) excluded_speeches USING (speech_id)
        GROUP BY entity_key
    ) excluded_counts USING (entity_key)
), contingency_table AS (
    SELECT *, total_count - cell_count AS complement_count, total_count * words / (words + other_words) AS expected_count
    FROM cell_counts JOIN total_counts USING (entity_key)
    JOIN focus_cells USING (cell_name)
)
SELECT cell_name AS cell, entity, type, subtype, cell_count AS mentions, per_10000(cell_count / words) AS rate,
    complement_count AS other_mentions, per_10000(complement_count / other_words) AS other_rate,
    -- A count of zero is replaced by 0.5, so that the ratio is finite.
    round(log2(cell_count / words * other_words / greatest(complement_count, 0.5)), 2) AS log_ratio,
    round(2 * (
        cell_count * ln(cell_count / expected_count) + complement_count * ln(greatest(complement_count, 1) / (total_count - expected_count))
    ), 2) AS log_likelihood,
    speakers, days, entity_key
FROM contingency_table WHERE cell_count > expected_count
ORDER BY cell, log_likelihood DESC, entity_key
