// What the answer read and cited, by community.

const [NOT_READ, COVERED, REPORT, FINDINGS, RECORDS] = [0, 1, 2, 3, 4];
const DEPTH_LABELS = [
  "Report not read",
  "Covered by a report above",
  "Report read",
  "Findings read",
  "Records read",
];

const reportsRead = new Set(answer?.reports_read);
const findingsRead = new Set(answer?.findings_read);
const recordsRead = new Set(answer?.records_read);
const sources = new Map(answer?.sources.map((source) => [source.marker, source]));
const markersById = new Map(answer?.sources.map((source) => [source.id, source.marker]));

const ownDepths = new Map();
const depthsBelow = new Map();
const markersWithin = new Map();

const deepen = (depths, community, depth) =>
  depths.set(community, Math.max(depth, depths.get(community) ?? NOT_READ));

for (const [ids, depth] of [[reportsRead, REPORT], [findingsRead, FINDINGS], [recordsRead, RECORDS]]) {
  for (const community of [...ids].map(homeOf).filter(Boolean)) {
    deepen(ownDepths, community, depth);
    for (const ancestor of lineage(community.parent)) deepen(depthsBelow, ancestor, depth);
  }
}
for (const source of sources.values()) {
  for (const community of lineage(communities.get(source.community_id))) {
    markersWithin.set(community, [...(markersWithin.get(community) ?? []), source.marker]);
  }
}

const coveringReport = (community) => lineage(community).findLast(({ id }) => reportsRead.has(id));
const ownDepth = (community) =>
  ownDepths.get(community) ?? (coveringReport(community) ? COVERED : NOT_READ);
const depthWithin = (community) =>
  Math.max(ownDepth(community), depthsBelow.get(community) ?? NOT_READ);

const ownMarkers = (community) =>
  (markersWithin.get(community) ?? []).filter(
    (marker) => sources.get(marker).community_id === community.id,
  );

const citation = (marker) =>
  el("a.citation", { href: linkToView("answer", marker), title: sources.get(marker).text }, marker);

/** Says whether the answer cited or read this finding or record. */
function readingBadge(id) {
  if (markersById.has(id)) return el("span.badge.cited", `cited as ${markersById.get(id)}`);
  const inReadReport = reportsRead.has(findings.get(id)?.community.id);
  const wasRead = inReadReport || findingsRead.has(id) || recordsRead.has(id);
  return wasRead && el("span.badge", "read");
}
