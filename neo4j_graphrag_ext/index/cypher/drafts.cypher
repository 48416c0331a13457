// name: drafts
MATCH (d:GraphRAGDraft) WHERE d.id STARTS WITH $prefix
RETURN d.draft AS draft

// name: save_drafts
$$LEASED
FOREACH (row IN $rows | MERGE (d:GraphRAGDraft {id: row[0]}) SET d.index = $index, d.draft = row[1])
RETURN 1

// name: delete_drafts
$$LEASED
CALL () {
  UNWIND $prefixes AS prefix
  MATCH (d:GraphRAGDraft)
  WHERE d.id STARTS WITH prefix AND ($kept IS NULL OR NOT d.id STARTS WITH $kept)
  WITH d LIMIT $most
  DETACH DELETE d RETURN count(*) AS deleted
}
RETURN deleted

// name: save_plan
$$LEASED
FOREACH (row IN $rows | MERGE (p:GraphRAGPlan {id: row.id}) SET p = row)
RETURN 1

// name: delete_plan
$$LEASED
CALL () {
  MATCH (p:GraphRAGPlan)
  WHERE p.id STARTS WITH $prefix AND ($kept IS NULL OR NOT p.id STARTS WITH $kept)
  WITH p LIMIT $most
  DETACH DELETE p RETURN count(*) AS deleted
}
RETURN deleted
