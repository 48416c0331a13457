// Shows the view that the address names, and connects the controls.

const panel = byId("panel");
const searchBox = byId("search");
const VIEWS = new Map([
  ["item", itemView],
  ["entity", memberView],
  ["answer", answerView],
  ["left-out", leftOutView],
  ["search", searchView],
]);

let selected;
const scrollPositions = new Map();
let shownAddress;

function show({ moveFocus }) {
  const route = currentRoute();
  const view = VIEWS.get(route.view)?.(...route.args) || missingView();
  const cameFromMap = map.contains(document.activeElement);
  const previous = selected;
  selected = view.selected;

  document.title = dotted(view.title, index.name);
  document.body.dataset.view = route.view;
  byId("status").textContent = view.title;
  const query = route.view === "search" ? (route.args[0] ?? "") : "";
  if (searchBox.value.trim() !== query) searchBox.value = query;
  showViewLinks(route.view);
  showBreadcrumbs(route.view === "answer" ? root : (selected ?? root));
  // Going back to an answer or a list of results returns to the place left.
  scrollPositions.set(shownAddress, panel.scrollTop);
  const previousAddress = shownAddress;
  shownAddress = location.hash;
  fill(panel, view.content);
  panel.scrollTop = selected ? 0 : (scrollPositions.get(shownAddress) ?? 0);
  showOnMap(view);

  const target =
    panel.querySelector(".target") ??
    [...panel.querySelectorAll(".answer .citation")].find(({ hash }) => hash === previousAddress);
  if (target) {
    target.focus({ preventScroll: true });
    target.scrollIntoView({ block: "nearest" });
  } else if (moveFocus) {
    scrollTo(0, 0);
    if (cameFromMap) focusTile(selected === scene.zoomed ? previous : selected);
    else panel.querySelector("h2").focus({ preventScroll: true });
  }
}

function showViewLinks(current) {
  const link = (label, href, ...views) =>
    el("a", { href, "aria-current": views.includes(current) ? "page" : null }, label);
  fill(
    byId("views"),
    answer && link("Answer", linkToView("answer"), "answer"),
    link("Reports", linkTo(root.id), "item", "entity"),
    link("Left out", linkToView("left-out"), "left-out"),
  );
}

function showBreadcrumbs(last) {
  const crumb = (community) => {
    const [link, badge] = communityLink(community);
    link.title = titleOf(community);
    if (community === last) link.setAttribute("aria-current", "location");
    // An enclosing community has no tile to carry its citations.
    const markers = ownMarkers(community);
    return el("li", link, !onlyExtracts && badge, markers.length > 0 && pins(markers, 110));
  };
  fill(byId("breadcrumbs"), lineage(last).map(crumb));
}

function showIndexFacts() {
  const published = new Date(index.published_at);
  const format = { dateStyle: "medium", timeStyle: "short" };
  byId("index-name").textContent = index.name;
  byId("index-facts").textContent = dotted(
    sizeLine(index.entities, index.relationships, index.claims),
    count(allCommunities.length, "report"),
    `version ${index.version}`,
    Number.isNaN(published.getTime()) ? index.published_at : published.toLocaleString("en", format),
  );
}

// One search is one step in the history, however many keys it took.
let addressBeforeSearch = linkTo(root.id);
function search() {
  const searching = currentRoute().view === "search";
  const query = searchBox.value.trim();
  if (!searching && !query) return;
  if (!searching) addressBeforeSearch = location.hash || "#";
  const address = query ? linkToView("search", query) : addressBeforeSearch;
  history[searching ? "replaceState" : "pushState"](null, "", address);
  show({ moveFocus: false });
}

let typingPause;
searchBox.addEventListener("input", () => {
  clearTimeout(typingPause);
  typingPause = setTimeout(search, 150);
});
searchBox.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing) return;
  event.preventDefault();
  clearTimeout(typingPause);
  search();
  panel.querySelector("a")?.focus();
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey) return;
  if (event.key === "/") {
    event.preventDefault();
    searchBox.select();
    searchBox.focus();
  } else if (event.key === "Escape") {
    if (currentRoute().view === "answer") location.hash = linkToView("answer");
    else if (selected?.parent) location.hash = linkTo(selected.parent.id);
  }
});

function applyMapControls() {
  byId("levels-control").hidden = showsReading() || !root.children.length;
  if (scene.zoomed) drawMap();
}

byId("skip").addEventListener("click", () => panel.querySelector("h2").focus());
byId("colour-by").addEventListener("change", applyMapControls);
byId("levels").addEventListener("change", applyMapControls);
darkScheme.addEventListener("change", drawMap);
addEventListener("hashchange", () => {
  clearTimeout(typingPause);
  show({ moveFocus: true });
});
// A link to the present address fires no hashchange, but should still lead to its target.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash !== location.hash) return;
  event.preventDefault();
  show({ moveFocus: true });
});

byId("colour-control").hidden = !answer;
byId("colour-by").value = answer ? "reading" : "rating";
applyMapControls();
showIndexFacts();
show({ moveFocus: false });
new ResizeObserver(drawMap).observe(map);
