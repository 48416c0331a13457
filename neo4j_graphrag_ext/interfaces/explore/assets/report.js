// The views of one report and one record.
//
// A view is {title, content} and, for the map, any of {zoomed, selected, hits}. The element
// marked "target" in its content is scrolled to and focused.

function asTarget(node) {
  node.classList.add("target");
  node.tabIndex = -1;
  return node;
}

/** A leaf has nothing to zoom into, so it is shown among its siblings. */
const mapAround = (community) => ({
  zoomed: community.children.length ? community : (community.parent ?? community),
  selected: community,
});

function reportView(community, { findingId, member } = {}) {
  const { report, children, member_names: members } = community;
  const size = sizeLine(community.entity_count, community.relationship_count, community.claim_count);
  const findingItem = (finding) => {
    const open = finding.id === findingId;
    const item = el("li", findingView(finding, { open }));
    return open ? asTarget(item) : item;
  };
  const childRow = (child) => communityRow(child, entityCount(child.entity_count));
  return {
    ...mapAround(community),
    title: titleOf(community),
    content: [
      el("p.eyebrow", dotted(`Level ${community.level}`, size)),
      heading(titleOf(community)),
      kindLabel(community) && el("p.notice", kindBadge(community), KIND_NOTICES.get(report.kind)),
      answer && readingNote(community),
      prose("p.lead.words", report.summary),
      el(
        "div.row.verdict",
        ratingChip(community),
        el("p", el("strong", "Importance, out of 10. "), prose("span", report.rating_reason)),
      ),
      section(
        "Findings",
        report.findings.length
          ? el("ol.findings", report.findings.map(findingItem))
          : el("p.muted", "This report has no findings."),
      ),
      children.length > 0 && section("Sub-communities", pagedList("ul.rows", children, childRow)),
      members.length > 0 && section("Entities", memberList(members, member)),
      leftOutSection(community),
      el(
        "p.notes.colophon",
        !kindLabel(community) && report.model && el("span", `Written by ${report.model}`),
        el("span.id", community.id),
      ),
    ],
  };
}

function memberList(names, wanted) {
  const ordered = names.toSorted((a, b) => (b === wanted) - (a === wanted));
  const chip = (name) => (name === wanted ? asTarget(prose("span", name)) : prose("span", name));
  return pagedList("ul.members", ordered, chip, 60);
}

function readingNote(community) {
  const covering = coveringReport(community);
  const readHere = (ids) => [...ids].filter((id) => lineage(homeOf(id)).includes(community));
  const further = present([
    [readHere(reportsRead).filter((id) => id !== community.id), "report"],
    [readHere(findingsRead), "finding"],
    [readHere(recordsRead), "record"],
  ].map(([ids, noun]) => ids.length > 0 && count(ids.length, noun)));
  const markers = markersWithin.get(community) ?? [];
  return el(
    "p.notice.reading",
    covering === community ? "The answer read this report. " : "The answer did not read this report. ",
    covering && covering !== community && ["It is covered by ", communityLink(covering), ". "],
    further.length > 0 && `Read within this community: ${further.join(", ")}. `,
    markers.length > 0 && ["Cited: ", markers.map((marker) => citation(marker))],
  );
}

function recordPage(id) {
  const home = homeOf(id);
  const citing = [...findings.values()].filter(({ evidence }) => evidence.includes(id));
  const citingItem = (finding) => findingView(finding, { withHome: true });
  return {
    ...(home && mapAround(home)),
    title: "Record",
    content: [
      heading("Record"),
      home && el("p.notes", "In", communityLink(home)),
      home?.report.left_out.record_ids.includes(id) &&
        el("p.notice", "This record was left out of its report's prompt, or shortened."),
      recordView(id),
      section(
        "Cited by",
        citing.length ? pagedList("ul.rows", citing, citingItem) : el("p.muted", "No finding cites it."),
      ),
    ],
  };
}

function itemView(id) {
  if (communities.has(id)) return reportView(communities.get(id));
  if (findings.has(id)) return reportView(findings.get(id).community, { findingId: id });
  return recordById(id) && recordPage(id);
}

const memberView = (id, member) => communities.has(id) && reportView(communities.get(id), { member });

const missingView = () => ({
  title: "Not in this page",
  content: [
    heading("Not in this page"),
    el("p.lead", "Nothing here has the address ", el("span.id", location.hash), "."),
    el("p", "It may belong to another version of the index. Start from ", communityLink(root), "."),
  ],
});
