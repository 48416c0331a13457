"""Cost, speed and recall of the product on real Neo4j, against a scripted model."""
