// name: stored
MATCH (p:GraphRAGPassage {index: $index})
WITH collect([p.id, p.sources_digest, $$VECTOR IS NOT NULL]) AS rows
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

// name: save_vectors
$$LEASED
CALL () {
  UNWIND $rows AS row
  MATCH (p:GraphRAGPassage {id: row[0]})
  CALL db.create.setNodeVectorProperty(p, $property, row[1])
}
RETURN 1

// name: dimensions
MATCH (p:GraphRAGPassage {index: $index}) WHERE $$VECTOR IS NOT NULL
RETURN size($$VECTOR) AS dimensions LIMIT 1

// name: remove_vectors
$$LEASED
CALL () {
  MATCH (p:GraphRAGPassage {index: $index}) WHERE $$VECTOR IS NOT NULL
  WITH p LIMIT $most
  REMOVE $$VECTOR
  RETURN count(*) AS removed
}
RETURN removed

// name: delete
$$LEASED
CALL () { UNWIND $ids AS id MATCH (p:GraphRAGPassage {id: id}) DETACH DELETE p }
RETURN 1

// name: by_id
UNWIND $ids AS id
MATCH (p:GraphRAGPassage {id: id}) WHERE p.index = $index
RETURN collect(p {.id, .community_id, .text, .kinds, .keys, .names, .types, .sources, .targets,
                  .chunks, .documents}) AS passages
