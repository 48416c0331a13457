// Entities that no finding cites, either directly or by a relationship or claim about them.
// Reports do not speak of these. A question reaches them by search, best by their names.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', most: 100};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})
CALL (c) {
  WITH c, c.member_keys AS keys, c.member_names AS names
  UNWIND range(0, size(coalesce(keys, [])) - 1) AS at
  RETURN keys[at] AS key, {name: names[at], leaf: c.id} AS member
  UNION ALL
  MATCH (c)-[:GRAPHRAG_HAS_REPORT]->()-[:GRAPHRAG_HAS_FINDING]->(f)
  UNWIND [cited IN f.evidence WHERE cited STARTS WITH 'grp-' | split(cited, '-')] AS parts
  MATCH (p:GraphRAGPassage {id: 'grp-' + parts[1]})
  WITH p, toInteger(parts[2]) AS line
  UNWIND CASE p.kinds[line] WHEN 'entity' THEN [p.keys[line]]
         ELSE [p.sources[line], p.targets[line]] END AS key
  RETURN key, null AS member
}
// A row without a member is a citation.
WITH key, collect(member) AS members, count(*) AS mentions
WHERE size(members) = mentions
UNWIND members AS member
RETURN member.name AS name, key, member.leaf AS leaf
ORDER BY name, key
LIMIT toInteger($most);
