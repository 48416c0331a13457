"""The user's graph: the connection, mappings and owners, and reading it as records."""
