"""Decide the spans of mentions from a tagger, dictionaries and citation patterns, and pass them to the linker."""
