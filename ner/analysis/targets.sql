-- Resolves each target to its entity keys. A target without a match raises an error that suggests the nearest names.
WITH name_matches AS (
    SELECT target_name, search_key, entity_key AS matched_key, is_related AS is_related_match, name = search_key AS is_exact,
        max(name = search_key) OVER (PARTITION BY target_name) AS has_exact
    FROM (
        -- The second spelling of "the Regulation (EC) No 1049/2001" is "regulation 1049/2001".
        SELECT *, explode(regexp_split(search_key || chr(31) || regexp_replace_all(
            search_key, '^the |[(](?:eu|ec|eec)(?:, euratom)?[)] (?:no[.]? )?|/(?:eu|ec|eec|jha)$', ''
        ), chr(31))) AS spelling
        FROM (SELECT target_name, lower_key(trim(coalesce(target_name, ''))) AS search_key FROM ({names}) target_names) search_keys
    ) spellings
    LEFT JOIN _targets ON spelling = name
), resolved_targets AS (
    -- `suggestion_join_key` joins an unresolved target to all rows of _targets with is_related = false, and a resolved one to none.
    SELECT DISTINCT target_name, search_key, matched_key, if(matched_key IS NULL, false, NULL) AS suggestion_join_key FROM name_matches
    WHERE has_exact IS NULL OR is_exact = has_exact AND (related OR NOT is_related_match)
), suggestions AS (
    SELECT target_name, search_key, matched_key, coalesce(canonical_name, name) AS suggestion, min(
        least(levenshtein(name, search_key), if(contains(' ' || name || ' ', ' ' || search_key || ' '), 1, 99))
        + if(entity_key LIKE 'name:%', 1.5, 0) + if(contains(name, ':') = contains(search_key, ':'), 0, 9) + length(name) / 1000
    ) AS distance
    FROM resolved_targets LEFT JOIN _targets ON suggestion_join_key = is_related
    LEFT JOIN (SELECT entity_id, name AS canonical_name FROM entities) canonical_names
        ON entity_key = entity_id AND name NOT LIKE 'in:%' AND name NOT LIKE 'subtype:%'
    GROUP BY target_name, search_key, matched_key, coalesce(canonical_name, name)
), ranked_suggestions AS (
    SELECT target_name, matched_key, if(distance < 2 + length(search_key) / 3, suggestion, NULL) AS suggestion,
        row_number() OVER (PARTITION BY target_name, matched_key ORDER BY distance, suggestion) AS suggestion_rank
    FROM suggestions
)
SELECT target_name, coalesce(matched_key, CAST(raise_error(
    'The warehouse has no entity or set called "' || coalesce(target_name, '') || '".' || coalesce(' The nearest names are: ' || nullif(concat_ws(
        ', ', max(if(suggestion_rank = 1, suggestion, NULL)), max(if(suggestion_rank = 2, suggestion, NULL)),
        max(if(suggestion_rank = 3, suggestion, NULL))
    ), '') || '.', '') || ' To count words, use uses_of or word_rates.'
) AS STRING)) AS entity_key
FROM ranked_suggestions WHERE suggestion_rank <= 3 GROUP BY target_name, matched_key
