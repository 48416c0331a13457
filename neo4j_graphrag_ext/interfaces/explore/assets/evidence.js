// Findings that open down to records, and records with their documents.

function findingView(finding, { open = false, withHome = false } = {}) {
  const { evidence, community } = finding;
  const summary = [
    prose("span.words", finding.text),
    el(
      "span.notes",
      evidence.length ? count(evidence.length, "source") : el("span.badge.caution", "unsupported"),
      withHome && kindBadge(community),
      readingBadge(finding.id),
    ),
  ];
  const body = () => [
    el(
      "p.notes",
      withHome && ["From", communityLink(community)],
      el("a.id", { href: linkTo(finding.id), title: "Link to this finding" }, finding.id),
    ),
    evidenceList(finding),
  ];
  return disclosure(summary, body, open);
}

const evidenceList = ({ evidence }) =>
  evidence.length
    ? pagedList("ul.evidence", evidence, evidenceView)
    : el("p.muted", "The report gives no evidence for this finding.");

function evidenceView(id) {
  if (findings.has(id)) return findingView(findings.get(id), { withHome: true });
  if (recordById(id)) return recordView(id);
  return el("p.muted", "Not included in this page: ", el("span.id", id));
}

function recordView(id) {
  const record = recordById(id);
  return el(
    "div.record",
    el(
      "p.notes",
      el("span.kind", record.kind),
      el("a.id", { href: linkTo(id), title: "Link to this record" }, id),
      readingBadge(id),
    ),
    prose("p.words", record.text),
    origins(record),
  );
}

function origins({ documents, chunks }) {
  if (!documents.length && !chunks.length) return el("p.notes", "No source document is recorded.");
  const row = (label, names) =>
    names.length > 0 && [
      el("dt", names.length === 1 ? label : `${label}s`),
      el("dd", pagedList("ul", names, (name) => prose("span", name), 8)),
    ];
  return el("dl.origins", row("Document", documents), row("Chunk", chunks));
}
