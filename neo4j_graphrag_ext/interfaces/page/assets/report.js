// The views of one report and one record.
//
// A view is {title, content} and any of: `layout` (see page.css), `selected` (a community to show
// on the map), `hits` (a colouring), `drawing`, and `focus` (an element to move to).

const LOSSES = [
  ["entities", "entity", "entities"],
  ["relationships", "relationship"],
  ["claims", "claim"],
  ["shortened", "long record's end", "long records' ends"],
  ["findings", "finding from below", "findings from below"],
  ["links", "link between sub-communities", "links between sub-communities"],
];
const lossLine = (leftOut) =>
  present(
    LOSSES.map(([key, one, many]) => leftOut[key] > 0 && count(leftOut[key], one, many)),
  ).join(", ");

const communityRow = (community, note = entityCount(community.entity_count)) =>
  el("div.row", ratingChip(community), el("div", communityLink(community.id), el("p.notes", note)));

async function reportView(id, findingId) {
  const { report, members, children: childIds } = await load("report", { id });
  const community = communities.get(report.community_id);
  const children = largestFirst(childIds.map((child) => communities.get(child)));
  const size = sizeLine(
    community.entity_count,
    community.relationship_count,
    community.claim_count,
  );
  const items = report.findings.map((finding) =>
    el("li", findingView(finding, { open: finding.id === findingId })),
  );
  const notice = flagOf(community)[1] ?? KIND_NOTICES[community.kind];
  const lost = lossLine(report.left_out);
  return {
    title: titleOf(community),
    selected: community.id,
    focus:
      items[report.findings.findIndex((finding) => finding.id === findingId)]?.querySelector(
        "summary",
      ),
    content: [
      el(
        "p.eyebrow",
        dotted(community.parent_id ? `Level ${community.level}` : `All of ${index.name}`, size),
      ),
      heading(titleOf(community)),
      notice &&
        el(
          "p.notice",
          notice,
          report.unseen_records > 0 &&
            ` It has not seen ${count(report.unseen_records, "record")}.`,
        ),
      readingNote(community),
      prose("p.lead.words", report.summary),
      el(
        "div.row.verdict",
        ratingChip(community),
        el("p", el("strong", "Importance, out of 10. "), prose("span", report.rating_reason)),
      ),
      isServed &&
        community.parent_id &&
        el(
          "p",
          button("button", "Ask about this community", () => askWithin("under", community.id)),
        ),
      section(
        "Findings",
        items.length ? el("ol.findings", items) : el("p.muted", "This report has no findings."),
      ),
      community.child_count > 0 &&
        section(
          "Sub-communities",
          children.length
            ? pagedList("ul.rows", children, communityRow)
            : el("p.muted", NOT_IN_FILE),
        ),
      members.length > 0 &&
        section(
          "Entities",
          pagedList("ul.members", members, (member) => entityLink(...member), 60),
        ),
      lost &&
        section(
          "Left out when this report was written",
          el("p.muted", `This did not fit its prompt, though questions still find it: ${lost}.`),
          report.left_out.record_ids.length > 0 &&
            disclosure(
              `${count(report.left_out.record_ids.length, "record")} left out or shortened`,
              () => evidenceList(report.left_out.record_ids),
            ),
        ),
      el(
        "p.notes.colophon",
        el(
          "span",
          `Written ${report.kind === "model" ? `by ${report.model} ` : ""}on ${dated(report.written_at)}`,
        ),
        el("span.id", community.id),
      ),
    ],
  };
}

function readingNote(community) {
  if (!reading) return null;
  const cited = reading.citedWithin(community.id);
  return el(
    "p.notice.reading",
    el("a", { href: linkToView("answer", reading.turn) }, "For the answer"),
    `: ${reading.note(community).toLowerCase()}. `,
    cited.length > 0 && ["Cited: ", cited.map((source) => citation(reading.turn, source))],
  );
}

const citedBy = (findings) =>
  findings.length
    ? pagedList("ul.findings", findings, (finding) => findingView(finding, { withHome: true }), 10)
    : el(
        "p.muted",
        index.omits
          ? "No finding in this file cites it."
          : "No finding cites it. Questions reach it by search.",
      );

async function recordPage(id) {
  const { record, findings } = await load("record", { id });
  return {
    title: capitalised(record.kind),
    selected: record.community_id,
    content: [
      el(
        "p.eyebrow",
        communities.has(record.community_id) && ["In ", communityLink(record.community_id)],
      ),
      heading(capitalised(record.kind)),
      recordView(record, { open: true }),
      section("Findings that cite it", citedBy(findings)),
    ],
  };
}

async function itemView(id = index.root_id) {
  if (isRecordId(id)) return recordPage(id);
  if (!id.startsWith("grf-")) return reportView(id);
  const [finding] = (await load("evidence", { id: [id] })).findings;
  if (!finding) throw absent();
  return reportView(finding.community_id, id);
}

const failedView = (error) => ({
  title: error.status === 404 ? "Not found" : "This cannot be shown",
  layout: "plain",
  content: [
    heading(error.status === 404 ? "Not found" : "This cannot be shown"),
    problem(error),
    el("p", el("a", { href: isServed && !server.index ? "?" : "#" }, "Go to the start")),
  ],
});
