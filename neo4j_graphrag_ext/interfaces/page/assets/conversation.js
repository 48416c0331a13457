// The conversation: each question, with its answer as it streams.

const MOST_HISTORY = 10;

/** Each has a question and a scope, and then an answer, or an error and the text so far. */
let turns = [];
/** What the answer in view read. */
let reading;
/** Stops the question that is under way. */
let asking;

const savedTurns = () => storage("sessionStorage", `graphrag-ext turns ${server.index}`);

function showReadingOf(turn) {
  if (turn !== reading?.turn) reading = turn < 0 ? undefined : readingOf(turns[turn].answer, turn);
}

function openConversation(saved) {
  turns = saved;
  for (const { answer } of turns) if (answer) remember({ communities: answer.communities });
  reading = undefined;
  showReadingOf(turns.findLastIndex(({ answer }) => answer));
  fill(byId("turns"), turns.length ? turns.map(turnView) : isServed && welcome());
  showComposer();
}

function welcome() {
  const examples = async () => {
    const { zoomed, below } = await load("area");
    const top = below.filter(({ parent_id, kind }) => parent_id === zoomed && kind === "model");
    const topics = top.toSorted((a, b) => b.rating - a.rating).slice(0, 2);
    const questions = [
      "What are the main themes?",
      "Which entities are the most connected?",
      ...topics.map(({ title }) => `What should I know about ${title}?`),
    ];
    return el(
      "ul.examples",
      questions.map((text) =>
        el(
          "li",
          button("button", prose("span", text), () => ask(text)),
        ),
      ),
    );
  };
  return el(
    "div.welcome",
    heading("What would you like to know?"),
    el(
      "p.lead",
      "Ask about the whole graph or about one detail. Each citation opens the record behind it, and the text that it came from.",
    ),
    server.no_model
      ? el("p.notice", "Questions need a model, but you can browse and search. ", server.no_model)
      : later(examples()),
  );
}

const scopeLine = ({ documents, labels, under }) =>
  dotted(documents, labels, under && scopeName("under", under));
const scopeName = (kind, name) =>
  kind === "under" && communities.has(name) ? titleOf(communities.get(name)) : name;

function turnView({ question, scope: own, answer, text, error }, turn) {
  return el(
    "article.turn",
    { "data-turn": turn },
    heading(question),
    own && scopeLine(own) && prose("p.notes", `Within ${scopeLine(own)}`),
    answer ? answerBody(answer, turn) : el("div.answer", formatted(text ?? "", unchecked)),
    error && [
      el("p.notice.bad", { role: "alert" }, error),
      el(
        "p",
        button("button", "Ask again", () => ask(question, own)),
      ),
    ],
  );
}

const unchecked = (marker) => el("span.citation.pending", marker);

function answerBody(answer, turn) {
  const sources = new Map(answer.sources.map((source) => [source.marker, source]));
  const cite = (marker) =>
    sources.has(marker) ? citation(turn, sources.get(marker)) : `[${marker}]`;
  const markOf = ({ cypher }) =>
    answer.sources
      .filter(({ table }) => table?.cypher === cypher)
      .map(({ marker }) => cite(marker));
  const sourceRow = (source) =>
    el(
      "a.source",
      { href: linkToView("answer", turn, source.marker) },
      el("span.citation", source.marker),
      prose("span.clamped", source.table?.title ?? source.text),
    );
  return [
    answer.extractive &&
      el("p.notice", "This answer is an extract of what was read, made without a model."),
    el("div.answer", formatted(answer.answer, cite)),
    answer.tables.map((table) => tableView(table, { mark: markOf(table) })),
    flawsOf(answer).map((flaw) => prose("p.notice", flaw)),
    el(
      "footer",
      sources.size > 0 &&
        disclosure(count(sources.size, "source"), () => pagedList("ul", answer.sources, sourceRow)),
      el(
        "p.notes.receipt",
        el("a", { href: linkToView("answer", turn) }, "Plan and receipt"),
        el("span", readLine(answer)),
      ),
    ),
  ];
}

async function ask(question, within = scope) {
  if (asking || !question.trim()) return;
  const history = turns
    .filter(({ answer }) => answer)
    .map((turn) => [turn.answer.plan?.question ?? turn.question, turn.answer.answer]);
  const turn = { question: question.trim(), scope: within, text: "" };
  const position = turns.push(turn) - 1;
  const node = turnView(turn, position);
  const stage = el("p.stage", { role: "status" }, "Planning");
  const scroller = byId("turns");
  node.append(stage);
  if (position === 0) fill(scroller);
  scroller.append(node);
  asking = new AbortController();
  showComposer();
  location.hash = linkToView("ask");
  node.scrollIntoView({ block: "start" });
  try {
    const body = { question: turn.question, history: history.slice(-MOST_HISTORY), ...within };
    for await (const event of askServer(body, asking.signal)) {
      if (event.error) throw new Error(event.error.message);
      if (event.stage) stage.textContent = event.stage;
      if (event.answer) turn.answer = remember(event.answer);
      if (event.text) {
        stage.textContent = "Writing";
        fill(node.querySelector(".answer"), formatted((turn.text += event.text), unchecked));
      }
    }
    if (!turn.answer) throw new Error("The connection ended before the answer did.");
  } catch (error) {
    const unfinished = turn.text
      ? " The text above is unfinished, and its citations cannot be opened."
      : "";
    turn.error = (error.name === "AbortError" ? "Stopped." : error.message) + unfinished;
  }
  asking = undefined;
  node.replaceWith(turnView(turn, position));
  savedTurns().save(turns);
  showComposer();
  if (!turn.answer) return;
  byId("status").textContent = "The answer is complete.";
  showReadingOf(position);
  if (currentRoute().view === "ask") showOnMap({ ...scene, reading });
}
