"""The `plenary` command. Handlers import their dependencies on demand, so that every subcommand starts quickly."""
