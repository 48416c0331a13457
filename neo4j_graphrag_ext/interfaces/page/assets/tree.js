// The same communities as an outline, whose branches load as they are opened.

const tree = byId("tree");
const openBranches = new Set();

function drawTree() {
  if (tree.hidden || !scene) return;
  for (const { id } of lineage(scene.area.zoomed)) openBranches.add(id);
  const drawnFor = `${index.version} ${[...openBranches]}`;
  if (tree.drawnFor !== drawnFor) fill(tree, el("ul", branch(lineage(scene.area.zoomed)[0])));
  tree.drawnFor = drawnFor;
  for (const link of tree.querySelectorAll("a")) markIfSelected(link);
}

function markIfSelected(link) {
  link.ariaCurrent = link.hash === linkTo(scene.selected ?? "") ? "location" : null;
  return link;
}

function branch(community) {
  const { id } = community;
  const below = el("div");
  const toggle = button("button.twist", "", () => setOpen(!openBranches.has(id)));
  toggle.ariaLabel = `Sub-communities of ${titleOf(community)}`;
  function setOpen(open) {
    openBranches[open ? "add" : "delete"](id);
    toggle.ariaExpanded = open;
    fill(below, open && later(load("area", { id }).then(listed)));
  }
  function listed(area) {
    const children = largestFirst(area.below.filter(({ parent_id }) => parent_id === id));
    return children.length ? el("ul", children.map(branch)) : el("p.muted", NOT_IN_FILE);
  }
  if (community.child_count) setOpen(openBranches.has(id));
  const [link, badge] = communityLink(id);
  const size = el("span.muted", { title: "Entities" }, number(community.entity_count));
  return el(
    "li",
    el(
      "div.branch",
      community.child_count ? toggle : el("span.twist"),
      ratingChip(community),
      el("span.label", markIfSelected(link), badge),
      size,
    ),
    below,
  );
}

for (const id of ["as-map", "as-tree"]) {
  byId(id).addEventListener("click", () => {
    tree.hidden = id === "as-map";
    map.hidden = byId("legend").hidden = !tree.hidden;
    byId("as-map").ariaPressed = tree.hidden;
    byId("as-tree").ariaPressed = !tree.hidden;
    drawMap();
    drawTree();
  });
}
