-- The cells of `compare_naming`: each sitting member on each day, with their mentions and the words in which they could be named.
WITH naming_speeches AS (
    SELECT speech_id, day, period, speaker_id, word_count FROM ({cells}) cells
    JOIN (SELECT speech_id, speaker_role FROM counted_speeches) speaker_roles USING (speech_id)
    WHERE is_used AND (roles IS NOT NULL OR speaker_role IS DISTINCT FROM 'chair')
), member_cells AS (
    SELECT person_id, day, explode(cell_names) AS cell_name FROM (
        SELECT person_id, CAST(date AS STRING) AS day,
            if(dimension = 'committee', named_committees, array({named_cell})) AS cell_names
        FROM (SELECT *, array_join(as_list(across), ',') AS dimension FROM sitting_members) members
        LEFT JOIN _party_labels ON named_party = party AND named_country = country
    ) member_values
)
SELECT period, cell_name AS first_cell, CAST(NULL AS STRING) AS second_cell, cell_name, day, person_id, words, coalesce(hit_count, 0) AS hit_count
FROM member_cells JOIN (SELECT period, day, sum(word_count) AS words FROM naming_speeches GROUP BY period, day) day_sizes USING (day)
LEFT JOIN (
    SELECT day, entity_id AS person_id, count(*) AS hit_count FROM mentions JOIN naming_speeches USING (speech_id)
    WHERE entity_id IS DISTINCT FROM speaker_id GROUP BY day, entity_id
) hit_counts USING (day, person_id)
