// name: communities
UNWIND $ids AS id
MATCH (c:GraphRAGCommunity {id: id}) WHERE c.index = $index
$$COMMUNITIES

// name: children
UNWIND $ids AS id
MATCH (:GraphRAGCommunity {id: id})-[:GRAPHRAG_HAS_CHILD]->(c:GraphRAGCommunity)
$$COMMUNITIES

// name: all_communities
MATCH (c:GraphRAGCommunity {index: $index})
$$COMMUNITIES

// name: community_rows
MATCH (c)-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WITH c, r ORDER BY c.level, c.id
RETURN collect(c {.id, .parent_id, .level, .child_count, .entity_count, .relationship_count,
                  .claim_count, title: r.title, rating: r.rating, kind: r.kind,
                  report_tokens: r.tokens}) AS communities

// name: reports
UNWIND $ids AS id
MATCH (c:GraphRAGCommunity {id: id})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE c.index = $index
RETURN collect(r {.*, findings: [(r)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding) |
  f {.id, .text, .evidence, .record_ids, .all_records, .position}]}) AS reports

// name: findings
UNWIND $ids AS id
MATCH (f:GraphRAGFinding {id: id}) WHERE f.index = $index
RETURN collect(f {.id, .text, .evidence, .record_ids, .all_records}) AS findings

// name: member_keys
MATCH (c:GraphRAGCommunity {index: $index}) WHERE c.leaf
RETURN c.member_keys AS keys

// name: member_names
MATCH (c:GraphRAGCommunity {index: $index}) WHERE c.leaf
RETURN c.id AS id, c.member_names AS names

// name: leaves_with
MATCH (c:GraphRAGCommunity {index: $index})
WHERE any(key IN c.member_keys WHERE key = $name OR key ENDS WITH $labelled)
   OR any(name IN c.member_names WHERE toLower(name) = toLower($name))
RETURN c.id AS id, c.passage_ids AS passage_ids LIMIT $most

// name: is_published
MATCH (c:GraphRAGCommunity {id: $community_id}) WHERE $passage_id IN c.passage_ids
RETURN 1

// name: ancestors
UNWIND $ids AS id
MATCH (c:GraphRAGCommunity {id: id})
RETURN collect([id, [(c)<-[:GRAPHRAG_HAS_CHILD*0..]-(above) | above.id]]) AS paths
