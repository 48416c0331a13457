// name: plan
MATCH (p:GraphRAGPlan) WHERE p.id STARTS WITH $prefix AND NOT p.community_id IN $without
RETURN properties(p) AS planned
