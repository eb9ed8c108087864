"""Read-only queries, exports and reports on a warehouse, without Spark."""
