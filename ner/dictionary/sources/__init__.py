"""Readers for the sources from which dictionaries are built."""
