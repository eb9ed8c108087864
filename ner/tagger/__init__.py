"""Sequence taggers: their networks, inference, serialization and the bundled models."""
