"""Validation of a target's mentions on a coded sample, and correction of its rates. See docs/validating.md."""
