"""Spark infrastructure that the stages share."""
