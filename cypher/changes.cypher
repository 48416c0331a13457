// The entities and findings that are new or amended, by community, with counts of what went.
// days: how far back to look, up to 30. A community that has gone has no title.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', days: 7};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
WITH i, datetime() - duration({days: $days}) AS since
CALL (i, since) {
  MATCH (p:GraphRAGPassage {index: i.name}) WHERE p.changed_at >= since
  MATCH (leaf:GraphRAGCommunity {id: p.community_id}) WHERE p.id IN leaf.passage_ids
  UNWIND [line IN range(0, size(p.kinds) - 1)
          WHERE p.kinds[line] = 'entity' AND p.edited_at[line] >= since] AS line
  RETURN DISTINCT leaf.id AS community, null AS finding, [0, 0, 0, 0] AS gone,
         {name: p.names[line], key: p.keys[line],
          change: CASE WHEN p.added_at[line] >= since THEN 'new' ELSE 'amended' END} AS entity
  UNION ALL
  MATCH (f:GraphRAGFinding {index: i.name}) WHERE f.changed_at >= since
  MATCH (f)<-[:GRAPHRAG_HAS_FINDING]-(r)
  RETURN r.community_id AS community, f {.id, .text, .change} AS finding, [0, 0, 0, 0] AS gone,
         null AS entity
  UNION ALL
  MATCH (h:GraphRAGChange {index: i.name}) WHERE h.changed_at >= since AND h.version <= i.version
  UNWIND range(0, size(h.community_ids) - 1) AS at
  RETURN h.community_ids[at] AS community, null AS finding,
         [h.entities_removed[at], h.relationships_removed[at], h.claims_removed[at],
          h.findings_removed[at]] AS gone, null AS entity
}
WITH community, collect(entity) AS entities, collect(finding) AS findings,
     {entities: sum(gone[0]), relationships: sum(gone[1]), claims: sum(gone[2]),
      findings: sum(gone[3])} AS removed
OPTIONAL MATCH (:GraphRAGCommunity {id: community})-[:GRAPHRAG_HAS_REPORT]->(r)
RETURN r.title AS title, entities, findings, removed, r.level AS level, community
ORDER BY level, community;
