"""Exact queries: a typed form, compiled from the mapping to Cypher, and run as a table."""
