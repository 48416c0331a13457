// name: save
$$LEASED
CALL () {
  UNWIND $rows AS row
  MATCH (p:GraphRAGPassage {id: row[0]})
  CALL db.create.setNodeVectorProperty(p, $property, row[1])
}
RETURN 1

// name: dimensions
MATCH (p:GraphRAGPassage {index: $index}) WHERE p[$property] IS NOT NULL
RETURN size(p[$property]) AS dimensions LIMIT 1

// name: remove
$$LEASED
CALL () {
  MATCH (p:GraphRAGPassage {index: $index}) WHERE $$VECTOR IS NOT NULL
  WITH p LIMIT $most
  REMOVE $$VECTOR
  RETURN count(*) AS removed
}
RETURN removed
