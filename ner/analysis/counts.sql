-- One row per tagged speech and target, including the rows whose count is zero.
SELECT target_name AS target, coalesce(hit_count, 0) AS mentions, speech_id, date, year, term, speaker_id, speaker_name, speaker_role,
    political_group, party, country, agenda_title, debate_type, delivery, text_kind, language, source, word_count,
    english_words, other_columns, {speech_attributes}
FROM (SELECT * FROM counted_speeches CROSS JOIN ({target_names}) target_names WHERE is_tagged) speech_targets
LEFT JOIN (
    SELECT target_name, speech_id, count(*) AS hit_count FROM ({hits}) hits GROUP BY target_name, speech_id
) hit_counts USING (target_name, speech_id)
