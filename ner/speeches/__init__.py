"""Speech normalization: roles, groups, memberships, deduplication and the choice of primary versions."""
