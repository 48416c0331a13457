// name: by_text
CALL db.index.fulltext.queryNodes('graphrag_passage_text', $query, {limit: $most})
YIELD node AS p, score WHERE score > 0
$$HITS

// name: by_vector_index
CALL db.index.vector.queryNodes($vector_index, $most, $vector) YIELD node AS p, score
$$HITS

// name: by_vector_scan
MATCH (p:GraphRAGPassage {index: $index}) WHERE p[$property] IS NOT NULL
WITH p, vector.similarity.cosine(p[$property], $vector) AS score
ORDER BY score DESC LIMIT $most
$$HITS

// name: hits
WITH p, score WHERE $$PUBLISHED
WITH p, score ORDER BY score DESC, p.id
RETURN collect([p.id, p.community_id, score, p.text, p.kinds, p.names]) AS hits

// name: findings
CALL db.index.fulltext.queryNodes('graphrag_finding_text', $query, {limit: $most})
YIELD node AS f, score WHERE score > 0
MATCH (r:GraphRAGReport)-[:GRAPHRAG_HAS_FINDING]->(f) WHERE f.index = $index AND $$STANDING
WITH r, f, score ORDER BY score DESC, f.id
RETURN collect([f {.id, .text, .evidence, .record_ids, .all_records}, r.kind, score]) AS hits

