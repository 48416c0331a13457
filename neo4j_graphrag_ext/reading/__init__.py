"""From the user's graph, whatever its shape, to records."""
