"""Cited answers to whole-corpus questions over an existing Neo4j graph."""
