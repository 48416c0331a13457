// How each index is kept: its freshness, backlog and spending, and what its reports left out.

const DAYS_SHOWN = 30;
const STATES = {
  unfinished: "It answers, but a refresh is at work on it or had to leave work undone.",
  withheld:
    "Much of its data has gone, so it answers nothing until the data is back or the loss is accepted.",
  unpublished: "It has no reports yet.",
};

const figure = (label, value, note) =>
  el(
    "div.figure-card",
    el("dt", label),
    el("dd", el("strong", value), note && el("p.notes", note)),
  );

const tokensOf = (usage) =>
  sum(Object.values(usage.stages), (stage) => stage.prompt_tokens + stage.output_tokens);
const money = (cost) => cost.toFixed(cost < 1 ? 4 : 2);
const priceOf = (usage) =>
  dotted(count(tokensOf(usage), "token"), usage.cost != null && `cost ${money(usage.cost)}`);

function spendingChart(spending) {
  const byDay = new Map(spending.map(({ day, usage }) => [day, usage]));
  const days = Array.from({ length: DAYS_SHOWN }, (_, at) =>
    new Date(Date.now() - (DAYS_SHOWN - 1 - at) * 864e5).toISOString().slice(0, 10),
  );
  const most = Math.max(...spending.map(({ usage }) => tokensOf(usage)));
  const column = (day) => {
    const [usage, bar] = [byDay.get(day), el("span")];
    bar.style.height = `${usage ? (100 * tokensOf(usage)) / most : 0}%`;
    return el("div", { title: `${day}: ${usage ? priceOf(usage) : "nothing"}` }, bar);
  };
  const row = ({ day, usage }) => el("tr", el("td", day), el("td.figure", priceOf(usage)));
  return [
    el("p.notes", `Tokens spent on refreshes by day (UTC). The highest bar is ${number(most)}.`),
    el("div.days", { "aria-hidden": true }, days.map(column)),
    el("p.notes.titled", el("span", days[0]), el("span", days.at(-1))),
    disclosure("Spending by day", () =>
      scrolling(
        el("table", el("tr", el("th", "Day"), el("th.figure", "Spent")), spending.map(row)),
      ),
    ),
  ];
}

function indexStatus(status) {
  const { counts, behind, backlog } = status;
  const waiting = behind + status.void;
  const spending = status.spending.filter(({ usage }) => tokensOf(usage) > 0);
  const costs = spending.map(({ usage }) => usage.cost).filter((cost) => cost != null);
  const runRow = (run) =>
    el(
      "tr",
      el("td", dated(run.started_at)),
      el("td", run.outcome),
      el("td.figure", number(run.reports_written)),
      el("td.figure", number(tokensOf(run.usage))),
    );
  return el(
    "section.card",
    el(
      "div.titled",
      prose("h3", status.index),
      el(status.state === "ready" ? "span.badge.good" : "span.badge.caution", status.state),
    ),
    STATES[status.state] && el("p.notice", STATES[status.state]),
    el(
      "p.notes",
      dotted(
        sizeLine(counts.entities, counts.relationships, counts.claims),
        `version ${status.version}`,
      ),
    ),
    el(
      "dl.figures",
      figure(
        "Last refreshed",
        status.refreshed_at ? dated(status.refreshed_at) : "Never",
        status.lease_holder && "A refresh is running.",
      ),
      figure(
        "Reports up to date",
        `${number(status.reports - waiting)} of ${number(status.reports)}`,
        dotted(
          behind > 0 && `${number(behind)} behind`,
          status.void > 0 && `${number(status.void)} void`,
          status.extracts > 0 && count(status.extracts, "extract"),
          status.stand_ins > 0 && count(status.stand_ins, "stand-in"),
        ),
      ),
      figure(
        "Backlog",
        waiting ? count(waiting, "report") : "None",
        dotted(
          backlog.calls > 0 && `About ${priceOf(backlog)}`,
          status.passages_without_vectors > 0 &&
            `${count(status.passages_without_vectors, "passage")} with no vector`,
        ),
      ),
      figure(
        `Spent in ${DAYS_SHOWN} days`,
        count(
          sum(spending, ({ usage }) => tokensOf(usage)),
          "token",
        ),
        costs.length > 0 && `Cost ${money(sum(costs, Number))}`,
      ),
    ),
    spending.length > 0 && spendingChart(spending),
    status.runs.length > 0 &&
      disclosure("Latest refreshes", () =>
        scrolling(
          el(
            "table",
            el(
              "tr",
              el("th", "Started"),
              el("th", "Outcome"),
              el("th.figure", "Reports written"),
              el("th.figure", "Tokens"),
            ),
            status.runs.map(runRow),
          ),
        ),
      ),
  );
}

async function statusView() {
  const { indexes, questions } = await load("status");
  return {
    title: "Status",
    layout: "plain",
    content: [
      heading("Status"),
      indexes.map(indexStatus),
      el(
        "section.card",
        el("h3", "Questions to this server"),
        el("progress", {
          max: questions.cap,
          value: questions.spent,
          "aria-label": "Share of the daily cap that is spent",
        }),
        el(
          "p.notes",
          `${number(questions.spent)} of ${count(questions.cap, "token")} were spent in the last 24 hours. A restart begins the count again.`,
        ),
      ),
      el(
        "p",
        el(
          "a",
          { href: linkToView("left-out") },
          "What was left out when the reports were written",
        ),
      ),
    ],
  };
}

async function leftOutView() {
  const { lossy, total } = await load("left-out");
  const row = ({ community_id, ...leftOut }) =>
    communities.has(community_id)
      ? communityRow(communities.get(community_id), lossLine(leftOut))
      : lossLine(leftOut);
  return {
    title: "Left out of reports",
    hits: byHits(
      within(lossy),
      "report cut",
      "reports cut",
      total > lossy.length ? "None of those listed" : "Everything fitted",
    ),
    content: [
      heading("Left out when the reports were written"),
      el(
        "p.lead",
        total
          ? `Something did not fit the prompt of ${number(total)} of ${count(index.reports, "report")}. Questions still find those records by search.`
          : `Everything fitted the prompts of this index's ${count(index.reports, "report")}.`,
      ),
      reading &&
        el(
          "p.notice.reading",
          "This is about the build. See also ",
          el("a", { href: linkToView("answer", reading.turn) }, "what the answer did not read"),
          ".",
        ),
      total > 0 &&
        section(
          total > lossy.length ? `The ${lossy.length} greatest losses` : "Reports",
          pagedList("ul.rows", lossy, row),
        ),
    ],
  };
}
