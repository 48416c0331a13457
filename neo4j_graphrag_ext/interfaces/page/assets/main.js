// Shows the view that the address names, and connects the controls.

const panel = byId("panel");
const searchBox = byId("search");
const MOST_PLACES = 50;
const VIEWS = new Map([
  [
    "ask",
    () =>
      required(hasChat) && {
        title: turns[0]?.question ?? "Ask",
        layout: "ask",
        focus: isServed && questionBox,
      },
  ],
  ["answer", answerView],
  ["item", itemView],
  ["entity", entityView],
  ["search", searchView],
  ["changes", changesView],
  ["status", statusView],
  ["left-out", leftOutView],
]);
const SCROLLERS = [document.documentElement, panel, byId("turns"), byId("drawing"), tree];

/** For each step of the history, its view as it was left, so that Back returns to the same place. */
const places = new Map();
let place;
let loading = 0;

async function viewAt({ view: name, args }) {
  try {
    const view = { layout: "browse", ...(await required(VIEWS.get(name))(...args)) };
    const hasMap = !["plain", "entity"].includes(view.layout);
    return { ...view, area: hasMap && (await load("area", { id: view.selected })) };
  } catch (error) {
    return error.status === 401 ? tokenView() : { ...failedView(error), failed: true };
  }
}

async function show({ moveFocus = true } = {}) {
  const [route, mine] = [currentRoute(), ++loading];
  const known = places.get(history.state);
  if (place)
    Object.assign(place, {
      scrolls: SCROLLERS.map((each) => each.scrollTop),
      focused: document.activeElement,
    });
  document.body.ariaBusy = true;
  const next =
    known?.address === location.hash
      ? known
      : { address: location.hash, view: await viewAt(route) };
  if (mine !== loading) return;
  document.body.ariaBusy = null;
  const [previous, cameFrom] = [place, document.activeElement];
  const cameByMap = map.contains(cameFrom);
  place = next;
  if (next !== known && !next.view.failed) {
    history.replaceState(history.state ?? Math.random(), "");
    places.set(history.state, next);
    if (places.size > MOST_PLACES) places.delete(places.keys().next().value);
  }
  if (next.turn >= 0) showReadingOf(next.turn);
  if (route.view === "answer") next.turn = reading?.turn;
  draw(next.view, route);

  // Closing a source returns to the place in the conversation from which it was opened.
  const returned = next === known ? known : route.view === "ask" && previous?.chat;
  next.chat = route.view === "ask" ? next : route.view === "answer" && previous?.chat;
  if (returned?.scrolls && !asking) {
    SCROLLERS.forEach((each, at) => (each.scrollTop = returned.scrolls[at]));
    const { focused } = returned;
    if (moveFocus)
      (focused.isConnected ? focused : map.querySelector(`a[href="${focused.hash}"]`))?.focus({
        preventScroll: true,
      });
    return;
  }
  panel.scrollTop = 0;
  if (route.view !== "ask") scrollTo(0, 0);
  if (next.view.focus) next.view.focus.focus();
  else if (!moveFocus || tree.contains(cameFrom)) return;
  else if (cameByMap && route.view === "item")
    focusTile(
      next.view.selected === scene.area.zoomed ? previous.view.selected : next.view.selected,
    );
  else focusText();
}

const focusText = () =>
  (panel.querySelector("h2") ?? byId("turns").querySelector("h2"))?.focus({ preventScroll: true });

function draw(view, route) {
  const query = route.view === "search" ? (route.args[0] ?? "") : "";
  if (document.activeElement !== searchBox || !query) searchBox.value = query;
  document.title = dotted(view.title, index.name);
  Object.assign(document.body.dataset, { view: route.view, layout: view.layout });
  byId("status").textContent = view.title;
  showHeader(route.view);
  fill(panel, view.content);
  fill(byId("drawing"), view.drawing);
  for (const link of byId("turns").querySelectorAll("a.citation"))
    link.ariaCurrent = link.hash === location.hash || null;
  if (!view.area) return;
  document.body.classList.toggle("zoomed", view.selected === view.area.zoomed);
  // The two tabs each open on their own colouring, which then stays while one browses.
  if (view.layout !== "browse") byId("colour-by").value = "reading";
  else if (route.view === "item" && !route.args.length) byId("colour-by").value = "rating";
  showOnMap({
    area: view.area,
    selected: view.outlined ?? view.selected,
    hits: view.hits,
    reading,
  });
  drawTree();
}

function showHeader(current) {
  const link = (label, href, ...views) =>
    el("a", { href, "aria-current": views.includes(current) ? "page" : null }, label);
  document.querySelector("header").hidden = isServed && !server.index;
  fill(
    byId("views"),
    hasChat && link(isServed ? "Ask" : "Answer", linkToView("ask"), "ask", "answer"),
    link("Explore", linkToView("item"), "item", "entity"),
    isServed && link("Changes", linkToView("changes"), "changes"),
    isServed
      ? link("Status", linkToView("status"), "status", "left-out")
      : link("Left out of reports", linkToView("left-out"), "left-out"),
  );
  byId("index-name").textContent = index.name ?? server.index;
  const links = el("span.wide", `${count(index.relationships, "relationship")} · `);
  fill(
    byId("index-facts"),
    index.date && [`${entityCount(index.entities)} · `, links, `as of ${dated(index.date)}`],
  );
}

async function start() {
  if (isServed) {
    try {
      server = await fromServer("server");
      // An index that answers nothing still has a status, and each other view says why.
      await load("index").catch(() => {});
    } catch (error) {
      const view = error.status === 401 ? tokenView() : failedView(error);
      draw(view, {});
      return view.focus?.focus();
    }
    const choices = server.indexes.map((name) =>
      el("option", { value: name, selected: name === server.index ? "" : null }, name),
    );
    fill(byId("indexes"), choices);
    byId("indexes").hidden = choices.length < 2;
    byId("index-name").classList.toggle("unseen", choices.length > 1);
    openConversation(savedTurns().load() ?? []);
  } else {
    remember(snapshot);
    Object.assign(byId("partial"), { hidden: !index.omits, textContent: index.omits });
    openConversation(
      snapshot.answer ? [{ question: snapshot.answer.question, answer: snapshot.answer }] : [],
    );
  }
  places.clear();
  await show({ moveFocus: false });
}

// One search is one step in the history, however many keys it took.
let addressBeforeSearch = "#";
let typingPause;
async function search() {
  clearTimeout(typingPause);
  const searching = currentRoute().view === "search";
  const query = searchBox.value.trim();
  if (!searching && !query) return;
  if (!searching) addressBeforeSearch = location.hash || "#";
  history[searching ? "replaceState" : "pushState"](
    null,
    "",
    query ? linkToView("search", query) : addressBeforeSearch,
  );
  await show({ moveFocus: false });
  searchBox.focus();
}

searchBox.addEventListener("input", () => {
  clearTimeout(typingPause);
  typingPause = setTimeout(search, 200);
});
searchBox.addEventListener("keydown", async (event) => {
  if (!isEnter(event)) return;
  await search();
  panel.querySelector("a, summary")?.focus();
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select, textarea") || event.ctrlKey || event.metaKey) return;
  const { view } = currentRoute();
  const parent = view === "item" && communities.get(place.view.selected)?.parent_id;
  if (event.key === "/") {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  } else if (event.key === "Escape") {
    if (view === "answer") location.hash = linkToView("ask");
    else if (parent) location.hash = linkTo(parent);
    else asking?.abort();
  }
});

addEventListener("click", (event) => {
  const link = event.target.closest("a");
  // The first click of a double-click has already moved something else under the pointer.
  if (link && event.detail > 1) event.preventDefault();
});
addEventListener("hashchange", () => {
  clearTimeout(typingPause);
  if (!isServed || server.index) show();
});
byId("skip").addEventListener("click", focusText);
byId("colour-by").addEventListener("change", drawMap);
byId("indexes").addEventListener("change", ({ target }) =>
  location.assign(`?${new URLSearchParams({ index: target.value })}`),
);
darkScheme.addEventListener("change", drawMap);
new ResizeObserver(() => requestAnimationFrame(drawMap)).observe(map);
history.scrollRestoration = "manual";
start();
