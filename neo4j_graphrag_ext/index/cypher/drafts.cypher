// name: plan
MATCH (p:GraphRAGPlan) WHERE p.id STARTS WITH $prefix
RETURN p.community_id AS community_id, p.parent_id AS parent_id, p.manifest AS manifest,
       p.tokens AS tokens

// name: save_plan
$$LOCKED
CALL () { UNWIND $removed AS id MATCH (p:GraphRAGPlan {id: id}) DETACH DELETE p }
CALL () { UNWIND $changed AS row MERGE (p:GraphRAGPlan {id: row.id}) SET p = row }
SET i += $properties
$$RENEW
RETURN 1

// name: drafts
MATCH (d:GraphRAGDraft) WHERE d.id STARTS WITH $prefix
RETURN d.report AS report

// name: save_drafts
// A paid reply is kept even after the lease has lapsed, unless another has taken it.
MATCH (i:GraphRAGIndex {id: $index_id}) WHERE i.lease_token = $token
FOREACH (row IN $rows | MERGE (d:GraphRAGDraft {id: row[0]}) SET d.index = $index, d.report = row[1])
WITH i WHERE i.lease_until > datetime.realtime()
RETURN 1
