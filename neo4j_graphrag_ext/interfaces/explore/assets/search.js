// Search in titles, summaries, findings and entity names. Every word must occur.

const escapePattern = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function findMatches(words) {
  const patterns = words.map((word) => new RegExp(escapePattern(word), "iu"));
  const matches = (text) => patterns.every((pattern) => pattern.test(text));
  const [titled, summarised, found, named] = [[], [], [], []];
  for (const community of allCommunities.toSorted((a, b) => b.report.rating - a.report.rating)) {
    const { title, summary, findings: own } = community.report;
    if (matches(title)) titled.push({ community });
    else if (matches(`${title} ${summary}`)) summarised.push({ community });
    for (const finding of own) if (matches(finding.text)) found.push(finding);
    for (const name of community.member_names) if (matches(name)) named.push({ community, name });
  }
  // The shortest name that matches is the nearest to what was typed.
  named.sort((a, b) => a.name.length - b.name.length);
  return { reports: [...titled, ...summarised], found, named };
}

function searchView(query = "") {
  const words = query.split(/\s+/).filter(Boolean);
  if (!words.length) return reportView(root);
  const { reports, found, named } = findMatches(words);
  const anyWord = new RegExp(`(${words.map(escapePattern).join("|")})`, "iu");
  const marked = (text) => text.split(anyWord).map((part, at) => (at % 2 ? el("mark", part) : part));
  const hit = (href, text, community) => [
    el("a.hit", { href, dir: "auto" }, marked(text)),
    el("p.notes", prose("span", titleOf(community)), kindBadge(community)),
  ];
  const reportHit = ({ community }) =>
    el(
      "div.row",
      ratingChip(community),
      el(
        "div",
        el("a", { href: linkTo(community.id), dir: "auto" }, marked(titleOf(community))),
        kindBadge(community),
        prose("p.muted", marked(community.report.summary)),
      ),
    );
  const findingHit = ({ id, text, community, evidence }) => [
    hit(linkTo(id), text, community),
    !evidence.length && el("span.badge.caution", "unsupported"),
  ];
  const nameHit = ({ name, community }) => hit(linkToView("entity", community.id, name), name, community);
  const group = (title, items, buildItem) =>
    items.length > 0 &&
    section(`${title} (${number(items.length)})`, pagedList("ul.rows", items, buildItem, 8));

  const all = [...reports, ...named, ...found];
  const describe = (n) => count(n, "match", "matches");
  const title = `${describe(all.length)} for “${query.trim()}”`;
  return {
    title,
    hits: { counts: tally(all.map(({ community }) => community)), describe },
    content: [
      heading(title),
      !all.length && el("p.lead", "No report, finding or entity name holds all of these words."),
      group("Reports", reports, reportHit),
      group("Entities", named, nameHit),
      group("Findings", found, findingHit),
    ],
  };
}
