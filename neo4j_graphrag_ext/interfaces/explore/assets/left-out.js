// What did not fit the prompts: for one report, and across the index.

const UNSEEN = "Did not fit their leaf's prompt. Questions can still find them.";
const LOSSES = [
  ["entities", "entity left out", "entities left out", UNSEEN],
  ["relationships", "relationship left out", "relationships left out", UNSEEN],
  ["claims", "claim left out", "claims left out", UNSEEN],
  ["shortened", "record shortened", "records shortened", "Cut short to fit a prompt."],
  [
    "findings",
    "finding trimmed",
    "findings trimmed",
    "Did not fit a parent's prompt. They remain in the sub-communities' reports.",
  ],
  [
    "links",
    "link left out",
    "links left out",
    "Relationships between sub-communities that did not fit a parent's prompt. Their leaves saw them.",
  ],
].map(([key, one, many, meaning]) => ({
  of: (community) => community.report.left_out[key] ?? 0,
  describe: (n) => count(n, one, many),
  meaning,
}));

const totalLoss = (community) => sum(LOSSES, (loss) => loss.of(community));
const lossLine = (community) =>
  dotted(LOSSES.map((loss) => loss.of(community) > 0 && loss.describe(loss.of(community))));

function lossList(reported, { withZeros = false } = {}) {
  const rows = LOSSES.map((loss) => {
    const total = sum(reported, loss.of);
    const row = [el("strong", loss.describe(total)), el("span.muted", loss.meaning)];
    return (total > 0 || withZeros) && el(total ? "li.some" : "li", row);
  });
  return el("ul.losses", rows);
}

function leftOutSection(community) {
  if (!totalLoss(community)) {
    return section("Left out", el("p.muted", "Nothing was left out of this report's prompt."));
  }
  const ids = community.report.left_out.record_ids;
  const listRecords = () => {
    const included = ids.filter(recordById);
    const absent = ids.length - included.length;
    return [
      pagedList("ul.evidence", included, recordView),
      absent > 0 && el("p.muted", `Not included in this page: ${count(absent, "record")}.`),
    ];
  };
  return section(
    "Left out",
    lossList([community]),
    ids.length > 0 && disclosure(`${count(ids.length, "record")} left out or shortened`, listRecords),
  );
}

const communityRow = (community, note) =>
  el("div.row", ratingChip(community), el("div", communityLink(community), el("p.notes", note)));

function leftOutView() {
  const lossy = allCommunities.filter(totalLoss).sort((a, b) => totalLoss(b) - totalLoss(a));
  const standIns = allCommunities.filter(({ report }) => report.kind === "stand-in");
  const unsupported = [...findings.values()].filter(({ evidence }) => !evidence.length);
  const listed = (title, items, buildItem) =>
    items.length > 0 &&
    section(`${title} (${number(items.length)})`, pagedList("ul.rows", items, buildItem, 10));
  const reports = count(allCommunities.length, "report");
  return {
    title: "Left out",
    hits: lossy.length > 0 ? { counts: tally(lossy), describe: (n) => `${count(n, "report")} cut` } : null,
    content: [
      heading("What was left out"),
      el(
        "p.lead",
        lossy.length
          ? `Something did not fit the prompt of ${number(lossy.length)} of ${reports}.`
          : `Everything fitted the prompts of this index's ${reports}.`,
      ),
      lossList(allCommunities, { withZeros: true }),
      listed("Reports that left something out", lossy, (each) => communityRow(each, lossLine(each))),
      listed("Stand-in reports", standIns, (each) => communityRow(each, "The model refused.")),
      listed("Unsupported findings", unsupported, (each) => findingView(each, { withHome: true })),
    ],
  };
}
