// name: acquire
MERGE (i:GraphRAGIndex {id: $index_id})
ON CREATE SET i += $properties, i.revision = 0, i.configured_at = datetime.realtime()
SET i.revision = i.revision + 0
WITH i WHERE i.lease_token = $token OR NOT coalesce(i.lease_until > datetime.realtime(), false)
SET i.lease_token = $token, i.lease_holder = $holder, i.revision = i.revision + 1
$$RENEW
RETURN $$STATE

// name: renew
$$LOCKED
$$RENEW
RETURN 1

// name: update
$$LOCKED
SET i += $properties
$$RENEW
RETURN $$STATE

// name: release
MATCH (i:GraphRAGIndex {id: $index_id})
SET i.revision = i.revision + 0
WITH i WHERE i.lease_token = $token
SET i.revision = i.revision + 1
REMOVE i.lease_token, i.lease_holder, i.lease_until
