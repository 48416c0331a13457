// The reports that match some words, the best first, with their matching findings.
// words: plain text, not search syntax. A finding matches by any of the words, in any form.
// A report whose title or summary holds the whole text comes first.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', words: 'power cut', most: 10};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
WITH i WHERE trim($words) <> ''
CALL (i) {
  // Quotes keep each word from being read as syntax. The scope keeps other indexes out.
  WITH i, replace(replace(replace($words, '\\', ' '), '"', ' '), ' ', '" "') AS words
  CALL db.index.fulltext.queryNodes('graphrag_finding_text',
    '+scope:' + substring(i.id, 4) + '^0 +text:("' + words + '")', {limit: 1000})
  YIELD node AS f, score WHERE score > 0
  MATCH (f)<-[:GRAPHRAG_HAS_FINDING]-(r)
  RETURN r, f {.id, .text} AS finding, score, false AS in_heading
  UNION ALL
  MATCH (:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r)
  WHERE toLower(r.title + '\n' + r.summary) CONTAINS toLower(trim($words))
  RETURN r, null AS finding, 0.0 AS score, true AS in_heading
}
WITH r, finding, score, in_heading ORDER BY score DESC
WITH r, collect(finding) AS findings, max(score) AS score, max(in_heading) AS in_heading
RETURN r.title AS title, findings, in_heading, score, r.level AS level, r.kind AS kind,
       r.freshness AS freshness, r.community_id AS community
ORDER BY in_heading DESC, score DESC, community
LIMIT toInteger($most);
