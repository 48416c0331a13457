// name: count
// It replaces what a publish that never reached its switch had counted for this version.
$$LEASED
CALL () {
  MATCH (old:GraphRAGChange) WHERE old.id STARTS WITH $prefix
    AND (old.version = $version OR old.changed_at < datetime() - duration({days: $days}))
  DELETE old
}
FOREACH (_ IN $properties.community_ids[..1] |
  CREATE (h:GraphRAGChange {id: $prefix + $version, index: $index, version: $version})
  SET h += $properties, h.changed_at = datetime.realtime())
RETURN 1

// name: records
MATCH (p:GraphRAGPassage) WHERE p.changed_at >= $since AND $$PUBLISHED
WITH p ORDER BY p.changed_at DESC, p.id
WITH collect(p) AS changed
RETURN [p IN changed[..$most] | [$$COLUMNS, p.added_at, p.edited_at]] AS passages,
       reduce(more = 0, p IN changed[$most..] |
              more + size([edited IN p.edited_at WHERE edited >= $since])) AS more

// name: findings
MATCH (r:GraphRAGReport)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding)
WHERE f.changed_at >= $since AND f.index = $index AND $$STANDING
RETURN f {.id, .text, .evidence, .record_ids, .all_records, .change, .changed_at} AS f
ORDER BY f.id

// name: removals
MATCH (h:GraphRAGChange {index: $index}) WHERE h.changed_at >= $since AND h.version <= $version
RETURN properties(h) AS h
