// The entities under a community, with the keys that they have in your graph.
// community: an id that starts with grc-, or null for the root.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', community: null, most: 200};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {id: coalesce($community, i.root_id)})
WHERE c.index = i.name
MATCH (c)-[:GRAPHRAG_HAS_CHILD*0..]->(leaf)
WHERE leaf.leaf
WITH leaf, leaf.member_keys AS keys, leaf.member_names AS names
UNWIND range(0, size(keys) - 1) AS at
RETURN names[at] AS name, keys[at] AS key, leaf.id AS leaf
ORDER BY name, key
LIMIT toInteger($most);
