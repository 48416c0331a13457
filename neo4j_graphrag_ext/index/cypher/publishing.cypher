// name: published
MATCH (c:GraphRAGCommunity {index: $index})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
RETURN collect([c.id, c.digest, r.fingerprint, r.digest, r.kind, size(r.left_out_record_ids),
                r.tokens]) AS rows

// name: warn_readers
$$LOCKED
SET i.publishing_until = datetime.realtime() + duration({seconds: $seconds})
RETURN 1

// name: publish
$$LOCKED
CALL () {
  UNWIND $removed + [report IN $reports | report.properties.community_id] AS id
  MATCH (:GraphRAGCommunity {id: id})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
  WITH r, [(r)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding) | f] AS findings
  FOREACH (f IN findings | DETACH DELETE f)
  DETACH DELETE r
}
CALL () { UNWIND $removed AS id MATCH (c:GraphRAGCommunity {id: id}) DETACH DELETE c }
CALL () {
  UNWIND $communities AS row
  MERGE (c:GraphRAGCommunity {id: row.id})
  SET c = row
}
CALL () {
  UNWIND $communities AS row
  MATCH (:GraphRAGCommunity {id: row.id})<-[old:GRAPHRAG_HAS_CHILD]-()
  DELETE old
}
CALL () {
  UNWIND $communities AS row
  MATCH (c:GraphRAGCommunity {id: row.id})
  MATCH (parent:GraphRAGCommunity {id: row.parent_id})
  CREATE (parent)-[:GRAPHRAG_HAS_CHILD]->(c)
}
CALL () {
  UNWIND $communities AS row
  MATCH (c:GraphRAGCommunity {id: row.id})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
  SET r.level = c.level
}
CALL (i) {
  UNWIND $reports AS report
  MATCH (c:GraphRAGCommunity {id: report.properties.community_id})
  CREATE (c)-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
  SET r = report.properties, r.level = c.level, r.version = $properties.version
  FOREACH (finding IN report.findings |
    CREATE (r)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding) SET f = finding)
}
CALL () {
  UNWIND $citations AS pair
  MATCH (above:GraphRAGFinding {id: pair[0]})
  MATCH (below:GraphRAGFinding {id: pair[1]})
  CREATE (above)-[:GRAPHRAG_CITES]->(below)
}
SET i += $properties, i.publishing_until = datetime.realtime() + duration({seconds: $seconds})
$$RENEW
RETURN 1

// name: release_readers
// A large commit can outlast the lease, which is still ours unless another has taken it.
MATCH (i:GraphRAGIndex {id: $index_id}) SET i.revision = i.revision + 0
WITH i WHERE i.lease_token = $token
REMOVE i.publishing_until
$$RENEW
RETURN 1
