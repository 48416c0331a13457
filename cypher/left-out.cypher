// What did not fit each report's prompt, the greatest loss of records first.
// Records that were left out or shortened are still found by a question's search.
// `findings` are those of the reports below. `links` run between sub-communities, and their own
// leaves did see them.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', most: 25};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
WHERE size(r.left_out_record_ids) + r.left_out_findings + r.left_out_links > 0
WITH c, r
ORDER BY size(r.left_out_record_ids) DESC, r.left_out_findings DESC, r.left_out_links DESC, c.id
LIMIT toInteger($most)
RETURN r.title AS title, c.level AS level, r.left_out_entities AS entities,
       r.left_out_relationships AS relationships, r.left_out_claims AS claims,
       r.left_out_shortened AS shortened, r.left_out_findings AS findings,
       r.left_out_links AS links,
       COLLECT {
         UNWIND r.left_out_record_ids[..5] AS record
         WITH split(record, '-') AS parts
         MATCH (p:GraphRAGPassage {id: 'grp-' + parts[1]})
         RETURN left(split(p.text, '\n')[toInteger(parts[2])], 200)
       } AS examples,
       r.kind AS kind, c.id AS community;
