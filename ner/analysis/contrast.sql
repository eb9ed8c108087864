-- The totals of a cell and of its baseline, and the two-way clustered variance of the contrast between their means.
-- Each row of the relation `observations` has a `total` and a `weight`, and a mean is sum(total) / sum(weight).
-- Without baseline rows, `difference_variance` is the variance of the cell's own mean.
cluster_totals AS (
    SELECT target_name, period, cell_name, clustering,
        sum(if(is_baseline, 0, total)) AS cell_total, sum(if(is_baseline, 0, weight)) AS cell_weight,
        sum(if(is_baseline, total, 0)) AS base_total, sum(if(is_baseline, weight, 0)) AS base_weight
    FROM ({clustered_observations}) clustered_observations GROUP BY target_name, period, cell_name, clustering, day_id, speaker_cluster_id
), cluster_means AS (
    SELECT *, nullif(sum(cell_weight) OVER clusters, 0) AS cell_size, nullif(sum(base_weight) OVER clusters, 0) AS base_size,
        sum(cell_total) OVER clusters / nullif(sum(cell_weight) OVER clusters, 0) AS cell_mean,
        sum(base_total) OVER clusters / nullif(sum(base_weight) OVER clusters, 0) AS base_mean,
        -- Kish's effective number of clusters.
        pow(sum(cell_weight) OVER clusters, 2) / nullif(sum(pow(cell_weight, 2)) OVER clusters, 0) AS cell_clusters,
        pow(sum(base_weight) OVER clusters, 2) / nullif(sum(pow(base_weight, 2)) OVER clusters, 0) AS base_clusters
    FROM cluster_totals WINDOW clusters AS (PARTITION BY target_name, period, cell_name, clustering)
), cluster_errors AS (
    SELECT *, coalesce((cell_total - cell_mean * cell_weight) / cell_size * sqrt(cell_clusters / nullif(cell_clusters - 1, 0)), 0) AS cell_error,
        coalesce((base_total - base_mean * base_weight) / base_size * sqrt(base_clusters / nullif(base_clusters - 1, 0)), 0) AS base_error
    FROM cluster_means
), clustering_totals AS (
    SELECT target_name, period, cell_name, clustering, sum(cell_total) AS cell_total, max(cell_size) AS cell_size,
        sum(base_total) AS base_total, max(base_size) AS base_size, sum(pow(cell_error - base_error, 2)) AS difference_variance,
        sum(pow(coalesce(cell_error / nullif(cell_mean, 0), 0) - coalesce(base_error / nullif(base_mean, 0), 0), 2)) AS log_ratio_variance,
        min(if(clustering = 'day', least(cell_clusters, base_clusters), least(nullif(cell_clusters, 1), nullif(base_clusters, 1)))) AS cluster_count
    FROM cluster_errors GROUP BY target_name, period, cell_name, clustering
), contrasts AS (
    SELECT target_name, period, cell_name, max(cell_total) AS cell_total, max(cell_size) AS cell_size,
        max(base_total) AS base_total, max(base_size) AS base_size,
        {difference_variance} AS difference_variance, {log_ratio_variance} AS log_ratio_variance, {degrees_of_freedom} AS degrees_of_freedom
    FROM clustering_totals GROUP BY target_name, period, cell_name
)
