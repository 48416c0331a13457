// What the last refresh that published changed: the records that it found added, edited and
// removed, and the reports that it wrote, from the root down.
// The counts are null once its run has left the history.
:param {index: 'default', most: 50};
MATCH (i:GraphRAGIndex {name: $index})
WHERE i.root_id IS NOT NULL
OPTIONAL MATCH (run:GraphRAGRun {index: $index, version: i.version, outcome: 'published'})
RETURN i.version AS version, i.published_at AS published_at,
       run {.entities_added, .relationships_added, .claims_added} AS added,
       run {.entities_edited, .relationships_edited, .claims_edited} AS edited,
       run {.entities_removed, .relationships_removed, .claims_removed} AS removed,
       run.reports_written AS reports_written, run.reports_reused AS reports_reused,
       COLLECT {
         MATCH (c:GraphRAGCommunity {index: $index})-[:GRAPHRAG_HAS_REPORT]->(r:GraphRAGReport)
         WHERE r.version = i.version
         RETURN r {.title, .level, .kind, community: c.id}
         ORDER BY c.level, c.id LIMIT toInteger($most)
       } AS reports;
