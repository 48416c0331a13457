"""A refresh: sync the records with the graph, then write the reports that are due."""
