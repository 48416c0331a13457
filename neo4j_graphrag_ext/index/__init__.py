"""Our own nodes in Neo4j. The statements are in `cypher/`, one file for each module."""
