// name: stage
$$LEASED
FOREACH (row IN $rows |
  MERGE (d:GraphRAGDraft {id: row[0]})
  SET d.index = $index, d.community_id = row[1], d.staged = row[2])
RETURN 1

// name: staged
MATCH (d:GraphRAGDraft) WHERE d.id STARTS WITH $prefix
RETURN d.community_id AS id, d.staged AS staged ORDER BY d.id

// name: apply
// Children come before their parents, so a parent may be made here and filled in later.
$$LOCKED
FOREACH (row IN $rows |
  MERGE (planned:GraphRAGPlan {id: row.planned.id}) SET planned = row.planned
  MERGE (c:GraphRAGCommunity {id: row.community.id}) SET c = row.community
  MERGE (r:GraphRAGReport {id: row.report.id}) SET r = row.report
  MERGE (c)-[:GRAPHRAG_HAS_REPORT]->(r)
  FOREACH (finding IN row.findings |
    MERGE (f:GraphRAGFinding {id: finding.id}) SET f = finding
    MERGE (r)-[:GRAPHRAG_HAS_FINDING]->(f))
  FOREACH (id IN [id IN [row.community.parent_id] WHERE id IS NOT NULL] |
    MERGE (parent:GraphRAGCommunity {id: id}) ON CREATE SET parent.index = $index
    MERGE (parent)-[:GRAPHRAG_HAS_CHILD]->(c)))
WITH i
CALL () {
  UNWIND $rows AS row
  MATCH (c:GraphRAGCommunity {id: row.community.id})-[:GRAPHRAG_HAS_REPORT]->(r)
  WITH [(above)-[old:GRAPHRAG_HAS_CHILD]->(c) WHERE above.id <> coalesce(c.parent_id, '') | old]
       + [(r)-[:GRAPHRAG_HAS_FINDING]->(f)-[old:GRAPHRAG_CITES]->(below)
          WHERE NOT below.id IN f.evidence | old] AS links,
       [(r)-[:GRAPHRAG_HAS_FINDING]->(f) WHERE NOT f.id IN [new IN row.findings | new.id] | f]
         AS findings
  FOREACH (link IN links | DELETE link)
  FOREACH (f IN findings | DETACH DELETE f)
}
CALL () {
  UNWIND $rows AS row
  UNWIND row.citations AS pair
  MATCH (above:GraphRAGFinding {id: pair[0]})
  MATCH (below:GraphRAGFinding {id: pair[1]})
  MERGE (above)-[:GRAPHRAG_CITES]->(below)
}
$$RENEW
RETURN 1

// name: remove
$$LOCKED
CALL () {
  UNWIND $ids AS id
  MATCH (c:GraphRAGCommunity {id: id})
  FOREACH (n IN [(c)-[:GRAPHRAG_HAS_REPORT]->()-[:GRAPHRAG_HAS_FINDING]->(f) | f]
                + [(c)-[:GRAPHRAG_HAS_REPORT]->(r) | r] + c | DETACH DELETE n)
}
CALL () { UNWIND $ids AS id MATCH (p:GraphRAGPlan {id: $prefix + id}) DETACH DELETE p }
$$RENEW
RETURN 1
