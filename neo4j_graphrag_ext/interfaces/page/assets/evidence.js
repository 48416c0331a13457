// Findings that open down to records, and records that open to the text that they came from.

const entityLink = (key, name) =>
  el("a", { href: linkToView("entity", key), dir: "auto" }, name || key);
const isRecordId = (id) => id.startsWith("grp-");
const byItsId = (items) => new Map(items.map((item) => [item.id, item]));

function findingView(finding, { open = false, withHome = false, words = [] } = {}) {
  const { id, text, evidence, community_id } = finding;
  const summary = [
    prose("span.words", marked(text, words)),
    el(
      "span.notes",
      evidence.length ? count(evidence.length, "source") : el("span.badge.caution", "unsupported"),
      citedBadge(id),
    ),
  ];
  const body = () => [
    el(
      "p.notes",
      withHome && ["From", communityLink(community_id)],
      el("a.id", { href: linkTo(id), title: "Link to this finding" }, id),
    ),
    evidenceList(evidence),
  ];
  return disclosure(summary, body, open);
}

function evidenceList(ids) {
  if (!ids.length) return el("p.muted", "The report gives no evidence for this finding.");
  return loadedList("ul.evidence", ids, async (some) => {
    const data = await load("evidence", { id: some });
    const [findings, records] = [data.findings, data.records].map(byItsId);
    return some.map((id) => {
      if (findings.has(id)) return findingView(findings.get(id), { withHome: true });
      if (records.has(id)) return recordView(records.get(id));
      return el(
        "p.muted",
        el("span.id", id),
        " ",
        isServed ? "A refresh has replaced this." : NOT_IN_FILE,
      );
    });
  });
}

function citedBadge(id) {
  const source = turns[reading?.turn]?.answer.sources.find((each) => each.id === id);
  return source && ["cited as", citation(reading.turn, source)];
}

const kindLabel = ({ kind, type }) => el("span.kind", dotted(kind, type));

/** `open` shows its chunks at once. */
function recordView(record, { open = false, words = [] } = {}) {
  const { id, kind, key, name, source, target, chunks = [], documents = [] } = record;
  const ends = kind === "entity" ? [key] : [...new Set(present([source, target]))];
  const names = ends.map((end) => name || record.names?.[end]);
  return el(
    "div.record",
    el("p.notes", kindLabel(record), !open && citedBadge(id)),
    prose("p.words", marked(record.text, words)),
    record.values && prose("p.muted.words", marked(record.values, words)),
    el(
      "p.notes",
      ends.map((end, at) => entityLink(end, names[at])),
      el("a.id", { href: linkTo(id) }, id),
    ),
    chunks.length > 0
      ? disclosure(sourceLine(chunks, documents), () => chunkList(record, names), open)
      : documents.length > 0
        ? el("p.notes", documents.map(documentName))
        : open && el("p.notes", "No source document is recorded."),
  );
}

function sourceLine(chunks, documents) {
  const more = documents.length > 2 ? ` and ${number(documents.length - 2)} more` : "";
  const where = documents.length ? ` of ${documents.slice(0, 2).join(", ")}${more}` : "";
  return prose("span.origin", `From ${count(chunks.length, "chunk")}${where}`);
}

const documentName = (name) => [
  prose("span.document", name),
  isServed && button("button.link", "Ask about it", () => askWithin("documents", name)),
];

async function chunkList(record, names) {
  const { chunks, note } = await load("chunks", { id: record.id }).catch((error) => ({
    chunks: [],
    note: error.message,
  }));
  const found = new Set(chunks.flatMap(({ key, document }) => [key, document]));
  const chunkView = ({ key, document, text, is_cut }) =>
    el(
      "figure.chunk",
      el("figcaption.notes", document && documentName(document), el("span.id", key)),
      quotation(marked(text, names), is_cut && " […]"),
    );
  const others = (all = []) => all.filter((name) => !found.has(name));
  const [keys, documents] = [others(record.chunks), others(record.documents)];
  return [
    pagedList("ul", chunks, chunkView, 3),
    note && el("p.notes", note),
    facts(
      [
        "Documents",
        documents.length > 0 &&
          pagedList("ul", documents, (name) => el("span.notes", documentName(name)), 8),
      ],
      ["Chunks", keys.length > 0 && pagedList("ul", keys, (key) => el("span.id", key), 8)],
    ),
  ];
}

/** A long one opens at its first mention of the record's entities. */
function quotation(...content) {
  const quote = el("blockquote.words", { dir: "auto", tabindex: 0 }, content);
  new ResizeObserver((_, observer) => {
    quote.scrollTop = (quote.querySelector("mark")?.offsetTop ?? 0) - 60;
    observer.disconnect();
  }).observe(quote);
  return quote;
}

const cellNumbers = new Intl.NumberFormat("en", {
  maximumFractionDigits: 4,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
  useGrouping: false, // a number may be a year or a key
});

function tableView(table, { open = false, mark } = {}) {
  const { columns, rows, total_rows: total } = table;
  const tagOf = (tag, at) =>
    rows.some((row) => typeof row[at] === "string") ? tag : `${tag}.figure`;
  const [heads, cells] = ["th", "td"].map((tag) => columns.map((_, at) => tagOf(tag, at)));
  const shown = (cell) => (typeof cell === "number" ? cellNumbers.format(cell) : (cell ?? "none"));
  const copy = button("button", "Copy", async () => {
    await navigator.clipboard.writeText(table.cypher);
    copy.textContent = "Copied";
  });
  const extent =
    rows.length < total
      ? `The first ${number(rows.length)} of ${count(total, "row")}`
      : count(total, "row");
  return el(
    "figure.table",
    el("figcaption", mark, prose("strong", table.title), el("span.badge.good", "exact")),
    scrolling(
      el(
        "table",
        el(
          "thead",
          el(
            "tr",
            columns.map((column, at) => prose(heads[at], column)),
          ),
        ),
        el(
          "tbody",
          rows.map((row) =>
            el(
              "tr",
              row.map((cell, at) => prose(cells[at], shown(cell))),
            ),
          ),
        ),
      ),
    ),
    table.notes.map((note) => prose("p.notice", note)),
    el("p.notes", `${extent}, computed by the database on ${dated(table.computed_at)}`),
    disclosure(
      el("span.origin", "Cypher"),
      () => [
        prose("p.notes", `It computes ${table.computed}.`),
        el("pre", table.cypher),
        navigator.clipboard && copy,
      ],
      open,
    ),
  );
}
