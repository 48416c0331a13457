// name: titled
MATCH (c:GraphRAGCommunity {index: $index})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WITH c, r, toLower(r.title + ' ' + r.summary) AS words
WHERE all(term IN $terms WHERE words CONTAINS term) AND $$STANDING
RETURN c.id AS id
ORDER BY all(term IN $terms WHERE toLower(r.title) CONTAINS term) DESC, c.level, c.id LIMIT $most

// name: lossy
MATCH (c:GraphRAGCommunity {index: $index})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE size(r.left_out_record_ids) + r.left_out_findings + r.left_out_links > 0 AND $$STANDING
WITH c, r
ORDER BY size(r.left_out_record_ids) DESC, r.left_out_findings DESC, r.left_out_links DESC, c.id
WITH collect(r) AS reports
RETURN size(reports) AS total,
       [r IN reports[..$most] | {
         community_id: r.community_id, entities: r.left_out_entities,
         relationships: r.left_out_relationships, claims: r.left_out_claims,
         shortened: r.left_out_shortened, findings: r.left_out_findings, links: r.left_out_links
       }] AS lossy
