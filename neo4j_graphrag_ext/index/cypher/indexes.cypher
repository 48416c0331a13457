// name: indexes
MATCH (i:GraphRAGIndex)
WHERE ($family IS NULL OR i.family = $family) AND ($tenant IS NULL OR i.tenant = $tenant)
RETURN i {.*, leased: coalesce(i.lease_until > datetime.realtime(), false),
          publishing: coalesce(i.publishing_until > datetime.realtime(), false)} AS state
ORDER BY i.name

// name: index
MATCH (i:GraphRAGIndex {id: $index_id})
RETURN i {.*, leased: coalesce(i.lease_until > datetime.realtime(), false),
          publishing: coalesce(i.publishing_until > datetime.realtime(), false)} AS state

// name: names
MATCH (i:GraphRAGIndex) RETURN collect([i.family, i.tenant]) AS names
