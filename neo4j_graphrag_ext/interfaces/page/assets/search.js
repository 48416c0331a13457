// Search in entities, reports, findings, records and the conversation's answers.

const folded = (text) =>
  text
    .normalize("NFD")
    .replace(/\p{Mn}/gu, "")
    .toLowerCase();

/** The words of a search. What stands in quotes stays together. */
const termsOf = (text) =>
  present(
    [...text.matchAll(/["“„«]([^"“”»]*)["“”»]|[^\s"“”„«»]+/g)].map(([word, phrase]) =>
      (phrase ?? word).replace(/^[\p{P}\s]+|[\p{P}\s]+$/gu, "").replace(/\s+/g, " "),
    ),
  );

function holdingAll(terms) {
  const wanted = terms.map(folded);
  return (text) => {
    const plain = folded(text);
    return wanted.length > 0 && wanted.every((term) => plain.includes(term));
  };
}

function answerHits(words) {
  const holds = holdingAll(words);
  return turns.flatMap(({ question, answer }, turn) => {
    if (!answer || !holds(`${question}\n${answer.answer.replaceAll("**", "")}`)) return [];
    const line = answer.answer.split("\n").find(holds) ?? answer.answer.slice(0, 300);
    const link = el(
      "a",
      { href: linkToView("answer", turn), dir: "auto" },
      marked(question, words),
    );
    return [[link, prose("p.muted", marked(line, words))]];
  });
}

async function searchView(text = "") {
  const words = termsOf(text);
  const { reports, findings, records, more } = await load("search", { text, term: words });
  const answers = answerHits(words);
  const entities = records.filter(({ kind }) => kind === "entity");
  const entityHit = (entity) => [
    el(
      "p",
      entityLink(entity.key, marked(entity.name, words)),
      " ",
      entity.type && el("span.kind", entity.type),
    ),
    prose("p.muted.clamped", marked(dotted(entity.text, entity.values), words)),
  ];
  const group = (title, items, buildItem, selector = "ul.rows") =>
    items.length > 0 &&
    section(`${title} (${number(items.length)})`, pagedList(selector, items, buildItem, 6));
  const all = [...reports.map((id) => ({ community_id: id })), ...findings, ...records];
  const total = all.length + answers.length;
  const title = `${more ? "The best " : ""}${count(total, "match", "matches")} for “${text.trim()}”`;
  return {
    title,
    selected: null,
    hits: byHits(within(all), "match", "matches", more ? "None of those listed" : "No match"),
    content: [
      heading(title),
      !total && el("p.lead", "Nothing matches. Try other words."),
      index.omits &&
        el("p.notice", "Only the part of the index that this file holds was searched."),
      group("Entities", entities, entityHit),
      group("Answers", answers, (hit) => hit),
      group("Reports", reports, (id) => communityRow(communities.get(id))),
      group(
        "Findings",
        findings,
        (finding) => findingView(finding, { withHome: true, words }),
        "ul.findings",
      ),
      group(
        "Relationships and claims",
        records.filter(({ kind }) => kind !== "entity"),
        (record) => recordView(record, { words }),
        "ul.evidence",
      ),
    ],
  };
}
