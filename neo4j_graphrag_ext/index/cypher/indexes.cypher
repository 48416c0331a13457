// name: indexes
MATCH (i:GraphRAGIndex)
WHERE ($family IS NULL OR i.family = $family) AND ($tenant IS NULL OR i.tenant = $tenant)
RETURN $$STATE
ORDER BY i.name

// name: index
MATCH (i:GraphRAGIndex {id: $index_id})
RETURN $$STATE

// name: names
MATCH (i:GraphRAGIndex) RETURN collect([i.family, i.tenant]) AS names
