// name: existing
MATCH (c:GraphRAGCommunity {index: $index})
WITH c, [(c)-[link:GRAPHRAG_HAS_MEMBER]->(n) | [elementId(n), elementId(link)]] AS links
WHERE links <> []
RETURN c.id AS community_id, links

// name: unlink
$$LEASED
CALL () {
  UNWIND $rows AS id
  MATCH ()-[link:GRAPHRAG_HAS_MEMBER]->() WHERE elementId(link) = id
  DELETE link
}
RETURN 1

// name: link
$$LEASED
CALL () {
  UNWIND $rows AS row
  MATCH (c:GraphRAGCommunity {id: row[0]})
  MATCH (n) WHERE elementId(n) = row[1]
  MERGE (c)-[:GRAPHRAG_HAS_MEMBER]->(n)
}
RETURN 1
