// name: communities
$$LEASED
CALL () {
  MATCH (c:GraphRAGCommunity {index: $index}) WITH c LIMIT $most / 20
  WITH c, [(c)-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport) | r] AS reports,
       [(c)-[:GRAPHRAG_HAS_REPORT]->()-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding) | f] AS findings
  FOREACH (n IN findings + reports + c | DETACH DELETE n)
  RETURN count(*) AS deleted
}
RETURN deleted

// name: passages
$$LEASED
CALL () {
  MATCH (n:GraphRAGPassage {index: $index}) WITH n LIMIT $most
  DETACH DELETE n RETURN count(*) AS deleted
}
RETURN deleted

// name: plans
$$LEASED
CALL () {
  UNWIND ['grt-' + $tag, 'grb-' + $tag] AS prefix
  MATCH (n:GraphRAGPlan) WHERE n.id STARTS WITH prefix WITH n LIMIT $most
  DETACH DELETE n RETURN count(*) AS deleted
}
RETURN deleted

// name: changes
$$LEASED
CALL () {
  MATCH (n:GraphRAGChange) WHERE n.id STARTS WITH 'grh-' + $tag WITH n LIMIT $most
  DETACH DELETE n RETURN count(*) AS deleted
}
RETURN deleted

// name: index
$$LOCKED
CALL () { MATCH (n:GraphRAGRun) WHERE n.id STARTS WITH 'grn-' + $tag DETACH DELETE n }
DETACH DELETE i
RETURN 1

// name: any_index
MATCH (:GraphRAGIndex) RETURN 1 LIMIT 1
