"""Proposing a mapping for a graph of no known shape."""
