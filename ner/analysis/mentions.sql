-- The rows of entity_mentions for each target, with the left and right context for a concordance.
SELECT m.* EXCEPT (speech), target_name AS target,
    substring(speech, greatest(start_char - {context_length}, 0) + 1, least(start_char, {context_length})) AS left_context,
    substring(speech, end_char + 1, {context_length}) AS right_context
FROM _mentions_in_speeches m {target_join}
