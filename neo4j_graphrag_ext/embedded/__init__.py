"""Neo4j with GDS as a child process, with no Docker and no system Java."""

from neo4j_graphrag_ext.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer"]
