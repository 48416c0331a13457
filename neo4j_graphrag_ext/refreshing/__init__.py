"""A refresh: choose the indexes, prepare each, check the cost, then write and publish."""
