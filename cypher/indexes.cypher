// The indexes in this database. The other queries take one of these names as `index`.
// family: the name that they are refreshed under, which tenants share, or null for all.
:param {family: null};
MATCH (i:GraphRAGIndex)
WHERE $family IS NULL OR i.family = $family
RETURN i.name AS index, i.tenant AS tenant, i.version AS version, i.refreshed_at AS refreshed_at,
       i.entity_count AS entities, i.report_count AS reports, i.level_count AS levels,
       i.extract_count AS extracts, i.stand_in_count AS stand_ins,
       i.behind_count AS behind, i.void_count AS void, i.phase AS phase,
       coalesce(i.withheld, false) AS withheld
ORDER BY index;
