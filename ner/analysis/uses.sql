-- The word matches with their offsets, their context, and the entity whose mention contains them.
WITH match_spans AS (
    SELECT target_name, speech_id, CAST(cumulative_length - length(matched_text) - 1 AS INT) AS start_char,
        CAST(cumulative_length - 2 AS INT) AS end_char
    FROM (
        SELECT *, sum(gap_length + length(matched_text)) OVER (
            PARTITION BY target_name, speech_id ORDER BY run_number, match_number ROWS UNBOUNDED PRECEDING
        ) AS cumulative_length
        FROM ({matches}) matches
    ) cumulative_lengths
), linked_spans AS (
    SELECT s.*, entity, entity_key, counted_key FROM match_spans s LEFT JOIN keyed_mentions m
    ON s.speech_id = m.speech_id AND s.start_char >= m.start_char AND s.start_char < m.end_char
), contexts AS (
    SELECT *, substring(text, start_char + 1, end_char - start_char) AS surface_form,
        substring(text, greatest(start_char - 400, 0) + 1, least(start_char, 400)) AS preceding_text,
        substring(text, end_char + 1, 400) AS following_text
    FROM linked_spans JOIN counted_speeches USING (speech_id)
)
SELECT target_name AS target, surface_form AS text, date, year, term, speaker_name, speaker_role, political_group, party, country,
    agenda_title, debate_type, delivery, text_kind,
    regexp_replace_all(preceding_text, '(?s)^.*(?:[.!?] |\n)', '') || surface_form
        || regexp_extract(following_text, '^[^\n]*?(?:[.!?]\B|(?m:$))', 0) AS sentence,
    right(preceding_text, {context_length}) AS left_context, left(following_text, {context_length}) AS right_context, entity, entity_key,
    path, source, speaker_id, speaker_group, speech_id, uri, start_char, end_char, language, other_columns,
    {speech_attributes}, counted_key
FROM contexts
