// What the last refresh that published changed: the records that it found added, edited and
// removed, and the reports that it wrote, from the root down.
// The counts are null once its run has left the history.
// index: a name from indexes.cypher. 'default' also finds a database's only index.
:param {index: 'default', most: 50};
MATCH (i:GraphRAGIndex)
WHERE i.name = $index OR ($index = 'default' AND COUNT { (:GraphRAGIndex) } = 1)
WITH i WHERE i.root_id IS NOT NULL
OPTIONAL MATCH (run:GraphRAGRun {index: i.name, version: i.version})
WHERE run.started_at <= i.published_at
WITH i, run ORDER BY run.started_at LIMIT 1
RETURN i.version AS version, i.published_at AS published_at,
       run {.entities_added, .relationships_added, .claims_added} AS added,
       run {.entities_edited, .relationships_edited, .claims_edited} AS edited,
       run {.entities_removed, .relationships_removed, .claims_removed} AS removed,
       run.reports_written AS reports_written, run.reports_reused AS reports_reused,
       COLLECT {
         MATCH (c:GraphRAGCommunity {index: i.name})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
         WHERE r.version = i.version OR (r.written_at >= run.started_at)
         RETURN r {.title, .level, .kind, community: c.id}
         ORDER BY c.level, c.id LIMIT toInteger($most)
       } AS reports;
