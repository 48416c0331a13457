// The map: two levels under one community as nested tiles, or as rows where tiles are too narrow.

const map = byId("map");
const FRAME = { header: 30, padding: 4 };
const LINE_HEIGHT = 16;
const CAPTION_CHARACTER = 5.6;
const PIN_WIDTH = 34;
const LEAST_TILE_AREA = 7000; // of a frame's average tile, so that labels can be read
const WIDENING = 1.7; // words need tiles that are wider than tall
const LEAST_MAP_WIDTH = 520;

/** `area` fills the map, `selected` is outlined, and `reading` pins an answer's citations. */
let scene;
let drawn = new Map();

function showOnMap(next) {
  const previous = { zoomed: scene?.area.zoomed, drawn };
  scene = next;
  drawMap();
  if (previous.zoomed && previous.zoomed !== scene.area.zoomed) animateZoom(previous);
}

const childrenOf = (id) =>
  largestFirst(scene.area.below.filter(({ parent_id }) => parent_id === id));
const colouring = () =>
  scene.hits ?? (scene.reading && byId("colour-by").value === "reading" ? scene.reading : byRating);
const citedWithin = (id) => (!scene.hits && scene.reading?.citedWithin(id)) || [];
const citedIn = (id) => citedWithin(id).filter((source) => source.community_id === id);

function drawMap() {
  if (!scene) return;
  const { zoomed } = scene.area;
  const focused = map.contains(document.activeElement) && document.activeElement.hash;
  const siblings = childrenOf(zoomed).length ? childrenOf(zoomed) : [communities.get(zoomed)];
  const asRows = map.clientWidth < LEAST_MAP_WIDTH;
  drawn = new Map();
  byId("colour-by").hidden = !scene.reading || Boolean(scene.hits) || map.hidden;
  fill(byId("breadcrumbs"), lineage(zoomed).map(crumb));
  fill(
    byId("legend"),
    colouring().legend(),
    el("span", asRows ? "Bar: entities" : "Area: entities"),
    index.only_extracts && el("span.badge.caution", "Reports are extracts, made without a model"),
  );
  const box = { x: 0, y: 0, width: map.clientWidth, height: map.clientHeight };
  fill(map, asRows ? el("div.bars", rows(siblings)) : el("div.layer", tiles(siblings, box, 1)));
  if (focused)
    [...map.querySelectorAll("a")]
      .find(({ hash }) => hash === focused)
      ?.focus({ preventScroll: true });
}

function crumb(community) {
  const title = titleOf(community);
  const current = community.id === scene.area.zoomed ? "location" : null;
  const link = el(
    "a",
    { href: linkTo(community.id), title, dir: "auto", "aria-current": current },
    title,
  );
  // An enclosing community has no tile to carry its citations.
  return el("li", link, pins(citedIn(community.id), 110, community));
}

function tileOf(selector, community, holdsSelected, ...children) {
  const description = dotted(
    titleOf(community),
    entityCount(community.entity_count),
    `importance ${number(community.rating)}`,
    flagOf(community)[0],
    colouring().note(community),
  );
  const face = el(
    "a.face",
    { href: linkTo(community.id), title: description, "aria-label": description },
    children,
  );
  const node = paint(
    el(selector, { "data-id": community.id }, face),
    colouring().colour(community),
  );
  node.classList.toggle("selected", holdsSelected);
  return node;
}

const holdsSelected = ({ id }) => lineage(scene.selected).some((above) => above.id === id);
const captionOf = (community) =>
  dotted(colouring().note(community) || entityCount(community.entity_count), flagOf(community)[0]);

function rows(siblings) {
  return siblings.map((community) => {
    const bar = el("span.bar");
    bar.style.width = `${(100 * community.entity_count) / siblings[0].entity_count}%`;
    const label = [
      prose("span.name", titleOf(community)),
      el("span.caption", captionOf(community)),
      bar,
    ];
    const node = tileOf("div.tile.outer", community, holdsSelected(community), label);
    node.append(pins(citedWithin(community.id), map.clientWidth - 24, community));
    return node;
  });
}

function tiles(siblings, box, depth) {
  const weights = siblings.map((sibling) => Math.max(1, sibling.entity_count));
  const boxes = treemap(weights, { ...box, y: box.y * WIDENING, height: box.height * WIDENING });
  const inset = depth === 1 ? 3 : 1.5;
  return siblings.map((community, position) => {
    const { x, width } = boxes[position];
    const [y, height] = [boxes[position].y / WIDENING, boxes[position].height / WIDENING];
    const [innerWidth, innerHeight] = [width, height].map((side) => Math.max(2, side - 2 * inset));
    return tile(
      community,
      { x: x + inset, y: y + inset, width: innerWidth, height: innerHeight },
      depth,
    );
  });
}

function tile(community, box, depth) {
  const { header, padding } = FRAME;
  const inside = {
    x: box.x + padding,
    y: box.y + header,
    width: box.width - 2 * padding,
    height: box.height - header - padding,
  };
  const children = depth === 1 ? childrenOf(community.id) : [];
  const open =
    children.length > 0 &&
    inside.width > 150 &&
    inside.width * inside.height > children.length * LEAST_TILE_AREA;
  const cited = open ? citedIn(community.id) : citedWithin(community.id);
  const name = prose("span.name", titleOf(community));
  const node = open
    ? tileOf(
        "div.tile.frame",
        community,
        scene.selected === community.id,
        el("span.swatch"),
        name,
        flagBadge(community),
      )
    : tileOf(
        "div.tile.solid",
        community,
        holdsSelected(community),
        label(community, name, box, cited.length > 0),
      );
  node.append(pins(cited, open ? box.width / 3 : box.width, community));
  node.classList.toggle("outer", depth === 1);
  const { x: left, y: top, width, height } = box;
  for (const [side, length] of Object.entries({ left, top, width, height }))
    node.style[side] = `${length}px`;
  drawn.set(community.id, box);
  return [node, open && tiles(children, inside, depth + 1)];
}

function label(community, name, { width, height }, pinned) {
  const lines = Math.floor((height - (pinned ? 34 : 12)) / LINE_HEIGHT);
  if (width < 56 || lines < 1) return null;
  const caption = captionOf(community);
  const captioned = lines >= 4 && width > 16 + CAPTION_CHARACTER * caption.length;
  name.style.webkitLineClamp = captioned ? lines - 1 : lines;
  return [name, captioned && el("span.caption", caption)];
}

/** Each opens its cited text. Those that find no room are listed on the community's report. */
function pins(sources, width, community) {
  const room = Math.max(1, Math.floor((width - 8) / PIN_WIDTH));
  const shown = sources.length <= room ? sources : sources.slice(0, Math.max(1, room - 1));
  const rest = room > 1 && sources.length - shown.length;
  return el(
    "span.pins",
    shown.map((source) => citation(scene.reading.turn, source)),
    rest > 0 &&
      el(
        "a.citation",
        { href: linkTo(community.id), title: `${rest} more cited here` },
        `+${rest}`,
      ),
  );
}

function animateZoom(previous) {
  const inward = previous.drawn.get(scene.area.zoomed);
  const box = inward ?? drawn.get(previous.zoomed);
  if (!box || matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const [across, down] = [box.width / map.clientWidth, box.height / map.clientHeight];
  const transform = inward
    ? `translate(${box.x}px, ${box.y}px) scale(${across}, ${down})`
    : `scale(${1 / across}, ${1 / down}) translate(${-box.x}px, ${-box.y}px)`;
  map.firstChild.animate([{ transform, opacity: 0.3 }, {}], { duration: 220, easing: "ease-out" });
}

/** Focuses the tile that holds the community with this id, or else the first. */
function focusTile(id) {
  const faces = lineage(id).map((above) =>
    map.querySelector(`[data-id="${CSS.escape(above.id)}"] > .face`),
  );
  (faces.findLast(Boolean) ?? map.querySelector(".face")).focus({ preventScroll: true });
}

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

map.addEventListener("keydown", (event) => {
  if (!Object.hasOwn(ARROWS, event.key) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [dx, dy] = ARROWS[event.key];
  const from = event.target.getBoundingClientRect();
  const peers = event.target.closest(".outer") ? ".outer > .face" : ".solid > .face";
  const candidates = [...map.querySelectorAll(peers)].map((face) => {
    const to = face.getBoundingClientRect();
    const horizontal = Math.max(to.left - from.right, from.left - to.right);
    const vertical = Math.max(to.top - from.bottom, from.top - to.bottom);
    const [ahead, aside] = dx ? [horizontal, vertical] : [vertical, horizontal];
    const onward = dx * (to.left - from.left) + dy * (to.top - from.top) > 0 && ahead >= 0;
    return { face, onward, distance: ahead + (aside < 0 ? 0 : 10 * aside) };
  });
  const [nearest] = candidates
    .filter(({ onward }) => onward)
    .sort((a, b) => a.distance - b.distance);
  nearest?.face.focus();
});
