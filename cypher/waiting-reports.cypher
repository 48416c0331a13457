// The reports that are not current, void ones first. A void one is an extract until it is written.
// One that is behind stands, and has not seen some records.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', most: 50};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE r.freshness <> 'current'
RETURN r.title AS title, r.freshness AS freshness, r.unseen_records AS unseen_records,
       c.level AS level, r.kind AS kind, c.id AS community
ORDER BY freshness DESC, unseen_records DESC, community
LIMIT toInteger($most);
