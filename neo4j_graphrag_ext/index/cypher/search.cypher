// name: by_text
// Lucene gives its hits one by one, the best first, so the limit comes after the filters.
UNWIND range(0, size($queries) - 1) AS at
CALL (at) {
  CALL (at) {
    CALL db.index.fulltext.queryNodes('graphrag_passage_text', $queries[at])
    YIELD node AS p, score WHERE $$WITHIN AND $$PUBLISHED
    RETURN p, score LIMIT $most
  }
  $$IDS
}
RETURN ids ORDER BY at

// name: by_vector_index
UNWIND range(0, size($vectors) - 1) AS at
WITH at, $vectors[at] AS vector
CALL (vector) {
  $$NEAREST
  WITH p, score WHERE $$PUBLISHED
  $$IDS
}
RETURN ids ORDER BY at

// name: by_vector_scan
MATCH (p:GraphRAGPassage {index: $index})
WHERE $$WITHIN AND p[$property] IS NOT NULL AND $$PUBLISHED
WITH collect(p) AS passages
UNWIND range(0, size($vectors) - 1) AS at
CALL (passages, at) {
  UNWIND passages AS p
  WITH p, vector.similarity.cosine(p[$property], $vectors[at]) AS score
  ORDER BY score DESC LIMIT $most
  $$IDS
}
RETURN ids ORDER BY at

// name: ids
WITH p, score ORDER BY score DESC, p.id
RETURN collect(p.id) AS ids

// name: within
($leaves IS NULL OR p.community_id IN $leaves) AND ($passages IS NULL OR p.id IN $passages)

// name: findings
UNWIND range(0, size($queries) - 1) AS at
CALL (at) {
  CALL (at) {
    CALL db.index.fulltext.queryNodes('graphrag_finding_text', $queries[at]) YIELD node AS f, score
    MATCH (r:GraphRAGReport)-[:GRAPHRAG_HAS_FINDING]->(f)
    WHERE f.index = $index AND $$STANDING
      AND ($communities IS NULL OR r.community_id IN $communities)
    RETURN f, score LIMIT $most
  }
  WITH f, score ORDER BY score DESC, f.id
  RETURN collect(f.id) AS ids
}
RETURN ids ORDER BY at

// name: scope_names
MATCH (p:GraphRAGPassage {index: $index}) WHERE $$WITHIN AND p[$column] IS NOT NULL AND $$PUBLISHED
UNWIND range(0, size(p.kinds) - 1) AS line
WITH p, line WHERE $column = 'documents' OR p.kinds[line] = 'entity'
RETURN collect(DISTINCT p[$column][line]) AS cells

// name: scope_entities
MATCH (p:GraphRAGPassage {index: $index}) WHERE $$WITHIN
WITH p, [line IN range(0, size(p.kinds) - 1) WHERE p.kinds[line] = 'entity'
  AND ($types IS NULL OR p.types[line] IN $types)
  AND ($documents IS NULL OR p.documents[line] IN $documents)] AS lines
WHERE lines <> [] AND $$PUBLISHED
UNWIND lines AS line
RETURN collect(DISTINCT p.keys[line]) AS keys

// name: scope_records
// A record with no document of its own is in a document that has all its ends.
MATCH (p:GraphRAGPassage {index: $index}) WHERE $$WITHIN
WITH p, [line IN range(0, size(p.kinds) - 1) WHERE CASE
  WHEN p.kinds[line] = 'entity' THEN ($types IS NULL OR p.types[line] IN $types)
    AND ($documents IS NULL OR p.documents[line] IN $documents)
  WHEN $documents IS NOT NULL AND p.documents[line] <> '' AND NOT p.documents[line] IN $documents
    THEN false
  WHEN $types IS NULL AND p.documents[line] <> '' THEN true
  ELSE p.sources[line] IN $keys
    AND (coalesce(p.targets[line], '') = '' OR p.targets[line] IN $keys)
  END] AS lines
WHERE lines <> [] AND $$PUBLISHED
RETURN collect([p.id, p.community_id, lines, size(p.kinds)]) AS passages

// name: passage_counts
MATCH (p:GraphRAGPassage {index: $index}) WHERE $$WITHIN AND $$PUBLISHED
WITH p.community_id AS leaf, count(*) AS passages
RETURN collect([leaf, passages]) AS counts
