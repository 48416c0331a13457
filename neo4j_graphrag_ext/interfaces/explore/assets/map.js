// The map: the sub-communities of one community as nested tiles.

const map = byId("map");
const FRAME = { header: 26, padding: 3, minWidth: 124, minHeight: 76 };
const LINE_HEIGHT = 15;
const CHARACTER_WIDTH = 5.4;
const PIN_WIDTH = 32;

/** What is drawn: `zoomed` fills the map, `selected` is outlined, `hits` picks tiles out. */
let scene = {};
let drawn = new Map();

const showsReading = () => byId("colour-by").value === "reading";

function showOnMap({ zoomed = root, selected, hits }) {
  const previous = { zoomed: scene.zoomed, drawn };
  scene = { zoomed, selected, hits };
  drawMap();
  if (previous.zoomed && previous.zoomed !== zoomed) animateZoom(previous);
}

function drawMap() {
  const { zoomed } = scene;
  const focused = [...drawn].find(([, { face }]) => face === document.activeElement)?.[0];
  fill(byId("legend"), legend(byId("colour-by").value));
  const box = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  drawn = new Map();
  fill(map, el("div.layer", tiles(zoomed.children.length ? zoomed.children : [zoomed], box, 1)));
  drawn.get(focused)?.face.focus({ preventScroll: true });
}

function tiles(siblings, box, depth) {
  const boxes = treemap(siblings.map((sibling) => Math.max(1, sibling.entity_count)), box);
  const inset = depth === 1 ? 3 : 1;
  return siblings.map((community, position) => {
    const { x, y, width, height } = boxes[position];
    const [innerWidth, innerHeight] = [width, height].map((side) => Math.max(2, side - 2 * inset));
    return tile(community, { x: x + inset, y: y + inset, width: innerWidth, height: innerHeight }, depth);
  });
}

function isOpen(community, { width, height }, depth) {
  if (!community.children.length || width < FRAME.minWidth || height < FRAME.minHeight) return false;
  // The reading is drawn as deep as it went.
  return showsReading() ? depthsBelow.has(community) : depth < Number(byId("levels").value);
}

function tile(community, box, depth) {
  const open = isOpen(community, box, depth);
  const markers = open ? ownMarkers(community) : (markersWithin.get(community) ?? []);
  const readDepth = open ? ownDepth(community) : depthWithin(community);
  const face = tileFace(community, box, { depth, open, readDepth, pinned: markers.length > 0 });
  if (markers.length) face.append(pins(markers, open ? box.width / 3 : box.width));
  drawn.set(community, { box, face });

  const node = el(open ? "div.tile.frame" : "div.tile.solid", { "data-id": community.id }, face);
  paint(node, showsReading() ? depthColour(readDepth) : ratingColour(community.report.rating));
  Object.assign(node.style, {
    left: `${box.x}px`,
    top: `${box.y}px`,
    width: `${box.width}px`,
    height: `${box.height}px`,
  });
  const holdsSelected = open ? scene.selected === community : lineage(scene.selected).includes(community);
  node.classList.toggle("selected", holdsSelected);
  node.classList.toggle("outer", depth === 1);
  node.classList.toggle("hatched", !open && !onlyExtracts && Boolean(kindLabel(community)));
  node.classList.toggle("dimmed", Boolean(scene.hits) && !scene.hits.counts.has(community));
  if (!open) return node;

  const { header, padding } = FRAME;
  const inside = {
    x: box.x + padding,
    y: box.y + header,
    width: box.width - 2 * padding,
    height: box.height - header - padding,
  };
  return [node, tiles(community.children, inside, depth + 1)];
}

function tileFace(community, { width, height }, { depth, open, readDepth, pinned }) {
  const hits = scene.hits?.counts.get(community);
  const measure = hits ? scene.hits.describe(hits) : entityCount(community.entity_count);
  const description = dotted(
    titleOf(community),
    measure,
    `rated ${number(community.report.rating)}`,
    kindLabel(community),
    showsReading() && DEPTH_LABELS[readDepth],
    pinned && "cited",
  );
  const face = el("a.face", {
    href: linkTo(community.id),
    title: description,
    "aria-label": description,
    tabindex: depth === 1 ? null : -1,
  });
  const name = prose("span.name", titleOf(community));
  if (open) {
    fill(face, showsReading() ? el("span.swatch") : ratingChip(community), name, kindBadge(community));
    return face;
  }
  const lines = Math.floor((height - (pinned ? 28 : 10)) / LINE_HEIGHT);
  if (width < 52 || lines < 1) return face;
  const fits = (text) => text && text.length * CHARACTER_WIDTH + 14 < width;
  const flag = !onlyExtracts && kindLabel(community);
  const captions = [dotted(measure, flag), flag, measure, !scene.hits && number(community.entity_count)];
  const caption = lines >= 3 && captions.find(fits);
  name.style.webkitLineClamp = Math.min(4, caption ? lines - 1 : lines);
  fill(face, name, caption && el("span.caption", caption));
  if (width >= 150 && lines >= 9) {
    // An extract's summary says only that it is one.
    const { report } = community;
    const text = kindLabel(community) ? report.findings[0]?.text : report.summary;
    const gist = prose("span.gist", text ?? "");
    gist.style.webkitLineClamp = Math.min(6, lines - 6);
    face.append(gist);
  }
  return face;
}

function pins(markers, width) {
  const room = Math.floor((width - 8) / PIN_WIDTH);
  if (room < 1) return el("span.pins", el("span.pin.dot"));
  if (room === 1 && markers.length > 1) return el("span.pins", el("span.pin", `×${markers.length}`));
  const shown = markers.length <= room ? markers : markers.slice(0, room - 1);
  const rest = markers.length - shown.length;
  const labels = rest ? [...shown, `+${rest}`] : shown;
  return el("span.pins", labels.map((label) => el("span.pin", label)));
}

function animateZoom(previous) {
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const inward = previous.drawn.get(scene.zoomed)?.box;
  const box = inward ?? drawn.get(previous.zoomed)?.box;
  if (!box) return;
  const [across, down] = [box.width / map.clientWidth, box.height / map.clientHeight];
  const transform = inward
    ? `translate(${box.x}px, ${box.y}px) scale(${across}, ${down})`
    : `scale(${1 / across}, ${1 / down}) translate(${-box.x}px, ${-box.y}px)`;
  map.firstChild.animate([{ transform, opacity: 0.3 }, {}], { duration: 220, easing: "ease-out" });
}

/** Focuses the outer tile that holds `community`, or else the first. */
function focusTile(community) {
  const outer = lineage(community).find(({ parent }) => parent === scene.zoomed);
  (drawn.get(outer)?.face ?? map.querySelector(".face")).focus({ preventScroll: true });
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

map.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(ARROWS, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [dx, dy] = ARROWS[event.key];
  const from = event.target.getBoundingClientRect();
  const candidates = [...map.querySelectorAll(".outer > .face")].map((face) => {
    const to = face.getBoundingClientRect();
    const horizontal = Math.max(to.left - from.right, from.left - to.right);
    const vertical = Math.max(to.top - from.bottom, from.top - to.bottom);
    const [ahead, aside] = dx ? [horizontal, vertical] : [vertical, horizontal];
    const onward = dx * (to.left - from.left) + dy * (to.top - from.top) > 0 && ahead >= 0;
    return { face, onward, distance: ahead + (aside < 0 ? 0 : 10 * aside) };
  });
  const [nearest] = candidates.filter(({ onward }) => onward).sort((a, b) => a.distance - b.distance);
  nearest?.face.focus();
});
