// Reports that the model failed to write, so that an extract of the records stands in.
// `graphrag-ext refresh --retry-failed` tries them again.
// kinds: add 'extract' for those that were made with no model on request.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', kinds: ['stand-in']};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE r.kind IN $kinds
RETURN r.title AS title, r.kind AS kind, c.level AS level, c.entity_count AS entities,
       r.written_at AS written_at, c.id AS community
ORDER BY level, community;
