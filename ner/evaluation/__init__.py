"""Scores, agreement and annotation file formats."""
