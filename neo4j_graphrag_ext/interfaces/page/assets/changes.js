// What refreshes have found to be new, amended or gone.

const PERIODS = { "1d": "24 hours", "7d": "7 days", "30d": "30 days" };

const removedLine = ({ removed, findings_removed: findings }) =>
  dotted(
    sizeLine(removed.entities, removed.relationships, removed.claims),
    findings > 0 && count(findings, "finding"),
  );

function changedCommunity(changed) {
  const badge = (change) => el(change === "new" ? "span.badge.good" : "span.badge.caution", change);
  const item = (each) => {
    if (!isRecordId(each.id))
      return [el("p.notes", badge(each.change), el("span.kind", "finding")), findingView(each)];
    const href = each.kind === "entity" ? linkToView("entity", each.key) : linkTo(each.id);
    return [
      el("p.notes", badge(each.change), kindLabel(each), dated(each.at)),
      el("a.clamped.plain", { href, dir: "auto" }, each.text),
    ];
  };
  const removed = removedLine(changed);
  return [
    el("h3", communityLink(changed.community_id) ?? changed.title),
    pagedList("ul.rows", [...changed.records, ...changed.findings], item, 5),
    removed && el("p.notes", `Removed: ${removed}`),
  ];
}

async function changesView(since = "7d") {
  const data = await load("changes", { since });
  const each = data.changed.flatMap((one) => [...one.records, ...one.findings].map(() => one));
  const removed = removedLine(data);
  const recordsFirst = data.changed.toSorted((a, b) => !a.records.length - !b.records.length);
  const period = ([value, label]) =>
    el("a", { href: linkToView("changes", value), "aria-current": value === since || null }, label);
  return {
    title: "What changed",
    hits: byHits(
      within(each),
      "change",
      "changes",
      data.not_listed ? "None of those listed" : "Nothing new or amended",
    ),
    content: [
      el(
        "div.titled",
        heading("What changed"),
        el("nav.switch", { "aria-label": "Period" }, Object.entries(PERIODS).map(period)),
      ),
      el(
        "p.muted",
        `${data.changed.length || removed ? "Refreshes have found these changes" : "No refresh has found a change"} since ${dated(data.since)}.`,
      ),
      removed && el("p.notice.reading", `Removed in all: ${removed}. Deleted text is not kept.`),
      pagedList("ul.findings", recordsFirst, changedCommunity, 10),
      data.not_listed > 0 &&
        el("p.notice", `Not listed: ${count(data.not_listed, "earlier change")}.`),
    ],
  };
}
