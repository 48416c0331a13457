// name: indexes
MATCH (i:GraphRAGIndex)
WHERE $name IS NULL OR $name IN [i.name, i.family, i.tenant]
RETURN i {.*, leased: coalesce(i.lease_until > datetime.realtime(), false),
          publishing: coalesce(i.publishing_until > datetime.realtime(), false)} AS state
ORDER BY i.name

// name: index
MATCH (i:GraphRAGIndex {id: $index_id})
RETURN i {.*, leased: coalesce(i.lease_until > datetime.realtime(), false),
          publishing: coalesce(i.publishing_until > datetime.realtime(), false)} AS state
