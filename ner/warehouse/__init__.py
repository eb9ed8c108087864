"""The Delta tables: schema, reading, writing, locking, settings, and the plan of stale work."""
