// name: stored
MATCH (p:GraphRAGPassage {index: $index})
WITH collect([p.id, p.sources_digest, $property IN keys(p)]) AS rows
UNWIND range(0, size(rows) - 1, 20000) AS at
RETURN rows[at..at + 20000] AS page

// name: save
$$LEASED
CALL () {
  UNWIND $rows AS row
  MERGE (p:GraphRAGPassage {id: row.id})
  SET p += row, p.index = $index, p.scope = $scope
}
RETURN 1

// name: delete
$$LEASED
CALL () { UNWIND $ids AS id MATCH (p:GraphRAGPassage {id: id}) DETACH DELETE p }
RETURN 1

// name: by_id
UNWIND $ids AS id
MATCH (p:GraphRAGPassage {id: id}) WHERE p.index = $index
RETURN collect($$COLUMNS) AS passages
