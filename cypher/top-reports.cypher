// The reports with the highest rating of importance, from 0 to 10.
// level: only reports at this depth, or null for all.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', level: null, most: 10};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE $level IS NULL OR c.level = $level
RETURN r.rating AS rating, r.title AS title, r.rating_reason AS reason, r.summary AS summary,
       c.level AS level, c.entity_count AS entities, r.kind AS kind, r.freshness AS freshness,
       c.id AS community
ORDER BY rating DESC, entities DESC, community
LIMIT toInteger($most);
