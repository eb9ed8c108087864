"""Link the names that a single speech leaves unresolved, using the mentions of the whole corpus."""
