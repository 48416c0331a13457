// The tree of communities as an outline: each one follows its parent, the largest first.
// depth: the deepest level to show. Level 0 is the root.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', depth: 2};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE c.level <= $depth
WITH c, r, COLLECT {
  MATCH (c)<-[:GRAPHRAG_HAS_CHILD*0..]-(above)
  RETURN [-above.entity_count, above.id] ORDER BY above.level
} AS place
ORDER BY place
RETURN reduce(indent = '', step IN tail(place) | indent + '. ') + r.title AS title,
       c.level AS level, c.entity_count AS entities, r.rating AS rating, r.kind AS kind,
       r.freshness AS freshness, c.id AS community;
