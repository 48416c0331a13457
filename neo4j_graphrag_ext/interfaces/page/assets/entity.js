// One entity: what is known of it, and its relationships, drawn and listed.

const MOST_DRAWN = 16;

/** Sources of its relationships stand on the left and targets on the right, as far as they fit. */
function neighbourhood(entity, links, total) {
  const neighbours = new Map();
  for (const link of links) {
    const isOutgoing = link.source === entity.key;
    const key = isOutgoing ? link.target : link.source;
    if (key === entity.key || (!neighbours.has(key) && neighbours.size === MOST_DRAWN)) continue;
    if (!neighbours.has(key))
      neighbours.set(key, {
        key,
        name: link.names?.[key],
        links: [],
        outgoing: false,
        incoming: false,
      });
    neighbours.get(key).links.push(link);
    neighbours.get(key)[isOutgoing ? "outgoing" : "incoming"] = true;
  }
  const ordered = [...neighbours.values()].sort((a, b) => a.outgoing - b.outgoing);
  const half = Math.floor(ordered.length / 2);
  const nodes = ordered.map(({ key, name, links: own }) =>
    el(
      "a.node",
      {
        href: linkToView("entity", key),
        title: own
          .map(({ text }) => text)
          .join("\n")
          .slice(0, 600),
      },
      prose("span.name", name || key),
      prose(
        "span.caption",
        [...new Set(present(own.map(({ type }) => type)))].join(", ").replaceAll("_", " "),
      ),
    ),
  );
  const centre = el(
    "div.node.centre",
    prose("span.name", entity.name),
    entity.type && prose("span.caption", entity.type),
  );
  const lines = svg("svg", { "aria-hidden": true });
  const web = el(
    "div.web",
    lines,
    el("div.side", nodes.slice(0, half)),
    centre,
    el("div.side", nodes.slice(half)),
  );
  new ResizeObserver(() => {
    const frame = web.getBoundingClientRect();
    const edge = (node, side) => {
      const box = node.getBoundingClientRect();
      return [box[side] - frame.left, box.top + box.height / 2 - frame.top];
    };
    const curves = ordered.map((neighbour, at) => {
      const [near, far, outward] = at < half ? ["left", "right", -1] : ["right", "left", 1];
      const [[x1, y], [x2, y2]] = [edge(centre, near), edge(nodes[at], far)];
      const y1 = y + Math.max(-14, Math.min(14, (y2 - y) / 16));
      const middle = (x1 + x2) / 2;
      // Both heads are at the neighbour's end, where the lines are apart.
      const head = (tip, direction) =>
        svg("path", { class: "head", d: `M${tip} ${y2}l${-7 * direction} -4v8z` });
      return [
        svg("path", {
          d: `M${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2 - 12 * outward} ${y2}H${x2}`,
        }),
        neighbour.outgoing && head(x2, outward),
        neighbour.incoming && head(x2 - 15 * outward, -outward),
      ];
    });
    fill(lines, curves);
  }).observe(web);
  const shown = sum(ordered, (neighbour) => neighbour.links.length);
  return [
    web,
    shown < total &&
      el("p.notes", `${number(shown)} of ${count(total, "relationship")} are drawn.`),
  ];
}

async function entityView(key) {
  const { entity, about, total, findings } = await load("entity", { key });
  const [links, claims] = ["relationship", "claim"].map((kind) =>
    about.filter((record) => record.kind === kind),
  );
  const unlisted = total - about.length;
  const listed = (records) => pagedList("ul.evidence", records, recordView, 15);
  const lead = `${entity.name}${entity.type ? ` (${entity.type})` : ""}`;
  const description = entity.text.startsWith(lead)
    ? entity.text.slice(lead.length).replace(/^: /, "")
    : entity.text;
  const chunks = entity.chunks ?? [];
  return {
    title: entity.name,
    layout: links.length ? "entity" : "browse",
    selected: entity.community_id,
    drawing: links.length > 0 && neighbourhood(entity, links, total - claims.length),
    content: [
      el("p.eyebrow", dotted("Entity", entity.type)),
      heading(entity.name),
      description ? prose("p.lead.words", description) : el("p.muted", "It has no description."),
      facts(
        ["Values", entity.values],
        ["Community", communityLink(entity.community_id)],
        ["Key", el("span.id", entity.key)],
        ["Documents", !chunks.length && entity.documents?.join(", ")],
      ),
      chunks.length > 0 &&
        disclosure(sourceLine(chunks, entity.documents ?? []), () =>
          chunkList(entity, [entity.name]),
        ),
      isServed &&
        el(
          "p",
          button("button", "Ask about this entity", () =>
            offerQuestion(`Tell me everything about ${entity.name}.`),
          ),
        ),
      section(
        `Relationships (${number(links.length)}${unlisted > 0 ? " shown" : ""})`,
        links.length > 0 && listed(links),
        unlisted > 0 &&
          el("p.notice", `${number(unlisted)} more relationships or claims are not listed here.`),
        index.omits
          ? el("p.notice", "This file holds only part of the index, so there may be more.")
          : !total && el("p.muted", "It has none."),
      ),
      claims.length > 0 && section(`Claims (${number(claims.length)})`, listed(claims)),
      section("Findings that cite it", citedBy(findings)),
    ],
  };
}
