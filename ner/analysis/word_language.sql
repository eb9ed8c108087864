-- The single language that `word_rates` is restricted to, or NULL. Without it, speeches in other languages would lower a group's rate.
-- The language must have over 90% of the matches of every word that occurs, and under 90% of all tagged words.
SELECT if(count(DISTINCT language) = 1 AND min(match_ratio) > 0.9 AND max(word_ratio) < 0.9, max(language), NULL) AS word_language
FROM (
    SELECT max_by(language, match_count) AS language, max(match_count) / sum(match_count) AS match_ratio
    FROM (
        SELECT target_name, language, count(*) AS match_count FROM word_matches JOIN counted_speeches USING (speech_id)
        GROUP BY target_name, language
    ) match_counts
    GROUP BY target_name
) dominant_languages
JOIN (
    SELECT language, sum(word_count) / sum(sum(word_count)) OVER () AS word_ratio FROM counted_speeches WHERE is_tagged GROUP BY language
) language_sizes USING (language)
