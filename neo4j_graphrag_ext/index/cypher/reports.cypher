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
MATCH (c)-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport) WHERE $$STANDING
RETURN collect(c {.id, .parent_id, .level, .child_count, .entity_count, .relationship_count,
                  .claim_count, title: r.title, rating: r.rating, kind: r.kind,
                  freshness: r.freshness, unseen_records: r.unseen_records,
                  report_tokens: r.tokens}) AS communities

// name: reports
UNWIND $ids AS id
MATCH (c:GraphRAGCommunity {id: id})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE c.index = $index AND $$STANDING
RETURN collect(r {.*, findings: [(r)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding) |
  f {.id, .text, .evidence, .record_ids, .all_records, .change, .changed_at, .position}]}) AS reports

// name: findings
UNWIND $ids AS id
MATCH (f:GraphRAGFinding {id: id}) WHERE f.index = $index
RETURN collect(f {.id, .text, .evidence, .record_ids, .all_records, .change, .changed_at})
  AS findings

// name: passage_ids
MATCH (c:GraphRAGCommunity {id: $id}) WHERE c.index = $index AND c.leaf
RETURN c.passage_ids AS ids

// name: passage
MATCH (p:GraphRAGPassage {id: $id}) WHERE $$PUBLISHED
RETURN $$COLUMNS AS passage

// name: lookup
UNWIND range(0, size($queries) - 1) AS position
CALL (position) {
  CALL db.index.fulltext.queryNodes('graphrag_passage_lookup', $queries[position]) YIELD node AS p
  WITH p WHERE $$PUBLISHED
  WITH p ORDER BY p.id
  RETURN collect(p) AS hits
}
RETURN position, [p IN hits[..$most] | $$COLUMNS] AS passages,
       COUNT {
         UNWIND hits AS p
         UNWIND range(0, size(p.kinds) - 1) AS line
         WITH p, line WHERE $ends[position] IN [p.sources[line], p.targets[line]]
         RETURN DISTINCT p.stable_ids[line]
       } AS total

// name: ancestors
UNWIND $ids AS id
MATCH (c:GraphRAGCommunity {id: id})
RETURN collect([id, [(c)<-[:GRAPHRAG_HAS_CHILD*0..]-(above) | above.id]]) AS paths
