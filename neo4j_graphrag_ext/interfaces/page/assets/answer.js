// Checking an answer: one of its sources, or its plan and receipt.

/** What a reader must know before trusting the answer. */
function flawsOf({ receipt }) {
  return present([
    receipt.failed_batches > 0 &&
      `${number(receipt.failed_batches)} of ${count(receipt.batches, "batch", "batches")} failed, so ${count(receipt.tokens_unread, "token")} went unread.`,
    receipt.cut_off && "The answer was cut off.",
    receipt.uncited && "The answer cites nothing, so it cannot be checked.",
    receipt.search === "text (vectors failed)" &&
      "Vector search failed, so only words were matched.",
    receipt.planning === "failed" &&
      "The plan failed, so only the question's own words were searched for.",
    receipt.no_figures.map(
      ({ title, reason }) => `There is no exact figure for “${title}”. ${reason}`,
    ),
  ]);
}

function readLine({ receipt }) {
  const read = present([
    `${number(receipt.records_read)} of ${count(receipt.records, "record")}`,
    receipt.findings_read > 0 && count(receipt.findings_read, "finding"),
    receipt.reports_read > 0 && count(receipt.reports_read, "report"),
  ]);
  return dotted(`Read ${new Intl.ListFormat("en").format(read)}`, unreadMatches(receipt));
}

const unreadMatches = ({ matches_unread: unread, more_matches: more }) =>
  unread > 0 && `${more ? "at least " : ""}${count(unread, "match", "matches")} left unread`;

const chips = (texts) =>
  texts.length > 0 &&
  el(
    "ul.members",
    texts.map((text) => el("li", prose("span", text))),
  );

function planSection({ plan, receipt }) {
  const kinds = { overview: "An overview of the graph", topic: "A topic", fact: "A single fact" };
  return section(
    "The plan",
    !plan && el("p.muted", "No plan was made. The question's own words were searched for."),
    facts(
      ["Taken as", plan?.question],
      ["Kind", plan && kinds[plan.kind]],
      ["Scope", scopeLine(receipt.scope)],
      ["Searches", plan && chips(plan.searches)],
      ["Entities", plan && chips([...plan.everything_about, ...plan.entities])],
    ),
  );
}

function receiptView(answer) {
  const { receipt, read } = answer;
  const { usage } = receipt;
  const group = (ids, noun, list = evidenceList) =>
    ids.length > 0 &&
    el(
      "li",
      disclosure(count(ids.length, noun), () => list(ids)),
    );
  const reportList = (ids) =>
    pagedList("ul.rows", present(ids.map((id) => communities.get(id))), communityRow);
  const missed = present([
    receipt.records > receipt.records_read &&
      `${number(receipt.records - receipt.records_read)} of the ${count(receipt.records, "record")}${scopeLine(receipt.scope) && " in the scope"}.`,
    receipt.matches_unread > 0 && `Among them, ${unreadMatches(receipt)} for lack of room.`,
    Object.entries(receipt.relationships_unread).map(
      ([name, n]) => `${count(n, "relationship")} of ${name}.`,
    ),
    receipt.findings_unread > 0 &&
      `${count(receipt.findings_unread, "finding")} of reports that were too long to read whole.`,
    receipt.lines_shortened > 0 && `The end of ${count(receipt.lines_shortened, "long line")}.`,
    receipt.entities_summarised > 0 &&
      `${entityCount(receipt.entities_summarised)} reached the model only through a report's summary.`,
    receipt.points_dropped > 0 &&
      `${count(receipt.points_dropped, "point")} found no room in the final prompt.`,
    receipt.invalid_citations > 0 &&
      `${count(receipt.invalid_citations, "false citation")} had to be removed.`,
    receipt.reports_behind > 0 &&
      `${count(receipt.reports_behind, "report")} had not yet seen the newest records.`,
    receipt.reports_void > 0 && `Extracts stood in for ${count(receipt.reports_void, "report")}.`,
    flawsOf(answer),
  ]);
  return [
    heading("How this was answered"),
    coverage(receipt),
    missed.length > 0 &&
      section(
        "What this answer did not read",
        el(
          "ul.bullets",
          missed.map((line) => prose("li", line)),
        ),
      ),
    planSection(answer),
    section(
      "What it read",
      el(
        "ul.findings",
        group(read.records, "record"),
        group(read.findings, "finding"),
        group(read.reports, "report", reportList),
      ),
    ),
    section(
      "Receipt",
      facts(
        [
          "Index",
          `${receipt.index}, version ${receipt.version}, as of ${dated(answer.index_date)}`,
        ],
        ["Model calls", number(usage.calls)],
        [
          "Tokens",
          usage.calls > 0 &&
            `${number(usage.prompt_tokens)} prompt, ${number(usage.output_tokens)} output`,
        ],
        [
          "Cost",
          usage.cost != null &&
            money(usage.cost) +
              (usage.unpriced.length ? ` without ${usage.unpriced.join(" and ")}` : ""),
        ],
      ),
    ),
  ];
}

function coverage({ entities, entities_read: read, entities_summarised: summarised }) {
  const parts = [
    [MOST, read, "read"],
    [SUMMARISED, summarised, "only summarised"],
    [NOT_READ, Math.max(0, entities - read - summarised), "not read"],
  ];
  const share = ([depth, n]) => {
    const part = paint(el("span"), depthColour(depth));
    part.style.flexGrow = n;
    return n > 0 && part;
  };
  return el(
    "div.coverage",
    el("div.shares", parts.map(share)),
    el(
      "p.notes",
      `Of ${entityCount(entities)}:`,
      parts.map(([depth, n, label]) =>
        el("span", swatch(depthColour(depth)), ` ${number(n)} ${label}`),
      ),
    ),
  );
}

function sourceView(answer, source, turn) {
  const at = answer.sources.indexOf(source);
  const step = (other, label) =>
    other && el("a", { href: linkToView("answer", turn, other.marker) }, label);
  const isFinding = source.kind === "finding";
  const opened = (record) =>
    recordView(record, { open: !isFinding || source.records.length === 1 });
  return [
    el(
      "div.titled",
      heading([el("span.citation", source.marker), " ", `Cited ${source.kind}`]),
      el(
        "p.notes",
        step(answer.sources[at - 1], "Previous"),
        step(answer.sources[at + 1], "Next"),
        el("a", { href: linkToView("ask") }, "Close"),
      ),
    ),
    source.table && tableView(source.table, { open: true }),
    isFinding && [
      prose("p.lead.words", source.text),
      source.from_extract && el("p.notice", "It comes from an extract, made without a model."),
      el(
        "h3",
        source.records.length
          ? "The records that it rests on"
          : "The report gives no evidence for it",
      ),
    ],
    !source.table && !isFinding && !source.records.length && prose("p.lead.words", source.text),
    pagedList("ul.evidence", source.records, opened, 10),
    !source.all_records &&
      el(
        "p.notice",
        "It rests on more. ",
        el("a", { href: linkTo(source.id) }, "Follow all of its evidence"),
        ".",
      ),
    communities.has(source.community_id) && el("p.notes", "In", communityLink(source.community_id)),
  ];
}

function answerView(position, marker) {
  const turn = Number(position);
  const answer = required(turns[turn]?.answer);
  const source = marker && required(answer.sources.find((each) => each.marker === marker));
  showReadingOf(turn);
  return {
    title: source ? `Source ${marker}` : "How this was answered",
    layout: "check",
    outlined: source?.community_id,
    content: source ? sourceView(answer, source, turn) : receiptView(answer),
  };
}
