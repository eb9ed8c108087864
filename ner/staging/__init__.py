"""Queries on the staging tables, which hold parsed input: `input_files`, `statements`, `recordings` and `rejects`."""
