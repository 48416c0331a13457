// The embedded data, linked into a tree.
//
// index        name, version, published_at, entities, relationships, claims
// communities  id, parent_id, level, entity_count, relationship_count, claim_count,
//              member_names, report
//   report     title, summary, rating, rating_reason, kind (model, extract or stand-in), model,
//              findings (id, text, evidence), left_out (the counts in left-out.js, record_ids)
// records      by id: kind, text, community_id, chunks, documents
// answer       question, text, extractive, receipt, sources (marker, id, text, community_id),
//              reports_read, findings_read, records_read

const { index, answer, communities: allCommunities } = JSON.parse(byId("reports-json").text);

const communities = new Map(allCommunities.map((community) => [community.id, community]));
const findings = new Map();
const root = allCommunities.find((community) => community.parent_id === null);

for (const community of allCommunities) community.children = [];
for (const community of allCommunities.toSorted((a, b) => b.entity_count - a.entity_count)) {
  community.parent = communities.get(community.parent_id);
  community.parent?.children.push(community);
}
for (const community of allCommunities) {
  for (const finding of community.report.findings) {
    finding.community = community;
    findings.set(finding.id, finding);
  }
}

// Records are most of the file and the first view seldom needs one, so they are parsed on demand.
let records;
function recordById(id) {
  records ??= JSON.parse(byId("records-json").text);
  return Object.hasOwn(records, id) ? records[id] : undefined;
}

/** The community that an id names, or that holds the finding or record it names. */
const homeOf = (id) =>
  communities.get(id) ??
  findings.get(id)?.community ??
  communities.get(recordById(id)?.community_id);

/** The communities from the root down to this one. */
const lineage = (community) => (community ? [...lineage(community.parent), community] : []);

const titleOf = (community) => community.report.title || "Untitled report";
const entityCount = (n) => count(n, "entity", "entities");
const sizeLine = (entities, relationships, claims) =>
  dotted(
    entityCount(entities),
    count(relationships, "relationship"),
    claims > 0 && count(claims, "claim"),
  );

const KIND_NOTICES = new Map([
  ["extract", "This report is an extract of the records, made without a model."],
  ["stand-in", "The model refused this report, so an extract of the records stands in for it."],
]);
const kindLabel = ({ report }) => KIND_NOTICES.has(report.kind) && report.kind;
const kindBadge = (community) =>
  kindLabel(community) &&
  el("span.badge.caution", { title: KIND_NOTICES.get(community.report.kind) }, kindLabel(community));

/** For each community, how many of the given ones are it or lie below it. */
function tally(counted) {
  const totals = new Map();
  for (const community of counted) {
    for (let at = community; at; at = at.parent) totals.set(at, (totals.get(at) ?? 0) + 1);
  }
  return totals;
}
