"""Training methods from published papers, kept as baselines."""
