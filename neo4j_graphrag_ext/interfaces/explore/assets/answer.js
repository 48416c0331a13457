// The answer, with its citations, its sources and what it read.

const INLINE = /(\[[a-z]\d+(?:[,;]\s*[a-z]\d+)*\]|(?<!\w)\*\*(?!\s)[^*]+(?<!\s)\*\*(?!\w)|`[^`]+`)/;
const LIST_ITEM = /^\s*(?:[-*•]|(\d+)[.)])\s+(.*)/s;
const SUBHEADING = /^#{1,6}\s+(.*)/s;

/** Citations, bold and code. Links and images stay text, since the graph can steer the model. */
function inline(text) {
  return text.split(INLINE).map((part, position) => {
    if (position % 2 === 0) return part;
    if (part.startsWith("**")) return el("strong", inline(part.slice(2, -2)));
    if (part.startsWith("`")) return el("code", part.slice(1, -1));
    const markers = part.match(/[a-z]\d+/g);
    return markers.map((marker) => (sources.has(marker) ? citation(marker) : `[${marker}]`));
  });
}

function answerBlocks(text) {
  const blocks = [];
  let current;
  const continued = (tag) => {
    if (current?.localName !== tag) blocks.push((current = prose(tag)));
    return current;
  };
  for (const line of text.split(/\r?\n/)) {
    const [item, subheading] = [line.match(LIST_ITEM), line.match(SUBHEADING)];
    if (!line.trim()) {
      current = undefined;
    } else if (subheading) {
      blocks.push((current = prose("h3", inline(subheading[1]))));
    } else if (item) {
      continued(item[1] ? "ol" : "ul").append(el("li", { value: item[1] }, inline(item[2])));
    } else {
      const paragraph = continued("p");
      paragraph.append(...present([paragraph.hasChildNodes() && "\n", inline(line)]));
    }
  }
  return blocks;
}

function sourceView(source, open) {
  const [home, finding] = [communities.get(source.community_id), findings.get(source.id)];
  const summary = [
    prose("span.words", el("span.pin", source.marker), " ", source.text),
    el(
      "span.notes",
      finding?.evidence.length === 0 && el("span.badge.caution", "unsupported"),
      home && kindBadge(home),
    ),
  ];
  const body = () => {
    const record = !finding && recordById(source.id);
    return [
      el(
        "p.notes",
        home && ["From", communityLink(home)],
        el("a.id", { href: linkTo(source.id) }, source.id),
      ),
      finding && evidenceList(finding),
      record && origins(record),
      open && el("p.notes", el("a", { href: linkToView("answer") }, "Back to the answer")),
    ];
  };
  const item = el("li", disclosure(summary, body, open));
  return open ? asTarget(item) : item;
}

function readingSection() {
  const read = [...reportsRead].map((id) => communities.get(id)).filter(Boolean);
  const levels = [...new Set(read.map(({ level }) => level))].sort((a, b) => a - b);
  const group = (label, items, buildItem) =>
    items.length > 0 && el("li", disclosure(label, () => pagedList("ul.rows", items, buildItem)));
  const reportsAt = (level) => {
    const reports = read.filter((community) => community.level === level);
    const covered = entityCount(sum(reports, (community) => community.entity_count));
    const label = `${count(reports.length, "report")} at level ${level}, covering ${covered}`;
    return group(label, reports, (each) => communityRow(each, entityCount(each.entity_count)));
  };
  return section(
    "What was read",
    el(
      "ul.findings",
      levels.map(reportsAt),
      group(count(findingsRead.size, "further finding"), [...findingsRead], evidenceView),
      group(count(recordsRead.size, "record"), [...recordsRead], evidenceView),
    ),
  );
}

function answerView(marker) {
  if (!answer) return undefined;
  const sourceItems = answer.sources.map((source) => sourceView(source, source.marker === marker));
  return {
    title: answer.question,
    selected: communities.get(sources.get(marker)?.community_id),
    content: [
      el("p.eyebrow", "Question"),
      heading(answer.question),
      answer.extractive &&
        el(
          "p.notice",
          el("span.badge.caution", "extract"),
          "This answer is an extract of what was read, made without a model.",
        ),
      el("div.answer", answerBlocks(answer.text)),
      el("p.receipt", answer.receipt),
      section(
        "Sources",
        sources.size ? el("ol.findings", sourceItems) : el("p.muted", "The answer cites nothing."),
      ),
      readingSection(),
    ],
  };
}
