// name: index
MATCH (i:GraphRAGIndex {id: $index_id})
RETURN coalesce(i.unfinished, false) AS unfinished, coalesce(i.epoch, 0) AS epoch,
       coalesce(i.published_epoch, 0) AS published_epoch

// name: published
MATCH (c:GraphRAGCommunity {index: $index})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
RETURN c.id AS id, c.parent_id AS parent_id, c.passage_ids AS passage_ids,
       r.kind AS kind, r.tokens AS tokens,
       r.fingerprint AS fingerprint, r.digest AS digest, r.version AS version,
       CASE r.kind WHEN 'model' THEN r.written_at END AS paid_at,
       size(r.left_out_record_ids) AS left_out,
       COLLECT { MATCH (r)-[:GRAPHRAG_HAS_FINDING]->(f) RETURN f.id ORDER BY f.position } AS findings

// name: drafts
MATCH (d:GraphRAGDraft) WHERE d.id STARTS WITH $prefix AND d.report IS NOT NULL
RETURN substring(d.id, size($prefix)) AS fingerprint, d.report AS report
