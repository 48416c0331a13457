// A finding, followed through the findings below it to its records, chunks and documents.
// finding: an id that starts with grf-, or null for the first finding of the root's report.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', finding: null};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
MATCH (:GraphRAGCommunity {id: i.root_id})-[:GRAPHRAG_HAS_REPORT]->(root)
WITH i, coalesce($finding, [(root)-[:GRAPHRAG_HAS_FINDING]->(f {position: 1}) | f.id][0]) AS id
MATCH (top:GraphRAGFinding {id: id, index: i.name})-[:GRAPHRAG_CITES*0..]->(below)
UNWIND [cited IN below.evidence WHERE cited STARTS WITH 'grp-'] AS record
// A record's id is its passage's id, a hyphen and its line.
WITH DISTINCT top, record, split(record, '-') AS parts
MATCH (p:GraphRAGPassage {id: 'grp-' + parts[1]})
WITH top, record, p, toInteger(parts[2]) AS line
RETURN p.kinds[line] AS kind, p.keys[line] AS key, split(p.text, '\n')[line] AS text,
       [chunk IN split(coalesce(p.chunks[line], ''), '\n') WHERE chunk <> ''] AS chunks,
       [name IN split(coalesce(p.documents[line], ''), '\n') WHERE name <> ''] AS documents,
       record, top.id AS finding
ORDER BY kind, key, record;
