// The reports that cover an entity, from its leaf up to the root.
// entity: its key, or its name in any case. Entities that share a name each get their rows.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', entity: 'Dusk Sensor'};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (leaf:GraphRAGCommunity {index: i.name, leaf: true})
WITH leaf, leaf.member_keys AS keys, leaf.member_names AS names
UNWIND [at IN range(0, size(keys) - 1)
        WHERE keys[at] = $entity OR toLower(names[at]) = toLower($entity) | keys[at]] AS key
MATCH (leaf)<-[:GRAPHRAG_HAS_CHILD*0..]-(c)-[:GRAPHRAG_HAS_REPORT]->(r)
RETURN key, c.level AS level, r.title AS title, r.summary AS summary, r.kind AS kind,
       r.freshness AS freshness, c.id AS community
ORDER BY key, leaf.id, level DESC;
