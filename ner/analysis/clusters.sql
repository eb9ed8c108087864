-- The rows of a relation three times: clustered by day, by speaker, and by the pair of both.
SELECT *, if(clustering = 'speaker', '', day) AS day_id, if(clustering = 'day', '', speaker_cluster) AS speaker_cluster_id
FROM {relation} CROSS JOIN (SELECT explode(array('day', 'speaker', 'pair')) AS clustering) clusterings
