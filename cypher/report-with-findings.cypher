// One report with its findings, in order. Give a finding's id to finding-to-sources.cypher.
// community: an id that starts with grc-, or null for the root.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', community: null};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {id: coalesce($community, i.root_id)})
WHERE c.index = i.name
MATCH (c)-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
RETURN r.title AS title, r.summary AS summary, r.rating AS rating, r.rating_reason AS reason,
       COLLECT {
         MATCH (r)-[:GRAPHRAG_HAS_FINDING]->(f:GraphRAGFinding)
         RETURN f {.id, .text, .evidence} AS finding ORDER BY f.position
       } AS findings,
       r.kind AS kind, r.freshness AS freshness, c.id AS community;
